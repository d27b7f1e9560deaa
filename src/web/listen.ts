import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import { messageOf } from '../ports/system.ts';

export interface Listening {
  url: string;
  close(): Promise<void>;
}

type Address = { host: string; port: number };

export function listen(app: Pick<Hono, 'fetch'>, address: Address): Promise<Listening> {
  return serve(getRequestListener(app.fetch, { overrideGlobalObjects: false }), address);
}

export async function serve(listener: RequestListener, { host, port }: Address): Promise<Listening> {
  const server = createServer(listener).listen(port, host);
  await once(server, 'listening').catch((error: unknown) => {
    throw new Error(`Cannot listen on port ${port}: ${messageOf(error)}. Choose another with --port.`);
  });
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
