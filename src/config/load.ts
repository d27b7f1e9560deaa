import type { Json } from '../core/base/json.ts';
import { LIMITS } from '../core/base/limits.ts';
import { sortedByKey } from '../core/base/sorted-by-key.ts';
import { type FilePlace, mayHideSomething, type PlacementDocument, type Problem } from '../core/model/desired.ts';
import { type RolloutKey, rolloutKey, type Window } from '../core/model/spec.ts';
import type { EarlierMerge } from '../core/repo-index/next-index.ts';
import type { Postponed } from '../core/repo-index/postponed.ts';
import type { ConfigSource, SourceFile } from '../ports/config-source.ts';
import { givenNamespaces, refuseChangedDefault } from './files/default-namespace.ts';
import { endlessFreeze, freezeOf } from './files/freeze.ts';
import { readIgnoreRules } from './files/ignore-file.ts';
import { type Memo, type MemoOptions, packMemo, unpackMemo } from './files/memo.ts';
import { mentionedObjects } from './files/mentioned.ts';
import { nextRecord } from './files/next-record.ts';
import { resolvePath } from './files/paths.ts';
import { filesInUse } from './files/record.ts';
import { RepoFiles } from './files/repo-files.ts';
import { assignRoles } from './files/roles.ts';
import { scanFiles, scanRepo } from './files/scan-repo.ts';
import { strayProblems } from './files/strays.ts';
import type { Declaration } from './kinds/declaration.ts';
import type { Place } from './kinds/fault.ts';
import { policyRollouts } from './policies/unbuilt.ts';
import { RepoTooLarge } from './repo-limit.ts';
import { type LoadedRollout, RolloutBuilder, type RolloutOptions } from './rollouts/build.ts';
import { type DeploymentSettings, refuseDuplicates, withRepoFaults } from './rollouts/checks.ts';
import { checkFreezeGroups } from './rollouts/freeze-groups.ts';
import { declaredRollouts, locateFaults, type UnbuiltRollout } from './rollouts/unbuilt.ts';

/** Only the rollouts and Placements that are wholly valid are listed. */
export interface Config {
  rollouts: Map<RolloutKey, LoadedRollout>;
  placements: PlacementDocument[];
  /** A broken Freeze gives one endless deny window. This is undefined when an unreadable file may hide the Freeze. */
  freeze: Window[] | undefined;
  freezePlaces?: FilePlace[];
  /** While there is a problem without `hidesNothing`, a rollout that is not listed may be hidden in a broken file. */
  problems: Problem[];
  /** These rollouts are in order as far as is known, and something outside Git keeps them from being rendered. */
  postponed?: Postponed;
  /** While a problem may hide something, these are all the objects that it could hide, if that is known. */
  mentioned?: ReadonlySet<string>;
  /** Given this memo, the next load reads only what changed, and knows what earlier commits made of each file. */
  memo: Json;
}

export interface LoadOptions extends MemoOptions, DeploymentSettings, RolloutOptions {}

/** Keeps what tells who changed a rollout, and lets go of the revisions and the memo, which take most of the memory. */
export function withoutContent({ rollouts, placements, problems, postponed }: Config): Omit<EarlierMerge, 'change'> {
  const summaries = [...rollouts].map(([key, { revision, ...summary }]) => [key, summary] as const);
  return { rollouts: new Map(summaries), placements, problems, postponed };
}

/** A repo is refused as a whole if it passes an overall limit, or if nothing tells which of its files count. */
function refuse(problem: Problem, { memo = null }: LoadOptions): Config {
  const { windows: freeze, places: freezePlaces } = endlessFreeze(problem);
  return { rollouts: new Map(), placements: [], freeze, freezePlaces, problems: [problem], memo };
}

function tooLarge(files: SourceFile[]): Problem | undefined {
  let bytes = 0;
  for (const [file, size] of new Map(files.map(({ path, size }) => [path, size]))) {
    // A file over its own limit is never read, and breaks only what needs it.
    if (size <= LIMITS.fileBytes) bytes += size;
    if (bytes <= LIMITS.configBytes) continue;
    const cause = `With this file, the config and its manifests pass the limit of ${LIMITS.configBytes / 2 ** 20} MB.`;
    return { file, line: 1, cause, fix: 'Remove files that no rollout needs, or split the repository.' };
  }
  return undefined;
}

