import type { Behaviour } from '../../src/sandbox/hub/agent-status.ts';
import type { Cluster } from './fleet.ts';
import type { Service } from './invocation.ts';
import { GROUPS } from './repo.ts';
import type { Cast } from './simulate.ts';

const MOODS = ['degraded', 'degraded', 'rejected', 'progressing', 'progressing', 'silent'] as const;
const MOST_CLUSTERS = 10;
/** A rollout at rest learns of a change to its clusters from the next tick. */
const NOTICED_WITHIN_MS = 30_000;
type Span = [shortestMs: number, longestMs: number];

/** What a storm does to the clusters and services. Whatever it breaks is mended later, at its end at the latest. */
export class Happenings {
  /** How many things have been begun that the storm has to last for. */
  pending = 0;
  readonly #cast: Cast;
  readonly #ends = new Set<() => void>();

  constructor(cast: Cast) {
    this.#cast = cast;
  }

  endAll() {
    for (const end of this.#ends) if (this.#ends.delete(end)) end();
  }

  later = (end: () => void, longestMs = 60_000, shortestMs = 2_000) => {
    const { time, dice } = this.#cast.stage;
    this.#ends.add(end);
    time.after(dice.between(shortestMs, longestMs), () => this.#ends.delete(end) && end());
  };

  soon = (span: Span, happen: () => void) => {
    const { time, dice } = this.#cast.stage;
    this.pending++;
    time.after(dice.between(...span), () => {
      happen();
      this.pending--;
    });
  };

  /** What matters only at one point of a run would seldom hit it by chance. */
  during = (kind: 'good' | 'bad', span: Span, happen: (rollout: string) => void) => () => {
    const { stage, authors } = this.#cast;
    const rollout = authors.release(kind);
    stage.time.after(stage.dice.between(...span), () => stage.stormy && happen(rollout));
  };

  outage = (service: Service) => () => {
    const { stage, deployment, fleet } = this.#cast;
    stage.note(`${service} outage`);
    deployment.down.add(service);
    if (service === 'hub') fleet.hub.dropWatches();
    this.later(() => deployment.down.delete(service) && stage.log(`${service} is back`));
  };

  breakFile = () => {
    this.#cast.authors.breakFile();
    this.later(() => this.#cast.authors.mend());
  };

  meddle = () => this.#cast.operators.meddle([...this.#cast.fleet.clusters.keys()]);

  offline = () => {
    const { fleet } = this.#cast;
    const cluster = this.#anyCluster('cluster offline');
    fleet.setOffline(cluster, true);
    this.later(() => fleet.setOffline(cluster, false), 120_000);
  };

  flap = (cluster = this.#anyCluster('cluster flaps'), mood: Behaviour = this.#cast.stage.dice.pick(MOODS)) => {
    const { fleet, stage } = this.#cast;
    fleet.setMood(cluster, mood);
    this.later(() => fleet.setMood(cluster, undefined), stage.dice.pick([6_000, 60_000, 60_000]));
  };

  /** The canary fails just as the next wave begins. */
  relapse = () => {
    const { fleet, stage } = this.#cast;
    const stop = fleet.hub.onWrite(({ kind, namespace }) => {
      if (kind !== 'ManifestWork' || namespace !== 'c1') return;
      stop();
      stage.time.after(1, () => this.flap(fleet.clusters.get('c0'), 'degraded'));
    });
  };

  refuse = () => {
    const { fleet, stage } = this.#cast;
    const cluster = this.#anyCluster('hub refuses writes');
    cluster.refusedAt = stage.time.now();
    fleet.hub.refuseWrites(cluster.name, 'Not now.');
    this.later(() => fleet.hub.refuseWrites(cluster.name));
  };

  join = () => {
    for (let count = this.#cast.stage.dice.pick([1, 1, 1, 1, 4]); count > 0; count--) this.#add();
  };

  leave = () => {
    const { fleet, stage } = this.#cast;
    for (let count = stage.dice.pick([1, 1, 1, 8]); count > 0; count--) {
      const cluster = this.#anyCluster('cluster leaves');
      fleet.move(cluster, '', []);
      if (stage.dice.chance(0.6)) this.later(() => fleet.place(cluster));
    }
  };

  regroup = () => {
    const cluster = this.#anyCluster('cluster regrouped');
    this.#cast.fleet.move(cluster, this.#cast.stage.dice.pick(GROUPS), cluster.placements);
  };

  /** Clusters are relabelled out of their placements one at a time, so that no single look shows a large loss. */
  drain = () => {
    const { fleet, stage } = this.#cast;
    const apartMs = stage.dice.pick([2_500, 6_000, 12_000, 20_000]);
    const leaving = [...fleet.clusters.values()].slice(1).slice(-stage.dice.between(4, 6)).reverse();
    stage.note('slow drain', leaving.map(({ name }) => name).join());
    for (const [turn, cluster] of leaving.entries())
      this.soon([turn * apartMs, turn * apartMs], () => fleet.move(cluster, '', []));
    this.#lastFor(leaving.length * apartMs + NOTICED_WITHIN_MS);
  };

  /** A release meets a fleet that is offline but for one cluster of each group. The rest return together, and may fail. */
  blackout = () => {
    const { fleet, stage, authors, reshaping, operators } = this.#cast;
    const dark = [...fleet.clusters.values()].slice(GROUPS.length);
    const name = reshaping.hurry();
    stage.note('most clusters offline');
    if (stage.dice.chance(0.7)) reshaping.dropTolerations();
    operators.approveWeakening();
    this.soon([15_000, 20_000], () => {
      for (const cluster of dark) fleet.setOffline(cluster, true);
      this.soon([5_000, 8_000], () => authors.release('good', name));
    });
    this.soon([45_000, 70_000], () => {
      const failing = stage.dice.chance(0.5);
      for (const cluster of dark) {
        if (failing) this.#failForLong(cluster);
        fleet.setOffline(cluster, false);
      }
    });
  };

  /** Clusters join one after another, and fail whatever they are given. */
  joinAndFail = () => {
    const { stage, reshaping, operators } = this.#cast;
    stage.note('new clusters fail');
    reshaping.hurry();
    operators.approveWeakening();
    for (const afterMs of [20_000, 60_000]) {
      this.soon([afterMs, afterMs], () => {
        const cluster = this.#add();
        if (cluster) this.#failForLong(cluster);
      });
    }
    this.#lastFor(60_000 + NOTICED_WITHIN_MS);
  };

  #lastFor(ms: number) {
    this.soon([ms, ms], () => undefined);
  }

  #failForLong(cluster: Cluster) {
    this.#cast.fleet.setMood(cluster, 'degraded');
    this.later(() => this.#cast.fleet.setMood(cluster, undefined), 120_000, 80_000);
  }

  #add() {
    const { fleet, stage } = this.#cast;
    const cluster = fleet.clusters.size < MOST_CLUSTERS ? fleet.add() : undefined;
    if (cluster) stage.note('cluster joins', cluster.name);
    return cluster;
  }

  #anyCluster(what: string) {
    const { fleet, stage } = this.#cast;
    const cluster = stage.dice.pick([...fleet.clusters.values()]);
    stage.note(what, cluster.name);
    return cluster;
  }
}
