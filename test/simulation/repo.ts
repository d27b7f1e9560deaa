import type { StrategyType } from '../../src/core/model/spec.ts';
import { asFiles, deployment, placement } from '../support/config-files.ts';

/** The values of a cluster's label `group`. At first each is also the name of the group that selects it. */
export const GROUPS = ['canary', 'east', 'west'];
/** A rollout that has both lists them in this order. */
export const PLACEMENTS = ['stores', 'edge'];
export const APPROVER = 'release-manager';
/** The rollout that `web` is promoted from. */
export const STAGING = 'staging';
/** The values of a cluster's label `ring`, by which hotfixes and pins select it. */
export const RINGS = ['red', 'green', 'blue'];
/** By the value of a cluster's label `tz`, the minutes by which its clocks are ahead of UTC in January. */
export const ZONES: Record<string, number> = { 'Europe.Berlin': 60, 'America.St_Johns': -210, 'Asia.Kathmandu': 345 };
export const DEFAULT_ZONE = 'Europe.Berlin';

/** One placement's strategy, in the oracle's own terms. Times are in ms. */
export interface Terms {
  placement: string;
  type: StrategyType;
  canaryFirst: boolean;
  soak: number;
  deadline: number;
  maxFailures: number | '50%';
  maxConcurrency: number;
  onFailure: 'Halt' | 'AbortAll' | 'AbortWave';
  gated: string[];
  defers: boolean;
}

export interface Deny {
  from: number;
  to: number;
  groups?: readonly string[];
  /** It binds only the clusters that have this label. */
  zone?: string;
}

/** A window in each cluster's own time, which begins at every minute that `everyMinutes` divides. */
export interface LocalWindow {
  kind: 'Allow' | 'Deny';
  everyMinutes: number;
  lasts: number;
  /** A cluster without the label is in `DEFAULT_ZONE`. */
  hasDefault: boolean;
}

/** It has either `cluster` or `ring`. */
export interface Pin {
  cluster?: string;
  ring?: string;
  until?: number;
  /** A whole hash. */
  revision?: string;
  /** It names a cluster or a revision that has never existed. */
  wrong?: true;
}

/** What the Placements say. They all declare the same groups. */
export interface Layout {
  placements: string[];
  tolerant: boolean;
  groupSize: number | '100%';
  groups: { name: string; label: string }[];
  /** `stores` does not select the clusters that have this label. */
  excluded?: string;
}

/** All of a rollout's document but its workload. */
export interface Edition {
  number: number;
  rollout: string;
  /** The position of its merge. */
  order: number;
  mergedAt: number;
  terms: Terms[];
  queue: boolean;
  deny?: Deny;
  dependsOn: string[];
  promoteFrom?: string;
  pins?: Pin[];
  local?: LocalWindow;
  /** The groups that it was written for. */
  groups: Layout['groups'];
}

/** A tag stands for a revision, and says whether it is bad and whether it has steps. */
export interface Workload {
  tag: string;
  /** Names the Deployments, which keep their names when the rollout is renamed. */
  app: string;
  /** The version of each ConfigMap. These are the objects that move between rollouts. */
  maps: Record<string, number>;
  /** A hotfix keeps the image of an earlier workload, and overrides it for some rings. Any other has its tag as its image. */
  hotfix?: { base: string; images: Record<string, string> };
}

export interface Rollout {
  workload: Workload;
  edition: Edition;
  approvers: string[];
  removed: boolean;
}

/** The whole repo at one commit. */
export interface Tree {
  rollouts: Record<string, Rollout>;
  layout: Layout;
  historyLimit: number;
  freeze?: Deny;
  /** The rollout whose file is broken, or `other` for a file of no rollout. */
  broken?: string;
}
export type Merge = Tree & { commit: string; pullRequest: number; at: number };

/** The names of a revision's works after the rollout's own, in the order in which they are written. */
export const partsOf = (tag: string) => (tag.includes('steps') ? ['base', 'app'] : ['']);
export const keyOf = (name: string) => `apps/${name}`;
export const nameOf = (key: string) => key.slice('apps/'.length);
/** A renamed group keeps its first word, as in `east-2`. */
export const stemOf = (group: string) => group.replace(/-\d+$/, '');
export const placementsOf = ({ terms }: Edition) => terms.map((each) => each.placement);
export const termsFor = ({ terms }: Edition, name: string) => terms.find((each) => each.placement === name);
export const liveIn = ({ rollouts }: Tree) => Object.entries(rollouts).filter(([, { removed }]) => !removed);

/** The tag of the image that a workload gives to a cluster of this ring. */
export const imageOf = ({ tag, hotfix }: Workload, ring = '') => hotfix?.images[ring] ?? hotfix?.base ?? tag;

/** By name, the content of each object of a workload. */
export function objectsOf({ tag, app, maps }: Workload): Record<string, string | number> {
  return { [app]: tag, ...(partsOf(tag).length > 1 && { [`${app}-app`]: tag }), ...maps };
}

/** An object to which two workloads give different content, if there is one. */
export function clashOf(one: Workload, other: Workload) {
  const [ours, theirs] = [objectsOf(one), objectsOf(other)];
  return Object.keys(ours).find((name) => name in theirs && ours[name] !== theirs[name]);
}

