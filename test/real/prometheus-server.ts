import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ensureConda } from './servers/conda.ts';
import { freePorts } from './servers/processes.ts';

/** Starts Prometheus on a free loopback port, and returns once it takes queries. */
export async function startPrometheus(configFile: string) {
  const { prometheus } = await ensureConda({ prometheus: 'prometheus' });
  const data = await mkdtemp(join(tmpdir(), 'rollwave-prometheus-'));
  // Given port 0, Prometheus does not say which it got.
  const address = `127.0.0.1:${(await freePorts(1))[0]}`;
  const flags = [`--config.file=${configFile}`, `--storage.tsdb.path=${data}`, `--web.listen-address=${address}`];
  const child = spawn(prometheus, flags, { stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  let log = '';
  const giveUp = setTimeout(() => child.kill(), 30_000);
  await new Promise<void>((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      log += chunk;
      if (log.includes('Server is ready')) resolve();
    });
    exited.then(() => reject(new Error(`Prometheus did not start:\n${log}`)), reject);
  }).finally(() => clearTimeout(giveUp));
  return {
    url: `http://${address}`,
    async stop() {
      child.kill();
      await exited;
      await rm(data, { recursive: true, force: true });
    },
  };
}
