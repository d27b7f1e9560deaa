import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { z } from 'zod';
import { decodeJson } from '../core/base/json.ts';
import { OutageError } from '../ports/extensions.ts';
import type { Clock } from '../ports/system.ts';
import { unlessAborted, withTimeout } from '../ports/timeout.ts';
import { OUTAGE_MS, outsideText, QUERY_CONCURRENCY, QUERY_MS } from './limits.ts';
import type { PrometheusConnection, QueryAnswer } from './prometheus-http.ts';

export interface Reading {
  values: number[];
  /** The server says that the answer may be incomplete. */
  warning?: string;
}

const sample = z
  .tuple([z.number(), z.string()])
  .transform(([, text]) => (text.trim() ? Number(text.replace('Inf', 'Infinity')) : Number.NaN));
const success = z.object({
  status: z.literal('success'),
  warnings: z.array(z.string()).nullish(),
  data: z.discriminatedUnion('resultType', [
    z.object({ resultType: z.literal('scalar'), result: sample }),
    z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: sample })) }),
  ]),
});
const envelope = z.object({ status: z.enum(['success', 'error']), error: z.string().optional() });

function readingOf({ status, body, secret }: QueryAnswer): Reading {
  const answer = decodeJson(body, success);
  if (status === 200 && answer) {
    const { data, warnings } = answer;
    // Prometheus 2 lists mere hints among the warnings.
    const warning = warnings?.find((each) => !each.startsWith('PromQL info'));
    const values = data.resultType === 'scalar' ? [data.result] : data.result.map(({ value }) => value);
    return { values, warning: warning && outsideText(warning, secret) };
  }
  const said = decodeJson(body, envelope);
  if (said?.error) throw new Error(outsideText(said.error, secret));
  if (said && status === 200) throw new Error('the query must give an instant vector of numbers, or a scalar');
  if (status >= 500 || status === 429) throw new OutageError(`HTTP ${status}`);
  throw new Error(`HTTP ${status} without a query result; check the server's url and credentials`);
}

/** Gives a reading from `notBefore` or later. Clusters with the same query share it, so none of them can cancel it. */
export type ReadMetric = (query: string, notBefore: number, signal: AbortSignal) => Promise<Reading>;

/** All rollouts in this process share one reader for each Prometheus server. */
export function metricReader(connection: PrometheusConnection, clock: Clock, closed: AbortSignal): ReadMetric {
  const limit = pLimit(QUERY_CONCURRENCY);
  const readings = new LRUCache<string, { at: number; reading: Promise<Reading> }>({ max: 256 });
  let outage: { error: OutageError; until: number } | undefined;

  async function ask(query: string): Promise<Reading> {
    if (outage && clock.now() < outage.until) throw outage.error;
    try {
      return readingOf(await withTimeout(clock, QUERY_MS, closed, (signal) => connection.query(query, signal)));
    } catch (error) {
      if (error instanceof OutageError) outage = { error, until: clock.now() + OUTAGE_MS };
      throw error;
    }
  }

  return (query, notBefore, signal) => {
    let recent = readings.get(query);
    if (!recent || recent.at < notBefore) {
      recent = { at: clock.now(), reading: limit(ask, query) };
      readings.set(query, recent);
    }
    return unlessAborted(signal, recent.reading);
  };
}
