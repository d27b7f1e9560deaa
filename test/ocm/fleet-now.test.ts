// What the views say of a cluster, against what is really on it.
import { test } from 'vitest';
import { FILES } from '../support/story.ts';
import { startRig } from './rig.ts';
import { completed, imageOf, webFiles, webOf } from './web.ts';

async function started(context) {
  // The worker leaves at once, so that it is the tick that has to notice what follows.
  const rig = await startRig(context, { tuning: { lingerMs: 1_000 } });
  const { revision } = await completed(rig, await rig.merge(webFiles(rig, 'v1')));
  const webOn = async (cluster: string) => {
    const { rollouts } = await (await fetch(`${rig.sandbox.url}/api/clusters/${cluster}`)).json();
    return rollouts.find(({ rollout }) => rollout === `${rig.hubNamespace}/web`);
  };
  const until = (cluster: string, holds: (standing) => boolean, timeoutMs?: number) =>
    rig.until(
      `${cluster} is shown so`,
      () => webOn(cluster).then((found) => found && holds(found) && found),
      timeoutMs,
    );
  return { rig, revision, until };
}

test('an offline cluster is shown with the revision that it really runs', async (context) => {
  const { expect } = context;
  const { rig, revision, until } = await started(context);
  await rig.setOffline('production', true);
  await until('production', ({ states }) => states.includes('offline'), 70_000);
  const commit = await rig.merge({ [FILES.manifest]: webOf(rig, 'v2') });
  const behind = await until('production', ({ assigned }) => assigned !== revision);
  expect(behind).toMatchObject({ running: revision, health: 'unknown', states: ['offline', 'behind'] });
  expect(imageOf(await rig.production.get(webOf(rig)))).toBe('shop/web:v1');
  await rig.setOffline('production', false);
  await completed(rig, commit);
  expect(await until('production', ({ health }) => health === 'healthy')).toMatchObject({ running: behind.assigned });
  expect(imageOf(await rig.production.get(webOf(rig)))).toBe('shop/web:v2');
});

test('a Deployment whose pod stops being ready after the run counts as failing, until it is ready again', async (context) => {
  const { expect } = context;
  const { rig, revision, until } = await started(context);
  const pods = await rig.production.call('GET', `/api/v1/namespaces/${rig.name}/pods`);
  const setReady = (status: string) =>
    rig.production.call('PATCH', `/api/v1/namespaces/${rig.name}/pods/${pods.items[0].metadata.name}/status`, {
      status: { conditions: [{ type: 'Ready', status }] },
    });
  await setReady('False');
  expect(await until('production', ({ health }) => health === 'failing', 400_000)).toMatchObject({
    running: revision,
    reason: expect.stringContaining('0 of 1 pods are available'),
  });
  expect((await until('canary', () => true)).health).toBe('healthy');
  await setReady('True');
  await until('production', ({ health }) => health === 'healthy');
  const { events } = await rig.view('web');
  expect(events.slice(-2).map(({ type }) => type)).toEqual(['degraded', 'healthyAgain']);
});
