import type { Behaviour } from '../../src/sandbox/hub/agent-status.ts';
import type { StoredObject } from '../../src/sandbox/hub/objects.ts';
import { SandboxHub } from '../../src/sandbox/hub/sandbox-hub.ts';
import { tagOf } from '../support/config-files.ts';
import { GROUPS, partsOf } from './authors.ts';
import type { Stage } from './stage.ts';

/** What is really so of one cluster, as opposed to what Rollwave believes. */
export interface Cluster {
  name: string;
  group: string;
  /** The placements that its labels ask for. It belongs to the last. */
  placements: string[];
  /** The spans in which it was in none. */
  away: { from: number; to: number }[];
  movedAt: number;
  /** Infinite while it is offline. */
  offlineUntil: number;
  refusedAt: number;
  mood?: Behaviour;
  /** By part: what its agent has said of the work as it now stands. */
  works: Map<string, { tag: string; answer?: Behaviour }>;
  /** Each part that has ever been healthy, as `<part> <tag>`. */
  healthyParts: Set<string>;
  /** By tag, since the cluster was last given it. */
  reports: Map<string, { firstHealthyAt?: number; everFailed?: boolean; failingSince?: number }>;
}

const RESYNC_MS = 6 * 60_000;
const NEVER = Number.POSITIVE_INFINITY;
export const partOf = ({ metadata }: StoredObject) => metadata.name.slice('apps.web.'.length);
const isFailure = (answer: Behaviour | undefined) => answer === 'degraded' || answer === 'rejected';

/** The hub and its clusters, with a record of all that they did. */
export class Fleet {
  readonly hub;
  readonly clusters = new Map<string, Cluster>();
  readonly #stage: Stage;
  readonly #placements: string[];

  constructor(stage: Stage, placements: string[]) {
    const { dice, time } = stage;
    this.#stage = stage;
    this.#placements = placements;
    this.hub = new SandboxHub({
      clock: time,
      agentDelayMs: () => dice.pick([300, 1_000, 1_000, 4_000]),
      behaviour: (name, work) => this.#answer(name, work),
    });
    for (let count = dice.pick([3, 3, 4, 4, 5, 6]); count > 0; count--) this.add();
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
    const at = this.clusters.size;
    const cluster: Cluster = {
      ...{ name: `c${at}`, group: '', placements: [], away: [], movedAt: 0, offlineUntil: 0, refusedAt: 0 },
      ...{ works: new Map(), healthyParts: new Set(), reports: new Map() },
    };
    this.clusters.set(cluster.name, cluster);
    this.place(cluster);
    return cluster;
  }

  place(cluster: Cluster) {
    const { dice } = this.#stage;
    const at = [...this.clusters.values()].indexOf(cluster);
    const both = at === 2 || (at > 2 && dice.chance(0.3));
    this.move(cluster, GROUPS[at] ?? dice.pick([...GROUPS, '']), this.#placements.slice(0, both ? 2 : 1));
  }

  move(cluster: Cluster, group: string, placements: string[]) {
    const now = this.#stage.time.now();
    const last = cluster.away.at(-1);
    if (placements.length > 0 && last?.to === NEVER) last.to = now;
    if (placements.length === 0 && last?.to !== NEVER) cluster.away.push({ from: now, to: NEVER });
    Object.assign(cluster, { group, placements, movedAt: now > this.#stage.time.start ? now : 0 });
    this.#stage.log(`${cluster.name} is in [${placements}] as "${group}"`);
    const labels = Object.fromEntries(placements.map((name) => [`in-${name}`, 'yes']));
    this.hub.addCluster(cluster.name, { ...labels, group });
  }

  setOffline(cluster: Cluster, offline: boolean) {
    if (offline === (cluster.offlineUntil === NEVER)) return;
    cluster.offlineUntil = offline ? NEVER : this.#stage.time.now();
    this.#stage.log(`${cluster.name} is ${offline ? 'offline' : 'online'}`);
    this.hub.setOffline(cluster.name, offline);
  }

  setMood(cluster: Cluster, mood: Behaviour | undefined) {
    cluster.mood = mood;
    this.hub.reevaluate(cluster.name);
  }

  /** A work's spec was written, or with no tag the work was deleted. */
  written(cluster: Cluster, part: string, tag: string | undefined) {
    // A late create of a part that a revision does not have takes nothing from what was said of that revision.
    const replaces = tag !== undefined && tag !== cluster.works.get(part)?.tag;
    for (const [known, report] of replaces ? cluster.reports : []) {
      if (known === tag) report.firstHealthyAt = undefined;
      else if (partsOf(known).includes(part)) cluster.reports.delete(known);
    }
    if (tag === undefined) cluster.works.delete(part);
    else cluster.works.set(part, { tag });
  }

  #answer(name: string, work: StoredObject): Behaviour {
    const cluster = this.clusters.get(name);
    const tag = tagOf(work) ?? '';
    const answer = cluster?.mood ?? (tag.includes('bad') ? 'degraded' : 'healthy');
    const held = cluster?.works.get(partOf(work));
    if (!cluster || !held || answer === 'silent' || work.metadata.deletionTimestamp) return answer;
    this.#stage.log(`${name} says ${work.metadata.name} at ${tag} is ${answer}`);
    held.answer = answer;
    if (answer === 'healthy') cluster.healthyParts.add(`${partOf(work)} ${tag}`);
    const answers = partsOf(tag)
      .map((part) => cluster.works.get(part))
      .map((each) => (each?.tag === tag ? each.answer : undefined));
    const report = cluster.reports.get(tag) ?? {};
    const now = this.#stage.time.now();
    if (answers.every((each) => each === 'healthy')) report.firstHealthyAt ??= now;
    report.failingSince = answers.some(isFailure) ? (report.failingSince ?? now) : undefined;
    report.everFailed ||= isFailure(answer);
    cluster.reports.set(tag, report);
    return answer;
  }
}
