import { matchesSelector } from '../../base/selector.ts';
import type { ClusterEntry, GroupPlace } from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import type { RolloutSpec, Window } from '../../model/spec.ts';
import { closedBy } from '../../waves/windows.ts';
import type { Draft } from '../draft.ts';
import { RenamedGroups } from './renamed-groups.ts';

type Labels = Readonly<Record<string, string>>;

/**
 * Says which of some windows are closed just now. Those of the whole rollout, those of a group and those with a cluster
 * selector count apart, so a cluster starts only when each of the three sorts lets it.
 */
export class WindowHolds {
  readonly #draft: Draft;
  readonly #plain: Window[];
  readonly #selective: Window[];
  readonly #renamed: RenamedGroups;
  /** Thousands of clusters share a few sets of windows, so each set is worked out once. */
  readonly #known = new Map<string, Hold | undefined>();

  /** `spec` is of the rollout whose Placements have the groups. */
  constructor(draft: Draft, spec: RolloutSpec, windows: readonly Window[]) {
    this.#draft = draft;
    this.#renamed = new RenamedGroups(draft, spec);
    this.#plain = windows.filter(({ clusterSelector }) => !clusterSelector);
    this.#selective = windows.filter(({ clusterSelector }) => clusterSelector);
  }

  onAll(): Hold | undefined {
    return this.#closed('all', () => this.#plain.filter(({ groups }) => !groups));
  }

  onGroup(name: string): Hold | undefined {
    return this.#closed(`group ${name}`, () => this.#plain.filter(({ groups }) => groups?.includes(name)));
  }

  /**
   * A cluster is bound under every name that its group has had since its write became due. A cluster that has left may
   * have lost the labels by which a deny window knew it, and a new one's labels may not have been seen yet, so every such
   * window binds both.
   */
  onCluster(entry: ClusterEntry, labels: Labels | undefined, wave?: GroupPlace): Hold | undefined {
    if (this.#plain.length + this.#selective.length === 0) return undefined;
    const { place, formerPlace, presence } = entry;
    const names = [wave?.name, formerPlace?.name, place.name].filter((name) => name !== undefined);
    const candidates = [
      ...this.#renamed.ofPresent(entry),
      ...this.#renamed.ofFormer(entry, wave).map(({ name }) => name),
    ];
    const namesCandidate = ({ groups }: Window): boolean => candidates.some((name) => groups?.includes(name));
    const binds = ({ kind, groups, clusterSelector = {} }: Window): boolean =>
      (!groups || [...names, ...candidates].some((name) => groups.includes(name))) &&
      (matchesSelector(clusterSelector, labels ?? {}) || (kind === 'Deny' && (presence.is === 'left' || !labels)));
    const bound = this.#selective.map(binds);
    return (
      names.map((name) => this.onGroup(name)).find(Boolean) ??
      this.#closed(`any of ${candidates}`, () => this.#plain.filter(namesCandidate)) ??
      this.#closed(`selected ${bound}`, () => this.#selective.filter((_, index) => bound[index]))
    );
  }

  #closed(key: string, windows: () => Window[]): Hold | undefined {
    if (!this.#known.has(key)) {
      const closed = closedBy(windows(), this.#draft.now);
      this.#draft.wakeAt(closed?.until);
      this.#known.set(key, closed && { cause: 'window', ...closed });
    }
    return this.#known.get(key);
  }
}

export function ownWindows(draft: Draft): WindowHolds {
  return new WindowHolds(draft, draft.cursor.spec, [...draft.input.freeze, ...draft.cursor.spec.windows]);
}
