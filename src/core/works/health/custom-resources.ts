import { type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { rule, UNSEEN } from './cel.ts';
import { REPORTED } from './status-schema.ts';

// A status is read as a list of statements, such as `Ready=False` for a condition and `phase=Pending` for a field.
// Each is put in lower case, followed by its reason, and matched against the conventions below. Nothing is known
// about the schema, so the type of every value is tested before it is used.

const anyOf = (...words: string[]): string => `(${words.join('|')})`;

const PHASE_FIELDS = ['phase', 'state', 'status'];
const PHASE = anyOf(...PHASE_FIELDS);

/** These conditions sum an object up. Each must be True, and about the current generation. */
const SUMMARY = anyOf('ready', 'available', 'healthy', 'synced', 'reconciled', 'accepted', 'programmed');
/**
 * Controllers often set these once and leave their generation behind, so only False counts against them. The last
 * matches `ClusterHealthy`, but not `ClusterUnhealthy`.
 */
const MILESTONE = anyOf(
  'valid',
  'installed',
  'deployed',
  'established',
  'resolvedrefs',
  '\\w*(applied|succeeded|success|[^u].healthy)',
);
/** These are bad while True. A failure such as `FetchFailed` is usually retried, so the cluster only waits. */
const TROUBLE = anyOf(
  'stalled',
  'reconciling',
  'notready',
  `${anyOf('error', 'invalid')}\\w*`,
  `\\w*${anyOf('degraded', 'failed', 'error', 'unhealthy')}`,
);
/** Many words in -ing, like Running and Serving, name a steady state, so the temporary ones are listed. */
const PASSING_PHASE = anyOf(
  `${anyOf('pend', 'wait', 'creat', 'start', 'stopp', 'initializ', 'provision', 'deploy', 'install', 'updat', 'upgrad', 'reconcil')}ing`,
  '(in.?)?progress',
  'not.?ready',
  'unknown',
);

/** This sign ends a statement that is about an earlier generation. */
const OLD = '@';

const waiting = (...more: string[]): string =>
  anyOf(
    `${MILESTONE}=f`,
    `${TROUBLE}=t`,
    // A Deployment and its imitators keep Progressing=True when they are done, so only the reason tells.
    `${anyOf(`${PHASE}=`, 'progressing=true\\W+\\w*')}${PASSING_PHASE}`,
    // This finds a field like `syncStatus`, or the reason of any False condition, that names a failure. NoError names none.
    `\\w*${anyOf(`${PHASE}=`, '=false\\W+')}([a-mo-z]\\w*)?(failed|error)\\b`,
    ...more,
  );
// A field such as `ready: 3/3` is a count, which is not read.
const UNTRUE = '[^t=0-9]';
const WAITING = waiting(`${SUMMARY}=(${UNTRUE})`);
// `status.observedGeneration` is a statement too, so an old status holds the object whatever else it says.
const WAITING_OR_OLD = waiting(`${SUMMARY}=(${UNTRUE}|.*${OLD})`, `observed.*${OLD}`);

const FAILED = anyOf(
  `${anyOf('stalled', 'degraded', 'failed', 'failure', 'error')}=t`,
  // FailedOver is no failure, so the word must end there.
  `${PHASE}=${anyOf('\\w*failed', '\\w*error', 'failure', 'degraded', 'invalid')}\\b`,
  'progressing=f.*deadline',
);

const list = (words: string[]): string => `[${words.map((word) => `'${word}'`).join(', ')}]`;
const matches = (text: string, pattern: string): string => `${text}.lowerAscii().matches(r'^${pattern}')`;

// The agent walks a map in no fixed order, so the usual fields are listed first to keep the message steady. Of others,
// such as `syncStatus`, only text is read: a list with an entry for each node could exceed the agent's cost limit.
const waitingFields = (...more: string[]): string =>
  `(${list(['conditions', 'parents', 'ancestors', ...PHASE_FIELDS, 'ready', ...more])} +
    s.filter(k, k.matches('Stat(e|us)$') && type(s[k]) == string))`;
const FAILED_FIELDS = list(['conditions', ...PHASE_FIELDS]);

/** Lists the entries of the field `k` of the status `s`. A field that is no list is made to look like a condition. */
const entries = (more = ''): string => `(type(s[k]) == list ? s[k] : [{'type': dyn(k), 'status': s[k]${more}}])`;
// The last choice, `s`, is no text, so it is left out of the quotation.
const EXPLAINED_ENTRIES = entries(", 'message': has(s.message) ? s.message : has(s.reason) ? s.reason : s");
/** The Gateway API keeps conditions in each entry `p` of `parents` or `ancestors`. */
const NESTED = '(type(p) == map && has(p.conditions) && type(p.conditions) == list ? p.conditions : [p])';

const IS_TEXT = 'f in c && type(c[f]) in [string, bool]';
const STATEMENT = `['type', 'status', 'reason'].map(f, ${IS_TEXT} ? string(c[f]) : '').join('=')`;
/** A quotation reads like `Stalled=True: RetriesExceeded: Failed to install`. */
const QUOTATION = `['type', 'status', 'reason', 'message'].map(f, ${IS_TEXT},
  (f == 'type' ? '' : f == 'status' ? '=' : ': ') + string(c[f])).join()`;

// Some controllers write observedGeneration as a string, or write a hash there. A hash is never taken as old.
const IS_OLD = `has(object.metadata.generation) && [s, c].exists(x, x.exists(f, f == 'observedGeneration' &&
  type(x[f]) in [int, string] && string(x[f]).matches(r'^-?\\d{1,9}$') && int(x[f]) < object.metadata.generation))`;

const HAS_STATUS = 'has(object.status) && type(object.status) == map';
const DELETING = 'has(object.metadata.deletionTimestamp)';

const anyField = (fields: string, test: string): string =>
  `${HAS_STATUS} && [object.status].exists(s, ${fields}.exists(k, k in s && ${test}))`;

const quote = (conditions: string, pattern: string): string =>
  `${conditions}.map(c, type(c) == map, ${QUOTATION}).map(q, ${matches('q', pattern)}, q + '\\n').join()`;
const quoteFields = (fields: string, lines: string): string =>
  `[object.status].map(s, ${fields}.map(k, k in s, ${lines}).join())[0]`;
const firstLine = (lines: string): string => `(${lines}).split('\\n')[0]`;

const progressing = rule(
  'Progressing',
  `${DELETING} || ${anyField(
    waitingFields('observedGeneration'),
    `${entries()}.exists(p, ${NESTED}.exists(c, type(c) == map &&
      ${matches(`(${STATEMENT} + (${IS_OLD} ? '${OLD}' : ''))`, WAITING_OR_OLD)}))`,
  )}`,
  // If nothing in the status is worth quoting, its age is what holds the object.
  `!result ? '' : ${DELETING} ? 'It is being deleted' : ${firstLine(
    `${quoteFields(waitingFields(), `${EXPLAINED_ENTRIES}.map(p, ${quote(NESTED, WAITING)}).join()`)} + ${UNSEEN}`,
  )}`,
);

const degraded = rule(
  'Degraded',
  anyField(FAILED_FIELDS, `${entries()}.exists(c, type(c) == map && ${matches(STATEMENT, FAILED)} && !(${IS_OLD}))`),
  `result ? ${firstLine(quoteFields(FAILED_FIELDS, quote(EXPLAINED_ENTRIES, FAILED)))} : ''`,
);

const reported = rule(REPORTED, `${HAS_STATUS} && size(object.status) > 0`, "result ? '' : 'It reports no status'");

function declaresNoStatus(definition: JsonObject | undefined, manifest: JsonObject): boolean {
  const name = textAt(manifest, 'apiVersion').split('/')[1];
  const version = objectsAt(definition, 'spec', 'versions').find((it) => it.name === name);
  return (
    version !== undefined &&
    !valueAt(version, 'subresources', 'status') &&
    !valueAt(version, 'schema', 'openAPIV3Schema', 'properties', 'status')
  );
}

/** The rules follow the conventions of most controllers. `definition` is the kind's CRD, if the rollout has it. */
export function customResourceRules(variants: readonly JsonObject[], definition: JsonObject | undefined): JsonObject[] {
  const neverReports = variants.every((variant) => declaresNoStatus(definition, variant));
  return neverReports ? [progressing, degraded] : [progressing, degraded, reported];
}
