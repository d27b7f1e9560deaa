import type { JsonObject } from '../../base/json.ts';
import { REPORTED } from './status-schema.ts';

// An expression that errors yields False on the agent, and Progressing=False reads as success. So every field is
// reached through has(), also in messages. Every work carries its rules to every cluster, so they are kept short.

/** In a state's CEL, `s` is the object's status, or an empty map while it has none. */
export const STATUS = 'has(object.status) && type(object.status) == map ? object.status : {}';

/** Tests that a path such as `object.spec.paused` exists. The path starts with a variable. */
export function present(path: string): string {
  const keys = path.split('.');
  return keys
    .slice(1)
    .map((_, index) => `has(${keys.slice(0, index + 2).join('.')})`)
    .join(' && ');
}

export const field = (path: string, fallback: string): string => `(${present(path)} ? ${path} : ${fallback})`;
export const equals = (path: string, value: string): string => `${present(path)} && ${path} == ${value}`;
/** Kubernetes leaves a count out of a status while it is zero. */
export const count = (name: string): string => field(`s.${name}`, '0');

export const GENERATION = field('object.metadata.generation', '0');
export const UNSEEN = "'Its controller has not seen this change yet'";

/** A new CRD has `conditions: null`. */
export const CONDITIONS = '(has(s.conditions) && type(s.conditions) == list ? s.conditions : [])';
/** Tests the condition that is bound to `c`. */
export const condition = (type: string, key: string, value: string): string =>
  `${equals('c.type', `'${type}'`)} && ${equals(`c.${key}`, `'${value}'`)}`;
export const anyCondition = (test: string): string => `${CONDITIONS}.exists(c, ${test})`;
export const conditionMessage = (test: string, fallback: string): string =>
  `(${CONDITIONS}.map(c, ${test} && has(c.message), c.message) + ['${fallback}'])[0]`;

/** Both `when` and `message` are CEL. */
export interface State {
  when: string;
  message: string;
  /** A later state holds whenever this one does, so this one only chooses the message. */
  explains?: true;
}

export interface KindHealth {
  /** The object is Progressing while any of these states holds. */
  waiting: State[];
  /** The object is Degraded while any of these states holds. */
  failed?: State[];
  /** `REPORTED` is False while this holds: the object says nothing that could be judged. */
  silent?: State;
  /**
   * An expression that repeats one of these pieces of CEL works it out once. No piece may error, and a piece that
   * contains another comes before it.
   */
  shared?: string[];
}

/** Drops the spaces that CEL does not need, and leaves string literals alone. */
function compact(cel: string): string {
  return cel.replace(/('[^']*')|(?<=\w)( )(?=\w)|\s/g, (_, literal = '', space = '') => literal + space);
}

/** Plain CEL has no variables, but a macro over a list of one value gives that value a name. */
type Binder = (name: string, value: string, body: string) => string;
const inTest: Binder = (name, value, body) => `[${value}].exists(${name}, ${body})`;
export const bind: Binder = (name, value, body) => `[${value}].map(${name}, ${body})[0]`;

function expression(body: string, shared: readonly string[], binder: Binder): string {
  const short = shared.reduce((cel, value, index) => {
    const name = `v${index}`;
    const bound = binder(name, value, cel.replaceAll(value, name));
    return compact(bound).length < compact(cel).length ? bound : cel;
  }, body);
  return compact(/\bs[.[]/.test(short) ? binder('s', STATUS, short) : short);
}

/** `test` and `message` are whole expressions. */
export function rule(name: string, test: string, message: string): JsonObject {
  return { condition: name, type: 'CEL', celExpressions: [compact(test)], messageExpression: compact(message) };
}

function ruleOf(name: string, states: readonly State[], shared: readonly string[]): JsonObject {
  const tests = states.filter(({ explains }) => !explains).map(({ when }) => when);
  // The last state needs no test of its own, since the agent has already found that one of them holds.
  const messages = states.map(({ when, message }, index) =>
    index < states.length - 1 ? `${when} ? (${message}) : ` : message,
  );
  return rule(
    name,
    expression(tests.join(' || ') || 'false', shared, inTest),
    states.length > 0 ? `result ? ${expression(messages.join(''), shared, bind)} : ''` : "''",
  );
}

function reportedRule({ when, message }: State): JsonObject {
  return rule(REPORTED, expression(`!(${when})`, [], inTest), `result ? '' : ${message}`);
}

export function rulesOf({ waiting, failed = [], silent, shared = [] }: KindHealth): JsonObject[] {
  return [
    ruleOf('Progressing', waiting, shared),
    ruleOf('Degraded', failed, shared),
    ...(silent ? [reportedRule(silent)] : []),
  ];
}
