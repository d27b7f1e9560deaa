import { type ClusterEntry, type Member, revisionOf } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import { bindingHandovers, type Predecessor } from '../../model/desired.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { isSamePlace } from '../../model/places.ts';
import { isOpen, type Run } from '../../model/run.ts';
import type { RolloutKey, RolloutSpec, Window } from '../../model/spec.ts';
import { targetIndex } from '../../ownership/claims.ts';
import { relationsOf } from '../../ownership/neighbours.ts';
import { isSameEverywhere } from '../../ownership/objects.ts';
import { describePin } from '../../pins/pins.ts';
import { approvalHold, isBehindGate, widerApproval } from '../../waves/gates.ts';
import type { Draft } from '../draft.ts';
import { type ClusterGates, claimOf } from './cluster-gates.ts';
import { unreadHold } from './conflicts.ts';
import { WindowHolds } from './window-holds.ts';

const RETRY_GATE = 'stopped-release';
const PROMOTION_GATE = 'unproven-release';

type Rule = (member: Member) => Hold | undefined;

/** Gives what holds a cluster of the giver under one version of its spec. */
function giverRule(
  draft: Draft,
  view: FleetView,
  giver: Pick<Cursor, 'rollout' | 'paused'>,
  spec: RolloutSpec,
  { gates, expedited }: Terms,
): (member: Member, theirs: ClusterEntry) => Hold | undefined {
  const { cursor, input } = draft;
  const { notBefore } = spec;
  const early: Window[] =
    notBefore === undefined ? [] : [{ kind: 'Deny', timeZone: 'UTC', to: notBefore, reason: 'notBefore' }];
  // The freeze may know the cluster only by the name that the giver's Placement has for its group.
  const windows = new WindowHolds(draft, spec, expedited ? [] : [...input.freeze, ...spec.windows, ...early]);
  const ownGateWillDo = !widerApproval(spec, cursor.spec);
  const inherited = (hold: Hold | undefined): Hold | undefined =>
    hold && {
      ...hold,
      rollout: giver.rollout,
      reason: `${giver.rollout} ${claimOf(spec)}, so this waits as that would. ${hold.reason}`,
    };
  const pause = inherited(giver.paused && { cause: 'pause', reason: `Paused by ${giver.paused.by}.` });
  return ([name, entry]: Member, theirs: ClusterEntry): Hold | undefined => {
    const asksAnyway = ownGateWillDo && isBehindGate(cursor.spec, entry.place);
    const gate = asksAnyway ? undefined : gates.holdOn({ rollout: giver.rollout, spec }, theirs.place);
    const pin = inherited(theirs.pin && { cause: 'pin', reason: describePin(theirs.pin) });
    return pause ?? pin ?? gate ?? inherited(windows.onAll() ?? windows.onCluster(theirs, view.clusters.get(name)));
  };
}

function hasUnstableObjects({ input }: Draft, giver: Cursor, keys: readonly string[]): boolean {
  const stable = input.neighbourhood?.objects.get(giver.stable ?? '');
  return keys.some((key) => stable?.[key]?.hash !== input.desired?.objects?.[key]?.hash);
}

/** Git's version of the objects may have been waiting for its promotion, which a new name must not get it past. */
function promotionHold(draft: Draft, giver: Cursor, keys: readonly string[]): Hold | undefined {
  const { cursor } = draft;
  const { run, spec } = cursor;
  const { promoteFrom, approvers, preventSelfApproval } = giver.spec;
  if (!run || !promoteFrom || promoteFrom === spec.promoteFrom || run.approvals.includes(PROMOTION_GATE))
    return undefined;
  if (!hasUnstableObjects(draft, giver, keys)) return undefined;
  const reason = `${giver.rollout} runs these objects only once ${promoteFrom} has proven them, and has not run this version. Approve to run it here, or set the same promoteFrom.`;
  return approvalHold(cursor, run, {
    id: PROMOTION_GATE,
    kind: 'group',
    reason,
    approvers,
    inherited: { preventSelfApproval },
  });
}

/** A move changes nothing, so a release that was stopped in the giver would otherwise go out again under the new name. */
function retryHold(draft: Draft, run: Run, giver: Cursor, keys: readonly string[]): Hold | undefined {
  const last = giver.history.find(({ change }) => change.commit !== run.change.commit);
  const stopped = last?.outcome === 'halted' || last?.outcome === 'rolledBack';
  if (!stopped || !hasUnstableObjects(draft, giver, keys) || run.approvals.includes(RETRY_GATE)) return undefined;
  const reason = `The last release of these objects, in ${giver.rollout}, was stopped. Approve to try it again, or merge a fix.`;
  return approvalHold(draft.cursor, run, { id: RETRY_GATE, kind: 'group', reason });
}

