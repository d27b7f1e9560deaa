import type { ExpectStatic } from 'vitest';
import type { RunView } from '../../src/core/view/types.ts';
import { canaryFirst, deployment, perGroup, placement, rollout } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';
import type { Cluster, Loose, Rig } from './rig.ts';

/** Declares a story. With `alone` it takes a cluster offline, so nothing may run beside it. */
export type Define = (
  title: string,
  story: (shop: Shop, expect: ExpectStatic) => Promise<void>,
  options?: { alone?: boolean },
) => void;

export const MANIFESTS = 'rollouts/web/manifests/all.json';
const REPLICA_SET = { apiVersion: 'work.open-cluster-management.io/v1alpha1', kind: 'ManifestWorkReplicaSet' };
const OPEN_SCHEMA = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };

export const base64 = (text: string) => Buffer.from(text).toString('base64');
export const containerOf = (workload: Loose) => workload.spec.template.spec.containers[0];
export const reasonsOf = (run: RunView | undefined) =>
  (run?.waves ?? []).flatMap(({ clusters }) => clusters.flatMap(({ reason }) => reason ?? [])).join('\n');
/** How many objects of one name a recording has seen. */
export const incarnations = (versions: Loose[]) => new Set(versions.flatMap((it) => it?.metadata.uid ?? [])).size;

/** The objects and verbs of a story about the rollout `web`, whose workload has a namespace to itself. */
export class Shop {
  readonly rig: Rig;
  readonly name: string;
  /** The API group of the story's own custom kinds. */
  readonly group: string;
  deadline = '2m';
  failureStrategy: string | undefined = 'AbortAll';
  plugin: string | undefined;

  constructor(rig: Rig) {
    this.rig = rig;
    this.name = rig.name;
    this.group = `${rig.name}.example.com`;
  }

  object(apiVersion: string, kind: string, name: string, { metadata, ...rest }: Loose = {}): Loose {
    return { apiVersion, kind, metadata: { name, namespace: this.name, ...metadata }, ...rest };
  }

  clusterWide(apiVersion: string, kind: string, { metadata, ...rest }: Loose = {}): Loose {
    return { apiVersion, kind, metadata: { name: this.name, ...metadata }, ...rest };
  }

  namespace(labels?: object) {
    return this.clusterWide('v1', 'Namespace', { metadata: { labels } });
  }

  configMap(name: string, data: object = { colour: 'green' }) {
    return this.object('v1', 'ConfigMap', name, { data });
  }

  /** A tag with "bad" in it never becomes ready. */
  web(tag: string, { env, pod, metadata, name = 'web', ...spec }: Loose = {}) {
    const { selector, template } = deployment(tag, name).spec;
    const containers = [{ ...template.spec.containers[0], env: env?.map((name: string) => ({ name, value: '1' })) }];
    return this.object('apps/v1', 'Deployment', name, {
      metadata,
      spec: {
        selector,
        template: { ...template, spec: { containers, ...pod } },
        ...(tag.includes('bad') && { progressDeadlineSeconds: 3 }),
        ...spec,
      },
    });
  }

  service() {
    return this.object('v1', 'Service', 'web', { spec: { selector: { app: 'web' }, ports: [{ port: 443 }] } });
  }

