import type { Problem } from '../../core/model/desired.ts';
import type { RolloutSpec, Window } from '../../core/model/spec.ts';
import { declaredGroups, groupsInGit } from '../../core/waves/declared-groups.ts';
import type { RepoFiles } from '../files/repo-files.ts';
import type { Declaration } from '../kinds/declaration.ts';
import { quote, suggest } from '../suggest.ts';
import { locateFaults } from './unbuilt.ts';

/**
 * A freeze on a group that does not exist would bind nothing, so such a window binds every group until it is corrected.
 * Nothing can be said while a Placement is only on the hub, or cannot be read.
 */
export async function checkFreezeGroups(
  windows: Window[] | undefined,
  declarations: readonly Declaration[],
  specs: readonly RolloutSpec[],
  repo: RepoFiles,
): Promise<{ freeze: Window[] | undefined; problems: Problem[] }> {
  const freeze = declarations.find((one) => one.type === 'freeze');
  const documents = declarations.flatMap((one) => (one.type === 'placement' && one.valid) || []);
  const placements = Object.fromEntries(documents.map((each) => [`${each.namespace}/${each.name}`, each]));
  const ofRollouts = specs.map((spec) => groupsInGit(spec, placements));
  const unsure = ofRollouts.includes(undefined) || declarations.some(({ valid }) => !valid);
  if (!freeze || !windows || unsure) return { freeze: windows, problems: [] };
  const known = [...new Set([...ofRollouts.flatMap((names) => names ?? []), ...documents.flatMap(declaredGroups)])];
  const faults = windows.flatMap(({ groups = [] }, window) =>
    groups.flatMap((name, index) => {
      if (known.includes(name)) return [];
      const cause = `No Placement has the group ${quote(name)}, so this window binds every group for now.`;
      const fix = known.length > 0 ? suggest(name, known) : 'Name the clusters with a clusterSelector instead.';
      return { in: freeze, path: ['spec', 'windows', window, 'groups', index], cause, fix };
    }),
  );
  return {
    freeze: windows.map((window) =>
      window.groups?.some((name) => !known.includes(name)) ? { ...window, groups: undefined } : window,
    ),
    problems: (await locateFaults(faults, repo)).map((problem) => ({ ...problem, hidesNothing: true })),
  };
}
