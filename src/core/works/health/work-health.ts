import { LIMITS } from '../../base/limits.ts';
import { clip } from '../../base/prose.ts';
import type { Compliance } from '../../model/compliance.ts';
import type { Delivery, Health } from '../../model/observation.ts';
import { HEALTHY } from '../../model/observation.ts';
import { matchesIdentifier } from '../manifest.ts';
import { ANNOTATION } from '../spec.ts';
import { complianceOf, type TemplateState, templateState, type Violation } from './policies.ts';
import { applyFailure, quotable, subjectOf, unmatchedRule, verdict } from './reasons.ts';
import {
  type Condition,
  expectedConditions,
  findCondition,
  healthyStatus,
  type ManifestReport,
  REPORTED,
  reportFor,
  type Work,
  type WorkManifest,
  workSchema,
} from './status-schema.ts';

export const AWAITING_AGENT = verdict(
  'AwaitingAgent',
  "The cluster's agent has not answered this version of the work",
  'If this lasts, check that its work agent runs and reaches the hub.',
);
export const DELETING = verdict(
  'Deleting',
  'The work is being deleted',
  "If this lasts, check the cluster's agent and the work's finalizers.",
);

/** A rule that cannot be evaluated yields False, which for Progressing and Degraded reads as success. */
const RULE_FAULT = /^ConditionRule(\w*Error|Invalid)$/;
const RULE_RAN = 'ConditionRuleEvaluated';

function ruleFinding(manifest: WorkManifest, type: string, condition: Condition | undefined): Health | undefined {
  if (condition?.status === healthyStatus(type) && !RULE_FAULT.test(condition.reason)) return undefined;
  const subject = subjectOf(manifest);
  if (!condition) {
    return verdict(
      'ConditionMissing',
      `${subject} has no ${type} condition for this version yet`,
      'If this lasts, check that the work agent supports conditionRules.',
    );
  }
  // The agent's stock message only repeats the condition.
  const message = quotable(manifest, condition).replace(/^Manifest is (not )?\w+$/, '');
  if (RULE_FAULT.test(condition.reason)) {
    return verdict(
      'RuleError',
      `The ${type} rule of ${subject} cannot be evaluated`,
      'Correct the expression, and guard optional fields with has().',
      message,
    );
  }
  if (condition.status === 'True' && type === 'Degraded') {
    return verdict('Degraded', `${subject} is degraded`, 'See its status and events on the cluster.', message);
  }
  if (condition.status === 'True') return verdict('Progressing', `${subject} is not ready yet`, '', message);
  return verdict('ConditionNotMet', `${subject} has ${type}=${condition.status}`, '', message);
}

/** The object reports nothing yet. `since` is when it was applied, by the cluster's clock. */
interface Silence {
  note: string;
  since: string[];
}

interface Findings {
  problems: Health[];
  silent: Silence[];
  templates: TemplateState[];
}

const only = (...problems: Health[]): Findings => ({ problems, silent: [], templates: [] });

function deliveryProblem(work: Work, manifest: WorkManifest, report: ManifestReport | undefined): Health | undefined {
  const { generation } = work.metadata;
  const applied = findCondition(report?.conditions, 'Applied');
  if (!applied || (applied.observedGeneration ?? generation) !== generation) return AWAITING_AGENT;
  if (applied.status !== 'True') return applied.status === 'False' ? applyFailure(manifest, applied) : AWAITING_AGENT;
  const available = findCondition(report?.conditions, 'Available');
  if (available?.status === 'True') return undefined;
  return verdict('NotAvailable', `${subjectOf(manifest)} is not on the cluster yet`, '', quotable(manifest, available));
}

function addFindings(to: Findings, work: Work, manifest: WorkManifest, report: ManifestReport | undefined): void {
  const problem = deliveryProblem(work, manifest, report);
  const isCurrent = ({ observedGeneration }: Condition): boolean => observedGeneration === work.metadata.generation;
  const current = (problem ? undefined : report?.conditions?.filter(isCurrent)) ?? [];
  const template = templateState(manifest, current);
  if (template) to.templates.push(template);
  if (problem) to.problems.push(problem);
  if (problem || !report || template?.violation) return;
  for (const type of expectedConditions(work, report.resourceMeta)) {
    const condition = findCondition(current, type);
    if (type === REPORTED && condition?.status === 'False' && condition.reason === RULE_RAN) {
      const since = [findCondition(report.conditions, 'Applied'), condition].map(
        (each) => each?.lastTransitionTime ?? '',
      );
      to.silent.push({ note: `${subjectOf(manifest)}: ${condition.message}`, since });
      continue;
    }
    const finding = ruleFinding(manifest, type, condition);
    if (finding) to.problems.push(finding);
  }
}

function unmatchedRules({ spec }: Work, reports: readonly ManifestReport[]): Health[] {
  return (spec.manifestConfigs ?? [])
    .filter(({ conditionRules }) => conditionRules?.length)
    .filter(
      ({ resourceIdentifier }) =>
        !reports.some(({ resourceMeta }) => matchesIdentifier(resourceIdentifier, resourceMeta)),
    )
    .map(({ resourceIdentifier }) => unmatchedRule(resourceIdentifier));
}

export interface Timing {
  now: number;
  writtenAt?: number;
  /** An object that reports nothing passes after this long. */
  silenceMs: number;
  /** An object that is still there this long after its removal is a leftover. */
  removalMs: number;
}

