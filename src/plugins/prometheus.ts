import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { z } from 'zod';
import { OutageError } from '../ports/extensions.ts';
import type { Clock } from '../ports/system.ts';
import { unlessAborted, withTimeout } from '../ports/timeout.ts';
import { OUTAGE_MS, QUERY_CONCURRENCY, QUERY_MS } from './limits.ts';
import { outsideText } from './outside-text.ts';
import type { QueryLine } from './prometheus-http.ts';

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
const outline = z.object({ status: z.enum(['success', 'error']), error: z.string().optional() });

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
  const { data: said } = outline.safeParse(json);
  if (said?.error) throw new Error(outsideText(said.error));
  if (said && status === 200) throw new Error('the query must give an instant vector of numbers, or a scalar');
  if (status >= 500 || status === 429) throw new OutageError(`HTTP ${status}`);
  throw new Error(`HTTP ${status} without a query result; check the server's url and bearerToken`);
}

/** One registered Prometheus, shared by every rollout that this process works on. */
export class Prometheus {
  readonly #line: QueryLine;
  readonly #clock: Clock;
  readonly #closed: AbortSignal;
  readonly #limit = pLimit(QUERY_CONCURRENCY);
  readonly #recent = new LRUCache<string, { at: number; reading: Promise<Reading> }>({ max: 256 });
  #outage: { error: OutageError; until: number } | undefined;

  constructor(line: QueryLine, clock: Clock, closed: AbortSignal) {
    this.#line = line;
    this.#clock = clock;
    this.#closed = closed;
  }

  /** A reading taken at `notBefore` or later. Clusters whose query is the same share it, so none can cancel it. */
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
        await withTimeout(this.#clock, QUERY_MS, this.#closed, (signal) => this.#line.query(query, signal)),
      );
    } catch (error) {
      if (error instanceof OutageError) this.#outage = { error, until: this.#clock.now() + OUTAGE_MS };
      throw error;
    }
  }
}
