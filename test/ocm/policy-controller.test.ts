import { test } from 'vitest';
import type { Loose } from '../agent/rig.ts';
import { canaryFirst, perGroup } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';
import { aggregatedRole } from './fleet/klusterlet-rights.ts';
import { configurationPolicy, namespace, POLICY_GROUP, ref } from './objects.ts';
import { type OcmRig, startRig } from './rig.ts';
import { completed, storesOf } from './web.ts';

/** Gives both work agents the role that the guide asks for. The policy add-on does not bring one. */
async function allowPolicies(rig: OcmRig) {
  const verbs = 'get list watch create update patch delete';
  const grant = aggregatedRole(rig.name, [[POLICY_GROUP, 'configurationpolicies operatorpolicies', verbs]]);
  for (const cluster of [rig.canary, rig.production]) await cluster.create(grant);
}

/** A Policy `web` of one template, which goes to the canary first. All tests share the templates' namespace. */
function policyFiles(rig: OcmRig, template: Loose) {
  const stores = storesOf(rig);
  const objectDefinition = { ...template, metadata: { ...template.metadata, namespace: undefined } };
  return {
    [FILES.placement]: stores,
    'rollouts/policy.json': {
      ...ref(`${POLICY_GROUP}/v1`, 'Policy', 'web', rig.hubNamespace),
      spec: { disabled: false, 'policy-templates': [{ objectDefinition }], rolloutStrategy: perGroup(canaryFirst) },
    },
    'rollouts/binding.json': {
      ...ref(`${POLICY_GROUP}/v1`, 'PlacementBinding', 'web', rig.hubNamespace),
      placementRef: { apiGroup: 'cluster.open-cluster-management.io', kind: 'Placement', name: stores.metadata.name },
      subjects: [{ apiGroup: POLICY_GROUP, kind: 'Policy', name: 'web' }],
    },
  };
}

test.concurrent('an enforced policy makes its object on both clusters', async (context) => {
  const rig = await startRig(context);
  await allowPolicies(rig);
  const tenant = namespace(rig.name);
  await completed(rig, await rig.merge(policyFiles(rig, configurationPolicy(rig.name, 'enforce', tenant))));
  for (const cluster of [rig.canary, rig.production])
    context.expect((await cluster.get(tenant))?.status.phase).toBe('Active');
});
