import { plural, someNames } from '../base/prose.ts';
import type { ClusterEntry, Run, RunPlacement } from '../model/cursor.ts';
import type { FleetView } from '../model/observation.ts';
import {
  groupLabel,
  groupsOf,
  isFailure,
  isOnRevision,
  isUnderway,
  membersOf,
  runRules,
  troubleOf,
  wavesOf,
} from '../model/run.ts';
import type { Hold } from '../view/types.ts';
import type { WavePlan } from '../waves/plan-wave.ts';
import { describeMandatory, isMandatory, namesGroup, type Rules } from '../waves/strategy.ts';
import { runCatchUp } from './catch-up.ts';
import { dependencyHolds } from './dependencies.ts';
import { complete, isWriting, stop } from './ends.ts';
import { holdForApproval, runHolds, windowsByGroup } from './holds.ts';
import type { Draft } from './step.ts';
import { planTurns, type Turn, type TurnFacts, turnsOf } from './turns.ts';

const failuresIn = (turns: readonly Turn[]): [string, ClusterEntry][] =>
  turns.flatMap(({ members }) => members.filter(([, entry]) => isFailure(entry)));

function breach(step: Draft, run: Run, placement: RunPlacement, turns: readonly Turn[], budget: string): void {
  const failed = failuresIn(turns).sort(([a], [b]) => (a < b ? -1 : 1));
  const names = failed.map(([name]) => name);
  const reason = failed[0] && troubleOf(failed[0][1]);
  const example = reason ? ` ${names[0]}: ${reason.replace(/[^.!?]$/, '$&.')}` : '';
  for (const { group } of turns) Object.assign(group, { outcome: 'failed', endedAt: step.now });
  const wave = wavesOf(run).find(({ groups }) => groups.includes(turns[0]?.position ?? -1));
  const cause = `${plural(names.length, 'cluster')} failed in wave "${wave?.name}" (${someNames(names)}), and ${budget}.`;
  stop(step, run, cause + example, run.kind === 'rollout' && placement.failureStrategy === 'AbortAll');
}

function markPassed(step: Draft, run: Run, turns: readonly Turn[], plan: WavePlan): void {
  const passed = new Set(plan.passed);
  const fresh = turns.filter(({ position, group }) => passed.has(position) && !group.outcome);
  if (fresh.length === 0) return;
  for (const { group } of fresh) Object.assign(group, { outcome: 'passed', endedAt: step.now, holds: [] });
  for (const wave of run.kind === 'rollback' ? [] : wavesOf(run)) {
    if (!fresh.some(({ position }) => wave.groups.includes(position))) continue;
    const startedAt = Math.min(step.now, ...groupsOf(run, wave).map((group) => group.startedAt ?? step.now));
    step.announce(run, 'wavePassed', `Wave "${wave.name}" passed.`, step.now - startedAt);
  }
}

/** Asks for the approvals whose turn has come. Under `ManualPerGroup` that is all of them, once the canaries are through. */
function raiseGates(step: Draft, run: Run, rules: Rules, turns: readonly Turn[], plan: WavePlan): void {
  const anyOrder =
    rules.type === 'ManualPerGroup' && turns.every(({ group }) => group.outcome || !isMandatory(rules, group));
  const due = turns.filter(({ gate, position }) => gate && (anyOrder || plan.current.includes(position)));
  for (const { group } of due) holdForApproval(step, run, group, `Group "${groupLabel(group)}" waits for approval.`);
}

/** The planner's choice, cut to one cluster for each delay of the placement's `pace`. */
function paced(step: Draft, run: Run, { pace }: RunPlacement, start: string[]): string[] {
  if (!pace?.delayMs || start.length === 0) return start;
  if (run.lastStartAt !== undefined && !step.reached(run.lastStartAt + pace.delayMs)) return [];
  run.lastStartAt = step.now;
  return start.slice(0, 1);
}

function startClusters(step: Draft, run: Run, placement: RunPlacement, turns: readonly Turn[], plan: WavePlan): void {
  const current = turns.filter(({ position }) => plan.current.includes(position));
  const regressed = run.holds.some(({ kind }) => kind === 'regression');
  // Clusters that already have the revision need no write, so they all begin together and no hold binds them.
  const settled = current
    .filter((turn) => (turn.writes ? run.holds.length === 0 && turn.holds.length === 0 && !turn.gate : !regressed))
    .flatMap(({ members }) =>
      members.filter(([, entry]) => entry.state === 'waiting' && isOnRevision(entry, run.revision)),
    );
  for (const [name, entry] of settled) step.start(name, entry, run);
  // Those count towards `maxConcurrency`, so the plan has to be made again before anything is written.
  if (settled.length > 0 || run.holds.length > 0) return;
  for (const name of paced(step, run, placement, plan.start)) {
    const entry = step.cursor.ledger.get(name);
    if (entry) step.start(name, entry, run);
  }
}

