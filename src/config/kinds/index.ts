import type { z } from 'zod';
import { type Json, textAt, valueAt } from '../../core/base/json.ts';
import { groupOf } from '../../core/works/manifest.ts';
import { POLICY_GROUP } from '../../core/works/policies/template.ts';
import { closest, quote, suggest } from '../suggest.ts';
import type { Located } from '../yaml/documents.ts';
import { problemAt } from './check.ts';
import type { Declared } from './declaration.ts';
import { API_VERSION } from './fields.ts';
import { declareFreeze, freezeSchema } from './freeze.ts';
import { declarePlacement, placementSchema } from './placement.ts';
import { declarePolicy, policySchema } from './policy.ts';
import { bindingSchema, declareBinding, declarePolicySet, policySetSchema } from './policy-set.ts';
import { declareRollout, REPLICA_SET, replicaSetSchema, rolloutSchema } from './rollout.ts';
import { declareUpgrade, TURTLES_API_VERSION, UPGRADE_GROUP, upgradeSchema } from './upgrade.ts';

interface Kind {
  apiVersion: string;
  kind: string;
  /** Other projects use the name too, so it is ours only in our API group. */
  common?: true;
  schema: z.ZodType;
  declare(document: Located): Declared;
}

const upgrade = { kind: UPGRADE_GROUP, schema: upgradeSchema, declare: declareUpgrade };

export const KINDS: readonly Kind[] = [
  { apiVersion: API_VERSION, kind: 'ManifestWorkRollout', schema: rolloutSchema, declare: declareRollout },
  { apiVersion: API_VERSION, kind: 'Freeze', common: true, schema: freezeSchema, declare: declareFreeze },
  { apiVersion: API_VERSION, ...upgrade },
  { apiVersion: TURTLES_API_VERSION, ...upgrade },
  {
    apiVersion: 'work.open-cluster-management.io/v1alpha1',
    kind: REPLICA_SET,
    schema: replicaSetSchema,
    declare: declareRollout,
  },
  {
    apiVersion: 'cluster.open-cluster-management.io/v1beta1',
    kind: 'Placement',
    common: true,
    schema: placementSchema,
    declare: declarePlacement,
  },
  { apiVersion: `${POLICY_GROUP}/v1`, kind: 'Policy', common: true, schema: policySchema, declare: declarePolicy },
  {
    apiVersion: `${POLICY_GROUP}/v1beta1`,
    kind: 'PolicySet',
    common: true,
    schema: policySetSchema,
    declare: declarePolicySet,
  },
  {
    apiVersion: `${POLICY_GROUP}/v1`,
    kind: 'PlacementBinding',
    common: true,
    schema: bindingSchema,
    declare: declareBinding,
  },
];

function nearGroup(apiVersion: string, ours: string): boolean {
  return closest(groupOf(apiVersion) || apiVersion, [groupOf(ours)], 2) !== undefined;
}

function intendedKind(apiVersion: string, kind: string): Kind | undefined {
  const near = KINDS.filter(
    (one) =>
      closest(kind, [one.kind], 2) &&
      (!one.common || groupOf(apiVersion) === '' || nearGroup(apiVersion, one.apiVersion)),
  );
  return near.find((one) => nearGroup(apiVersion, one.apiVersion)) ?? near[0];
}

/**
 * Gives undefined for another project's document. A misspelt kind is an error, as ignoring it would delete a rollout.
 */
export function declare(document: Located): Declared | undefined {
  const { value } = document;
  if (Array.isArray(value)) {
    if (!value.some((item) => intendedKind(textAt(item, 'apiVersion'), textAt(item, 'kind')))) return undefined;
    const fix = 'Separate its items with ---, or wrap them in "kind: List".';
    return {
      type: 'unknown',
      problems: [problemAt(document, { path: [], cause: 'The document is a bare list.', fix })],
    };
  }
  const [apiVersion, kind] = [textAt(value, 'apiVersion'), textAt(value, 'kind')];
  const intended = intendedKind(apiVersion, kind);
  if (intended?.apiVersion === apiVersion && intended.kind === kind) return intended.declare(document);
  if (intended) {
    const [field, found] = intended.kind === kind ? (['apiVersion', apiVersion] as const) : (['kind', kind] as const);
    const cause = found
      ? `The ${field} ${quote(found)} is not that of a ${intended.kind}.`
      : `The ${field} is missing.`;
    const problem = problemAt(document, { path: [field], cause, fix: `Write "${field}: ${intended[field]}".` });
    return { ...intended.declare(document), valid: undefined, problems: [problem] };
  }
  const kindless = kind === '' && KINDS.some((one) => one.apiVersion === apiVersion);
  if (!kindless && !nearGroup(apiVersion, API_VERSION)) return undefined;
  const known = KINDS.filter((one) => nearGroup(apiVersion, one.apiVersion)).map((one) => one.kind);
  const cause = kind ? `There is no kind ${quote(kind)} in ${API_VERSION}.` : 'The kind is missing.';
  return { type: 'unknown', problems: [problemAt(document, { path: ['kind'], cause, fix: suggest(kind, known) })] };
}

/** The files of these tools look like Kubernetes objects, and no cluster takes them. */
const TOOL_GROUP = /^(kustomize\.config\.k8s\.io|builtin|kpt\.dev|skaffold|backstage\.io|eksctl\.io|k3d\.io)(\/|$)/;

export function isClusterObject(value: Json): boolean {
  const [apiVersion, kind] = [textAt(value, 'apiVersion'), textAt(value, 'kind')];
  const local = textAt(value, 'metadata', 'annotations', 'config.kubernetes.io/local-config') === 'true';
  const named = textAt(value, 'metadata', 'name') !== '';
  const hasBody = (valueAt(value, 'metadata') ?? valueAt(value, 'spec')) !== undefined;
  // A name is enough where only one of apiVersion and kind is there, as the other was then forgotten.
  return !local && !TOOL_GROUP.test(apiVersion) && (apiVersion && kind ? hasBody : !!(apiVersion || kind) && named);
}

/** Says whether an object that declares nothing may be one of our kinds, mistyped too badly for `declare` to tell. */
export function mayBeOurs(object: Json): boolean {
  const [apiVersion, kind] = [textAt(object, 'apiVersion'), textAt(object, 'kind')];
  // These are OCM's other kinds in the groups that it shares with us.
  if (/^(Managed[A-Z]\w+|ManifestWork|PlacementDecision|ClusterClaim|\w+Policy)$/.test(kind)) return false;
  if (valueAt(object, 'spec', 'placementRefs') !== undefined) return true;
  return KINDS.some((one) => closest(kind, [one.kind], 2) || nearGroup(apiVersion, one.apiVersion));
}
