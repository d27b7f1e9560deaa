// That the fleet is the real thing, and that Rollwave's plainest promises hold on it.
import { inject, test } from 'vitest';
import type { Settings } from '../../src/app/settings.ts';
import { checkHub } from '../../src/doctor/hub-checks.ts';
import { systemClock } from '../../src/ports/system-clock.ts';
import { DEFAULT_TUNING } from '../../src/ports/tuning.ts';
import type { Loose, Rig } from '../agent/rig.ts';
import { FILES } from '../support/story.ts';
import { binding, role } from './fleet/klusterlet-rights.ts';
import { KubeClient } from './kube-client.ts';
import { namespace, REPLICA_SET, ref, work } from './objects.ts';
import { startRig } from './rig.ts';
import { completed, imageOf, storesOf, webFiles, webOf } from './web.ts';

const RELEASE = '394ca53';
const fleet = inject('ocm');

const images = (rig: Rig) =>
  Promise.all([rig.canary, rig.production].map(async (cluster) => imageOf(await cluster.get(webOf(rig)))));
const both = (tag: string) => [`shop/web:${tag}`, `shop/web:${tag}`];

test.concurrent('a release reaches the clusters in order, and a bad image is rolled back', async (context) => {
  const { expect } = context;
  const rig = await startRig(context);
  const [canary, production] = await Promise.all([rig.canary.record(webOf(rig)), rig.production.record(webOf(rig))]);
  const first = await rig.merge(webFiles(rig, 'v1'));
  await completed(rig, first);
  expect(await images(rig)).toEqual(both('v1'));
  // The clusters share an etcd, so their resource versions are on one scale.
  const ready = canary.find(({ status }) => status.availableReplicas === 1);
  expect(Number(ready.metadata.resourceVersion)).toBeLessThan(Number(production[0].metadata.resourceVersion));

  const patience = { ...webOf(rig, 'bad').spec, progressDeadlineSeconds: 5 };
  const bad = await rig.merge({ [FILES.manifest]: { ...webOf(rig), spec: patience } });
  await completed(rig, bad, 'rollback');
  expect(await images(rig)).toEqual(both('v1'));
  await rig.resync();
  expect(await images(rig)).toEqual(both('v1'));
  expect(canary.map(imageOf)).toContain('shop/web:bad');
  expect(production.map(imageOf)).not.toContain('shop/web:bad');
});

test.concurrent('a resync undoes a hand edit before it returns', async (context) => {
  const rig = await startRig(context);
  const settings = { ...ref('v1', 'ConfigMap', 'settings', rig.name), data: { colour: 'green' } };
  await completed(rig, await rig.merge({ ...webFiles(rig, 'v1'), [FILES.manifest]: settings }));
  await rig.canary.patch(settings, { data: { colour: 'red' } });
  await rig.resync();
  context.expect((await rig.canary.get(settings)).data).toEqual(settings.data);
});

test.concurrent('an earlier release runs, and today’s code takes over its state', async (context) => {
  const { expect } = context;
  const rig = await startRig(context, { release: RELEASE });
  // That release cannot write a Deployment to a 1.1 hub.
  const settings = (colour: string) => ({ ...ref('v1', 'ConfigMap', 'settings', rig.name), data: { colour } });
  const run = await completed(rig, await rig.merge({ ...webFiles(rig, 'v1'), [FILES.manifest]: settings('green') }));
  await rig.command('web', 'pause');
  await rig.upgrade();
  const view = await rig.view('web');
  expect(view?.paused).toBeDefined();
  expect(view?.history.map(({ hash }) => hash)).toContain(run.revision);
  await rig.command('web', 'resume');
  await completed(rig, await rig.merge({ [FILES.manifest]: settings('blue') }));
  expect((await rig.production.get(settings(''))).data).toEqual({ colour: 'blue' });
});

test.concurrent('OCM’s controller runs a ManifestWorkReplicaSet', async (context) => {
  const { expect } = context;
  const rig = await startRig(context);
  await rig.hub.create(storesOf(rig));
  await rig.createReplicaSet({
    ...REPLICA_SET,
    metadata: { name: 'web' },
    spec: {
      placementRefs: [{ name: 'stores', rolloutStrategy: { type: 'All' } }],
      manifestWorkTemplate: { workload: { manifests: [namespace(rig.name), webOf(rig, 'v1')] } },
    },
  });
  await rig.until('both clusters have it', async () => (await images(rig)).every(Boolean));
  await rig.resync();
  expect(await rig.replicaSetWorks('canary')).toHaveLength(1);
  expect(await rig.works('canary')).toEqual([]);
  await rig.deleteReplicaSet('web');
  await rig.until('neither cluster has it', async () => !(await images(rig)).some(Boolean));
});

