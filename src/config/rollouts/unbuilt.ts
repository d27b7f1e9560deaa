import { contentHash } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import { type RolloutKey, rolloutKey } from '../../core/model/spec.ts';
import type { LoadOptions } from '../config.ts';
import type { RepoFiles } from '../files/repo-files.ts';
import type { Scan } from '../files/scan.ts';
import type { Declaration, DeclarationOf } from '../kinds/declaration.ts';
import { type PolicyRollouts, policyRollouts } from '../policies/candidates.ts';
import type { TemplateOwners } from '../policies/template-owners.ts';
import { workloadFiles } from '../workload/files.ts';
import { buildRevision } from '../workload/revision.ts';
import { faultsBetween } from './between-rollouts.ts';
import { placementFaults, settingFaults } from './cross-checks.ts';
import type { BuildOptions, UnbuiltRollout } from './load-rollout.ts';

/** The rollouts of every kind, each with what is wrong between it, the other documents and the settings. */
export async function findCandidates(
  declarations: Declaration[],
  { repo, config, before }: { repo: RepoFiles; config: ReadonlyMap<string, Scan>; before: TemplateOwners },
  options: LoadOptions,
): Promise<PolicyRollouts> {
  const placements = declarations.filter((one) => one.type === 'placement');
  const declared = declarations.filter((one) => one.type === 'rollout');
  const unreadable = [...config.values()].some(({ problem }) => problem);
  const policies = await policyRollouts(declarations, repo, { before, unreadable });
  const broken = declarations.flatMap(({ type, key, valid }): RolloutKey[] =>
    key && !valid && ['rollout', 'policySet', 'policy'].includes(type) ? [key] : [],
  );
  const candidates = [
    ...(await Promise.all(declared.map((one) => declaredCandidate(one, repo, config)))).flat(),
    // Policies must not take the place of a namesake while that is broken.
    ...policies.candidates.filter(({ spec }) => !declared.some(({ key, valid }) => !valid && key === rolloutKey(spec))),
  ];
  const held = Object.keys(policies.holdings).filter((key) => policies.holdings[key]?.templates.length);
  const between = faultsBetween(candidates, [...broken, ...held]);
  const checked = candidates.map((one) => ({
    ...one,
    faults: [...one.faults, ...placementFaults(one, placements), ...settingFaults(one, options), ...between(one)],
  }));
  return { ...policies, candidates: checked };
}

/** The rollout that one document declares, if that is valid. */
export async function declaredCandidate(
  declaration: DeclarationOf<'rollout'>,
  repo: RepoFiles,
  config: ReadonlyMap<string, Scan>,
): Promise<UnbuiltRollout[]> {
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
