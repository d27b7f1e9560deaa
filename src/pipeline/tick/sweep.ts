import { z } from 'zod';
import { compareStatuses, judgeSweep, type Tally, tallied } from '../../core/fleet/drift.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import type { Ports } from '../../ports/index.ts';
import type { Due } from '../../ports/store.ts';
import { wakeRollouts } from '../dispatch.ts';

type SweepPorts = Pick<Ports, 'hub' | 'store' | 'dispatcher' | 'clock' | 'log' | 'tuning'>;

export interface SweepTerms {
  due: Due;
  /** A digest of every cluster's labels and claims. */
  labels: string;
  /** The tick's watch last missed a change to the works at this time. */
  missedAt?: number;
  /** No further page is read after this time. */
  until: number;
}

/** A tick has 55 s. It sweeps until this long after its start, which leaves time for a slow page, and the next carries on. */
export const SWEEP_MS = 20_000;

const SWEEP_NOTE = 'sweep';
const tallySchema = z.object({
  deliveries: z.number(),
  versions: z.number(),
  disturbed: z.number(),
  varies: z.boolean(),
});
const sweepNote = z
  .object({
    startedAt: z.number(),
    /** When the last sweep that has finished began. */
    lastWhole: z.number(),
    found: z.record(z.string(), z.number()),
    statuses: z.record(z.string(), z.tuple([z.number(), z.number()])),
    unfinished: z.object({ resume: z.string(), tallies: z.record(z.string(), tallySchema) }).optional(),
  })
  .catch({ startedAt: 0, lastWhole: 0, found: {}, statuses: {} });
type SweepNote = z.infer<typeof sweepNote>;

/** Wakes the rollouts that the finished sweep has found something for, and returns what it found. */
async function conclude(
  ports: SweepPorts,
  tallies: ReadonlyMap<RolloutKey, Tally>,
  before: SweepNote,
  { due, labels, missedAt = 0 }: SweepTerms,
): Promise<Pick<SweepNote, 'found' | 'statuses'>> {
  const active = new Set([...due.leased, ...due.timed, ...due.rollouts.map(({ rollout }) => rollout)]);
  const found: SweepNote['found'] = {};
  const statuses: SweepNote['statuses'] = {};
  const woken: RolloutKey[] = [];
  for (const summary of await ports.store.listSummaries()) {
    const { rollout } = summary;
    const verdict = judgeSweep(summary, tallies.get(rollout), {
      foundBefore: before.found[rollout],
      labels,
      idle: !active.has(rollout),
    });
    if (verdict.found !== undefined) found[rollout] = verdict.found;
    const { wake, seen } = compareStatuses(before.statuses[rollout], tallies.get(rollout), missedAt > before.lastWhole);
    statuses[rollout] = seen;
    if (verdict.wake || wake) woken.push(rollout);
  }
  await wakeRollouts(ports, woken);
  return { found, statuses };
}

/**
 * Compares the metadata of every work with what the table expects. Each page is folded into a few numbers for each
 * rollout and then dropped, so the fleet's size sets how many ticks a sweep takes, but not its memory.
 */
export async function sweep(ports: SweepPorts, terms: SweepTerms): Promise<void> {
  const { hub, store, clock, tuning } = ports;
  const last = sweepNote.parse(await store.readNote(SWEEP_NOTE));
  const now = clock.now();
  if (!last.unfinished && now - last.startedAt < tuning.driftScanMs) return;
  const startedAt = last.unfinished ? last.startedAt : now;
  const tallies = new Map(Object.entries(last.unfinished?.tallies ?? {}));
  let resume = last.unfinished?.resume;
  try {
    for await (const page of hub.surveyWorks(resume)) {
      for (const mark of page.marks) tallies.set(mark.rollout, tallied(tallies.get(mark.rollout), mark));
      resume = page.resume;
      if (clock.now() >= terms.until) break;
    }
  } finally {
    const unfinished: SweepNote['unfinished'] = resume ? { resume, tallies: Object.fromEntries(tallies) } : undefined;
    if (unfinished) await store.writeNote(SWEEP_NOTE, { ...last, startedAt, unfinished });
  }
  if (resume) return;
  const concluded = await conclude(ports, tallies, last, terms);
  await store.writeNote(SWEEP_NOTE, { startedAt, lastWhole: startedAt, ...concluded });
}
