import { Environment, type ParseResult } from '@marcbachmann/cel-js';
import { LRUCache } from 'lru-cache';
import { isJsonObject, type Json, valueAt } from '../../core/base/json.ts';
import { messageOf } from '../../ports/system.ts';

let environment: Environment | undefined;

function createEnvironment(): Environment {
  const options = { unlistedVariablesAreDyn: true, homogeneousAggregateLiterals: false, enableOptionalTypes: true };
  return new Environment(options).registerFunction('hasConditions(dyn): bool', (status: Json) => {
    const conditions = valueAt(status, 'conditions');
    return Array.isArray(conditions) && conditions.length > 0;
  });
}

const programs = new LRUCache<string, ParseResult>({
  max: 200,
  memoMethod: (text: string) => {
    environment ??= createEnvironment();
    return environment.parse(text);
  },
});

/** Throws if the expression cannot be parsed. */
export const celProgram = (text: string): ParseResult => programs.memo(text);

/** Kubernetes' whole numbers are CEL integers, which this library takes as bigints. */
export function asCel(value: Json | undefined): unknown {
  if (Array.isArray(value)) return value.map(asCel);
  if (!isJsonObject(value)) return Number.isInteger(value) ? BigInt(Number(value)) : value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, asCel(inner)]));
}

/** OCM adds functions to CEL, so an expression that fails here for lack of one may be right. */
export function celFault(error: unknown): string {
  const [cause = ''] = messageOf(error).split('\n');
  return cause.includes('no matching overload') ? `${cause} (dev lacks most functions that OCM adds to CEL)` : cause;
}
