import { byName } from '../base/prose.ts';
import { matchesSelector } from '../base/selector.ts';
import type { KnownClusters } from '../fleet/cluster-news.ts';
import { type Column, type FleetIndex, type RevisionBrief, standingAt } from '../fleet/fleet-index.ts';
import { FLEET_STATES, type FleetState, type Standing, whileOffline } from '../fleet/standing.ts';
import type { LabelSelector, RolloutKey } from '../model/spec.ts';
import { type NextStep, nextStep, type Repo } from './next-steps.ts';

/** How old a view is. */
export interface Age {
  /** When the hub was last looked at. It is null before the first look. */
  observedAt: number | null;
  /** That is too long ago, so the tick is not running or cannot reach the hub. */
  stale: boolean;
  /** These rollouts have changed since, and the view has them as they were, or lacks them. */
  outdated?: RolloutKey[];
}

export interface Fleet {
  index: FleetIndex;
  known: KnownClusters;
}

/** A state that nothing is in is left out. */
export type StateCounts = Partial<Record<FleetState, number>>;

interface ClusterHead {
  name: string;
  /** This is null for a cluster of which the hub has no ManagedCluster. */
  online: boolean | null;
  /** When the cluster came online or went offline, if that is known. */
  since: number | null;
  labels: Readonly<Record<string, string>>;
  /** The states of all its rollouts, the worst first. It is `healthy` if they all are, although some may wait or be pinned. */
  states: FleetState[];
}

export interface ClusterRow extends ClusterHead {
  /** How many of its rollouts are in each state. */
  counts: StateCounts & { total: number };
  /** The rollout that is worst off on a cluster which is online, unless they are all healthy. */
  worst?: { rollout: RolloutKey; reason?: string };
}

export interface RolloutOnCluster extends Omit<Standing, 'hold'> {
  rollout: RolloutKey;
  /** These describe `assigned`, `running` and `partly`, by hash. */
  revisions: Record<string, Pick<RevisionBrief, 'number' | 'change'>>;
  hold?: NextStep;
}

export interface ClusterStatus extends ClusterHead {
  rollouts: RolloutOnCluster[];
}

export interface FleetFilter {
  /** A part of the cluster's name. */
  name?: string;
  labels?: LabelSelector;
  /** A rollout's whole name, or else a part of the names of several. */
  rollout?: string;
  state?: FleetState;
}

export const rankOf = ([worst]: readonly FleetState[]): number =>
  worst ? FLEET_STATES.indexOf(worst) : FLEET_STATES.length;

export function worstFirst<T extends { states: readonly FleetState[] }>(
  items: readonly T[],
  nameOf: (item: T) => string,
): T[] {
  const rank = ({ states }: T): number => rankOf(states) * (FLEET_STATES.length + 1) + rankOf(states.slice(1));
  return items.toSorted((a, b) => rank(a) - rank(b) || byName(nameOf(a), nameOf(b)));
}

export function countStates(items: Iterable<{ states: readonly FleetState[] }>): StateCounts & { total: number } {
  const counts: StateCounts & { total: number } = { total: 0 };
  for (const { states } of items) {
    counts.total += 1;
    for (const state of states) counts[state] = (counts[state] ?? 0) + 1;
  }
  return counts;
}

export const includesText = (text: string, part = ''): boolean =>
  text.toLowerCase().includes(part.trim().toLowerCase());

export function rolloutsMatching({ columns }: FleetIndex, part: string | undefined): RolloutKey[] {
  const all = Object.keys(columns).filter((rollout) => columns[rollout]?.standings.length);
  return part && all.includes(part) ? [part] : all.filter((rollout) => includesText(rollout, part)).sort(byName);
}

