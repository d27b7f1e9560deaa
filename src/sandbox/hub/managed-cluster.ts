import { type JsonObject, objectsAt } from '../../core/base/json.ts';
import { OFFLINE_TAINT } from '../../hub/works/resources.ts';
import { type NewObject, timestamp } from './objects.ts';
import type { Taint } from './taints.ts';

export const AVAILABLE = 'ManagedClusterConditionAvailable';

export const isOfflineTaint = ({ key }: Taint): boolean => Object.values<string>(OFFLINE_TAINT).includes(key);

/**
 * Gives a ManagedCluster the condition and the taint that OCM's hub would. A taint without a time keeps the one that it
 * had `before`, and otherwise dates from now.
 */
export function withConnectivity(cluster: NewObject, offline: boolean, now: number, before?: NewObject): NewObject {
  const taintsOf = (of: NewObject | undefined): Taint[] => (of?.spec?.taints ?? []) as Taint[];
  const given = taintsOf(cluster).filter((taint) => offline || !isOfflineTaint(taint));
  if (offline && !given.some(isOfflineTaint)) given.push({ key: OFFLINE_TAINT.unreachable, effect: 'NoSelect' });
  const taints = given.map((taint) => {
    const same = ({ key, value, effect }: Taint): boolean =>
      key === taint.key && value === taint.value && effect === taint.effect;
    return { ...taint, timeAdded: taint.timeAdded ?? taintsOf(before).find(same)?.timeAdded ?? timestamp(now) };
  });
  const status = offline ? 'Unknown' : 'True';
  const unchanged = objectsAt(before?.status, 'conditions').find((it) => it.type === AVAILABLE && it.status === status);
  const conditions: JsonObject[] = [
    { type: AVAILABLE, status, lastTransitionTime: unchanged?.lastTransitionTime ?? timestamp(now) },
    ...objectsAt(cluster.status, 'conditions').filter(({ type }) => type !== AVAILABLE),
  ];
  return {
    ...cluster,
    spec: { hubAcceptsClient: true, ...cluster.spec, taints },
    status: { ...cluster.status, conditions },
  };
}
