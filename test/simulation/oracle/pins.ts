import type { Cluster, Labelling } from '../fleet.ts';
import type { Edition, Pin } from '../repo.ts';
import { finding } from './checks.ts';
import { awaySpans, CLOCK_ERROR_MS, type Commit, labellingsSince } from './facts.ts';

const lasts = ({ until }: Pin, at: number) => until === undefined || until > at;
const selects = (pin: Pin, name: string, { ring }: Labelling) => (pin.ring ? pin.ring === ring : pin.cluster === name);

export const mayBeOnRevision = ({ pins = [] }: Edition, { name, labellings }: Cluster) =>
  pins.some((pin) => pin.revision && labellings.some((labels) => selects(pin, name, labels)));

/** The first pin that matches and has not ended applies. */
export const pinAt = ({ pins }: Edition, name: string, labels: Labelling, at: number) =>
  pins?.find((pin) => lasts(pin, at) && selects(pin, name, labels));

function mayHaveWrongPin({ fleet, cursor, life, at }: Commit, { pins = [] }: Edition, since = at) {
  const hasMatch = (pin: Pin) =>
    [...fleet.clusters.values()].some(
      (cluster) =>
        awaySpans(cluster, [...life.editions]).length === 0 &&
        labellingsSince(cluster, since).every((labels) => selects(pin, cluster.name, labels)),
    );
  const isKept = ({ revision }: Pin) =>
    !revision || cursor.history.some(({ hash, madeStableBy }) => hash === revision && madeStableBy);
  return pins.some((pin) => lasts(pin, since - CLOCK_ERROR_MS) && (!hasMatch(pin) || !isKept(pin)));
}

/** While a pin is wrong, any earlier one may have stayed in force. */
const formerPins = ({ life }: Commit, { name, labellings }: Cluster) =>
  [...life.editions].flatMap(({ pins = [] }) => pins.filter((pin) => labellings.some((it) => selects(pin, name, it))));

/** Each pin by which the worker can rightly have gone for this cluster, and `undefined` if that can have been none. */
export function pinsOn(commit: Commit, cluster: Cluster) {
  const { edition, at } = commit;
  if (!edition.pins) return [undefined];
  const current = labellingsSince(cluster, at).flatMap((labels) =>
    [at - CLOCK_ERROR_MS, at + CLOCK_ERROR_MS].map((time) => pinAt(edition, cluster.name, labels, time)),
  );
  return mayHaveWrongPin(commit, edition) ? [...current, ...formerPins(commit, cluster)] : current;
}

/** A pinned cluster is neither started nor counted. */
export function wasPinnedInRun(commit: Commit, cluster: Cluster) {
  const since = commit.run.createdAt - CLOCK_ERROR_MS;
  return commit.editions.some(
    (edition) =>
      edition.pins &&
      (labellingsSince(cluster, since).some((labels) => pinAt(edition, cluster.name, labels, since)) ||
        (mayHaveWrongPin(commit, edition, since) && formerPins(commit, cluster).length > 0)),
  );
}

/** For a cluster that is assigned something else than before. */
export function againstPin(commit: Commit, cluster: Cluster, revision: string | null, restoring: boolean) {
  const { edition, life, run } = commit;
  const got = life.tags.get(revision) ?? 'its removal';
  if (pinsOn(commit, cluster).every((pin) => pin && pin.revision !== revision))
    return finding(restoring ? 'pin-survives-rollback' : 'pin-holds', `${cluster.name} is pinned, and got ${got}.`);
  return !restoring && run.kind !== 'withdrawal' && edition.pins?.some(({ wrong }) => wrong)
    ? finding('wrong-pin-holds', `${cluster.name} got ${got} while a pin is wrong.`)
    : undefined;
}
