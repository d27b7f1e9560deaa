// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are cluster variables
import { describe, expect, it } from 'vitest';
import { BUILDER_VERSION } from '../../src/core/model/revision.ts';
import { renderForCluster } from '../../src/core/works/cluster-render.ts';
import { unguarded } from '../../src/core/works/defaults/old-objects.ts';
import { isOrphaned } from '../../src/core/works/defaults/orphaning.ts';
import { withSafeDefaults } from '../../src/core/works/defaults/safe-defaults.ts';
import { healthRulesFor } from '../../src/core/works/health/rules.ts';
import { configsFor, identifyManifest, identityOf, matchesIdentifier } from '../../src/core/works/manifest.ts';
import { runRule } from '../../src/sandbox/hub/condition-rule.ts';
import { lines, load, MANIFEST, OWN, REPLICA_SET, rollout } from './repo.ts';

const object = (apiVersion, kind, { metadata, ...rest } = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'web', namespace: 'shop', ...metadata },
  ...rest,
});
const deployment = object('apps/v1', 'Deployment', { spec: { replicas: 2 } });
const claim = object('v1', 'PersistentVolumeClaim');
const secret = object('v1', 'Secret', { stringData: { key: 'made-up' } });
const hpa = object('autoscaling/v2', 'HorizontalPodAutoscaler', {
  spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
});
const keda = object('keda.sh/v1alpha1', 'ScaledObject', { spec: { scaleTargetRef: { name: 'web' } } });
const definition = (spec = {}, annotations = undefined) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', {
    metadata: { name: 'widgets.example.com', namespace: undefined, annotations },
    spec: { group: 'example.com', scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, ...spec },
  });
const converting = (clientConfig = {}) => ({
  conversion: { webhook: { clientConfig: { service: { namespace: 'shop', name: 'hook' }, ...clientConfig } } },
});
const APPLY = { type: 'ServerSideApply', serverSideApply: { force: true } };
const anyDeployment = { group: 'apps', resource: 'deployments', namespace: '*', name: 'w*' };

const fill = (manifests, rest = {}) => withSafeDefaults({ workload: { manifests }, ...rest });
const files = (items, spec = {}, type = {}) => ({
  [OWN]: rollout(spec, type),
  [MANIFEST]: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }),
});
async function built(...given) {
  const config = await load(files(...given));
  expect(lines(config)).toEqual([]);
  return config.rollouts.get('apps/web').revision();
}
const rulesOn = (spec, manifest) =>
  configsFor(spec, identifyManifest(manifest)).find(({ conditionRules }) => conditionRules).conditionRules;
const isCurrent = (spec, manifest, live) => {
  const progressing = rulesOn(spec, manifest).find(({ condition }) => condition === 'Progressing');
  const { holds, message } = runRule(progressing, live);
  return !(holds && message.includes('yet to be seen'));
};

