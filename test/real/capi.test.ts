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
import { classDraft, classStatus, topologyStatus } from '../../src/sandbox/hub/cluster-api.ts';
import { apiVersionOf, type StoredObject, timestamp } from '../../src/sandbox/hub/objects.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import { conditionsOf, deploymentStatus, eksStatus, poolStatus } from '../hub/capi-parts.ts';
import { openUpgrade } from '../hub/capi-target.ts';
import { quietLog } from '../hub/rollout.ts';
import { clusterApiCrds, EKS, UNLISTED } from './capi-crds.ts';
import { kubeAdmin } from './servers/kube-admin.ts';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const { kubeconfigFile, adminKubeconfig } = inject('hub');
const transport = httpTransport(loadKubeconfig({ file: kubeconfigFile }));
const hub = createHub({ transport, clock: systemClock, log: quietLog });
const admin = kubeAdmin(adminKubeconfig);
const eventually = <T>(check: () => T | Promise<T>, timeout = 30_000) => vi.waitFor(check, { timeout, interval: 100 });
const saying = (words: string) => expect.stringContaining(words);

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
  const patch = (resource: Resource, name: string, body: object) =>
    admin.call('PATCH', `${pathOf({ resource, namespace, name })}${'status' in body ? '/status' : ''}`, body);
  const addClass = (name: string) => create(version.classes, { name }, old ? {} : classDraft({ namespace, name }).spec);
  const reconcileClass = (name: string) =>
    patch(version.classes, name, {
      status: old ? { observedGeneration: 1, conditions: conditionsOf('VariablesReconciled=True') } : classStatus(1, 0),
    });
  for (const name of classes) await addClass(name).then(() => reconcileClass(name));
  const refTo = (resource: Resource, name: string) => ({
    ...(old ? { apiVersion: apiVersionOf(resource) } : { apiGroup: resource.group }),
    kind: resource.kind,
    name,
  });
  const workersOf = (clusterName: string) => {
    const infrastructureRef = refTo({ ...EKS, group: 'infrastructure.cluster.x-k8s.io', kind: 'Nodes' }, clusterName);
    const template = { spec: { clusterName, bootstrap: { dataSecretName: 'join' }, infrastructureRef } };
    return { clusterName, replicas: 3, template };
  };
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
    create,
    patch,
    addClass,
    reconcileClass,
    refTo,
    workersOf,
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

async function pipelineOn(files: Record<string, string>) {
  const repo = await scratchRepo();
  onTestFinished(repo.close);
  await repo.commit(files);
  const tuning = { featureGates: { ClusterUpgradeGroup: true } };
  const sandbox = await startSandbox({ repoDir: repo.dir, kubeconfigFile, log: quietLog, port: 0, tuning });
  onTestFinished(sandbox.close);
  return sandbox;
}

