import { setMaxListeners } from 'node:events';
import type { Analysis } from '../core/model/spec.ts';
import type { Extensions, Plugin, Validator } from '../ports/extensions.ts';
import type { Ports } from '../ports/index.ts';
import { metricGate } from './metric-gate.ts';
import { PluginClient } from './plugin-client.ts';
import { Prometheus } from './prometheus.ts';
import { prometheusHttp, type QueryLine } from './prometheus-http.ts';
import type { Wire } from './protocol.ts';
import type { PluginEntry, PrometheusEntry, Registry } from './registry.ts';

export interface Connectors {
  plugin(entry: PluginEntry): Wire;
  prometheus(entry: PrometheusEntry): QueryLine;
}

/** Most rollouts have no plugin, and should not pay for loading gRPC at each cold start. */
function lazyWire(entry: PluginEntry): Wire {
  let wire: Wire | undefined;
  return {
    async call(method, request, signal) {
      if (!wire) {
        const { grpcWire } = await import('./grpc-wire.ts');
        wire ??= grpcWire(entry);
      }
      return wire.call(method, request, signal);
    },
    hangUp: (): void => wire?.hangUp(),
  };
}

export function createExtensions(
  registry: Registry,
  { clock, log }: Pick<Ports, 'clock' | 'log'>,
  connect: Connectors = { plugin: lazyWire, prometheus: prometheusHttp },
): Extensions {
  const closing = new AbortController();
  const closed = closing.signal;
  setMaxListeners(0, closed);
  const own = <Line extends { hangUp(): void }>(line: Line): Line => {
    closed.addEventListener('abort', () => line.hangUp());
    return line;
  };
  const plugins = new Map<string, Plugin>();
  for (const entry of registry.plugins) {
    const { name } = entry;
    plugins.set(name, new PluginClient({ name, wire: own(connect.plugin(entry)), clock, log, closed }));
  }
  const servers = new Map(
    registry.prometheus.map((entry) => [entry.name, new Prometheus(own(connect.prometheus(entry)), clock, closed)]),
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
