import { groupBy } from '../../core/base/group-by.ts';
import { clustersAlreadyOnRevision } from '../../core/engine/index.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import { HOLD_KINDS } from '../../core/model/hold.ts';
import type { Observation, PlacementView } from '../../core/model/observation.ts';
import { placesToday } from '../../core/model/places.ts';
import type { RolloutKey, RolloutSpec } from '../../core/model/spec.ts';
import { placementNames } from '../../core/model/spec.ts';
import { groupsWithSameClass } from '../../core/ownership/claims.ts';
import { otherKeepers } from '../../core/ownership/keepers.ts';
import { type Neighbour, type Neighbourhood, relationsOf, revisionsInUse } from '../../core/ownership/neighbours.ts';
import { placementHashes } from '../../core/repo-index/waiting-placements.ts';
import type { Target } from '../../ports/hub.ts';
import type { Ports } from '../../ports/index.ts';
import type { Revisions } from './revisions.ts';

const MAX_AGE_MS = 2_000;
/** Hundreds of rollouts may share one object, so the more cursors there are to read, the less often that is done. */
const AGE_PER_CURSOR_MS = 200;

const clustersIn = (views: readonly (PlacementView | undefined)[]): string[] =>
  views.flatMap((view) => (view?.ready ? view.groups.flatMap(({ clusters }) => clusters) : []));

/**
 * Follows the other rollouts that have some of this one's objects. Staging and production usually do, and never meet, so
 * only their Placements are watched, with one target for each namespace. A rival's cursor is read only if the two may meet.
 */
export class Neighbours {
  readonly #ports: Pick<Ports, 'hub' | 'store' | 'clock'>;
  readonly #revisions: Revisions;
  readonly #onChange: () => void;
  #specs = new Map<RolloutKey, RolloutSpec>();
  #targets = new Map<string, Target>();
  #scope = '[]';
  #cursors = new Map<RolloutKey, Cursor | null>();
  readonly #selections = new Map<RolloutKey, { views: unknown; selected: Neighbour['selected'] }>();
  #staleAt = Number.NEGATIVE_INFINITY;

  constructor(ports: Pick<Ports, 'hub' | 'store' | 'clock'>, revisions: Revisions, onChange: () => void) {
    this.#ports = ports;
    this.#revisions = revisions;
    this.#onChange = onChange;
  }

