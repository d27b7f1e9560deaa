import { plural, someNames } from '../base/prose.ts';
import type { ClusterEntry, Group, Run } from '../model/cursor.ts';
import type { FleetView, Selection } from '../model/observation.ts';
import { wavesOf } from '../model/run.ts';
import { isOneWay, type PlacementRef } from '../model/spec.ts';
import type { Hold } from '../view/types.ts';
import { isBehindGate, isGated, isRegrouped, placeOf } from '../waves/gates.ts';
import { describeMandatory, namesGroup, rulesOf } from '../waves/strategy.ts';
import { needsRestoring } from './ends.ts';
import { revisionName, setPhase } from './history.ts';
import type { Selected } from './placements.ts';
import type { Draft } from './step.ts';

/** By name, the offline clusters of each named group that has no other cluster in the decisions. */
function darkGroups(step: Draft, name: string, selection: Selection, { places }: Selected): Map<string, string[]> {
  const { cursor } = step;
  const dark = new Map<string, string[]>();
  const add = (group: string, cluster: string): void => {
    if (group === '' || selection.groups.some((each) => each.name === group && each.clusters.length > 0)) return;
    dark.set(group, [...(dark.get(group) ?? []), cluster]);
  };
  for (const [cluster, entry] of cursor.ledger) {
    if (entry.absent === 'offline' && entry.placement === name && !entry.skippedBy) add(entry.groupName, cluster);
  }
  // Before the first run the ledger knows nobody, and the groups' own selectors are all there is to go by.
  for (const group of cursor.stable ? [] : selection.declaredGroups) {
    for (const cluster of group.offline)
      if (!places.has(cluster) && !cursor.ledger.has(cluster)) add(group.name, cluster);
  }
  return dark;
}

/** Unnamed groups have no identity, but with none left to approve, their offline clusters would catch up unapproved. */
function darkBehindGate({ cursor }: Draft, placement: PlacementRef, { groups }: Selection): string[] {
  if (groups.some((group) => group.name === '' && group.clusters.length > 0 && isGated(placement, group))) return [];
  const dark: string[] = [];
  for (const [cluster, entry] of cursor.ledger) {
    if (entry.absent !== 'offline' || entry.placement !== placement.name || entry.skippedBy) continue;
    if (entry.groupName === '' && isGated(placement, placeOf(entry))) dark.push(cluster);
  }
  return dark;
}

const groupNames = ({ groups, declaredGroups }: Selection): string[] =>
  [...groups, ...declaredGroups].map(({ name }) => name);

