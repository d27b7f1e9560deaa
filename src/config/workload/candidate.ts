import type { Problem } from '../../core/desired.ts';
import { contentHash } from '../../core/json.ts';
import type { Revision } from '../../core/revision.ts';
import type { DeclarationOf } from '../kinds/declaration.ts';
import type { BuildOptions, Candidate } from '../load-rollout.ts';
import type { RepoFiles } from '../repo-files.ts';
import type { Scan } from '../scan.ts';
import { workloadFiles } from './files.ts';
import { buildRevision } from './revision.ts';

/** The rollout that one document declares, if that is valid. */
export async function declaredCandidate(
  declaration: DeclarationOf<'rollout'>,
  repo: RepoFiles,
  config: ReadonlyMap<string, Scan>,
): Promise<Candidate[]> {
  const { valid } = declaration;
  if (!valid) return [];
  const { steps, faults } = await workloadFiles(declaration, repo, config);
  const build = async (options: BuildOptions): Promise<Revision | Problem[]> => {
    if (valid.spec.upgrade) {
      const content = { target: 'clusterClass', className: valid.spec.upgrade.className } as const;
      return { hash: contentHash(content), content };
    }
    const parsed = await Promise.all(steps.map((files) => Promise.all(files.map((file) => repo.parse(file)))));
    const unreadable = parsed.flat().flatMap(({ problem }) => problem ?? []);
    if (unreadable.length > 0) return unreadable;
    const documents = parsed.map((files) => files.flatMap((file) => file.documents));
    return buildRevision(await repo.document(declaration), documents, options);
  };
  const files = [...(await repo.list(declaration.file)), ...steps.flat()];
  return [{ ...valid, place: declaration, files, faults, build }];
}
