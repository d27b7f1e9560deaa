import type { Group } from '../../../src/core/model/run.ts';
import type { Cluster } from '../fleet.ts';
import { finding } from './checks.ts';
import { type Commit, clustersOf, labellingsSince, reportOf } from './facts.ts';
import { isGated, passOf } from './holds.ts';
import type { Intent } from './life.ts';
import { hasPassedWithSpec } from './specs.ts';
import { isMandatory, standing, termsNow } from './waves.ts';

/** The cluster has passed with the run's spec, and no worker can have had a reason to doubt that. */
function isSurelyUnchanged(commit: Commit, cluster: Cluster) {
  const { before, run, tag } = commit;
  const { assignment, evidence } = before?.ledger.get(cluster.name) ?? {};
  const atRest = assignment?.confirmed && !assignment.drift && !assignment.steps && evidence?.passed;
  const untroubled = !reportOf(commit, cluster, tag).everFailed && !cluster.edited;
  return (
    atRest && untroubled && assignment.revision !== run.revision && hasPassedWithSpec(commit, cluster, tag, 'every')
  );
}

/** Call this for each cluster that a run starts with another spec. Only the first of them decides. */
function noteStandIn(commit: Commit, cluster: Cluster) {
  const { life, run, before, cursor, stage } = commit;
  if (life.standIns.has(run.number)) return;
  const position = cursor.ledger.get(cluster.name)?.inRun?.group ?? -1;
  const isFirst = (group: Group) => !group.catchUp && isMandatory(termsNow(commit, group), group);
  const canaries = run.groups.flatMap((group, at) => (isFirst(group) ? clustersOf(commit, at) : []));
  // A cluster that is only behind may get nothing but what is stable already.
  const old = before?.ledger.get(cluster.name);
  const behind = !old || old.needsStable || labellingsSince(cluster, 0).length > 1;
  const carried = canaries.length > 0 && canaries.every((canary) => isSurelyUnchanged(commit, canary));
  const standsIn = carried && !behind && !run.groups[position]?.catchUp;
  if (standsIn) stage.note('wave stands in', `${position}`, life.name);
  life.standIns.set(run.number, standsIn ? position : undefined);
}

/**
 * Judges a new intent. If the cluster has that spec already, the intent is no start, and is outside invariants 1, 2 and
 * 8. What would have been found is then kept for any write that changes the spec after all.
 */
export function judgeUnchanged(commit: Commit, cluster: Cluster, intent: Intent, judge: () => string | undefined) {
  const { life, run, cursor, at } = commit;
  const { name } = cluster;
  const entry = cursor.ledger.get(name);
  const started = run.kind === 'rollout' && run.phase === 'running' && entry?.inRun?.startedAt !== undefined;
  const unchanged = intent.tag !== undefined && hasPassedWithSpec(commit, cluster, intent.tag, 'some');
  const surely = unchanged && hasPassedWithSpec(commit, cluster, intent.tag ?? '', 'every');
  if (!surely) life.assignedAt.set(name, at);
  if (started && !surely) noteStandIn(commit, cluster);
  const violation = judge();
  if (!unchanged) return violation;
  life.late.delete(name);
  if (started && intent.tag === commit.tag && run.revision !== cursor.stable && isSurelyUnchanged(commit, cluster))
    return finding(
      'unchanged-left-alone',
      `${name} was started, although it has passed with the spec of ${commit.tag}.`,
    );
  if (violation && !/^Invariant [128]\b/.test(violation)) return violation;
  intent.ifSpecChanges = violation;
  intent.keepsSpec = surely;
  return undefined;
}

export function failedStandIn(commit: Commit) {
  const { life, run, before } = commit;
  const position = life.standIns.get(run.number) ?? -1;
  const group = run.groups[position];
  const known = before?.run?.number === run.number && before.run.groups[position]?.outcome;
  if (group?.outcome !== 'passed' || known) return undefined;
  const failed = clustersOf(commit, position).find(
    (each) => !['passed', 'excused'].includes(standing(commit, each, group)),
  );
  return failed && finding('stand-in-tolerates-none', `the first wave with a change passed without ${failed.name}.`);
}

export function notePassedOver(commit: Commit) {
  const { life, run, edition, stage } = commit;
  for (const [position, group] of run.kind === 'rollout' ? run.groups.entries() : []) {
    const pass = passOf(run.revision, group);
    if (group.outcome !== 'passed' || life.letThrough.has(pass) || life.passedOver.has(pass)) continue;
    const members = clustersOf(commit, position);
    const carried = members.length > 0 && members.every((cluster) => isSurelyUnchanged(commit, cluster));
    if (!carried || !isGated(edition, group)) continue;
    life.passedOver.add(pass);
    stage.note('gate passed over', group.name, life.name);
  }
}
