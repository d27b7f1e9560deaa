import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { Loose, Rig } from '../agent/rig.ts';
import { ignoring, type KubeClient } from './kube-client.ts';
import { APPLIED_WORK, WORK } from './objects.ts';

const UNANSWERED = 'Waiting for a resync.';
const REMOVAL_LIMIT_MS = 10_000;

const conditionOf = (work: Loose, type: string) => work.status?.conditions?.find((each: Loose) => each.type === type);

/** Whether Rollwave wrote it, for a rollout in this namespace. */
export const isOfRollout = ({ metadata }: Loose, namespace: string): boolean =>
  metadata.annotations?.['rollwave.dev/rollout']?.startsWith(`${namespace}/`) ?? false;

/** Whether OCM wrote it, for a ManifestWorkReplicaSet in this namespace. */
export const isOfReplicaSet = ({ metadata }: Loose, namespace: string): boolean =>
  metadata.labels?.['work.open-cluster-management.io/manifestworkreplicaset']?.startsWith(`${namespace}.`) ?? false;

export const worksOn = (hub: KubeClient, cluster: string) => hub.list({ ...WORK, metadata: { namespace: cluster } });

/**
 * A label change makes the agent apply a work again, but an apply that changes nothing leaves no trace. So this first
 * spoils the message of the work's `Applied` condition, which the agent sets right at the end of each apply.
 */
export async function applyAgain(hub: KubeClient, work: Loose, until: Rig['until']) {
  const what = `the agent of ${work.metadata.namespace} applies ${work.metadata.name} again`;
  const takesNoApply = (now: Loose) =>
    !now || now.metadata.deletionTimestamp || conditionOf(now, 'Complete')?.status === 'True';
  await until(what, async () => {
    const now = await hub.get(work);
    if (takesNoApply(now)) return true;
    const applied = conditionOf(now, 'Applied');
    if (!applied) return false;
    applied.message = UNANSWERED;
    const { metadata, status } = now;
    const patch = {
      metadata: { resourceVersion: metadata.resourceVersion },
      status: { conditions: status.conditions },
    };
    return hub.call('PATCH', `${await hub.path(work)}/status`, patch).catch(ignoring(404, 409));
  });
  await hub.patch(work, { metadata: { labels: { 'example.com/resync': randomUUID() } } }).catch(ignoring(404));
  await until(what, async () => {
    const now = await hub.get(work);
    return takesNoApply(now) || conditionOf(now, 'Applied').message !== UNANSWERED;
  });
}

/** Lets the agent remove a work. If it cannot, as when it may not delete a kind, the garbage collector takes over. */
export async function removeWork(hub: KubeClient, cluster: KubeClient, work: Loose) {
  await hub.delete(work);
  for (const deadline = Date.now() + REMOVAL_LIMIT_MS; Date.now() < deadline; await delay(200)) {
    if (!(await hub.get(work))) return;
  }
  const release = { metadata: { finalizers: null } };
  await hub.patch(work, release).catch(ignoring(404));
  for (const applied of await cluster.list(APPLIED_WORK)) {
    if (applied.spec.manifestWorkName !== work.metadata.name) continue;
    await cluster.delete(applied);
    await cluster.patch(applied, release).catch(ignoring(404));
  }
}
