// What only Kubernetes' own defaulting, controllers and admission can show.

import type { Loose } from '../agent/rig.ts';
import { base64, containerOf, incarnations, reasonsOf } from '../agent/shop.ts';
import { certificate } from '../plugins/certificates.ts';
import { storiesOn } from './story.ts';

const story = storiesOn();
const RBAC = 'rbac.authorization.k8s.io/v1';

story('what the server derived from a setting goes with that setting', async (shop, expect) => {
  const account = shop.object('v1', 'ServiceAccount', 'web');
  await shop.release([account, shop.web('latest', { pod: { serviceAccountName: 'web' } })]);
  await shop.release([account, shop.web('v2', { strategy: { type: 'Recreate' } })]);
  await shop.holds(async (get) => {
    const web = await get(shop.web(''));
    expect([web.spec.strategy, containerOf(web).imagePullPolicy]).toEqual([{ type: 'Recreate' }, 'IfNotPresent']);
    expect(JSON.stringify(web.spec)).not.toContain('serviceAccount');
  });
});

story("an aggregated role's rules and a Service's addresses outlast a release", async (shop, expect) => {
  const matchLabels = { [`${shop.group}/gather`]: 'true' };
  const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
  const part = shop.clusterWide(RBAC, 'ClusterRole', {
    metadata: { name: `${shop.name}-part`, labels: matchLabels },
    rules,
  });
  const objects = (version: string) => [
    shop.clusterWide(RBAC, 'ClusterRole', {
      metadata: { labels: { version } },
      aggregationRule: { clusterRoleSelectors: [{ matchLabels }] },
      rules: [],
    }),
    shop.object('v1', 'Service', 'web', {
      metadata: { labels: { version } },
      spec: { type: 'NodePort', clusterIP: '', ports: [{ port: 80 }] },
    }),
  ];
  const [role, service] = objects('1');
  await shop.release([part, role, service]);
  await shop.rig.until('the rules are gathered', async () => (await shop.rig.canary.get(role)).rules?.length);
  const [roles, services] = await Promise.all([role, service].map((object) => shop.rig.canary.record(object)));
  await shop.release([part, ...objects('2')]);
  await shop.rig.resync();
  expect(roles.at(-1).metadata.labels.version).toBe('2');
  for (const version of roles) expect(version.rules).toEqual(rules);
  expect(new Set(services.map(({ spec }) => `${spec.clusterIP}:${spec.ports[0].nodePort}`)).size).toBe(1);
});

story("with grantAgent a CRD's injected CA outlasts a resync and a release", async (shop, expect) => {
  const clientConfig = { service: { namespace: shop.name, name: 'hook' } };
  const definition = (version: string) =>
    shop.definition({
      metadata: { labels: { version }, annotations: { 'cert-manager.io/inject-ca-from': 'shop/serving' } },
      conversion: { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } },
    });
  await shop.release([definition('1')], { grantAgent: true });
  const caBundle = base64((await certificate()).cert);
  const injected = { spec: { conversion: { webhook: { clientConfig: { caBundle } } } } };
  await shop.onBoth((cluster) => cluster.patch(definition(''), injected, 'cainjector'));
  await shop.release([definition('2')], { grantAgent: true });
  await shop.holds(async (get) =>
    expect(await get(definition(''))).toMatchObject({ ...injected, metadata: { labels: { version: '2' } } }),
  );
});

story('a CRD of 400 KB applies, and an object keeps its uid under a new API version', async (shop, expect) => {
  const schema = { openAPIV3Schema: { type: 'object', description: 'x'.repeat(400_000) } };
  const large = shop.definition({ versions: [{ name: 'v1', served: true, storage: true, schema }] });
  const versions = await shop.rig.canary.record(shop.autoscaler());
  await shop.release([large, shop.web('v1'), { ...shop.autoscaler(), apiVersion: 'autoscaling/v1' }]);
  await shop.release([large, shop.web('v1'), shop.autoscaler()], { grantAgent: true });
  await shop.rig.resync();
  expect(incarnations(versions)).toBe(1);
});

story('a stuck StatefulSet pod is named, and deleting it as told ends the rollback', async (shop, expect) => {
  shop.deadline = '30s';
  const database = (tag: string) => {
    const { selector, template } = shop.web(tag, { name: 'db' }).spec;
    return shop.object('apps/v1', 'StatefulSet', 'db', { spec: { replicas: 3, selector, template } });
  };
  await shop.release([database('v1')]);
  const commit = await shop.merge([database('v2-bad')]);
  const command = `kubectl delete pod -n ${shop.name} db-2`;
  await shop.rig.until('the rollback names the pod', async () => {
    const run = (await shop.rig.view('web'))?.run;
    return run?.kind === 'rollback' && reasonsOf(run).includes(command);
  });
  const pod = shop.object('v1', 'Pod', 'db-2');
  await shop.rig.canary.delete(pod);
  await shop.succeeds(commit, 'rollback');
  expect((await shop.rig.canary.get(pod)).spec.containers[0].image).toBe('shop/db:v1');
});