describe('the builder', () => {
  const everything = [deployment, hpa, claim, secret, definition(), object('batch/v1', 'Job', { spec: {} })];

  it('gives the same revision until its version is raised', async () => {
    const { hash } = await built(everything, { grantAgent: true, substitute: false, overrides: [] });
    expect([BUILDER_VERSION, hash]).toEqual([11, 'ec95bd2482bb48e0031b']);
  });

  it('gives both kinds the same revision', async () => {
    expect(await built(everything, {}, REPLICA_SET)).toEqual(await built(everything));
  });

  it('puts rights before workloads and webhooks last, wherever they were written', async () => {
    const rbac = (kind) => object('rbac.authorization.k8s.io/v1', kind);
    const inline = [object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration'), deployment];
    const fromFiles = [object('a.example.com/v1', 'Thing'), rbac('RoleBinding'), object('v1', 'Service'), rbac('Role')];
    const { content } = await built(fromFiles, { manifestWorkTemplate: { workload: { manifests: inline } } });
    expect(content.parts[0].spec.workload.manifests.map(({ kind }) => kind).join()).toBe(
      'Role,RoleBinding,Service,Deployment,Thing,MutatingWebhookConfiguration',
    );
  });

  it('measures a work with its Secrets encoded', async () => {
    const config = await load(files([{ ...secret, stringData: { key: 'x'.repeat(400_000) } }]));
    expect(lines(config)).toEqual([expect.stringMatching(/Secret shop\/web takes 533,\d+ bytes/)]);
  });

  it('forgets its own annotations on an object that is exported from a cluster', async () => {
    const [exported] = fill([deployment, hpa]).workload.manifests;
    expect(await built([{ ...exported, spec: deployment.spec }])).toEqual(await built([deployment]));
  });
});

it('refuses a TLS Secret whose empty keys cannot be left to a controller', async () => {
  const data = { 'tls.crt': '', 'tls.key': '', 'ca.crt': 'Y2E=' };
  const mixed = object('v1', 'Secret', { type: 'kubernetes.io/tls', data });
  expect(lines(await load(files([mixed])))).toEqual([expect.stringMatching(/would wipe a certificate.*CreateOnly/s)]);
  const resourceIdentifier = { resource: 'secrets', namespace: 'shop', name: 'web' };
  const manifestConfigs = [{ resourceIdentifier, updateStrategy: { type: 'CreateOnly' } }];
  await built([mixed], { manifestWorkTemplate: { manifestConfigs } });
});

describe('health rules', () => {
  it('are watched, and hold an earlier object back', () => {
    const spec = fill([deployment]);
    expect(spec.manifestConfigs).toEqual([
      {
        resourceIdentifier: { group: 'apps', resource: 'deployments', namespace: 'shop', name: 'web' },
        conditionRules: expect.any(Array),
        feedbackScrapeType: 'Watch',
        updateStrategy: APPLY,
      },
    ]);
    expect(rulesOn(spec, deployment).flatMap(unguarded)).toEqual(healthRulesFor([deployment], []));
    const objects = [spec, fill([{ ...deployment, spec: {} }])].map(({ workload }) => workload.manifests[0]);
    expect([...objects, deployment].map((live) => isCurrent(spec, deployment, live))).toEqual([true, false, false]);
  });

  it("are the author's where there are any, and an old object does not vouch for those either", () => {
    const own = { resourceIdentifier: anyDeployment, conditionRules: [{ condition: 'Ready' }] };
    const spec = fill([deployment], { manifestConfigs: [own] });
    const [ready, added] = rulesOn(spec, deployment);
    expect([ready, added.condition]).toEqual([{ condition: 'Ready' }, 'Progressing']);
    expect([spec.workload.manifests[0], deployment].map((live) => runRule(added, live).holds)).toEqual([false, true]);
    expect(spec.manifestConfigs).toContainEqual(own);
  });

  it.each([
    [['false // never'], false],
    [['true ? false : true'], false],
    [['true', 'false || false'], false],
    [['true', "object.kind == 'Deployment'"], true],
  ])("keep the meaning of the author's own Progressing rule: %j", (celExpressions, progressing) => {
    const conditionRules = [{ condition: 'Progressing', type: 'CEL', celExpressions }];
    const spec = fill([deployment], { manifestConfigs: [{ resourceIdentifier: anyDeployment, conditionRules }] });
    const [rule, another] = rulesOn(spec, deployment);
    const results = [spec.workload.manifests[0], deployment].map((live) => runRule(rule, live));
    expect(results).toMatchObject([{ holds: progressing, reason: 'ConditionRuleEvaluated' }, { holds: true }]);
    expect([unguarded(rule), another]).toEqual([conditionRules, undefined]);
  });

  it("come after an entry without any, and repeat the author's scrape type", () => {
    const own = { resourceIdentifier: anyDeployment, feedbackScrapeType: 'Poll' };
    expect(fill([deployment], { manifestConfigs: [own] }).manifestConfigs).toMatchObject([
      own,
      { feedbackScrapeType: 'Poll', conditionRules: [{}, {}] },
    ]);
  });

  it('are written once for many objects of a kind', () => {
    const things = Array.from({ length: 500 }, (_, n) =>
      object('a.example.com/v1', 'Thing', { metadata: { name: `t${n}` } }),
    );
    const spec = fill(things);
    expect(spec.manifestConfigs).toHaveLength(1);
    expect([spec.workload.manifests[499], things[499]].map((live) => isCurrent(spec, things[499], live))).toEqual([
      true,
      false,
    ]);
  });

  it('follow what overrides and variables make of a manifest', async () => {
    const service = object('v1', 'Service', { metadata: { labels: { on: '${cluster.name}' } }, spec: {} });
    const patches = [{ target: { kind: 'Service', name: 'web' }, patch: { spec: { type: 'LoadBalancer' } } }];
    const { content } = await built([service], { substitute: true, overrides: [{ clusterSelector: {}, patches }] });
    const [a, b] = ['a', 'b'].map(
      (name) => renderForCluster(content, content.parts[0], { name, labels: {}, claims: {} }).spec,
    );
    expect([a, b].map(({ workload }) => isCurrent(a, service, workload.manifests[0]))).toEqual([true, false]);
  });

  it('match identifiers as the agent does', () => {
    const matches = (change) =>
      matchesIdentifier(identityOf({ ...anyDeployment, ...change }), identifyManifest(deployment));
    expect([{}, { name: '*e*' }, { name: 'we*eb' }, { namespace: undefined }, { group: '*' }].map(matches)).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
  });
});

describe('update strategies', () => {
  it.each([hpa, keda])('leave replicas to a $kind', (scaler) => {
    const [built] = fill([deployment, scaler]).workload.manifests;
    expect([built.spec, built.metadata.annotations['rollwave.dev/initial-replicas']]).toEqual([{}, '2']);
  });

  it("leave an object with the author's strategy as it is written", () => {
    const manifestConfigs = [{ resourceIdentifier: anyDeployment, updateStrategy: { type: 'CreateOnly' } }];
    const spec = fill([deployment, hpa], { manifestConfigs });
    expect(spec.workload.manifests[0]).toEqual(deployment);
    expect(configsFor(spec, identifyManifest(deployment)).flatMap((it) => it.updateStrategy ?? [])).toEqual([
      { type: 'CreateOnly' },
    ]);
  });

  it('send a CA that Git really has, and no placeholder', () => {
    const webhook = (caBundle, annotations) =>
      object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', {
        metadata: { annotations },
        webhooks: [{ name: 'a', clientConfig: { caBundle, service: { namespace: 'shop' } } }],
      });
    const sent = (...given) => fill([webhook(...given)]).workload.manifests[0].webhooks[0].clientConfig.caBundle;
    expect([sent('Y2E='), sent('Cg=='), sent('Y2E=', { 'cert-manager.io/inject-ca-from': 'a/b' })]).toEqual([
      'Y2E=',
      undefined,
      undefined,
    ]);
  });

  it('refuse a CRD whose CA an update would wipe, unless the agent may patch it', async () => {
    const injected = definition(converting(), { 'cert-manager.io/inject-ca-from': 'shop/serving' });
    expect(lines(await load(files([injected])))).toEqual([
      expect.stringMatching(/app.yaml:1: .*widgets.example.com.*grantAgent: true/),
    ]);
    const resourceIdentifier = { group: 'apiextensions.k8s.io', resource: 'customresourcedefinitions', name: '*' };
    const manifestWorkTemplate = { manifestConfigs: [{ resourceIdentifier, updateStrategy: APPLY }] };
    await built([injected], { manifestWorkTemplate });
    await built([definition(converting({ caBundle: 'Y2E=' }))]);
    const { content } = await built([injected], { grantAgent: true });
    expect(content.parts[1].spec.manifestConfigs[0].updateStrategy).toEqual(APPLY);
  });
});

