import { type ServerOptions, startServer } from '../app/server.ts';
import { powertoolsLog } from '../aws/logger.ts';
import { ssmParameters } from '../aws/parameters.ts';
import { systemClock as clock } from '../ports/system-clock.ts';
import { interrupted } from './terminal.ts';

export interface ServeOptions extends Pick<ServerOptions, 'host' | 'port' | 'metricsPort' | 'workers'> {
  controllerMode: ServerOptions['mode'];
  featureGates?: string;
  namespace?: string;
  tickSeconds: number;
}

export async function serve({
  controllerMode: mode,
  featureGates,
  namespace,
  tickSeconds,
  ...options
}: ServeOptions): Promise<void> {
  const stopping = interrupted();
  const log = powertoolsLog();
  const env = {
    ...process.env,
    ROLLWAVE_FEATURE_GATES: featureGates ?? process.env.ROLLWAVE_FEATURE_GATES,
    ROLLWAVE_NAMESPACE: namespace,
  };
  const source = { env, getParameters: ssmParameters() };
  const server = await startServer({ ...options, mode, tickMs: tickSeconds * 1000, source, clock, log });
  log.info('Serving', { mode, url: server.url, metricsUrl: server.metricsUrl });
  await stopping;
  log.info('Handing over');
  await server.close();
  log.info('Stopped');
}