/** Looks standings up by name, as they are now that some clusters are offline. */
export class FleetLookup {
  readonly #fleet: Fleet;
  readonly #positions: Map<string, number>;
  readonly #offline = new Map<Standing, Standing>();

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
    this.#positions = new Map(fleet.index.clusters.map((name, at) => [name, at]));
  }

  get names(): string[] {
    return [...new Set([...this.#fleet.index.clusters, ...this.#fleet.known.keys()])].sort();
  }

  has(cluster: string): boolean {
    return this.#positions.has(cluster) || this.#fleet.known.has(cluster);
  }

  /** Gives the cluster's standing in each of these rollouts that it has. */
  standings(cluster: string, rollouts: readonly RolloutKey[]): [RolloutKey, Standing][] {
    const position = this.#positions.get(cluster) ?? -1;
    const offline = this.#fleet.known.get(cluster)?.offline;
    const found: [RolloutKey, Standing][] = [];
    for (const rollout of rollouts) {
      const column = this.#fleet.index.columns[rollout];
      const standing = column && standingAt(column, position);
      if (standing && offline && !this.#offline.has(standing)) this.#offline.set(standing, whileOffline(standing));
      if (standing) found.push([rollout, (offline && this.#offline.get(standing)) || standing]);
    }
    return found;
  }

  countsOf(rollout: RolloutKey): StateCounts & { total: number } {
    return countStates(this.#fleet.index.clusters.flatMap((name) => this.standings(name, [rollout])[0]?.[1] ?? []));
  }

  row(name: string, rollouts: readonly RolloutKey[]): ClusterRow {
    const { offline, since = null, labels = {} } = this.#fleet.known.get(name) ?? {};
    const standings = this.standings(name, rollouts);
    const counts = countStates(standings.map(([, standing]) => standing));
    const troubles = FLEET_STATES.filter(
      (state) => state !== 'healthy' && (counts[state] || (offline && state === 'offline')),
    );
    const isWell = troubles.every((state) => state === 'waiting' || state === 'pinned');
    const states: FleetState[] =
      isWell && standings.some(([, { health }]) => health === 'healthy') ? [...troubles, 'healthy'] : troubles;
    const [rollout, worst] = standings.find(([, standing]) => standing.states[0] === troubles[0]) ?? [];
    const reason = worst?.violations?.[0]?.cause ?? worst?.reason ?? worst?.hold?.reason ?? worst?.pin?.reason;
    return {
      ...{ name, online: offline === undefined ? null : !offline, since, labels, states, counts },
      ...(rollout && !offline && { worst: { rollout, reason } }),
    };
  }
}

/** Lists the clusters by name. `counts` are of those that match in all but their state. */
export function listClusters(
  fleet: Fleet,
  { name, labels = {}, rollout, state }: FleetFilter,
): { counts: StateCounts & { total: number }; clusters: ClusterRow[] } {
  const lookup = new FleetLookup(fleet);
  const rollouts = rolloutsMatching(fleet.index, rollout);
  const rows = lookup.names
    .filter((each) => includesText(each, name) && matchesSelector(labels, fleet.known.get(each)?.labels ?? {}))
    .map((each) => lookup.row(each, rollouts))
    .filter(({ counts }) => !rollout || counts.total > 0);
  return { counts: countStates(rows), clusters: rows.filter(({ states }) => !state || states.includes(state)) };
}

function revisionsIn({ revisions }: Column, { assigned, running, partly }: Standing): RolloutOnCluster['revisions'] {
  const used = revisions.filter(({ hash }) => [assigned, running, partly].includes(hash));
  return Object.fromEntries(used.map(({ hash, number, change }) => [hash, { number, change }]));
}

export function clusterStatus(fleet: Fleet, name: string, repo: Repo): ClusterStatus | undefined {
  const lookup = new FleetLookup(fleet);
  if (!lookup.has(name)) return undefined;
  const all = Object.keys(fleet.index.columns);
  const { counts, worst, ...head } = lookup.row(name, all);
  const rollouts = lookup.standings(name, all).map(([rollout, { hold, ...standing }]): RolloutOnCluster => {
    const column = fleet.index.columns[rollout];
    const revisions = column ? revisionsIn(column, standing) : {};
    return { rollout, ...standing, revisions, hold: hold && nextStep(hold, rollout, repo) };
  });
  return { ...head, rollouts: worstFirst(rollouts, ({ rollout }) => rollout) };
}