export interface Judgement extends Pick<Delivery, 'health' | 'rollbackHealth'> {
  /** The health changes at this time, even if the work does not. */
  until?: number;
  /** This is set for a work with policy templates. */
  compliance?: Omit<Compliance, 'policy'>;
}

/**
 * Gives the end of a wait that began at the last of these times, by the cluster's clock. It is worked out from the work
 * alone, so a new worker does not begin it again. A clock that is ahead of ours would stretch it without bound.
 */
function endOfWait(times: readonly string[], ms: number, { now, writtenAt = 0 }: Timing): number {
  const past = times.map((time) => Date.parse(time) || 0).filter((since) => since <= now);
  return Math.max(writtenAt, ...past) + ms;
}

function afterSilence(silent: readonly Silence[], timing: Timing): Judgement | undefined {
  const [first] = silent;
  if (!first) return undefined;
  const since = silent.flatMap((each) => each.since);
  const until = endOfWait(since, timing.silenceMs, timing);
  const said = `${first.note}${silent.length > 1 ? ` (and ${silent.length - 1} more)` : ''}`;
  if (timing.now < until) return { health: verdict('NoStatus', said, 'It passes shortly if that stays so.'), until };
  return { health: { state: 'healthy', note: `${said}. It passed without a verdict.` } };
}

function afterNextEvaluation({ health, retry }: Violation, timing: Timing): Judgement {
  const until = retry && endOfWait([retry.since], retry.afterMs, timing);
  return retry && until && timing.now < until ? { health: retry.meanwhile, until } : { health };
}

function worstOf(
  { problems, silent }: Findings,
  violations: readonly Violation[],
  timing: Timing,
): Judgement | undefined {
  const all = [
    ...violations.map((each) => afterNextEvaluation(each, timing)),
    ...problems.map((health) => ({ health })),
  ];
  const health = (all.find((each) => each.health.state === 'failed') ?? all[0])?.health;
  if (!health) return afterSilence(silent, timing);
  const waits = all.flatMap((each: Judgement) => each.until ?? []);
  return { health, ...(health.state !== 'failed' && waits.length > 0 && { until: Math.max(...waits) }) };
}

/**
 * A work is healthy only on positive evidence about this generation of every manifest. The work's own conditions can
 * count against it, but hide too much to count for it.
 */
export function judgeWork(object: unknown, timing: Timing): Judgement {
  const findings = findingsOf(object);
  const compliance = complianceOf(findings.templates);
  const note = compliance?.cause && clip(`NonCompliant: ${compliance.cause}`, LIMITS.reasonChars);
  const judged = (violations: readonly Violation[]): Judgement =>
    worstOf(findings, violations, timing) ?? { health: note ? { state: 'healthy', note } : HEALTHY };
  const violations = findings.templates.flatMap(({ violation }) => violation ?? []);
  const enforced = violations.filter(({ informs }) => !informs);
  return {
    ...judged(violations),
    ...(compliance && { compliance }),
    ...(enforced.length < violations.length && { rollbackHealth: judged(enforced).health }),
  };
}

function findingsOf(object: unknown): Findings {
  const parsed = workSchema.safeParse(object);
  if (!parsed.success) {
    const place = parsed.error.issues[0]?.path.join('.');
    return only(verdict('Unreadable', `The work cannot be read at ${place}`, 'Inspect it on the hub.'));
  }
  const work = parsed.data;
  if (work.metadata.deletionTimestamp) return only(DELETING);
  const current = work.status?.conditions?.filter((it) => it.observedGeneration === work.metadata.generation);
  const says = (type: string, status: string): boolean => findCondition(current, type)?.status === status;
  if (!findCondition(current, 'Applied')) {
    if (findCondition(work.status?.conditions, 'Complete')?.status !== 'True') return only(AWAITING_AGENT);
    const fix = 'Delete it on the hub to have it written afresh.';
    return only(verdict('WorkComplete', 'The work is Complete, so the agent takes no more updates', fix));
  }
  const reports = work.status?.resourceStatus?.manifests ?? [];
  const { manifests } = work.spec.workload;
  const isJudged = ({ metadata }: WorkManifest): boolean => !metadata.annotations?.[ANNOTATION.unjudged];
  const findings = only();
  for (const [ordinal, manifest] of manifests.entries())
    if (isJudged(manifest)) addFindings(findings, work, manifest, reportFor(reports, manifest, ordinal));
  // The work's own conditions sum up all its manifests, also those that are unjudged or whose violation may pass.
  const summed = manifests.every(isJudged) && !findings.templates.some(({ violation }) => violation);
  const whole = [
    says('Applied', 'False')
      ? verdict('ApplyFailed', 'The work was not applied', "Read the agent's message in its status on the hub.")
      : undefined,
    says('Degraded', 'True') ? verdict('Degraded', 'The work is degraded', 'See its status on the hub.') : undefined,
    says('Progressing', 'True') ? verdict('Progressing', 'The work is not ready yet') : undefined,
    says('Applied', 'True') && says('Available', 'True') ? undefined : AWAITING_AGENT,
  ];
  findings.problems.push(...unmatchedRules(work, reports), ...(summed ? whole : []).filter((it) => it !== undefined));
  return findings;
}