export function placementDocument({ groups, tolerant, groupSize, excluded }: Layout, name: string) {
  const labels = groups.map(({ label }) => label);
  const document = placement(labels, { name, tolerant, clustersPerDecisionGroup: groupSize });
  const { predicates, decisionStrategy } = document.spec;
  for (const [at, group] of decisionStrategy.groupStrategy.decisionGroups.entries())
    group.groupName = groups[at]?.name ?? '';
  const matchExpressions = [{ key: 'group', operator: 'NotIn', values: [excluded] }];
  for (const { requiredClusterSelector } of excluded && name === 'stores' ? predicates : [])
    Object.assign(requiredClusterSelector.labelSelector, { matchExpressions });
  return document;
}

function strategyOf({ type, canaryFirst, soak, deadline, maxFailures, maxConcurrency, ...added }: Terms) {
  const mandatoryDecisionGroups = canaryFirst ? [{ groupName: 'canary' }] : [];
  const block = {
    progressDeadline: `${deadline}ms`,
    ...(type !== 'All' && { minSuccessTime: `${soak}ms`, maxFailures, mandatoryDecisionGroups }),
    ...(type === 'Progressive' && { maxConcurrency }),
  };
  return {
    type,
    [type.replace(/^./, (first) => first.toLowerCase())]: block,
    failureStrategy: added.onFailure,
    requireApproval: added.gated,
    offline: added.defers ? 'Defer' : 'Wait',
  };
}

const API_VERSION = 'rollwave.dev/v1alpha1';
const iso = (at: number) => new Date(at).toISOString();
const windowOf = ({ from, to, groups, zone }: Deny) => ({
  kind: 'Deny',
  from: iso(from),
  to: iso(to),
  groups,
  clusterSelector: zone && { matchLabels: { zone } },
});

const localWindowOf = ({ kind, everyMinutes, lasts, hasDefault }: LocalWindow) => ({
  kind,
  schedule: `*/${everyMinutes} * * * *`,
  duration: `${lasts}ms`,
  timeZone: `\${cluster.labels.tz${hasDefault ? `:-${DEFAULT_ZONE}` : ''}}`,
});

const pinOf = ({ cluster, ring, until, revision }: Pin) => ({
  clusters: cluster && [cluster],
  clusterSelector: ring && { matchLabels: { ring } },
  reason: 'Stocktaking',
  until: until && iso(until),
  revision: revision?.slice(0, 7),
});

function overridesOf({ tag, app, hotfix }: Workload) {
  const names = partsOf(tag).length > 1 ? [app, `${app}-app`] : [app];
  return Object.entries(hotfix?.images ?? {}).map(([ring, image]) => ({
    clusterSelector: { matchLabels: { ring } },
    patches: names.map((name) => ({
      target: { kind: 'Deployment', name },
      patch: { spec: { template: { spec: deployment(image, name).spec.template.spec } } },
    })),
  }));
}

function rolloutFiles(name: string, { workload, edition, approvers }: Rollout, historyLimit: number) {
  const { tag, app, maps } = workload;
  const { number, terms, queue, deny, dependsOn, promoteFrom, pins, local } = edition;
  const configMaps = Object.entries(maps).map(([map, version]) => [
    `${map}.json`,
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: map, namespace: 'shop' }, data: { v: `${version}` } },
  ]);
  const manifests = ['./base.json', ...configMaps.map(([file]) => `./${file}`)];
  const steps = [
    { name: 'base', manifests },
    { name: 'app', manifests: ['./app.json'] },
  ];
  const stepped = partsOf(tag).length > 1;
  const spec = {
    ...(stepped ? { steps, ordered: true } : { manifests }),
    placementRefs: terms.map((each) => ({ name: each.placement, rolloutStrategy: strategyOf(each) })),
    onNewRevision: queue ? 'Queue' : 'Supersede',
    revisionHistoryLimit: historyLimit,
    approvers,
    dependsOn,
    promoteFrom,
    pins: pins?.map(pinOf),
    overrides: workload.hotfix && overridesOf(workload),
    // The first is long past. It lets the oracle tell which edition a cursor goes by.
    windows: [
      { kind: 'Deny', to: iso(0), reason: String(number) },
      ...(deny ? [windowOf(deny)] : []),
      ...(local ? [localWindowOf(local)] : []),
    ],
  };
  return [
    [
      'rollout.json',
      { apiVersion: API_VERSION, kind: 'ManifestWorkRollout', metadata: { name, namespace: 'apps' }, spec },
    ],
    ['base.json', deployment(imageOf(workload), app)],
    ...(stepped ? [['app.json', deployment(imageOf(workload), `${app}-app`)]] : []),
    ...configMaps,
  ].map(([file, content]) => [`rollouts/${name}/${file}`, content]);
}

export function filesOf(tree: Tree) {
  const { layout, freeze, broken, historyLimit } = tree;
  const freezeDocument = freeze && { apiVersion: API_VERSION, kind: 'Freeze', spec: { windows: [windowOf(freeze)] } };
  const brokenFile = broken === 'other' ? 'rollouts/other.yaml' : `rollouts/${broken}/rollout.json`;
  return asFiles({
    ...Object.fromEntries(layout.placements.map((name) => [`rollouts/${name}.json`, placementDocument(layout, name)])),
    ...Object.fromEntries(liveIn(tree).flatMap(([name, rollout]) => rolloutFiles(name, rollout, historyLimit))),
    ...(freezeDocument && { 'rollouts/freeze.json': freezeDocument }),
    ...(broken && { [brokenFile]: broken === 'other' ? 'kind: [' : '{ "kind": [' }),
  });
}
