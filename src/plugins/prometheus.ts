import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { z } from 'zod';
import { OutageError } from '../ports/extensions.ts';
import type { Clock } from '../ports/system.ts';
import { unlessAborted, withTimeout } from '../ports/timeout.ts';
import { OUTAGE_MS, outsideText, QUERY_CONCURRENCY, QUERY_MS } from './limits.ts';
import type { PrometheusConnection } from './prometheus-http.ts';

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

function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function readingOf({ status, body }: { status: number; body: string }): Reading {
  const json = jsonOf(body);
  const { data: answer } = success.safeParse(json);
  if (status === 200 && answer) {
    const { data, warnings } = answer;
    // Prometheus 2 lists mere hints among the warnings.
    const warning = warnings?.find((each) => !each.startsWith('PromQL info'));
    const values = data.resultType === 'scalar' ? [data.result] : data.result.map(({ value }) => value);
    return { values, warning: warning && outsideText(warning) };
  }
  const { data: said } = envelope.safeParse(json);
  if (said?.error) throw new Error(outsideText(said.error));
  if (said && status === 200) throw new Error('the query must give an instant vector of numbers, or a scalar');
  if (status >= 500 || status === 429) throw new OutageError(`HTTP ${status}`);
  throw new Error(`HTTP ${status} without a query result; check the server's url and bearerToken`);
}

/** All rollouts in this process share one instance for each Prometheus server. */
export class Prometheus {
  readonly #connection: PrometheusConnection;
  readonly #clock: Clock;
  readonly #closed: AbortSignal;
  readonly #limit = pLimit(QUERY_CONCURRENCY);
  readonly #recent = new LRUCache<string, { at: number; reading: Promise<Reading> }>({ max: 256 });
  #outage: { error: OutageError; until: number } | undefined;

  constructor(connection: PrometheusConnection, clock: Clock, closed: AbortSignal) {
    this.#connection = connection;
    this.#clock = clock;
    this.#closed = closed;
  }

  /** Gives a reading from `notBefore` or later. Clusters with the same query share it, so none of them can cancel it. */
  read(query: string, notBefore: number, signal: AbortSignal): Promise<Reading> {
    let recent = this.#recent.get(query);
    if (!recent || recent.at < notBefore) {
      recent = { at: this.#clock.now(), reading: this.#limit(() => this.#ask(query)) };
      this.#recent.set(query, recent);
    }
    return unlessAborted(signal, recent.reading);
  }

  async #ask(query: string): Promise<Reading> {
    if (this.#outage && this.#clock.now() < this.#outage.until) throw this.#outage.error;
    try {
      return readingOf(
        await withTimeout(this.#clock, QUERY_MS, this.#closed, (signal) => this.#connection.query(query, signal)),
      );
    } catch (error) {
      if (error instanceof OutageError) this.#outage = { error, until: this.#clock.now() + OUTAGE_MS };
      throw error;
    }
  }
}
