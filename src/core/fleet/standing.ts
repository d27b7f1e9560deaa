import {
  type ClusterEntry,
  type ClusterPin,
  hasLeft,
  hasPassed,
  isFailure,
  isStarted,
  isUnderway,
  revisionBetweenRuns,
  revisionOf,
  troubleOf,
  wasOffline,
} from '../model/cluster-entry.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Hold } from '../model/hold.ts';
import { groupOfCluster, isOpen } from '../model/run.ts';
import { targetOf } from '../model/target.ts';
import { gateConcern, holdConcern } from '../view/concerns.ts';
import type { Concern } from '../view/types.ts';

/** How a rollout stands on a cluster now, whatever its last run came to. Several may apply, and the worst comes first. */
export const FLEET_STATES = [
  'failing',
  'nonCompliant',
  /** Its agent could not remove some objects. */
  'leftovers',
  'offline',
  /** The cluster lacks what it should have by now, and is not getting it. */
  'behind',
  /** The cluster has kept a revision that never became stable. */
  'ahead',
  /** Its work was changed on the hub by someone else. */
  'drifted',
  'pinned',
  /** The cluster is getting a revision, or is not ready just now. */
  'progressing',
  /** An open run has yet to reach the cluster. */
  'waiting',
  'healthy',
] as const;
export type FleetState = (typeof FLEET_STATES)[number];

/** What a rollout's ledger says of one cluster. It leaves out whether the cluster is online, which the tick follows. */
export interface Standing {
  /** The hash of the revision that Rollwave has given the cluster. */
  assigned: string | null;
  /** The hash of the last revision that the cluster was seen to apply. */
  running: string | null;
  /** The hash of a revision that it has since begun to apply, and may have some of. */
  partly?: string;
  /** It is `none` where the cluster has nothing of the rollout, and `unknown` while it is offline or its work is edited. */
  health: 'healthy' | 'progressing' | 'failing' | 'unknown' | 'none';
  states: FleetState[];
  reason?: string;
  /** When the cluster began to be unhealthy. */
  since?: number;
  pin?: ClusterPin;
  hold?: Concern;
  violations?: { policy: string; cause: string }[];
}

function healthOf(entry: ClusterEntry): Standing['health'] {
  const { assignment, evidence } = entry;
  const hasSome = entry.running ?? entry.partly;
  if (!hasSome && (!assignment?.revision || assignment.drift === 'deleted')) return 'none';
  if (assignment?.drift) return 'unknown';
  if (evidence?.failing || evidence?.verdict?.result === 'failed') return 'failing';
  // Being offline hides the health in the ledger, and nothing looks again when a cluster that was fine returns.
  if (wasOffline(entry)) return hasPassed(entry) && evidence?.unwellSince === undefined ? 'healthy' : 'progressing';
  if (evidence?.health.state === 'healthy') return 'healthy';
  return isFailure(entry) ? 'failing' : 'progressing';
}

function reasonOf({ spec }: Cursor, entry: ClusterEntry): string | undefined {
  const { evidence, skippedBy } = entry;
  const said = [
    wasOffline(entry) ? undefined : troubleOf(entry),
    evidence?.health.state === 'healthy' && evidence.health.note,
    evidence?.leftovers,
    skippedBy && `Skipped by ${skippedBy}.`,
    hasLeft(entry) && `${targetOf(spec).wording.left}.`,
  ];
  return said.filter(Boolean).join(' ') || undefined;
}

/** Says how the revision that a cluster has relates to the one that it should have. */
function revisionState(
  { run, stable, history }: Cursor,
  entry: ClusterEntry,
  health: Standing['health'],
): FleetState | undefined {
  const assigned = revisionOf(entry);
  const wanted = revisionBetweenRuns(entry, stable);
  const beginning = run?.phase === 'pending' && run.kind !== 'rollback' && !entry.pin;
  const inOpenRun = !!run && isOpen(run) && (!!entry.inRun || beginning);
  if (inOpenRun && entry.state === 'waiting') return 'waiting';
  if (inOpenRun && entry.state === 'deferred' && !isStarted(entry)) return 'behind';
  const unapplied = assigned !== (entry.running ?? null) || !!entry.partly;
  if (unapplied && (health === 'failing' || entry.assignment?.drift)) return assigned === wanted ? 'behind' : undefined;
  if (unapplied || (inOpenRun && isUnderway(entry))) return 'progressing';
  if ((inOpenRun && isStarted(entry)) || entry.sameSpec || hasLeft(entry)) return undefined;
  const unproven = history.some(({ hash, madeStableBy }) => hash === assigned && !madeStableBy);
  if (unproven && assigned !== stable && !entry.pin) return 'ahead';
  return wanted !== undefined && (assigned !== wanted || entry.assignment?.outdated) ? 'behind' : undefined;
}

