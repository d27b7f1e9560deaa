import { mendOwnership } from './calm.ts';
import { Happenings } from './happenings.ts';
import { APPROVER } from './repo.ts';
import { retailEvents } from './retail-events.ts';
import type { Cast } from './simulate.ts';

/** Each happens as often as its weight says. */
export type Events = [weight: number, happen: () => void][];

function plainEvents({ stage, authors, fleet, operators }: Cast, it: Happenings): Events {
  const { dice } = stage;
  const { hub } = fleet;
  const { during, outage, offline, flap, join, leave, meddle } = it;
  const noted = (what: string, happen: () => void) => () => {
    stage.note(what);
    happen();
  };
  const expedite = (name: string) => operators.comment(name, authors.merges.at(-1)?.commit ?? '', 'expedite', 'urgent');
  return [
    [5, during('good', [0, 0], it.relapse)],
    [8, during('good', [0, 0], () => flap(fleet.clusters.get('c1'), 'degraded'))],
    [3, during('good', [200, 3_000], meddle)],
    [4, during('bad', [0, 0], (name) => operators.pressWhenOffered('retry', name))],
    [2, during('good', [0, 0], (name) => operators.pressWhenOffered(dice.pick(['abort', 'pause']), name))],
    [2, during('good', [500, 2_000], expedite)],
    [
      3,
      during('bad', [5_000, 8_000], (name) => dice.pick([leave, join, offline, () => authors.release('good', name)])()),
    ],
    [6, during('good', [0, 2_000], offline)],
    [4, during('good', [200, 1_500], outage('hub'))],
    [4, () => authors.release('good')],
    [2, () => authors.release('bad')],
    [2, () => authors.revert()],
    [2, () => authors.editStrategy()],
    [1, () => authors.editPlacement()],
    [1, it.breakFile],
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
    [1, it.refuse],
    [2, join],
    [2, leave],
    [2, it.regroup],
  ];
}

function reshapingEvents({ stage, authors, reshaping, operators }: Cast, it: Happenings): Events {
  const { dice } = stage;
  const { during, soon, drain } = it;
  /** Most of these edits wait at a weakened gate, and do their harm only once that is approved. */
  const approved = (edit: () => void) => () => {
    edit();
    if (dice.chance(0.7)) operators.approveWeakening();
  };
  const rename = approved(() => reshaping.renameGroup());
  const swap = approved(() => reshaping.swapGroups());
  /** A run waits at `east`, which is then renamed or given other clusters. */
  const regroupBehind = (close: () => string) => () => {
    authors.release('good', close());
    soon([1_000, 12_000], () => dice.pick([approved(() => reshaping.renameGroup('east')), swap, it.regroup])());
  };
  const inFreeze = (happen: () => void) => () => {
    reshaping.freeze();
    soon([40_000, 60_000], happen);
  };
  const behindRun = (kind: 'good' | 'bad', happen: (name: string) => void) => () => {
    const name = authors.release(kind, reshaping.queueReleases());
    soon([1_000, 4_000], () => {
      authors.release('good', name);
      soon([500, 4_000], () => happen(name));
    });
  };
  const abortQueued = (name: string) => {
    stage.note('abort of a queued run', '', name);
    operators.comment(name, authors.merges.at(-1)?.commit ?? '', 'abort');
  };
  return [
    [4, during('good', [500, 5_000], rename)],
    [3, during('good', [500, 5_000], swap)],
    [3, during('good', [500, 3_000], () => it.regroup())],
    [7, regroupBehind(() => reshaping.closeWindow())],
    [5, regroupBehind(() => reshaping.addGate())],
    [2, () => dice.pick([rename, swap])()],
    [3, approved(() => reshaping.editSelector())],
    [6, approved(() => reshaping.editPlacementRefs())],
    [2, () => reshaping.weakenAndReselect()],
    [4, inFreeze(() => dice.pick([drain, it.leave, it.join, () => authors.release('good')])())],
    [5, drain],
    [3, behindRun('good', (name) => operators.pressWhenOffered('abort', name))],
    [2, behindRun('bad', () => undefined)],
    [2, behindRun('good', abortQueued)],
    [7, it.blackout],
    [7, it.joinAndFail],
  ];
}

