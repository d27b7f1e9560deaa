import { isDeepStrictEqual } from 'node:util';
import { matchesSelector } from '../../src/core/base/selector.ts';
import type { Behaviour } from '../../src/sandbox/hub/agent-status.ts';
import type { StoredObject } from '../../src/sandbox/hub/objects.ts';
import { SandboxHub } from '../../src/sandbox/hub/sandbox-hub.ts';
import { tagOf } from '../support/config-files.ts';
import { GROUPS, type Layout, partsOf, placementDocument, RINGS, ZONES } from './repo.ts';
import type { Stage } from './stage.ts';

export type PlacementSpec = ReturnType<typeof placementDocument>['spec'];

/** A span of time in which the hub's Placements said the same of a cluster's labels. */
export interface Stay {
  from: number;
  to: number;
  /** By Placement that selects it, the name of its group. */
  groups: Record<string, string>;
}

/** The labels that decide no membership, and when the cluster lost them. */
export interface Labelling {
  ring?: string;
  tz?: string;
  to: number;
}

/** What one cluster has of one rollout. */
export interface Copy {
  /** By part: the work's image, and what its agent has said of it. An `altered` spec is no revision's own. */
  works: Map<string, { tag: string; altered: boolean; answer?: Behaviour }>;
  /** Each part that has ever been healthy, as `<part> <tag>`. */
  healthyParts: Set<string>;
  /** By tag, since the cluster was last given it. */
  reports: Map<string, { firstHealthyAt?: number; everFailed?: boolean; failingSince?: number }>;
}

/** What is really so of one cluster, as opposed to what Rollwave believes. */
export interface Cluster {
  name: string;
  /** The value of its label `group`. */
  group: string;
  /** The value of its label `zone`, which never changes. */
  zone: string;
  /** The placements that its labels ask for. */
  placements: string[];
  stays: Stay[];
  labellings: Labelling[];
  movedAt: number;
  offlineSince: number;
  /** Infinite while it is offline. */
  offlineUntil: number;
  refusedAt: number;
  mood?: Behaviour;
  /** Someone has edited one of its works on the hub. */
  edited?: true;
  copies: Map<string, Copy>;
  /** The work that its agent took up last. */
  busyWith?: string;
}

const RESYNC_MS = 6 * 60_000;
export const NEVER = Number.POSITIVE_INFINITY;
const isFailure = (answer: Behaviour | undefined) => answer === 'degraded' || answer === 'rejected';

export function parseWorkName(name: string) {
  const [, rollout = '', part = ''] = name.split('.');
  return { rollout, part };
}

export function copyOf({ copies }: Cluster, rollout: string) {
  const copy: Copy = copies.get(rollout) ?? { works: new Map(), healthyParts: new Set(), reports: new Map() };
  copies.set(rollout, copy);
  return copy;
}

function labelsOf({ placements, group, zone, labellings }: Cluster) {
  const { ring, tz } = labellings.at(-1) as Labelling;
  const memberships = Object.fromEntries(placements.map((name) => [`in-${name}`, 'yes']));
  return { ...memberships, group, zone, ...(ring && { ring }), ...(tz && { tz }) };
}

/** The name of the cluster's group, if the Placement selects it. Being offline does not count. */
export function groupUnder({ predicates, decisionStrategy }: PlacementSpec, cluster: Cluster) {
  const labels = labelsOf(cluster);
  if (!predicates.some((it) => matchesSelector(it.requiredClusterSelector.labelSelector, labels))) return undefined;
  const { decisionGroups } = decisionStrategy.groupStrategy;
  return decisionGroups.find((it) => matchesSelector(it.groupClusterSelector.labelSelector, labels))?.groupName ?? '';
}

/** The hub and its clusters, with a record of all that they did. */
export class Fleet {
  readonly hub;
  readonly clusters = new Map<string, Cluster>();
  /** Hears of each object that an agent deletes, and of the work for which it does so. */
  onDeleted: (cluster: Cluster, object: string, work: string) => void = () => undefined;
  /** Hears of each change to a cluster's labels. */
  onMoved: (cluster: Cluster) => void = () => undefined;
  readonly #stage: Stage;
  readonly #placements: Map<string, PlacementSpec>;
  /** While an agent catches up, the one work that it looks at. */
  #onlyWork: string | undefined;

