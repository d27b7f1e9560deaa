import type { Log } from '../../ports/system.ts';
import { exampleFiles } from '../../sandbox/example.ts';
import type { CheckRunRecord, PullRequestRecord } from '../../sandbox/github/records.ts';
import { defaultBehaviour } from '../../sandbox/hub/agent-status.ts';
import type { SandboxHub } from '../../sandbox/hub/sandbox-hub.ts';
import { type Sandbox, startSandbox } from '../../sandbox/sandbox.ts';
import { scratchRepo } from '../../sandbox/scratch-repo.ts';
import { CliFailure } from '../failure.ts';
import { interrupted, terminalLog } from '../terminal.ts';
import { ROLLOUT, Stage } from './stage.ts';

/** Agents answer at different moments, so that a wave can be seen filling up. */
function agentDelayMs(cluster: string): number {
  return 300 + Number(cluster.slice(-2)) * 80;
}

export async function demo(): Promise<void> {
  const stopping = interrupted();
  const log: Log = { info: () => undefined, warn: () => undefined, error: terminalLog().error };
  const repo = await scratchRepo();
  try {
    const tuning = { graceMs: 1_000, saveIntervalMs: 200 };
    const sandbox = await startSandbox({ repoDir: repo.dir, port: 0, log, agentDelayMs, tuning });
    try {
      const told = sandbox.hub && new Story(sandbox, sandbox.hub).tell(stopping).then(() => true);
      if (!(await Promise.race([told, stopping]))) throw new CliFailure('');
      console.log('\nThat was the demo. To roll out changes of your own, start with "rollwave init".');
      if (!process.stdout.isTTY || !process.stdin.isTTY) return;
      console.log(`It stays up to be explored, until Ctrl-C:\n  Status page   ${sandbox.url}`);
      console.log(
        `  Command line  npx rollwave history --url ${sandbox.url}\n  Config repo   ${repo.dir} (a commit there rolls out)`,
      );
      await stopping;
    } finally {
      await sandbox.close();
    }
  } finally {
    await repo.close();
  }
}

const MANIFEST = 'rollouts/storefront/manifests/storefront.yaml';

/** The demo merges a good release, one that the canary stops, and one that gets further and is rolled back. */
class Story {
  readonly #sandbox: Sandbox;
  readonly #hub: SandboxHub;
  readonly #stage: Stage;

  constructor(sandbox: Sandbox, hub: SandboxHub) {
    this.#sandbox = sandbox;
    this.#hub = hub;
    this.#stage = new Stage(sandbox);
  }

  async tell(stopping: Promise<void>): Promise<void> {
    void stopping.then(() => this.#stage.stop());
    const { github } = this.#sandbox;
    const stage = this.#stage;
    const files = await exampleFiles('storefront');
    const release = (tag: string): Record<string, string> => ({
      [MANIFEST]: files[MANIFEST]?.replace(':1.0.0', `:${tag}`) ?? '',
    });
    github.setPermission('developer', 'write');
    github.setPermission('release-manager', 'write');
    stage.say(
      'Rollwave demo. GitHub, DynamoDB, the hub and its 30 clusters are local stand-ins; the rest is the real thing.',
    );

    stage.say(`Status page: ${this.#sandbox.url}`);

    stage.heading('1. A good release goes out in four waves. The last one needs an approval.');
    await this.#concluded((await this.#sandbox.ports.github.repo.head()) ?? '', 'config', { quietly: true });
    const first = await this.#merge('Deploy storefront 1.0.0', files);
    const gate = await this.#check(first, 'wave 4: americas', 'action_required');
    stage.say('  release-manager presses Approve on the check.');
    await github.press(gate.id, 'approve', 'release-manager');
    await this.#concluded(first, ROLLOUT);
    this.#sayFleet();

    stage.heading('2. A bad image stops at the canary.');
    const revert = await this.#rolledBack(
      await this.#merge('Update storefront to 1.1.0-bad', release('1.1.0-bad'), { showPlan: true }),
    );
    // That run changes no cluster, so its waves get no checks.
    const { commit } = await github.merge(revert.number);
    for (const check of ['config', ROLLOUT]) await this.#concluded(commit, check, { quietly: true });
    stage.say(`  Merged #${revert.number}, so Git and the fleet agree again.`);

    stage.heading('3. A worse one passes the canary, fails in the second wave, and is rolled back.');
    this.#hub.behaviour = (cluster, work) =>
      cluster.startsWith('canary') ? 'healthy' : defaultBehaviour(cluster, work);
    await this.#rolledBack(await this.#merge('Update storefront to 1.2.0-bad', release('1.2.0-bad')));
  }

  async #merge(title: string, files: Record<string, string>, { showPlan = false } = {}): Promise<string> {
    const { github } = this.#sandbox;
    const { number, head } = await github.openPullRequest({ title, author: 'developer', files });
    this.#stage.say(`  developer opens pull request #${number}: ${title}`);
    await this.#check(head, 'plan', 'success');
    const plan = await this.#stage.until('the plan', () => github.comments.find((each) => each.pullRequest === number));
    if (showPlan) this.#stage.quote("Rollwave's comment on it, before the merge:", plan.body);
    const { commit } = await github.merge(number);
    this.#stage.say(`  Merged as ${commit.slice(0, 7)}. Its checks:`);
    return commit;
  }

  #check(commit: string, name: string, state: string): Promise<CheckRunRecord> {
    return this.#stage.until(`the check "${name}" to be ${state}`, () =>
      this.#sandbox.github.latestChecks(commit).find((check) => check.name.endsWith(name) && check.state === state),
    );
  }

  /** Waits for the named check to succeed, and for every other on the commit to conclude. */
  #concluded(commit: string, name: string, options?: { quietly: boolean }): Promise<true> {
    const done = (): true | undefined => {
      const checks = this.#sandbox.github.latestChecks(commit);
      const succeeded = checks.some((check) => check.name.endsWith(name) && check.state === 'success');
      return (succeeded && checks.every(({ completed }) => completed)) || undefined;
    };
    return this.#stage.until(`the check "${name}" to succeed`, done, options);
  }

  async #rolledBack(commit: string): Promise<PullRequestRecord> {
    await this.#concluded(commit, 'rollback');
    const revert = await this.#stage.until('the revert pull request', () =>
      this.#sandbox.github.pullRequests.find(({ state }) => state === 'open'),
    );
    this.#sayFleet();
    this.#stage.say(`  Rollwave opened pull request #${revert.number}: ${revert.title}`);
    return revert;
  }

  /** The images are read from the hub itself, not from Rollwave's own records. */
  #sayFleet(): void {
    const counts = new Map<string, number>();
    for (const { spec } of this.#hub.list('ManifestWork')) {
      const image = /storefront:[\w.-]+/.exec(JSON.stringify(spec))?.[0] ?? 'no image';
      counts.set(image, (counts.get(image) ?? 0) + 1);
    }
    this.#stage.say(
      `  On the hub: ${[...counts].map(([image, count]) => `${count} clusters have ${image}`).join(', ')}.`,
    );
  }
}
