// The floor: the same writes, 32 at a time, waiting on a watch for each wave, with no state, fence or checks.
// It is a process of its own, as the other contenders are.
import pLimit from 'p-limit';
import { HubApi } from '../../src/hub/kube/api.ts';
import { httpTransport, loadKubeconfig } from '../../src/hub/kube/http-transport.ts';
import { Informer } from '../../src/hub/kube/informer.ts';
import { ACCEPT_METADATA, type HubObject, JSON_PATCH, pathOf } from '../../src/hub/kube/objects.ts';
import { WORKS } from '../../src/hub/works/resources.ts';
import { systemClock } from '../../src/ports/system-clock.ts';
import { workSpec } from './workload.ts';

export interface FloorOrder {
  tag: string;
  generation: number;
  kilobytes: number;
  waves: readonly (readonly string[])[];
}

const [file = '', name = ''] = process.argv.slice(2);
const transport = httpTransport(loadKubeconfig({ file }), { timeoutMs: 120_000 });
let awaited = { generation: 0, clusters: new Set<string>(), done() {} };

function project({ metadata, status }: HubObject) {
  const answered = (status as { conditions?: { observedGeneration?: number }[] })?.conditions?.[0]?.observedGeneration;
  if (answered === awaited.generation) awaited.clusters.delete(metadata.namespace ?? '');
  if (awaited.clusters.size === 0) awaited.done();
  return undefined;
}

async function write(namespace: string, spec: string, generation: number) {
  const metadata = JSON.stringify({ name, labels: { floor: name } });
  const { status, body } = await transport.request(
    generation === 1
      ? {
          method: 'POST',
          path: pathOf({ resource: WORKS, namespace }),
          headers: { 'content-type': 'application/json', accept: ACCEPT_METADATA },
          body: `{"apiVersion":"${WORKS.group}/v1","kind":"ManifestWork","metadata":${metadata},"spec":${spec}}`,
        }
      : {
          method: 'PATCH',
          path: pathOf({ resource: WORKS, namespace, name }),
          headers: { 'content-type': JSON_PATCH, accept: ACCEPT_METADATA },
          body: `[{"op":"replace","path":"/spec","value":${spec}}]`,
        },
  );
  if (status >= 300) throw new Error(body);
}

const context = { api: new HubApi(transport, systemClock), clock: systemClock, log: console };
const works = { resource: WORKS, query: { labelSelector: `floor=${name}` }, key: () => '', project, same: () => true };
await new Informer(context, works, () => undefined).sync();

process.on('message', async ({ tag, generation, kilobytes, waves }: FloorOrder) => {
  const spec = JSON.stringify(workSpec(tag, kilobytes));
  for (const wave of waves) {
    const answered = new Promise<void>((done) => {
      awaited = { generation, clusters: new Set(wave), done };
    });
    await Promise.all([answered, pLimit(32).map(wave, (cluster) => write(cluster, spec, generation))]);
  }
  process.send?.('done');
});
process.send?.('ready');
