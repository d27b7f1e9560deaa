// A real gRPC plugin on loopback mutates the works, and OCM's own agents apply them.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { inject, type TestContext, test } from 'vitest';
import { type RolloutPlugin, servePlugin } from '../../src/plugins/plugin.ts';
import { Shop } from '../agent/shop.ts';
import { adding, asGoWrites, filledIn } from '../plugins/mutations.ts';
import { type OcmRig, startRig } from './rig.ts';

async function shopWith(context: TestContext, hooks: Partial<RolloutPlugin>, release?: string) {
  const server = await servePlugin({ name: 'go', version: '1', ...hooks }, { host: '127.0.0.1', port: 0 });
  const folder = await mkdtemp(join(tmpdir(), 'rollwave-plugin-'));
  context.onTestFinished(async () => void (await Promise.all([server.close(), rm(folder, { recursive: true })])));
  const extensionsFile = join(folder, 'extensions.yaml');
  const plugins = [{ name: 'go', endpoint: `127.0.0.1:${server.port}`, insecure: true }];
  await writeFile(extensionsFile, JSON.stringify({ plugins }));
  const shop = new Shop(await startRig(context, { extensionsFile, release }));
  shop.plugin = 'go';
  return shop;
}

async function restoresAddresses(context: TestContext, release?: string) {
  let failing = false;
  const hooks: Partial<RolloutPlugin> = {
    rollout: { validate: ({ cluster }) => ({ result: failing && cluster === 'production' ? 'failed' : 'succeeded' }) },
    async mutate(work, { cluster, rollback }) {
      if (rollback) await delay(4_000);
      return asGoWrites(filledIn(work, `${failing ? 'new' : 'db'}.${cluster}`));
    },
  };
  const shop = await shopWith(context, hooks, release);
  const app = (tag: string) => [shop.configMap('db', { endpoint: 'PLACEHOLDER', tag }), shop.web(tag)];
  await shop.release(app('v1'));
  if (release) await (shop.rig as OcmRig).upgrade();
  const versions = await shop.onBoth((cluster) => cluster.record(shop.configMap('db')));
  failing = true;
  await shop.rollsBack(app('v2'));
  await shop.rig.resync();
  const seen = versions.map((each) => each.map(({ data }) => `${data.endpoint} ${data.tag}`));
  context
    .expect(seen.map((each) => each.filter((state, at) => state !== each[at - 1])))
    .toEqual(['canary', 'production'].map((name) => [`db.${name} v1`, `new.${name} v2`, `db.${name} v1`]));
}

test.concurrent('a rollback gives each cluster the address that it had, although the plugin is slow', (context) =>
  restoresAddresses(context));

// That release cannot write a Deployment to a 1.1 hub.
test
  .skipIf(inject('ocm').version === '1.1')
  .concurrent('and so it does where the first release mutated', (context) => restoresAddresses(context, '394ca53'));

test.concurrent('a workload that a mutation adds is judged, and a rollback removes it', async (context) => {
  const { expect } = context;
  let added: object[] = [];
  const shop = await shopWith(context, { mutate: (work) => asGoWrites(adding(work, ...added)) });
  const [agent, sidecar] = [shop.web('v1', { name: 'agent' }), shop.web('bad', { name: 'sidecar' })];
  added = [agent];
  await shop.release([shop.web('v1')]);
  added = [agent, sidecar];
  const inProduction = await shop.rig.production.record(sidecar);
  expect(await shop.rollsBack([shop.web('v2')])).toContain(`Deployment ${shop.name}/sidecar`);
  await shop.rig.until('the added workload is gone', async () => !(await shop.rig.canary.get(sidecar)));
  expect(inProduction).toEqual([]);
  await shop.holds(async (get) => expect((await get(agent)).status.readyReplicas).toBe(1));
});
