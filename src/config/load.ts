import { LIMITS } from '../core/base/limits.ts';
import type { Problem } from '../core/model/desired.ts';
import { type RolloutKey, rolloutKey } from '../core/model/spec.ts';
import type { ConfigSource, SourceFile } from '../ports/config-source.ts';
import type { Config, LoadedRollout, LoadOptions } from './config.ts';
import { type Memo, packMemo, unpackMemo } from './files/memo.ts';
import { mayHoldDocuments, RepoFiles, resolvePath } from './files/repo-files.ts';
import { configFiles } from './files/roles.ts';
import { type Scan, scanFile } from './files/scan.ts';
import type { Place } from './kinds/fault.ts';
import { endlessFreeze, freezeWindows, refuseDuplicates } from './rollouts/cross-checks.ts';
import { fingerprint, loadRollout, locateFaults, type UnbuiltRollout } from './rollouts/load-rollout.ts';
import { findCandidates } from './rollouts/unbuilt.ts';

/** Past a limit of the whole repo, nothing in it counts. */
function refuse(problem: Problem, { memo = null }: LoadOptions): Config {
  return { rollouts: new Map(), placements: [], freeze: endlessFreeze(problem), problems: [problem], memo };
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
  const cause = `The repository has more than ${LIMITS.rolloutsPerRepo.toLocaleString('en-US')} rollouts.`;
  return (
    extra && {
      file: extra.file,
      line: extra.line,
      cause,
      fix: 'Split it, with a deployment of Rollwave for each part.',
    }
  );
}

async function scanAll(files: SourceFile[], repo: RepoFiles, memo: Memo): Promise<Map<string, Scan>> {
  const scan = async (file: SourceFile): Promise<[string, Scan]> => {
    const known = memo.scans.get(file.path);
    // A link and a file can share a blob.
    const id = file.type === 'file' ? file.id : file.type;
    return [file.path, known?.id === id ? known : scanFile(id, await repo.parse(file))];
  };
  return new Map(await Promise.all(files.map(scan)));
}

function blame(problems: Problem[], rollout: RolloutKey | undefined): Problem[] {
  return rollout === undefined ? problems : problems.map((problem) => ({ ...problem, rollout }));
}

/** In file order. A file's own problem is dropped where it is also reported as that of a rollout. */
function tidy(problems: Problem[]): Problem[] {
  const place = ({ file, line, cause }: Problem): string => JSON.stringify([file, line, cause]);
  const blamed = new Set(problems.filter(({ rollout }) => rollout).map(place));
  const kept = problems.filter((problem) => problem.rollout || !blamed.has(place(problem)));
  const distinct = new Map(kept.map((problem) => [place(problem) + problem.rollout, problem]));
  return [...distinct.values()].sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
}

async function loadAll(
  candidates: UnbuiltRollout[],
  repo: RepoFiles,
  memo: Memo,
  { workManifestBytes: maxBytes, merged = false }: LoadOptions,
): Promise<Pick<Config, 'rollouts'> & Pick<Memo, 'hashes' | 'orphaningRules'> & { broken: Problem[][] }> {
  const broken: Problem[][] = [];
  const rollouts = new Map<RolloutKey, LoadedRollout>();
  const hashes = new Map<string, string>();
  const loads = candidates.map(async (candidate) => {
    const [key, print] = [rolloutKey(candidate.spec), fingerprint(candidate)];
    const loaded = await loadRollout(candidate, repo, {
      maxBytes,
      matchedBefore: (rule) => merged || !!memo.orphaningRules[key]?.includes(rule),
      knownHash: memo.hashes.get(print),
    });
    return { key, print, loaded, rules: candidate.orphaningRules };
  });
  const orphaningRules = { ...memo.orphaningRules };
  for (const { key, print, loaded, rules } of await Promise.all(loads)) {
    if (Array.isArray(loaded)) {
      broken.push(blame(loaded, key));
    } else {
      rollouts.set(key, loaded);
      hashes.set(print, loaded.hash);
      if (rules?.length) orphaningRules[key] = rules;
      else delete orphaningRules[key];
    }
  }
  return { rollouts, hashes, orphaningRules, broken };
}

/** Reads and checks a config repo. What is wrong in its files comes back as problems; only a fault of `source` throws. */
export async function loadConfig(source: ConfigSource, options: LoadOptions): Promise<Config> {
  const root = resolvePath('.', options.root);
  if (root === undefined) throw new RangeError(`The config root "${options.root}" is outside the repository.`);
  const repo = new RepoFiles(source, root);
  const memo = unpackMemo(options);
  const listed = (await repo.list(root)).filter(mayHoldDocuments);
  const oversized = tooLarge(listed);
  if (oversized) return refuse(oversized, options);

  const scans = await scanAll(listed, repo, memo);
  const { config, problems: circular } = configFiles(scans);
  const declarations = refuseDuplicates([...config.values()].flatMap((scan) => scan.declarations ?? []));
  const crowded = tooMany(declarations.filter(({ type }) => type === 'rollout' || type === 'policySet'));
  if (crowded) return refuse(crowded, options);
  const context = { repo, config, before: memo.holdings };
  const { candidates, holdings, strays } = await findCandidates(declarations, context, options);
  const overloaded =
    tooMany(candidates.map(({ place }) => place)) ?? tooLarge([...listed, ...candidates.flatMap(({ files }) => files)]);
  if (overloaded) return refuse(overloaded, options);

  const problems = [
    circular,
    await locateFaults(strays, repo),
    [...config.values()].flatMap((scan) => scan.problem ?? []),
    ...declarations.map((one) =>
      blame(one.problems, one.type === 'rollout' || one.type === 'policySet' ? one.key : undefined),
    ),
  ];
  const { rollouts, broken, ...learned } = await loadAll(candidates, repo, memo, options);
  const found = tidy([...problems, ...broken].flat());
  // A rollout that is not listed goes on delivering what it did, for as long as there is a problem.
  const accepted = {
    ...(found.length > 0 && memo.holdings),
    ...Object.fromEntries(Object.entries(holdings).filter(([key]) => rollouts.has(key))),
  };
  return {
    rollouts,
    placements: declarations.flatMap((one) => (one.type === 'placement' && one.valid) || []),
    freeze: freezeWindows(config, declarations),
    problems: found,
    memo: packMemo({ scans, ...learned, holdings: accepted }, options),
  };
}
