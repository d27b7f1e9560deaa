import { fillVariables } from '../core/base/cluster-variables.ts';
import type { Analysis } from '../core/model/spec.ts';
import { type Answer, OutageError, type Question, type Validator } from '../ports/extensions.ts';
import { messageOf } from '../ports/system.ts';
import { CredentialsError, withFix } from './credential-errors.ts';
import type { Reading, ReadMetric } from './prometheus.ts';

/**
 * A cluster sets its own claims. These escapes mean the same between either kind of quotes, and outside quotes they
 * are a syntax error, so no value can end a string or add a clause.
 */
function quote(value: string): string {
  return value.replace(/[^\w.-]/gu, (character) => `\\U${character.codePointAt(0)?.toString(16).padStart(8, '0')}`);
}

function shown(value: number, bound: number): number {
  const rounded = Number(value.toPrecision(6));
  return rounded === bound ? value : rounded;
}

function judge({ min, max }: Analysis, { values, warning }: Reading): Answer {
  const numbers = values.filter((value) => !Number.isNaN(value)).sort((a, b) => a - b);
  const [lowest, highest] = [numbers[0], numbers.at(-1)];
  if (warning) return { result: 'unknown', text: `may be incomplete (${warning})` };
  if (max !== undefined && highest !== undefined && highest > max) {
    return { result: 'failed', text: `is ${shown(highest, max)}, above its maximum of ${max}` };
  }
  if (min !== undefined && lowest !== undefined && lowest < min) {
    return { result: 'failed', text: `is ${shown(lowest, min)}, below its minimum of ${min}` };
  }
  if (values.length === 0) return { result: 'unknown', text: 'has no data' };
  if (numbers.length < values.length) return { result: 'unknown', text: 'is NaN, as a ratio is without traffic' };
  return { result: 'passed', text: 'is within bounds' };
}

export function metricGate(analysis: Analysis, read: ReadMetric): Validator {
  const metric = `Metric ${analysis.name}`;
  return {
    async validate({ cluster, askedAt }: Question, signal: AbortSignal): Promise<Answer> {
      const query = fillVariables(analysis.query, cluster, quote);
      if ('missing' in query) throw new Error(`${metric} needs ${query.missing.join(', ')}, which the cluster lacks.`);
      try {
        const { result, text } = judge(analysis, await read(query.text, askedAt, signal));
        return { result, text: `${metric} ${text}.` };
      } catch (error) {
        if (error instanceof CredentialsError) {
          throw new Error(
            withFix(`${metric} is unknown: Rollwave has no access to Prometheus ${analysis.prometheus}`, error),
          );
        }
        const problem = error instanceof OutageError ? 'is down' : 'gave an error';
        throw new Error(`${metric} is unknown: Prometheus ${analysis.prometheus} ${problem} (${messageOf(error)}).`);
      }
    },
  };
}