  autoscaler() {
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    return this.object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', {
      spec: { scaleTargetRef, maxReplicas: 9 },
    });
  }

  job(name: string, spec: object = {}, tag = 'v1') {
    const template = { spec: { restartPolicy: 'Never', containers: [{ name, image: `shop/${name}:${tag}` }] } };
    return this.object('batch/v1', 'Job', name, { spec: { template, ...spec } });
  }

  claim() {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    return this.object('v1', 'PersistentVolumeClaim', 'orders', { spec });
  }

  volume() {
    const { accessModes, resources } = this.claim().spec;
    const claimRef = { namespace: this.name, name: 'orders' };
    const spec = { accessModes, capacity: resources.requests, claimRef, hostPath: { path: '/orders' } };
    return this.clusterWide('v1', 'PersistentVolume', { spec });
  }

  /** It intercepts a kind that nobody writes, so that no other story notices it. */
  webhook(clientConfig: object = {}, metadata: object = {}) {
    const webhook = {
      name: `check.${this.group}`,
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
      clientConfig: { service: { name: 'web', namespace: this.name }, ...clientConfig },
      rules: [{ apiGroups: [this.group], apiVersions: ['v1'], operations: ['CREATE'], resources: ['nothings'] }],
    };
    return this.clusterWide('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', {
      metadata,
      webhooks: [webhook],
    });
  }

  definition({ kind = 'Widget', plural = 'widgets', status = false, metadata = {}, ...spec }: Loose = {}) {
    const version = { name: 'v1', served: true, storage: true, schema: OPEN_SCHEMA };
    return this.clusterWide('apiextensions.k8s.io/v1', 'CustomResourceDefinition', {
      metadata: { name: `${plural}.${this.group}`, ...metadata },
      spec: {
        group: this.group,
        scope: 'Namespaced',
        names: { kind, plural },
        versions: [{ ...version, ...(status && { subresources: { status: {} } }) }],
        ...spec,
      },
    });
  }

  widget(rest: Loose = {}, kind = 'Widget') {
    return this.object(`${this.group}/v1`, kind, 'one', { spec: { size: 1 }, ...rest });
  }

  /** Gives the agents rights over one of the story's kinds, as an administrator would. */
  async allow(resource: string, verbs = ['*']) {
    const role = this.clusterWide('rbac.authorization.k8s.io/v1', 'ClusterRole', {
      metadata: { labels: { 'open-cluster-management.io/aggregate-to-work': 'true' } },
      rules: [{ apiGroups: [this.group], resources: [resource], verbs }],
    });
    await this.onBoth((cluster) => cluster.create(role));
  }

  onBoth<T>(act: (cluster: Cluster) => Promise<T>) {
    return Promise.all([this.rig.canary, this.rig.production].map(act));
  }

  placement() {
    const stores = placement(['canary', 'production']);
    return { ...stores, metadata: { ...stores.metadata, namespace: this.rig.hubNamespace } };
  }

  document(spec: object = {}) {
    const { failureStrategy, plugin, deadline: progressDeadline } = this;
    const web = rollout(perGroup({ ...canaryFirst, progressDeadline }, { failureStrategy, plugin }), spec);
    return { ...web, metadata: { ...web.metadata, namespace: this.rig.hubNamespace } };
  }

  /** The config repo's files for these manifests, with the story's Namespace unless they have their own. */
  files(manifests: Loose[], spec: object = {}) {
    const items = manifests.some(({ kind }) => kind === 'Namespace') ? manifests : [this.namespace(), ...manifests];
    return {
      [FILES.placement]: this.placement(),
      [FILES.rollout]: this.document(spec),
      [MANIFESTS]: { apiVersion: 'v1', kind: 'List', items },
    };
  }

  merge(manifests: Loose[], spec?: object) {
    return this.rig.merge(this.files(manifests, spec));
  }

  /** Merges a rollout of these steps, in this order. */
  mergeSteps(steps: Record<string, Loose[]>, spec: object = {}, template: object = {}) {
    const listed = Object.entries(steps).map(([name, manifests]) => ({
      name,
      manifestWorkTemplate: { workload: { manifests }, ...template },
    }));
    const document = this.document({ manifests: undefined, ordered: true, steps: listed, ...spec });
    return this.rig.merge({ [FILES.placement]: this.placement(), [FILES.rollout]: document, [MANIFESTS]: null });
  }

  /** The run of a commit once it has ended, or its rollback once that has. */
  ended(commit: string) {
    return this.rig.until(
      `the run of ${commit.slice(0, 7)} ends`,
      async () => {
        const run = (await this.rig.view('web'))?.run;
        return run?.change.commit === commit && ['completed', 'halted'].includes(run.phase) ? run : undefined;
      },
      240_000,
    );
  }

  /** Throws unless the commit ends as a success of this kind. */
  async succeeds(commit: string | Promise<string>, kind = 'rollout') {
    const run = await this.ended(await commit);
    if (run.kind === kind && run.status === 'Succeeded') return run;
    const undone = reasonsOf((await this.rig.view('web'))?.undone);
    throw new Error(
      `Expected a successful ${kind}, got a ${run.kind} that is ${run.status}: ${run.message}\n${reasonsOf(run)}\n${undone}`,
    );
  }

  release(manifests: Loose[], spec?: object) {
    return this.succeeds(this.merge(manifests, spec));
  }

  /** Merges a release that must fail on the canary and be rolled back. Gives the reasons for the failure. */
  async rollsBack(manifests: Loose[], spec?: object) {
    await this.succeeds(this.merge(manifests, spec), 'rollback');
    return reasonsOf((await this.rig.view('web'))?.undone);
  }

  /** Waits for a gate, approves it, and gives the run once that has ended. */
  async approve(kind: string) {
    const gate = await this.rig.until(`it asks to approve the ${kind}`, async () =>
      (await this.rig.view('web'))?.gates.find((each) => each.kind === kind),
    );
    await this.rig.command('web', 'approve', gate.id);
    return this.ended(gate.change.commit);
  }

  async withdraw() {
    await this.rig.merge({ [FILES.rollout]: null, [MANIFESTS]: null });
    return this.approve('withdrawal');
  }

  /** Checks both clusters' objects as they are, and again after the agents have applied everything once more. */
  async holds(check: (get: (ref: Loose) => Promise<Loose>) => Promise<unknown>) {
    await this.onBoth((cluster) => check((ref) => cluster.get(ref)));
    await this.rig.resync();
    await this.onBoth((cluster) => check((ref) => cluster.get(ref)));
  }

  /** Has OCM's controller deliver the manifests, with its plain updates, and commits the same set. */
  async liveSet(manifests: Loose[]) {
    const { spec, metadata } = this.document({ manifests: undefined });
    const manifestWorkTemplate = { workload: { manifests } };
    await this.rig.merge({ [FILES.placement]: this.placement() });
    const placementRefs = [{ name: 'stores', rolloutStrategy: { type: 'All' } }];
    await this.rig.createReplicaSet({ ...REPLICA_SET, metadata, spec: { placementRefs, manifestWorkTemplate } });
    await this.rig.until('the set is delivered', async () =>
      (await this.onBoth((cluster) => Promise.all(manifests.map((one) => cluster.get(one))))).flat().every(Boolean),
    );
    return () =>
      this.rig.merge({ [FILES.rollout]: { ...REPLICA_SET, metadata, spec: { ...spec, manifestWorkTemplate } } });
  }

  /** Takes a live set over, and deletes it once Rollwave says that this is safe. */
  async takeOver(commit: () => Promise<string>) {
    await commit();
    await this.approve('adoption');
    await this.rig.until('the old set may go', async () => (await this.rig.view('web'))?.adoption === 'answered');
    await this.rig.deleteReplicaSet('web');
    await this.rig.until('the defaults wait', async () => (await this.rig.view('web'))?.gates[0]?.kind === 'upgrade');
  }

  async adopt(manifests: Loose[]) {
    await this.takeOver(await this.liveSet(manifests));
  }
}
