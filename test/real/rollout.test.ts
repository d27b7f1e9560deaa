// One whole rollout on the real pair: kube-apiserver, as Rollwave's service account, and DynamoDB Local.
import { expect, inject, onTestFinished, test } from 'vitest';
import { recover } from '../../src/pipeline/recover/recover.ts';
import { createTable, localClient } from '../../src/sandbox/dynamodb.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import { asFiles, canaryFirst, deployment, perGroup, rollout, tagOf } from '../support/config-files.ts';
import { eventually } from '../support/eventually.ts';
import { FILES } from '../support/story.ts';
import { kubeAdmin } from './servers/kube-admin.ts';
import { evenGroups, seedFleet, startAgent } from './servers/kube-fleet.ts';

test('installs and updates in wave order, rolls a bad release back, and carries on from a lost table', async () => {
  const admin = kubeAdmin(inject('hub').adminKubeconfig);
  const groups = evenGroups('whole', 12, 3);
  await seedFleet(admin, { namespace: 'whole', placement: 'stores', groups });
  const seen: { wave: number; tag?: string }[] = [];
  const agent = await startAgent(admin.transport, (cluster, work) => {
    const wave = groups.findIndex(({ clusters }) => clusters.includes(cluster));
    if (wave < 0) return 'silent';
    seen.push({ wave, tag: tagOf(work) });
    return tagOf(work) === 'v3' && wave === 1 ? 'degraded' : 'healthy';
  });
  const repo = await scratchRepo();
  const client = localClient(inject('dynamoEndpoint'));
  const log = { info() {}, warn() {}, error() {} };
  const deploy = async (tableName: string) => {
    await createTable(client, tableName);
    const hub = { kubeconfigFile: inject('hub').kubeconfigFile, dynamo: { client, tableName } };
    return startSandbox({ repoDir: repo.dir, port: 0, log, tuning: { graceMs: 0, lingerMs: 1_000 }, ...hub });
  };
  let sandbox = await deploy('whole-rollout');
  onTestFinished(async () => {
    await sandbox.close();
    agent.stop();
    admin.close();
    client.destroy();
    await repo.close();
  });

  const document = rollout(perGroup(canaryFirst, { failureStrategy: 'AbortAll' }));
  document.metadata.namespace = 'whole';
  const check = (commit: string, name = '') =>
    sandbox.github.latestChecks(commit).find((each) => each.name === `rollwave / whole/web${name}`);
  const release = async (tag: string, last?: string) => {
    seen.length = 0;
    const commit = await repo.commit(asFiles({ [FILES.rollout]: document, [FILES.manifest]: deployment(tag) }));
    await eventually(() => check(commit, last)?.state).toBe('success');
    return commit;
  };
  const inOrder = (tag: string) => [0, 1, 2].flatMap((wave) => Array(4).fill({ wave, tag }));

  for (const tag of ['v1', 'v2']) {
    await release(tag);
    expect(seen).toEqual(inOrder(tag));
  }
  const bad = await release('v3', ' / rollback');
  expect(seen.filter(({ wave }) => wave === 2)).toEqual([]);
  for (const cluster of groups.flatMap(({ clusters }) => clusters)) {
    expect(tagOf(await admin.get('ManifestWork', cluster, 'whole.web'))).toBe('v2');
  }

  await sandbox.close();
  seen.length = 0;
  sandbox = await deploy('whole-rollout-again');
  await eventually(() => check(bad)?.summary).toMatch(/rollwave recover/);
  expect(await recover(sandbox.ports, { rollout: 'whole/web' })).toMatchObject([{ outcome: 'recovered' }]);
  expect(seen).toEqual([]);
  await release('v4');
  expect(seen).toEqual(inOrder('v4'));
});
