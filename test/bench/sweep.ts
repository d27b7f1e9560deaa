import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { digestOf } from '../../src/core/base/digest.ts';
import { deliveryLine } from '../../src/core/model/sequence.ts';
import { MARK } from '../../src/hub/works/marks.ts';
import { figure, heading, seconds } from './figures.ts';
import type { SweepOrder, SweepResult } from './sweeper.ts';

/** Lambda gives Node about this much heap in a function of 512 MB. */
const LAMBDA_HEAP = ['--max-old-space-size=461', '--max-semi-space-size=25'];
const REVISION = '0123456789abcdef0123';
const clusterName = (at: number) => `cluster-${String(at).padStart(5, '0')}`;
const owner = (manager: string, fields: string[]) => ({
  manager,
  operation: 'Update',
  apiVersion: 'work.open-cluster-management.io/v1',
  time: '2027-01-04T09:00:00Z',
  fieldsType: 'FieldsV1',
  fieldsV1: Object.fromEntries(fields.map((field) => [`f:${field}`, { '.': {} }])),
});

/** The metadata of one work, at about the size that a real hub gives it. The very last one has been edited. */
function workAt(at: number, rollouts: number, total: number) {
  const name = `app-${String(at % rollouts).padStart(4, '0')}`;
  const annotations = {
    [MARK.rollout]: `apps/${name}`,
    [MARK.revision]: REVISION,
    [MARK.sequence]: '1.1',
    [MARK.commit]: REVISION.repeat(2),
    [MARK.generation]: '1',
    [MARK.spec]: REVISION,
    [MARK.shape]: REVISION,
  };
  const metadata = {
    name: `apps.${name}`,
    namespace: clusterName(Math.floor(at / rollouts)),
    uid: `00000000-0000-0000-0000-${String(at).padStart(12, '0')}`,
    resourceVersion: String(at + 1),
    generation: at === total - 1 ? 2 : 1,
    labels: { [MARK.rollout]: `apps.${name}`, [MARK.revision]: REVISION },
    annotations,
    finalizers: ['cluster.open-cluster-management.io/manifest-work-cleanup'],
    managedFields: [owner('rollwave', Object.keys(annotations)), owner('work', ['conditions', 'resourceStatus'])],
  };
  return { kind: 'PartialObjectMetadata', apiVersion: 'meta.k8s.io/v1', metadata };
}

/** No etcd holds this many works, so the pages are made up as they are asked for. */
async function sweepOf(rollouts: number, clusters: number) {
  const total = rollouts * clusters;
  let bytes = 0;
  const server = createServer((request, response) => {
    const query = new URL(request.url ?? '', 'http://hub').searchParams;
    const from = Number(query.get('continue'));
    const length = Math.min(Number(query.get('limit')), total - from);
    const items = Array.from({ length }, (_, at) => workAt(from + at, rollouts, total));
    const next = from + length < total ? String(from + length) : '';
    const body = JSON.stringify({ metadata: { resourceVersion: String(total), continue: next }, items });
    bytes += body.length;
    response.end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const lines = Array.from({ length: clusters }, (_, at) =>
    deliveryLine({ cluster: clusterName(at), sequence: [1, 1] }),
  );
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const order: SweepOrder = { url, rollouts, digest: String(digestOf(lines)) };
  const child = fork(new URL('./sweeper.ts', import.meta.url), [JSON.stringify(order)], {
    execArgv: [...process.execArgv, ...LAMBDA_HEAP],
  });
  const [result] = (await once(child, 'message')) as [SweepResult];
  server.close();
  if (result.woken.length !== 1)
    throw new Error(`The sweep woke ${result.woken.length} rollouts, and not the edited one.`);
  figure(
    `${rollouts} rollouts x ${clusters} clusters, ${(bytes / 1e6).toFixed(0)} MB`,
    `peak ${result.megabytes.toFixed(0)} MB, ${result.ticks} ticks of at most ${seconds(result.longestMs)}, ${seconds(result.cpuMs)} of CPU`,
  );
}

export async function benchSweep() {
  heading('The drift sweep, in a process of its own (limits: 512 MB, 55 s a tick)');
  await sweepOf(40, 500);
  await sweepOf(300, 2_000);
  await sweepOf(1_000, 4_000);
}
