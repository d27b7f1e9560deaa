import type { ClusterEntry } from '../../../src/core/model/cluster-entry.ts';
import { revisionOf } from '../../../src/core/model/cluster-entry.ts';
import { partsOf, type Terms } from '../authors.ts';
import { CLOCK_ERROR_MS, type Commit, commandsFor, STALE_VIEW_MS } from './facts.ts';
import { inWindow, misplaced, prematureStart, unpassed } from './waves.ts';

const LOOKS_APART_MS = 10_000;

function unjustDeletion(commit: Commit, name: string) {
  const { run, at, authors, fleet } = commit;
  if (run.kind === 'withdrawal') {
    const merge = authors.merges.find((each) => each.commit === run.change.commit);
    if (!merge?.removed || merge.broken)
      return `Invariant 5: ${name} loses its work, but Git has not removed the rollout.`;
    return commandsFor(commit, 'approve').length > 0 ? undefined : `Invariant 5: ${name} is withdrawn unapproved.`;
  }
  const spans = fleet.clusters.get(name)?.away ?? [];
  const lately = spans.some(({ to }) => to > at - STALE_VIEW_MS);
  const earlier = spans.some(({ from }) => from <= at - LOOKS_APART_MS + CLOCK_ERROR_MS);
  return lately && earlier ? undefined : `Invariant 5: ${name} loses its work, but had not left for 10 s.`;
}

/** For a cluster that is assigned something else than before. */
export function unjustIntent(commit: Commit, name: string, entry: ClusterEntry) {
  const { cursor, run } = commit;
  const restoring = run.kind === 'rollback' && revisionOf(entry) === cursor.stable && entry.inRun !== undefined;
  if (restoring) return undefined;
  if (cursor.paused) return `Invariant 3: ${name} got new intent during a pause.`;
  if (revisionOf(entry) === null) return unjustDeletion(commit, name);
  if (revisionOf(entry) === cursor.stable && (run.phase !== 'running' || entry.inRun?.startedAt === undefined)) {
    commit.stage.note('catch-up');
    return inWindow(commit, entry.place.name) ? `Invariant 1: ${name} caught up in a Deny window.` : undefined;
  }
  if (revisionOf(entry) !== run.revision)
    return `Invariant 4: ${name} was assigned neither stable nor the run's revision.`;
  if (run.phase !== 'running') return `Invariant 3: ${name} got the revision of a run that is ${run.phase}.`;
  return prematureStart(commit, name);
}

function unearnedStable(commit: Commit) {
  const { before, cursor, run, fleet, tag } = commit;
  if (cursor.stable === before?.stable || cursor.stable === undefined) return undefined;
  if (cursor.stable !== run.revision || run.phase !== 'completed') return 'Invariant 1: no run made this one stable.';
  if (![...fleet.clusters.values()].some(({ reports }) => reports.get(tag)?.firstHealthyAt !== undefined))
    return `Invariant 1: ${tag} became stable, and was healthy nowhere.`;
  for (const [position, { catchUp }] of run.groups.entries()) {
    const why = !catchUp && unpassed(commit, position);
    if (why) return `Invariant 1: ${tag} became stable although ${why}.`;
  }
  return undefined;
}

function lostGate({ editions, edition, before, authors, given }: Commit) {
  const old = authors.editions[Number(before?.spec.windows[0]?.reason)] ?? editions[0];
  if (!old || old === edition || (before?.run?.kind === 'withdrawal' && before.run.phase === 'completed')) return;
  const loses = (was: Terms, is = was) =>
    is.type !== 'ManualPerGroup' &&
    (was.type === 'ManualPerGroup' || was.gated.some((name) => !is.gated.includes(name)));
  const approved = given().some(({ action, at }) => action === 'approve' && at >= old.mergedAt);
  const lost = old.terms.some((terms, turn) => loses(terms, edition.terms[turn]));
  return lost && !approved ? 'Invariant 1: an edit took a gate away, and nobody approved that.' : undefined;
}

/** A cursor only moves forward, and takes nothing back that people have not. */
function goesBack({ before, cursor, run, authors, given }: Commit) {
  const old = before?.run;
  if (!old) return undefined;
  const order = (commit: string) => authors.merges.findIndex((merge) => merge.commit === commit);
  const has = (action: string, since: number) => given().some((each) => each.action === action && each.at >= since);
  if (order(run.change.commit) < order(old.change.commit))
    return `Invariant 4: run ${run.number} replaced the newer run ${old.number}.`;
  if (run.number === old.number && old.endedAt !== undefined && run.endedAt === undefined)
    return `Invariant 3: run ${run.number} had ended, and goes on.`;
  const again = run.number !== old.number && run.kind !== 'rollback' && run.change.commit === old.change.commit;
  if (again && !has('retry', 0)) return 'Invariant 3: a revision is tried again, and nobody asked for that.';
  // Commands cross on their way, so a resume may be a little older than the pause that it ends.
  if (before.paused && !cursor.paused && !has('resume', 0)) return 'Invariant 3: a pause ended, and nobody resumed.';
  return undefined;
}

/** A rollback reaches every cluster at once, and its writes finish before the next run starts. */
function partialRollback({ before, cursor, run, fleet, tags }: Commit) {
  const strays = [...cursor.ledger].filter(([, entry]) => ![null, run.revision].includes(revisionOf(entry)));
  if (run.kind === 'rollback' && run.phase !== 'pending' && before?.run?.kind !== 'rollback' && strays[0])
    return `Invariant 3: the rollback leaves ${strays[0][0]} out.`;
  if (before?.run?.kind !== 'rollback' || before.run.number === run.number) return undefined;
  const stable = tags.get(before.run.revision) ?? '';
  const unrestored = [...fleet.clusters.values()].find(
    ({ works, refusedAt, away }) =>
      refusedAt === 0 &&
      away.length === 0 &&
      partsOf(stable).some((part) => (works.get(part)?.tag ?? stable) !== stable),
  );
  return unrestored && `Invariant 4: run ${run.number} began before the rollback was written to ${unrestored.name}.`;
}

function sweepingLoss({ before, cursor, run, given }: Commit) {
  const held = new Map([...(before?.ledger ?? [])].filter(([, entry]) => revisionOf(entry) !== null));
  const lost = [...cursor.ledger].filter(([name, entry]) => held.has(name) && revisionOf(entry) === null).length;
  const asks = run.kind !== 'withdrawal' && lost > 0 && (lost > 3 || lost === cursor.ledger.size);
  const approved = given().some(({ action }) => action === 'approve');
  return asks && !approved ? `Invariant 5: ${lost} clusters lose their work at once, unapproved.` : undefined;
}

/** What must hold of a cursor as a whole. */
export function unjustCursor(commit: Commit) {
  const { run, before } = commit;
  const begins = run.kind === 'rollout' && run.phase === 'running' && before?.run?.phase !== 'running';
  const rules = [goesBack, lostGate, unearnedStable, partialRollback, sweepingLoss, ...(begins ? [misplaced] : [])];
  return rules.map((rule) => rule(commit)).find((violation) => violation !== undefined);
}
