import { expect, onTestFinished, test, vi } from 'vitest';
import { runCli } from '../../src/cli/program.ts';
import { identifyManifest } from '../../src/core/works/manifest.ts';
import { listen } from '../../src/web/listen.ts';
import { deployment, perGroup, placement } from '../support/config-files.ts';
import { FILES, Story } from '../support/story.ts';

const clusters = ['canary', 'prod'];
const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };
const template = (tag: string) => ({ workload: { manifests: [namespace, deployment(tag)] } });

const ROLLOUT = { apiVersion: 'rollwave.dev/v1alpha1', kind: 'ManifestWorkRollout' };
const SET = { apiVersion: 'work.open-cluster-management.io/v1alpha1', kind: 'ManifestWorkReplicaSet' };

function replicaSet(tag: string, settings: object = {}, type = SET) {
  const placementRefs = [{ name: 'stores', rolloutStrategy: perGroup({ minSuccessTime: '10m' }) }];
  const document = {
    ...type,
    metadata: { name: 'web', namespace: 'apps' },
    spec: { placementRefs, manifestWorkTemplate: { ...template(tag), ...settings } },
  };
  return { [FILES.rollout]: document, [FILES.placement]: placement(clusters) };
}

/** A hub on which OCM's own controller has delivered these tags. */
function liveSet(tags: Record<string, string>) {
  const story = new Story({ groups: { canary: ['canary'], prod: ['prod'] }, strategy: {} });
  const labels = { 'work.open-cluster-management.io/manifestworkreplicaset': 'apps.web' };
  for (const [cluster, tag] of Object.entries(tags)) {
    story.hub.create({
      kind: 'ManifestWork',
      metadata: { namespace: cluster, name: 'web-x7k2p', labels },
      spec: template(tag),
    });
  }
  return story;
}

test('a live set with the same content is adopted, and changes wait until it is deleted', async () => {
  const story = liveSet({ canary: 'v1', prod: 'v1' });
  await story.merge(replicaSet('v1'));
  await story.wait('10m');
  expect(story.writes).toEqual([]);

  story.behave('prod', 'silent');
  await story.press(story.check('approval: adoption'), 'approve');
  await story.wait('2m');
  expect(story.writes).toEqual(['canary=v1', 'prod=v1']);
  expect(await story.view(story.key)).toMatchObject({ adoption: 'writing', stable: (await story.run()).revision });
  story.behave('prod', 'healthy');
  await story.merge(replicaSet('v2'));
  await story.wait('30m');
  expect((await story.view(story.key)).notes).toContainEqual(expect.stringMatching(/safe to delete/));
  expect(story.writes).toHaveLength(2);

  for (const cluster of clusters) story.hub.delete('ManifestWork', cluster, 'web-x7k2p');
  await story.wait('30m');
  // Objects from plain updates take interim writes, all of them in the cluster's own wave.
  expect(story.writes.slice(2).join()).toMatch(/^(canary=v2,)+(prod=v2,?)+$/);
  expect(await story.run()).toMatchObject({ status: 'Succeeded' });
});

test('the defaults follow an adoption behind one approval, whichever kind Git has', async () => {
  const story = liveSet({ canary: 'v1', prod: 'v1' });
  await story.merge(replicaSet('v1', {}, ROLLOUT));
  await story.wait('2m');
  await story.press(story.check('approval: adoption'), 'approve');
  await story.wait('30m');
  const owners = () => story.hub.cluster('prod').find(identifyManifest(namespace))?.owners.size;
  expect([owners(), (await story.view(story.key)).gates]).toEqual([2, []]);

  for (const cluster of clusters) story.hub.delete('ManifestWork', cluster, 'web-x7k2p');
  await story.wait('30m');
  expect([owners(), story.writes]).toEqual([1, ['canary=v1', 'prod=v1']]);
  expect(story.check('approval: upgrade').title).toMatch(/safe defaults/);
  await story.press(story.check('approval: upgrade'), 'approve');
  await story.wait('30m');
  expect([owners(), (await story.run()).status]).toEqual([0, 'Succeeded']);
});

