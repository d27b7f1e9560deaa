import { stringify } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { memorySource } from '../support/memory-source.ts';

export const OPTIONS = { root: 'rollouts', workManifestBytes: 512_000 };

export const load = (files, options = {}) => loadConfig(memorySource(files), { ...OPTIONS, ...options });

export const rollout = (spec = {}, { name = 'web', ...top } = {}) =>
  stringify({
    apiVersion: 'rollwave.dev/v1alpha1',
    kind: 'ManifestWorkRollout',
    metadata: { name, namespace: 'apps' },
    spec: { manifests: ['./manifests'], placementRefs: [{ name: 'stores' }], ...spec },
    ...top,
  });

export const REPLICA_SET = { apiVersion: 'work.open-cluster-management.io/v1alpha1', kind: 'ManifestWorkReplicaSet' };

export const strategy = (rolloutStrategy) => ({ placementRefs: [{ name: 'stores', rolloutStrategy }] });

export const configMap = (name = 'settings') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  namespace: shop\n`;

export const PLACEMENT = `apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: { name: stores, namespace: apps }
spec:
  decisionStrategy:
    groupStrategy:
      decisionGroups: [{ groupName: canary, groupClusterSelector: {} }]
`;

export const OWN = 'rollouts/web/rollout.yaml';
export const MANIFEST = 'rollouts/web/manifests/app.yaml';

/** One valid rollout, `apps/web`, with these files added or replaced. */
export const repo = (files = {}) => ({ [OWN]: rollout(), [MANIFEST]: configMap(), ...files });

export async function workSpec(files) {
  const config = await load(repo(files));
  if (config.problems.length > 0) throw new Error(JSON.stringify(config.problems));
  return (await config.rollouts.get('apps/web').revision()).content.parts[0].spec;
}

export const lines = ({ problems }) => problems.map(({ file, line, cause, fix }) => `${file}:${line}: ${cause} ${fix}`);
