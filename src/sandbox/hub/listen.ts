import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { HubRequest, Transport } from '../../hub/kube/transport.ts';
import { type Listening, serve } from '../../web/listen.ts';

export interface ListeningHub extends Listening {
  kubeconfig: string;
}

/** Every user of the machine can reach loopback, and works hold Secrets. */
const TOKEN = randomUUID();

export function kubeconfigText(cluster: Record<string, unknown>, user: Record<string, unknown>): string {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'hub',
    contexts: [{ name: 'hub', context: { cluster: 'hub', user: 'rollwave' } }],
    clusters: [{ name: 'hub', cluster }],
    users: [{ name: 'rollwave', user }],
  });
}

async function answer(transport: Transport, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  if (incoming.headers.authorization !== `Bearer ${TOKEN}`) {
    outgoing.writeHead(401).end('Unauthorized');
    return;
  }
  const { method, url: path = '/', headers } = incoming;
  const request = { method, path, headers, body: await text(incoming) } as HubRequest;
  if (/[?&]watch=/.test(path)) {
    const connection = new AbortController();
    outgoing.on('close', () => connection.abort());
    request.signal = connection.signal;
  }
  const response = await transport.stream(request);
  outgoing.writeHead(response.status, response.headers);
  if (response.chunks) {
    outgoing.flushHeaders();
    await pipeline(response.chunks, outgoing);
  } else outgoing.end(response.body);
}

/** Serves a transport on loopback, and cuts the connection when the transport rejects. */
export async function listen(transport: Transport): Promise<ListeningHub> {
  const server = await serve(
    (incoming, outgoing) => void answer(transport, incoming, outgoing).catch(() => outgoing.destroy()),
    { host: '127.0.0.1', port: 0 },
  );
  const cluster = { server: server.url, 'insecure-skip-tls-verify': true };
  return { ...server, kubeconfig: kubeconfigText(cluster, { token: TOKEN }) };
}
