import { matchesSelector } from '../../base/selector.ts';
import type { ClusterEntry, GroupPlace } from '../../model/cluster-entry.ts';
import { hasLeft } from '../../model/cluster-entry.ts';
import { isWithdrawing } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { ClusterFacts } from '../../model/observation.ts';
import { groupOfCluster, isOpen } from '../../model/run.ts';
import type { RolloutSpec, Window } from '../../model/spec.ts';
import type { Zone } from '../../waves/local-windows.ts';
import { inZone, isLocal, sameForAll, whenZoneMatters, zoneOf } from '../../waves/local-windows.ts';
import type { Opening } from '../../waves/windows.ts';
import { closedBy, longestClosed, openingOf, windowId } from '../../waves/windows.ts';
import type { Draft } from '../draft.ts';
import type { ClusterRule } from './cluster-rule.ts';
import { targetsOf } from './cluster-rule.ts';
import { RenamedGroups } from './renamed-groups.ts';

/** The windows that bind the clusters of one group which match the same selectors. */
interface Binding {
  /** Each sort counts apart from the others. */
  sorts: Window[][];
  local: Window[];
  /** What holds such a cluster, by its time zones. */
  holds: Map<string, Hold | undefined>;
}

const NO_FACTS: ClusterFacts = { offline: false, labels: {}, claims: {} };

/**
 * Says which of some windows are closed just now. Those of the whole rollout, those of a group and those with a cluster
 * selector count apart, so a cluster starts only when each of the three sorts lets it.
 */
export class WindowHolds {
  readonly #draft: Draft;
  readonly #windows: readonly Window[];
  readonly #local: Window[];
  readonly #plain: Window[];
  readonly #selective: Window[];
  readonly #renamed: RenamedGroups;
  /** Thousands of clusters share a few sets of windows, so each set is worked out once. */
  readonly #bindings = new Map<string, Map<string, Binding>>();
  readonly #known = new Map<string, Hold | undefined>();
  readonly #localOpenings = new Map<Hold, Opening>();

  /** `spec` is of the rollout whose Placements have the groups. */
  constructor(draft: Draft, spec: RolloutSpec, windows: readonly Window[]) {
    this.#draft = draft;
    this.#renamed = new RenamedGroups(draft, spec);
    this.#windows = windows;
    this.#local = windows.filter(isLocal);
    this.#plain = windows.filter(({ clusterSelector }) => !clusterSelector);
    this.#selective = windows.filter(({ clusterSelector }) => clusterSelector);
  }

  onAll(): Hold | undefined {
    return this.#closed(sameForAll(this.#plain.filter(({ groups }) => !groups)));
  }

  onGroup(name: string): Hold | undefined {
    return this.#closed(sameForAll(this.#plain.filter(({ groups }) => groups?.includes(name))));
  }

