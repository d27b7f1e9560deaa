import { type Json, type JsonObject, textAt } from '../../base/json.ts';
import { ANNOTATION } from '../spec.ts';

/*
 * The agent applies manifests and runs rules in separate loops, so it can judge the old object and report that under
 * the new generation. So an object is progressing until it carries its manifest's hash. That test is put in front of the
 * `Progressing` rule, since one more condition in every status would slow the hub.
 */

const ANNOTATIONS = 'object.metadata.annotations';
const MARKED = `has(${ANNOTATIONS}) && '${ANNOTATION.hash}' in ${ANNOTATIONS} && ${ANNOTATIONS}['${ANNOTATION.hash}']`;
const OLD_MESSAGE = 'It has yet to be seen with this change';
const NEVER_PROGRESSING = { condition: 'Progressing', type: 'CEL', celExpressions: ['false'], message: OLD_MESSAGE };

const isProgressing = ({ condition }: JsonObject): boolean => condition === 'Progressing';
const expressionsOf = ({ celExpressions }: JsonObject): Json[] => [celExpressions ?? []].flat();

/** Changes the rules to pass only an object that has one of these hashes. */
export function guarded(rules: readonly JsonObject[], hashes: readonly string[]): JsonObject[] {
  if (hashes.length === 0) return [...rules];
  const isOld = `!(${MARKED} in [${hashes.map((hash) => `'${hash}'`)}])`;
  const added = rules.some(isProgressing) ? [] : [NEVER_PROGRESSING];
  // A conditional binds least of all, so whatever follows it needs no brackets, which a trailing comment would swallow.
  const guard = (rule: JsonObject): JsonObject => ({
    ...rule,
    celExpressions: expressionsOf(rule).map((expression) => `${isOld} ? true : ${expression}`),
    ...(!!rule.messageExpression && { messageExpression: `${isOld} ? '${OLD_MESSAGE}' : ${rule.messageExpression}` }),
  });
  return [...rules, ...added].map((rule) => (isProgressing(rule) ? guard(rule) : rule));
}

/** Gives the test that `guarded` put in front of a rule, which holds for an old object. */
export function guardOf(rule: JsonObject): string | undefined {
  const first = String(expressionsOf(rule)[0]);
  return first.startsWith(`!(${MARKED}`) ? first.slice(0, first.indexOf(' ? ')) : undefined;
}

/** Undoes `guarded`, and gives no rule if `guarded` added this one. */
export function unguarded(rule: JsonObject): JsonObject[] {
  const guard = guardOf(rule);
  if (!guard) return [rule];
  if (rule.message === OLD_MESSAGE) return [];
  const message = textAt(rule, 'messageExpression').replace(`${guard} ? '${OLD_MESSAGE}' : `, '');
  const celExpressions = expressionsOf(rule).map((expression) => String(expression).replace(`${guard} ? true : `, ''));
  return [{ ...rule, celExpressions, ...(message && { messageExpression: message }) }];
}
