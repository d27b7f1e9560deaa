import type { Health } from '../../model/observation.ts';
import { matchesIdentifier } from '../manifest.ts';
import { ANNOTATION } from '../spec.ts';
import { applyFailure, quotable, subjectOf, unmatchedRule, verdict } from './reasons.ts';
import {
  type Condition,
  expectedConditions,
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

const find = (conditions: Condition[] | null | undefined, type: string): Condition | undefined =>
  conditions?.find((it) => it.type === type);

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
  since: number;
}

function manifestFindings(
  work: Work,
  manifest: WorkManifest,
  report: ManifestReport | undefined,
): (Health | Silence | undefined)[] {
  const { generation } = work.metadata;
  const applied = find(report?.conditions, 'Applied');
  if (!report || !applied || (applied.observedGeneration ?? generation) !== generation) return [AWAITING_AGENT];
  if (applied.status !== 'True') return [applied.status === 'False' ? applyFailure(manifest, applied) : AWAITING_AGENT];
  const available = find(report.conditions, 'Available');
  if (available?.status !== 'True') {
    return [
      verdict('NotAvailable', `${subjectOf(manifest)} is not on the cluster yet`, '', quotable(manifest, available)),
    ];
  }
  const current = report.conditions?.filter(({ observedGeneration }) => observedGeneration === generation);
  const isFalse = (type: string): boolean =>
    find(current, type)?.status === 'False' && find(current, type)?.reason === RULE_RAN;
  return expectedConditions(work, report.resourceMeta).map((type) => {
    const condition = find(current, type);
    if (type !== REPORTED || !condition || !isFalse(type)) return ruleFinding(manifest, type, condition);
    const since = Math.max(
      ...[applied, condition].map(({ lastTransitionTime }) => Date.parse(lastTransitionTime) || 0),
    );
    return { note: `${subjectOf(manifest)}: ${condition.message}`, since };
  });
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

export interface Judgement {
  health: Health;
  /** The health changes at this time, even if the work does not. */
  until?: number;
}

/** The wait is worked out from the work alone, so a new worker does not begin it again. */
function afterSilence(silent: readonly Silence[], { now, writtenAt = 0, silenceMs }: Timing): Judgement {
  const [first] = silent;
  if (!first) return { health: { state: 'healthy' } };
  // A cluster's clock that is ahead of ours would stretch the wait without bound.
  const until = Math.max(writtenAt, ...silent.map(({ since }) => (since <= now ? since : 0))) + silenceMs;
  const said = `${first.note}${silent.length > 1 ? ` (and ${silent.length - 1} more)` : ''}`;
  if (now < until) return { health: verdict('NoStatus', said, 'It passes shortly if that stays so.'), until };
  return { health: { state: 'healthy', note: `${said}. It passed without a verdict.` } };
}

/**
 * A work is healthy only on positive evidence about this generation of every manifest. The work's own conditions can
 * count against it, but hide too much to count for it.
 */
export function judgeWork(object: unknown, timing: Timing): Judgement {
  const findings = findingsOf(object);
  const problems = findings.filter((finding) => 'state' in finding);
  const health = problems.find(({ state }) => state === 'failed') ?? problems[0];
  if (health) return { health };
  return afterSilence(
    findings.filter((finding) => 'since' in finding),
    timing,
  );
}

function findingsOf(object: unknown): (Health | Silence)[] {
  const parsed = workSchema.safeParse(object);
  if (!parsed.success) {
    const place = parsed.error.issues[0]?.path.join('.');
    return [verdict('Unreadable', `The work cannot be read at ${place}`, 'Inspect it on the hub.')];
  }
  const work = parsed.data;
  if (work.metadata.deletionTimestamp) return [DELETING];
  const current = work.status?.conditions?.filter((it) => it.observedGeneration === work.metadata.generation);
  const says = (type: string, status: string): boolean => find(current, type)?.status === status;
  if (!find(current, 'Applied')) {
    if (find(work.status?.conditions, 'Complete')?.status !== 'True') return [AWAITING_AGENT];
    const fix = 'Delete it on the hub to have it written afresh.';
    return [verdict('WorkComplete', 'The work is Complete, so the agent takes no more updates', fix)];
  }
  const reports = work.status?.resourceStatus?.manifests ?? [];
  const { manifests } = work.spec.workload;
  const isJudged = ({ metadata }: WorkManifest): boolean => !metadata.annotations?.[ANNOTATION.unjudged];
  const own = manifests.flatMap((manifest, ordinal) =>
    isJudged(manifest) ? manifestFindings(work, manifest, reportFor(reports, manifest, ordinal)) : [],
  );
  // The work's own conditions sum up all its manifests, also those that are unjudged.
  const summed = manifests.every(isJudged);
  const whole = [
    says('Applied', 'False')
      ? verdict('ApplyFailed', 'The work was not applied', "Read the agent's message in its status on the hub.")
      : undefined,
    says('Degraded', 'True') ? verdict('Degraded', 'The work is degraded', 'See its status on the hub.') : undefined,
    says('Progressing', 'True') ? verdict('Progressing', 'The work is not ready yet') : undefined,
    says('Applied', 'True') && says('Available', 'True') ? undefined : AWAITING_AGENT,
  ];
  return [...own, ...unmatchedRules(work, reports), ...(summed ? whole : [])].filter((it) => it !== undefined);
}
