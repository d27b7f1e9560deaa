import { type JsonObject, textAt } from '../../core/base/json.ts';
import { asCel, celFault, celProgram } from './cel.ts';

function isTrue(text: string, object: unknown): boolean {
  const result: unknown = celProgram(text)({ object });
  if (typeof result !== 'boolean') throw new Error(`expected bool result, got ${typeof result}`);
  return result;
}

/** A message that cannot be worked out is replaced by the error, and leaves the rule's result as it is. */
function messageFor(rule: JsonObject, object: unknown, result: boolean): string {
  const expression = textAt(rule, 'messageExpression');
  try {
    return (expression && String(celProgram(expression)({ object, result }))) || textAt(rule, 'message');
  } catch (error) {
    return celFault(error);
  }
}

/** Runs one of a work's `conditionRules` on an object, as the agent does. */
export function runRule(rule: JsonObject, found: JsonObject): { holds: boolean; reason: string; message: string } {
  const object = asCel(found);
  try {
    const holds = [rule.celExpressions ?? []].flat().every((text) => isTrue(String(text), object));
    return { holds, reason: 'ConditionRuleEvaluated', message: messageFor(rule, object, holds) };
  } catch (error) {
    return { holds: false, reason: 'ConditionRuleExpressionError', message: celFault(error) };
  }
}
