// Each command imports its module only when it runs, so that no command pays for another's libraries.
import { createRequire } from 'node:module';
import { Command, CommanderError, Option } from 'commander';
import { LIMITS } from '../core/base/limits.ts';
import { ACTIONS, type Action } from '../core/model/command.ts';
import { messageOf } from '../ports/system.ts';
import { DEFAULT_TUNING } from '../ports/tuning.ts';
import type { AuditOptions } from './audit.ts';
import type { ClustersOptions } from './clusters.ts';
import type { CommentOptions } from './comment.ts';
import type { ControlOptions } from './control.ts';
import type { DevOptions } from './dev.ts';
import type { DoctorOptions } from './doctor.ts';
import { CliFailure } from './failure.ts';
import type { ConfigOptions, RenderOptions } from './offline.ts';
import {
  between,
  DEV_URL,
  duration,
  featureGates,
  keyValue,
  namespace,
  port,
  repeatable,
  wholeNumber,
} from './options.ts';
import type { PlanOptions } from './plan.ts';
import type { ReadOptions } from './read.ts';
import type { RecoverOptions } from './recover.ts';
import type { SchemaOptions } from './schema.ts';
import type { ServeOptions } from './serve.ts';
import type { SetupOptions } from './setup.ts';
import type { UndoOptions } from './undo.ts';

type Name = string | undefined;

type Add = (name: string, ...examples: string[]) => Command;

const CONFIG_REPO = ['[DIR]', 'the config repo', '.'] as const;
const ROLLOUT = ['[NAMESPACE/NAME]', 'may be left out when there is one rollout'] as const;
const JSON_OUTPUT = ['--json', 'print JSON'] as const;
const API_URL = ['--url <url>', `Rollwave's address (default: ROLLWAVE_URL, else ${DEV_URL})`] as const;
const TABLE = ['--table <name>', 'use this DynamoDB table with AWS credentials, for when GitHub is down'] as const;
const CHART_HOSTS = ['--extensions <FILE>', 'the credentials for chart hosts'] as const;
const STAGE = ['--stage <NAME>', 'the Lambda deployment, which implies its table and SSM path', 'prod'] as const;
const FEATURE_GATES = new Option('--feature-gates <gates>', 'such as ClusterUpgradeGroup=true')
  .env('ROLLWAVE_FEATURE_GATES')
  .argParser(featureGates)
  .default(DEFAULT_TUNING.featureGates, 'all off');
const NAMESPACE = new Option('--namespace <name>', 'the namespace of config documents that name none')
  .env('ROLLWAVE_NAMESPACE')
  .argParser(namespace);

const ACTION_HELP: Record<Action, { does: string; argument: string; example: string }> = {
  approve: { does: 'Open the gate that a run waits at', argument: '[GROUP]', example: 'apps/storefront europe' },
  pause: { does: 'Start no more clusters', argument: '[REASON]', example: '--all "payments incident"' },
  resume: { does: 'End a pause', argument: '[REASON]', example: 'apps/storefront' },
  abort: { does: 'End the run and roll back now', argument: '[REASON]', example: 'apps/storefront "errors are up"' },
  retry: { does: 'Run a failed revision again', argument: '[REASON]', example: 'apps/storefront' },
  skip: { does: 'Stop waiting for one cluster', argument: 'CLUSTER', example: 'apps/storefront store-017' },
  expedite: {
    does: 'Let one run skip windows, queue and soak, but not the canary or health',
    argument: 'REASON',
    example: 'apps/storefront "fixes the checkout outage"',
  },
};

function readsConfig(command: Command): Command {
  return command
    .argument(...CONFIG_REPO)
    .option('--root <folder>', 'the folder in it that holds the rollouts', DEFAULT_TUNING.root)
    .addOption(NAMESPACE)
    .option('--work-manifest-bytes <n>', "the hub's limit for one work", wholeNumber, LIMITS.workManifestBytes)
    .addOption(FEATURE_GATES)
    .option(...CHART_HOSTS)
    .option(...JSON_OUTPUT);
}

function actsAsSomeone(command: Command): Command {
  return command
    .option('--as <login>', 'under "rollwave dev", act as this GitHub user, who has write access')
    .option('--team <org/team>', 'a team that this user is in; repeatable', repeatable)
    .option('--read-only', 'this user has no write access');
}

