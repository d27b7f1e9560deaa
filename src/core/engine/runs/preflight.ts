import { someNames } from '../../base/prose.ts';
import { type ClusterEntry, hasLeft, revisionOf } from '../../model/cluster-entry.ts';
import { type Cursor, clustersWhere } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { Selection } from '../../model/observation.ts';
import type { PlacementRef } from '../../model/spec.ts';
import { targetOf } from '../../model/target.ts';
import { isBehindGate, isGated, isRegrouped } from '../../waves/gates.ts';
import { describeMandatory, namesGroup, rulesOf } from '../../waves/strategy.ts';
import type { Draft } from '../draft.ts';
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

/** If no unnamed group is left to ask for approval, the offline clusters of those groups would later catch up unasked. */
function offlineBehindGate(cursor: Cursor, placement: PlacementRef, { groups }: Selection): string[] {
  if (groups.some((group) => group.name === '' && group.clusters.length > 0 && isGated(placement, group))) return [];
  return clustersWhere(
    cursor,
    (entry) => isOfflineIn(placement.name, entry) && entry.place.name === '' && isGated(placement, entry.place),
  );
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
  const unasked = offlineBehindGate(cursor, placement, selection);
  if (unasked.length > 0)
    return `The unnamed groups of Placement ${name} need approval, but their clusters are offline: ${someNames(unasked)}.`;
  const own = selection.groups.filter(({ clusters }) =>
    clusters.some((cluster) => selected.places.get(cluster)?.placement === name),
  );
  const missing = rulesOf(placement.strategy).mandatory.find((entry) => !own.some((group) => namesGroup(entry, group)));
  if (missing) {
    const taken = selection.groups.some((group) => namesGroup(missing, group) && group.clusters.length > 0);
    const why = taken ? 'has only clusters that belong to a later placement' : 'is empty or unknown';
    return `The mandatory group ${describeMandatory(missing)} of Placement ${name} ${why}. Give it a cluster, or correct its name.`;
  }
  const named = placement.requireApproval.find((group) => !groupNames(selection).includes(group));
  return (
    named && `requireApproval names the group "${named}", which Placement ${name} does not have. Correct the name.`
  );
}

/** A window on a group that does not exist would bind nothing, and nobody would notice. */
function unknownWindowGroup({ spec }: Cursor, { selections }: Selected): string | undefined {
  const known = [...selections.values()].flatMap(groupNames);
  const unknown = spec.windows.flatMap(({ groups }) => groups ?? []).find((group) => !known.includes(group));
  return unknown && `A window names the group "${unknown}", which no placement has. Correct the name.`;
}

/** A gated cluster that has only just left may return. After a quick run it would then catch up without approval. */
function gatedClusterJustLeft(cursor: Cursor): string | undefined {
  const [name] = clustersWhere(
    cursor,
    (entry) => hasLeft(entry) && revisionOf(entry) !== null && isBehindGate(cursor.spec, entry.place),
  );
  return name && `Waiting to see whether ${name}, whose group needs approval, has left its Placement.`;
}

export function preflightHold({ cursor, input }: Draft, selected: Selected): Hold | undefined {
  // The changed Placement is on the hub already, so a run that began now would use groups that nobody has approved.
  if (isRegrouped(cursor, input.desired))
    return { cause: 'approval', reason: 'A commit has changed its groups, which waits for an approver.' };
  const reason =
    cursor.spec.placements.map((placement) => placementProblem(cursor, placement, selected)).find(Boolean) ??
    unknownWindowGroup(cursor, selected) ??
    gatedClusterJustLeft(cursor);
  return reason ? { cause: 'placement', reason } : undefined;
}
