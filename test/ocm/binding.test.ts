import { test } from 'vitest';
import { STEADY_MS } from '../../src/core/engine/index.ts';
import type { Rig } from '../agent/rig.ts';
import { FILES } from '../support/story.ts';
import { CLUSTER_SET, clusterSetBinding, ref } from './objects.ts';
import { startRig } from './rig.ts';
import { completed, storesOf, webFiles } from './web.ts';

const settings = (rig: Rig, colour = '') => ({ ...ref('v1', 'ConfigMap', 'settings', rig.name), data: { colour } });

function choosing(rig: Rig, clusterSets?: string[]) {
  const stores = storesOf(rig);
  return { [FILES.placement]: { ...stores, spec: { ...stores.spec, clusterSets } } };
}

const files = (rig: Rig, clusterSets?: string[]) => ({
  ...webFiles(rig, ''),
  [FILES.manifest]: settings(rig, 'green'),
  ...choosing(rig, clusterSets),
});

/** Waits until the run's message or a note names the binding and its fix. */
const named = (rig: Rig, set: string, timeoutMs?: number) =>
  rig.until(
    'the binding is named',
    async () => {
      const { run, notes = [] } = (await rig.view('web')) ?? {};
      const fix = `clusteradm clusterset bind ${set} --namespace ${rig.hubNamespace}`;
      return [run?.message, ...notes].some(
        (text) => text?.includes('no ManagedClusterSetBinding') && text.includes(fix),
      );
    },
    timeoutMs,
  );

/** Looks again after the time in which clusters that had left would have lost their works. */
async function staysNamed(rig: Rig, set: string) {
  await named(rig, set);
  await rig.wait(STEADY_MS + 3_000);
  await named(rig, set, 0);
}

for (const clusterSets of [undefined, [CLUSTER_SET]]) {
  const how = clusterSets ? 'with clusterSets' : 'without clusterSets';
  const set = clusterSets ? CLUSTER_SET : 'SET';

  test.concurrent(`a ManagedClusterSetBinding is named until it is made, ${how}`, async (context) => {
    const rig = await startRig(context, { bound: false });
    const commit = await rig.merge(files(rig, clusterSets));
    await staysNamed(rig, set);
    await rig.hub.create(clusterSetBinding(rig.hubNamespace));
    await completed(rig, commit);
    context.expect(await rig.production.get(settings(rig))).toBeDefined();
  });

  test.concurrent(`a deleted ManagedClusterSetBinding is named, and removes nothing, ${how}`, async (context) => {
    const { expect } = context;
    const rig = await startRig(context);
    await completed(rig, await rig.merge(files(rig, clusterSets)));
    const versions = await Promise.all([rig.canary, rig.production].map((cluster) => cluster.record(settings(rig))));
    await rig.hub.delete(clusterSetBinding(rig.hubNamespace));
    await staysNamed(rig, set);
    expect((await rig.view('web'))?.gates).toEqual([]);

    const next = await rig.merge({ [FILES.manifest]: settings(rig, 'blue') });
    await rig.until('the next run waits', async () => (await rig.view('web'))?.run?.change.commit === next);
    await named(rig, set);
    await rig.hub.create(clusterSetBinding(rig.hubNamespace));
    await completed(rig, next);
    expect((await rig.view('web'))?.notes.join()).not.toContain('ManagedClusterSetBinding');
    expect((await rig.production.get(settings(rig))).data.colour).toBe('blue');
    expect(versions.flat()).not.toContain(undefined);
  });
}

test.concurrent('a set that is not bound is named, though another is', async (context) => {
  const rig = await startRig(context);
  await completed(rig, await rig.merge(files(rig)));
  await rig.merge(choosing(rig, ['edge']));
  await staysNamed(rig, 'edge');
  context.expect(await rig.canary.get(settings(rig))).toBeDefined();
});
