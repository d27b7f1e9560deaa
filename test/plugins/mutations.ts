import type { Loose } from '../agent/rig.ts';

export const filledIn = <T>(work: T, address: string): T =>
  JSON.parse(JSON.stringify(work).replaceAll('PLACEHOLDER', address));

export const withManifests = (work: Loose, change: (manifests: Loose[]) => Loose[]) => ({
  ...work,
  spec: { ...work.spec, workload: { manifests: change(work.spec.workload.manifests) } },
});

export const adding = (work: Loose, ...added: Loose[]) => withManifests(work, (manifests) => [...manifests, ...added]);

function sorted(value: Loose): Loose {
  if (Array.isArray(value)) return value.map(sorted);
  if (typeof value !== 'object' || value === null) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sorted(value[key])]));
}

/** Writes a work as Go does from its structs, with the zero values of the fields that lack `omitempty`. */
export function asGoWrites(work: Loose) {
  const stamped = (object: Loose) => ({ ...object, metadata: { ...object.metadata, creationTimestamp: null } });
  const manifestConfigs = work.spec.manifestConfigs?.map((config: Loose) => ({
    feedbackRules: null,
    ...config,
    resourceIdentifier: { group: '', namespace: '', ...config.resourceIdentifier },
    conditionRules:
      config.conditionRules?.map((rule: Loose) => ({ message: '', messageExpression: '', ...rule })) ?? null,
  }));
  const { spec } = withManifests(work, (manifests) => manifests.map((one) => ({ ...stamped(one), status: {} })));
  return sorted({
    ...stamped(work),
    spec: { ...spec, manifestConfigs, executor: null },
    status: { resourceStatus: {} },
  });
}
