import { Hono } from 'hono';
import { createHub } from '../hub/hub.ts';
import { createExtensions } from '../plugins/extensions.ts';
import type { Store } from '../ports/store.ts';
import type { Clock, Log } from '../ports/system.ts';
import { createApi } from '../web/api.ts';
import { type Listening, listen } from '../web/listen.ts';
import { apiOptions } from './api-options.ts';
import { measuring } from './measures.ts';
import { openGitHub } from './open-github.ts';
import { hubTransport } from './open-hub.ts';
import { openNotifiers } from './open-notifiers.ts';
import { openTable } from './open-table.ts';
import { openTools } from './open-tools.ts';
import { type PollStats, prometheusMetrics } from './prometheus.ts';
import { Runner, type RunnerOptions } from './runner.ts';
import { fromSettings, readSettings, type Settings, type SettingsSource } from './settings.ts';
import { SERVER_PARTS } from './variables.ts';

/** A process that has not heard from its table for this long should get no webhooks. */
const READY_WITHIN_MS = 30_000;
const SETTINGS_POLL_MS = 30_000;
/** GitHub waits this long for the answer to a delivery, and does not send it again. */
const DRAIN_MS = 10_000;

export interface ServerOptions extends Required<RunnerOptions> {
  host: string;
  port: number;
  /** Metrics have their own port, so that publishing the webhook does not publish the rollouts' names. */
  metricsPort: number;
  source: SettingsSource;
  clock: Clock;
  log: Log;
}

export interface Server extends Listening {
  metricsUrl: string;
}

interface Assembly {
  runner: Runner;
  api: Hono;
  stop(): Promise<void>;
}

function recordingPolls(store: Store, clock: Clock, stats: PollStats): Store {
  return {
    ...store,
    async due(): ReturnType<Store['due']> {
      const due = await store.due();
      stats.polledAt = clock.now();
      stats.longestWaitMs = Math.max(0, clock.now() - (due.rollouts[0]?.since ?? clock.now()));
      return due;
    },
  };
}

function assemble(
  settings: Settings<(typeof SERVER_PARTS)[number]>,
  options: ServerOptions,
  stats: PollStats,
): Assembly {
  const { clock, log } = options;
  const system = { clock, log };
  const transport = hubTransport(settings, clock);
  const store = recordingPolls(openTable({ tableName: settings.tableName }), clock, stats);
  const ports = {
    ...system,
    store,
    hub: createHub({ transport, ...system }),
    github: openGitHub(settings, system),
    notifiers: openNotifiers(settings, system),
    extensions: createExtensions(settings.extensions, system),
    tools: openTools({ registered: settings.extensions.chartHosts, store }),
    tuning: settings.tuning,
  };
  const runner = new Runner(ports, options, (fleet) => Object.assign(stats, { fleet }));
  const ready = (): boolean => clock.now() - stats.polledAt < READY_WITHIN_MS;
  return {
    runner,
    api: createApi(apiOptions(settings, { ...ports, dispatcher: runner, ready })),
    async stop(): Promise<void> {
      await runner.stop();
      ports.extensions.close();
      transport.close();
    },
  };
}

/** Runs the pipeline as a long-lived process. When a secret changes, new workers take over with the new value. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const { host, source, clock } = options;
  const stats = { polledAt: 0, longestWaitMs: 0 };
  const { meter, registry } = prometheusMetrics(stats, () => active.runner.busyWorkers);
  const measured = { ...options, log: measuring(options.log, meter) };
  const current = fromSettings(
    options,
    () => readSettings(source, SERVER_PARTS),
    (settings) => assemble(settings, measured, stats),
  );
  let active = await current();

  const app = new Hono().all('*', (c) => active.api.fetch(c.req.raw));
  const metricsApp = new Hono().get('/metrics', async (c) =>
    c.body(await registry.metrics(), 200, { 'content-type': registry.contentType }),
  );
  const web = await listen(app, { host, port: options.port, drainMs: DRAIN_MS });
  const metrics = await listen(metricsApp, { host, port: options.metricsPort }).catch(async (error: Error) => {
    await web.close();
    throw new Error(error.message.replace('--port', '--metrics-port'));
  });

  const stopping = new AbortController();
  async function run(): Promise<void> {
    while (!stopping.signal.aborted) {
      active.runner.start();
      await clock.sleep(SETTINGS_POLL_MS, stopping.signal);
      const [previous, next] = [active, stopping.signal.aborted ? active : await current()];
      active = next;
      if (next !== previous) await previous.stop();
    }
    await active.stop();
  }
  const running = run();
  return {
    url: web.url,
    metricsUrl: `${metrics.url}/metrics`,
    // The webhook closes last. What it accepts is in the table, for whichever process runs next.
    async close(): Promise<void> {
      stopping.abort();
      await running;
      await Promise.all([web.close(), metrics.close()]);
    },
  };
}
