import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import type { Clock } from '../ports/system.ts';
import type { Fleet } from './fleet.ts';
import type { DelayMs } from './hub/delays.ts';
import type { Kind } from './hub/objects.ts';
import { SandboxHub } from './hub/sandbox-hub.ts';

const SNAPSHOT_DELAY_MS = 100;

export interface SimulatedHub {
  hub: SandboxHub;
  kubeconfig: string;
  close(): Promise<void>;
}

/** A restored hub loses the clusters that the fleet no longer has. Its Cluster API clusters keep the class they reached. */
function populate(hub: SandboxHub, { managed, classes, clusters }: Fleet): void {
  const prune = (kind: Kind, wanted: { namespace?: string; name: string }[]): void => {
    for (const { namespace, name } of hub.list(kind).map(({ metadata }) => metadata))
      if (!wanted.some((each) => each.namespace === namespace && each.name === name)) hub.delete(kind, namespace, name);
  };
  prune('ManagedCluster', managed);
  prune('Cluster', clusters);
  prune('ClusterClass', classes);
  for (const { name, labels, claims = {} } of managed) {
    hub.addCluster(name, labels);
    hub.setClaims(name, claims);
  }
  for (const each of classes) hub.clusterApi.addClass(each);
  for (const each of clusters) hub.clusterApi.addCluster(each);
}

/** With `stateFile`, the hub keeps a snapshot there and starts from it. */
export async function startSimulatedHub(options: {
  clock: Clock;
  fleet: Fleet;
  agentDelayMs?: DelayMs;
  stateFile?: string;
}): Promise<SimulatedHub> {
  const { clock, fleet, agentDelayMs, stateFile } = options;
  const snapshot = stateFile && existsSync(stateFile) ? readFileSync(stateFile, 'utf8') : undefined;
  const hub = new SandboxHub({ clock, agentDelayMs, snapshot });
  populate(hub, fleet);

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
  return {
    hub,
    kubeconfig: server.kubeconfig,
    async close(): Promise<void> {
      hub.close();
      await server.close();
      unsubscribe();
      save();
    },
  };
}
