import { LIMITS } from '../../base/limits.ts';
import { clip } from '../../base/prose.ts';
import { type ClusterEntry, hasPassed, healthySince } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Run } from '../../model/run.ts';
import type { PendingValidation } from '../../model/verdict.ts';
import { clocksOf } from '../../waves/run-waves.ts';
import type { Draft } from '../draft.ts';
import { KINDS } from '../runs/kinds.ts';

type Validators = Pick<PendingValidation, 'plugin' | 'analysis' | 'placement'>;

export function validatorsOf(cursor: Cursor, run: Run, entry: ClusterEntry): Validators | undefined {
  const kind = KINDS[run.kind];
  const placement = kind.placementOf(cursor, run, entry);
  const plugin = kind.validators.plugin ? placement?.plugin : undefined;
  const analysis = kind.validators.metricGates ? placement?.analysis : undefined;
  return placement && (plugin || analysis?.length)
    ? { plugin, analysis: analysis ?? [], placement: placement.name }
    : undefined;
}

/** Notes a new verdict on a cluster that has not passed yet. A failure stands until the cluster is started again. */
export function takeVerdict(
  draft: Draft,
  name: string,
  entry: ClusterEntry,
  terms: { run: Run; soakMs: number; validators: Validators },
): ClusterEntry {
  const { inRun } = entry;
  const old = entry.evidence?.verdict;
  const healthy = healthySince(entry);
  if (old?.result === 'failed') return entry;
  if (healthy === undefined || inRun?.startedAt === undefined)
    return draft.updateEvidence(name, entry, { verdict: undefined });
  const verdict = draft.input.verdicts?.get(name);
  if (!verdict || verdict.askedAt < Math.max(healthy, inRun.startedAt)) return entry;

  const excused = verdict.result === 'unknown' && KINDS[terms.run.kind].validators.passesWithoutAnswer;
  const result = excused ? 'passed' : verdict.result;
  // Metrics that are read as a release lands still describe the old one, so the pass that counts comes after the soak.
  const final =
    result === 'passed' && (terms.validators.analysis.length === 0 || verdict.askedAt >= healthy + terms.soakMs);
  const text = clip(verdict.text, LIMITS.reasonChars);
  if (old?.result === result && old.final === final && (result === 'passed' || old.text === text)) return entry;
  const noted = draft.updateEvidence(name, entry, { verdict: { result, text, final } });
  // A gap in the data late in a long soak is no evidence against the release, so it gets a deadline of its own.
  const gap = old?.result === 'passed' && result !== 'passed' && result !== 'failed';
  return gap ? draft.update(name, noted, { inRun: { ...inRun, startedAt: draft.now } }) : noted;
}

export function pendingValidations(cursor: Cursor): PendingValidation[] {
  const { run } = cursor;
  if (!run || cursor.blocked || (run.phase !== 'running' && run.phase !== 'completed')) return [];
  if (![...run.placements, ...cursor.spec.placements].some(({ plugin, analysis }) => plugin || analysis?.length))
    return [];
  const clocks = clocksOf(run);
  const pending: PendingValidation[] = [];
  for (const [cluster, entry] of cursor.ledger) {
    const { inRun, evidence } = entry;
    const healthy = healthySince(entry);
    if (inRun?.startedAt === undefined || healthy === undefined || hasPassed(entry) || entry.skippedBy) continue;
    const validators = validatorsOf(cursor, run, entry);
    if (!validators || evidence?.verdict?.final || evidence?.verdict?.result === 'failed') continue;
    const since = Math.max(healthy, inRun.startedAt);
    const soakEndsAt = healthy + (clocks[inRun.group]?.soakMs ?? 0);
    pending.push({ cluster, ...validators, rollback: run.kind === 'rollback', since, soakEndsAt });
  }
  return pending;
}
