import { plural } from '../base/prose.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import type { FleetView } from '../model/observation.ts';
import type { Change } from '../model/revision.ts';
import { compareSequences, type Sequence } from '../model/sequence.ts';
import { isOneWay } from '../model/spec.ts';
import type { RevisionRecord } from '../view/types.ts';
import { unknownState } from './clusters.ts';
import { makeCurrent, stop, supersede } from './ends.ts';
import { revisionName } from './history.ts';
import { likelyStable, selectedWaves } from './likely-stable.ts';
import { enqueue, requestOf } from './queue.ts';
import { Draft } from './step.ts';
import { unexplained } from './unmarked.ts';

/** A revision that clusters have, or that may be stable, with its commit. */
export interface FoundRevision {
  hash: string;
  change: Change;
  files: string[];
  steps?: string[];
  /** Its content is in the table again. Without that it cannot be written, so it cannot be stable. */
  stored: boolean;
}

export interface Findings {
  now: number;
  /** Of the lease under which the result will be saved. */
  epoch: number;
  desired: Desired;
  fleet: FleetView;
  /** Oldest first. */
  revisions: readonly FoundRevision[];
  /** The operator's choice, in place of the one that follows from the fleet. */
  stable?: string;
  /** A ManifestWorkReplicaSet of the rollout's name is live on the hub. */
  rival: boolean;
}

/** Whether the hub shows something that the table did not do. Without a cursor, an upgrade may have done anything. */
export function needsRecovery(cursor: Cursor | undefined, { spec, revision }: Desired, fleet: FleetView): boolean {
  if (!isOneWay(spec)) return cursor ? unknownState(cursor, fleet) !== undefined : fleet.deliveries.size > 0;
  return !cursor || unexplained(cursor, fleet, selectedWaves(spec, fleet).flat(), revision).length > 0;
}

/** A recovery halted the run and nothing has happened since, so it can be made again with another stable. */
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
    { hash: likelyStable(desired.spec, fleet), why: 'which is healthy and has reached the last wave' },
    known,
  ];
  for (const { hash, why } of choices)
    if (hash && revisions.some((each) => each.hash === hash && each.stored)) return { hash, why };
  return undefined;
}

/** What a person needs in order to check the choice of stable. */
function describeRevision({ hash, change }: FoundRevision, { deliveries }: FleetView): string {
  const holders = [...deliveries.values()].filter(({ revision }) => revision === hash);
  const healthy = holders.filter(({ health }) => health.state === 'healthy').length;
  return `${hash} (commit ${change.commit.slice(0, 7) || 'unknown'}) is on ${plural(holders.length, 'cluster')}, ${healthy} healthy.`;
}

function whatNext({ spec, stable }: Cursor, settled: boolean): string {
  if (settled) return 'The fleet runs what Git asks for.';
  if (isOneWay(spec)) return 'The upgrade is unfinished, and is halted: retry to go on.';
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

/**
 * Rebuilds a cursor from what the hub holds. Unless the whole fleet already runs what Git asks for, the run is left
 * halted: the hub cannot tell whether that revision was on its way out or had been stopped, so a person decides.
 */
export function recoverCursor(before: Cursor, findings: Findings): { cursor: Cursor; message: string } {
  const { now, epoch, desired, fleet, revisions } = findings;
  const quiet = { graceMs: 0, freeze: [], placementErrors: {}, commands: [], attempts: new Map() };
  const step = new Draft({ ...before, ledger: new Map() }, { ...quiet, now, epoch, desired, observation: fleet });
  const { cursor } = step;
  const stable = chooseStable(before, findings);
  cursor.stable = stable?.hash;
  // Without a stable there is nothing to write beside the old set, and the next run asks to adopt it afresh.
  cursor.adoption = findings.rival && stable ? 'writing' : undefined;
  recordRevisions(cursor, revisions);

  let latest: Sequence = cursor.sequence;
  for (const [name, { revision, sequence, health }] of fleet.deliveries) {
    const { placement = '', groupIndex = 0, groupName = '' } = before.ledger.get(name) ?? {};
    const passed =
      (revision === cursor.stable && (health.state === 'healthy' || fleet.clusters.get(name)?.offline)) || undefined;
    step.put(name, { placement, groupIndex, groupName, revision, sequence, confirmed: true, passed, state: 'waiting' });
    if (compareSequences(sequence, latest) > 0) latest = sequence;
  }
  // The clusters that an upgrade has yet to move are no newcomers, whose number would need an approval.
  const selected = selectedWaves(desired.spec, fleet).flat();
  for (const name of isOneWay(desired.spec) ? selected : []) {
    if (!cursor.ledger.has(name))
      step.put(name, { placement: '', groupIndex: 0, groupName: '', revision: null, state: 'waiting' });
  }
  cursor.sequence = latest;
  // The table's leases count from an earlier point than the hub's works, and every new write has to outrank those.
  cursor.epochOffset = Math.max(cursor.epochOffset ?? 0, latest[0] + 1 - epoch);

  Object.assign(cursor, { spec: desired.spec, blocked: undefined, fleetHold: undefined, gates: [], approvals: [] });
  cursor.grouping = desired.grouping;
  cursor.requested = requestOf(desired);
  if (cursor.queued) supersede(step, cursor.queued, 'Replaced when the state was recovered from the hub.');
  const run = enqueue(step, cursor.requested);
  makeCurrent(step, run);

  const settled =
    cursor.stable === desired.revision &&
    selected.length > 0 &&
    selected.every((name) => fleet.deliveries.get(name)?.revision === desired.revision);
  const verdict = stable
    ? `Stable is ${revisionName(cursor, stable.hash)}, ${stable.hash}, ${stable.why}.`
    : 'No revision can be taken for stable.';
  const message = [
    `Recovered ${plural(fleet.deliveries.size, 'cluster')} from the hub.`,
    ...revisions.map((revision) => describeRevision(revision, fleet)),
    ...(isOneWay(desired.spec) ? [] : [verdict]),
    whatNext(cursor, settled),
  ].join(' ');
  step.announce(run, 'recovered', message);
  if (!settled) stop(step, run, message, false);
  return { cursor, message };
}
