import { revisionOf } from '../../../src/core/model/cluster-entry.ts';
import { type Cluster, copyOf } from '../fleet.ts';
import { partsOf, termsFor } from '../repo.ts';
import { finding } from './checks.ts';
import { awaySpans, type Commit, imagesSince } from './facts.ts';
import { pinsOn } from './pins.ts';

/** The clusters of the waves that the checks show as failed, if Git asks to restore no others. */
function breachedAlone({ run, cursor, before, life }: Commit) {
  const waves = cursor.ended.find(({ number }) => number === run.undoes)?.waves ?? [];
  const names = waves.flatMap(({ phase, clusters }) => (phase === 'failed' ? clusters.map(({ name }) => name) : []));
  const position = before?.ledger.get(names[0] ?? '')?.inRun?.group ?? -1;
  const placement = before?.run?.groups[position]?.placement ?? cursor.ledger.get(names[0] ?? '')?.place.placement;
  const terms = [...life.editions].flatMap((edition) => termsFor(edition, placement ?? '') ?? []).at(-1);
  return terms?.onFailure === 'AbortWave' ? new Set(names) : undefined;
}

function noteScope(commit: Commit) {
  const { run, before, cursor, life, commands } = commit;
  const aborts = cursor.events.filter(
    ({ id, command, message }) =>
      id > (before?.counters.event ?? 0) && command?.action === 'abort' && command.accepted && /^Rolling/.test(message),
  );
  const aborted = aborts.length > 0 && commands.some(({ action }) => action === 'abort');
  const follows = before?.run?.kind === 'rollback' && before.run.undoes === run.undoes;
  if (aborted) life.rollback = { due: true, widened: follows };
  else if (!follows) life.rollback = { due: true, only: breachedAlone(commit) };
}

/** A rollback reaches every cluster at once, but for the pinned ones and, under `AbortWave`, those of the other waves. */
export function partialRollback(commit: Commit) {
  const { cursor, run, fleet, life, stage } = commit;
  if (run.kind !== 'rollback') return undefined;
  noteScope(commit);
  const { due, only, widened } = life.rollback;
  if (!due || run.phase === 'pending') return undefined;
  life.rollback.due = false;
  if (only || widened) stage.note(only ? 'wave rolled back' : 'other waves rolled back', '', life.name);
  for (const [name, entry] of cursor.ledger) {
    if (only && !only.has(name)) {
      if (entry.inRun) return finding('wave-restored-alone', `${name} is restored, and its wave did not breach.`);
    } else if (![null, run.revision].includes(revisionOf(entry))) {
      const text = `the rollback leaves ${name} out.`;
      if (!pinsOn(commit, fleet.clusters.get(name) as Cluster).some(Boolean))
        return widened ? finding('abort-restores-rest', text) : `Invariant 3: ${text}`;
      stage.note('pin kept through a rollback', name, life.name);
    }
  }
  return undefined;
}

/** A rollback's writes finish before the next run starts. */
export function unfinishedRollback(commit: Commit) {
  const { before, run, fleet, life, git } = commit;
  if (before?.run?.kind !== 'rollback' || before.run.number === run.number || git.clashed) return undefined;
  const stable = life.tags.get(before.run.revision) ?? '';
  const sparesSome = life.rollback.only || life.rollback.widened || [...life.editions].some(({ pins }) => pins);
  const unrestored = [...fleet.clusters.values()].find((cluster) => {
    const entry = before.ledger.get(cluster.name);
    if (sparesSome && !(entry?.inRun && revisionOf(entry) === before.run?.revision)) return false;
    const images = imagesSince(commit, cluster, stable, 0);
    const held = partsOf(stable).flatMap((part) => copyOf(cluster, life.name).works.get(part)?.tag ?? []);
    const reachable = cluster.refusedAt === 0 && awaySpans(cluster, [...life.editions]).length === 0;
    return reachable && held.some((image) => !images.includes(image));
  });
  return unrestored && `Invariant 4: run ${run.number} began before the rollback was written to ${unrestored.name}.`;
}
