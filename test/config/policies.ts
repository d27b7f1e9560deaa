import { parse } from 'yaml';

/** Each builder gives one file of a config repo, in the namespace `apps`. */
const GROUP = 'policy.open-cluster-management.io';

const file = (version, kind, name, fields) => ({
  [`rollouts/${kind}-${name}.json`]: JSON.stringify(
    { apiVersion: `${GROUP}/${version}`, kind, metadata: { name, namespace: 'apps' }, ...fields },
    null,
    2,
  ),
});

const OPERATOR = { complianceType: 'musthave', upgradeApproval: 'None', subscription: { name: 'demo' } };

export const template = (name, spec = {}, kind = 'ConfigurationPolicy') => ({
  objectDefinition: {
    apiVersion: `${GROUP}/${kind === 'OperatorPolicy' ? 'v1beta1' : 'v1'}`,
    kind,
    metadata: { name },
    spec: {
      remediationAction: 'inform',
      ...(kind === 'OperatorPolicy' ? OPERATOR : { 'object-templates': [] }),
      ...spec,
    },
  },
});

export const policy = (name, spec = {}) =>
  file('v1', 'Policy', name, { spec: { disabled: false, 'policy-templates': [template(name)], ...spec } });

export const policySet = (name, policies, spec = {}) =>
  file('v1beta1', 'PolicySet', name, { spec: { policies, ...spec } });

/** Gives the same files, with no document in them naming its namespace. */
export const withoutNamespace = (files) =>
  Object.fromEntries(
    Object.entries(files).map(([path, content]) => {
      const document = typeof content === 'string' ? parse(content) : content;
      const { namespace: _, ...metadata } = document.metadata;
      return [path, JSON.stringify({ ...document, metadata }, null, 2)];
    }),
  );

export const binding = (subject, { kind = 'PolicySet', placement = 'stores', ...fields } = {}) =>
  file('v1', 'PlacementBinding', `${subject}-${placement}`, {
    placementRef: { apiGroup: 'cluster.open-cluster-management.io', kind: 'Placement', name: placement },
    subjects: [{ apiGroup: GROUP, kind, name: subject }],
    ...fields,
  });