test.concurrent('the agent has the rights of a default klusterlet, and no more', async (context) => {
  const { expect } = context;
  const rig = await startRig(context);
  const agent = new KubeClient(fleet.clusters.canary.agentKubeconfig);
  context.onTestFinished(() => agent.close());
  const may = async (right: string) => {
    const [verb, resource, ...group] = right.split(/[ .]/);
    const spec = { resourceAttributes: { verb, resource, group: group.join('.') } };
    return (await agent.call('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', { spec })).status
      .allowed;
  };
  const custom = `create widgets.${rig.name}.example.com`;
  const rights = {
    'patch deployments.apps': true,
    'delete namespaces': true,
    'create appliedmanifestworks.work.open-cluster-management.io': true,
    'escalate clusterroles.rbac.authorization.k8s.io': true,
    'bind clusterroles.rbac.authorization.k8s.io': true,
    'update customresourcedefinitions.apiextensions.k8s.io': true,
    'patch customresourcedefinitions.apiextensions.k8s.io': false,
    'patch validatingwebhookconfigurations.admissionregistration.k8s.io': true,
    'delete validatingwebhookconfigurations.admissionregistration.k8s.io': false,
    'delete mutatingwebhookconfigurations.admissionregistration.k8s.io': false,
    'create ingressclasses.networking.k8s.io': false,
    'create apiservices.apiregistration.k8s.io': false,
    [custom]: false,
  };
  const answers = await Promise.all(Object.keys(rights).map(async (right) => [right, await may(right)]));
  expect(Object.fromEntries(answers)).toEqual(rights);

  const ingressClass = {
    ...ref('networking.k8s.io/v1', 'IngressClass', rig.name),
    spec: { controller: 'a.example/b' },
  };
  const forbidden = work('canary', rig.name, [ingressClass]);
  await rig.hub.create(forbidden);
  await rig.until('the agent says that it may not', async () =>
    JSON.stringify((await rig.hub.get(forbidden)).status ?? '').includes('forbidden'),
  );

  const labels = { 'open-cluster-management.io/aggregate-to-work': 'true' };
  const grant = role(rig.name, [[`${rig.name}.example.com`, 'widgets', 'create']]);
  await rig.canary.create({ ...grant, metadata: { name: rig.name, labels } });
  await rig.until('a labelled role adds a kind', () => may(custom));
});

test.concurrent('OCM’s webhook wants execute-as, which Rollwave has only for the agent’s own account', async (context) => {
  const { expect } = context;
  const rig = await startRig(context);
  const account = { namespace: rig.hubNamespace, name: rig.name };
  const serviceAccount = ref('v1', 'ServiceAccount', account.name, account.namespace);
  const writing = role(rig.name, [['work.open-cluster-management.io', 'manifestworks', 'create']], 'canary');
  for (const object of [serviceAccount, writing, binding(writing, account)]) await rig.hub.create(object);
  const { status } = await rig.hub.call('POST', `${await rig.hub.path(serviceAccount)}/token`, { spec: {} });
  const kubeconfig = {
    ...JSON.parse(fleet.hub.kubeconfig),
    users: [{ name: 'rollwave', user: { token: status.token } }],
  };
  const [writer, rollwave] = [JSON.stringify(kubeconfig), fleet.hub.kubeconfig].map((text) => new KubeClient(text));
  context.onTestFinished(() => {
    for (const client of [writer, rollwave]) client.close();
  });
  const path = '/apis/work.open-cluster-management.io/v1/namespaces/canary/manifestworks?dryRun=All';
  const write = (client: KubeClient, spec?: object) =>
    client.call('POST', path, work('canary', rig.name, [namespace(rig.name)], spec)).then(() => 'accepted', String);
  const executor = { subject: { type: 'ServiceAccount', serviceAccount: { namespace: 'shop', name: 'deployer' } } };

  await rig.until('the webhook refuses', async () => /denied.*executor \/klusterlet-work-sa/.test(await write(writer)));
  expect(await write(rollwave)).toBe('accepted');
  expect(await write(rollwave, { executor })).toMatch(/denied.*executor shop\/deployer/);
});

test.concurrent('doctor states the least OCM, and finds every right of infra/hub-rbac.yaml, though one is for a single name', async ({
  expect,
}) => {
  const settings = { hub: { kubeconfig: fleet.hub.kubeconfig }, tuning: DEFAULT_TUNING } as Settings<'hub'>;
  const findings = await checkHub(settings, systemClock);
  expect(findings.find(({ check }) => check === 'rbac')).toMatchObject({ state: 'ok' });
  expect(JSON.stringify(findings)).toContain('Rollwave needs OCM 1.1 or later');
});

