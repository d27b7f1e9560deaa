import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, inject, it, onTestFinished, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import type { JsonObject } from '../../src/core/base/json.ts';
import { rolloutView } from '../../src/core/view/rollout.ts';
import { type ApiVersion, V1BETA1, V1BETA2 } from '../../src/hub/capi/versions.ts';
import { createHub } from '../../src/hub/hub.ts';
import { httpTransport, loadKubeconfig } from '../../src/hub/kube/http-transport.ts';
import { pathOf, type Resource } from '../../src/hub/kube/objects.ts';
import { systemClock } from '../../src/ports/system-clock.ts';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { classDraft, topologyStatus } from '../../src/sandbox/hub/cluster-api.ts';
import { apiVersionOf, type StoredObject, timestamp } from '../../src/sandbox/hub/objects.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import { openUpgrade } from '../hub/capi-target.ts';
import { quietLog } from '../hub/rollout.ts';
import { clusterApiCrds } from './capi-crds.ts';
import { kubeAdmin } from './servers/kube-admin.ts';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const { kubeconfigFile, adminKubeconfig } = inject('hub');
const transport = httpTransport(loadKubeconfig({ file: kubeconfigFile }));
const hub = createHub({ transport, clock: systemClock, log: quietLog });
const admin = kubeAdmin(adminKubeconfig);
const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

afterAll(() => {
  transport.close();
  admin.close();
});

const problemIs = (words: string) => {
  const { target } = openUpgrade(hub, 'clusters');
  return eventually(async () => {
    await target.refresh();
    expect(target.observe()).toEqual({ reachable: false, reason: expect.stringContaining(words) });
  });
};

it('names the missing role, and once that is bound the missing CRDs', async () => {
  await problemIs('Apply infra/hub-rbac-cluster-api.yaml');
  const rbac = readFileSync(new URL('../../infra/hub-rbac-cluster-api.yaml', import.meta.url), 'utf8');
  for (const object of parseAllDocuments(rbac).map((document) => document.toJS()))
    await admin.call('POST', `/apis/${object.apiVersion}/${object.kind.toLowerCase()}s`, object);
  await problemIs("Install Cluster API's CRDs");
});

/** Cluster API's objects in one namespace, and the part of its controller. */
async function seed(version: ApiVersion, namespace: string, classes: string[]) {
  const old = version === V1BETA1;
  const at = (name?: string) => pathOf({ resource: version.clusters, namespace, name });
  const create = (resource: Resource, metadata: object, spec: unknown) =>
    admin.call('POST', pathOf({ resource, namespace }), {
      apiVersion: apiVersionOf(resource),
      kind: resource.kind,
      metadata,
      spec,
    });
  if (!(await admin.get('Namespace', undefined, namespace)))
    await admin.create({ kind: 'Namespace', metadata: { name: namespace } });
  for (const name of classes) await create(version.classes, { name }, old ? {} : classDraft({ namespace, name }).spec);
  const specOn = (name: string, elsewhere?: string): JsonObject => ({
    clusterNetwork: { serviceDomain: 'cluster.local' },
    topology: {
      ...(old ? { class: name, classNamespace: elsewhere } : { classRef: { name, namespace: elsewhere } }),
      version: 'v1.33.1',
      variables: [{ name: 'region', value: { primary: 'north' } }],
    },
  });
  const oldStatus = (observedGeneration: number) => ({
    observedGeneration,
    conditions: ['TopologyReconciled', 'Ready'].map((type) => ({
      type,
      status: 'True',
      lastTransitionTime: timestamp(0),
    })),
  });
  return {
    specOn,
    get: (name: string) => admin.call('GET', at(name)),
    list: async () => (await admin.call<{ items: StoredObject[] }>('GET', at())).items,
    add: (name: string, spec: JsonObject, labels = {}) => create(version.clusters, { name, labels }, spec),
    edit: (name: string, spec: JsonObject) => admin.call('PATCH', at(name), { spec }),
    ready: ({ metadata: { name, generation } }: StoredObject) =>
      admin.call('PATCH', `${at(name)}/status`, {
        status: old ? oldStatus(generation) : topologyStatus(generation, 'ready', 0),
      }),
  };
}

