import type { Authors } from './authors.ts';
import { type Edition, type Layout, PLACEMENTS, placementsOf, stemOf, termsFor } from './repo.ts';
import type { Stage } from './stage.ts';

/** The merges that change which clusters a rollout has, how they are grouped, and what holds them back. */
export class Reshaping {
  readonly #stage: Stage;
  readonly #authors: Authors;

  constructor(stage: Stage, authors: Authors) {
    this.#stage = stage;
    this.#authors = authors;
  }

  /** Renames `east` or `west`, along with every gate and window that names it. */
  renameGroup(stem: string = this.#stage.dice.pick(['east', 'east', 'west'])) {
    const authors = this.#authors;
    const renamed = (name: string) => (stemOf(name) === stem ? `${stem}-${authors.merges.length + 1}` : name);
    const groups = authors.head.layout.groups.map((group) => ({ ...group, name: renamed(group.name) }));
    this.#regroup('group renamed', groups, renamed);
  }

  /** The names stay, and `east` and `west` trade their clusters. */
  swapGroups() {
    const swapped: Record<string, string> = { east: 'west', west: 'east' };
    const groups = this.#authors.head.layout.groups.map(({ name, label }) => ({
      name,
      label: swapped[label] ?? label,
    }));
    this.#regroup('groups swapped', groups, (name) => name);
  }

  /** A selector edit that takes clusters out of `stores`, or that takes them back. */
  editSelector() {
    const { layout } = this.#authors.head;
    this.#authors.merge('selector', {}, { layout: { ...layout, excluded: layout.excluded ? undefined : 'west' } });
  }

  /** Gives a rollout its second placement, mostly behind a gate, or takes one of its two away. */
  editPlacementRefs() {
    const authors = this.#authors;
    const { dice } = this.#stage;
    const name = authors.anyName();
    const { edition } = authors.rollout(name);
    const adds = placementsOf(edition).length === 1;
    const gated = dice.chance(0.7) ? authors.head.layout.groups.slice(1).map((group) => group.name) : [];
    const terms = adds
      ? PLACEMENTS.map((each) => termsFor(edition, each) ?? { ...authors.drawTerms(each, false), gated })
      : [dice.pick(edition.terms)];
    this.#authors.edit(adds ? 'placement added' : 'placement dropped', name, { terms });
  }

  /** One commit takes a rollout's gates away and edits its Placement. */
  weakenAndReselect() {
    const authors = this.#authors;
    const name = authors.anyName();
    const { edition } = authors.rollout(name);
    const terms = placementsOf(edition).map((placement) => authors.drawTerms(placement, true));
    const layout = { ...authors.head.layout, excluded: authors.head.layout.excluded ? undefined : 'west' };
    authors.merge('gates removed', { [name]: { edition: authors.edition({ ...edition, terms }) } }, { layout });
  }

  /** Closes a window on `east` from now on. Returns the name of the rollout. */
  closeWindow(name = this.#authors.anyName()) {
    const groups = this.#authors.head.layout.groups.slice(1, 2).map((group) => group.name);
    this.#authors.edit('window', name, { deny: { ...this.#authors.drawDeny(0, [60, 120]), groups, zone: undefined } });
    return name;
  }

  /** Puts a gate on `east`. Returns the name of the rollout. */
  addGate(name = this.#authors.anyName()) {
    const east = this.#authors.head.layout.groups.slice(1, 2).map((group) => group.name);
    const terms = this.#authors
      .rollout(name)
      .edition.terms.map((each) => ({ ...each, gated: [...new Set([...each.gated, ...east])] }));
    this.#authors.edit('gate', name, { terms });
    return name;
  }

  /** A strategy with nothing to wait for and no failure to spare, so that a run is soon over and clusters are late. */
  hurry(name = this.#authors.anyName()) {
    const brisk = { type: 'Progressive' as const, soak: 0, maxFailures: 0, maxConcurrency: 2, gated: [] };
    const terms = this.#authors.rollout(name).edition.terms.map((each) => ({ ...each, ...brisk }));
    this.#authors.edit('strategy', name, { terms, deny: undefined });
    return name;
  }

  dropTolerations() {
    const { layout } = this.#authors.head;
    if (layout.tolerant) this.#authors.merge('placement', {}, { layout: { ...layout, tolerant: false } });
  }

  queueReleases(name = this.#authors.anyName()) {
    if (!this.#authors.rollout(name).edition.queue) this.#authors.edit('queue', name, { queue: true });
    return name;
  }

  freeze() {
    this.#authors.merge('freeze', {}, { freeze: this.#authors.drawDeny(20, [70, 160]) });
  }

  #regroup(kind: string, groups: Layout['groups'], renamed: (name: string) => string) {
    const authors = this.#authors;
    const { layout, freeze } = authors.head;
    const along = (deny: Edition['deny']) => deny && { ...deny, groups: deny.groups?.map(renamed) };
    // A removed rollout is edited too, because it may be merged again.
    const changes = Object.entries(authors.head.rollouts).map(([name, { edition }]) => {
      const terms = edition.terms.map((each) => ({ ...each, gated: each.gated.map(renamed) }));
      return [name, { edition: authors.edition({ ...edition, terms, deny: along(edition.deny), groups }) }];
    });
    authors.merge(kind, Object.fromEntries(changes), { layout: { ...layout, groups }, freeze: along(freeze) });
  }
}
