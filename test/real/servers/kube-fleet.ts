import pLimit from 'p-limit';
import { HubApi } from '../../../src/hub/kube/api.ts';
import { Informer } from '../../../src/hub/kube/informer.ts';
import { ACCEPT_METADATA, type HubObject, pathOf } from '../../../src/hub/kube/objects.ts';
import type { Transport } from '../../../src/hub/kube/transport.ts';
import { WORKS } from '../../../src/hub/works/resources.ts';
import { systemClock } from '../../../src/ports/system-clock.ts';
import { agentStatus, type Behaviour, defaultBehaviour } from '../../../src/sandbox/hub/agent-status.ts';
import { decisionsFor, type GroupDraft } from '../../../src/sandbox/hub/decisions.ts';
import type { HubAdmin } from './kube-admin.ts';

/** `count` clusters named `<prefix>-00001` and so on, in `waves` even groups. The first group is named canary. */
export function evenGroups(prefix: string, count: number, waves: number): GroupDraft[] {
  const names = Array.from({ length: count }, (_, index) => `${prefix}-${String(index + 1).padStart(5, '0')}`);
  const edge = (wave: number) => Math.round((wave * count) / waves);
  return Array.from({ length: waves }, (_, wave) => ({
    name: wave === 0 ? 'canary' : '',
    clusters: names.slice(edge(wave), edge(wave + 1)),
  }));
}

export interface Fleet {
  /** The Placement's. It is created if missing; the clusters must be new. */
  namespace: string;
  placement: string;
  groups: readonly GroupDraft[];
}

/** Creates the clusters with their namespaces, and a Placement that has already selected them in these groups. */
export async function seedFleet(admin: HubAdmin, { namespace, placement, groups }: Fleet) {
  if (!(await admin.get('Namespace', undefined, namespace)))
    await admin.create({ kind: 'Namespace', metadata: { name: namespace } });
  const clusters = groups.flatMap((group) => group.clusters.map((name) => ({ name, labels: { group: group.name } })));
  await pLimit(16).map(clusters, async (metadata) => {
    await admin.create({ kind: 'Namespace', metadata: { name: metadata.name } });
    await admin.create({ kind: 'ManagedCluster', metadata, spec: { hubAcceptsClient: true } });
  });
  const metadata = { namespace, name: placement };
  const { decisions, status } = decisionsFor(metadata, groups, Date.now());
  for (const decision of decisions) await admin.create(decision);
  await admin.create({ kind: 'Placement', metadata, spec: {}, status });
}

/** Answers each generation of every work at once, with one status patch. `stop` throws if an answer was refused. */
export async function startAgent(
  transport: Transport,
  behaviour: (cluster: string, work: HubObject) => Behaviour = defaultBehaviour,
) {
  const api = new HubApi(transport, systemClock);
  const answered = new Map<string, number>();
  const limit = pLimit(16);
  const faults: unknown[] = [];
  let stopped = false;

  const answer = (work: HubObject) => {
    const { uid, generation, namespace = '', name } = work.metadata;
    if (answered.get(uid) === generation) return undefined;
    answered.set(uid, generation);
    const mood = behaviour(namespace, work);
    if (mood === 'silent') return undefined;
    const body = JSON.stringify({ status: agentStatus(work, mood, Date.now()) });
    limit(async () => {
      if (stopped) return;
      const path = `${pathOf({ resource: WORKS, namespace, name })}/status`;
      const headers = { 'content-type': 'application/merge-patch+json', accept: ACCEPT_METADATA };
      const response = await transport.request({ method: 'PATCH', path, headers, body });
      if (response.status !== 200 && response.status !== 404) throw new Error(response.body);
    }).catch((error) => faults.push(error));
    return undefined;
  };

  const works = {
    resource: WORKS,
    firstPageItems: 10,
    key: ({ uid }: HubObject['metadata']) => uid,
    project: answer,
    same: () => true,
  };
  const informer = new Informer({ api, clock: systemClock, log: console }, works, () => undefined);
  await informer.sync();
  const stop = () => {
    stopped = true;
    informer.close();
    if (faults.length > 0) throw new AggregateError(faults, 'The agent could not answer.');
  };
  if (!informer.problem) return { stop };
  const { problem } = informer;
  stop();
  throw new Error(problem);
}
