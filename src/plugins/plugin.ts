import { promisify } from 'node:util';
import { type handleUnaryCall, Server, ServerCredentials, status } from '@grpc/grpc-js';
import type { RolloutResult } from '../ports/extensions.ts';
import { messageOf } from '../ports/system.ts';
import { callerCheck } from './caller-check.ts';
import { handlersOf, type RolloutPlugin } from './hooks.ts';
import { readServeOptions, type ServeOptions } from './serve-options.ts';
import { SERVICE } from './service.ts';

export type { ClusterStatus, RolloutResult } from '../ports/extensions.ts';
export type { ClusterContext, Context, Hooks, Manifest, ManifestWork, RolloutPlugin, Validation } from './hooks.ts';
export type { ServeOptions } from './serve-options.ts';

export interface RunningPlugin {
  port: number;
  /** Waits for the calls under way. */
  close(): Promise<void>;
}

/** A hook throws this to have the call tried again. Rollwave reports any other error as it is. */
export class Unavailable extends Error {
  override readonly name = 'Unavailable';
}

/** Gives the hooks their types, also in JavaScript. */
export function definePlugin(plugin: RolloutPlugin): RolloutPlugin {
  return plugin;
}

/** Counts from 1 among the placement's clusters, in order of name and not in the order of the writes. */
export function positionOf(cluster: string, result: RolloutResult): { position: number; total: number } {
  const clusters = [...result.applied, ...result.toRollout, ...result.timedOut];
  return { position: clusters.filter(({ clusterName }) => clusterName < cluster).length + 1, total: clusters.length };
}

function unary(handler: (request: never, signal: AbortSignal) => Promise<object>): handleUnaryCall<never, object> {
  return (call, reply) => {
    const cancelled = new AbortController();
    call.on('cancelled', () => cancelled.abort());
    handler(call.request, cancelled.signal).then(
      (response) => reply(null, response),
      (error: unknown) =>
        reply({ code: error instanceof Unavailable ? status.UNAVAILABLE : status.INTERNAL, details: messageOf(error) }),
    );
  };
}

export async function servePlugin(plugin: RolloutPlugin, options: ServeOptions): Promise<RunningPlugin> {
  const { address, ...demands } = readServeOptions(options);
  const { tls } = options;
  const clientCa = demands.clientCa ? Buffer.from(demands.clientCa) : null;
  const identity = tls && { cert_chain: Buffer.from(tls.cert), private_key: Buffer.from(tls.key) };
  const credentials = identity
    ? ServerCredentials.createSsl(clientCa, [identity], clientCa !== null)
    : ServerCredentials.createInsecure();
  const server = new Server({ interceptors: [callerCheck(demands)] });
  const handlers = Object.entries(handlersOf(plugin)).map(([method, handler]) => [method, unary(handler)]);
  server.addService(SERVICE, Object.fromEntries(handlers));
  return {
    port: await promisify(server.bindAsync.bind(server))(address, credentials),
    // Any argument, such as the name that a signal handler gets, would take the place of the callback.
    close: (): Promise<void> => promisify(server.tryShutdown.bind(server))(),
  };
}