/** `own` is what holds this cluster alone. */
function holdOn(cursor: Cursor, entry: ClusterEntry, own: Hold | undefined): Concern | undefined {
  const { run, blocked, lateHolds = [], gates } = cursor;
  const open = run && isOpen(run) && run.kind !== 'rollback' && !entry.pin ? run : undefined;
  const shared = open ? [...open.holds, ...(groupOfCluster(open, entry)?.holds ?? [])] : lateHolds;
  const hold = blocked ?? shared.find(({ ofSome }) => !ofSome) ?? own ?? entry.hold;
  const gate = gates.find(({ reason }) => reason === hold?.reason);
  return gate ? gateConcern(gate) : hold ? holdConcern(hold, open?.number) : whyLeftOut(cursor, entry);
}

/** Nothing holds the cluster, but no run is going to reach it either. */
function whyLeftOut({ run, stable }: Cursor, entry: ClusterEntry): Concern | undefined {
  if (!run || isStarted(entry) || entry.pin) return undefined;
  if (entry.skippedBy) return { cause: 'skipped', reason: `Run ${run.number} leaves it out.`, run: run.number };
  if (run.phase !== 'halted' || stable !== undefined) return undefined;
  return { cause: 'notReached', reason: `Run ${run.number} halted before it reached this cluster.` };
}

function violationsByCluster({ policies = [], spec }: Cursor): Map<string, NonNullable<Standing['violations']>> {
  const found = new Map<string, NonNullable<Standing['violations']>>();
  for (const { policy, violations } of policies)
    for (const { cause, clusters } of violations)
      for (const name of clusters)
        found.set(name, [...(found.get(name) ?? []), { policy: policy || spec.name, cause }]);
  return found;
}

function inOrder(states: readonly (FleetState | false | undefined)[]): FleetState[] {
  const found = FLEET_STATES.filter((state) => states.includes(state));
  return found.length > 0 ? found : ['healthy'];
}

/** Gives the standing of each cluster that has the rollout, or is to get it. */
export function standingsOf(cursor: Cursor): Map<string, Standing> {
  const violating = violationsByCluster(cursor);
  const held = new Map(cursor.heldClusters?.flatMap(({ hold, names }) => names.map((name) => [name, hold] as const)));
  const standings = new Map<string, Standing>();
  for (const [name, entry] of cursor.ledger) {
    const health = healthOf(entry);
    const isGone = health === 'none' && !entry.evidence?.leftovers;
    if (isGone && (cursor.run?.kind === 'withdrawal' || hasLeft(entry))) continue;
    const { pin, assignment, evidence } = entry;
    const violations = violating.get(name);
    const lacksAll = isGone && !pin && !assignment?.drift;
    const ofRevision = revisionState(cursor, entry, health) ?? (lacksAll ? 'waiting' : undefined);
    const hold =
      ofRevision === 'waiting' || ofRevision === 'behind' ? holdOn(cursor, entry, held.get(name)) : undefined;
    const isToCome = ofRevision === 'waiting' && !hold && cursor.run && isOpen(cursor.run);
    const unreached = isToCome ? `Run ${cursor.run?.number} has yet to reach it.` : undefined;
    const states = inOrder([
      (health === 'failing' || (isFailure(entry) && !isStarted(entry) && !assignment?.drift)) && 'failing',
      violations && 'nonCompliant',
      !!evidence?.leftovers && 'leftovers',
      assignment?.drift && 'drifted',
      pin && 'pinned',
      health === 'progressing' && 'progressing',
      ofRevision,
    ]);
    standings.set(name, {
      assigned: revisionOf(entry),
      running: entry.running ?? null,
      partly: entry.partly,
      health,
      states,
      reason: reasonOf(cursor, entry) ?? unreached,
      since: evidence?.unwellSince,
      pin,
      hold,
      violations,
    });
  }
  return standings;
}

/** An offline cluster's last status cannot show that it is well, and it gets no revision until it returns. */
export function whileOffline(standing: Standing): Standing {
  const { assigned, running, health, reason, states } = standing;
  const kept = states.filter((state) => state !== 'healthy' && state !== 'progressing');
  const last = health === 'failing' && reason ? ` It was failing: ${reason}` : '';
  return {
    ...standing,
    health: health === 'none' ? health : 'unknown',
    states: inOrder([...kept, 'offline', assigned !== running && 'behind']),
    reason: `The cluster is offline.${last}`,
    since: undefined,
  };
}
