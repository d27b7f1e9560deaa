import type { Upgrade } from '../../core/model/spec.ts';
import { isTargeted } from '../../core/ownership/claims.ts';
import { missingClass } from '../../core/upgrades/classes.ts';
import { localClass } from '../../core/upgrades/targets.ts';
import type { Write, WriteOutcome } from '../../ports/hub.ts';
import { type Call, type HubApi, isAbsent, parseAnswer, succeeded } from '../kube/api.ts';
import type { Informer } from '../kube/informer.ts';
import { type HubObject, JSON_PATCH, objectSchema, WRITE_QUERY } from '../kube/objects.ts';
import { type ClusterRecord, classRecord } from './cluster-record.ts';
import type { ApiVersion } from './versions.ts';

export interface ClusterScope {
  api: HubApi;
  version: ApiVersion;
  namespace: string;
  upgrade: Upgrade;
  clusters: Informer<ClusterRecord>;
}

/** A Cluster carries no sequence. The generation stands in for one, so a late patch fails even after a move and back. */
function patchBody(version: ApiVersion, held: ClusterRecord, className: string): string {
  return JSON.stringify([
    { op: 'test', path: '/metadata/uid', value: held.uid },
    { op: 'test', path: '/metadata/generation', value: held.generation },
    { op: 'test', path: version.classPath, value: held.class?.name },
    { op: 'replace', path: version.classPath, value: className },
    ...(held.class?.namespace ? [{ op: 'remove', path: version.classNamespacePath }] : []),
  ]);
}

function learn({ clusters }: ClusterScope, object: HubObject): ClusterRecord | undefined {
  const entry = clusters.cache.entryOf(object);
  if (entry) clusters.cache.learn(entry);
  clusters.notify();
  return entry?.value;
}

/** Gives the outcome for a cluster that needs no patch, or must not get one. */
function withoutPatch(held: ClusterRecord, className: string): WriteOutcome | undefined {
  if (held.deleting) return { kind: 'stale' };
  if (localClass(held) === className) return { kind: 'done' };
  if (!held.class) return { kind: 'refused', reason: 'It has no spec.topology, and so no class to change.' };
  if (held.paused) return { kind: 'refused', reason: 'It is paused, so its class is left alone. Unpause it.' };
  return undefined;
}

/** Makes only one try, because after a lost race the engine must decide whether the move is still wanted. */
export async function moveCluster(scope: ClusterScope, write: Write, className: string): Promise<WriteOutcome> {
  const { api, version, namespace, clusters } = scope;
  const address = { resource: version.clusters, namespace, name: write.cluster };
  const held = clusters.cache.values.get(write.cluster);
  if (!held) return { kind: 'refused', reason: `Cluster ${namespace}/${write.cluster} is no longer on the hub.` };
  const outcome = withoutPatch(held, className);
  if (outcome) return outcome;
  // Its labels have changed since the decision, and another group may have moved it already.
  if (!isTargeted(scope.upgrade, write.cluster, held.labels)) return { kind: 'stale' };
  // The watch may lag, and Cluster API's webhook lets a move to an unusable class through with a warning.
  const clusterClass = await api.get({ resource: version.classes, namespace, name: className });
  const reason = clusterClass ? classRecord(clusterClass).problem : missingClass(namespace, className);
  if (reason) return { kind: 'unavailable', reason };

  const call: Call = {
    ...address,
    verb: 'patch',
    query: WRITE_QUERY,
    contentType: JSON_PATCH,
    body: patchBody(version, held, className),
    allowed: () => write.allowed(),
  };
  const response = await api.send(call);
  if (succeeded(response)) {
    learn(scope, parseAnswer(response.body, objectSchema));
    return { kind: 'done' };
  }
  if (response.status !== 409 && response.status !== 422 && !isAbsent(response)) throw await api.fault(call, response);
  const object = await api.get(address);
  const fresh = object && learn(scope, object);
  // A failed test and the webhook's refusal both give 422. If all that was tested still holds, the webhook refused.
  if (fresh?.uid === held.uid && fresh.generation === held.generation) throw await api.fault(call, response);
  return { kind: fresh && localClass(fresh) === className ? 'done' : 'stale' };
}
