import { setTimeout as delay } from 'node:timers/promises';
import type { Loose } from '../../agent/rig.ts';
import { ignoring, type KubeClient } from '../kube-client.ts';
import { ref } from '../objects.ts';
import { podStatus } from './pod-status.ts';

const NODES = ['node-1', 'node-2'];
const ATTEMPTS = 5;

/** A DaemonSet names each pod's node in its affinity. */
function nodeFor({ spec }: Loose): string {
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return terms?.[0]?.matchFields?.[0]?.values?.[0] ?? NODES[0];
}

/** Takes the pod one step on. The change that this makes brings the next. */
async function tend(cluster: KubeClient, pod: Loose) {
  const { name, uid, resourceVersion, generation, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
  const path = await cluster.path(pod);
  const ended = ['Succeeded', 'Failed'].includes(pod.status.phase);
  if (deletionTimestamp) {
    if (deletionGracePeriodSeconds)
      await cluster.call('DELETE', path, { gracePeriodSeconds: 0, preconditions: { uid } });
  } else if (!pod.spec.nodeName) {
    const target = { kind: 'Node', name: nodeFor(pod) };
    await cluster.call('POST', `${path}/binding`, {
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { name, uid },
      target,
    });
  } else if (!ended && pod.status.observedGeneration !== generation) {
    await cluster.call('PATCH', `${path}/status`, { metadata: { resourceVersion }, status: podStatus(pod) });
  }
}

/** Stands in for the scheduler and the kubelets of two nodes, until the client is closed. No container runs. */
export async function startNodes(cluster: KubeClient) {
  for (const name of NODES) {
    const labels = { 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
    const node = { ...ref('v1', 'Node', name), metadata: { name, labels } };
    await cluster.create({ ...node, status: { conditions: [{ type: 'Ready', status: 'True' }] } });
    // Admission taints every new node as not ready.
    await cluster.patch(node, { spec: { taints: null } });
  }
  await cluster.watch({ apiVersion: 'v1', kind: 'Pod' }, async (pod, deleted) => {
    for (let attempt = 1; !deleted && attempt <= ATTEMPTS; attempt += 1) {
      try {
        // A pod that is gone needs nothing, and one that has changed comes by again.
        return await tend(cluster, pod).catch(ignoring(404, 409));
      } catch (error) {
        if (attempt === ATTEMPTS) console.error(`The stand-in kubelet gave up on a pod: ${error}`);
        else await delay(1_000, undefined, { ref: false });
      }
    }
  });
}
