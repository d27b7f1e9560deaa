/** Builders for the files of a config repo. JSON is YAML, so plain objects will do. */

const TAINTS = ['unreachable', 'unavailable'].map((taint) => `cluster.open-cluster-management.io/${taint}`);

/** A Placement of every cluster labelled `fleet=<name>`, with one named group for each value of the label `group`. */
export function placement(
  groups: string[],
  { name = 'stores', tolerant = true, ...groupStrategy }: Record<string, unknown> = {},
) {
  return {
    apiVersion: 'cluster.open-cluster-management.io/v1beta1',
    kind: 'Placement',
    metadata: { name, namespace: 'apps' },
    spec: {
      predicates: [{ requiredClusterSelector: { labelSelector: { matchLabels: { [`in-${name}`]: 'yes' } } } }],
      ...(tolerant ? { tolerations: TAINTS.map((key) => ({ key, operator: 'Exists' })) } : {}),
      decisionStrategy: {
        groupStrategy: {
          decisionGroups: groups.map((group) => ({
            groupName: group,
            groupClusterSelector: { labelSelector: { matchLabels: { group } } },
          })),
          ...groupStrategy,
        },
      },
    },
  };
}

export function deployment(tag: string, name = 'web') {
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: 'shop' },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name, image: `shop/${name}:${tag}` }] } },
    },
  };
}

export function rollout(rolloutStrategy: object, spec: object = {}, name = 'web') {
  return {
    apiVersion: 'rollwave.dev/v1alpha1',
    kind: 'ManifestWorkRollout',
    metadata: { name, namespace: 'apps' },
    spec: { manifests: ['./manifests'], placementRefs: [{ name: 'stores', rolloutStrategy }], ...spec },
  };
}

export const freeze = (...windows: object[]) => ({
  'rollouts/freeze.json': { apiVersion: 'rollwave.dev/v1alpha1', kind: 'Freeze', spec: { windows } },
});

const strategy =
  (type: string, block: string) =>
  (config: object = {}, added: object = {}) => ({ type, [block]: config, ...added });
export const all = strategy('All', 'all');
export const progressive = strategy('Progressive', 'progressive');
export const perGroup = strategy('ProgressivePerGroup', 'progressivePerGroup');
export const manual = strategy('ManualPerGroup', 'manualPerGroup');
export const canaryFirst = { mandatoryDecisionGroups: [{ groupName: 'canary' }] };

/** Objects become JSON text; text and null stay as they are. */
export function asFiles(files: Record<string, object | string | null>) {
  const text = (content: object | string | null) =>
    content === null || typeof content === 'string' ? content : JSON.stringify(content, null, 2);
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [path, text(content)]));
}

/** The tag of the first image in a work. */
export const tagOf = (work: { spec?: unknown } | undefined) =>
  work && /"image":"[^"]*:([^"]*)"/.exec(JSON.stringify(work.spec))?.[1];
