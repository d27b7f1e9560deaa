import type { GroupPlace } from '../model/cluster-entry.ts';
import type { Group, Run, RunPlacement } from '../model/run.ts';
import { placementOfGroup } from '../model/run.ts';
import { concurrencyOf, isMandatory, type Rules, rulesOf } from './strategy.ts';

export interface Wave {
  id: string;
  name: string;
  mandatory: boolean;
  /** Positions in the run's `groups`. */
  groups: number[];
}

export type Clocks = Pick<Rules, 'soakMs' | 'deadlineMs'>;

export function runRules(run: Run, placement: RunPlacement): Rules {
  const rules = rulesOf(placement.strategy);
  const sizes = run.groups.flatMap((group) => (group.placement === placement.name && group.size) || []);
  const clusters = sizes.reduce((total, size) => total + size, 0);
  return {
    ...rules,
    type: placement.typeLeftOut && sizes.length === 1 ? 'Progressive' : rules.type,
    soakMs: run.expedited ? 0 : rules.soakMs,
    maxConcurrency: concurrencyOf(rules, placement.groupSize, clusters),
    groupConcurrency: placement.pace?.maxConcurrency,
  };
}

/** The soak and the deadline of each group, by the group's position. */
export function clocksOf(run: Run): Clocks[] {
  const rules = new Map(run.placements.map((placement) => [placement.name, runRules(run, placement)]));
  return run.groups.map((group) => rules.get(group.placement) ?? { soakMs: 0, deadlineMs: run.deadlineMs ?? Infinity });
}

export function isMandatoryIn(run: Run, group: Group): boolean {
  const placement = placementOfGroup(run, group);
  return !!placement && !group.catchUp && isMandatory(rulesOf(placement.strategy), group);
}

export function groupLabel(group: GroupPlace): string {
  return group.name || `group ${group.index}`;
}

function placementWaves(run: Run, placement: RunPlacement, order: number): Wave[] {
  const rules = runRules(run, placement);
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
  const shared = rest.length > 0 ? [{ id: `p${order}`, name, mandatory: false, groups: rest }] : [];
  return [...mandatory, ...single, ...shared];
}

/** The run's waves in order. They follow from its groups and today's strategy, so an edit can regroup them. */
export function wavesOf(run: Run): Wave[] {
  if (run.kind === 'rollback')
    return run.groups.map(() => ({ id: 'p0', name: 'all clusters', mandatory: false, groups: [0] }));
  const waves = run.placements.flatMap((placement, order) => placementWaves(run, placement, order));
  const late = run.groups.flatMap((group, position) => (group.catchUp ? [position] : []));
  return late.length > 0 ? [...waves, { id: 'catch-up', name: 'catch-up', mandatory: false, groups: late }] : waves;
}

export function waveOf(run: Run, position: number): Wave | undefined {
  return wavesOf(run).find(({ groups }) => groups.includes(position));
}

export function groupsOf(run: Run, wave: Wave): Group[] {
  return wave.groups.flatMap((position) => run.groups[position] ?? []);
}