function obstacle(step: Draft, placement: PlacementRef, selected: Selected): string | undefined {
  const { name } = placement;
  const selection = selected.selections.get(name);
  if (!selection?.groups.some(({ clusters }) => clusters.length > 0)) {
    if (isOneWay(step.cursor.spec))
      return 'The targets match no cluster that has a topology. Check their names and selectors.';
    return `Placement ${name} selects no cluster. Check its predicates, and that the clusters' ManagedClusterSet has a ManagedClusterSetBinding in ${step.cursor.spec.namespace}.`;
  }
  for (const [group, offline] of darkGroups(step, name, selection, selected)) {
    return `Group "${group}" of Placement ${name} is empty because its clusters are offline: ${someNames(offline)}.`;
  }
  const unasked = darkBehindGate(step, placement, selection);
  if (unasked.length > 0)
    return `The unnamed groups of Placement ${name} need approval, but their clusters are offline: ${someNames(unasked)}.`;
  const own = selection.groups.filter((group) =>
    group.clusters.some((c) => selected.places.get(c)?.placement === name),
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

/** A window on a group that does not exist would silently bind nothing. */
function strayWindow({ cursor }: Draft, { selections }: Selected): string | undefined {
  const known = [...selections.values()].flatMap(groupNames);
  const stray = cursor.spec.windows.flatMap(({ groups }) => groups ?? []).find((group) => !known.includes(group));
  return stray && `A window names the group "${stray}", which no placement has. Correct the name.`;
}

/** One that came back after a quick run would get its revision as stable, with nobody asked. */
function gatedLeaver({ cursor }: Draft): string | undefined {
  for (const [name, entry] of cursor.ledger) {
    if (typeof entry.absent === 'number' && entry.revision !== null && isBehindGate(cursor.spec, placeOf(entry)))
      return `Waiting to see whether ${name}, whose group needs approval, has left its Placement.`;
  }
  return undefined;
}

/** The position of the group that a cluster's place in the decisions stands for, among those that `accept` allows. */
function matchingGroup(run: Run, entry: ClusterEntry, accept: (group: Group) => boolean): number | undefined {
  const same = (group: Group): boolean =>
    !group.catchUp && group.placement === entry.placement && group.name === entry.groupName && accept(group);
  const exact = run.groups.findIndex((group) => group.index === entry.groupIndex && same(group));
  const position = exact < 0 && entry.groupName !== '' ? run.groups.findIndex(same) : exact;
  return position < 0 ? undefined : position;
}

function begin(step: Draft, run: Run, include: (entry: ClusterEntry) => boolean, what: string): void {
  let clusters = 0;
  for (const [name, entry] of step.cursor.ledger) {
    const group = include(entry) ? matchingGroup(run, entry, () => true) : undefined;
    if (group !== undefined) clusters += 1;
    step.patch(name, entry, { group });
  }
  setPhase(step.cursor, run, 'running');
  step.announce(run, 'started', `${what} ${plural(clusters, 'cluster')} in ${plural(wavesOf(run).length, 'wave')}.`);
}

/** Freezes the run's waves, or returns why it cannot start. */
export function beginRollout(step: Draft, run: Run, selected: Selected): Hold | undefined {
  // The Placement is on the hub already, so a run that began now would freeze the groups that nobody has approved.
  if (isRegrouped(step.cursor, step.input.desired))
    return { kind: 'approval', reason: 'A commit has changed its groups, which waits for an approver.' };
  const { placements } = step.cursor.spec;
  const reason =
    placements.map((placement) => obstacle(step, placement, selected)).find(Boolean) ??
    strayWindow(step, selected) ??
    gatedLeaver(step);
  if (reason) return { kind: 'placement', reason };
  run.placements = placements.map((each) => ({ ...each, groupSize: selected.selections.get(each.name)?.groupSize }));
  run.groups = placements.flatMap(({ name: placement }) =>
    (selected.selections.get(placement)?.groups ?? [])
      .filter(({ clusters }) => clusters.length > 0)
      .map(({ index, name, clusters }): Group => ({ placement, index, name, size: clusters.length, holds: [] })),
  );
  begin(
    step,
    run,
    (entry) => typeof entry.absent !== 'number',
    `Rolling out ${revisionName(step.cursor, run.revision)} to`,
  );
  return undefined;
}

/** The waves of a withdrawal come from the ledger, because its Placement may be gone by now. */
export function beginWithdrawal(step: Draft, run: Run, fleet: FleetView): void {
  const { ledger, spec } = step.cursor;
  if (isOneWay(spec)) for (const cluster of ledger.keys()) step.put(cluster, undefined);
  const names = spec.placements.map(({ name }) => name);
  const groups = new Map<string, Group>();
  for (const [cluster, known] of ledger) {
    if (known.revision === null) continue;
    const entry = step.patch(cluster, known, names.includes(known.placement) ? {} : { placement: names.at(-1) });
    const { placement, groupIndex, groupName: name } = entry;
    const key = `${placement}/${groupIndex}/${name}`;
    groups.set(key, { placement, index: groupIndex, name, size: (groups.get(key)?.size ?? 0) + 1, holds: [] });
  }
  run.groups = [...groups.values()].sort((a, b) => a.index - b.index);
  run.placements = spec.placements.map((placement) => {
    const view = fleet.placements.get(placement.name);
    return { ...placement, groupSize: view?.ready ? view.groupSize : undefined };
  });
  begin(step, run, (entry) => entry.revision !== null, 'Withdrawing, once approved, from');
}

/** A rollback has one wave and no holds: every cluster that is not on stable is assigned it at once. */
export function beginRollback(step: Draft, run: Run): void {
  const group: Group = { placement: '', index: 0, name: '', size: 0, holds: [] };
  run.groups = [group];
  for (const [name, entry] of step.cursor.ledger) {
    if (run.revision === null || !needsRestoring(entry, run.revision)) continue;
    // One that is going back to stable step by step needs new intent, to be written all at once.
    const afresh = entry.revision === run.revision && { sequence: step.nextSequence(), confirmed: undefined };
    step.start(name, step.patch(name, entry, { group: 0, ...afresh }), run);
    group.size += 1;
  }
  setPhase(step.cursor, run, 'running');
}

function catchUpGroup(step: Draft, run: Run, name: string): number | undefined {
  if (!run.placements.some((placement) => placement.name === name)) {
    const added = step.cursor.spec.placements.find((placement) => placement.name === name);
    if (!added) return undefined;
    run.placements = [...run.placements, added];
  }
  const position = run.groups.findIndex((group) => group.catchUp && group.placement === name);
  if (position >= 0) return position;
  return run.groups.push({ placement: name, index: 0, name: '', size: 0, catchUp: true, holds: [] }) - 1;
}

/** Finds a wave for each newcomer, and for each cluster that was offline while its own wave passed. */
export function placeLatecomers(step: Draft, run: Run, fleet: FleetView): void {
  const running = run.phase === 'running';
  for (const [name, entry] of step.cursor.ledger) {
    if (entry.absent !== undefined) continue;
    if (entry.group === undefined) {
      const own = running
        ? matchingGroup(run, entry, (group) => !group.outcome && group.startedAt === undefined)
        : undefined;
      step.patch(name, entry, { group: own ?? catchUpGroup(step, run, entry.placement) });
    } else if (running && entry.state === 'deferred' && !fleet.clusters.get(name)?.offline) {
      if (run.groups[entry.group]?.outcome !== 'passed') continue;
      step.patch(name, entry, {
        group: catchUpGroup(step, run, entry.placement),
        startedAt: undefined,
        state: 'waiting',
      });
    }
  }
}
