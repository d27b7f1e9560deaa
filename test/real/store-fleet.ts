import { expect, vi } from 'vitest';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import { asFiles, canaryFirst, deployment, perGroup, placement, rollout } from '../support/config-files.ts';

const REGIONS = ['ap-southeast-1', 'eu-central-1', 'us-east-2'];
export const APPS = [
  'cart',
  'catalog',
  'checkout',
  'ingress',
  'kiosk',
  'labels',
  'logs',
  'loyalty',
  'scanner',
  'stock',
];

export const store = (number: number) =>
  `prod-retail-${REGIONS[Math.floor(number / 100)]}-store-${String(number).padStart(3, '0')}`;

export const documentOf = (app: string, spec: object = {}) => ({
  [`rollouts/${app}/rollout.json`]: rollout(
    perGroup(canaryFirst, { failureStrategy: 'AbortAll', offline: 'Defer' }),
    spec,
    app,
  ),
});
export const imageOf = (app: string, tag: string) => ({ [`rollouts/${app}/manifests/app.json`]: deployment(tag, app) });

/** Runs the whole pipeline over 300 simulated stores, with ten rollouts that have all finished. */
export async function startStoreFleet() {
  const repo = await scratchRepo();
  const managed = Array.from({ length: 300 }, (_, number) => {
    const region = REGIONS[Math.floor(number / 100)];
    return { name: store(number), labels: { 'in-stores': 'yes', region, group: number < 2 ? 'canary' : region } };
  });
  const sandbox = await startSandbox({
    ...{ repoDir: repo.dir, log: { info() {}, warn() {}, error() {} }, port: 0 },
    fleet: { managed, classes: [], clusters: [] },
    // Workers leave soon, as on Lambda, so that it is the tick that has to notice what happens after a run.
    tuning: { graceMs: 500, lingerMs: 1_000 },
  });
  const { url, hub, ports } = sandbox;
  const get = async (path: string) => (await fetch(`${url}/api${path}`)).json();
  const merge = (files: object, title: string) => repo.commit(asFiles(files), title);
  const hasSettled = async (app: string, phase: string, number: number) => {
    const { run } = (await ports.store.readSummary(`apps/${app}`)) ?? {};
    expect({ ...run, workers: (await ports.store.due()).leased }).toMatchObject({ number, phase, workers: [] });
  };
  const settled = (...args: Parameters<typeof hasSettled>) =>
    vi.waitFor(() => hasSettled(...args), { timeout: 150_000, interval: 100 });
  const files = APPS.flatMap((app) => [documentOf(app), imageOf(app, '1.0.0')]);
  await merge(
    Object.assign({ 'rollouts/placement.json': placement(['canary', ...REGIONS]) }, ...files),
    'Open the stores',
  );
  for (const app of APPS) await settled(app, 'completed', 1);
  return {
    ...{ url, hub, get, merge, settled },
    send: (app: string, command: object) =>
      fetch(`${url}/api/rollouts/apps/${app}/commands`, { method: 'POST', body: JSON.stringify(command) }),
    async close() {
      await sandbox.close();
      await repo.close();
    },
  };
}
