import type { Authors } from './authors.ts';
import type { Fleet } from './fleet.ts';
import { imageOf, type Pin, partsOf, RINGS, STAGING, type Terms, ZONES } from './repo.ts';
import type { Stage } from './stage.ts';

type Kind = 'good' | 'bad';

export const STORES = 'web';

/** The routine work of a team with stores: promotions, hotfixes, pins and windows in local time. */
export class Retail {
  readonly #stage: Stage;
  readonly #authors: Authors;
  readonly #fleet: Fleet;
  readonly #stablesOf: (rollout: string) => string[];

  /** `stablesOf` gives the hashes that people would find in a rollout's history. */
  constructor(stage: Stage, authors: Authors, fleet: Fleet, stablesOf: (rollout: string) => string[]) {
    this.#stage = stage;
    this.#authors = authors;
    this.#fleet = fleet;
    this.#stablesOf = stablesOf;
  }

  /** One commit changes the workload of both rollouts, and may fail in either. */
  releaseBoth(inStaging: Kind, inStores: Kind) {
    const release = (name: string, kind: Kind) => ({ workload: this.#authors.next(name, kind), removed: false });
    this.#authors.merge('both', { [STAGING]: release(STAGING, inStaging), [STORES]: release(STORES, inStores) });
  }

  togglePromotion() {
    const { promoteFrom } = this.#authors.rollout(STORES).edition;
    const kind = promoteFrom ? 'promoteFrom removed' : 'promoteFrom added';
    this.#authors.edit(kind, STORES, { promoteFrom: promoteFrom ? undefined : STAGING });
  }

  /** Overrides the image for one ring, and keeps the overrides of the others. */
  hotfix(kind: Kind, ring: string = this.#stage.dice.pick(RINGS)) {
    const old = this.#authors.rollout(STORES).workload;
    const suffix = `-fix${kind === 'bad' ? '-bad' : ''}${partsOf(old.tag).length > 1 ? '-steps' : ''}`;
    const workload = this.#authors.workload(old.app, old.maps, suffix);
    workload.hotfix = { base: imageOf(old), images: { ...old.hotfix?.images, [ring]: workload.tag } };
    this.#authors.merge('hotfix', { [STORES]: { workload, removed: false } });
  }

  /** A canary and then one group after another, with some failures to spare. */
  useWaves(changes: Partial<Terms> = {}) {
    const { edition } = this.#authors.rollout(STORES);
    const terms = edition.terms.map((each): Terms => {
      const canaryFirst = each.placement === 'stores';
      const type = each.type === 'ManualPerGroup' ? each.type : 'ProgressivePerGroup';
      return { ...each, type, canaryFirst, soak: 0, maxFailures: 1, ...changes };
    });
    this.#authors.edit('strategy', STORES, { terms, deny: undefined });
  }

  pin(revision: 'kept' | 'earlier' = this.#stage.dice.pick(['kept', 'earlier']), target = this.#anyTarget()) {
    const { dice, time } = this.#stage;
    const stables = this.#stablesOf(STORES);
    this.#addPin('pin', {
      ...target,
      until: dice.chance(0.4) ? time.now() + dice.between(10, 90) * 1000 : undefined,
      revision: revision === 'earlier' ? dice.pick([...stables.slice(-3), ...stables.slice(-2, -1)]) : undefined,
    });
  }

  pinWrongly() {
    const pin = this.#stage.dice.pick([{ cluster: 'c99' }, { cluster: 'c1', revision: 'fffffff' }]);
    this.#addPin('wrong pin', { ...pin, wrong: true });
  }

  /** Takes out the wrong pins, or else the oldest. The pins of a removed rollout can be edited only by bringing it back. */
  unpin(name = STORES) {
    const { edition, removed } = this.#authors.rollout(name);
    const { pins = [] } = edition;
    if (pins.length === 0 || removed) return;
    const kept = pins.some(({ wrong }) => wrong) ? pins.filter(({ wrong }) => !wrong) : pins.slice(1);
    this.#authors.edit('unpin', name, { pins: kept.length > 0 ? kept : undefined });
  }

  useLocalTime() {
    const { dice } = this.#stage;
    const [kind, everyMinutes] = [dice.pick(['Allow', 'Allow', 'Deny']), dice.pick([2, 2, 4])];
    const local = {
      kind,
      everyMinutes,
      lasts: dice.between(15, 40) * everyMinutes * 1000,
      hasDefault: dice.chance(0.2),
    };
    this.#authors.edit('local window', STORES, { local });
  }

  changeRing(cluster = this.anyCluster(), ring = this.#stage.dice.pick([...RINGS, undefined])) {
    this.#fleet.relabel(cluster, { ring });
  }

  changeZone() {
    this.#fleet.relabel(this.anyCluster(), { tz: this.#stage.dice.pick(Object.keys(ZONES)) });
  }

  loseZone() {
    this.#stage.note('zone missing or wrong');
    this.#fleet.relabel(this.anyCluster(), { tz: this.#stage.dice.pick([undefined, 'Mars.Olympus']) });
  }

  mendZones() {
    for (const cluster of this.#stage.isRetail ? this.#fleet.clusters.values() : [])
      if (!((cluster.labellings.at(-1)?.tz ?? '') in ZONES))
        this.#fleet.relabel(cluster, { tz: this.#stage.dice.pick(Object.keys(ZONES)) });
  }

  anyCluster() {
    return this.#stage.dice.pick([...this.#fleet.clusters.values()]);
  }

  #anyTarget(): Pin {
    const { dice } = this.#stage;
    return dice.chance(0.6) ? { cluster: this.anyCluster().name } : { ring: dice.pick(RINGS) };
  }

  #addPin(kind: string, pin: Pin) {
    this.#authors.edit(kind, STORES, { pins: [...(this.#authors.rollout(STORES).edition.pins ?? []), pin] });
  }
}
