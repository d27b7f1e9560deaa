import type { Happenings } from './happenings.ts';
import { editionOf, STALE_VIEW_MS } from './oracle/facts.ts';
import { STAGING, type Terms } from './repo.ts';
import { STORES } from './retail.ts';
import type { Cast } from './simulate.ts';
import type { Events } from './storm.ts';

const LOOKS_FOR_A_RUN = 15;

/** Does these things in turn, each a few seconds after the one before, or up to `longestMs`. */
function inTurn({ soon }: Happenings, longestMs: number, ...steps: (() => void)[]) {
  const from = (at: number) => {
    steps[at]?.();
    if (at + 1 < steps.length) soon([longestMs / 4, longestMs], () => from(at + 1));
  };
  return () => from(0);
}

/** Does each of these things once the stores' run has ended, and approves meanwhile. People give up waiting in the end. */
function runByRun({ oracle, operators, authors }: Cast, { soon }: Happenings, ...steps: (() => void)[]) {
  const from = (at: number, looks = LOOKS_FOR_A_RUN) => {
    const { cursor, tags } = oracle.lifeOf(STORES);
    const taken = cursor && editionOf(authors, cursor.spec) === authors.rollout(STORES).edition;
    const asked = tags.get(cursor?.requested?.revision) === authors.rollout(STORES).workload.tag;
    if (looks > 0 && !(taken && asked && !cursor.queued && cursor.run?.endedAt)) {
      operators.approveOnce();
      return soon([3_000, 5_000], () => from(at, looks - 1));
    }
    steps[at]?.();
    if (at + 1 < steps.length) soon([2_000, 4_000], () => from(at + 1));
  };
  return () => from(0);
}

function promotionEvents(cast: Cast, it: Happenings): Events {
  const { stage, authors, retail, operators, reshaping } = cast;
  const { dice } = stage;
  const anyKind = () => dice.pick(['good', 'good', 'bad']);
  const both = () => retail.releaseBoth(anyKind(), anyKind());
  const good = () => retail.releaseBoth('good', 'good');
  const expedite = () => operators.comment(STORES, authors.merges.at(-1)?.commit ?? '', 'expedite', 'urgent');
  // The stores wait for an approval of one commit while staging fails the next.
  const gate = () => reshaping.addGate(STORES);
  const failInStaging = () => retail.releaseBoth('bad', 'good');
  const approve = () => operators.approveOnce();
  const failOncePromoted = (looks = LOOKS_FOR_A_RUN) => {
    const { cursor, tags } = cast.oracle.lifeOf(STORES);
    if (tags.get(cursor?.run?.revision) === authors.rollout(STORES).workload.tag)
      return inTurn(it, 16_000, failInStaging, ...Array<() => void>(6).fill(approve))();
    approve();
    if (looks > 0) it.soon([3_000, 5_000], () => failOncePromoted(looks - 1));
  };
  const breakStaging = () => {
    authors.merge('broken file', { [STORES]: { workload: authors.next(STORES, 'good') } }, { broken: STAGING });
    it.later(() => authors.mend());
  };
  // The revert needs no proof. The commit after it gets none, which must not bring the bad release back.
  const revertWhileBroken = () => {
    const { workload } = authors.rollout(STORES);
    const revert = () => authors.merge('revert', { [STORES]: { workload } }, { broken: STAGING });
    const mend = () => {
      const changes = {
        [STAGING]: { workload: authors.next(STAGING, 'bad') },
        [STORES]: { workload: authors.next(STORES, 'good') },
      };
      authors.merge('both', changes, { broken: undefined });
    };
    inTurn(it, 12_000, () => authors.release('bad', STORES), revert, mend)();
  };
  const toggle = () => {
    retail.togglePromotion();
    if (dice.chance(0.7)) operators.approveWeakening();
  };
  return [
    [20, both],
    [15, inTurn(it, 4_000, both, both, both)],
    [12, inTurn(it, 20_000, good, () => retail.releaseBoth('bad', 'good'), expedite)],
    [
      10,
      inTurn(
        it,
        16_000,
        () => reshaping.addGate(STORES),
        good,
        both,
        () => operators.approveAll(),
      ),
    ],
    [40, runByRun(cast, it, inTurn(it, 0, gate, good, failOncePromoted))],
    [8, breakStaging],
    [24, runByRun(cast, it, revertWhileBroken)],
    [8, inTurn(it, 4_000, both, toggle)],
    [10, inTurn(it, 16_000, good, () => authors.revert(STORES), both)],
  ];
}

