import { setMaxListeners } from 'node:events';
import type { Analysis } from '../core/model/spec.ts';
import type { Extensions, Plugin, Validator } from '../ports/extensions.ts';
import type { Ports } from '../ports/index.ts';
import { metricGate } from './metric-gate.ts';
import { PluginClient } from './plugin-client.ts';
import { metricReader } from './prometheus.ts';
import { type PrometheusConnection, prometheusHttp } from './prometheus-http.ts';
import type { PluginConnection } from './protocol.ts';
import type { PluginEntry, PrometheusEntry, Registry } from './registry.ts';

export interface Connectors {
  plugin(entry: PluginEntry): PluginConnection;
  prometheus(entry: PrometheusEntry): PrometheusConnection;
}

/** Most rollouts have no plugin, and should not pay for loading gRPC at each cold start. */
function lazyConnection(entry: PluginEntry): PluginConnection {
  let connection: PluginConnection | undefined;
  return {
    async call(method, request, signal) {
      if (!connection) {
        const { grpcConnection } = await import('./grpc-connection.ts');
        connection ??= grpcConnection(entry);
      }
      return connection.call(method, request, signal);
    },
    disconnect: (): void => connection?.disconnect(),
  };
}

export function createExtensions(
  registry: Registry,
  { clock, log }: Pick<Ports, 'clock' | 'log'>,
  connect: Connectors = { plugin: lazyConnection, prometheus: prometheusHttp },
): Extensions {
  const closing = new AbortController();
  const closed = closing.signal;
  setMaxListeners(0, closed);
  const untilClosed = <T extends { disconnect(): void }>(connection: T): T => {
    closed.addEventListener('abort', () => connection.disconnect());
    return connection;
  };
  const plugins = new Map<string, Plugin>();
  for (const entry of registry.plugins) {
    const { name } = entry;
    plugins.set(name, new PluginClient({ name, connection: untilClosed(connect.plugin(entry)), clock, log, closed }));
  }
  const servers = new Map(
    registry.prometheus.map((entry) => [
      entry.name,
      metricReader(untilClosed(connect.prometheus(entry)), clock, closed),
    ]),
  );
  return {
    plugin: (name: string): Plugin | undefined => plugins.get(name),
    metricGate(analysis: Analysis): Validator | undefined {
      const server = servers.get(analysis.prometheus);
      return server && metricGate(analysis, server);
    },
    close: (): void => closing.abort(),
  };
}
