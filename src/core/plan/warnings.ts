import { plural, someNames } from '../base/prose.ts';
import { matchesSelector } from '../base/selector.ts';
import { neverMet } from '../engine/index.ts';
import { weakening } from '../waves/gates.ts';
import { isLocal, whenZoneMatters, zoneOf } from '../waves/local-windows.ts';
import { rulesOf } from '../waves/strategy.ts';
import { unmanageableKinds } from '../works/defaults/agent-rights.ts';
import { movedResources } from '../works/handover.ts';
import { groupKind } from '../works/manifest.ts';
import { changeByGroup } from './cluster-groups.ts';
import { refusedEdits } from './immutable/refused-edits.ts';
import { leftWithoutReplicas, objectsOf, worksOf } from './objects.ts';
import type { Warning, WarningCode } from './plan.ts';
import { notUndone } from './policies.ts';
import { changeOf, knownClusters, type RolloutChange, selectedClusters, startsRun } from './rollout-change.ts';
import { weakerStrategy } from './weaker-strategy.ts';

/** `selected` is the clusters that the Placements select today. */
type Rule = (change: RolloutChange, selected: ReadonlySet<string>) => string[];

const ifAny = (names: readonly string[], message: (listed: string, all: readonly string[]) => string): string[] =>
  names.length > 0 ? [message(someNames(names), names)] : [];

const weakenedGate: Rule = ({ before, after }) => {
  const how = before?.revision && weakening(before.spec, after.spec);
  return how ? [`It ${how}. After the merge, the change waits for one of the previous approvers.`] : [];
};

const weakenedStrategy: Rule = ({ before, after, fleet }) => {
  const ways = before?.revision ? weakerStrategy(before.spec, after.spec, fleet) : [];
  return ways.length > 0 ? [`The strategy is weaker: ${ways.join('; ')}.`] : [];
};

const noDeadline: Rule = ({ after }) =>
  ifAny(
    after.spec.placements
      .filter(({ strategy }) => !Number.isFinite(rulesOf(strategy).deadlineMs))
      .map(({ name }) => name),
    (names) => `The progressDeadline for ${names} is None, so a cluster that never answers holds the run for ever.`,
  );

const changedJob: Rule = (change) => refusedEdits(change, (id) => groupKind(id) === 'batch/Job');

const immutableField: Rule = (change) => refusedEdits(change, (id) => groupKind(id) !== 'batch/Job');

const movedObject: Rule = ({ from, to }) => {
  const [before, after] = [worksOf(from), worksOf(to)];
  const moved = before && after ? movedResources(before, after).map(({ resource }) => resource) : [];
  return ifAny(moved, (names) => `${names} moves to another step. It is handed over, not deleted.`);
};

const agentRights: Rule = ({ to }) =>
  ifAny(
    unmanageableKinds([...objectsOf(to).values()].map(({ manifest }) => manifest)),
    (_, all) =>
      `A default klusterlet may not manage ${all.join(', ')}. Unless your clusters' agents have been given that right, set grantAgent: true.`,
  );

const emptyGroup: Rule = ({ after, fleet, editedPlacements }) =>
  after.spec.placements.flatMap(({ name: placement }) => {
    const view = fleet?.placements.get(placement);
    if (!view?.ready || editedPlacements.includes(placement)) return [];
    const empty = view.declaredGroups
      .filter(({ name, offline }) => name && offline.length === 0 && !view.groups.some((group) => group.name === name))
      .map(({ name }) => `"${name}"`);
    const ungrouped = view.groups.flatMap(({ name, clusters }) => (name === '' ? clusters : []));
    const rest = ungrouped.length > 0 ? ` No declared group matches ${someNames(ungrouped)}, which will go last.` : '';
    return ifAny(
      empty,
      (names) =>
        `Group ${names} of Placement ${placement} has no cluster, so its wave is skipped.${rest} Check its selector.`,
    );
  });

const unmetDependency: Rule = ({ unmetDependencies }) => unmetDependencies.map(neverMet);

const autoscaledReplicas: Rule = ({ from, to }) =>
  ifAny(
    leftWithoutReplicas(from, to),
    (names) =>
      `${names} is left with neither replicas nor an autoscaler in this rollout, so it goes to one replica. Give it one of them.`,
  );

