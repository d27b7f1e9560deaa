import {
  type ClusterEntry,
  failingSince,
  hasLeft,
  hasPassed,
  isFailure,
  isStarted,
} from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import type { Selection } from '../../model/observation.ts';
import type { Group, Run } from '../../model/run.ts';
import { groupOfCluster } from '../../model/run.ts';
import type { Draft } from '../draft.ts';
import { unprovenHold } from '../intake/promotion.ts';
import { breach, failuresIn } from '../judge/breach.ts';
import { setLateClustersAside } from '../judge/catch-up-group.ts';
import type { FleetObserved, GroupState } from '../stages.ts';
import { adoptOrHold } from '../takeover/adoption.ts';
import { revisionName } from './history.ts';
import { type Deferrable, fixWaves, type KindRules, type Outcome, placementInRun } from './kind-rules.ts';
import { preflightHold } from './preflight.ts';
import { rollwaveUpgradeHold } from './rollwave-upgrade.ts';

/** A declared group without clusters has no decision, and takes its place among the others as it is declared. */
function groupsOf(placement: string, selection: Selection | undefined): Group[] {
  const groups = (selection?.groups ?? [])
    .filter(({ clusters }) => clusters.length > 0)
    .map(({ index, name, clusters }): Group => ({ placement, index, name, size: clusters.length, holds: [] }));
  const declared = (selection?.declaredGroups ?? []).map(({ name }) => name);
  for (const [order, name] of declared.entries()) {
    if (name === '' || groups.some((group) => group.name === name)) continue;
    const before = groups.findLastIndex((group) => declared.slice(0, order).includes(group.name) && group.name !== '');
    groups.splice(before + 1, 0, { placement, index: -1, name, size: 0, empty: true, holds: [] });
  }
  return groups;
}

function begin(draft: Draft, run: Run, { selected }: FleetObserved): Outcome {
  const { cursor } = draft;
  const unapproved = unprovenHold(cursor, run) ?? rollwaveUpgradeHold(cursor, run);
  if (unapproved || !selected) return { hold: unapproved };
  const { events = [], hold = preflightHold(draft, run, selected) } = adoptOrHold(draft, run, selected);
  if (hold) return { events, hold };

  const { placements } = cursor.spec;
  run.placements = placements.map((each) => ({ ...each, groupSize: selected.selections.get(each.name)?.groupSize }));
  run.groups = placements.flatMap(({ name }) => groupsOf(name, selected.selections.get(name)));
  const lead = run.forPins ? 'Pins have changed. Moving' : `Rolling out ${revisionName(cursor, run.revision)} to`;
  const begins = fixWaves(draft, run, (entry) => !hasLeft(entry), lead);
  setLateClustersAside(draft, run);
  return { events: [...events, begins] };
}

function isDeferred(entry: ClusterEntry, offline: boolean, mayDefer: Deferrable): boolean {
  if (!isStarted(entry))
    return entry.presence.is === 'offline' ? mayDefer !== 'none' : offline && mayDefer === 'offline';
  // A cluster that has passed is not excused, because the release may be what took it offline.
  return offline && mayDefer === 'offline' && !hasPassed(entry);
}

/** A revision that is healthy nowhere never becomes stable, even if its waves tolerated every failure. */
function finish(draft: Draft, run: Run, holds: readonly Hold[], groups: readonly GroupState[][]): Outcome {
  if (holds.some(({ cause }) => cause === 'regression')) return {};
  const entries = [...draft.cursor.ledger.values()];
  const isPartial = entries.some(({ sameSpec }) => sameSpec);
  const triesChange = (entry: ClusterEntry): boolean =>
    (isStarted(entry) || isFailure(entry)) && !entry.sameSpec && !(isPartial && groupOfCluster(run, entry)?.catchUp);
  // A cluster with the same spec says nothing of a change, so it will do only where no cluster has tried one.
  const witnesses = entries.some(triesChange)
    ? entries.filter(triesChange)
    : entries.filter(({ sameSpec }) => sameSpec);
  // A cluster that failed before it could start has passed only with an earlier revision.
  const proves = (entry: ClusterEntry): boolean =>
    (isStarted(entry) || !!entry.sameSpec) && hasPassed(entry) && failingSince(entry) === undefined;
  if (witnesses.some(proves)) return { events: [{ type: 'finish' }] };
  for (const ofPlacement of groups) {
    const failing = ofPlacement.filter((group) => failuresIn([group]).length > 0);
    if (failing.length > 0) return breach(draft, run, failing, 'the revision is healthy nowhere');
  }
  return { hold: { cause: 'offline', reason: 'The revision has yet to be healthy on any cluster.' } };
}

export const rollout: KindRules = {
  provesRevision: true,
  begin,
  placementOf: placementInRun,
  isDeferred,
  validators: { plugin: true, metricGates: true, passesWithoutAnswer: false },
  finish,
};