function tooMany(rollouts: Place[]): Problem | undefined {
  const extra = rollouts[LIMITS.rolloutsPerRepo];
  if (!extra) return undefined;
  const cause = `The repository has more than ${LIMITS.rolloutsPerRepo.toLocaleString('en-US')} rollouts.`;
  const fix = 'Split it, with a deployment of Rollwave for each part.';
  return { file: extra.file, line: extra.line, cause, fix };
}

const isRollout = ({ type }: Declaration): boolean => type === 'rollout' || type === 'policySet';

function ofRollout(problems: Problem[], rollout: RolloutKey): Problem[] {
  return problems.map((problem) => ({ ...problem, rollout }));
}

/** Sorts problems by file and line, and drops a file's own problem where a rollout reports it too. */
function distinctProblems(problems: Problem[]): Problem[] {
  const place = ({ file, line, cause }: Problem): string => JSON.stringify([file, line, cause]);
  const inRollouts = new Set(problems.filter(({ rollout }) => rollout).map(place));
  const kept = problems.filter((problem) => problem.rollout || !inRollouts.has(place(problem)));
  const distinct = new Map(kept.map((problem) => [place(problem) + problem.rollout, problem]));
  return [...distinct.values()].sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
}

async function loadAll(
  unbuilt: UnbuiltRollout[],
  repo: RepoFiles,
  memo: Memo,
  options: LoadOptions,
): Promise<Pick<Config, 'rollouts' | 'problems' | 'postponed'> & Pick<Memo, 'hashes' | 'failures' | 'orphaningRules'>> {
  const builder = new RolloutBuilder(repo, memo, options);
  const loads = unbuilt.map(async (rollout) => ({ rollout, loaded: await builder.load(rollout) }));
  const problems: Problem[][] = [];
  const rollouts = new Map<RolloutKey, LoadedRollout>();
  const orphaningRules = { ...memo.orphaningRules };
  for (const { rollout, loaded } of await Promise.all(loads)) {
    const key = rolloutKey(rollout.spec);
    if (Array.isArray(loaded)) problems.push(ofRollout(loaded, key));
    else rollouts.set(key, loaded);
    if (Array.isArray(loaded) && !loaded.every(({ unrendered }) => unrendered)) continue;
    if (rollout.orphaningRules?.length) orphaningRules[key] = rollout.orphaningRules;
    else delete orphaningRules[key];
  }
  // Builds end in any order, and the memo must not depend on that.
  const [hashes, failures] = [sortedByKey(builder.hashes), sortedByKey(builder.failures)];
  const postponed = sortedByKey(builder.postponed);
  return { rollouts, postponed, hashes, failures, orphaningRules, problems: problems.flat() };
}

/** Reads and checks a config repo. Mistakes in its files come back as problems; an error of `source` is thrown. */
export async function loadConfig(source: ConfigSource, options: LoadOptions): Promise<Config> {
  const root = resolvePath('.', options.root);
  if (root === undefined) throw new RangeError(`The config root "${options.root}" is outside the repository.`);
  const memo = unpackMemo(options);
  const rules = await readIgnoreRules(source, memo.files.hadIgnoreRules);
  if ('cause' in rules) return refuse(rules, options);
  const repo = new RepoFiles(source, root, rules, filesInUse(memo.files), options.namespace);
  try {
    return await loadRepo(repo, { root, memo, hadIgnoreRules: rules.any }, options);
  } catch (error) {
    if (!(error instanceof RepoTooLarge)) throw error;
    return refuse(error.problem, options);
  } finally {
    // Callers keep the configs of several commits at once.
    repo.release();
  }
}