describe('grantAgent', () => {
  it('adds a first work with the verbs that a klusterlet lacks, and no others', async () => {
    const all = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'];
    const webhook = object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration');
    const objects = [
      deployment,
      definition(),
      object('example.com/v1', 'Widget'),
      webhook,
      object('v1', 'ResourceQuota'),
    ];
    const { content } = await built(objects, { grantAgent: true });
    expect(content.parts).toMatchObject([{ name: 'rollwave.rights' }, { name: '', dependsOn: ['rollwave.rights'] }]);
    expect(
      content.parts[0].spec.workload.manifests[0].rules.map(({ resources, verbs }) => [...resources, verbs]),
    ).toEqual([
      ['resourcequotas', all.slice(3)],
      ['validatingwebhookconfigurations', ['delete']],
      ['customresourcedefinitions', ['patch']],
      ['widgets', all],
    ]);
  });

  it('adds nothing where the agent needs nothing', async () => {
    expect(await built([deployment], { grantAgent: true })).toEqual(await built([deployment]));
  });
});

describe('orphaning', () => {
  const annotated = (annotations) => object('v1', 'ConfigMap', { metadata: { annotations } });
  const ruled = (...orphaningRules) => ({
    manifestWorkTemplate: { deleteOption: { selectivelyOrphans: { orphaningRules } } },
  });
  const rule = { resource: 'secrets', namespace: 'shop', name: 'web' };

  it.each([
    [true, claim],
    [true, object('v1', 'Namespace')],
    [true, object('v1', 'PersistentVolume')],
    [true, object('project.openshift.io/v1', 'Project', { metadata: { namespace: undefined } })],
    [true, definition()],
    [
      true,
      object('apps/v1', 'StatefulSet', { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } } }),
    ],
    [true, annotated({ 'helm.sh/resource-policy': 'keep' })],
    [true, annotated({ 'argocd.argoproj.io/sync-options': 'Validate=false, Delete=false' })],
    [false, annotated({ 'argocd.argoproj.io/sync-options': 'PruneLast=true' })],
    [false, object('apps/v1', 'StatefulSet')],
    [false, object('postgresql.cnpg.io/v1', 'Cluster')],
  ])('is %s by default for %j', (orphaned, manifest) => {
    expect(isOrphaned(fill([manifest]), identifyManifest(manifest))).toBe(orphaned);
  });

  it("adds to the author's rules, which need no policy, and gives way to a policy for everything", () => {
    for (const propagationPolicy of [undefined, 'Foreground', 'SelectivelyOrphan']) {
      const deleteOption = { propagationPolicy, selectivelyOrphans: { orphaningRules: [rule] } };
      expect(fill([claim, secret], { deleteOption }).deleteOption).toEqual({
        propagationPolicy: 'SelectivelyOrphan',
        selectivelyOrphans: { orphaningRules: [rule, { ...rule, group: '', resource: 'persistentvolumeclaims' }] },
      });
    }
    const deleteOption = { propagationPolicy: 'Foreground' };
    expect(fill([claim], { deleteOption }).deleteOption).toEqual(deleteOption);
  });

  it.each([
    [{ resource: 'secret' }, /Did you mean secrets shop\/web\?/],
    [{ name: '*' }, /no wildcard/],
    [{ namespace: undefined }, /secrets web/],
  ])('refuses a rule that matches no manifest: %j', async (change, fix) => {
    const [problem] = lines(await load(files([secret], ruled({ ...rule, ...change }))));
    expect(problem).toMatch(/rollout.yaml:\d+: The orphaning rule .* matches no manifest/);
    expect(problem).toMatch(fix);
  });

  it("takes the author's word for a plural that it could only guess", async () => {
    await built([object('example.com/v1', 'Redis')], ruled({ ...rule, group: 'example.com', resource: 'redis' }));
    const hyphened = { ...rule, group: 'example.com', resource: 'network-attachments' };
    await built([object('example.com/v1', 'NetworkAttachment')], ruled(hyphened));
  });

  it('lets a rule outlive its manifest, but not stay behind in another step', async () => {
    const { memo } = await load(files([secret, deployment], ruled(rule)));
    const after = await load(files([deployment], ruled(rule)), { memo });
    expect([lines(after), after.rollouts.get('apps/web').hash]).toEqual([[], (await built([deployment])).hash]);
    const step = (name, manifest, template = {}) => ({
      name,
      manifestWorkTemplate: { workload: { manifests: [manifest] }, ...template },
    });
    const steps = [step('one', deployment, ruled(rule).manifestWorkTemplate), step('two', secret)];
    expect(lines(await load({ [OWN]: rollout({ manifests: [], steps }) }, { memo }))).toEqual([
      expect.stringContaining('Move it to the step'),
    ]);
  });
});
