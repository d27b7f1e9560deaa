import { expect, test } from 'vitest';
import { sandboxRig } from './sandbox-rig.ts';
import { Shop } from './shop.ts';
import { agentStories } from './stories/all.ts';

agentStories((title, story) => test(title, () => story(new Shop(sandboxRig()), expect)));

test("a leftover fails the run's check, with the command, and no wave's", async () => {
  const rig = sandboxRig();
  const shop = new Shop(rig);
  await shop.release([shop.definition({ metadata: { annotations: { old: 'yes' } } })]);
  await shop.ended(await shop.merge([shop.definition()]));
  await rig.wait(120_000);
  expect(Object.values(rig.story.checks()).sort()).toEqual(['failure', 'success', 'success', 'success']);
  expect(rig.story.check('run')).toMatchObject({
    state: 'failure',
    summary: expect.stringContaining('kubectl annotate'),
  });
  const { clusters } = await rig.story.get('/api/clusters?state=leftovers');
  expect(clusters.map(({ worst }) => worst.reason)).toEqual(Array(2).fill(expect.stringContaining('kubectl annotate')));
});

test('a halt lets a cluster finish the interim writes of the step that it is in, and no further step', async () => {
  const rig = sandboxRig();
  const shop = new Shop(rig);
  const steps = (tag: string, more: object[]) => ({
    app: [shop.web(tag, { replicas: 3 }), ...more],
    last: [shop.configMap('last', { tag })],
  });
  const commit = await shop.mergeSteps(steps('v1', [shop.autoscaler()]));
  const phase = async () => (await rig.works('canary'))[0]?.metadata.annotations['rollwave.dev/phase'];
  await rig.until('an interim write is made', phase);
  await rig.command('web', 'abort');
  expect(await shop.ended(commit)).toMatchObject({ phase: 'halted' });
  await rig.wait(600_000);
  expect([await phase(), (await rig.works('canary')).length]).toEqual(['', 1]);
});
