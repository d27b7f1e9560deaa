import type { Authors } from './authors.ts';
import type { Asked } from './oracle/accepted.ts';
import { clashOf, liveIn, placementsOf, type Rollout, type Workload } from './repo.ts';
import type { Stage } from './stage.ts';

type Maps = Workload['maps'];
type Kind = 'good' | 'bad';

const MOST_NAMES = 5;
const without = (maps: Maps, gone: Maps) => Object.fromEntries(Object.entries(maps).filter(([map]) => !(map in gone)));

/** The merges that concern several rollouts. One that the repo has no rollouts or objects for does nothing. */
export class Sharing {
  readonly #stage: Stage;
  readonly #authors: Authors;
  #lastMove: { giver: string; receiver: string; maps: Maps } | undefined;

  constructor(stage: Stage, authors: Authors) {
    this.#stage = stage;
    this.#authors = authors;
  }

  /** Only a rollout that nothing depends on gets a dependency, so there is never a cycle. */
  depend() {
    const authors = this.#authors;
    const pair = this.#pair();
    const [first, second] = authors.names.filter((name) => pair?.includes(name));
    if (!first || !second || authors.names.some((name) => authors.rollout(name).edition.dependsOn.includes(second)))
      return;
    const edition = authors.edition({ ...authors.rollout(second).edition, dependsOn: [first] });
    const releases = this.#stage.dice.chance(0.7);
    const released = (name: string) => (releases ? { workload: authors.next(name, 'good') } : {});
    authors.merge('dependency', { [first]: released(first), [second]: { edition, ...released(second) } });
  }

  /** The new name may be one that the rollout had before, and may come with other gates and approvers. */
  rename(name = this.#authors.anyName()) {
    const authors = this.#authors;
    const { dice } = this.#stage;
    const { workload, edition } = authors.rollout(name);
    const former = Object.entries(authors.head.rollouts).find(
      ([other, it]) => other !== name && it.removed && it.workload.app === workload.app,
    );
    const next = former && dice.chance(0.5) ? former[0] : this.#newName(workload.app);
    if (!next) return;
    const renamed = authors.newRollout(next, workload, placementsOf(edition), dice.chance(0.5));
    if (dice.chance(0.6)) renamed.edition = authors.edition({ ...edition, rollout: next });
    const followers = liveIn(authors.head)
      .filter(([, other]) => other.edition.dependsOn.includes(name))
      .map(([other, it]) => [other, { edition: authors.edition({ ...it.edition, dependsOn: [next] }) }]);
    this.#merge('rename', { ...Object.fromEntries(followers), [name]: { removed: true }, [next]: renamed });
  }

  /** `kind` is that of the receiver's release. */
  move(kind: Kind) {
    const [giver, receiver] = this.#pair() ?? [];
    if (giver && receiver) this.#move('move', giver, receiver, this.#oneOf(giver), kind);
  }