interface Terms {
  forStable: boolean;
  gates: ClusterGates;
  expedited: boolean;
}

/** A predecessor binds the clusters that its targets select, whether or not it is still in Git. */
function predecessorRules(draft: Draft, view: FleetView, { rollout, spec: former }: Predecessor, terms: Terms): Rule[] {
  const { rollouts = {}, neighbours } = draft.input.neighbourhood ?? {};
  const giver = rollouts[rollout] ? neighbours?.get(rollout)?.cursor : null;
  // Its cursor may still have a gate that Git had given up.
  return [former, giver?.spec ?? former].map((spec) => {
    const rule = giverRule(draft, view, giver ?? { rollout }, spec, terms);
    return (member) => {
      const [cluster, entry] = member;
      const index = spec.upgrade && targetIndex(spec.upgrade, cluster, view.clusters.get(cluster)?.labels ?? {});
      if (index === undefined) return undefined;
      if (giver === undefined) return unreadHold(rollout);
      // An upgrade group has one placement, whose groups are its targets.
      const place = {
        placement: spec.placements[0]?.name ?? '',
        index,
        name: spec.upgrade?.targets[index]?.name ?? '',
      };
      return rule(member, { ...entry, place, formerPlace: undefined });
    };
  });
}

/**
 * A rollout that receives another's objects obeys that one's pause, pins, gates and windows too, or a rename would get a
 * release past them. That holds for its first run on all the giver's clusters, and later wherever the giver still has the
 * objects and the receiver has not. A copy is bound only where it would change what the original has on the cluster.
 */
export function inheritedHolds(draft: Draft, view: FleetView, terms: Terms): Rule[] {
  const { cursor, input } = draft;
  const { neighbourhood } = input;
  const { copied, objects: wanted, predecessors } = input.desired ?? {};
  if (predecessors) return predecessors.flatMap((each) => predecessorRules(draft, view, each, terms));
  const received = bindingHandovers(input.desired);
  if (!neighbourhood || (received.length === 0 && !copied)) return [];
  const { neighbours, rollouts, objects } = neighbourhood;
  const ruleOf = ([rollout, keys]: [RolloutKey, string[]], onlyIfChanged: boolean): Rule => {
    const { cursor: giver, selected } = neighbours.get(rollout) ?? {};
    if (!giver) return () => (giver === null ? undefined : unreadHold(rollout));
    // The giver's cursor may have yet to take a new gate or window, or may wait before it gives an old one up.
    const specs = [giver.spec, rollouts[rollout]?.spec ?? giver.spec];
    const rules = specs.map((spec) => giverRule(draft, view, giver, spec, terms));
    const { run } = cursor;
    const firstRun =
      run?.kind === 'rollout' &&
      isOpen(run) &&
      received.some(({ from, commit }) => from === rollout && commit === run.change.commit);
    const retry = firstRun && run && !terms.forStable ? retryHold(draft, run, giver, keys) : undefined;
    const unproven = terms.forStable ? undefined : promotionHold(draft, giver, keys);
    return (member) => {
      const theirs = giver.ledger.get(member[0]);
      const [held, given] = [member[1], theirs].map((entry) => objects.get((entry && revisionOf(entry)) ?? ''));
      const takes = (key: string): boolean => {
        const [old, next] = [given?.[key], wanted?.[key]];
        return !!old && !held?.[key] && !(onlyIfChanged && next && isSameEverywhere(old, next));
      };
      if (!theirs || !((firstRun && given) || keys.some(takes))) return undefined;
      // The giver's cursor may have yet to learn that the cluster is in another group.
      const place = selected?.get(member[0]) ?? theirs.place;
      const entries = isSamePlace(place, theirs.place) ? [theirs] : [theirs, { ...theirs, place }];
      return retry ?? unproven ?? rules.flatMap((rule) => entries.map((entry) => rule(member, entry))).find(Boolean);
    };
  };
  const { givers, originals } = relationsOf(cursor, neighbourhood);
  return [
    ...[...givers].map((giver) => ruleOf(giver, false)),
    ...[...originals].map((original) => ruleOf(original, true)),
  ];
}
