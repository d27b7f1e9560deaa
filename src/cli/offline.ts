import { statSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePath } from '../config/files/paths.ts';
import { type Config, loadConfig } from '../config/load.ts';
import type { LoadedRollout } from '../config/rollouts/build.ts';
import { printJson, printYaml } from '../config/yaml/print.ts';
import type { ClusterValues } from '../core/base/cluster-variables.ts';
import { plural } from '../core/base/prose.ts';
import type { Problem } from '../core/model/desired.ts';
import { rolloutKey } from '../core/model/spec.ts';
import { ownershipRefusals } from '../core/ownership/refusals.ts';
import { stepsForCluster } from '../core/works/cluster-render.ts';
import { withHookNames } from '../core/works/hooks/naming.ts';
import { type WorkObject, workObject } from '../hub/works/marks.ts';
import type { Tuning } from '../ports/tuning.ts';
import { plainText } from '../report/text.ts';
import { CliFailure } from './failure.ts';
import { memoOfCheckout } from './history.ts';
import { type ToolOptions, userTools } from './tools.ts';
import { workTreeSource } from './work-tree.ts';

export interface ConfigOptions
  extends ToolOptions,
    Pick<Tuning, 'root' | 'namespace' | 'workManifestBytes' | 'featureGates'> {
  json?: boolean;
}

export interface RenderOptions extends ConfigOptions {
  cluster?: string;
  label?: Record<string, string>;
  claim?: Record<string, string>;
}

async function load(dir: string, given: ConfigOptions): Promise<Config> {
  const { root, namespace, workManifestBytes, featureGates } = given;
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new CliFailure(`${dir} is not a folder. Give the top folder of the config repo.`, 2);
  }
  const folder = resolvePath('.', root);
  if (folder === undefined) throw new CliFailure(`--root ${root} is outside ${dir}. Name a folder inside it.`, 2);
  const path = join(dir, folder);
  if (!statSync(path, { throwIfNoEntry: false })) {
    throw new CliFailure(
      `There is no folder ${path}. Give the top folder of the config repo, or name another with --root.`,
    );
  }
  const options = { root, namespace, workManifestBytes, featureGates };
  const tools = await userTools(given);
  const [source, memo] = await Promise.all([workTreeSource(dir), memoOfCheckout(dir, options)]);
  const config = await loadConfig(source, { ...options, tools, memo });
  if (config.rollouts.size === 0 && config.problems.length === 0) {
    console.error(
      `There are no rollouts in ${path}: no .yaml, .yml or .json file there that is not ignored declares one, such as a ManifestWorkRollout.`,
    );
  }
  // Moves show only against the base branch, which "rollwave plan" has.
  const { refused, problems } = ownershipRefusals({}, config);
  const rollouts = new Map([...config.rollouts].filter(([key]) => !refused.has(key)));
  return { ...config, rollouts, problems: [...config.problems, ...problems] };
}

/** Notes go to standard error, so that they never mix with works or JSON. */
function printNotes({ rollouts }: Config): void {
  for (const [key, { notes = [] }] of rollouts) for (const note of notes) console.error(plainText(`${key}: ${note}`));
}

function failOn(problems: Problem[]): void {
  if (problems.length === 0) return;
  for (const { file, line, cause, fix, rollout } of problems) {
    console.error(`${plainText(`${file}:${line}: ${cause}${rollout ? ` (${rollout})` : ''}`)}\n  ${plainText(fix)}`);
  }
  throw new CliFailure(`${plural(problems.length, 'problem')} found.`);
}

export async function validate(dir: string, options: ConfigOptions): Promise<void> {
  const config = await load(dir, options);
  const { problems, freeze } = config;
  const rollouts = [...config.rollouts].map(([rollout, { spec, hash, files, notes }]) => ({
    rollout,
    kind: spec.kind,
    revision: hash,
    files,
    notes,
  }));
  const placements = config.placements.map(rolloutKey);
  if (options.json) {
    console.log(printJson({ valid: problems.length === 0, problems, rollouts, placements, freeze }));
    if (problems.length > 0) throw new CliFailure('');
    return;
  }
  failOn(problems);
  printNotes(config);
  for (const { rollout, revision } of rollouts) console.log(`${revision}  ${rollout}`);
  console.log(`No problems in ${plural(rollouts.length, 'rollout')} and ${plural(placements.length, 'Placement')}.`);
}

type Work = WorkObject & { metadata: { namespace?: string } };

async function worksOf({ spec, revision: read }: LoadedRollout, cluster: ClusterValues | undefined): Promise<Work[]> {
  const revision = await read();
  const { content } = revision;
  if (content.target !== 'works') return [];
  const own = cluster ? stepsForCluster(content, cluster) : withHookNames(content.parts);
  if ('problem' in own) {
    const hint = 'Here, give the value with --label KEY=VALUE or --claim KEY=VALUE.';
    throw new CliFailure(`${plainText(`${rolloutKey(spec)}: ${own.problem}`)} ${hint}`);
  }
  return own.steps.map((step) => {
    const work = workObject({ spec, hash: revision.hash, graph: own.steps, step });
    return cluster ? { ...work, metadata: { ...work.metadata, namespace: cluster.name } } : work;
  });
}

/** With any problem, no work is printed, so that nobody takes some of a repo's works for all of them. */
export async function render(dir: string, options: RenderOptions): Promise<void> {
  const { cluster: name, label, claim } = options;
  if (name === undefined && (label || claim))
    throw new CliFailure('--label and --claim describe a cluster: add --cluster NAME.', 2);
  const cluster = name === undefined ? undefined : { name, labels: label ?? {}, claims: claim ?? {} };
  const config = await load(dir, options);
  failOn(config.problems);
  printNotes(config);
  const works = (await Promise.all([...config.rollouts.values()].map((one) => worksOf(one, cluster)))).flat();
  if (options.json) console.log(printJson(works));
  else if (works.length > 0) console.log(works.map(printYaml).join('---\n').slice(0, -1));
}