async function loadRepo(
  repo: RepoFiles,
  { root, memo, hadIgnoreRules }: { root: string; memo: Memo; hadIgnoreRules: boolean },
  options: LoadOptions,
): Promise<Config> {
  const past = memo.files;
  const listed = await repo.listDocuments(root);
  const oversized = tooLarge(listed);
  if (oversized) return refuse(oversized, options);

  const { scans, inputs, claims, knownInputs, unusedCharts } = await scanRepo(listed, repo, memo);
  const roles = assignRoles(scans, claims, past);
  const { config } = roles;
  const declared = [...config.values()].flatMap((scan) => scan.declarations ?? []);
  const declarations = refuseDuplicates(refuseChangedDefault(declared, memo.namespaces));
  const tooManyDeclared = tooMany(declarations.filter(isRollout));
  if (tooManyDeclared) return refuse(tooManyDeclared, options);

  const policies = await policyRollouts(declarations, repo, config, memo.templateOwners);
  const found = [...(await declaredRollouts(declarations, repo, config, inputs)), ...policies.unbuilt];
  const overLimit =
    tooMany(found.map(({ place }) => place)) ?? tooLarge([...listed, ...found.flatMap(({ files }) => files)]);
  if (overLimit) return refuse(overLimit, options);

  const ofDocuments = [
    ...roles.problems,
    ...(await locateFaults(policies.bindingFaults, repo)),
    ...[...config.values()].flatMap((scan) => scan.problem ?? []),
    ...declarations.flatMap((one) => (one.key && isRollout(one) ? ofRollout(one.problems, one.key) : one.problems)),
  ];
  const mayBeHidden = ofDocuments.some(mayHideSomething) ? [...past.delivered.keys()] : [];
  const checked = withRepoFaults(found, declarations, policies.templateOwners, options, mayBeHidden);
  const { rollouts, postponed, problems: ofRollouts, ...built } = await loadAll(checked, repo, memo, options);
  const specs = found.map(({ spec }) => spec);
  const freeze = freezeOf(config, declarations, past);
  const frozen = await checkFreezeGroups(freeze?.windows, declarations, specs, repo);
  const isManifests = ({ path }: SourceFile): boolean => !config.get(path)?.declarations;
  const sources = new Map(found.map(({ spec, files }) => [rolloutKey(spec), files.filter(isManifests)]));
  const others = [...ofDocuments, ...ofRollouts, ...frozen.problems];
  // A rollout that is only unrendered is in order as far as its files go.
  const mayHide = (each: Problem): boolean => mayHideSomething(each) && !each.unrendered;
  const strays = [...strayProblems(roles, sources, others, past), ...(ofDocuments.some(mayHide) ? [] : unusedCharts)];
  const problems = distinctProblems([...others, ...strays]);

  // While a problem may hide it, a rollout that is not listed goes on delivering the files and templates that it had.
  const inDoubt = problems.some(mayHide);
  const templateOwners = {
    ...(inDoubt && memo.templateOwners),
    ...Object.fromEntries(Object.entries(policies.templateOwners).filter(([key]) => rollouts.has(key))),
  };
  const unrendered = new Set(problems.flatMap((each) => (each.unrendered && each.rollout) || []));
  const inOrder = found.filter(({ spec }) => rollouts.has(rolloutKey(spec)) || unrendered.has(rolloutKey(spec)));
  const valid = new Map(inOrder.map(({ spec }) => [rolloutKey(spec), sources.get(rolloutKey(spec)) ?? []]));
  const rendered = new Map(inOrder.flatMap((one) => (one.inputs ? [[rolloutKey(one.spec), one.inputs]] : [])));
  const forRendering = new Set([...rendered.values()].flat().map(({ path }) => path));
  const elsewhere = [...valid.values()].flat().filter(({ path }) => !scans.has(path) && !forRendering.has(path));
  const allScans = new Map([...scans, ...(await scanFiles(elsewhere, repo, memo))]);
  const inGit = await repo.listWithIgnored(root);
  const commit = { roles, scans: allScans, valid, inputs: rendered, mayHide: inDoubt, inGit, hadIgnoreRules };
  const files = nextRecord(past, commit);
  const namespaces = givenNamespaces(declarations, memo.namespaces, inDoubt);
  return {
    rollouts,
    placements: declarations.flatMap((one) => (one.type === 'placement' && one.valid) || []),
    freeze: frozen.freeze,
    freezePlaces: freeze?.places,
    problems,
    postponed,
    mentioned: mentionedObjects(scans, declarations, problems, (key) => rollouts.has(key)),
    memo: packMemo(
      { ...built, scans: allScans, inputs: sortedByKey(knownInputs), files, templateOwners, namespaces },
      options,
    ),
  };
}
