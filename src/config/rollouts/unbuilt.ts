import { contentHash } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import { rolloutKey } from '../../core/model/spec.ts';
import type { ValidRollout } from '../../core/repo-index/next-desired.ts';
import { ownedObjects } from '../../core/works/owned-objects.ts';
import type { SourceFile } from '../../ports/config-source.ts';
import type { Built } from '../files/memo.ts';
import type { RepoFiles } from '../files/repo-files.ts';
import type { Scans } from '../files/scan.ts';
import { problemAt } from '../kinds/check.ts';
import type { Declaration, RolloutWithoutWorkload } from '../kinds/declaration.ts';
import type { Fault, Place, PlacedFault } from '../kinds/fault.ts';
import { type BuildOptions, buildRevision } from '../workload/revision.ts';
import { findSources } from '../workload/sources.ts';

/** This rollout's document is valid by itself, and its workload has been found but not read. */
export interface UnbuiltRollout extends RolloutWithoutWorkload {
  place: Place;
  /** The file of the rollout's document comes first. */
  files: SourceFile[];
  /** Whatever the revision depends on besides the content of `files`. */
  otherInputs?: unknown;
  faults: Fault[];
  build(options: BuildOptions): Promise<Revision | Problem[]>;
}

export interface LoadedRollout extends ValidRollout {
  revision(): Promise<Revision>;
}

/** Finds the rollouts that one document declares, which is every kind but policies. */
export function declaredRollouts(
  declarations: Declaration[],
  repo: RepoFiles,
  config: Scans,
): Promise<UnbuiltRollout[]> {
  const declared = declarations.flatMap((one) =>
    one.type === 'rollout' && one.valid ? { ...one, valid: one.valid } : [],
  );
  const unbuilt = declared.map(async (declaration): Promise<UnbuiltRollout> => {
    const { valid } = declaration;
    const { files, faults, read } = await findSources(declaration, repo, config);
    const build = async (options: BuildOptions): Promise<Revision | Problem[]> => {
      if (valid.spec.upgrade) {
        const content = { target: 'clusterClass', className: valid.spec.upgrade.className } as const;
        return { hash: contentHash(content), content };
      }
      const workload = await read();
      return Array.isArray(workload) ? workload : buildRevision(workload, options);
    };
    return { ...valid, place: declaration, files: [...(await repo.list(declaration.file)), ...files], faults, build };
  });
  return Promise.all(unbuilt);
}

/** Two loads give the same fingerprint only if they would build the same revision. */
export function fingerprint({ place, files, otherInputs }: UnbuiltRollout): string {
  return contentHash([place.index, files.map(({ path, id, type }) => [path, id, type]), otherInputs]);
}

export function locateFaults(faults: PlacedFault[], repo: RepoFiles): Promise<Problem[]> {
  return Promise.all(faults.map(async (fault) => problemAt(await repo.document(fault.in), fault)));
}

/** When the memo knows the hash, no file is read until someone asks for the revision. */
export async function loadRollout(
  { spec, steps, place, files, faults, build }: UnbuiltRollout,
  repo: RepoFiles,
  options: BuildOptions,
  known: Built | undefined,
): Promise<LoadedRollout | Problem[]> {
  const placed = faults.map((fault) => ({ ...fault, in: fault.in ?? place }));
  if (placed.length > 0) return locateFaults(placed, repo);
  const paths = [...new Set(files.map(({ path }) => path))];
  const rollout = { spec, steps: steps.filter(Boolean), line: place.line, files: paths };
  if (!known) {
    const built = await build(options);
    return Array.isArray(built)
      ? built
      : { ...rollout, hash: built.hash, objects: ownedObjects(built), revision: async () => built };
  }
  const revision = async (): Promise<Revision> => {
    const built = await build({ ...options, matchedBefore: () => true });
    if (Array.isArray(built) || built.hash !== known.hash)
      throw new Error(`The files of ${rolloutKey(spec)} changed while they were being read.`);
    return built;
  };
  return { ...rollout, ...known, revision };
}
