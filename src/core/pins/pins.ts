import { formatTime } from '../base/prose.ts';
import { matchesSelector } from '../base/selector.ts';
import type { ClusterPin } from '../model/cluster-entry.ts';
import type { FleetView } from '../model/observation.ts';
import type { Pin, RolloutSpec } from '../model/spec.ts';
import type { RevisionRecord } from '../view/types.ts';

type Labels = Readonly<Record<string, string>>;

/** Gives a test that is quick enough for every cluster of every decision. */
export function pinMatcher({ clusters, clusterSelector }: Pin): (name: string, labels: Labels | undefined) => boolean {
  const names = new Set(clusters);
  return (name, labels) => (clusterSelector ? !!labels && matchesSelector(clusterSelector, labels) : names.has(name));
}

export const pinsByLabel = ({ pins = [] }: RolloutSpec): boolean => pins.some(({ clusterSelector }) => clusterSelector);

export const hasEnded = ({ until = Number.POSITIVE_INFINITY }: Pin, now: number): boolean => until <= now;

export function clustersPinned(
  pins: readonly Pin[] = [],
  { clusters }: FleetView,
  names: Iterable<string>,
  now: number,
): Map<string, Pin> {
  const inForce = pins.filter((pin) => !hasEnded(pin, now)).map((pin) => ({ pin, matches: pinMatcher(pin) }));
  const pinned = new Map<string, Pin>();
  for (const name of inForce.length > 0 ? names : []) {
    const labels = clusters.get(name)?.labels;
    const found = inForce.find(({ matches }) => matches(name, labels));
    if (found) pinned.set(name, found.pin);
  }
  return pinned;
}

/** Finds the revision that a pin names, if that has been stable. */
export function pinnedRevision({ revision }: Pin, history: readonly RevisionRecord[]): string | undefined {
  return revision
    ? history.find(({ hash, madeStableBy }) => madeStableBy && hash.startsWith(revision))?.hash
    : undefined;
}

export function describePin({ reason, until, revision }: ClusterPin): string {
  const to = revision ? ` to revision ${revision.slice(0, 7)}` : '';
  return `Pinned${to}${until === undefined ? '' : ` until ${formatTime(until)}`} (${reason}).`;
}

export function whollyPinned(group: string): string {
  return `The mandatory group "${group}" has only pinned clusters, so nothing can try the change first. Unpin one.`;
}
