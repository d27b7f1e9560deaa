import { revisionOf } from '../../model/cluster-entry.ts';
import type { Cursor, Requested } from '../../model/cursor.ts';
import type { Desired } from '../../model/desired.ts';
import type { FleetView } from '../../model/observation.ts';
import type { Run } from '../../model/run.ts';
import { pinnedRevision } from '../../pins/pins.ts';

/** Puts a run's revision at the top of the history, under its old number if it has been there before. */
export function noteRevision(cursor: Cursor, run: Run, { files, steps, rebuiltFrom = [] }: Requested): void {
  if (run.revision === null) return;
  const { adopted } = cursor;
  const adoption = adopted && [run.revision, ...rebuiltFrom].includes(adopted.inGit) ? [adopted.asFound] : [];
  const earlier = [...adoption, ...rebuiltFrom];
  const known = cursor.history.find(({ hash }) => hash === run.revision);
  if (!known) cursor.counters = { ...cursor.counters, revision: cursor.counters.revision + 1 };
  const number = known?.number ?? cursor.counters.revision;
  cursor.history = [
    {
      number,
      hash: run.revision,
      change: run.change,
      files,
      ...(steps && { steps }),
      ...(earlier.length > 0 && { rebuiltFrom: earlier }),
      outcome: run.phase,
      run: run.number,
      ...(known?.replaces && { replaces: known.replaces }),
      ...(known?.madeStableBy && { madeStableBy: known.madeStableBy }),
    },
    ...cursor.history.filter((record) => record !== known),
  ];
}

/** An adoption's run delivers the set as it was found, in place of the revision that it was queued for. */
export function noteAdopted(cursor: Cursor, run: Run, hash: string): void {
  const others = cursor.history.filter((record) => record.hash !== hash || record.run === run.number);
  cursor.history = others.map((record) => (record.run === run.number ? { ...record, hash } : record));
}

export function noteSource(cursor: Cursor, { revision, ...source }: NonNullable<Desired['replaced']>): void {
  cursor.history = cursor.history.map((record) => (record.hash === revision ? { ...record, source } : record));
}

/** A return to stable replaces no stable revision, so its record keeps the one that it first replaced. */
export function noteReplaced(cursor: Cursor, { number, revision }: Run): void {
  const { stable: replaces } = cursor;
  if (!replaces || replaces === revision) return;
  cursor.history = cursor.history.map((record) => (record.run === number ? { ...record, replaces } : record));
}

export function noteOutcome(cursor: Cursor, { number, phase }: Run): void {
  cursor.history = cursor.history.map((record) => (record.run === number ? { ...record, outcome: phase } : record));
}

export function noteStable(cursor: Cursor, { number, change }: Run): void {
  const madeStableBy = { run: number, commit: change.commit };
  cursor.history = cursor.history.map((record) => (record.run === number ? { ...record, madeStableBy } : record));
}

export function revisionName(cursor: Cursor, hash: string | null | undefined): string {
  return `revision ${cursor.history.find((record) => record.hash === hash)?.number ?? hash}`;
}

/** Drops what is beyond `revisionHistoryLimit`, but never stable, a run's revision, or one that a cluster has or a pin names. */
export function pruneHistory(cursor: Cursor, fleet: FleetView): void {
  const limit = cursor.spec.revisionHistoryLimit;
  if (cursor.history.length <= limit) return;
  const needed = new Set([cursor.stable, cursor.run?.revision, cursor.queued?.revision, cursor.requested?.revision]);
  for (const pin of cursor.spec.pins ?? []) needed.add(pinnedRevision(pin, cursor.history));
  for (const entry of cursor.ledger.values()) needed.add(revisionOf(entry));
  for (const delivery of fleet.deliveries.values()) needed.add(delivery.revision);
  cursor.history = cursor.history.filter(({ hash }, age) => age < limit || needed.has(hash));
}
