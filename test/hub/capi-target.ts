import { onTestFinished } from 'vitest';
import type { Revision } from '../../src/core/model/revision.ts';
import type { RolloutSpec, Upgrade } from '../../src/core/model/spec.ts';
import { upgradeHash } from '../../src/core/upgrades/targets.ts';
import type { Hub } from '../../src/ports/hub.ts';

export const classRevision = (className: string): Revision => ({
  hash: upgradeHash(className),
  content: { target: 'clusterClass', className },
});

const EVERYTHING = [{ name: 'all', clusterSelector: {}, doNotDeploy: false }];

/** Opens the target of an upgrade to the class `new`, until the test ends. */
export function openUpgrade(hub: Hub, namespace: string, targets: Upgrade['targets'] = EVERYTHING) {
  const spec = { namespace, name: 'upgrade', upgrade: { className: 'new', targets } } as RolloutSpec;
  const target = hub.open({ spec, placementHashes: {}, onChange() {} });
  onTestFinished(() => target.close());
  const view = (...assigned: string[]) => {
    const assignment = { revision: upgradeHash('new'), sequence: [1, 1] as const };
    const observation = target.observe(new Map(assigned.map((name) => [name, { assignment }])));
    if (!observation.reachable) throw new Error(observation.reason);
    return observation;
  };
  return {
    target,
    view,
    selection: () => view().placements.get('targets'),
    move: (cluster: string, className = 'new', allowed = () => true) =>
      target.write({ cluster, sequence: [1, 1], revision: classRevision(className), commit: 'c0ffee', allowed }),
  };
}
