import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { V1BETA2 } from '../../src/hub/capi/versions.ts';
import type { Resource } from '../../src/hub/kube/objects.ts';
import { fixturePath, haveFixtures } from '../support/fixtures.ts';

function minimalCrd({ group, plural, kind }: Resource) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = ['v1beta1', 'v1beta2'].map((name) => ({ name, served: true, subresources: { status: {} }, schema }));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { plural, kind }, scope: 'Namespaced', versions },
  };
}

/** Cluster API's CRDs as of the release that stores `newest`. Nothing converts between versions here. */
export function clusterApiCrds(newest: string) {
  const published = haveFixtures("validation against Cluster API's own CRDs");
  return [V1BETA2.clusters, V1BETA2.classes].map((resource) => {
    const crd: ReturnType<typeof minimalCrd> = published
      ? parse(readFileSync(fixturePath('capi-crds', `${resource.plural}.yaml`), 'utf8'))
      : minimalCrd(resource);
    const versions = crd.spec.versions.filter(({ name }) => name <= newest);
    return { ...crd, spec: { ...crd.spec, versions: versions.map((it) => ({ ...it, storage: it.name === newest })) } };
  });
}