  /** Leaves out what `onAll` has said. */
  onCluster(entry: ClusterEntry, facts: ClusterFacts | undefined, wave?: GroupPlace): Hold | undefined {
    if (this.#windows.length === 0) return undefined;
    const binding = this.#bindingOf(entry, facts, wave);
    let key = '';
    for (const window of binding.local) {
      const zone = this.#zoneOf(window, entry, facts);
      key += 'name' in zone ? zone.name : zone.problem;
    }
    const known = binding.holds.get(key);
    if (known || binding.holds.has(key)) return known;
    const hold = this.#holdIn(binding, entry, facts);
    binding.holds.set(key, hold);
    return hold;
  }

  /** Gives only the hold on a cluster that lacks a time zone, and sets no timer for any window to open. */
  onUnknownZone(entry: ClusterEntry, facts: ClusterFacts | undefined, wave?: GroupPlace): Hold | undefined {
    const isUnknown = (window: Window): boolean => 'problem' in this.#zoneOf(window, entry, facts);
    const hold = this.#local.some(isUnknown) && this.#bindingOf(entry, facts, wave).local.some(isUnknown);
    return hold ? this.onCluster(entry, facts, wave) : undefined;
  }

  /** Gives nothing unless the hold is that of a window in a cluster's own time. */
  localOpening(hold: Hold): Opening | undefined {
    return this.#localOpenings.get(hold);
  }

  /**
   * A cluster is bound under every name that its group has had since its write became due. A cluster that has left may
   * have lost the labels by which a deny window knew it, and a new one's labels may not have been seen yet, so every such
   * window binds both.
   */
  #bindingOf(entry: ClusterEntry, facts: ClusterFacts | undefined, wave?: GroupPlace): Binding {
    const { place, formerPlace, presence } = entry;
    const selects = ({ kind, clusterSelector = {} }: Window): boolean =>
      matchesSelector(clusterSelector, facts?.labels ?? {}) || (kind === 'Deny' && (presence.is === 'left' || !facts));
    const ofPlacement = this.#bindings.get(place.placement) ?? new Map<string, Binding>();
    let key = place.name;
    if (formerPlace || wave?.name !== place.name || wave.placement !== place.placement)
      key += `/${wave?.placement}/${wave?.name}/${formerPlace?.placement}/${formerPlace?.name}/`;
    for (const window of this.#selective) key += selects(window) ? '/1' : '/0';
    const known = ofPlacement.get(key);
    if (known) return known;

    const names = [wave?.name, formerPlace?.name, place.name].filter((name) => name !== undefined);
    const candidates = [
      ...this.#renamed.ofPresent(entry),
      ...this.#renamed.ofFormer(entry, wave).map(({ name }) => name),
    ];
    const naming =
      (some: readonly string[]) =>
      ({ groups }: Window): boolean =>
        some.some((name) => groups?.includes(name));
    const ofAll = this.#plain.filter(({ groups }) => !groups);
    const sorts = [
      ...(ofAll.some(isLocal) ? [ofAll] : []),
      ...names.map((name) => this.#plain.filter(naming([name]))),
      this.#plain.filter(naming(candidates)),
      this.#selective.filter(
        (window) => (!window.groups || naming([...names, ...candidates])(window)) && selects(window),
      ),
    ];
    const binding = { sorts, local: [...new Set(sorts.flat().filter(isLocal))], holds: new Map() };
    this.#bindings.set(place.placement, ofPlacement.set(key, binding));
    return binding;
  }

  /** A cluster that the hub no longer knows will never tell its zone, and must still lose its work some day. */
  #zoneOf(window: Window, entry: ClusterEntry, facts: ClusterFacts | undefined): Zone {
    const zone = zoneOf(window, facts ?? NO_FACTS);
    if ('name' in zone) return zone;
    const { from, to } = whenZoneMatters(window);
    const matters = from <= this.#draft.now && !this.#draft.isDueElseWakeAt(to);
    const mayBeGone = !facts && (hasLeft(entry) || isWithdrawing(this.#draft.cursor));
    return matters && !mayBeGone ? zone : { name: 'UTC' };
  }

  #holdIn({ sorts, local }: Binding, entry: ClusterEntry, facts: ClusterFacts | undefined): Hold | undefined {
    const resolved = new Map<Window, Window>();
    for (const window of local) {
      const zone = this.#zoneOf(window, entry, facts);
      if ('problem' in zone) return { cause: 'timeZone', reason: zone.problem };
      resolved.set(window, inZone(window, zone.name));
    }
    for (const sort of sorts) {
      const windows = sort.map((window) => resolved.get(window) ?? window);
      const hold = this.#closed(windows, sort);
      if (hold?.until !== undefined && sort.some(isLocal))
        this.#localOpenings.set(hold, openingOf(windows, hold.until));
      if (hold) return hold;
    }
    return undefined;
  }

  /** `authored` has the same windows as they are written, before a cluster's time zone is filled in. */
  #closed(windows: readonly Window[], authored = windows): Hold | undefined {
    if (windows.length === 0) return undefined;
    const key = JSON.stringify(windows);
    if (!this.#known.has(key)) {
      const closed = closedBy(windows, this.#draft.now);
      const window = closed && authored[longestClosed(windows, this.#draft.now)];
      this.#draft.wakeAt(closed?.until);
      this.#known.set(key, window && { cause: 'window', ...closed, window: windowId(window) });
    }
    return this.#known.get(key);
  }
}

export function ownWindows(draft: Draft): WindowHolds {
  return new WindowHolds(draft, draft.cursor.spec, [...draft.input.freeze, ...draft.cursor.spec.windows]);
}

/** Holds a cluster that has a write due, and does not say which time zone its windows are in. */
export const timeZoneRule: ClusterRule = (draft, view) => {
  const { cursor, input } = draft;
  if (![...input.freeze, ...cursor.spec.windows].some(isLocal)) return undefined;
  const { run } = cursor;
  const windows = ownWindows(draft);
  return ([name, entry]) => {
    const hold = windows.onUnknownZone(entry, view.clusters.get(name), run && groupOfCluster(run, entry));
    if (!hold || targetsOf(cursor, entry).length === 0) return undefined;
    return run?.expedited && isOpen(run) && !hasLeft(entry) ? { ...hold, onlyCatchUp: true } : hold;
  };
};
