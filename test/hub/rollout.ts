import { onTestFinished } from 'vitest';
import type { JsonObject } from '../../src/core/base/json.ts';
import type { FleetView } from '../../src/core/model/observation.ts';
import type { Revision, WorksContent } from '../../src/core/model/revision.ts';
import type { Sequence } from '../../src/core/model/sequence.ts';
import type { RolloutSpec } from '../../src/core/model/spec.ts';
import type { Hub } from '../../src/ports/hub.ts';

export const quietLog = { info() {}, warn() {}, error() {} };

export function revisionOf(tag: string, extra: JsonObject = {}): Revision & { content: WorksContent } {
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web', namespace: 'shop' },
    spec: { template: { spec: { containers: [{ image: `web:${tag}` }] } } },
  };
  const resourceIdentifier = { group: 'apps', resource: 'deployments', namespace: 'shop', name: 'web' };
  const conditionRules = ['Progressing', 'Degraded'].map((condition) => ({
    condition,
    type: 'CEL',
    celExpressions: ['false'],
  }));
  const spec = {
    workload: { manifests: [deployment] },
    manifestConfigs: [{ resourceIdentifier, conditionRules }],
    ...extra,
  };
  return { hash: tag, content: { target: 'works', parts: [{ name: '', spec }] } };
}

/** Steps in the order given, each with the ConfigMaps that it lists as `name` or `name=value`. */
export function stepsOf(hash: string, steps: Record<string, string[]>): Revision & { content: WorksContent } {
  const names = Object.keys(steps);
  const parts = names.map((step, index) => {
    const manifests = steps[step].map((entry) => {
      const [name, value = 'same'] = entry.split('=');
      return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'shop' }, data: { value } };
    });
    return { name: step, spec: { workload: { manifests } }, dependsOn: names.slice(Math.max(0, index - 1), index) };
  });
  return { hash, content: { target: 'works', parts } };
}

/** Opens the target of a rollout whose Placement is named `fleet`, until the test ends. */
export function openRollout(hub: Hub, namespace: string, name = 'web', placementHashes = {}) {
  const spec = { namespace, name, placements: [{ name: 'fleet', strategy: {} }] } as RolloutSpec;
  let changes = 0;
  let wake = () => {};
  const onChange = () => {
    changes++;
    wake();
  };
  const target = hub.open({ spec, placementHashes, onChange });
  onTestFinished(() => target.close());
  const view = () => {
    const observation = target.observe();
    if (!observation.reachable) throw new Error(observation.reason);
    return observation;
  };
  return {
    target,
    view,
    changes: () => changes,
    write: (cluster: string, sequence: Sequence, revision: Revision, allowed = () => true) =>
      target.write({ cluster, sequence, revision, commit: 'c0ffee', allowed }),
    remove: (cluster: string, sequence: Sequence, allowed = () => true) =>
      target.remove({ cluster, sequence, allowed }),
    /** Looks again only on `onChange`, so it also proves that the change was announced. */
    async until(holds: (view: FleetView) => unknown) {
      while (!holds(view())) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
    },
  };
}