story('a webhook comes after its server, and a rollback gets past one that blocks it', async (shop, expect) => {
  const webhook = shop.webhook();
  Object.assign(webhook.webhooks[0], {
    timeoutSeconds: 1,
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': shop.name } },
    rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['deployments'] }],
  });
  await shop.release([shop.web('v1', { name: 'other' })]);
  const versions = await shop.rig.canary.record(shop.web(''));
  await shop.rollsBack([webhook, shop.web('v1-bad'), shop.web('v2', { name: 'other' })]);
  expect(incarnations(versions)).toBe(1);
  await shop.holds(async (get) => {
    expect([(await get(webhook))?.webhooks, await get(shop.web(''))]).toEqual([undefined, undefined]);
    expect(containerOf(await get(shop.web('', { name: 'other' }))).image).toBe('shop/other:v1');
  });
});

story('a volume, a claim and a StatefulSet that would delete its claims are orphaned', async (shop, expect) => {
  const { selector, template } = shop.web('v1', { name: 'db' }).spec;
  const persistentVolumeClaimRetentionPolicy = { whenDeleted: 'Delete' };
  const database = shop.object('apps/v1', 'StatefulSet', 'db', {
    spec: { selector, template, persistentVolumeClaimRetentionPolicy },
  });
  const data = [shop.volume(), shop.claim(), database];
  await shop.release(data, { grantAgent: true });
  await shop.release([shop.configMap('other')]);
  await shop.holds(async (get) => {
    for (const object of await Promise.all(data.map(get)))
      expect(object.metadata).not.toHaveProperty('deletionTimestamp');
  });
  await shop.onBoth((cluster) => cluster.delete(shop.volume()));
});

story('a claim that waits for its first consumer passes at once', async (shop, expect) => {
  const lazy = shop.clusterWide('storage.k8s.io/v1', 'StorageClass', {
    provisioner: 'example.com/none',
    volumeBindingMode: 'WaitForFirstConsumer',
  });
  const claim = { ...shop.claim(), spec: { ...shop.claim().spec, storageClassName: shop.name } };
  expect(reasonsOf(await shop.release([lazy, claim], { grantAgent: true }))).toBe('');
  await shop.holds(async (get) => expect((await get(claim)).status.phase).toBe('Pending'));
});

const podOf = (shop: Loose, tag: string) => shop.web(tag).spec;
for (const [kind, objectOf, reason] of [
  ['Pod', (shop) => shop.object('v1', 'Pod', 'web', { spec: podOf(shop, 'bad').template.spec }), /Back-off pulling/],
  [
    'ReplicaSet',
    (shop) =>
      shop.object('apps/v1', 'ReplicaSet', 'web', {
        spec: { ...podOf(shop, 'bad'), progressDeadlineSeconds: undefined },
      }),
    /0 of 1 pods/,
  ],
] as [string, (shop: Loose) => Loose, RegExp][]) {
  story(`a ${kind} that never becomes ready stops at the canary`, async (shop, expect) => {
    shop.deadline = '20s';
    const run = await shop.ended(await shop.merge([objectOf(shop)]));
    expect([run.phase, reasonsOf(run)]).toEqual(['halted', expect.stringMatching(reason)]);
    expect(await shop.rig.production.get(objectOf(shop))).toBeUndefined();
  });
}

// While an APIService is unavailable, discovery fails in part, and no Namespace can be deleted.
story(
  'an APIService without a server stops at the canary, and the rollback removes it',
  async (shop, expect) => {
    shop.deadline = '20s';
    const service = { namespace: shop.name, name: 'missing' };
    const spec = {
      group: shop.group,
      version: 'v1',
      service,
      groupPriorityMinimum: 100,
      versionPriority: 1,
      insecureSkipTLSVerify: true,
    };
    const api = shop.clusterWide('apiregistration.k8s.io/v1', 'APIService', {
      metadata: { name: `v1.${shop.group}` },
      spec,
    });
    await shop.release([shop.configMap('settings')]);
    expect(await shop.rollsBack([shop.configMap('settings'), api], { grantAgent: true })).toMatch(
      /APIService.*missing/,
    );
    await shop.holds(async (get) => expect(await get(api)).toBeUndefined());
  },
  { alone: true },
);

story(
  'a rollback of a ManifestWorkReplicaSet leaves the Namespace, and a change of kind writes nothing',
  async (shop, expect) => {
    const asSet = { apiVersion: 'work.open-cluster-management.io/v1alpha1', kind: 'ManifestWorkReplicaSet' };
    const merge = (manifests: Loose[], type: object) =>
      shop.rig.merge({
        'rollouts/placement.json': shop.placement(),
        'rollouts/web.json': {
          ...shop.document({ manifests: [], manifestWorkTemplate: { workload: { manifests } } }),
          ...type,
        },
      });
    await shop.onBoth((cluster) => cluster.create(shop.namespace()));
    await shop.succeeds(merge([shop.web('v1')], asSet));
    await shop.succeeds(merge([shop.namespace({ team: 'web' }), shop.web('v2-bad')], asSet), 'rollback');
    await shop.succeeds(merge([shop.web('v1'), shop.definition()], asSet));
    const [before] = await shop.rig.works('canary');
    await merge([shop.web('v1'), shop.definition()], {});
    await shop.rig.until(
      'the kind is taken up',
      async () => (await shop.rig.view('web'))?.kind === 'ManifestWorkRollout',
    );
    expect((await shop.rig.works('canary'))[0].metadata.generation).toBe(before.metadata.generation);
    await shop.succeeds(merge([shop.web('v1')], {}));
    await shop.holds(async (get) => {
      for (const object of await Promise.all([shop.namespace(), shop.definition()].map(get)))
        expect(object.metadata).not.toHaveProperty('deletionTimestamp');
    });
  },
);
