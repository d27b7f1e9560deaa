import { formatDuration } from '../base/duration.ts';
import { groupBy } from '../base/group-by.ts';
import { decide } from '../engine/index.ts';
import { emptyCursor } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import type { FleetView } from '../model/observation.ts';
import { placementOfGroup, type Run, type RunPlacement } from '../model/run.ts';
import type { PlacementRef, RolloutSpec, Window } from '../model/spec.ts';
import { whollyPinned } from '../pins/pins.ts';
import { runView } from '../view/run.ts';
import type { WaveView } from '../view/types.ts';
import { isGated } from '../waves/gates.ts';
import { isLocal, sameForAll } from '../waves/local-windows.ts';
import { groupsOf, runRules, wavesOf } from '../waves/run-waves.ts';
import { describeMandatory, resolveAmount, rulesOf } from '../waves/strategy.ts';
import { closedBy } from '../waves/windows.ts';
import type { PlannedWave } from './plan.ts';
import type { Reach } from './reach.ts';

export interface Schedule {
  waves: PlannedWave[];
  holds: string[];
}

interface Moment {
  freeze: readonly Window[];
  now: number;
}

export function describeStrategy({ name, strategy, typeLeftOut, failureStrategy }: PlacementRef): string {
  const { type, mandatory, soakMs, deadlineMs, maxFailures, maxConcurrency } = rulesOf(strategy);
  const terms = [
    typeLeftOut ? `${type} (Progressive if there is only one group)` : type,
    mandatory.length > 0 && `first ${mandatory.map(describeMandatory).join(' and ')}`,
    type === 'Progressive' && maxConcurrency && `${maxConcurrency} at a time`,
    soakMs > 0 && `soak ${formatDuration(soakMs)}`,
    Number.isFinite(deadlineMs) ? `deadline ${formatDuration(deadlineMs)}` : 'no deadline',
    type !== 'All' && `maxFailures ${maxFailures}`,
    { AbortAll: 'a breach rolls back', AbortWave: 'a breach rolls its wave back', Halt: 'a breach halts' }[
      failureStrategy
    ],
  ];
  return `${name}: ${terms.filter(Boolean).join(', ')}`;
}

function leastMs(
  run: Run,
  placement: RunPlacement,
  { mandatory, clusters: { length: total } }: WaveView,
  size: number,
): number {
  const { type, soakMs, maxConcurrency = '100%', groupConcurrency } = runRules(run, placement);
  const limit = type === 'Progressive' ? resolveAmount(maxConcurrency, size) : groupConcurrency;
  const batches = Math.ceil(total / ((!mandatory && limit) || total || 1));
  return Math.max(batches * soakMs, Math.max(0, total - 1) * (placement.pace?.delayMs ?? 0));
}

function plannedWave(spec: RolloutSpec, run: Run, view: WaveView, { freeze, now }: Moment): PlannedWave[] {
  const wave = wavesOf(run).find(({ id }) => id === view.id);
  const groups = wave ? groupsOf(run, wave) : [];
  const placement = placementOfGroup(run, groups[0]);
  if (!placement || (view.counts.total === 0 && groups.every((group) => group.empty && !isGated(placement, group))))
    return [];
  const named = (window: Window): boolean => groups.some(({ name }) => window.groups?.includes(name));
  const binding = [...freeze, ...spec.windows].filter((window) => !window.groups || named(window));
  const windows = sameForAll(binding.filter((window) => window.groups && !window.clusterSelector));
  const selective = binding.some((window) => window.clusterSelector && !isLocal(window));
  const gates = [
    groups.some((group) => isGated(placement, group)) &&
      `approval by ${spec.approvers.join(', ') || 'anyone with write access'}`,
    windows.length > 0 && `window: ${closedBy(windows, now)?.reason ?? 'open now'}`,
    selective && 'windows for some clusters',
    binding.some(isLocal) && "a window in each cluster's own time",
    placement.plugin !== undefined && `plugin ${placement.plugin}`,
    ...(placement.analysis ?? []).map(({ name }) => `metric ${name}`),
    ...(spec.dependsOn ?? []).map((rollout) => `after ${rollout}`),
  ];
  const size = groups.reduce((total, group) => total + group.size, 0) - (view.counts.total - view.clusters.length);
  return [
    {
      name: view.name,
      mandatory: view.mandatory,
      clusters: view.clusters.map(({ name }) => name).sort(),
      gates: gates.filter((gate) => gate !== false),
      leastMs: leastMs(run, placement, view, size),
    },
  ];
}

/** Finds the waves that a run would fix today, from the engine's first decision on a scratch cursor. */
export function scheduleOf(asked: Desired, fleet: FleetView, moment: Moment, reach?: Reach): Schedule {
  // The scratch cursor has no history for a pin or a promotion to go by, so `reach` says which clusters take part.
  const desired = { ...asked, spec: { ...asked.spec, pins: undefined, promoteFrom: undefined } };
  // A cursor that has never seen a managed Placement would wait for its decisions to be steady.
  const placements = new Map(
    [...fleet.placements].map(([name, view]) => [name, view.ready ? { ...view, managed: false } : view]),
  );
  const { cursor } = decide(emptyCursor(desired.spec, moment.now), {
    ...moment,
    epoch: 1,
    graceMs: 0,
    desired,
    placementErrors: {},
    commands: [],
    observation: { ...fleet, placements, deliveries: new Map() },
    attempts: new Map(),
  });
  const { run } = cursor;
  if (!run) return { waves: [], holds: [] };
  const view = runView(cursor, run);
  const [changed, pinned] = [reach && new Set(reach.changed), new Set(reach?.pinned)];
  const waves = view.waves.flatMap((wave) => {
    const clusters = wave.clusters.filter(({ name }) => changed?.has(name) ?? true);
    return clusters.length === 0 && wave.clusters.length > 0
      ? []
      : plannedWave(desired.spec, run, { ...wave, clusters }, moment);
  });
  const mandatory = groupBy(
    view.waves.filter((wave) => wave.mandatory && wave.clusters.length > 0),
    ({ name }) => name,
  );
  const blocked = [...mandatory].flatMap(([name, alike]) =>
    alike.every(({ clusters }) => clusters.every((cluster) => pinned.has(cluster.name))) ? whollyPinned(name) : [],
  );
  const [first] = waves.filter(({ clusters }) => clusters.length > 0);
  if (first && mandatory.size > 0 && !waves.some((wave) => wave.mandatory))
    first.gates.push('tolerates no failure in place of the mandatory groups');
  // The scratch cursor knows no other rollout, so each wave lists its dependencies as gates instead.
  const holds = view.holds.filter(({ kind }) => kind !== 'dependency' && (kind !== 'window' || changed?.size !== 0));
  return { waves, holds: [...holds.map(({ reason }) => reason), ...blocked] };
}