test('a set whose manifests carry status and server fields is the same as its own export', async () => {
  const story = liveSet({ canary: 'v1', prod: 'v1' });
  const exported = { ...namespace, metadata: { name: 'shop', creationTimestamp: null }, status: {} };
  const spec = { workload: { manifests: [exported, deployment('v1')] } };
  for (const cluster of clusters)
    story.hub.edit('ManifestWork', cluster, 'web-x7k2p', (work) => Object.assign(work, { spec }));
  const files = replicaSet('v1');
  Object.assign(files[FILES.rollout] ?? {}, {
    spec: { placementRefs: [{ name: 'stores' }], manifestWorkTemplate: spec },
  });
  await story.merge(files);
  await story.wait('2m');
  expect((await story.view(story.key)).gates).toMatchObject([{ kind: 'adoption' }]);
});

async function adopted() {
  const story = liveSet({ canary: 'v1', prod: 'v1' });
  await story.merge(replicaSet('v1'));
  await story.wait('2m');
  await story.press(story.check('approval: adoption'), 'approve');
  await story.wait('30m');
  expect((await story.view(story.key)).adoption).toBe('answered');
  return story;
}

test('the old set is not safe to delete while it has an object that was not adopted', async () => {
  const story = await adopted();
  const extra = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'extra', namespace: 'shop' } };
  const give = async (spec: object) => {
    story.hub.edit('ManifestWork', 'canary', 'web-x7k2p', (work) => Object.assign(work, { spec }));
    await story.wait('3m');
    return story.view(story.key);
  };
  expect(await give({ workload: { manifests: [namespace, deployment('v1'), extra] } })).toMatchObject({
    adoption: 'writing',
    notes: expect.arrayContaining([expect.stringMatching(/has changed.*on canary.*ConfigMap shop\/extra/)]),
  });
  expect((await give(template('v1'))).adoption).toBe('answered');
});

test('changes still wait for the old set after a lost table is recovered', async () => {
  const story = await adopted();
  story.crash();
  story.table.load([]);
  await story.recoverTable();
  await story.merge(replicaSet('v2'));
  await story.wait('5m');
  expect(story.writes).toEqual(['canary=v1', 'prod=v1']);
  expect((await story.view(story.key)).adoption).toBe('answered');
});

test.each([
  ['is midway through a change', { canary: 'v1', prod: 'v0' }, undefined, /on prod, its Deployment shop\/web differs/],
  ['has not reached every cluster', { canary: 'v1' }, undefined, /has not reached prod/],
  [
    'owns what Git orphans',
    { canary: 'v1', prod: 'v1' },
    { deleteOption: { propagationPolicy: 'Orphan' } },
    /deleteOption/,
  ],
])('a live set is not adopted or written over if it %s', async (_, tags, settings, reason) => {
  const story = liveSet(tags);
  await story.merge(replicaSet('v1', settings));
  await story.wait('10m');
  expect(await story.view(story.key)).toMatchObject({ gates: [], run: { message: expect.stringMatching(reason) } });
  expect(story.writes).toEqual([]);
});

test('the command refuses a set that differs, and calls the old one safe to delete only once all have answered', async () => {
  const story = liveSet({ canary: 'v1', prod: 'v1' });
  const server = await listen(story.api, { host: '127.0.0.1', port: 0 });
  const printed: string[] = [];
  for (const stream of ['log', 'error'] as const)
    vi.spyOn(console, stream).mockImplementation((line) => void printed.push(line));
  vi.stubEnv('GITHUB_TOKEN', story.github.userToken('on-call'));
  onTestFinished(() => {
    vi.restoreAllMocks();
    vi.unstubAllEnvs();
    return server.close();
  });
  const adopt = async () => {
    const code = await runCli(['adopt', '--url', server.url, '--timeout', '0']);
    await story.wait('2m');
    return [code, printed.splice(0).join('\n')];
  };

  await story.merge(replicaSet('v0'));
  await story.wait('2m');
  expect(await adopt()).toEqual([1, expect.stringContaining('Deployment shop/web differs')]);
  expect(story.writes).toEqual([]);

  await story.merge(replicaSet('v1'));
  await story.wait('2m');
  story.behave('prod', 'silent');
  const unanswered = [1, expect.stringContaining('keep the old set')];
  expect([await adopt(), await adopt()]).toEqual([unanswered, unanswered]);
  expect(story.writes).toEqual(['canary=v1', 'prod=v1']);

  story.behave('prod', 'healthy');
  await story.wait('2m');
  expect(await adopt()).toEqual([0, expect.stringContaining('delete manifestworkreplicaset --namespace apps web')]);
});
