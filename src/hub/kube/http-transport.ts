import { type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { isLoopback } from '../../core/base/loopback.ts';
import { type Credentials, credentialSource } from './credentials.ts';
import type { Kubeconfig } from './kubeconfig.ts';
import type { HubRequest, HubResponse, Transport } from './transport.ts';

export { type Kubeconfig, loadKubeconfig } from './kubeconfig.ts';

/** The lease's margin relies on this timeout, so that no write is still on its way when another worker takes over. */
export const REQUEST_TIMEOUT_MS = 10_000;
/** Token files rotate and the tokens of exec plugins expire. */
const CREDENTIALS_KEPT_MS = 60_000;

export interface HttpTransportOptions {
  /** This replaces the kubeconfig's token. It is called before every request, so it should cache. */
  token?: () => Promise<string>;
  timeoutMs?: number;
}

function readAnswer(incoming: IncomingMessage, maxBytes = Number.POSITIVE_INFINITY): Promise<HubResponse> {
  const head = { status: incoming.statusCode ?? 0, headers: incoming.headers };
  return new Promise((resolve, reject) => {
    let body = '';
    incoming.on('data', (chunk: string) => {
      body += chunk;
      if (body.length <= maxBytes) return;
      resolve({ ...head, body: '', oversized: true });
      incoming.destroy();
    });
    incoming.on('end', () => resolve({ ...head, body }));
    incoming.on('error', reject);
  });
}

/** Keeps one agent, and so its connections, for as long as the certificates stay the same. */
function credentialCache(kubeconfig: Kubeconfig): { get(): Promise<Credentials>; expire(): void } {
  const source = credentialSource(kubeconfig);
  let last: Credentials | undefined;
  let cached: Promise<Credentials> | undefined;
  let readAt = 0;
  const expire = (): void => {
    cached = undefined;
  };
  const read = async (): Promise<Credentials> => {
    const next = await source();
    last = last?.identity === next.identity ? { ...next, agent: last.agent } : next;
    return last;
  };
  const get = (): Promise<Credentials> => {
    if (cached && Date.now() - readAt < CREDENTIALS_KEPT_MS) return cached;
    readAt = Date.now();
    cached = read();
    cached.catch(expire);
    return cached;
  };
  return { get, expire };
}

export function httpTransport(
  kubeconfig: Kubeconfig,
  options: HttpTransportOptions = {},
): Transport & { close(): void } {
  const { token, timeoutMs = REQUEST_TIMEOUT_MS } = options;
  const url = new URL(kubeconfig.cluster.server);
  if (url.protocol === 'http:' && !isLoopback(url)) {
    throw new Error(
      `The hub's address ${url.origin} would carry credentials unencrypted. Use https in the kubeconfig.`,
    );
  }
  const open = url.protocol === 'http:' ? httpRequest : httpsRequest;
  const { hostname, port } = urlToHttpOptions(url);
  const prefix = url.pathname.replace(/\/+$/, '');
  const credentials = credentialCache(kubeconfig);
  let agent: Credentials['agent'] | undefined;

  const exchange = (request: HubRequest, streaming: boolean): Promise<HubResponse> => {
    let timer: NodeJS.Timeout | undefined;
    return new Promise<HubResponse>((resolve, reject) => {
      let outgoing: ClientRequest | undefined;
      let late = false;
      // The time covers fetching credentials too: a write must not leave long after its lease was checked.
      timer = setTimeout(() => {
        late = true;
        reject(new Error(`no answer within ${timeoutMs / 1000} s`));
        outgoing?.destroy();
      }, timeoutMs);
      const send = async (): Promise<void> => {
        const current = await credentials.get();
        const headers = { 'user-agent': 'rollwave', ...current.headers, ...request.headers };
        if (token) Object.assign(headers, { authorization: `Bearer ${await token()}` });
        // Node frames no body on a DELETE unless it is told the length.
        if (request.body) Object.assign(headers, { 'content-length': Buffer.byteLength(request.body) });
        if (late) return;
        agent = current.agent;
        const { method, signal } = request;
        outgoing = open({ hostname, port, path: prefix + request.path, method, headers, agent, signal }, (incoming) => {
          incoming.setEncoding('utf8');
          if (incoming.statusCode === 401) credentials.expire();
          if (streaming && incoming.statusCode === 200) {
            resolve({ status: 200, headers: incoming.headers, body: '', chunks: incoming });
          } else readAnswer(incoming, request.maxBytes).then(resolve, reject);
        });
        outgoing.on('error', reject).end(request.body);
      };
      send().catch(reject);
    }).finally(() => clearTimeout(timer));
  };

  return {
    request: (request: HubRequest): Promise<HubResponse> => exchange(request, false),
    stream: (request: HubRequest): Promise<HubResponse> => exchange(request, true),
    close: (): void => agent?.destroy(),
  };
}
