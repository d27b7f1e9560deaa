import type { JsonObject } from '../../base/json.ts';
import { bind, field, GENERATION, present, rule, STATUS } from '../health/cel.ts';
import { groupOf, manifestKey } from '../manifest.ts';
import { ANNOTATION } from '../spec.ts';
import { END_MARK } from './template.ts';

/**
 * This condition is always True, and its message carries a template's status to the hub, in four lines: the template's
 * hash, its compliance, the objects that it has changed, and the cause of its violation.
 */
export const POLICY_REPORT = 'RollwavePolicy';

/** Each line is cut to this length. The hub would refuse the work's whole status for one message over 32 KB. */
const OBJECTS_CHARS = 4_000;
const CAUSE_CHARS = 600;
/** The controller keeps this many events, so a full history may have lost some. */
const HISTORY_LENGTH = 10;

const list = (path: string): string => `(${present(path)} && type(${path}) == list ? ${path} : [])`;
const text = (path: string): string => field(path, "''");
const joined = (separator: string, values: readonly string[]): string =>
  values.map((value) => `(${value})`).join(` + '${separator}' + `);
const cut = (value: string, chars: number): string =>
  bind('t', value, `size(t) > ${chars} ? t.substring(0, ${chars}) : t`);

export const isEvaluated = (kind: string): string =>
  `${field(kind === 'OperatorPolicy' ? 's.observedGeneration' : 's.lastEvaluatedGeneration', '-1')} >= ${GENERATION}`;
export const IS_ENFORCED = `${text('object.spec.remediationAction')} in ['enforce', 'Enforce']`;
export const annotation = (key: string): string =>
  `(has(object.metadata.annotations) && '${key}' in object.metadata.annotations ? object.metadata.annotations['${key}'] : '')`;

/** A long message quotes a whole template or object before it says what is wrong, so its middle is left out. */
const MESSAGE = bind('m', 'c.message', "size(m) > 230 ? m.substring(0, 65) + ' ... ' + m.substring(size(m) - 160) : m");

const CONFIGURATION_CAUSE = `${list('s.compliancyDetails')}.map(d, ${text('d.Compliant')} != 'Compliant',
  ${list('d.conditions')}.map(c, has(c.message), ${MESSAGE}).join('; ')).join('; ')`;

// An invalid spec makes every other condition false too. One condition is bad when it is true.
const OPERATOR_CAUSE = bind(
  'b',
  `${list('s.conditions')}.filter(c, c.status == (c.type == 'CatalogSourcesUnhealthy' ? 'True' : 'False'))`,
  `b.map(c, b.exists(v, v.type == 'ValidPolicySpec') ? c.type == 'ValidPolicySpec' : c.type != 'Compliant' || size(b) == 1,
    ${MESSAGE}).join('; ')`,
);

/** `e` is the events that tell of an update or a deletion, or `*` where the history cannot rule one out. */
const EVENTS = `!has(s.history) || size(s.history) >= ${HISTORY_LENGTH} || has(object.spec.customMessage) || object.kind == 'OperatorPolicy' ? '*' :
  s.history.map(h, has(h.message), h.message.split(';').filter(m, m.contains('updated successfully') || m.contains('deleted successfully')).join(' ')).join(' ')`;
const CREATED = `${field('r.properties.createdByPolicy', 'false')}`;
const NAME = text('r.object.metadata.name');
const WRITTEN = `e == '*' || e.contains(${NAME})`;
const OBJECT = joined(' ', [
  'r.object.apiVersion',
  'r.object.kind',
  text('r.object.metadata.namespace'),
  NAME,
  `(has(r.properties) ? 'e' : '') + (${CREATED} ? 'c' : '') + (${WRITTEN} ? 'w' : '')`,
]);
const OBJECTS = bind(
  'e',
  EVENTS,
  `${list('s.relatedObjects')}.map(r, ${CREATED} || ${WRITTEN}, ${OBJECT} + ';').join('')`,
);

const HAS_END_MARK = `(!('object-templates' in object.spec) ||
  ${list('s.relatedObjects')}.exists(r, ${NAME} == '${END_MARK}' + ${annotation(ANNOTATION.hash)}))`;

/** With `toEndMark`, the template counts as evaluated only once its status lists the entry that ends it. */
export function reportRule(kind: string, toEndMark = false): JsonObject {
  const operator = kind === 'OperatorPolicy';
  const evaluated = isEvaluated(kind);
  const lines = [
    annotation(ANNOTATION.hash),
    `${evaluated}${toEndMark ? ` && ${HAS_END_MARK}` : ''} ? ${text('s.compliant')} : ''`,
    `${IS_ENFORCED} ? ${cut(OBJECTS, OBJECTS_CHARS)} : ''`,
    `${text('s.compliant')} == 'NonCompliant' ? ${cut(operator ? OPERATOR_CAUSE : CONFIGURATION_CAUSE, CAUSE_CHARS)} : ''`,
  ];
  return rule(POLICY_REPORT, 'true', bind('s', STATUS, joined('\\n', lines)));
}

/** The report gives each of the three flags as its first letter. */
export interface TouchedObject {
  apiVersion: string;
  key: string;
  exists: boolean;
  created: boolean;
  /** The template may have updated or deleted it. */
  written: boolean;
}

export interface PolicyReport {
  compliant: boolean;
  objects: TouchedObject[];
  /** There are more objects than the report has room for. */
  cut: boolean;
  cause: string;
}

/** Gives nothing until the controller has evaluated the template with this `hash`. */
export function parseReport(message: string, hash: string): PolicyReport | undefined {
  const [reported, state, listed = '', ...cause] = message.split('\n');
  if (reported !== hash || (state !== 'Compliant' && state !== 'NonCompliant')) return undefined;
  const objects = listed
    .split(';')
    .slice(0, -1)
    .map((item): TouchedObject => {
      const [apiVersion = '', kind = '', namespace = '', name = '', flags = ''] = item.split(' ');
      const [exists, created, written] = [flags.includes('e'), flags.includes('c'), flags.includes('w')];
      return {
        apiVersion,
        key: manifestKey({ group: groupOf(apiVersion), kind, namespace, name }),
        exists,
        created,
        written,
      };
    });
  return {
    compliant: state === 'Compliant',
    objects,
    cut: listed.length >= OBJECTS_CHARS,
    cause: cause.join(' ').replace(/\s+/g, ' '),
  };
}
