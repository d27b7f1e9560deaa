import type { RolloutKey } from '../model/spec.ts';

export type Query = Record<string, string | number | undefined>;

export function withQuery(path: string, query: Query): string {
  const terms = Object.entries(query).flatMap(([key, value]): [string, string][] =>
    value ? [[key, String(value)]] : [],
  );
  return terms.length > 0 ? `${path}?${new URLSearchParams(terms)}` : path;
}

export function rolloutPath(rollout: RolloutKey): string {
  return `/rollouts/${rollout.split('/').map(encodeURIComponent).join('/')}`;
}

export const clusterPath = (cluster: string): string => `/clusters/${encodeURIComponent(cluster)}`;
