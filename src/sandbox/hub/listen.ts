import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { HubRequest, Transport } from '../../hub/kube/transport.ts';

export interface ListeningHub {
  url: string;
  /** The text of a kubeconfig, for `loadKubeconfig({ text })`. */
  kubeconfig: string;
  close(): Promise<void>;
}

const TOKEN = 'sandbox';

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

async function serve(transport: Transport, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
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

/** Serves a transport on loopback. Where it rejects, the connection is cut. */
export async function listen(transport: Transport, port = 0): Promise<ListeningHub> {
  const server = createServer((incoming, outgoing) => {
    serve(transport, incoming, outgoing).catch(() => outgoing.destroy());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    kubeconfig: kubeconfigText({ server: url, 'insecure-skip-tls-verify': true }, { token: TOKEN }),
    async close(): Promise<void> {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