  constructor(stage: Stage, layout: Layout) {
    const { dice, time, world } = stage;
    this.#stage = stage;
    this.#placements = new Map(layout.placements.map((name) => [name, placementDocument(layout, name).spec]));
    this.hub = new SandboxHub({
      clock: time,
      agentDelayMs: () => dice.pick([300, 1_000, 1_000, 4_000]),
      behaviour: (name, work) => this.#answer(name, work),
    });
    this.hub.onWrite(({ kind, name, after }) => {
      if (kind !== 'Placement' || !after) return;
      this.#placements.set(name, after.spec as PlacementSpec);
      for (const cluster of this.clusters.values()) this.#noteStay(cluster);
    });
    const sizes = {
      plain: [3, 3, 4, 4, 5, 6],
      reshaped: [4, 5, 6, 7, 7, 8],
      shared: [3, 3, 4, 4, 5],
      retail: [3, 4, 4, 5, 5, 6],
      promoted: [3, 3, 4, 5],
    };
    for (let count: number = dice.pick(sizes[world]); count > 0; count--) this.add();
    void this.#resync();
  }

  /** OCM's agent applies every work again now and then, which undoes what a late create has overwritten. */
  async #resync() {
    while (true) {
      await this.#stage.time.sleep(RESYNC_MS);
      this.hub.resync();
    }
  }

  /** The first clusters give each group, and the second placement, a member. */
  add() {
    const { dice, isRetail } = this.#stage;
    const ring = this.clusters.size === 0 ? undefined : RINGS[(this.clusters.size - 1) % RINGS.length];
    const cluster: Cluster = {
      ...{ name: `c${this.clusters.size}`, group: '', placements: [], stays: [], copies: new Map() },
      labellings: [{ ...(isRetail && { ring, tz: dice.pick(Object.keys(ZONES)) }), to: NEVER }],
      zone: this.clusters.size % 2 === 0 ? 'south' : 'north',
      ...{ movedAt: 0, offlineSince: NEVER, offlineUntil: 0, refusedAt: 0 },
    };
    this.clusters.set(cluster.name, cluster);
    this.hub.cluster(cluster.name).onChange = ({ name }, object) => {
      if (!object) this.onDeleted(cluster, name, cluster.busyWith ?? '');
    };
    this.place(cluster);
    return cluster;
  }

  place(cluster: Cluster) {
    const { dice } = this.#stage;
    const at = [...this.clusters.values()].indexOf(cluster);
    const both = at === 2 || (at > 2 && dice.chance(0.3));
    this.move(cluster, GROUPS[at] ?? dice.pick([...GROUPS, '']), [...this.#placements.keys()].slice(0, both ? 2 : 1));
  }

  move(cluster: Cluster, group: string, placements: string[]) {
    const now = this.#stage.time.now();
    Object.assign(cluster, { group, placements, movedAt: now > this.#stage.time.start ? now : 0 });
    this.#stage.log(`${cluster.name} is labelled for [${placements}] as "${group}"`);
    this.#noteStay(cluster);
    this.hub.addCluster(cluster.name, labelsOf(cluster));
    this.onMoved(cluster);
  }

  relabel(cluster: Cluster, changes: Omit<Labelling, 'to'>) {
    const last = cluster.labellings.at(-1) as Labelling;
    const next = { ...last, ...changes };
    cluster.labellings.push(next);
    last.to = this.#stage.time.now();
    this.#stage.note('cluster relabelled', `${cluster.name} ring=${next.ring} tz=${next.tz}`);
    this.hub.addCluster(cluster.name, labelsOf(cluster));
  }

  /** Someone changes the spec of one of the cluster's works, and leaves its image alone. */
  editWork(cluster: Cluster) {
    const { name, deletionTimestamp } =
      this.#stage.dice.pick(this.hub.list('ManifestWork', cluster.name))?.metadata ?? {};
    if (!name || deletionTimestamp) return;
    const { rollout, part } = parseWorkName(name);
    this.#stage.note('work edited', `${cluster.name} ${name}`, rollout);
    cluster.edited = true;
    this.hub.edit('ManifestWork', cluster.name, name, ({ spec }) => {
      const [first] = (spec as { workload: { manifests: { spec: object }[] } }).workload.manifests;
      Object.assign(first?.spec ?? {}, { replicas: 9 });
    });
    const held = copyOf(cluster, rollout).works.get(part);
    if (held) held.altered = true;
  }

  #noteStay(cluster: Cluster) {
    const found = [...this.#placements].map(([name, spec]) => [name, groupUnder(spec, cluster)]);
    const groups = Object.fromEntries(found.filter(([, group]) => group !== undefined));
    const [last, now] = [cluster.stays.at(-1), this.#stage.time.now()];
    if (isDeepStrictEqual(groups, last?.groups)) return;
    if (last) last.to = now;
    cluster.stays.push({ from: now, to: NEVER, groups });
    this.#stage.log(`${cluster.name} is in [${Object.entries(groups).map((each) => each.join('/'))}]`);
  }

  setOffline(cluster: Cluster, offline: boolean) {
    if (offline === (cluster.offlineUntil === NEVER)) return;
    const now = this.#stage.time.now();
    Object.assign(cluster, { offlineSince: offline ? now : NEVER, offlineUntil: offline ? NEVER : now });
    this.#stage.log(`${cluster.name} is ${offline ? 'offline' : 'online'}`);
    this.#inAnyOrder(cluster, () => this.hub.setOffline(cluster.name, offline));
  }

  setMood(cluster: Cluster, mood: Behaviour | undefined) {
    cluster.mood = mood;
    this.#inAnyOrder(cluster);
  }

  /** Left to itself, the sandbox's agent would catch up with a cluster's works in the order of their names. */
  #inAnyOrder({ name }: Cluster, prepare?: () => void) {
    this.#onlyWork = '';
    prepare?.();
    for (const work of this.#stage.dice.shuffled(this.hub.list('ManifestWork', name))) {
      this.#onlyWork = work.metadata.name;
      this.hub.reevaluate(name);
    }
    this.#onlyWork = undefined;
  }

  /** A work's spec was written, or with no tag the work was deleted. */
  written(cluster: Cluster, work: string, tag: string | undefined, altered: boolean) {
    const { rollout, part } = parseWorkName(work);
    const { works, reports } = copyOf(cluster, rollout);
    // A late create of a part that a revision does not have takes nothing from what was said of that revision.
    const replaces = tag !== undefined && tag !== works.get(part)?.tag;
    for (const [known, report] of replaces ? reports : []) {
      if (known === tag) report.firstHealthyAt = undefined;
      else if (partsOf(known).includes(part)) reports.delete(known);
    }
    if (tag === undefined) works.delete(part);
    else works.set(part, { tag, altered });
  }

  #answer(name: string, work: StoredObject): Behaviour {
    if ((this.#onlyWork ?? work.metadata.name) !== work.metadata.name) return 'silent';
    const cluster = this.clusters.get(name) as Cluster;
    const tag = tagOf(work) ?? '';
    const answer = cluster.mood ?? (tag.includes('bad') ? 'degraded' : 'healthy');
    const { rollout, part } = parseWorkName(work.metadata.name);
    const { works, healthyParts, reports } = copyOf(cluster, rollout);
    const held = works.get(part);
    cluster.busyWith = work.metadata.name;
    if (!held || answer === 'silent' || work.metadata.deletionTimestamp) return answer;
    if (held.answer !== answer)
      this.#stage.log(`[${rollout}] ${name} says ${work.metadata.name} at ${tag} is ${answer}`);
    held.answer = answer;
    if (answer === 'healthy') healthyParts.add(`${part} ${tag}`);
    const answers = partsOf(tag)
      .map((each) => works.get(each))
      .map((each) => (each?.tag === tag ? each.answer : undefined));
    const report = reports.get(tag) ?? {};
    const now = this.#stage.time.now();
    if (answers.every((each) => each === 'healthy')) report.firstHealthyAt ??= now;
    report.failingSince = answers.some(isFailure) ? (report.failingSince ?? now) : undefined;
    report.everFailed ||= isFailure(answer);
    reports.set(tag, report);
    return answer;
  }
}