describe.each([V1BETA1, V1BETA2])('a hub whose newest Cluster API version is $name', (version) => {
  beforeAll(async () => {
    const crds = clusterApiCrds(version.name);
    for (const crd of crds) await admin.call('POST', CRDS, crd);
    for (const resource of [version.clusters, version.classes, version.machinePools, version.machineDeployments, EKS])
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
    const settled = version === V1BETA1 ? { settleMs: 10_000 } : {};
    await eventually(() => expect(view('a').deliveries.get('a')?.health).toEqual({ state: 'healthy', ...settled }));
  });

  it('waits for the control plane, the pool and the deployment of a cluster whose own conditions are good', async () => {
    const fleet = await seed(version, 'managed', ['new']);
    const { machinePools, machineDeployments } = version;
    await fleet.ready(await fleet.add('a', { ...fleet.specOn('new'), controlPlaneRef: fleet.refTo(EKS, 'a-eks') }));
    await fleet.create(EKS, { name: 'a-eks' }, {});
    await fleet.create(machinePools, { name: 'a-pool' }, fleet.workersOf('a'));
    await fleet.create(machinePools, { name: 'of-another-cluster' }, fleet.workersOf('b'));
    const selector = { matchLabels: { group: 'a-md' } };
    await fleet.create(machineDeployments, { name: 'a-md' }, { ...fleet.workersOf('a'), selector });
    const { target, view } = openUpgrade(hub, 'managed');
    await target.refresh();
    const after = async (resource: Resource, name: string, body: object, expected: object) => {
      await fleet.patch(resource, name, body);
      await eventually(() => expect(view('a').deliveries.get('a')?.health).toMatchObject(expected));
    };
    const waits = (words: string) => ({ state: 'progressing', reason: saying(words) });
    const pool = (nodes: number) => ({ status: poolStatus(version.name, nodes) });
    const deployment = (upToDate: number) => ({ status: deploymentStatus(version.name, upToDate) });

    await after(EKS, 'a-eks', { status: eksStatus(true) }, waits('a-eks: EKSControlPlaneUpdating is True'));
    await after(EKS, 'a-eks', { status: eksStatus(false) }, waits('MachinePool a-pool has no status'));
    await after(machinePools, 'a-pool', pool(1), waits('MachinePool a-pool: Ready is False'));
    await after(machinePools, 'a-pool', pool(3), waits('MachineDeployment a-md has no status'));
    await after(machineDeployments, 'a-md', deployment(2), waits('a-md: 2 of 3 replicas are up to date'));
    await after(machineDeployments, 'a-md', deployment(3), { state: 'healthy' });
    await after(machinePools, 'a-pool', { spec: { replicas: 4 } }, waits('a-pool has no status for generation 2'));
  });

  it('says what to grant for a kind of control plane that the role lacks', async () => {
    const fleet = await seed(version, 'exotic', ['new']);
    await fleet.add('a', { ...fleet.specOn('old'), controlPlaneRef: fleet.refTo(UNLISTED, 'a') });
    const { target } = openUpgrade(hub, 'exotic');
    await eventually(async () => {
      await target.refresh();
      const reason = /no permission to list othercontrolplanes.infrastructure.cluster.x-k8s.io.*add list and watch/;
      expect(target.observe()).toEqual({ reachable: false, reason: expect.stringMatching(reason) });
    });
    const others = openUpgrade(hub, 'exotic', [{ name: 'b', clusterName: 'b', doNotDeploy: false }]);
    await others.target.refresh();
    expect(others.target.observe().reachable).toBe(true);
  });

  it('moves no cluster to a class that is unreconciled or paused', async () => {
    const fleet = await seed(version, 'early', []);
    await fleet.addClass('new');
    await fleet.add('a', fleet.specOn('old'));
    const { target, move, view } = openUpgrade(hub, 'early');
    await target.refresh();
    const isHeld = async (words: string) => {
      await eventually(() => expect([...(view().unusableRevisions?.values() ?? [])]).toEqual([saying(words)]));
      expect(await move('a')).toEqual({ kind: 'unavailable', reason: saying(words) });
    };
    const pause = (value: string | null) =>
      fleet.patch(version.classes, 'new', { metadata: { annotations: { 'cluster.x-k8s.io/paused': value } } });
    await isHeld('ClusterClass early/new is not reconciled');
    await fleet.reconcileClass('new');
    await pause('');
    await isHeld('ClusterClass early/new is paused');
    expect((await fleet.get('a')).spec).toEqual(fleet.specOn('old'));
    await pause(null);
    expect(await move('a')).toEqual({ kind: 'done' });
  });

  it("takes this version's reason for a failed reconcile as a failure", async () => {
    const fleet = await seed(version, 'failing', ['new']);
    await fleet.add('a', fleet.specOn('new'));
    const older = { ...conditionsOf('TopologyReconciled=False')[0], reason: 'TopologyReconcileFailed' };
    const status =
      version === V1BETA1 ? { observedGeneration: 1, conditions: [older] } : topologyStatus(1, 'failing', 0);
    await fleet.patch(version.clusters, 'a', { status });
    const { target, view } = openUpgrade(hub, 'failing');
    await target.refresh();
    expect(view('a').deliveries.get('a')?.health).toMatchObject({ state: 'failed', code: 'ReconcileFailed' });
  });

  it('lets neither of two groups move a cluster that both select, until its labels give it to one', async () => {
    const fleet = await seed(version, 'rivals', ['blue', 'green']);
    await fleet.add('shared', fleet.specOn('old'), { blue: 'yes', green: 'yes' });
    const group = (name: string) => {
      const spec = { className: name, targets: [{ clusterSelector: { matchLabels: { [name]: 'yes' } } }] };
      const metadata = { name, namespace: 'rivals' };
      return JSON.stringify({ apiVersion: 'rollwave.dev/v1alpha1', kind: 'ClusterUpgradeGroup', metadata, spec });
    };
    const sandbox = await pipelineOn({ 'rollouts/blue.json': group('blue'), 'rollouts/green.json': group('green') });
    const holdIn = async (name: string) =>
      (await sandbox.ports.store.readRollout(`rivals/${name}`))?.cursor.ledger.get('shared')?.hold?.reason;
    await eventually(async () =>
      expect([await holdIn('blue'), await holdIn('green')]).toEqual([saying('rivals/green'), saying('rivals/blue')]),
    );
    await fleet.patch(version.clusters, 'shared', { metadata: { labels: { blue: null } } });
    await eventually(async () => expect((await fleet.get('shared')).spec).toEqual(fleet.specOn('green')));
    expect((await fleet.get('shared')).metadata.generation).toBe(2);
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

    const sandbox = await pipelineOn(await exampleFiles('cluster-upgrade'));
    const moved: string[] = [];
    await eventually(async () => {
      for (const cluster of await fleet.list()) {
        if (cluster.metadata.generation === 1 || moved.includes(cluster.metadata.name)) continue;
        await fleet.ready(cluster);
        moved.push(cluster.metadata.name);
      }
      const state = await sandbox.ports.store.readRollout('clusters/standard');
      expect(state && rolloutView(state.cursor).run?.status).toBe('Succeeded');
      // In v1beta1 each of the two waves takes ten seconds to settle.
    }, 50_000);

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