function addConfigCommands(add: Add): void {
  add('init', 'rollwave init fleet-config')
    .description('Start a config repo with one rollout. No file is overwritten')
    .argument('[DIR]', 'the folder, which need not exist', '.')
    .action(async (dir: string) => (await import('./init.ts')).init(dir));

  add('schema', 'rollwave schema PolicySet', 'rollwave schema --out .rollwave/schemas')
    .description('Print the JSON Schema of one kind, or of all, for an editor')
    .argument('[KIND]', 'such as ManifestWorkRollout')
    .option('--out <folder>', 'write a file for each kind there instead')
    .option('--json', 'print JSON, as it does anyway')
    .action(async (kind: Name, options: SchemaOptions) => (await import('./schema.ts')).schema(kind, options));

  readsConfig(add('validate', 'rollwave validate ~/fleet-config'))
    .description('Check a config repo, with no hub or GitHub')
    .action(async (dir: string, options: ConfigOptions) => (await import('./offline.ts')).validate(dir, options));

  readsConfig(
    add(
      'render',
      "rollwave render --json | jq '.[].metadata.name'",
      'rollwave render --cluster asia-01 --label region=asia',
    ),
  )
    .description('Print the ManifestWorks that the rollouts would write, with no hub or GitHub')
    .option('--cluster <name>', 'apply overrides and variables as for this cluster')
    .option('--label <key=value>', 'a label of that cluster; repeatable', keyValue)
    .option('--claim <key=value>', 'a claim of that cluster; repeatable', keyValue)
    .action(async (dir: string, options: RenderOptions) => (await import('./offline.ts')).render(dir, options));

  add('plan', 'rollwave plan --base origin/main --kubeconfig hub.yaml')
    .description('Show what merging this checkout, uncommitted changes included, would do to the fleet')
    .argument(...CONFIG_REPO)
    .option('--base <ref>', 'what it would be merged into (default: origin/HEAD, main or master)')
    .option('--url <url>', "Rollwave's address, for stable revisions and open runs (default: ROLLWAVE_URL, else none)")
    .option('--kubeconfig <file>', 'the hub, for waves and the dry run')
    .option('--root <folder>', 'the folder that holds the rollouts', DEFAULT_TUNING.root)
    .addOption(NAMESPACE)
    .option('--work-manifest-bytes <n>', "the hub's limit for one work", wholeNumber, LIMITS.workManifestBytes)
    .addOption(FEATURE_GATES)
    .option(...CHART_HOSTS)
    .option(...JSON_OUTPUT)
    .action(async (dir: string, options: PlanOptions) => (await import('./plan.ts')).plan(dir, options));
}

function addSandboxCommands(add: Add): void {
  add('dev', 'rollwave dev --repo ./fleet-config')
    .description('Run the whole pipeline on loopback. A commit on the current branch of --repo counts as a merge')
    .requiredOption('--repo <DIR>', 'a local git repository')
    .option('--kubeconfig <FILE>', 'use this hub; without it, a hub and 30 clusters are simulated')
    .addOption(
      new Option('--fleet <FILE>', 'the ManagedClusters to simulate instead; edits take effect').conflicts(
        'kubeconfig',
      ),
    )
    .option('--port <N>', 'the port to listen on; 0 takes a free one', port, Number(new URL(DEV_URL).port))
    .option('--state <DIR>', 'keep state here, so that it survives a restart or a kill')
    .option('--root <FOLDER>', 'the folder of the repository that holds the rollouts', DEFAULT_TUNING.root)
    .addOption(NAMESPACE)
    .addOption(
      new Option('--grace <DURATION>', 'how long a failing cluster counts as progressing')
        .argParser(duration)
        .default(DEFAULT_TUNING.graceMs, '30s'),
    )
    .addOption(FEATURE_GATES)
    .option('--extensions <FILE>', 'the plugins, Prometheus servers and chart hosts that rollouts may name')
    .option('--recover', 'first rebuild the state from the works on the hub')
    .action(async (options: DevOptions) => (await import('./dev.ts')).dev(options));

  actsAsSomeone(add('comment', 'rollwave comment "/rollwave approve europe" --as alice --team acme/release'))
    .description('Under "rollwave dev", comment on a merged pull request, and print what Rollwave replies')
    .argument('<TEXT...>', 'the comment')
    .option('--pr <n>', "the pull request (default: that of the branch's last commit)", wholeNumber)
    .option(...API_URL)
    .option('--timeout <seconds>', 'how long to wait for the reply', wholeNumber, 90)
    .action(async (words: string[], options: CommentOptions) => (await import('./comment.ts')).comment(words, options));

  add('demo', 'rollwave demo')
    .description('Merge pull requests in an example repo, and watch them roll out to a simulated fleet')
    .action(async () => (await import('./demo/demo.ts')).demo());
}