function sharingEvents(cast: Cast, { soon, later, offline }: Happenings): Events {
  const { stage, authors, sharing, reshaping, operators } = cast;
  const { dice } = stage;
  const anyKind = () => dice.pick(['good', 'good', 'bad']);
  const approveSoon = () => soon([1_000, 8_000], () => operators.approveAll(dice.pick([APPROVER, 'developer'])));
  const approved = (edit: () => void) => () => {
    edit();
    approveSoon();
  };
  const mended = (edit: () => void) => () => {
    edit();
    later(() => mendOwnership(cast));
  };
  const anyHandover = () =>
    dice.pick([() => sharing.move('good'), () => sharing.split('good'), () => sharing.rename()])();
  const after = (first: () => void, span: [number, number], second: () => void) => () => {
    first();
    soon(span, second);
  };
  const pauseAll = () => {
    for (const { name, cursor } of cast.oracle.lives.values())
      if (cursor?.run && dice.chance(0.6)) operators.comment(name, cursor.run.change.commit, 'pause');
  };
  return [
    [10, approved(() => sharing.move(anyKind()))],
    [
      4,
      after(
        () => sharing.move('good'),
        [0, 3_000],
        () => operators.pressWhenOffered('abort'),
      ),
    ],
    [
      5,
      after(
        approved(() => sharing.move('good')),
        [1_000, 30_000],
        () => sharing.moveBack(),
      ),
    ],
    [10, approved(() => sharing.rename())],
    [5, approved(() => sharing.split(anyKind()))],
    [5, approved(() => sharing.absorb(anyKind()))],
    [6, after(offline, [0, 3_000], approved(anyHandover))],
    [3, after(() => reshaping.closeWindow(), [3_000, 8_000], anyHandover)],
    [3, after(pauseAll, [3_000, 8_000], anyHandover)],
    [
      5,
      after(
        () => sharing.share('same'),
        [0, 30_000],
        () => sharing.dropObject(),
      ),
    ],
    [3, () => sharing.share('same')],
    [3, () => sharing.editObjects()],
    [5, () => sharing.depend()],
    [2, after(() => sharing.depend(), [0, 1_000], offline)],
    [2, mended(() => sharing.share('different'))],
    [2, mended(() => sharing.moveAndEdit())],
    [3, mended(() => sharing.trade())],
    [2, () => authors.revert()],
  ];
}

const doubled = (events: Events): Events => events.map(([weight, happen]) => [2 * weight, happen]);

/** What the seed's world adds to the plain one. */
function ownEvents(cast: Cast, it: Happenings): Events {
  const { world, isRetail } = cast.stage;
  if (isRetail) return doubled(retailEvents(cast, it));
  if (world === 'plain') return [];
  return [...reshapingEvents(cast, it), ...(world === 'shared' ? doubled(sharingEvents(cast, it)) : [])];
}

/** Each seed has its own mix, and things tend to come in bursts. */
async function playMix({ stage, authors }: Cast, events: Events) {
  const { dice, world, isRetail } = stage;
  const deck = events.flatMap(([weight, happen]) => Array(weight * dice.pick([0, 1, 1, 3])).fill(happen));
  // A fleet that is already in trouble meets the first release.
  for (let left = dice.between(0, 2); left > 0 && authors.merges.length > 0; left--) dice.pick(deck)();
  if (world === 'plain' || authors.merges.length === 0 || dice.chance(isRetail ? 0.2 : 0.5))
    authors.release(dice.pick(['good', 'good', 'bad']));
  const lengths = isRetail ? [3, 4, 4, 6, 12] : [4, 6, 6, 6, 20];
  for (let left = dice.between(2, dice.pick(lengths)); left > 0 && !stage.violation; left--) {
    await stage.run(dice.between(0, dice.pick([300, 3_000, 10_000, 30_000])));
    dice.pick(deck)();
  }
}

/** A minute or a few in which anything may go wrong. */
export async function storm(cast: Cast) {
  const { stage, authors } = cast;
  const { dice } = stage;
  const happenings = new Happenings(cast);
  const own = ownEvents(cast, happenings);
  // A story of several steps seldom gets to its end among others, so some seeds have only one, and the calls' faults.
  const alone = own.length > 0 && authors.merges.length > 0 && dice.chance(stage.isRetail ? 0.5 : 0.25);
  if (alone) await stage.run(5_000);
  stage.stormy = true;
  if (alone) dice.pick(own.flatMap(([weight, happen]) => Array(weight).fill(happen)))();
  else await playMix(cast, [...plainEvents(cast, happenings), ...own]);
  while (happenings.pending > 0 && !stage.violation) await stage.run(1_000);
  await stage.run(dice.between(0, 20_000));
  stage.stormy = false;
  happenings.endAll();
  stage.log('The faults stop.');
}
