import { isMandatory, type Rules, rulesOf } from '../waves/strategy.ts';
import type { ClusterEntry, Group, Run, RunPlacement } from './cursor.ts';

export function isOpen(run: Run): boolean {
  return run.phase === 'queued' || run.phase === 'pending' || run.phase === 'running';
}

export function isFailure(entry: ClusterEntry): boolean {
  return entry.state === 'failed' || entry.state === 'timedOut';
}

export function isUnderway({ state }: ClusterEntry): boolean {
  return state === 'progressing' || state === 'validating' || state === 'soaking';
}

/** Why a started cluster has not passed, if there is more to say than its state. */
export function troubleOf({ validation, health }: ClusterEntry): string | undefined {
  if (validation && validation.result !== 'passed') return validation.text;
  return health && health.state !== 'healthy' ? health.reason : undefined;
}

/** It is on its way to this revision or there, so that assigning it writes nothing new. */
export function isOnRevision(entry: ClusterEntry, revision: string | null): boolean {
  return entry.revision === revision && !entry.drift && !entry.givenUp && !entry.leftovers;
}

/** A placement's strategy as it applies to this run. */
export function runRules(run: Run | undefined, placement: RunPlacement): Rules {
  const rules = rulesOf(placement.strategy);
  return {
    ...rules,
    soakMs: run?.expedited ? 0 : rules.soakMs,
    maxConcurrency: rules.maxConcurrency ?? placement.groupSize,
    groupConcurrency: placement.pace?.maxConcurrency,
  };
}

export function groupLabel(group: Group): string {
  return group.name || `group ${group.index}`;
}

/** Groups that pass or fail together, and share a check. */
export interface Wave {
  id: string;
  name: string;
  mandatory: boolean;
  /** Positions in the run's `groups`. */
  groups: number[];
}

function placementWaves(run: Run, placement: RunPlacement, turn: number): Wave[] {
  const rules = rulesOf(placement.strategy);
  const prefix = run.placements.length > 1 ? `${placement.name}/` : '';
  const mandatory: Wave[] = [];
  const single: Wave[] = [];
  const rest: number[] = [];
  for (const [position, group] of run.groups.entries()) {
    if (group.placement !== placement.name || group.catchUp) continue;
    const wave = { id: `g${position}`, name: prefix + groupLabel(group), mandatory: false, groups: [position] };
    if (isMandatory(rules, group)) mandatory.push({ ...wave, mandatory: true });
    else if (rules.type === 'All' || rules.type === 'Progressive') rest.push(position);
    else single.push(wave);
  }
  const name = prefix + (mandatory.length > 0 ? 'the rest' : 'all clusters');
  return [
    ...mandatory,
    ...single,
    ...(rest.length > 0 ? [{ id: `p${turn}`, name, mandatory: false, groups: rest }] : []),
  ];
}

/** The run's waves in order. They follow from its frozen groups and today's strategy, so an edit can regroup them. */
export function wavesOf(run: Run): Wave[] {
  const waves = run.placements.flatMap((placement, turn) => placementWaves(run, placement, turn));
  const late = run.groups.flatMap((group, position) => (group.catchUp ? [position] : []));
  return late.length > 0 ? [...waves, { id: 'catch-up', name: 'catch-up', mandatory: false, groups: late }] : waves;
}

export function groupsOf(run: Run, wave: Wave): Group[] {
  return wave.groups.flatMap((position) => run.groups[position] ?? []);
}

/** The clusters of each group, by the group's position. */
export function membersOf(run: Run, ledger: ReadonlyMap<string, ClusterEntry>): [string, ClusterEntry][][] {
  const members = run.groups.map((): [string, ClusterEntry][] => []);
  for (const member of ledger) if (member[1].group !== undefined) members[member[1].group]?.push(member);
  return members;
}
