import { revisionOf } from '../../../src/core/model/cluster-entry.ts';
import { type Cluster, groupUnder, NEVER } from '../fleet.ts';
import { type Merge, placementDocument, placementsOf } from '../repo.ts';
import { finding } from './checks.ts';
import { accepts, awaySpans, CLOCK_ERROR_MS, type Commit, commandsFor, STALE_VIEW_MS } from './facts.ts';
import { denies } from './holds.ts';

const LOOKS_APART_MS = 10_000;
/** No fleet here is so large that a quarter of it is more. */
const SMALL_LOSS = 3;

export function unjustWithdrawal(commit: Commit, name: string) {
  const { run, authors, life } = commit;
  const merge = authors.merges[authors.orderOf(run.change.commit)];
  if (!merge?.rollouts[life.name]?.removed || merge.broken)
    return `Invariant 5: ${name} loses its work, but Git has not removed the rollout.`;
  // A withdrawal that found no work had nothing to ask about, and still removes one whose create lands late.
  const foundNothing = run.phase === 'completed' && run.groups.length === 0;
  return foundNothing || commandsFor(commit, 'approve').length > 0
    ? undefined
    : `Invariant 5: ${name} is withdrawn unapproved.`;
}

/** An approval ends the count, unless it was plainly for another gate. It covers the clusters that have left by then. */
export function noteApprovedLosses(commit: Commit) {
  const { before, cursor, life, fleet, edition, at } = commit;
  if (!accepts(commit, 'approve')) return;
  const opened = before?.gates.filter(({ id }) => !cursor.gates.some((gate) => gate.id === id)) ?? [];
  if (opened.length > 0 && !opened.some(({ kind }) => kind === 'fleetChange')) return;
  const gone = [...fleet.clusters.values()].filter((cluster) =>
    awaySpans(cluster, [edition]).some(({ to }) => to > at - STALE_VIEW_MS),
  );
  life.losses = { unapproved: new Set(), approved: new Set(gone.map(({ name }) => name)) };
}

/** For a cluster that nothing has happened to but edits in Git. */
function lossByEdit({ authors, life, commands }: Commit, cluster: Cluster) {
  if (cluster.movedAt > 0 || cluster.offlineUntil > 0) return undefined;
  const selects = ({ rollouts, layout }: Merge) => {
    const edition = rollouts[life.name]?.edition;
    const placements = edition ? placementsOf(edition) : [];
    return placements.some((name) => groupUnder(placementDocument(layout, name).spec, cluster) !== undefined);
  };
  const editedAt = authors.merges.find((merge) => life.name in merge.rollouts && !selects(merge))?.at ?? NEVER;
  return commands.some(({ action, at }) => action === 'approve' && at >= editedAt)
    ? undefined
    : finding('loss-after-placement-edit', `${cluster.name} loses its work to an edit in Git, unapproved.`);
}

function lossesAddUp({ life, cursor }: Commit, { name }: Cluster) {
  const { approved, unapproved } = life.losses;
  if (approved.has(name)) return undefined;
  const lost = [...unapproved.add(name)].filter((each) => !cursor.ledger.get(each)?.assignment?.revision);
  return lost.length > SMALL_LOSS ? finding('losses-add-up', `${lost} have lost their work, unapproved.`) : undefined;
}

/** For a cluster that loses its work by the membership rule. */
export function unjustLoss(commit: Commit, cluster: Cluster) {
  const { at, edition, git, before } = commit;
  const spans = awaySpans(cluster, [edition]);
  const lately = spans.some(({ to }) => to > at - STALE_VIEW_MS);
  const earlier = spans.some(({ from }) => from <= at - LOOKS_APART_MS + CLOCK_ERROR_MS);
  if (!lately || !earlier) return `Invariant 5: ${cluster.name} loses its work, but had not left for 10 s.`;
  if (denies(git.freezeSince(at - STALE_VIEW_MS), at, before?.ledger.get(cluster.name)?.place.name, cluster))
    return finding('removal-waits-out-freeze', `${cluster.name} loses its work during a freeze.`);
  return lossByEdit(commit, cluster) ?? lossesAddUp(commit, cluster);
}

export function sweepingLoss({ before, cursor, run, commands }: Commit) {
  const held = new Map([...(before?.ledger ?? [])].filter(([, entry]) => revisionOf(entry) !== null));
  const lost = [...cursor.ledger].filter(([name, entry]) => held.has(name) && revisionOf(entry) === null).length;
  const asks = run.kind !== 'withdrawal' && lost > 0 && (lost > SMALL_LOSS || lost === cursor.ledger.size);
  const approved = commands.some(({ action }) => action === 'approve');
  return asks && !approved ? `Invariant 5: ${lost} clusters lose their work at once, unapproved.` : undefined;
}
