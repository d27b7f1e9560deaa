import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { FeatureGates } from '../config/feature-gates.ts';
import { parseExtensions } from '../plugins/registry.ts';
import { DEFAULT_FLEET } from '../sandbox/fleet.ts';
import { FleetFile } from '../sandbox/fleet-file/follow.ts';
import { startSandbox } from '../sandbox/sandbox.ts';
import { DEV_URL } from './options.ts';
import { interrupted, terminalLog } from './terminal.ts';

export interface DevOptions {
  repo: string;
  kubeconfig?: string;
  fleet?: string;
  port: number;
  state?: string;
  root: string;
  namespace?: string;
  grace: number;
  featureGates: FeatureGates;
  extensions?: string;
  recover?: boolean;
}

export async function dev(options: DevOptions): Promise<void> {
  // The state holds Secrets, and LevelDB has no other way to set the mode of its files.
  process.umask(0o077);
  const stopping = interrupted();
  const log = terminalLog();
  const fleetFile = options.fleet ? new FleetFile(options.fleet, log) : undefined;
  const fleet = (await fleetFile?.read()) ?? DEFAULT_FLEET;
  const sandbox = await startSandbox({
    repoDir: resolve(options.repo),
    kubeconfigFile: options.kubeconfig,
    fleet,
    port: options.port,
    stateDir: options.state && resolve(options.state),
    registry: options.extensions ? parseExtensions(await readFile(options.extensions, 'utf8')) : undefined,
    recover: options.recover,
    tuning: {
      root: options.root,
      namespace: options.namespace || undefined,
      graceMs: options.grace,
      featureGates: options.featureGates,
    },
    commitsArePullRequests: true,
    log,
  });
  const labels = new Set(fleet.managed.flatMap((each) => Object.entries(each.labels).map((pair) => pair.join('='))));
  const hub = options.kubeconfig
    ? `the one in ${options.kubeconfig}${options.state ? '' : '. Without --state, a restart needs --recover'}`
    : `simulated, with ${fleet.managed.length} clusters (${[...labels].slice(0, 8).join(', ')}). An image tagged "bad" fails`;
  console.log(`Rollwave is running at ${sandbox.url}. Ctrl-C stops it.`);
  console.log(`  Repo    ${resolve(options.repo)}: a commit on ${sandbox.github.branch} counts as a merge`);
  console.log(`  Hub     ${hub}`);
  if (options.fleet) console.log(`  Fleet   ${resolve(options.fleet)}: an edit takes effect when you save it`);
  console.log(`  Page    ${sandbox.url}`);
  console.log(`  Follow  rollwave status --watch${sandbox.url === DEV_URL ? '' : ` --url ${sandbox.url}`}`);
  const running = new AbortController();
  const following = fleetFile?.follow((next) => sandbox.setFleet?.(next), running.signal);
  await stopping;
  running.abort();
  await following;
  await sandbox.close();
}
