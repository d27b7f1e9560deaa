import { expect, inject, it, onTestFinished } from 'vitest';
import type { JsonObject } from '../../src/core/base/json.ts';
import type { Revision } from '../../src/core/model/revision.ts';
import { createHub } from '../../src/hub/hub.ts';
import { httpTransport, loadKubeconfig } from '../../src/hub/kube/http-transport.ts';
import { systemClock } from '../../src/ports/system-clock.ts';
import { quietLog } from '../hub/rollout.ts';
import { specOf } from '../requests/desk.ts';
import { deployment, placement } from '../support/config-files.ts';
import { kubeAdmin } from './servers/kube-admin.ts';
import { seedFleet } from './servers/kube-fleet.ts';

it('gets a strict verdict from a dry run, also for a name that is taken, and stores nothing', async () => {
  const transport = httpTransport(loadKubeconfig({ file: inject('hub').kubeconfigFile }));
  const admin = kubeAdmin(inject('hub').adminKubeconfig);
  onTestFinished(transport.close);
  onTestFinished(admin.close);
  const namespace = 'preview';
  await seedFleet(admin, { namespace, placement: 'stores', groups: [] });
  const { planQueries } = createHub({ transport, clock: systemClock, log: quietLog });
  const spec = specOf('preview/web');
  const revision = (more: JsonObject): Revision => ({
    hash: 'a'.repeat(20),
    content: { target: 'works', parts: [{ name: '', spec: { workload: { manifests: [deployment('v1')] }, ...more } }] },
  });
  expect(await planQueries.dryRunWorks(spec, revision({}), namespace)).toBeUndefined();
  expect(await planQueries.dryRunWorks(spec, revision({ mistyped: true }), namespace)).toContain('mistyped');
  expect(await admin.get('ManifestWork', namespace, 'preview.web')).toBeUndefined();

  const taken = (spec: JsonObject) => {
    const metadata = { namespace, name: 'stores' };
    return { ...metadata, file: '', line: 1, hash: '', object: { ...placement([]), metadata, spec } as JsonObject };
  };
  expect(await planQueries.dryRunPlacement(taken({ numberOfClusters: 1 }))).toBeUndefined();
  expect(await planQueries.dryRunPlacement(taken({ numberOfClusters: 'many' }))).toContain('numberOfClusters');
  expect((await admin.get('Placement', namespace, 'stores')).spec).not.toHaveProperty('numberOfClusters');
  expect(await planQueries.hasReplicaSet(spec)).toBe(false);
});
