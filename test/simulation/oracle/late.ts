import { TUNING } from '../deployment.ts';
import { type Cluster, NEVER } from '../fleet.ts';
import { termsFor } from '../repo.ts';
import { finding } from './checks.ts';
import { awaySpans, CLOCK_ERROR_MS, type Commit, commandsFor, reportOf, STALE_VIEW_MS } from './facts.ts';
import { wasPinnedInRun } from './pins.ts';
import { hasPassedWithSpec, hasSpec } from './specs.ts';
import { isOnlyLate } from './waves.ts';

const DEFAULT_SHARE = 0.25;

/** The placement's clusters that began to catch up in or after this run, less those that Rollwave need not wait for. */
function catchingUp(commit: Commit, placement: string, revision: string) {
  const { life, cursor, run, fleet, editions } = commit;
  return [...fleet.clusters.values()].filter((cluster) => {
    const entry = cursor.ledger.get(cluster.name);
    const since = (life.assignedAt.get(cluster.name) ?? 0) - STALE_VIEW_MS;
    return (
      life.late.get(cluster.name) === run.number &&
      entry?.assignment?.revision === revision &&
      entry.place.placement === placement &&
      !entry.skippedBy &&
      cluster.offlineUntil <= (life.assignedAt.get(cluster.name) ?? 0) &&
      !awaySpans(cluster, editions).some(({ to }) => to > since)
    );
  });
}

/** For a late cluster that has just been assigned a revision. Percentages are taken of all the rollout's clusters. */
export function hastyCatchUp(commit: Commit, { name }: Cluster, revision: string) {
  const { life, cursor, before, run, at, edition, authors, git } = commit;
  life.late.set(name, run.number);
  const placement = cursor.ledger.get(name)?.place.placement ?? '';
  const terms = termsFor(edition, placement);
  if (!terms) return undefined;
  const tag = life.tags.get(revision) ?? '';
  const peers = catchingUp(commit, placement, revision);
  const size = Math.max(cursor.ledger.size, ...run.groups.map((group) => group.size));

  const deadline = Math.min(...commit.editions.map((each) => termsFor(each, placement)?.deadline ?? NEVER));
  const inFlight = peers.filter((peer) => {
    const { firstHealthyAt, everFailed } = reportOf(commit, peer, tag);
    const timedOut = (life.assignedAt.get(peer.name) ?? at) + deadline <= at + CLOCK_ERROR_MS;
    return firstHealthyAt === undefined && !everFailed && !timedOut && peer.refusedAt === 0 && !git.clashed;
  });
  const groupSizes = authors.merges.map(({ layout }) => (layout.groupSize === '100%' ? 0 : layout.groupSize));
  const limit =
    terms.type === 'Progressive' ? terms.maxConcurrency : Math.max(Math.ceil(size * DEFAULT_SHARE), ...groupSizes);
  if (inFlight.length > limit)
    return finding('late-concurrency', `${inFlight.map((it) => it.name)} catch up at once, and the limit is ${limit}.`);

  const failing = peers.filter((peer) => {
    const { failingSince } = reportOf(commit, peer, tag);
    const known = [before, cursor].every((each) =>
      ['failed', 'timedOut'].includes(each?.ledger.get(peer.name)?.state ?? ''),
    );
    return (
      peer.name !== name && failingSince !== undefined && (known || failingSince < at - STALE_VIEW_MS - TUNING.graceMs)
    );
  });
  const tolerated = terms.maxFailures === '50%' ? Math.ceil(size / 2) : terms.maxFailures;
  // `All` has no `maxFailures`.
  return terms.type !== 'All' && failing.length > tolerated
    ? finding(
        'late-max-failures',
        `${name} catches up while ${failing.map((it) => it.name)} fail, and ${tolerated} may.`,
      )
    : undefined;
}

/** For a revision that has just become stable. If half of its clusters are not online, some wave lacks its half too. */
export function tooFewOnline(commit: Commit) {
  const { cursor, run, fleet, tag } = commit;
  const skipped = commandsFor(commit, 'skip').map(({ argument }) => argument);
  const clusters = [...fleet.clusters.values()];
  const unchanged = clusters.filter(
    (cluster) =>
      cursor.ledger.get(cluster.name)?.inRun?.startedAt === undefined &&
      hasPassedWithSpec(commit, cluster, tag, 'some'),
  );
  // Percentages are of the clusters that change.
  const surelyUnchanged = unchanged.filter(
    (cluster) =>
      cursor.ledger.get(cluster.name)?.state === 'unchanged' && hasPassedWithSpec(commit, cluster, tag, 'every'),
  );
  const dropped = clusters.filter((cluster) => {
    const { name, offlineSince } = cluster;
    const entry = cursor.ledger.get(name);
    const setAside = run.groups[entry?.inRun?.group ?? -1]?.catchUp && isOnlyLate(commit, cluster, entry.place.name);
    // A cluster that was behind already says nothing about a partial change that does not concern it.
    const behind = unchanged.length > 0 && entry?.assignment?.revision !== commit.before?.stable;
    const unconcerned = behind && (setAside || hasSpec(commit, cluster, tag));
    if (unconcerned || unchanged.includes(cluster) || wasPinnedInRun(commit, cluster)) return false;
    const missed = entry?.presence.is === 'offline' && entry.assignment?.revision !== run.revision;
    return missed && offlineSince < run.createdAt - CLOCK_ERROR_MS && !skipped.includes(name);
  });
  return dropped.length > (cursor.ledger.size - surelyUnchanged.length) / 2
    ? finding('min-online', `${tag} became stable while ${dropped.map(({ name }) => name)} were offline.`)
    : undefined;
}
