import { afterAll, expect, inject, it, onTestFinished } from 'vitest';
import { createHub } from '../../src/hub/hub.ts';
import { httpTransport, loadKubeconfig } from '../../src/hub/kube/http-transport.ts';
import { systemClock } from '../../src/ports/system-clock.ts';
import { hubContract } from '../hub/contract.ts';
import { openRollout, quietLog, revisionOf } from '../hub/rollout.ts';
import { kubeAdmin } from './servers/kube-admin.ts';
import { evenGroups, seedFleet, startAgent } from './servers/kube-fleet.ts';

const kubeconfig = loadKubeconfig({ file: inject('hub').kubeconfigFile });
const transport = httpTransport(kubeconfig);
const admin = kubeAdmin(inject('hub').adminKubeconfig);

afterAll(() => {
  transport.close();
  admin.close();
});

hubContract(() => ({ transport, admin }));

it("follows an agent's answers", async () => {
  await seedFleet(admin, { namespace: 'answers', placement: 'fleet', groups: evenGroups('answers', 1, 1) });
  onTestFinished((await startAgent(admin.transport)).stop);
  const rollout = openRollout(createHub({ transport, clock: systemClock, log: quietLog }), 'answers');
  await rollout.target.refresh();
  await rollout.write('answers-00001', [1, 1], revisionOf('bad'));
  await rollout.until(({ deliveries }) => deliveries.get('answers-00001')?.health.state === 'failed');
  expect(rollout.view().deliveries.get('answers-00001')?.health).toMatchObject({ code: 'Degraded' });
});

it('names the permission that an account without the role lacks', async () => {
  const accounts = '/api/v1/namespaces/rollwave/serviceaccounts';
  await admin.call('POST', accounts, { metadata: { name: 'unbound' } });
  const { status } = await admin.call<{ status: { token: string } }>('POST', `${accounts}/unbound/token`, { spec: {} });
  const unbound = httpTransport(kubeconfig, { token: async () => status.token });
  onTestFinished(unbound.close);
  const rollout = openRollout(createHub({ transport: unbound, clock: systemClock, log: quietLog }), 'rollwave');
  expect(await rollout.write('rollwave', [1, 1], revisionOf('v1'))).toEqual({
    kind: 'unavailable',
    reason: expect.stringContaining('no permission to create manifestworks'),
  });
});
