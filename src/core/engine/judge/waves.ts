import type { Member } from '../../model/cluster-entry.ts';
import { isStarted } from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import { membersOf, type Run, type RunPlacement } from '../../model/run.ts';
import type { WavePlan } from '../../waves/plan-wave.ts';
import { groupsOf, runRules, wavesOf } from '../../waves/run-waves.ts';
import { describeMandatory, isMandatory, namesGroup, type Rules } from '../../waves/strategy.ts';
import type { Holds } from '../admit/holds.ts';
import type { Draft } from '../draft.ts';
import type { Outcome } from '../runs/kind-rules.ts';
import { KINDS } from '../runs/kinds.ts';
import type { GroupState, NextClusters } from '../stages.ts';
import { breach, failuresIn } from './breach.ts';
import { nextLateClusters } from './catch-up.ts';
import { groupStates, planPlacement, type WaveFacts } from './groups.ts';

type Judgement = Outcome & { next?: NextClusters };

function markPassed(draft: Draft, run: Run, states: readonly GroupState[], plan: WavePlan): void {
  const passed = new Set(plan.passed);
  const fresh = states.filter(({ position, group }) => passed.has(position) && !group.outcome);
  if (fresh.length === 0) return;
  for (const { group } of fresh) Object.assign(group, { outcome: 'passed', endedAt: draft.now });
  for (const wave of wavesOf(run)) {
    if (!fresh.some(({ position }) => wave.groups.includes(position))) continue;
    const startedAt = Math.min(draft.now, ...groupsOf(run, wave).map((group) => group.startedAt ?? draft.now));
    const skipped = groupsOf(run, wave).every(({ empty, startedAt }) => empty && startedAt === undefined);
    const members = states.flatMap(({ position, members }) => (wave.groups.includes(position) ? members : []));
    if (members.some(([, entry]) => entry.carriedOver) && !members.some(([, entry]) => isStarted(entry))) {
      draft.announce(run, 'wavePassed', `Wave "${wave.name}" has no change, and was carried over.`);
      continue;
    }
    draft.announce(
      run,
      'wavePassed',
      `Wave "${wave.name}" ${skipped ? 'has no cluster, and was skipped' : 'passed'}.`,
      draft.now - startedAt,
    );
  }
}

/** A strategy edit can name a mandatory group that the run does not have. */
function unknownMandatoryHold(run: Run, rules: Rules, states: readonly GroupState[]): Hold | undefined {
  const missing = rules.mandatory.find((entry) => !states.some(({ group }) => namesGroup(entry, group)));
  if (!missing || !KINDS[run.kind].provesRevision) return undefined;
  return { cause: 'placement', reason: `This run has no group ${describeMandatory(missing)}, which is mandatory.` };
}

/** The deadline of a cluster whose hold cannot end runs from the moment when it would have been started. */
function startStuckClocks(draft: Draft, members: readonly Member[], holds: Holds): void {
  for (const member of members) {
    const [name, entry] = member;
    const { inRun, hold, state } = entry;
    if (!hold?.stuck || !inRun || inRun.stuckSince !== undefined || state !== 'waiting' || !holds.hasTurn(member))
      continue;
    draft.update(name, entry, { inRun: { ...inRun, stuckSince: draft.now } });
    draft.decideAgain();
  }
}

/** Returns nothing if the placement is through. */
function judgePlacement(
  draft: Draft,
  run: Run,
  placement: RunPlacement,
  states: GroupState[],
  holds: Holds,
): Judgement | undefined {
  const rules = runRules(run, placement);
  const plan = planPlacement(run, rules, states, draft.now);
  if (plan.breach) {
    const { groups, tolerated } = plan.breach;
    const breached = states.filter(({ position }) => groups.includes(position));
    const why = breached.some(({ group }) => group.standsIn) ? ', as it is the first wave with a change' : '';
    return breach(draft, run, breached, `it tolerates ${tolerated || 'none'}${why}`);
  }
  const through = plan.passed.length === states.length;
  if (through && rules.type === 'All' && failuresIn(states).length > 0)
    return breach(draft, run, states, 'it tolerates none');
  markPassed(draft, run, states, plan);
  for (const { group } of states) if (group.outcome) holds.onGroups.delete(group);
  if (through) return undefined;

  const current = states.filter(({ position }) => plan.current.includes(position));
  // Once the mandatory groups are through, `ManualPerGroup` lets people approve the others in any order.
  const anyOrder =
    rules.type === 'ManualPerGroup' && states.every(({ group }) => group.outcome || !isMandatory(rules, group));
  for (const { group, needsApproval } of anyOrder ? states : current) if (needsApproval) holds.askAtGate(run, group);
  const members = current.flatMap((state) => state.members);
  // Only the current wave's clusters are asked, so that no later wave's window sets a timer.
  const free = current[0] ? holds.showClusterHolds(run, current[0].group, members) : [];
  // The planner says how many clusters may start. One that is held leaves its place to the next.
  const start = free
    .map(([name]) => name)
    .sort()
    .slice(0, plan.start.length);
  startStuckClocks(draft, members, holds);
  const hold = unknownMandatoryHold(run, rules, states);
  return { hold, next: { start, wave: { placement, groups: current } } };
}

/** Goes through a running run in order, passing waves, until one breaches or is still open, or the run is through. */
export function judgeWaves(draft: Draft, run: Run, facts: WaveFacts): Judgement {
  const { holds } = facts;
  const members = membersOf(run, draft.cursor.ledger);
  const placements = new Map(run.placements.map((each) => [each, groupStates(run, each, members, facts)]));
  const groups = [...placements.values()];
  for (const state of groups.flat()) holds.addGroup(state);
  for (const [placement, states] of placements) {
    const judgement = states.length > 0 && judgePlacement(draft, run, placement, states, holds);
    if (judgement) return judgement;
  }
  const next = nextLateClusters(draft, run, members, facts);
  return next ? { next } : KINDS[run.kind].finish(draft, run, holds.onAll, groups);
}
