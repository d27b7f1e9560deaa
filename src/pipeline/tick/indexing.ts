import { countFailing } from '../../core/fleet/fleet-index.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { Ports } from '../../ports/index.ts';
import { freshIndex, writeFleetIndex } from '../fleet/fleet-index.ts';
import type { TickNote } from '../fleet/notes.ts';
import { followHealth } from './health.ts';

/** The save of a worker that came and went between two ticks is found this much later at most. */
const REINDEX_MS = 290_000;

export interface IndexingTerms {
  repo: RepoIndex;
  /** Some rollout has a worker, or is about to get one. */
  busy: boolean;
  hubAnswers: boolean;
  /** No further cursor or work is read after this time. */
  until: number;
}

/** Brings the stored index of the fleet up to date, and compares the works whose status has changed with it. */
export async function indexFleet(
  ports: Pick<Ports, 'hub' | 'store' | 'dispatcher' | 'clock' | 'log' | 'tuning'>,
  note: TickNote,
  { repo, busy, hubAnswers, until }: IndexingTerms,
): Promise<TickNote> {
  const { store, clock, tuning } = ports;
  const { fleet, indexed: last } = note;
  const at = clock.now();
  const hasSuspects = hubAnswers && !!fleet && Object.keys(fleet.suspects).length > 0;
  // Listing the rollouts costs a read unit for every few of them, so a tick of a quiet fleet leaves that out.
  const pauseMs = last?.busy || busy ? tuning.saveIntervalMs : REINDEX_MS;
  if (last && !hasSuspects && at - last.at < pauseMs) return { ...note, indexed: { ...last, busy: last.busy || busy } };
  const fresh = await freshIndex(store, clock, () => clock.now() < until);
  if (fresh.changed) await writeFleetIndex(store, fresh.index);
  const suspects = hasSuspects ? await followHealth(ports, fleet.suspects, { repo, ...fresh, until }) : fleet?.suspects;
  const indexed = { at, busy: busy || hasSuspects || fresh.stale.size > 0, ...countFailing(fresh.index) };
  return { ...note, indexed, fleet: fleet && { ...fleet, suspects: suspects ?? {} } };
}
