import * as http from 'node:http';
import * as https from 'node:https';
import { z } from 'zod';
import { decodeJson } from '../core/base/json.ts';
import { guardPool } from '../net/pooled-send.ts';
import { OutageError } from '../ports/extensions.ts';
import { messageOf } from '../ports/system.ts';
import { CredentialsError } from './credential-errors.ts';
import { outsideText, QUERY_ANSWER_BYTES, QUERY_MS } from './limits.ts';
import { accessTo } from './prometheus-access.ts';
import type { PrometheusEntry } from './registry.ts';

export interface QueryAnswer {
  status: number;
  body: string;
  /** The credential that was sent. Hide it in any text that is taken from the body. */
  secret?: string;
}

/** A query throws `OutageError` when nothing answers, and `CredentialsError` when it is not let in. */
export interface PrometheusConnection {
  query(promql: string, signal: AbortSignal): Promise<QueryAnswer>;
  disconnect(): void;
}

const HEADERS = { 'content-type': 'application/x-www-form-urlencoded', 'user-agent': 'rollwave' };

/** Prometheus explains a refusal in `error`, and AWS in `message` or `Message`. */
const refusal = z.object({ error: z.string(), message: z.string(), Message: z.string() }).partial();

/** Keeps only the first line: after that, AWS quotes the whole request whose signature it could not match. */
function refusalText({ status, body, secret }: QueryAnswer): string {
  const said = decodeJson(body, refusal);
  const [line = ''] = (said?.error ?? said?.message ?? said?.Message ?? '').split('\n');
  return outsideText(line, secret) || `HTTP ${status}`;
}

/** Follows no redirect, so that the credentials go only where the operator said. */
export function prometheusHttp(entry: PrometheusEntry): PrometheusConnection {
  const target = new URL(`${entry.url.replace(/\/+$/, '')}/api/v1/query`);
  const protocol = target.protocol === 'https:' ? https : http;
  const agent = new protocol.Agent({ keepAlive: true, timeout: 2_000, ca: entry.caBundle });
  const pooled = guardPool(agent);
  const access = accessTo(entry);
  const send = (headers: Record<string, string>, form: string, signal: AbortSignal): Promise<http.IncomingMessage> =>
    new Promise((resolve, reject) => {
      protocol.request(target, { method: 'POST', agent, headers, signal }, resolve).on('error', reject).end(form);
    });
  return {
    async query(promql: string, signal: AbortSignal): Promise<QueryAnswer> {
      const form = new URLSearchParams({ query: promql, timeout: `${QUERY_MS / 1000}s` }).toString();
      const { headers, secret } = await access.authorize(target, HEADERS, form);
      const incoming = await pooled(() => send(headers, form, signal)).catch((error: NodeJS.ErrnoException) => {
        throw new OutageError(messageOf(error) || error.code);
      });
      let body = '';
      for await (const chunk of incoming.setEncoding('utf8')) {
        body += chunk;
        if (body.length > QUERY_ANSWER_BYTES) throw new Error('the answer is too large; aggregate in the query');
      }
      const answer = { status: incoming.statusCode ?? 0, body, secret };
      if (answer.status === 401 || answer.status === 403) throw new CredentialsError(refusalText(answer), access.fix);
      return answer;
    },
    disconnect: (): void => agent.destroy(),
  };
}
