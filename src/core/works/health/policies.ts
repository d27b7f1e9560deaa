import { parseDuration } from '../../base/duration.ts';
import { type JsonObject, textAt } from '../../base/json.ts';
import { LIMITS } from '../../base/limits.ts';
import { clip } from '../../base/prose.ts';
import type { Compliance } from '../../model/compliance.ts';
import type { Health } from '../../model/observation.ts';
import {
  annotation,
  IS_ENFORCED,
  isEvaluated,
  POLICY_REPORT,
  type PolicyReport,
  parseReport,
  reportRule,
} from '../policies/report.ts';
import { enforces, isTemplate } from '../policies/template.ts';
import { ANNOTATION, annotationOf } from '../spec.ts';
import { field, rulesOf } from './cel.ts';
import { mayRevealSecret, verdict } from './reasons.ts';
import { type Condition, findCondition, type WorkManifest } from './status-schema.ts';

const COMPLIANCE = field('s.compliant', "''");
const NOT_COMPLIANT = 'It is not Compliant yet';
const WAITS_FOR_COMPLIANCE = `${annotation('rollwave.dev/wait-for-compliance')} == 'true'`;
const IS_AUDIT = `${annotation(ANNOTATION.successWhen)} == 'Evaluated' && !(${IS_ENFORCED})`;

/** While `settling` holds, NonCompliant is no failure. */
function templateRules(kind: string, settling: string): JsonObject[] {
  const evaluated = isEvaluated(kind);
  const violated = `${COMPLIANCE} == 'NonCompliant'`;
  const health = rulesOf({
    waiting: [
      { when: `!(${evaluated})`, message: "'The policy controller has not evaluated this change yet'" },
      { when: `${COMPLIANCE} != 'Compliant' && !(${violated} && ${IS_AUDIT})`, message: `'${NOT_COMPLIANT}'` },
    ],
    failed: [{ when: `${evaluated} && ${violated} && !(${IS_AUDIT} || ${settling})`, message: "'It is NonCompliant'" }],
  });
  return [...health, reportRule(kind)];
}

// A ConfigurationPolicy is enforced as it is evaluated, well within the grace period. Installing an operator takes minutes.
export const configurationPolicyRules = templateRules('ConfigurationPolicy', WAITS_FOR_COMPLIANCE);
export const operatorPolicyRules = templateRules('OperatorPolicy', `${WAITS_FOR_COMPLIANCE} || ${IS_ENFORCED}`);

/** `conditions` are those that the agent has reported for the work's present generation. */
export function reportOf(manifest: JsonObject, conditions: readonly Condition[]): PolicyReport | undefined {
  const message = findCondition(conditions, POLICY_REPORT)?.message;
  return message === undefined ? undefined : parseReport(message, annotationOf(manifest, ANNOTATION.hash));
}

/** These sentences of the controller name objects and nothing else. Any other may repeat a Secret's value. */
const STOCK_VIOLATION =
  /\b[\w.]+ (\[[\w.:, -]*\] )?(not found|found but not as specified|found)( in namespaces?:? [\w, -]+)?(?=;|$)/g;

function causeOf(manifest: WorkManifest, { cause }: PolicyReport): string {
  if (!mayRevealSecret(manifest, cause)) return cause;
  return cause.match(STOCK_VIOLATION)?.join('; ') ?? 'the cause may quote a Secret, so read it on the cluster';
}

/** What the policy controller has found for one template. */
export interface TemplateState {
  name: string;
  state: Compliance['state'];
  cause: string;
  /** The template is NonCompliant, and its rules do not let that pass. */
  violation?: Violation;
}

export interface Violation {
  health: Health;
  informs: boolean;
  /** The controller looks again only after this long, so until then the template has the health `meanwhile`. */
  retry?: { afterMs: number; since: string; meanwhile: Health };
}

function adviceFor(template: JsonObject): string {
  if (enforces(template)) return '';
  return annotationOf(template, ANNOTATION.successWhen)
    ? 'Another policy depends on it, so it has to be Compliant.'
    : 'It only informs. To roll out an audit whatever it finds, set successWhen: Evaluated.';
}

function violationOf(template: JsonObject, name: string, cause: string, degraded: Condition | undefined): Violation {
  const informs = !enforces(template);
  const waiting = (fix: string): Health => verdict('Progressing', `${name} is not Compliant yet`, fix, cause);
  if (degraded?.status !== 'True') return { health: waiting(adviceFor(template)), informs };
  const interval = textAt(template, 'spec', 'evaluationInterval', 'noncompliant');
  const afterMs = parseDuration(interval);
  const meanwhile = waiting(`It is evaluated only every ${interval}. ${adviceFor(template)}`.trim());
  return {
    health: verdict('Degraded', `${name} is NonCompliant`, adviceFor(template), cause),
    informs,
    ...(afterMs && { retry: { afterMs, since: degraded.lastTransitionTime, meanwhile } }),
  };
}

export function templateState(manifest: WorkManifest, conditions: readonly Condition[]): TemplateState | undefined {
  const template = manifest as JsonObject;
  if (!isTemplate(template)) return undefined;
  const name = clip(`${manifest.kind} ${manifest.metadata.name}`, LIMITS.reasonChars / 4);
  const report = reportOf(template, conditions);
  const [progressing, degraded] = [findCondition(conditions, 'Progressing'), findCondition(conditions, 'Degraded')];
  // A revision of an earlier Rollwave has no report, and only these two conditions tell of its violation.
  const held = progressing?.status === 'True' && progressing.message === NOT_COMPLIANT;
  const violated = report ? !report.compliant : held && degraded?.status === 'True';
  if (!violated) return { name, state: report ? 'Compliant' : 'Pending', cause: '' };
  const cause = report ? causeOf(manifest, report) : '';
  return {
    name,
    state: 'NonCompliant',
    cause,
    ...(held && { violation: violationOf(template, name, cause, degraded) }),
  };
}

/** A policy is Compliant once all its templates are, and NonCompliant as soon as one is. */
export function complianceOf(templates: readonly TemplateState[]): Omit<Compliance, 'policy'> | undefined {
  if (templates.length === 0) return undefined;
  const violated = templates.filter(({ state }) => state === 'NonCompliant');
  if (violated.length === 0)
    return { state: templates.every(({ state }) => state === 'Compliant') ? 'Compliant' : 'Pending' };
  const causes = violated.map(({ name, cause }) => `${name}: ${cause || 'NonCompliant'}`);
  return { state: 'NonCompliant', cause: clip(causes.join('; '), LIMITS.reasonChars) };
}
