import type { RolloutKey } from '../model/spec.ts';

/** When a cluster breaks, all its rollouts fail within about this long. */
const SAME_OUTAGE_MS = 900_000;
/** With names of 253 characters, this many still fit one item of the table. */
const ALERTS_KEPT = 800;

/** A rollout has notified people that this cluster is failing. */
export interface Alert {
  cluster: string;
  rollout: RolloutKey;
  at: number;
}

/** Lets a rollout notify people of failing clusters, unless other rollouts have just done so for all of them. */
export function claimAlerts(
  alerts: readonly Alert[],
  { rollout, clusters, at }: Omit<Alert, 'cluster'> & { clusters: readonly string[] },
): Alert[] | undefined {
  const recent = alerts.filter((alert) => at < alert.at + SAME_OUTAGE_MS);
  const toldByOthers = new Set(recent.filter((alert) => alert.rollout !== rollout).map(({ cluster }) => cluster));
  const own = new Set(clusters.filter((cluster) => !toldByOthers.has(cluster)));
  if (own.size === 0) return undefined;
  const kept = recent.filter(({ cluster }) => !own.has(cluster));
  return [...kept, ...[...own].map((cluster) => ({ cluster, rollout, at }))].slice(-ALERTS_KEPT);
}
