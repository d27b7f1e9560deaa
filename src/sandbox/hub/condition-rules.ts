import { type ParseResult, parse } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { isJsonObject, type Json, type JsonObject, textAt } from '../../core/base/json.ts';
import { messageOf } from '../../ports/system.ts';

const programs = new LRUCache<string, ParseResult>({ max: 200, memoMethod: (text: string) => parse(text) });

/** The agent's whole numbers are CEL integers, which this library takes as bigints. */
function asCel(value: Json | undefined): unknown {
  if (Array.isArray(value)) return value.map(asCel);
  if (!isJsonObject(value)) return Number.isInteger(value) ? BigInt(Number(value)) : value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, asCel(inner)]));
}

/** Runs one of a work's `conditionRules` on an object, as the agent does. */
export function runRule(rule: JsonObject, found: JsonObject): { holds: boolean; reason: string; message: string } {
  const object = asCel(found);
  try {
    const holds = [rule.celExpressions ?? []].flat().every((text) => programs.memo(String(text))({ object }) === true);
    const said = textAt(rule, 'messageExpression');
    const message = said && String(programs.memo(said)({ object, result: holds }));
    return { holds, reason: 'ConditionRuleEvaluated', message };
  } catch (error) {
    return { holds: false, reason: 'ConditionRuleExpressionError', message: messageOf(error) };
  }
}