function addReadCommands(add: Add): void {
  add('status', 'rollwave status apps/storefront --watch')
    .description('Show runs, waves and clusters')
    .argument('[NAMESPACE/NAME]', 'one rollout in full; without it, all at a glance')
    .option(...API_URL)
    .option(...TABLE)
    .option('--watch', 'keep it up to date until interrupted')
    .option('--json', 'print JSON; with --watch, one line for each change')
    .action(async (name: Name, options: ReadOptions) => (await import('./read.ts')).status(name, options));

  add('clusters', 'rollwave clusters store-017', 'rollwave clusters --state failing -l region=europe')
    .description('Show how the clusters stand now, or one cluster with every rollout on it')
    .argument('[NAME]', 'one cluster in full; without it, all at a glance')
    .option('--name <text>', 'only clusters with this in their name')
    .option('-l, --selector <selector>', 'only clusters with these labels, as in kubectl; repeatable', repeatable)
    .option('--rollout <NAMESPACE/NAME>', 'only this rollout')
    .option('--state <state>', 'only clusters that are failing, offline, behind, pinned and so on')
    .option(...API_URL)
    .option(...TABLE)
    .option('--watch', 'keep it up to date until interrupted')
    .option('--json', 'print JSON; with --watch, one line for each change')
    .action(async (name: Name, options: ClustersOptions) => (await import('./clusters.ts')).clusters(name, options));

  add(
    'audit',
    'rollwave audit --only approvals --since 2027-01-01 --csv > approvals.csv',
    'rollwave audit --cluster store-017',
  )
    .description('Show or export the last year: who approved what, and which cluster got which commit when')
    .argument('[NAMESPACE/NAME]', 'left out, every rollout')
    .option('--cluster <name>', 'only what this cluster was assigned and has applied')
    .option('--only <kind>', 'approvals, commands, deliveries, or events, which are all but deliveries')
    .option('--since <date>', 'from this day or time on, in UTC unless it has an offset')
    .option('--until <date>', 'up to this time, or to the end of this day')
    .option('--limit <n>', 'the newest so many records (default: 50, and all in an export)', between(1, 10_000_000))
    .addOption(new Option('--csv', 'export CSV').conflicts('json'))
    .option('--json', 'export JSON')
    .option(...API_URL)
    .option(...TABLE)
    .action(async (name: Name, options: AuditOptions) => (await import('./audit.ts')).audit(name, options));

  add('history', 'rollwave history apps/storefront')
    .description("Show a rollout's revisions, and its latest events")
    .argument(...ROLLOUT)
    .option(...API_URL)
    .option(...TABLE)
    .option(...JSON_OUTPUT)
    .action(async (name: Name, options: ReadOptions) => (await import('./read.ts')).history(name, options));

  add('diff', 'rollwave diff apps/storefront 3 4')
    .description(
      `Compare revision B with A, or with the stable one that it replaced. Name each by number or hash. The rollout ${ROLLOUT[1]}`,
    )
    .usage('[options] [NAMESPACE/NAME] [A] B')
    .argument('<revisions...>')
    .option(...API_URL)
    .option(...JSON_OUTPUT)
    .action(async (words: string[], options: ReadOptions) => (await import('./read.ts')).diff(words, options));
}

function addControlCommands(add: Add): void {
  for (const action of ACTIONS) {
    const { does, argument, example } = ACTION_HELP[action];
    const command = add(action, `GITHUB_TOKEN=$(gh auth token) rollwave ${action} ${example}`)
      .description(does)
      .usage(`[options] [NAMESPACE/NAME] ${argument}`)
      .argument('[words...]')
      .option(...API_URL)
      .option('--run <n>', 'act only on this run, such as a queued one (default: the current one)', wholeNumber)
      .option('--timeout <seconds>', 'how long to wait for the answer; 0 sends and leaves', wholeNumber, 90)
      .action(async (words: string[], options: ControlOptions) =>
        (await import('./control.ts')).control(action, words, options),
      );
    actsAsSomeone(command);
    if (action === 'approve')
      command.option('--all-upgrades', 'in every rollout, the gate that an upgrade of Rollwave raised, and no other');
    if (action === 'pause' || action === 'resume') command.option('--all', 'every rollout');
    if (action === 'pause' || action === 'resume' || action === 'abort') command.option(...TABLE);
  }

  add('undo', 'rollwave undo apps/storefront --to 4')
    .description("Restore a rollout's files in a checkout to the last good revision, for you to commit")
    .argument(...ROLLOUT)
    .option(...API_URL)
    .option(...TABLE)
    .option('--to <n>', 'restore this revision, by its number in "rollwave history"', wholeNumber)
    .option('--dir <dir>', 'the checkout of the config repo', '.')
    .option('--root <folder>', 'the folder of the repo that holds the rollouts', DEFAULT_TUNING.root)
    .addOption(NAMESPACE)
    .option(...CHART_HOSTS)
    .action(async (name: Name, options: UndoOptions) => (await import('./undo.ts')).undo(name, options));

  actsAsSomeone(add('adopt', 'rollwave adopt apps/storefront'))
    .description('Take over from a live ManifestWorkReplicaSet with the same name and content as a merged rollout')
    .argument(...ROLLOUT)
    .option(...API_URL)
    .option('--timeout <SECONDS>', 'how long to wait for every cluster to answer', wholeNumber, 600)
    .action(async (name: Name, options: ControlOptions) => (await import('./control.ts')).adopt(name, options));
}

