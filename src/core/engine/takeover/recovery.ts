import { plural } from '../../base/prose.ts';
import { NO_PLACE, newEntry, RECOVERED } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Desired } from '../../model/desired.ts';
import type { FleetView } from '../../model/observation.ts';
import type { Change } from '../../model/revision.ts';
import { compareSequences } from '../../model/sequence.ts';
import type { Pin } from '../../model/spec.ts';
import { appliedOn, targetOf } from '../../model/target.ts';
import { clustersPinned } from '../../pins/pins.ts';
import type { RevisionRecord } from '../../view/types.ts';
import { Draft } from '../draft.ts';
import { requestOf } from '../intake/desired.ts';
import { unknownWorksHold } from '../observe/hub.ts';
import { revisionName } from '../runs/history.ts';
import { queueRun, transition } from '../runs/lifecycle.ts';
import { stopEvent } from '../runs/rollback.ts';
import { clustersAlreadyOnRevision } from './already-on-revision.ts';
import { likelyStable, selectedWaves } from './likely-stable.ts';

export interface FoundRevision {
  hash: string;
  change: Change;
  files: string[];
  steps?: string[];
  /** The revision's content is in the table again. Without that it cannot be written, so it cannot be stable. */
  stored: boolean;
}

export interface Findings {
  now: number;
  epoch: number;
  desired: Desired;
  fleet: FleetView;
  /** The oldest comes first. */
  revisions: readonly FoundRevision[];
  /** The operator may choose this in place of the one that follows from the fleet. */
  stable?: string;
  hasLiveReplicaSet: boolean;
}

/** Cluster API clusters carry no sequence that could show a lost write, so for them a missing cursor is reason enough. */
export function needsRecovery(cursor: Cursor | undefined, { spec, revision }: Desired, fleet: FleetView): boolean {
  if (targetOf(spec).fenced) return cursor ? unknownWorksHold(cursor, fleet) !== undefined : fleet.deliveries.size > 0;
  return !cursor || clustersAlreadyOnRevision(cursor, fleet, selectedWaves(spec, fleet).flat(), revision).length > 0;
}

/** While nothing has happened since a recovery halted the run, the recovery can be repeated with another stable. */
export function awaitsDecision({ run, queued, events }: Cursor): boolean {
  return (
    run?.phase === 'halted' && !queued && events.some((each) => each.type === 'recovered' && each.run === run.number)
  );
}

/** The table's own stable is certain to have passed, so it gives way only when it is gone and the hub proves another. */
function chooseStable(before: Cursor, findings: Findings): { hash: string; why: string } | undefined {
  const { desired, fleet, revisions } = findings;
  const known = { hash: before.stable, why: 'as the table had it' };
  const choices = [
    { hash: findings.stable, why: 'as given' },
    ...([...fleet.deliveries.values()].some(({ revision }) => revision === known.hash) ? [known] : []),
    { hash: likelyStable(desired.spec, fleet, findings.now), why: 'which is healthy and has reached the last wave' },
    known,
  ];
  for (const { hash, why } of choices)
    if (hash && revisions.some((each) => each.hash === hash && each.stored)) return { hash, why };
  return undefined;
}

/** Says what a person needs in order to check the choice of stable. */
function describeRevision({ hash, change }: FoundRevision, { deliveries }: FleetView): string {
  const holders = [...deliveries.values()].filter(({ revision }) => revision === hash);
  const healthy = holders.filter(({ health }) => health.state === 'healthy').length;
  return `${hash} (commit ${change.commit.slice(0, 7) || 'unknown'}) is on ${plural(holders.length, 'cluster')}, ${healthy} healthy.`;
}

function whatNext({ spec, stable }: Cursor, settled: boolean): string {
  if (settled) return 'The fleet runs what Git asks for.';
  if (!targetOf(spec).canRollBack) return 'The upgrade is unfinished, and is halted: retry to go on.';
  const back = stable ? 'abort to return to stable' : 'name a stable with --stable and abort to return to it';
  return `What Git asks for is not healthy on every cluster: retry to roll forward, or ${back}.`;
}

function recordRevisions(cursor: Cursor, revisions: readonly FoundRevision[]): void {
  for (const { hash, change, files, steps } of revisions) {
    if (cursor.history.some((record) => record.hash === hash)) continue;
    cursor.counters = { ...cursor.counters, revision: cursor.counters.revision + 1 };
    const outcome = hash === cursor.stable ? 'completed' : 'halted';
    const record: RevisionRecord = { number: cursor.counters.revision, hash, change, files, outcome, run: 0 };
    cursor.history = [steps?.length ? { ...record, steps } : record, ...cursor.history];
  }
}

