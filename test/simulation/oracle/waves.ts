import type { Group } from '../../../src/core/model/run.ts';
import { groupGateId } from '../../../src/core/waves/gates.ts';
import type { Cluster, Stay } from '../fleet.ts';
import { PLACEMENTS, type Terms, termsFor } from '../repo.ts';
import {
  awaySpans,
  CLOCK_ERROR_MS,
  type Commit,
  clustersOf,
  commandsFor,
  imagesSince,
  labellingsSince,
  placeIn,
  reportOf,
  STALE_VIEW_MS,
} from './facts.ts';
import { denies } from './holds.ts';
import { lackedZone } from './local-time.ts';
import { wasPinnedInRun } from './pins.ts';
import { hasSpec } from './specs.ts';

/** A placement that leaves the spec keeps its last strategy in the run. */
export const termsNow = ({ life }: Commit, { placement }: Group) =>
  [...life.editions].flatMap((edition) => termsFor(edition, placement) ?? []).at(-1) as Terms;
/** A strategy edit applies from then on, so what has passed may have done so under any of the run's editions. */
const everyTerms = (commit: Commit, group: Group) => [
  ...commit.editions.flatMap((edition) => termsFor(edition, group.placement) ?? []),
  termsNow(commit, group),
];
export const isMandatory = (terms: Terms, group: Group) => terms.canaryFirst && group.name === 'canary';

function isExcused(commit: Commit, cluster: Cluster, group: Group) {
  const since = commit.run.createdAt - STALE_VIEW_MS - CLOCK_ERROR_MS;
  const mayDefer =
    group.catchUp ||
    everyTerms(commit, group).some(({ defers }) => defers) ||
    commit.authors.merges.some(({ layout }) => !layout.tolerant);
  return (
    awaySpans(cluster, commit.editions).some(({ to }) => to > since) ||
    (mayDefer && cluster.offlineUntil > since) ||
    lackedZone(commit, cluster) ||
    wasPinnedInRun(commit, cluster) ||
    commandsFor(commit, 'skip').some(({ argument }) => argument === cluster.name)
  );
}

/** A cluster that has the spec from an earlier run owes the shortest soak there has been, unless that spec was stable. */
function soakOfEarlierRun(commit: Commit, cluster: Cluster) {
  const { life, commands } = commit;
  const wasStable = [...life.stables].some((revision) => hasSpec(commit, cluster, life.tags.get(revision) ?? ''));
  if (wasStable || commands.some(({ action }) => action === 'expedite')) return 0;
  return Math.min(...[commit.edition, ...life.editions].flatMap(({ terms }) => terms.map(({ soak }) => soak)));
}

/** Where a cluster stands with the run's revision, by what its agent has really said. */
export function standing(commit: Commit, cluster: Cluster, group: Group) {
  const { cursor, run, at, tag } = commit;
  if (isExcused(commit, cluster, group)) return 'excused';
  const terms = everyTerms(commit, group);
  const isOverdue = (since: number) =>
    since + Math.min(...terms.map(({ deadline }) => deadline)) <= at + CLOCK_ERROR_MS;
  const assigned = cursor.ledger.get(cluster.name)?.assignment?.revision === run.revision;
  if (!assigned && !hasSpec(commit, cluster, tag)) {
    // A cluster fails unwritten if another rollout has its object, or if its dependency cannot pass there.
    if (commit.git.clashed && cursor.ledger.get(cluster.name)?.state === 'failed') return 'failing';
    const depends = commit.editions.some(({ dependsOn }) => dependsOn.length > 0);
    return depends && isOverdue(run.createdAt) ? 'timedOut' : 'waiting';
  }
  // A pass in an earlier run of the same revision stands, whichever soak that had.
  const assignedAt = commit.life.assignedAt.get(cluster.name) ?? at;
  const hurried = assignedAt < run.createdAt - CLOCK_ERROR_MS || commandsFor(commit, 'expedite').length > 0;
  const ownSoak = hurried ? 0 : Math.min(...terms.map((each) => each.soak));
  const soak = assigned ? ownSoak : soakOfEarlierRun(commit, cluster);
  const { firstHealthyAt, everFailed, failingSince = at } = reportOf(commit, cluster, tag);
  const soaked = firstHealthyAt !== undefined && firstHealthyAt + Math.max(0, soak - CLOCK_ERROR_MS) <= at;
  if (soaked) return at - failingSince > STALE_VIEW_MS ? 'regressed' : 'passed';
  if (isOverdue(assignedAt)) return 'timedOut';
  return everFailed || cluster.refusedAt > 0 || commit.git.clashed ? 'failing' : 'underway';
}

function tolerated(commit: Commit, group: Group) {
  // A wave's size counts those that joined it late, and those that were offline when it was frozen.
  const sizeOf = (each: Group) => Math.max(each.size, clustersOf(commit, commit.run.groups.indexOf(each)).length);
  const whole = commit.run.groups.filter(({ placement }) => placement === group.placement);
  const budgets = everyTerms(commit, group).map((terms) => {
    const size = terms.type === 'Progressive' ? whole.reduce((sum, each) => sum + sizeOf(each), 0) : sizeOf(group);
    if (isMandatory(terms, group)) return 0;
    return terms.maxFailures === '50%' ? Math.ceil(size / 2) : terms.maxFailures;
  });
  return Math.max(...budgets);
}

