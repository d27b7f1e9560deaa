import { clip, someNames } from '../../core/base/prose.ts';
import {
  type Age,
  type ClusterRow,
  type ClusterStatus,
  clusterStatus,
  FleetLookup,
  includesText,
  listClusters,
  type StateCounts,
} from '../../core/view/clusters.ts';
import type { FleetQuery } from './queries.ts';
import type { FleetRead } from './read.ts';

const LIST_BYTES = 480_000;

export type ClusterAnswer = ClusterStatus & Age;

export interface ClusterList extends Age {
  /** These count the clusters that match every filter but `state`, on all pages. */
  counts: StateCounts & { total: number };
  clusters: ClusterRow[];
  /** Passed as `after`, this gives the rest. It is null on the last page. */
  next: string | null;
}

export function clusterList(fleet: FleetRead, query: FleetQuery): ClusterList {
  const { counts, clusters: all } = listClusters(fleet, query);
  const rest = all.filter(({ name }) => name > (query.after ?? ''));
  let bytes = 0;
  const end = rest.findIndex((row, at) => {
    bytes += Buffer.byteLength(JSON.stringify(row)) + 1;
    return at > 0 && bytes > LIST_BYTES;
  });
  const clusters = end < 0 ? rest : rest.slice(0, end);
  return { ...fleet.age, counts, clusters, next: end < 0 ? null : (clusters.at(-1)?.name ?? null) };
}

/** Gives a sentence instead if there is no such cluster. */
export function clusterStatusIn(fleet: FleetRead, name: string): ClusterAnswer | string {
  const found = clusterStatus(fleet, name.trim().toLowerCase(), fleet.repo);
  if (found) return { ...found, ...fleet.age };
  const similar = new FleetLookup(fleet).names.filter((each) => includesText(each, name));
  const hint =
    similar.length > 0 ? `These have that in their name: ${someNames(similar)}.` : '"rollwave clusters" lists them.';
  return `There is no cluster "${clip(name, 253)}". ${hint}`;
}
