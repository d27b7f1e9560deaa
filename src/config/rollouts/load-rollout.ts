import { contentHash } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import { rolloutKey } from '../../core/model/spec.ts';
import type { SourceFile } from '../../ports/config-source.ts';
import type { LoadedRollout } from '../config.ts';
import type { RepoFiles } from '../files/repo-files.ts';
import { problemAt } from '../kinds/check.ts';
import type { RolloutWithoutWorkload } from '../kinds/declaration.ts';
import type { Fault, Place, PlacedFault } from '../kinds/fault.ts';

export interface BuildOptions {
  maxBytes: number;
  /** Whether an orphaning rule, by its `describeRule`, was accepted before. */
  matchedBefore(rule: string): boolean;
}

/** A rollout whose document is valid by itself, and whose workload has been found but not read. */
export interface UnbuiltRollout extends RolloutWithoutWorkload {
  place: Place;
  /** Its document's first. */
  files: SourceFile[];
  /** What its revision depends on besides the content of `files`. */
  context?: unknown;
  faults: Fault[];
  build(options: BuildOptions): Promise<Revision | Problem[]>;
}

/** Equal for two loads only if they would build the same revision. */
export function fingerprint({ place, files, context }: UnbuiltRollout): string {
  return contentHash([place.index, files.map(({ path, id, type }) => [path, id, type]), context]);
}

export function locateFaults(faults: PlacedFault[], repo: RepoFiles): Promise<Problem[]> {
  return Promise.all(
    faults.map(async (fault) => problemAt(await repo.document(fault.in), fault.path, fault.cause, fault.fix)),
  );
}

/** With a `knownHash` from the memo, nothing is read until the revision is asked for. */
export async function loadRollout(
  { spec, parts, place, files, faults, build }: UnbuiltRollout,
  repo: RepoFiles,
  { knownHash, ...options }: BuildOptions & { knownHash?: string },
): Promise<LoadedRollout | Problem[]> {
  if (faults.length > 0)
    return locateFaults(
      faults.map((fault) => ({ ...fault, in: fault.in ?? place })),
      repo,
    );
  const rollout = {
    spec,
    steps: parts.filter(Boolean),
    line: place.line,
    files: [...new Set(files.map(({ path }) => path))],
  };
  if (knownHash === undefined) {
    const built = await build(options);
    return Array.isArray(built) ? built : { ...rollout, hash: built.hash, revision: async () => built };
  }
  const revision = async (): Promise<Revision> => {
    const built = await build({ ...options, matchedBefore: () => true });
    if (Array.isArray(built) || built.hash !== knownHash)
      throw new Error(`The files of ${rolloutKey(spec)} changed while they were being read.`);
    return built;
  };
  return { ...rollout, hash: knownHash, revision };
}