/** Failed clusters keep their places under `maxConcurrency` until their deadline, which may be never. */
function congestionHolds(rules: Rules, turns: readonly Turn[], plan: WavePlan): Hold[] {
  if (rules.type !== 'Progressive' || plan.start.length > 0) return [];
  const current = turns.filter(({ position }) => plan.current.includes(position));
  const failed = failuresIn(current).filter(([, { state }]) => state === 'failed');
  const moving = current.some(
    ({ gate, holds, members }) =>
      gate || holds.length > 0 || members.some(([, entry]) => entry.waitsFor || isUnderway(entry)),
  );
  if (failed.length === 0 || moving) return [];
  const reason = `Failed clusters take up all of maxConcurrency until their deadline: ${someNames(failed.map(([name]) => name))}. Mend or skip them.`;
  return [{ kind: 'regression', reason }];
}

/** A strategy edit can name a mandatory group that the run does not have. */
function unknownMandatory(run: Run, rules: Rules, turns: readonly Turn[]): Hold[] {
  const missing = rules.mandatory.find((entry) => !turns.some(({ group }) => namesGroup(entry, group)));
  if (!missing || run.kind !== 'rollout') return [];
  return [{ kind: 'placement', reason: `This run has no group ${describeMandatory(missing)}, which is mandatory.` }];
}

/** Moves one placement on, and returns whether it is through. */
function progressPlacement(step: Draft, run: Run, placement: RunPlacement, turns: Turn[]): boolean {
  const rules = runRules(run, placement);
  const plan = planTurns(run, rules, turns, step.now);
  if (plan.breach) {
    const { groups, tolerated } = plan.breach;
    const breached = turns.filter(({ position }) => groups.includes(position));
    breach(step, run, placement, breached, `it tolerates ${tolerated || 'none'}`);
    return false;
  }
  const through = plan.passed.length === turns.length;
  if (through && rules.type === 'All' && run.kind !== 'rollback' && failuresIn(turns).length > 0) {
    breach(step, run, placement, turns, 'it tolerates none');
    return false;
  }
  markPassed(step, run, turns, plan);
  if (through) return true;
  run.holds = [...run.holds, ...unknownMandatory(run, rules, turns)];
  raiseGates(step, run, rules, turns, plan);
  for (const { group, members, position } of turns) {
    if (plan.current.includes(position)) group.holds = [...group.holds, ...dependencyHolds(step, members)];
  }
  startClusters(step, run, placement, turns, plan);
  run.holds = [...run.holds, ...congestionHolds(rules, turns, plan)];
  return false;
}

function finish(step: Draft, run: Run, placed: readonly (readonly [RunPlacement, Turn[]])[]): void {
  if (run.holds.some(({ kind }) => kind === 'regression')) return;
  if (run.kind !== 'rollout') {
    const unapproved = run.kind === 'withdrawal' && run.holds.some(({ kind }) => kind === 'approval');
    if (!unapproved && !isWriting(step.cursor)) complete(step, run);
    return;
  }
  const entries = [...step.cursor.ledger.values()].filter(({ startedAt }) => startedAt !== undefined);
  const failing = placed.find(([, turns]) => failuresIn(turns).length > 0);
  if (entries.some((entry) => entry.passed && entry.failingSince === undefined)) complete(step, run);
  else if (failing)
    breach(
      step,
      run,
      failing[0],
      failing[1].filter((turn) => failuresIn([turn]).length > 0),
      'the revision is healthy nowhere',
    );
  else run.holds = [...run.holds, { kind: 'offline', reason: 'The revision has yet to be healthy on any cluster.' }];
}

/** Moves a running run on: passes waves, starts clusters, and ends it at a breach or after the last wave. */
export function progressRun(step: Draft, run: Run, fleet: FleetView, short: ReadonlyMap<number, Hold>): void {
  run.holds = runHolds(step, run);
  const windows = run.expedited || run.kind === 'rollback' ? (): Hold[] => [] : windowsByGroup(step);
  const facts: TurnFacts = {
    fleet,
    members: membersOf(run, step.cursor.ledger),
    holdsOf: (position, group): Hold[] => [...windows(group.name), ...[short.get(position) ?? []].flat()],
  };
  const placed = run.placements
    .map((placement) => [placement, turnsOf(run, placement, runRules(run, placement), facts)] as const)
    .filter(([, turns]) => turns.length > 0);
  for (const group of run.groups) group.holds = [];
  for (const [, turns] of placed) for (const { group, holds } of turns) if (!group.outcome) group.holds = holds;
  if (!placed.every(([placement, turns]) => progressPlacement(step, run, placement, turns))) return;
  if (runCatchUp(step, run, facts.members, windows)) finish(step, run, placed);
}