export function retailEvents(cast: Cast, it: Happenings): Events {
  const { stage, authors, retail, reshaping, operators, fleet } = cast;
  const { dice } = stage;
  const anyKind = () => dice.pick(['good', 'good', 'bad']);
  const release = () => authors.release(anyKind(), STORES);
  const good = () => authors.release('good', STORES);
  const hotfix = () => retail.hotfix(anyKind());
  const changeRing = () => retail.changeRing();
  const pin = () => retail.pin();
  const unpin = () => retail.unpin();
  const local = () => retail.useLocalTime();
  const press = (action: 'abort' | 'retry') => () => operators.pressWhenOffered(action, STORES);
  const failInWest = (onFailure: Terms['onFailure'] = 'AbortWave') => {
    retail.useWaves({ maxFailures: 0, deadline: 12_000, onFailure });
    good();
    const west = fleet.clusters.get('c2');
    if (!west) return;
    fleet.setMood(west, 'degraded');
    it.later(() => fleet.setMood(west, undefined), 100_000, 40_000);
  };
  // The canary has the release when it is pinned, so the rollback has to pass it over.
  const failInWestAndPin = inTurn(
    it,
    10_000,
    () => failInWest('AbortAll'),
    () => retail.pin('kept', { cluster: 'c0' }),
  );
  const abortOrRetry = () => {
    const run = cast.oracle.lifeOf(STORES).cursor?.run;
    if (run) operators.comment(STORES, run.change.commit, dice.pick(['abort', 'abort', 'abort', 'retry']));
  };
  // The fix is for the ring of `c2`, in `west`. Then `c1`, which is behind the gate of `east`, joins that ring.
  const fixWest = () => retail.hotfix('good', 'green');
  const joinFix = () => retail.changeRing(fleet.clusters.get('c1'), 'green');
  const failEast = () => it.flap(fleet.clusters.get('c1'), 'degraded');
  const loseZone = () => retail.loseZone();
  const settled = (...steps: (() => void)[]) => runByRun(cast, it, ...steps);
  const pinEarlier = () => retail.pin('earlier');
  return [
    [6, hotfix],
    [8, settled(hotfix)],
    [8, settled(inTurn(it, 6_000, hotfix, changeRing, dice.pick([changeRing, hotfix, () => authors.revert(STORES)])))],
    [
      8,
      settled(
        () => retail.useWaves(),
        () => retail.hotfix('bad'),
      ),
    ],
    [
      8,
      settled(
        () => retail.useWaves(),
        inTurn(it, 0, () => retail.hotfix('good', 'red'), fixWest, failEast),
      ),
    ],
    [4, settled(inTurn(it, 3_000, hotfix, () => it.flap(fleet.clusters.get('c0'), 'degraded')))],
    [8, settled(() => reshaping.addGate(STORES), fixWest, joinFix)],
    [6, changeRing],
    [6, pin],
    [8, settled(pin, release, unpin)],
    [4, inTurn(it, 5_000, good, pin, press('abort'))],
    [8, settled(failInWestAndPin)],
    [14, settled(pinEarlier, dice.pick([unpin, unpin, release, changeRing, hotfix]))],
    [8, settled(good, pinEarlier, dice.pick([unpin, release, changeRing, hotfix]))],
    [4, inTurn(it, 12_000, () => retail.pinWrongly(), release, unpin)],
    [3, unpin],
    [6, inTurn(it, 4_000, local, dice.pick([release, hotfix]), () => retail.changeZone())],
    [3, inTurn(it, 4_000, local, loseZone, release)],
    [6, inTurn(it, 0, local, loseZone, () => it.soon([STALE_VIEW_MS, 60_000], good))],
    [2, loseZone],
    [26, settled(failInWest, abortOrRetry)],
    [3, settled(inTurn(it, 20_000, failInWest, abortOrRetry))],
    [2, () => reshaping.freeze()],
    [6, () => fleet.editWork(retail.anyCluster())],
    ...(stage.world === 'promoted' ? [...promotionEvents(cast, it), ...promotionEvents(cast, it)] : []),
  ];
}
