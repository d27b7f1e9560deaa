import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { V1BETA2 } from '../../src/hub/capi/versions.ts';
import type { Resource } from '../../src/hub/kube/objects.ts';
import { RESOURCES } from '../../src/sandbox/hub/objects.ts';
import { fixturePath, haveFixtures } from '../support/fixtures.ts';

/** This control plane's group also has a newer version that lacks the kind, as when several providers are installed. */
export const EKS: Resource = { ...RESOURCES.AWSManagedControlPlane, version: 'v1beta1' };
const KUBEADM: Resource = { ...EKS, version: 'v1beta2', plural: 'kubeadmcontrolplanes', kind: 'KubeadmControlPlane' };
/** infra/hub-rbac-cluster-api.yaml grants nothing on this kind. */
export const UNLISTED: Resource = {
  ...EKS,
  group: 'infrastructure.cluster.x-k8s.io',
  plural: 'othercontrolplanes',
  kind: 'OtherControlPlane',
};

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

function crdOf(resource: Resource, newest: string, published: boolean) {
  const file = published && fixturePath('capi-crds', `${resource.plural}.yaml`);
  const crd: ReturnType<typeof minimalCrd> =
    file && existsSync(file) ? parse(readFileSync(file, 'utf8')) : minimalCrd(resource);
  const versions = crd.spec.versions.filter(({ name }) => name <= newest);
  return { ...crd, spec: { ...crd.spec, versions: versions.map((it) => ({ ...it, storage: it.name === newest })) } };
}

/** Cluster API's CRDs as of the release that stores `newest`, and some providers'. Nothing converts between versions here. */
export function clusterApiCrds(newest: string) {
  const published = haveFixtures("validation against Cluster API's own CRDs");
  const { clusters, classes, machinePools, machineDeployments } = V1BETA2;
  return [
    ...[clusters, classes, machinePools, machineDeployments].map((resource) => crdOf(resource, newest, published)),
    ...[EKS, KUBEADM, UNLISTED].map((resource) => crdOf(resource, resource.version, published)),
  ];
}
