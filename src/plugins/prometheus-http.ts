import * as http from 'node:http';
import * as https from 'node:https';
import { OutageError } from '../ports/extensions.ts';
import { messageOf } from '../ports/system.ts';
import { QUERY_ANSWER_BYTES, QUERY_MS } from './limits.ts';
import type { PrometheusEntry } from './registry.ts';

/** A query throws `OutageError` when nothing answers. */
export interface PrometheusConnection {
  query(promql: string, signal: AbortSignal): Promise<{ status: number; body: string }>;
  disconnect(): void;
}

/** Follows no redirect, so that the token goes only where the operator said. */
export function prometheusHttp({ url, caBundle, bearerToken }: PrometheusEntry): PrometheusConnection {
  const target = new URL(`${url.replace(/\/+$/, '')}/api/v1/query`);
  const protocol = target.protocol === 'https:' ? https : http;
  // Idle connections close before the next poll, so that none is found dead after Lambda has suspended the process.
  const agent = new protocol.Agent({ keepAlive: true, timeout: 2_000, ca: caBundle });
  const headers = {
    'content-type': 'application/x-www-form-urlencoded',
    'user-agent': 'rollwave',
    ...(bearerToken && { authorization: `Bearer ${bearerToken}` }),
  };
  const send = (query: string, signal: AbortSignal): Promise<http.IncomingMessage> =>
    new Promise((resolve, reject) => {
      protocol
        .request(target, { method: 'POST', agent, headers, signal }, resolve)
        .on('error', (error: NodeJS.ErrnoException) => reject(new OutageError(messageOf(error) || error.code)))
        .end(new URLSearchParams({ query, timeout: `${QUERY_MS / 1000}s` }).toString());
    });
  return {
    async query(promql: string, signal: AbortSignal): Promise<{ status: number; body: string }> {
      const incoming = await send(promql, signal);
      let body = '';
      for await (const chunk of incoming.setEncoding('utf8')) {
        body += chunk;
        if (body.length > QUERY_ANSWER_BYTES) throw new Error('the answer is too large; aggregate in the query');
      }
      return {
        status: incoming.statusCode ?? 0,
        body: bearerToken && incoming.statusCode !== 200 ? body.replaceAll(bearerToken, '***') : body,
      };
    },
    disconnect: (): void => agent.destroy(),
  };
}
