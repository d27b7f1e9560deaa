import { expect } from 'vitest';
import { textAt } from '../../src/core/base/json.ts';
import type { TopologyBehaviour } from '../../src/sandbox/hub/cluster-api.ts';
import type { StoredObject } from '../../src/sandbox/hub/objects.ts';
import { Story } from './story.ts';

export const FILE = 'rollouts/upgrade.json';
export const namespace = 'apps';
export const EVERY_MOVE = ['stage-1=v2', 'stage-2=v2', 'prod-1=v2', 'prod-2=v2', 'prod-3=v2'];
export const classOf = (cluster: StoredObject | undefined) => textAt(cluster?.spec, 'topology', 'classRef', 'name');

/** Two staging and three production clusters on the class `v1`. Each takes a second to reconcile. */
export class UpgradeStory extends Story {
  readonly topologies = new Map<string, TopologyBehaviour>();

  constructor(gate = true) {
    super({ groups: {}, strategy: {}, tuning: { featureGates: { ClusterUpgradeGroup: gate } } });
    const { clusterApi } = this.hub;
    for (const name of ['v1', 'v2', 'v3']) clusterApi.addClass({ namespace, name });
    for (const name of ['stage-1', 'stage-2', 'prod-1', 'prod-2', 'prod-3']) this.add(name);
    clusterApi.behaviour = (cluster, className) =>
      this.topologies.get(`${cluster}=${className}`) ?? this.topologies.get(className) ?? 'ready';
    this.hub.onWrite(({ name, after }) => {
      const write = `${name}=${classOf(after) || 'none'}`;
      this.writes.push(write);
      this.writtenAt.set(write, this.clock.now());
    });
  }

  add(name: string, changes: object = {}) {
    const labels = { env: name.split('-')[0] ?? '' };
    this.hub.clusterApi.addCluster({ namespace, name, labels, classRef: { name: 'v1' }, ...changes });
  }

  upgrade(className: string, rollingUpdate: object = {}, added: object = {}, spec: object = {}) {
    const targets = ['stage', 'prod'].map((env) => ({ name: env, clusterSelector: { matchLabels: { env } } }));
    const rolloutStrategy = { type: 'RollingUpdate', rollingUpdate: { maxRollouts: 1, ...rollingUpdate }, ...added };
    return this.merge({
      [FILE]: {
        apiVersion: 'rollwave.dev/v1alpha1',
        kind: 'ClusterUpgradeGroup',
        metadata: { name: 'web', namespace },
        spec: { className, targets, rolloutStrategy, ...spec },
      },
    });
  }

  moveByHand(cluster: string, name: string) {
    this.hub.edit('Cluster', namespace, cluster, ({ spec }) =>
      Object.assign(spec?.topology ?? {}, { classRef: { name } }),
    );
  }

  recover(who: string) {
    this.topologies.delete(who);
    this.hub.clusterApi.reevaluate();
  }
}

export async function onV2() {
  const story = new UpgradeStory();
  await story.upgrade('v2');
  await story.wait('3m');
  expect(story.writes.splice(0)).toEqual(EVERY_MOVE);
  return story;
}
