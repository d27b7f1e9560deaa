import { canaryFirst, perGroup } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';
import type { Loose } from './rig.ts';
import type { Shop } from './shop.ts';

const GROUP = 'policy.open-cluster-management.io';

/** The key is the policy's name. A list stands for its templates, and anything else for its whole `spec`. */
export type PolicySpecs = Record<string, Loose>;

/** The objects and verbs of a story about the PolicySet `web`. */
export class Policies {
  readonly shop: Shop;

  private constructor(shop: Shop) {
    this.shop = shop;
  }

  /** The story's namespace is on both clusters before any release, and the agents may manage templates. */
  static async on(shop: Shop) {
    const role = shop.clusterWide('rbac.authorization.k8s.io/v1', 'ClusterRole', {
      metadata: { labels: { 'open-cluster-management.io/aggregate-to-work': 'true' } },
      rules: [{ apiGroups: [GROUP], resources: ['configurationpolicies', 'operatorpolicies'], verbs: ['*'] }],
    });
    for (const object of [role, shop.namespace()]) await shop.onBoth((cluster) => cluster.create(object));
    return new Policies(shop);
  }

  /** All stories share the templates' namespace, so each name starts with the story's. */
  template(name: string, objects: Loose[], spec: object = {}): Loose {
    const entries = objects.map((it) =>
      it.objectDefinition ? it : { complianceType: 'musthave', objectDefinition: it },
    );
    return {
      apiVersion: `${GROUP}/v1`,
      kind: 'ConfigurationPolicy',
      metadata: { name: `${this.shop.name}-${name}` },
      spec: { remediationAction: 'enforce', 'object-templates': entries, ...spec },
    };
  }

  pruning(name: string, objects: Loose[], pruneObjectBehavior = 'DeleteIfCreated') {
    return this.template(name, objects, { pruneObjectBehavior });
  }

  audit(name: string, objects: Loose[]) {
    return this.template(name, objects, { remediationAction: 'inform' });
  }

  /** It can never be Compliant, and makes nothing. */
  broken(name = 'broken') {
    return this.template(name, [this.impossible()]);
  }

  impossible() {
    return { ...this.shop.configMap('x'), metadata: { name: 'x', namespace: 'no-such-namespace' } };
  }

  onCluster(template: Loose) {
    return { ...template, metadata: { ...template.metadata, namespace: 'open-cluster-management-policies' } };
  }

  files(policies: PolicySpecs, spec: object = {}, name = 'web') {
    const { rig, deadline: progressDeadline, failureStrategy } = this.shop;
    const document = (version: string, kind: string, name: string, fields: object) => ({
      apiVersion: `${GROUP}/${version}`,
      kind,
      metadata: { name, namespace: rig.hubNamespace },
      ...fields,
    });
    const documents = Object.entries(policies).map(([policy, given]) => {
      const { templates, ...rest } = Array.isArray(given) ? { templates: given } : given;
      const listed = templates.map((objectDefinition: Loose) => ({ objectDefinition }));
      return document('v1', 'Policy', policy, { spec: { disabled: false, 'policy-templates': listed, ...rest } });
    });
    const rolloutStrategy = perGroup({ ...canaryFirst, progressDeadline }, { failureStrategy });
    const items = [
      ...documents,
      document('v1beta1', 'PolicySet', name, { spec: { policies: Object.keys(policies), rolloutStrategy, ...spec } }),
      document('v1', 'PlacementBinding', name, {
        placementRef: { apiGroup: 'cluster.open-cluster-management.io', kind: 'Placement', name: 'stores' },
        subjects: [{ apiGroup: GROUP, kind: 'PolicySet', name }],
      }),
    ];
    const text = items.map((item) => JSON.stringify(item, null, 2)).join('\n---\n');
    return { [FILES.placement]: this.shop.placement(), [`rollouts/${name}.yaml`]: text };
  }

  merge(policies: PolicySpecs, spec?: object) {
    return this.shop.rig.merge(this.files(policies, spec));
  }

  release(policies: PolicySpecs, spec?: object) {
    return this.shop.succeeds(this.merge(policies, spec));
  }

  /** Merges a release that must fail, and gives its rollback once that has ended and the deleted works are gone. */
  async rollsBack(policies: PolicySpecs, spec?: object) {
    const run = await this.shop.ended(await this.merge(policies, spec));
    if (run.kind !== 'rollback') throw new Error(`Expected a rollback, got: ${run.message}`);
    return run;
  }

  /** Each policy with its clusters, as `canary` or `production: the cause`. */
  async standing(rollout = 'web') {
    const { policies = [] } = (await this.shop.rig.view(rollout)) ?? {};
    return Object.fromEntries(
      policies.map(({ name, compliant, nonCompliant }) => [
        name,
        [...compliant, ...nonCompliant.map(({ cluster, cause }) => `${cluster}: ${cause}`)],
      ]),
    );
  }

  /** The result tells whether each of these objects is still the one that both clusters have now. */
  async watch(...objects: Loose[]) {
    const uids = () => this.shop.onBoth((cluster) => Promise.all(objects.map((it) => cluster.get(it))));
    const alive = (found: Loose[][]) => found.flat().map((it) => !it?.metadata.deletionTimestamp && it?.metadata.uid);
    const before = alive(await uids());
    if (!before.every(Boolean)) throw new Error('An object to watch is missing.');
    return async () => alive(await uids()).every((uid, at) => uid === before[at]);
  }
}
