import type { Behaviour } from '../../src/sandbox/hub/agent-status.ts';
import { APPROVER, GROUPS } from './authors.ts';
import type { Service } from './invocation.ts';
import type { Cast } from './simulate.ts';

const MOODS = ['degraded', 'degraded', 'rejected', 'progressing', 'progressing', 'silent'] as const;

/** Everything that can happen around Rollwave, each as often as its weight says. */
function eventsOf(
  { stage, authors, fleet, operators, deployment }: Cast,
  ends: Set<() => void>,
): [weight: number, happen: () => void][] {
  const { dice, time } = stage;
  const { hub } = fleet;
  const later = (end: () => void, longestMs = 60_000) => {
    ends.add(end);
    time.after(dice.between(2_000, longestMs), () => ends.delete(end) && end());
  };
  const anyCluster = (what: string) => {
    const cluster = dice.pick([...fleet.clusters.values()]);
    stage.note(what, cluster.name);
    return cluster;
  };
  const outage = (service: Service) => () => {
    stage.note(`${service} outage`);
    deployment.down.add(service);
    if (service === 'hub') hub.dropWatches();
    later(() => deployment.down.delete(service) && stage.log(`${service} is back`));
  };
  const noted = (what: string, happen: () => void) => () => {
    stage.note(what);
    happen();
  };
  const breakFile = () => {
    authors.breakFile();
    later(() => authors.mend());
  };
  const offline = () => {
    const cluster = anyCluster('cluster offline');
    fleet.setOffline(cluster, true);
    later(() => fleet.setOffline(cluster, false), 120_000);
  };
  const flap = (cluster = anyCluster('cluster flaps'), mood: Behaviour = dice.pick(MOODS)) => {
    fleet.setMood(cluster, mood);
    later(() => fleet.setMood(cluster, undefined), dice.pick([6_000, 60_000, 60_000]));
  };
  const refuse = () => {
    const cluster = anyCluster('hub refuses writes');
    cluster.refusedAt = time.now();
    hub.refuseWrites(cluster.name, 'Not now.');
    later(() => hub.refuseWrites(cluster.name));
  };
  const join = () => {
    for (let count = dice.pick([1, 1, 1, 1, 4]); count > 0 && fleet.clusters.size < 10; count--)
      stage.note('cluster joins', fleet.add().name);
  };
  const leave = () => {
    for (let count = dice.pick([1, 1, 1, 8]); count > 0; count--) {
      const cluster = anyCluster('cluster leaves');
      fleet.move(cluster, '', []);
      if (dice.chance(0.6)) later(() => fleet.place(cluster));
    }
  };
  const regroup = () => {
    const cluster = anyCluster('cluster regrouped');
    fleet.move(cluster, dice.pick(GROUPS), cluster.placements);
  };
  /** What matters only at one point of a run would seldom hit it by chance. */
  const during =
    (kind: 'good' | 'bad', [from, to]: [number, number], happen: () => void) =>
    () => {
      authors.release(kind);
      time.after(dice.between(from, to), () => stage.stormy && happen());
    };
  /** The canary fails just as the next wave begins. */
  const relapse = () => {
    const stop = hub.onWrite(({ kind, namespace }) => {
      if (kind !== 'ManifestWork' || namespace !== 'c1') return;
      stop();
      time.after(1, () => flap(fleet.clusters.get('c0'), 'degraded'));
    });
  };
  const meddle = () => operators.meddle([...fleet.clusters.keys()]);
  return [
    [5, during('good', [0, 0], relapse)],
    [8, during('good', [0, 0], () => flap(fleet.clusters.get('c1'), 'degraded'))],
    [3, during('good', [200, 3_000], meddle)],
    [4, during('bad', [0, 0], () => operators.pressWhenOffered('retry'))],
    [2, during('good', [0, 0], () => operators.pressWhenOffered(dice.pick(['abort', 'pause'])))],
    [
      2,
      during('good', [500, 2_000], () => operators.comment(authors.merges.at(-1)?.commit ?? '', 'expedite', 'urgent')),
    ],
    [3, during('bad', [5_000, 8_000], () => dice.pick([leave, join, offline, () => authors.release('good')])())],
    [6, during('good', [0, 2_000], offline)],
    [4, during('good', [200, 1_500], outage('hub'))],
    [4, () => authors.release('good')],
    [2, () => authors.release('bad')],
    [2, () => authors.revert()],
    [2, () => authors.editStrategy()],
    [1, () => authors.editPlacement()],
    [1, breakFile],
    [3, () => authors.remove()],
    [12, meddle],
    [8, () => operators.approveAll(dice.pick([APPROVER, APPROVER, 'developer']))],
    [3, () => operators.pressWhenOffered(dice.pick(['retry', 'abort', 'pause']))],
    [1, outage('hub')],
    [2, outage('table')],
    [2, outage('github')],
    [2, noted('watches dropped', () => hub.dropWatches())],
    [2, noted('watches expired', () => hub.dropWatches({ expire: true }))],
    [1, noted('watches stalled', () => hub.stallWatches())],
    [3, offline],
    [6, () => flap()],
    [1, refuse],
    [2, join],
    [2, leave],
    [2, regroup],
  ];
}

/** A minute or a few in which anything may go wrong. Each seed has its own mix, and things tend to come in bursts. */
export async function storm(cast: Cast) {
  const { stage, authors } = cast;
  const { dice } = stage;
  const ends = new Set<() => void>();
  const deck = eventsOf(cast, ends).flatMap(([weight, happen]) => Array(weight * dice.pick([0, 1, 1, 3])).fill(happen));
  stage.stormy = true;
  // A fleet that is already in trouble meets the first release.
  for (let left = dice.between(0, 2); left > 0 && authors.merges.length > 0; left--) dice.pick(deck)();
  authors.release(dice.pick(['good', 'good', 'bad']));
  for (let left = dice.between(2, dice.pick([4, 6, 6, 6, 20])); left > 0 && !stage.violation; left--) {
    await stage.run(dice.between(0, dice.pick([300, 3_000, 10_000, 30_000])));
    dice.pick(deck)();
  }
  await stage.run(dice.between(0, 20_000));
  stage.stormy = false;
  for (const end of ends) if (ends.delete(end)) end();
  stage.log('The faults stop.');
}
