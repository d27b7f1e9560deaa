import type { Cluster, Labelling } from '../fleet.ts';
import { DEFAULT_ZONE, type LocalWindow, ZONES } from '../repo.ts';
import { finding } from './checks.ts';
import { CLOCK_ERROR_MS, type Commit, labellingsSince } from './facts.ts';

const MINUTE_MS = 60_000;

const offsetOf = ({ hasDefault }: LocalWindow, { tz }: Labelling) => ZONES[tz ?? (hasDefault ? DEFAULT_ZONE : '')];

function isOpen({ kind, everyMinutes, lasts }: LocalWindow, offset: number, at: number) {
  const covered = (at + offset * MINUTE_MS) % (everyMinutes * MINUTE_MS) < lasts;
  return covered === (kind === 'Allow');
}

/** A cluster without a zone is deferred, like an offline one. */
export const lackedZone = ({ editions, run }: Commit, cluster: Cluster) =>
  editions.some(
    ({ local }) =>
      local && labellingsSince(cluster, run.createdAt - CLOCK_ERROR_MS).some((it) => offsetOf(local, it) === undefined),
  );

/** For a cluster that has just been started, in a run that nobody has expedited. */
export function outsideLocalWindow({ edition: { local }, at, stage, life }: Commit, cluster: Cluster) {
  if (!local) return undefined;
  stage.note('start in local time', cluster.name, life.name);
  const offsets = labellingsSince(cluster, at).flatMap((labels) => offsetOf(local, labels) ?? []);
  if (offsets.length === 0) return finding('zone-needed', `${cluster.name} was started, and has no time zone.`);
  return offsets.some((offset) =>
    [at - CLOCK_ERROR_MS, at + CLOCK_ERROR_MS].some((time) => isOpen(local, offset, time)),
  )
    ? undefined
    : finding('local-window', `${cluster.name} was started while its window is closed in its own time.`);
}