  async refresh(cursor: Cursor, index: RepoIndex | undefined, observe: () => Observation): Promise<void> {
    const { store, clock } = this.#ports;
    if (!hasOthers(index)) return;
    if (cursor.spec.upgrade) return this.#readOtherGroups(cursor, index, observe());
    const { rollouts } = index;
    const { revision, objects } = rollouts[cursor.rollout] ?? {};
    if (revision && objects) this.#revisions.objects.set(revision, objects);
    await this.#revisions.loadObjects(cursor.rollout, revisionsInUse(cursor, rollouts[cursor.rollout]?.spec.pins));
    const { rivals, receivers, givers, originals, coOwners } = relationsOf(cursor, {
      rollouts,
      objects: this.#revisions.objects,
    });
    const keepers = otherKeepers(cursor, { rollouts, objects: this.#revisions.objects }).map(([key]) => key);
    const keys = [
      ...new Set([
        ...keepers,
        ...rivals.keys(),
        ...receivers,
        ...givers.keys(),
        ...originals.keys(),
        ...coOwners.keys(),
      ]),
    ].sort();
    this.#watch(new Map(keys.flatMap((key) => (rollouts[key] ? [[key, rollouts[key].spec]] : []))), index);
    if (keys.length === 0 || clock.now() < this.#staleAt) return;

    await Promise.all([...this.#targets.values()].map((target) => target.refresh()));
    const view = observe();
    const own = [...cursor.ledger.keys(), ...clustersIn(view.reachable ? [...view.placements.values()] : [])];
    const mayMeet = (key: RolloutKey): boolean => {
      const selected = this.#selected(key);
      // A former owner's Placements say nothing about where it still is.
      const letsGo = coOwners.get(key)?.some((object) => !rollouts[key]?.objects?.[object]);
      if (letsGo || [receivers, givers, originals].some((related) => related.has(key))) return true;
      return !selected || own.some((name) => selected.has(name));
    };
    const cursors = new Map<RolloutKey, Cursor | null>();
    for (const key of keys.filter(mayMeet)) {
      const other = (await store.readRollout(key))?.cursor ?? null;
      if (other) await this.#revisions.loadObjects(key, revisionsInUse(other));
      cursors.set(key, other);
    }
    this.#cursors = cursors;
    this.#staleAt = clock.now() + Math.max(MAX_AGE_MS, cursors.size * AGE_PER_CURSOR_MS);
  }

  /** Nothing tells a worker that another's cursor has changed, so it reads again for as long as one may hold a cluster. */
  dueAt(cursor: Cursor, index: RepoIndex | undefined): number {
    const { predecessors } = index?.rollouts[cursor.rollout] ?? {};
    const inherits = this.inheritsHolds(cursor, index);
    const waiting = [...cursor.ledger.values()].some(
      ({ hold, state, needsStable }) =>
        (hold && HOLD_KINDS[hold.cause] === 'ownership') || (inherits && (state === 'waiting' || needsStable)),
    );
    const follows = predecessors ? inherits : this.#specs.size > 0;
    return waiting && hasOthers(index) && follows ? this.#staleAt : Number.POSITIVE_INFINITY;
  }

  /** Another rollout's gates, windows and pause may bind this one's clusters. */
  inheritsHolds({ rollout }: Cursor, index: RepoIndex | undefined): boolean {
    const { received, formerlyReceived, copied, predecessors } = index?.rollouts[rollout] ?? {};
    return !!(received ?? formerlyReceived ?? copied ?? predecessors) && this.#cursors.size > 0;
  }

  current(index: RepoIndex | undefined): Neighbourhood | undefined {
    if (!hasOthers(index)) return undefined;
    const neighbours = new Map<RolloutKey, Neighbour>();
    for (const key of new Set([...this.#specs.keys(), ...this.#cursors.keys()]))
      neighbours.set(key, { cursor: this.#cursors.get(key), selected: this.#selected(key) });
    return { rollouts: index.rollouts, neighbours, objects: this.#revisions.objects };
  }

  close(): void {
    for (const target of this.#targets.values()) target.close();
  }

  /** A predecessor may be paused. And when a cluster has the class without this group having moved it, another may have. */
  async #readOtherGroups(cursor: Cursor, { rollouts }: RepoIndex, view: Observation): Promise<void> {
    const { store, clock } = this.#ports;
    const keys =
      rollouts[cursor.rollout]?.predecessors?.flatMap(({ rollout }) => (rollouts[rollout] ? rollout : [])) ?? [];
    const peers = groupsWithSameClass(rollouts, cursor);
    if (peers.length > 0 && view.reachable) {
      const selected = clustersIn([...view.placements.values()]);
      const revision = cursor.requested?.revision ?? null;
      if (clustersAlreadyOnRevision(cursor, view, selected, revision).length > 0) keys.push(...peers);
    }
    const cursors = new Map<RolloutKey, Cursor | null>();
    for (const key of new Set(keys)) cursors.set(key, (await store.readRollout(key))?.cursor ?? null);
    this.#cursors = cursors;
    this.#staleAt = clock.now() + Math.max(MAX_AGE_MS, cursors.size * AGE_PER_CURSOR_MS);
  }

  #watch(specs: Map<RolloutKey, RolloutSpec>, index: RepoIndex): void {
    const scope = JSON.stringify(
      [...specs].map(([key, spec]) => [key, placementNames(spec), placementHashes(spec, index)]),
    );
    if (scope === this.#scope) return;
    const targets = new Map<string, Target>();
    for (const [namespace, alike] of groupBy([...specs.values()], (spec) => spec.namespace)) {
      const placements = [
        ...new Map(alike.flatMap((spec) => spec.placements).map((each) => [each.name, each])).values(),
      ];
      const spec = { ...alike[0], placements };
      const options = {
        spec,
        placementHashes: placementHashes(spec, index),
        selectionOnly: true,
        onChange: this.#onChange,
      };
      targets.set(namespace, this.#ports.hub.open(options));
    }
    this.close();
    [this.#specs, this.#targets, this.#scope, this.#staleAt] = [specs, targets, scope, Number.NEGATIVE_INFINITY];
    this.#selections.clear();
  }

  #selected(key: RolloutKey): Neighbour['selected'] {
    const spec = this.#specs.get(key);
    const view = spec && this.#targets.get(spec.namespace)?.observe();
    if (!spec || !view?.reachable) return undefined;
    if (this.#selections.get(key)?.views !== view.placements) {
      const names = placementNames(spec);
      this.#selections.set(key, { views: view.placements, selected: placesToday(names, view.placements) });
    }
    return this.#selections.get(key)?.selected;
  }
}

const hasOthers = (index: RepoIndex | undefined): index is RepoIndex => Object.keys(index?.rollouts ?? {}).length > 1;