function addOperatorCommands(add: Add): void {
  add('recover', 'ROLLWAVE_REPOSITORY=acme/fleet rollwave recover --dry-run')
    .description("Rebuild a lost or restored table from the works on the hub. It needs the deployment's settings")
    .argument('[NAMESPACE/NAME]', 'left out, every rollout that has works on the hub, and every upgrade')
    .option(...STAGE)
    .option('--stable <HASH>', 'a stored revision to take for stable, in place of the one that follows from the fleet')
    .option('--dry-run', 'say what would be recovered, and write nothing')
    .option(...JSON_OUTPUT)
    .action(async (name: Name, options: RecoverOptions) => (await import('./recover.ts')).recoverTable(name, options));

  add('setup', 'rollwave setup --repository acme/fleet --url https://rollwave.example.com')
    .description('Create the GitHub App in your browser, and store its secrets')
    .addOption(
      new Option('--repository <OWNER/NAME>', 'the config repo').env('ROLLWAVE_REPOSITORY').makeOptionMandatory(),
    )
    .addOption(
      new Option('--url <URL>', 'where GitHub reaches Rollwave').env('ROLLWAVE_PUBLIC_URL').makeOptionMandatory(),
    )
    .addOption(new Option('--github-url <URL>', "GitHub Enterprise's API").env('ROLLWAVE_GITHUB_URL'))
    .option(...STAGE)
    .addOption(
      new Option('--secrets-dir <DIR>', 'store the secrets as files here, not in SSM').env('ROLLWAVE_SECRETS_DIR'),
    )
    .option('--personal', "the repo's owner is a person, not an organisation")
    .option('--replace', 'overwrite the secrets of an App that is already stored')
    .option('--port <N>', 'the loopback port of the page; 0 takes a free one', port, 0)
    .action(async (options: SetupOptions) => (await import('./setup.ts')).setup(options));

  add('doctor', 'ROLLWAVE_REPOSITORY=acme/fleet rollwave doctor')
    .description('Check each link of a deployment, and say how to mend what fails')
    .option(...STAGE)
    .option(...JSON_OUTPUT)
    .action(async (options: DoctorOptions) => (await import('./doctor.ts')).doctor(options));

  add('serve', 'rollwave serve --controller-mode manifestwork-rollout')
    .description('Run the pipeline as a long-lived process, in place of Lambda. Settings are ROLLWAVE_* variables')
    .addOption(
      new Option('--controller-mode <MODE>', 'revisionset reads Git, manifestwork-rollout moves the waves')
        .choices(['all', 'revisionset', 'manifestwork-rollout'])
        .default('all'),
    )
    .option('--feature-gates <LIST>', 'in place of ROLLWAVE_FEATURE_GATES, such as ClusterUpgradeGroup=true')
    .addOption(NAMESPACE)
    .option('--workers <N>', 'how many rollouts this process advances at once', between(1, 1_000), 32)
    .option('--tick-seconds <N>', 'how often to poll the branch and the placements', between(1, 120), 10)
    .option('--host <ADDRESS>', 'the address to listen on', '127.0.0.1')
    .option('--port <N>', 'the port of the webhook, the status page and the health checks', port, 8080)
    .option('--metrics-port <N>', 'the port of /metrics', port, 9090)
    .action(async (options: ServeOptions) => (await import('./serve.ts')).serve(options));
}

/** Runs one command line, and returns its exit code: 0 for success, 1 for a finding or failure, 2 for wrong usage. */
export async function runCli(args: string[]): Promise<number> {
  const { version } = createRequire(import.meta.url)('rollwave/package.json') as { version: string };
  const program = new Command('rollwave')
    .description('Roll a merged pull request out to Open Cluster Management clusters, wave by wave.')
    .version(version)
    .showHelpAfterError('Run it with --help for the usage and an example.')
    .addHelpText('after', '\nExample:\n  rollwave init fleet-config')
    .exitOverride();
  const add: Add = (name, ...examples) =>
    program.command(name).addHelpText('after', ['\nExample:', ...examples].join('\n  '));
  addConfigCommands(add);
  addSandboxCommands(add);
  addReadCommands(add);
  addControlCommands(add);
  addOperatorCommands(add);
  try {
    await program.parseAsync(args, { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (messageOf(error) !== '') console.error(`rollwave: ${messageOf(error)}`);
    return error instanceof CliFailure ? error.exitCode : 1;
  }
}