/** Why the group at this position cannot have passed, if so. */
export function unpassed(commit: Commit, position: number) {
  const group = commit.run.groups[position] as Group;
  const standings = clustersOf(commit, position).map((each) => [each.name, standing(commit, each, group)]);
  const open = standings.find(([, is]) => is === 'waiting' || is === 'underway');
  if (open) return `${open[0]} of group ${position} is ${open[1]}`;
  const failed = standings.filter(([, is]) => is !== 'passed' && is !== 'excused');
  if (failed.length > tolerated(commit, group)) return `group ${position} has failures: ${failed.join(' ')}`;
  if (failed.length > 0) commit.stage.note('failure tolerated');
  return undefined;
}

/** Whether every cluster of `other` has to be through before one of `own` may start. */
function isAhead(commit: Commit, other: Group, own: Group) {
  const { run } = commit;
  if (other.catchUp || own.catchUp) return !other.catchUp;
  const turn = ({ placement }: Group) => PLACEMENTS.indexOf(placement);
  if (turn(other) !== turn(own)) return turn(other) < turn(own);
  const terms = termsNow(commit, own);
  if (isMandatory(terms, other) !== isMandatory(terms, own)) return isMandatory(terms, other);
  const inOrder = isMandatory(terms, own) || terms.type === 'ProgressivePerGroup';
  return inOrder && run.groups.indexOf(other) < run.groups.indexOf(own);
}

function isApproved(commit: Commit, group: Group) {
  const terms = termsNow(commit, group);
  const gated = terms.gated.includes(group.name) || (terms.type === 'ManualPerGroup' && !isMandatory(terms, group));
  if (!gated || group.catchUp) return true;
  // A button approves a wave, whose name is the group's unless the wave has several.
  const names = new RegExp(`${group.name || `group ${group.index}`}|the rest|all clusters`);
  return commandsFor(commit, 'approve').some(({ button, argument = group.name }) =>
    button
      ? button.gate === groupGateId(commit.run, group) || names.test(button.check)
      : [group.name, groupGateId(commit.run, group)].includes(argument),
  );
}

function beyondConcurrency(commit: Commit, own: Group) {
  const terms = termsNow(commit, own);
  if (terms.type !== 'Progressive' || isMandatory(terms, own)) return undefined;
  const inFlight = commit.run.groups.flatMap((group, position) => {
    const peer = group.placement === own.placement && group.catchUp === own.catchUp && !isMandatory(terms, group);
    if (!peer || group.outcome) return [];
    const counts = ['underway', ...(own.catchUp ? [] : ['failing'])];
    return clustersOf(commit, position)
      .filter(({ name }) => commit.cursor.ledger.get(name)?.inRun?.startedAt !== undefined)
      .filter((cluster) => counts.includes(standing(commit, cluster, group)));
  });
  if (inFlight.length === terms.maxConcurrency) commit.stage.note('concurrency at its limit');
  if (inFlight.length <= terms.maxConcurrency) return undefined;
  return `Invariant 2: ${inFlight.map(({ name }) => name)} are in flight, and the limit is ${terms.maxConcurrency}.`;
}

/** Invariants 1 and 2, for a cluster that a run has just started. */
export function prematureStart(commit: Commit, name: string) {
  const { run, cursor } = commit;
  const own = run.groups[cursor.ledger.get(name)?.inRun?.group ?? -1];
  if (!own) return `Invariant 1: ${name} was started outside any wave.`;
  for (const [position, other] of run.groups.entries()) {
    const why = isAhead(commit, other, own) && unpassed(commit, position);
    if (why) return `Invariant 1: ${name} was started although ${why}.`;
  }
  if (own.catchUp) commit.stage.note('catch-up', name, commit.life.name);
  if (run.kind === 'rollout' && !isApproved(commit, own)) return `Invariant 1: ${name} was started unapproved.`;
  if (denies(commit.edition.deny, commit.at, own.name) && commandsFor(commit, 'expedite').length === 0)
    return `Invariant 1: ${name} was started in a Deny window.`;
  return beyondConcurrency(commit, own);
}

/** A cluster that has yet to get stable may be left to catch up, if the run would give it nothing else than that. */
export function isOnlyLate(commit: Commit, cluster: Cluster, group: string) {
  const { before, cursor, life, edition, tag, at } = commit;
  const stable = life.tags.get(cursor.stable);
  const isCanary = group === 'canary' && edition.terms.every(({ canaryFirst }) => canaryFirst);
  const had = before?.ledger.get(cluster.name)?.assignment?.revision;
  const relabelled = labellingsSince(cluster, 0).length > 1;
  if (!stable || isCanary || (had === cursor.stable && !relabelled)) return false;
  const images = imagesSince(commit, cluster, tag, at);
  return imagesSince(commit, cluster, stable, at).some((image) => images.includes(image));
}

/** The waves come from the cursor, so they are held against the labels of the clusters that have stayed put. */
export function misplaced(commit: Commit) {
  const { fleet, cursor, run, edition, at, stage } = commit;
  for (const cluster of fleet.clusters.values()) {
    const { name, stays, offlineUntil } = cluster;
    const stay = stays.at(-1) as Stay;
    const place = placeIn(stay, edition);
    if (!place || stay.from > Math.max(stage.time.start, at - STALE_VIEW_MS) || offlineUntil > 0) continue;
    const frozen = run.groups[cursor.ledger.get(name)?.inRun?.group ?? -1];
    if (frozen?.catchUp && isOnlyLate(commit, cluster, place.name)) continue;
    if (frozen?.name !== place.name || frozen.placement !== place.placement || frozen.catchUp)
      return `Invariant 1: ${name} is not in the wave of its group.`;
  }
  return undefined;
}
