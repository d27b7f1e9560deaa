import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../ports/system.ts';
import { behaviourOf } from './failures.ts';
import type { Fleet } from './fleet.ts';
import type { AgentBehaviour } from './hub/agents.ts';
import { NO_CLUSTER_SETS } from './hub/cluster-sets.ts';
import type { DelayMs } from './hub/delays.ts';
import type { Kind, StoredObject } from './hub/objects.ts';
import { SandboxHub } from './hub/sandbox-hub.ts';
import { keyOf } from './hub/store.ts';

const SNAPSHOT_DELAY_MS = 100;

export interface SimulatedHub {
  hub: SandboxHub;
  kubeconfig: string;
  /** Makes the hub and its agents follow a changed fleet at once, also for the works that are already applied. */
  setFleet(fleet: Fleet): void;
  close(): Promise<void>;
}

/**
 * A restored hub loses the clusters that the fleet no longer has. A Cluster API cluster keeps the class that it has
 * reached, unless the fleet gives it another than it did `before`.
 */
function populate(hub: SandboxHub, fleet: Fleet, before: Fleet): void {
  const { managed, classes, clusters, sets = NO_CLUSTER_SETS, statuses = [] } = fleet;
  const key = ({ namespace, name }: { namespace?: string; name: string }): string => keyOf(namespace, name);
  const unwanted = (kind: Kind, wanted: { namespace?: string; name: string }[]): StoredObject[] => {
    const keys = new Set(wanted.map(key));
    return hub.list(kind).filter(({ metadata }) => !keys.has(key(metadata)));
  };
  const earlier = new Map(before.clusters.map((each) => [key(each), each.classRef]));
  const unmoved = clusters.filter((each) => isDeepStrictEqual(each.classRef, earlier.get(key(each))));
  // A read makes the hub schedule, so all reads come first: no decision shows half of an edit.
  const gone = [unwanted('ManagedCluster', managed), unwanted('Cluster', unmoved), unwanted('ClusterClass', classes)];
  for (const { kind, metadata } of gone.flat()) hub.delete(kind, metadata.namespace, metadata.name);
  for (const { name, labels, annotations, claims = {}, spec, status, offline = false } of managed) {
    const clusterClaims = Object.entries(claims).map(([claim, value]) => ({ name: claim, value }));
    const metadata = { name, labels, annotations };
    hub.putCluster({ kind: 'ManagedCluster', metadata, spec, status: { ...status, clusterClaims } }, offline);
  }
  hub.setClusterSets(sets);
  hub.setStatuses(statuses);
  for (const each of classes) hub.clusterApi.addClass(each);
  for (const each of clusters) hub.clusterApi.addCluster(each);
}

function behaviourIn({ managed, statuses = [] }: Fleet): AgentBehaviour {
  const members = new Map(managed.map((member) => [member.name, member]));
  return (cluster, work) => {
    const { offline, fail } = members.get(cluster) ?? {};
    return offline ? 'silent' : behaviourOf(work, fail, statuses);
  };
}

/** With `stateFile`, the hub keeps a snapshot there and starts from it. */
export async function startSimulatedHub(options: {
  clock: Clock;
  fleet: Fleet;
  agentDelayMs?: DelayMs;
  stateFile?: string;
  /** The hub writes its kubeconfig there, for `rollwave plan`. */
  kubeconfigFile?: string;
  warn?: (message: string) => void;
}): Promise<SimulatedHub> {
  const { clock, agentDelayMs, stateFile, warn } = options;
  let { fleet } = options;
  const snapshot = stateFile && existsSync(stateFile) ? readFileSync(stateFile, 'utf8') : undefined;
  const { statuses = [] } = fleet;
  const hub = new SandboxHub({ clock, agentDelayMs, snapshot, statuses, warn, behaviour: behaviourIn(fleet) });
  const setFleet = (next: Fleet): void => {
    hub.behaviour = behaviourIn(next);
    populate(hub, next, fleet);
    fleet = next;
    hub.reevaluate();
  };
  setFleet(fleet);

  // After a kill the snapshot may be older than the table. That does no harm: the missing writes are made again.
  let timer: NodeJS.Timeout | undefined;
  const save = (): void => {
    clearTimeout(timer);
    timer = undefined;
    if (!stateFile) return;
    writeFileSync(`${stateFile}.new`, hub.snapshot());
    renameSync(`${stateFile}.new`, stateFile);
  };
  const unsubscribe = hub.onChange(() => {
    if (stateFile) timer ??= setTimeout(save, SNAPSHOT_DELAY_MS);
  });
  const server = await hub.listen();
  if (options.kubeconfigFile) writeFileSync(options.kubeconfigFile, server.kubeconfig, { mode: 0o600 });
  return {
    hub,
    kubeconfig: server.kubeconfig,
    setFleet,
    async close(): Promise<void> {
      hub.close();
      await server.close();
      unsubscribe();
      save();
    },
  };
}
