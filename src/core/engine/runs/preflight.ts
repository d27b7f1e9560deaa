import { someNames } from '../../base/prose.ts';
import type { ClusterEntry } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { Selection } from '../../model/observation.ts';
import type { Run } from '../../model/run.ts';
import type { PlacementRef } from '../../model/spec.ts';
import { targetOf } from '../../model/target.ts';
import { isRegrouped } from '../../waves/gates.ts';
import { describeMandatory, namesGroup, rulesOf } from '../../waves/strategy.ts';
import type { Draft } from '../draft.ts';
import { waitOf } from '../observe/placements.ts';
import type { Selected } from '../stages.ts';

const isOfflineIn = (placement: string, { presence, place, skippedBy }: ClusterEntry): boolean =>
  presence.is === 'offline' && place.placement === placement && !skippedBy;

/** A Placement without tolerations drops offline clusters, so a named group can look empty although it has members. */
function allOfflineGroups(
  cursor: Cursor,
  name: string,
  selection: Selection,
  { places }: Selected,
): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  const add = (group: string, cluster: string): void => {
    if (group === '' || selection.groups.some((each) => each.name === group && each.clusters.length > 0)) return;
    groups.set(group, [...(groups.get(group) ?? []), cluster]);
  };
  for (const [cluster, entry] of cursor.ledger) if (isOfflineIn(name, entry)) add(entry.place.name, cluster);
  // Before the first run the ledger knows no cluster, so the groups' own selectors are all there is to go by.
  for (const group of cursor.stable ? [] : selection.declaredGroups) {
    for (const cluster of group.offline)
      if (!places.has(cluster) && !cursor.ledger.has(cluster)) add(group.name, cluster);
  }
  return groups;
}

const groupNames = ({ groups, declaredGroups }: Selection): string[] =>
  [...groups, ...declaredGroups].map(({ name }) => name);

function placementProblem(cursor: Cursor, placement: PlacementRef, selected: Selected): string | undefined {
  const { name } = placement;
  const selection = selected.selections.get(name);
  if (!selection?.groups.some(({ clusters }) => clusters.length > 0))
    return targetOf(cursor.spec).wording.noClusters(name, cursor.spec.namespace);
  for (const [group, offline] of allOfflineGroups(cursor, name, selection, selected)) {
    return `Group "${group}" of Placement ${name} is empty because its clusters are offline: ${someNames(offline)}.`;
  }
  const own = selection.groups.filter(({ clusters }) =>
    clusters.some((cluster) => selected.places.get(cluster)?.placement === name),
  );
  const missing = rulesOf(placement.strategy).mandatory.find((entry) => !own.some((group) => namesGroup(entry, group)));
  if (missing) {
    const taken = selection.groups.some((group) => namesGroup(missing, group) && group.clusters.length > 0);
    const why = taken ? 'has only clusters that belong to a later placement' : 'is empty or unknown';
    return `The mandatory group ${describeMandatory(missing)} of Placement ${name} ${why}. Give it a cluster, or correct its name.`;
  }
  return undefined;
}

/** A gate or a window on a group that does not exist would bind nothing, and nobody would notice. */
export function unknownGroupHold({ spec }: Cursor, { selections }: Selected): Hold | undefined {
  const hold = (reason: string): Hold => ({ cause: 'placement', reason: `${reason} Correct the name.` });
  for (const { name, requireApproval } of spec.placements) {
    const selection = selections.get(name);
    const named = selection && requireApproval.find((group) => !groupNames(selection).includes(group));
    if (named) return hold(`requireApproval names the group "${named}", which Placement ${name} does not have.`);
  }
  const isUnknown = (group: string): boolean => ![...selections.values()].flatMap(groupNames).includes(group);
  const unknown = spec.windows.flatMap(({ groups }) => groups ?? []).find(isUnknown);
  return unknown ? hold(`A window names the group "${unknown}", which no placement has.`) : undefined;
}

export function preflightHold(draft: Draft, run: Run, selected: Selected): Hold | undefined {
  const { cursor, input } = draft;
  // A run that began now would fix its waves from groups that are about to change.
  if (isRegrouped(cursor, input.desired))
    return { cause: 'approval', reason: 'A commit has changed its groups, which waits for an approver.' };
  // The revision may be meant only for the clusters that the edited Placement selects.
  const edit = cursor.spec.placements
    .map(({ name }) => waitOf(draft, name))
    .find((wait) => wait && wait.since <= run.change.at);
  const reason =
    edit?.reason ??
    cursor.spec.placements.map((placement) => placementProblem(cursor, placement, selected)).find(Boolean);
  return reason ? { cause: 'placement', reason } : unknownGroupHold(cursor, selected);
}