test.concurrent('the hub knows feedbackScrapeType unless it is a 1.1 hub', async (context) => {
  const { hub } = await startRig(context);
  const name = 'manifestworks.work.open-cluster-management.io';
  const crd = await hub.get(ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', name));
  context.expect(JSON.stringify(crd.spec).includes('"feedbackScrapeType"')).toBe(fleet.version !== '1.1');
});

test.concurrent('the nodes run every kind of workload', async (context) => {
  const { expect } = context;
  const rig = await startRig(context);
  const { canary } = rig;
  const named = (apiVersion: string, kind: string, name: string, spec: object) => ({
    ...ref(apiVersion, kind, name, rig.name),
    spec,
  });
  const job = (tag: string) => {
    const spec = { restartPolicy: 'Never', containers: [{ name: 'job', image: `shop/job:${tag}` }] };
    return named('batch/v1', 'Job', tag, { backoffLimit: 0, template: { spec } });
  };
  const { spec } = webOf(rig, 'v1');
  const expected: [Loose, (status: Loose) => unknown][] = [
    [named('apps/v1', 'DaemonSet', 'daemon', spec), ({ numberReady }) => numberReady === 2],
    [named('apps/v1', 'StatefulSet', 'store', spec), ({ readyReplicas }) => readyReplicas === 1],
    [job('good'), ({ completionTime }) => completionTime],
    [job('bad'), ({ conditions }) => conditions?.some(({ type }: Loose) => type === 'Failed')],
    [
      named('v1', 'Pod', 'stuck', { containers: [{ name: 'web', image: 'shop/web:v2-bad' }] }),
      ({ containerStatuses }) => containerStatuses?.[0].state.waiting.reason === 'ImagePullBackOff',
    ],
  ];
  await canary.create(namespace(rig.name));
  await rig.until('pods can be made', () => canary.get(ref('v1', 'ServiceAccount', 'default', rig.name)));
  for (const [object] of expected) await canary.create(object);
  for (const [object, holds] of expected)
    await rig.until(`${object.kind} ${object.metadata.name} settles`, async () =>
      holds((await canary.get(object)).status),
    );

  const pod = await canary.record(ref('v1', 'Pod', 'store-0', rig.name));
  await canary.scale(expected[1][0], 0);
  await rig.until('the pod is removed', () => pod.includes(undefined));
  expect(pod[0].status.phase).toBe('Running');
});

test.concurrent('a cluster serves a new kind, whose status a test can set', async (context) => {
  const rig = await startRig(context);
  const group = `${rig.name}.example.com`;
  const widget = ref(`${group}/v1`, 'Widget', 'one');
  const versions = await rig.canary.record(widget);
  context.expect(await rig.canary.get(widget)).toBeUndefined();
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await rig.canary.create({
    ...ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `widgets.${group}`),
    spec: {
      group,
      scope: 'Cluster',
      names: { plural: 'widgets', kind: 'Widget' },
      versions: [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }],
    },
  });
  await rig.canary.create(widget);
  await rig.canary.setStatus(widget, { phase: 'Failed', message: 'No disk.' });
  await rig.canary.setStatus(widget, { phase: 'Ready' });
  await rig.until('the change is recorded', () => versions.at(-1)?.status?.phase === 'Ready');
  context.expect(versions.at(-1).status).toEqual({ phase: 'Ready' });
});

test('an offline cluster gets a release only when it is back', async (context) => {
  const { expect } = context;
  const rig = await startRig(context);
  const settings = (colour: string) => ({ ...ref('v1', 'ConfigMap', 'settings', rig.name), data: { colour } });
  const colour = async (cluster: KubeClient) => (await cluster.get(settings(''))).data.colour;
  await completed(rig, await rig.merge({ ...webFiles(rig, 'v1'), [FILES.manifest]: settings('green') }));
  await rig.setOffline('production', true);
  await rig.merge({ [FILES.manifest]: settings('blue') });
  await rig.until(
    'the canary has it',
    async () => (await rig.view('web'))?.run?.waves[0]?.phase === 'passed' && (await colour(rig.canary)) === 'blue',
  );
  await rig.wait(3_000);
  expect(await colour(rig.production)).toBe('green');
  await rig.setOffline('production', false);
  await rig.until('production has it', async () => (await colour(rig.production)) === 'blue');
});
