import { idsAt } from '../../core/audit/records.ts';
import { contentHash } from '../../core/base/json.ts';
import { LIMITS } from '../../core/base/limits.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { awaitsRendering, isIndexOf } from '../../core/repo-index/next-index.ts';
import type { PlacementSurvey } from '../../ports/hub.ts';
import type { Ports } from '../../ports/index.ts';
import { messageOf } from '../../ports/system.ts';
import { applyPlacement, pastWeakenedGates, wakeRollouts } from '../dispatch.ts';
import { type FleetSeen, readTickNote, type TickNote, writeTickNote } from '../fleet/notes.ts';
import { type FleetLook, type FleetWatched, watchFleet } from './fleet.ts';
import { indexFleet } from './indexing.ts';
import { SWEEP_MS, sweep } from './sweep.ts';

type TickPorts = Omit<Ports, 'notifiers'>;

const HEARTBEAT_MS = 30_000;
/** The index of the fleet gets this much of a tick's 55 s. */
const INDEXING_MS = 15_000;
const PRUNE_EVERY_MS = 3_600_000;

/** How the fleet stands, for the metrics. */
export interface FleetGauges {
  offline: number;
  failing: number;
  /** A rollout without failing clusters is left out. */
  failingIn: Readonly<Record<RolloutKey, number>>;
}

async function restorePlacements(ports: TickPorts, index: RepoIndex, survey: PlacementSurvey): Promise<void> {
  for (const [key, placement] of Object.entries(index.placements)) {
    const pending = index.todo.apply.includes(key) || key in index.waitingPlacements;
    if (pending || survey.get(key)?.appliedHash === placement.hash) continue;
    await applyPlacement(ports, key, placement).catch((error: unknown) => {
      ports.log.warn('Could not restore a Placement', { placement: key, error: messageOf(error) });
    });
  }
}

async function lookAtHub(
  ports: TickPorts,
  look: Omit<FleetLook, 'placements'>,
  { last, indexIsHead }: { last: FleetSeen | undefined; indexIsHead: boolean },
): Promise<FleetWatched> {
  try {
    const placements = await ports.hub.surveyPlacements();
    // An index that is behind Git may come from a restored table, and must not put old Placements back.
    if (indexIsHead) await restorePlacements(ports, look.index, placements);
    return await watchFleet(ports, { ...look, placements }, last);
  } catch (error) {
    // Nobody is watching for the rollouts that rest, so they look for themselves. An outage then stops their clocks.
    await wakeRollouts(ports, look.due.timed);
    throw error;
  }
}

/** Returns when the audit trail was last found to hold nothing that has expired. */
async function pruneAudit({ store, clock }: TickPorts, prunedAt = 0): Promise<number> {
  const now = clock.now();
  if (now - prunedAt < PRUNE_EVERY_MS) return prunedAt;
  return (await store.pruneAudit(idsAt(now - LIMITS.auditKeptMs).first)) ? prunedAt : now;
}

/** Starts whatever is due. With every webhook and dispatch lost, this alone finishes every rollout. */
export async function tick(ports: TickPorts, measure?: (gauges: FleetGauges) => void): Promise<void> {
  const { store, github, dispatcher, clock, tuning } = ports;
  const failures: unknown[] = [];
  /** An outage of one service must not stop the work that does not need it. */
  const attempt = <T>(work: Promise<T>): Promise<T | undefined> =>
    work.catch((error: unknown) => void failures.push(error));

  const at = clock.now();
  const polled = attempt(github.repo.head());
  const [due, { index, version }, last] = await Promise.all([
    store.due(),
    store.readIndex(),
    readTickNote(store),
  ]).catch(async (error: unknown) => {
    await polled;
    throw error;
  });
  if (due.rollouts.length > 0) await attempt(dispatcher.advance(due.rollouts.map(({ rollout }) => rollout)));
  const head = await polled;
  const moved = head !== undefined && !isIndexOf(index, head, tuning.namespace);
  const approved = index && (await attempt(pastWeakenedGates(ports, index)))?.length;
  if (due.revise || moved || approved || awaitsRendering(index)) await attempt(dispatcher.revise());

  const options = { last: last.fleet, indexIsHead: head === index?.commit };
  const watched = index && (await attempt(lookAtHub(ports, { index, version, due }, options)));
  let stored = last;
  const remember = async (next: TickNote): Promise<void> => {
    const hasNews = contentHash({ ...next, at: stored.at, hubSeenAt: 0 }) !== contentHash({ ...stored, hubSeenAt: 0 });
    if (!hasNews && at - stored.at < HEARTBEAT_MS) return;
    await writeTickNote(store, next);
    stored = next;
  };
  let note: TickNote = { ...last, at, ...(watched && { hubSeenAt: at, fleet: watched.seen }) };
  // What the hub has said must not wait for the slower work below, nor be lost with it.
  await remember(note);
  if (index) {
    const busy = !!watched?.woke || due.leased.length + due.rollouts.length > 0;
    const terms = { repo: index, busy, hubAnswers: !!watched, until: clock.now() + INDEXING_MS };
    note = (await attempt(indexFleet(ports, note, terms))) ?? note;
  }
  note = { ...note, auditPrunedAt: (await attempt(pruneAudit(ports, note.auditPrunedAt))) ?? note.auditPrunedAt };
  await remember(note);
  const { fleet, indexed } = note;
  if (fleet && indexed)
    measure?.({ offline: fleet.clusters.offline.length, failing: indexed.failing, failingIn: indexed.failingIn });
  const terms = { due, labels: fleet?.clusters.labels ?? '', missedAt: fleet?.missedAt, until: at + SWEEP_MS };
  if (index && !moved) await attempt(sweep(ports, terms));
  if (failures.length > 0) throw failures[0];
}