/** A pin can only have given a cluster a revision that had been stable. */
function recordStable(cursor: Cursor, { deliveries }: FleetView, pinned: ReadonlyMap<string, Pin>): void {
  const proven = new Set([cursor.stable]);
  for (const [name, pin] of pinned) {
    const held = deliveries.get(name)?.revision;
    if (pin.revision && held?.startsWith(pin.revision)) proven.add(held);
  }
  cursor.history = cursor.history.map((record) =>
    proven.has(record.hash) ? { madeStableBy: { run: record.run, commit: record.change.commit }, ...record } : record,
  );
}

/**
 * Rebuilds a cursor from what the hub holds. Unless the whole fleet already runs what Git asks for, the run is left
 * halted: the hub cannot tell whether that revision was on its way out or had been stopped, so a person decides.
 */
export function recoverCursor(before: Cursor, findings: Findings): { cursor: Cursor; message: string } {
  const { now, epoch, desired, fleet, revisions } = findings;
  const { spec, grouping } = desired;
  const stable = chooseStable(before, findings);
  // Without a stable there is nothing to write beside the old set, so the next run asks to adopt it afresh.
  const adoption = findings.hasLiveReplicaSet && stable ? 'writing' : undefined;
  const cleared = { ledger: new Map(), blocked: undefined, fleetHold: undefined, gates: [], approvals: [] };
  const quiet = { graceMs: 0, freeze: [], placementErrors: {}, commands: [], attempts: new Map() };
  const draft = new Draft(
    { ...before, ...cleared, spec, grouping, adoption, stable: stable?.hash },
    { ...quiet, now, epoch, desired, observation: fleet },
  );
  const { cursor } = draft;
  recordRevisions(cursor, revisions);

  const selected = selectedWaves(spec, fleet).flat();
  const isSelected = new Set(selected);
  const pinned = clustersPinned(spec.pins, fleet, selected, now);
  recordStable(cursor, fleet, pinned);
  for (const [name, delivery] of fleet.deliveries) {
    const { revision, sequence, health } = delivery;
    const applied = appliedOn(spec, delivery);
    const passed = revision === cursor.stable && (health.state === 'healthy' || fleet.clusters.get(name)?.offline);
    const known = { assignment: { revision, sequence, confirmed: true }, evidence: passed ? RECOVERED : undefined };
    // Nothing tells any more why a cluster has left, or whether its removal was waiting for an approval.
    const presence = isSelected.has(name) ? undefined : ({ is: 'left', since: now, afterEdit: true } as const);
    draft.put(name, newEntry(before.ledger.get(name)?.place ?? NO_PLACE, { ...known, ...applied, presence }));
    if (compareSequences(sequence, cursor.sequence) > 0) cursor.sequence = sequence;
  }
  // The clusters that an upgrade has yet to move must not count as new, or their number would need an approval.
  for (const name of targetOf(spec).fenced ? [] : selected)
    if (!cursor.ledger.has(name)) draft.put(name, newEntry(NO_PLACE));
  // The table's leases may count from an earlier point than the hub's works, and every new write has to outrank those.
  cursor.epochOffset = Math.max(cursor.epochOffset ?? 0, cursor.sequence[0] + 1 - epoch);

  cursor.requested = { ...requestOf(desired), ...(spec.promoteFrom && desired.revision && { unproven: true }) };
  // The candidates of a restored table may be older than what the fleet runs.
  cursor.lastCandidate = desired.candidates?.at(-1)?.id;
  const reason = 'Replaced when the state was recovered from the hub.';
  if (cursor.queued) transition(draft, cursor.queued, { type: 'supersede', reason });
  const run = queueRun(draft, cursor.requested, { repeat: true });
  transition(draft, run, { type: 'becomeCurrent' });

  const settled =
    cursor.stable === desired.revision &&
    selected.length > 0 &&
    selected.every((name) => pinned.has(name) || fleet.deliveries.get(name)?.revision === desired.revision);
  const choice = stable
    ? `Stable is ${revisionName(cursor, stable.hash)}, ${stable.hash}, ${stable.why}.`
    : 'No revision can be taken for stable.';
  const message = [
    `Recovered ${plural(fleet.deliveries.size, 'cluster')} from the hub.`,
    ...revisions.map((revision) => describeRevision(revision, fleet)),
    ...(targetOf(spec).canRollBack ? [choice] : []),
    whatNext(cursor, settled),
  ].join(' ');
  draft.announce(run, 'recovered', message);
  if (!settled) transition(draft, run, stopEvent(cursor, message, 'none'));
  return { cursor, message };
}