describe.each([V1BETA1, V1BETA2])('a hub whose newest Cluster API version is $name', (version) => {
  beforeAll(async () => {
    const crds = clusterApiCrds(version.name);
    for (const crd of crds) await admin.call('POST', CRDS, crd);
    for (const resource of [version.clusters, version.classes])
      await eventually(() => admin.call('GET', pathOf({ resource }, { resourceVersion: '0' })));
    return async () => {
      for (const { metadata } of crds) {
        await admin.call('DELETE', `${CRDS}/${metadata.name}`);
        await eventually(() => expect(admin.call('GET', `${CRDS}/${metadata.name}`)).rejects.toThrow('404'));
      }
    };
  });

  it('takes a class from another namespace away, and waits for the new generation', async () => {
    const fleet = await seed(version, 'borrowers', ['new']);
    await fleet.ready(await fleet.add('a', fleet.specOn('new', 'shared')));
    const { target, move, view } = openUpgrade(hub, 'borrowers');
    await target.refresh();
    expect(await move('a')).toEqual({ kind: 'done' });
    expect((await fleet.get('a')).spec).toEqual(fleet.specOn('new'));
    expect(view('a').deliveries.get('a')?.health).toMatchObject({ code: 'AwaitingController' });
    await fleet.ready(await fleet.get('a'));
    await eventually(() => expect(view('a').deliveries.get('a')?.health).toEqual({ state: 'healthy' }));
  });

  it('does not let a late patch land over a newer class', async () => {
    const fleet = await seed(version, 'racers', ['new']);
    await fleet.add('a', fleet.specOn('old'));
    const request: typeof transport.request = async (sent) => {
      if (sent.method === 'PATCH') await fleet.edit('a', fleet.specOn('newer'));
      return transport.request(sent);
    };
    const slow = createHub({ transport: { ...transport, request }, clock: systemClock, log: quietLog });
    const { target, move } = openUpgrade(slow, 'racers');
    await target.refresh();
    expect(await move('a')).toEqual({ kind: 'stale' });
    expect((await fleet.get('a')).spec).toEqual(fleet.specOn('newer'));
  });

  it('runs the example to its end, and changes nothing but the class', async () => {
    const fleet = await seed(version, 'clusters', ['standard-v2']);
    const moving = ['staging-01', 'production-01', 'production-02'];
    for (const name of [...moving, 'production-05'])
      await fleet.ready(await fleet.add(name, fleet.specOn('standard-v1'), { env: name.split('-')[0] }));
    await fleet.add('legacy', { paused: false }, { env: 'production' });
    const before = await fleet.list();

    const repo = await scratchRepo();
    onTestFinished(repo.close);
    await repo.commit(await exampleFiles('cluster-upgrade'));
    const tuning = { featureGates: { ClusterUpgradeGroup: true } };
    const sandbox = await startSandbox({ repoDir: repo.dir, kubeconfigFile, log: quietLog, port: 0, tuning });
    onTestFinished(sandbox.close);
    const moved: string[] = [];
    await eventually(async () => {
      for (const cluster of await fleet.list()) {
        if (cluster.metadata.generation === 1 || moved.includes(cluster.metadata.name)) continue;
        await fleet.ready(cluster);
        moved.push(cluster.metadata.name);
      }
      const state = await sandbox.ports.store.readRollout('clusters/standard');
      expect(state && rolloutView(state.cursor).run?.status).toBe('Succeeded');
    });

    expect(moved).toEqual(moving);
    const essence = ({ metadata: { name, uid, labels, annotations, finalizers }, spec }: StoredObject) => ({
      name,
      uid,
      labels,
      annotations,
      finalizers,
      spec,
    });
    const expected = before.map((cluster) =>
      moving.includes(cluster.metadata.name) ? { ...cluster, spec: fleet.specOn('standard-v2') } : cluster,
    );
    expect((await fleet.list()).map(essence)).toEqual(expected.map(essence));
  });
});
