import { type ClientRequest, request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { isLoopback } from '../../core/base/loopback.ts';
import { closeIdle, trackIdle } from '../../net/idle-connections.ts';
import { type Credentials, credentialSource } from './credentials.ts';
import type { Kubeconfig } from './kubeconfig.ts';
import { type Proof, proofOf } from './proof.ts';
import type { HubRequest, HubResponse, Transport } from './transport.ts';

export { type Kubeconfig, loadKubeconfig } from './kubeconfig.ts';

/** The lease's margin relies on this timeout, so that no write is still on its way when another worker takes over. */
export const REQUEST_TIMEOUT_MS = 10_000;
/** A busy hub queues a watch for 15 s before its 429, whatever the request asks for. */
const WATCH_OPENS_WITHIN_MS = 20_000;
/** A load balancer may drop a connection without a word once it has been idle for a minute. */
const IDLE_LIMIT_MS = 50_000;
/** Token files rotate and the tokens of exec plugins expire. */
const CREDENTIALS_KEPT_MS = 60_000;

export interface HttpTransportOptions {
  /** This replaces the kubeconfig's token. It is called before every request, so it should cache. */
  token?: () => Promise<string>;
  timeoutMs?: number;
}

export interface HttpTransport extends Transport {
  proof(): Promise<Proof>;
  close(): void;
}

/**
 * Has the hub give up a little before Rollwave does, so that its answer still arrives. A busy hub then queues the request
 * for a quarter of that time, and not for 15 s, before it answers 429.
 */
function withDeadline(path: string, timeoutMs: number): string {
  return `${path}${path.includes('?') ? '&' : '?'}timeout=${Math.ceil(timeoutMs * 0.95)}ms`;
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
    last = { ...next, agent: last?.identity === next.identity ? last.agent : trackIdle(next.agent) };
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

export function httpTransport(kubeconfig: Kubeconfig, options: HttpTransportOptions = {}): HttpTransport {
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

  const signIn = async (): Promise<Credentials> => {
    const current = await credentials.get();
    return token ? { ...current, headers: { ...current.headers, authorization: `Bearer ${await token()}` } } : current;
  };
  const proofIn = ({ headers, certificate }: Credentials): Proof =>
    proofOf(kubeconfig.user, headers.authorization, certificate);

  // Nothing is repeated here, not even on a dead connection, because only the caller can ask the lease again first.
  const exchange = (request: HubRequest, streaming: boolean): Promise<HubResponse> => {
    const limitMs = streaming ? Math.max(timeoutMs, WATCH_OPENS_WITHIN_MS) : timeoutMs;
    const path = prefix + (streaming ? request.path : withDeadline(request.path, timeoutMs));
    let timer: NodeJS.Timeout | undefined;
    return new Promise<HubResponse>((resolve, reject) => {
      let outgoing: ClientRequest | undefined;
      let late = false;
      // The time covers fetching credentials too: a write must not leave long after its lease was checked.
      timer = setTimeout(() => {
        late = true;
        reject(new Error(`no answer within ${limitMs / 1000} s`));
        outgoing?.destroy();
      }, limitMs);
      const receive = async (incoming: IncomingMessage, sent: Credentials): Promise<HubResponse> => {
        incoming.setEncoding('utf8');
        if (streaming && incoming.statusCode === 200)
          return { status: 200, headers: incoming.headers, body: '', chunks: incoming };
        if (incoming.statusCode !== 401) return readAnswer(incoming, request.maxBytes);
        credentials.expire();
        return { ...(await readAnswer(incoming, request.maxBytes)), rejected: proofIn(sent) };
      };
      const send = async (): Promise<void> => {
        const current = await signIn();
        const headers = { 'user-agent': 'rollwave', ...current.headers, ...request.headers };
        // Node frames no body on a DELETE unless it is told the length.
        if (request.body) Object.assign(headers, { 'content-length': Buffer.byteLength(request.body) });
        if (late) return;
        agent = current.agent;
        closeIdle(agent, IDLE_LIMIT_MS);
        const { method, signal } = request;
        outgoing = open({ hostname, port, path, method, headers, agent, signal }, (incoming) => {
          receive(incoming, current).then(resolve, reject);
        });
        outgoing.on('error', (error) => {
          // Whatever killed one pooled connection has probably killed those that waited beside it.
          if (outgoing?.reusedSocket && !signal?.aborted) closeIdle(current.agent);
          reject(error);
        });
        outgoing.end(request.body);
      };
      send().catch(reject);
    }).finally(() => clearTimeout(timer));
  };

  return {
    request: (request: HubRequest): Promise<HubResponse> => exchange(request, false),
    stream: (request: HubRequest): Promise<HubResponse> => exchange(request, true),
    proof: async (): Promise<Proof> => proofIn(await signIn()),
    close: (): void => agent?.destroy(),
  };
}
