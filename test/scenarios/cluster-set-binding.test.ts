import { expect, test } from 'vitest';
import { decisionsFor } from '../../src/sandbox/hub/decisions.ts';
import { canaryFirst, perGroup, placement } from '../support/config-files.ts';
import { FILES, onV1, type Story } from '../support/story.ts';

const groups = { canary: ['canary'], prod: ['p1'] };

/** Writes what OCM's placement controller does once the binding is gone. Any change to a cluster undoes it. */
function unbind({ hub }: Story, reason: string) {
  const { status } = decisionsFor({ namespace: 'apps', name: 'stores' }, [], 0);
  for (const decision of hub.list('PlacementDecision', 'apps'))
    hub.edit('PlacementDecision', 'apps', decision.metadata.name, (copy) => {
      copy.status = { decisions: [] };
    });
  hub.edit('Placement', 'apps', 'stores', (copy) => {
    copy.status = { ...status, conditions: [{ type: 'PlacementSatisfied', status: 'False', reason, message: '' }] };
  });
}

test.each([
  ['NoManagedClusterSetBindings', undefined, 'any ManagedClusterSet', 'SET'],
  ['NoManagedClusterSetBindings', ['edge'], 'its clusterSets (edge)', 'edge'],
  ['NoIntersection', ['edge', 'core'], 'its clusterSets (core, edge)', 'SET'],
])('a missing binding stays named, and removes nothing (%s, %j)', async (reason, clusterSets, wanted, set) => {
  const story = await onV1({ groups, strategy: perGroup(canaryFirst) });
  for (const { metadata } of story.hub.list('ManagedCluster'))
    story.hub.setLabels(metadata.name, { ...metadata.labels, 'cluster.open-cluster-management.io/clusterset': 'edge' });
  const stores = placement(Object.keys(groups));
  await story.merge({ [FILES.placement]: { ...stores, spec: { ...stores.spec, clusterSets } } });
  await story.wait('2m');
  const message =
    `Placement apps/stores selects no cluster, because namespace apps has no ManagedClusterSetBinding for ${wanted}. ` +
    `Check that the set exists on the hub, and bind it with clusteradm clusterset bind ${set} --namespace apps.`;

  unbind(story, reason);
  await story.wait('1h');
  expect(await story.view(story.key)).toMatchObject({ notes: [message], gates: [] });
  await story.release('v2');
  await story.wait('1h');
  expect((await story.run()).holds).toEqual([{ kind: 'placement', reason: message }]);
  expect(story.check('run').summary).toContain('ManagedClusterSetBinding');
  expect(story.writes).toEqual([]);

  story.hub.setClaims('canary', { region: 'west' });
  await story.wait('5m');
  expect(story.writes).toEqual(['canary=v2', 'p1=v2']);
});
