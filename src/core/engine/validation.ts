import { LIMITS } from '../base/limits.ts';
import { clip } from '../base/prose.ts';
import type { ClusterEntry, Cursor, Run } from '../model/cursor.ts';
import { runRules } from '../model/run.ts';
import type { PlacementRef } from '../model/spec.ts';
import type { PendingValidation } from '../model/verdict.ts';
import type { Draft } from './step.ts';

type Validators = Pick<PendingValidation, 'plugin' | 'analysis' | 'placement'>;

/** Who has a say on this cluster in this run, if anyone. Metrics have none in a rollback. */
export function validatorsOf(cursor: Cursor, run: Run, entry: ClusterEntry): Validators | undefined {
  if (run.kind === 'withdrawal' || entry.group === undefined) return undefined;
  const rollback = run.kind === 'rollback';
  const name = rollback ? entry.placement : run.groups[entry.group]?.placement;
  const placements: readonly PlacementRef[] = rollback ? cursor.spec.placements : run.placements;
  const placement = placements.find((each) => each.name === name);
  const analysis = rollback ? undefined : placement?.analysis;
  if (!placement?.plugin && !analysis?.length) return undefined;
  return { plugin: placement?.plugin, analysis: analysis ?? [], placement: name ?? '' };
}

/** Notes a new verdict on a cluster that has not passed yet. A failure stands until the cluster is started again. */
export function takeVerdict(
  step: Draft,
  name: string,
  entry: ClusterEntry,
  terms: { run: Run; soakMs: number; validators: Validators },
): ClusterEntry {
  const { healthySince, startedAt, validation: old } = entry;
  if (old?.result === 'failed') return entry;
  if (healthySince === undefined || startedAt === undefined) return step.patch(name, entry, { validation: undefined });
  const verdict = step.input.verdicts?.get(name);
  if (!verdict || verdict.askedAt < Math.max(healthySince, startedAt)) return entry;

  const excused = verdict.result === 'unknown' && terms.run.kind === 'rollback';
  const result = excused ? 'passed' : verdict.result;
  // Metrics read as the release lands still describe the old one, so the pass that counts is the one after the soak.
  const final =
    result === 'passed' && (terms.validators.analysis.length === 0 || verdict.askedAt >= healthySince + terms.soakMs);
  const text = clip(verdict.text, LIMITS.reasonChars);
  if (old?.result === result && old.final === final && (result === 'passed' || old.text === text)) return entry;
  // A gap in the data late in a long soak is no evidence against the release, and gets a deadline of its own.
  const gap = old?.result === 'passed' && result !== 'passed' && result !== 'failed';
  return step.patch(name, entry, { validation: { result, text, final }, ...(gap && { startedAt: step.now }) });
}

/** The clusters that wait for a verdict. */
export function pendingValidations(cursor: Cursor): PendingValidation[] {
  const { run } = cursor;
  if (!run || cursor.blocked || (run.phase !== 'running' && run.phase !== 'completed')) return [];
  if (![...run.placements, ...cursor.spec.placements].some(({ plugin, analysis }) => plugin || analysis?.length))
    return [];
  const soaks = new Map(run.placements.map((placement) => [placement.name, runRules(run, placement).soakMs]));
  const pending: PendingValidation[] = [];
  for (const [cluster, entry] of cursor.ledger) {
    const { startedAt, healthySince, validation } = entry;
    if (startedAt === undefined || healthySince === undefined || entry.passed || entry.skippedBy) continue;
    const validators = validatorsOf(cursor, run, entry);
    if (!validators || validation?.final || validation?.result === 'failed') continue;
    const soakEndsAt = healthySince + (soaks.get(validators.placement) ?? 0);
    pending.push({
      cluster,
      ...validators,
      rollback: run.kind === 'rollback',
      since: Math.max(healthySince, startedAt),
      soakEndsAt,
    });
  }
  return pending;
}