const offlineClusters: Rule = ({ fleet, view }, selected) => {
  const declared = [...(fleet?.placements.values() ?? [])].flatMap((each) => (each.ready ? each.declaredGroups : []));
  const members = new Set([
    ...selected,
    ...(view?.run ? knownClusters(view) : declared.flatMap(({ offline }) => offline)),
  ]);
  const offline = [...members].filter((name) => fleet?.clusters.get(name)?.offline);
  return ifAny(offline, (names) => `Offline now: ${names}. An offline cluster cannot pass its wave until it returns.`);
};

const unknownTimeZone: Rule = ({ after, fleet, freeze, now }, selected) => {
  const windows = [...freeze, ...after.spec.windows].filter(
    (window) => isLocal(window) && now < whenZoneMatters(window).to,
  );
  const lacking = [...(windows.length > 0 ? selected : [])].flatMap((name) => {
    const facts = fleet?.clusters.get(name);
    const zones = windows.flatMap((window) =>
      facts && matchesSelector(window.clusterSelector ?? {}, facts.labels) ? zoneOf(window, facts) : [],
    );
    return zones.flatMap((zone) => ('problem' in zone ? { name, ...zone } : [])).slice(0, 1);
  });
  return ifAny(
    lacking.map(({ name }) => name),
    (names) => `These clusters will be deferred: ${names}. ${lacking[0]?.name}: ${lacking[0]?.problem}`,
  );
};

const leavingClusters: Rule = ({ after, fleet, view }, selected) => {
  if (!fleet || after.spec.upgrade || [...fleet.placements.values()].some(({ ready }) => !ready)) return [];
  const leaving = knownClusters(view).filter((name) => !selected.has(name) && !fleet.clusters.get(name)?.offline);
  return ifAny(
    leaving,
    (names) =>
      `Its placements do not select ${plural(leaving.length, 'cluster')} that it is on, where the workload will be deleted once someone approves that: ${names}.`,
  );
};

const supersedes: Rule = (change) => {
  const { view, after } = change;
  const kind = changeOf(change);
  if (!startsRun(kind) || (after.spec.promoteFrom && kind === 'revision' && change.upstreamChanges)) return [];
  const waits = view?.run?.phase === 'running' && after.spec.onNewRevision === 'Queue';
  return [waits ? undefined : view?.run, view?.queued].flatMap((run) =>
    run?.status === 'Progressing' && run.kind !== 'rollback' && run.revision !== after.revision
      ? [`The merge supersedes run ${run.number}, of commit ${run.change.commit.slice(0, 7)}. ${run.message}`]
      : [],
  );
};

const liveReplicaSet: Rule = ({ rollout, liveReplicaSet: live }) =>
  live
    ? [
        `The hub has a ManifestWorkReplicaSet ${rollout}, whose works would fight with these. Take over from it with "rollwave adopt".`,
      ]
    : [];

const RULES: [WarningCode, Rule][] = [
  ['WeakenedGate', weakenedGate],
  ['WeakenedStrategy', weakenedStrategy],
  ['LeavingClusters', leavingClusters],
  ['EmptyGroup', emptyGroup],
  ['UnmetDependency', unmetDependency],
  ['LiveReplicaSet', liveReplicaSet],
  ['Supersedes', supersedes],
  ['ChangedJob', changedJob],
  ['ImmutableField', immutableField],
  ['NotUndone', notUndone],
  ['AgentRights', agentRights],
  ['AutoscaledReplicas', autoscaledReplicas],
  ['OfflineClusters', offlineClusters],
  ['UnknownTimeZone', unknownTimeZone],
  ['NoDeadline', noDeadline],
  ['MovedObject', movedObject],
];
const FOR_REMOVAL: readonly WarningCode[] = ['Supersedes', 'OfflineClusters'];

export function warningsFor(change: RolloutChange): Warning[] {
  const selected = new Set(selectedClusters(change.fleet).map(({ name }) => name));
  const groups = changeByGroup(change);
  const messages = (rule: Rule): string[] => [...new Set(groups.flatMap((group) => rule(group, selected)))];
  return RULES.filter(([code]) => change.after.revision !== null || FOR_REMOVAL.includes(code)).flatMap(
    ([code, rule]) => messages(rule).map((message) => ({ code, message, at: change.at })),
  );
}
