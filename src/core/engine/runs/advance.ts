import type { Hold } from '../../model/hold.ts';
import type { Run } from '../../model/run.ts';
import { Holds } from '../admit/holds.ts';
import type { Draft } from '../draft.ts';
import { placeLateClusters } from '../judge/catch-up.ts';
import { judgeClusters } from '../judge/cluster-state.ts';
import { judgeWaves } from '../judge/waves.ts';
import type { FleetObserved, RunAdvanced } from '../stages.ts';
import { followAdoption } from '../takeover/adoption.ts';
import type { Outcome } from './kind-rules.ts';
import { KINDS } from './kinds.ts';
import { transition } from './lifecycle.ts';

type Position = Pick<RunAdvanced, 'holds' | 'next'>;
const AT_REST: Position = { holds: undefined, next: undefined };

function apply(draft: Draft, run: Run, { events = [], hold }: Outcome): Hold[] {
  for (const event of events) transition(draft, run, event);
  return hold ? [hold] : [];
}

function begin(draft: Draft, run: Run, fleet: FleetObserved): Position {
  const obstacles = apply(draft, run, KINDS[run.kind].begin(draft, run, fleet));
  if (run.phase !== 'pending') return judge(draft, run, fleet);
  const holds = new Holds(draft, fleet, 'pending');
  holds.onAll.push(...obstacles);
  return { holds, next: undefined };
}

/** The clusters of a run that has ended are judged too, because its checks go on showing how they fare. */
function judge(draft: Draft, run: Run, fleet: FleetObserved): Position {
  placeLateClusters(draft, run, fleet.view);
  const minOnlineHolds = judgeClusters(draft, run, fleet.view);
  if (run.phase !== 'running') return AT_REST;

  const holds = new Holds(draft, fleet, run.kind);
  const { next, ...outcome } = judgeWaves(draft, run, {
    view: fleet.view,
    stable: draft.cursor.stable,
    holds,
    minOnlineHolds,
  });
  holds.onAll.push(...apply(draft, run, outcome));
  const { run: current = run } = draft.cursor;
  if (current === run) return { holds, next };
  // A wave has breached. Its rollback begins in the same decision, so that one save holds both.
  apply(draft, current, KINDS[current.kind].begin(draft, current, fleet));
  return AT_REST;
}

/** Moves the current run on as far as the clusters' health allows, and says which clusters come next. */
export function advanceRun(draft: Draft, fleet: FleetObserved): RunAdvanced {
  const { run } = draft.cursor;
  const position = run ? (run.phase === 'pending' ? begin : judge)(draft, run, fleet) : AT_REST;
  const notes = [...new Set([...fleet.notes, ...followAdoption(draft, fleet.view)])];
  return { ...fleet, ...position, notes };
}
