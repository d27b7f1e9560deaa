import type { TestProject } from 'vitest/node';
import type { ClusterName } from '../agent/rig.ts';
import { startApiServer, startEtcd } from '../real/servers/control-plane.ts';
import { withProcesses } from '../real/servers/processes.ts';
import { startHub } from './fleet/hub.ts';
import { startManagedCluster } from './fleet/managed-cluster.ts';
import { requireOcm, requireOnlyLoopback } from './requirements.ts';

declare module 'vitest' {
  interface ProvidedContext {
    ocm: {
      /** `1.1`, or missing for a later one. */
      version?: string;
      hub: Awaited<ReturnType<typeof startHub>>;
      clusters: Record<ClusterName, Awaited<ReturnType<typeof startManagedCluster>>>;
    };
  }
}

/** Real add-ons ask for privileged pods, and a long run makes more Services than a small range holds. */
const API_FLAGS = { 'allow-privileged': true, 'service-cluster-ip-range': '10.96.0.0/16' };

export default async function setup(project: TestProject) {
  const ocm = requireOcm();
  requireOnlyLoopback();
  const began = Date.now();
  const { fleet, stop } = await withProcesses(async (processes) => {
    const etcd = await startEtcd(processes, { 'unsafe-no-fsync': true });
    const [hubServer, ...servers] = await Promise.all(
      ['hub', 'canary', 'production'].map((name) => startApiServer(processes, name, etcd, API_FLAGS)),
    );
    const hub = await startHub(processes, ocm, hubServer);
    const [canary, production] = await Promise.all(
      servers.map((server) => startManagedCluster(processes, ocm, hubServer, server)),
    );
    return { fleet: { version: ocm.version, hub, clusters: { canary, production } } };
  }, process.env.OCM_LOG_DIR);
  console.log(`The hub and its two clusters started in ${Math.round((Date.now() - began) / 1000)} s.`);
  project.provide('ocm', fleet);
  return stop;
}