  moveBack() {
    const { giver = '', receiver = '', maps = {} } = this.#lastMove ?? {};
    if (![giver, receiver].every((name) => this.#authors.names.includes(name))) return;
    const held = this.#mapsOf(receiver);
    this.#move('move back', receiver, giver, without(held, without(held, maps)), 'good');
  }

  split(kind: Kind) {
    const authors = this.#authors;
    const giver = authors.anyName();
    const [name, maps] = [this.#newName('part'), this.#oneOf(giver)];
    if (!name || Object.keys(maps).length === 0) return;
    const workload = authors.workload(name, maps, kind === 'bad' ? '-bad' : '');
    const placements = placementsOf(authors.rollout(giver).edition);
    this.#merge('split', {
      [giver]: this.#release(giver, without(this.#mapsOf(giver), maps)),
      [name]: authors.newRollout(name, workload, placements, this.#stage.dice.chance(0.5)),
    });
  }

  /** One rollout takes the ConfigMaps of another, which is removed. */
  absorb(kind: Kind) {
    const [giver, receiver] = this.#pair() ?? [];
    if (!giver || !receiver) return;
    const maps = { ...this.#mapsOf(receiver), ...this.#mapsOf(giver) };
    this.#merge('rollouts merged', { [giver]: { removed: true }, [receiver]: this.#release(receiver, maps, kind) });
  }

  /** Gives a second rollout an object too, with the same content or, to make a clash, with another. */
  share(content: 'same' | 'different') {
    const [owner, other] = this.#pair() ?? [];
    if (!owner || !other) return;
    const shared = content === 'same' ? this.#oneOf(owner) : this.#edited(this.#oneOf(owner));
    const change = this.#release(other, { ...this.#mapsOf(other), ...shared });
    this.#merge(content === 'same' ? 'object shared' : 'clash', { [other]: change });
  }

  dropObject(name = this.#authors.anyName()) {
    this.#merge('object dropped', { [name]: this.#release(name, without(this.#mapsOf(name), this.#oneOf(name))) });
  }

  /** Changes objects in every rollout that has them. */
  editObjects(maps = this.#oneOf(this.#authors.anyName())) {
    const edited = this.#edited(maps);
    const changes = this.#authors.names.flatMap((name) => {
      const own = this.#mapsOf(name);
      const after = { ...own, ...without(edited, without(edited, own)) };
      return Object.keys(maps).some((map) => map in own) ? [[name, this.#release(name, after)]] : [];
    });
    if (changes.length > 0) this.#merge('object edited', Object.fromEntries(changes));
  }

  moveAndEdit() {
    const [giver, receiver] = this.#pair() ?? [];
    if (giver && receiver) this.#move('changed move', giver, receiver, this.#edited(this.#oneOf(giver)), 'good');
  }

  trade() {
    const [one, other] = this.#pair() ?? [];
    if (!one || !other) return;
    const [gives, gets] = [this.#oneOf(one), this.#oneOf(other)];
    this.#merge('circular move', {
      [one]: this.#release(one, { ...without(this.#mapsOf(one), gives), ...gets }),
      [other]: this.#release(other, { ...without(this.#mapsOf(other), gets), ...gives }),
    });
  }

  /** Ends a difference between two rollouts that only the hub could show to be a clash. */
  mendClash() {
    const live = liveIn(this.#authors.head);
    for (const [at, [, one]] of live.entries()) {
      for (const [name, other] of live.slice(at + 1)) {
        const object = clashOf(one.workload, other.workload);
        if (object) return object in one.workload.maps ? this.editObjects({ [object]: 0 }) : this.#authors.remove(name);
      }
    }
  }

  /** Takes back what can get a commit refused: new objects, added Placements and dependencies. */
  takeBack(accepted: ReadonlyMap<string, Asked>) {
    const authors = this.#authors;
    const changes = Object.entries(authors.head.rollouts).map(([name, { workload, edition }]) => {
      const kept = accepted.get(name);
      const before = kept?.workload ? kept.edition : edition;
      const widened = placementsOf(edition).some((placement) => !placementsOf(before).includes(placement));
      const taken = { ...edition, terms: widened ? before.terms : edition.terms, dependsOn: [] };
      return [
        name,
        {
          ...{ workload: kept?.workload ?? workload, removed: !kept?.workload },
          edition: widened || edition.dependsOn.length > 0 ? authors.edition(taken) : edition,
        },
      ];
    });
    authors.merge('refusal taken back', Object.fromEntries(changes));
  }

  dropDependencies(name: string) {
    const edition = this.#authors.edition({ ...this.#authors.rollout(name).edition, dependsOn: [] });
    this.#authors.merge('dependency dropped', { [name]: { edition } });
  }

  #move(what: string, giver: string, receiver: string, maps: Maps, kind: Kind) {
    if (Object.keys(maps).length === 0) return;
    this.#lastMove = { giver, receiver, maps };
    this.#merge(what, {
      [giver]: this.#release(giver, without(this.#mapsOf(giver), maps)),
      [receiver]: this.#release(receiver, { ...this.#mapsOf(receiver), ...maps }, kind),
    });
  }

  #merge(kind: string, changes: Record<string, Partial<Rollout>>) {
    this.#authors.entangled = true;
    this.#authors.merge(kind, changes);
  }

  #release(name: string, maps: Maps, kind: Kind = 'good') {
    return { workload: this.#authors.next(name, kind, maps) };
  }

  #mapsOf(name: string) {
    return this.#authors.rollout(name).workload.maps;
  }

  #oneOf(name: string): Maps {
    const all = Object.entries(this.#mapsOf(name));
    return Object.fromEntries(all.length > 0 ? [this.#stage.dice.pick(all)] : []);
  }

  #edited(maps: Maps): Maps {
    return Object.fromEntries(Object.keys(maps).map((map) => [map, this.#authors.merges.length + 1]));
  }

  #pair() {
    const { names } = this.#authors;
    const one = this.#authors.anyName();
    return names.length > 1 ? [one, this.#stage.dice.pick(names.filter((name) => name !== one))] : undefined;
  }

  #newName(stem: string) {
    const { head, merges } = this.#authors;
    return Object.keys(head.rollouts).length < MOST_NAMES ? `${stem}${merges.length + 1}` : undefined;
  }
}
