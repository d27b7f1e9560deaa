import type { JsonObject } from '../../src/core/base/json.ts';
import { identifyManifest } from '../../src/core/works/manifest.ts';
import { deliverCommand } from '../../src/pipeline/commands/deliver.ts';
import type { SandboxHub } from '../../src/sandbox/hub/sandbox-hub.ts';
import { Story } from '../support/story.ts';
import type { Cluster, ClusterName, Loose, Rig } from './rig.ts';
import { reasonsOf } from './shop.ts';

const CLUSTERS: ClusterName[] = ['canary', 'production'];
export const TWO_CLUSTERS = { groups: { canary: ['canary'], production: ['production'] }, strategy: {} };
const REPLICA_SET_LABEL = 'work.open-cluster-management.io/manifestworkreplicaset';

function merged(base: Loose, patch: Loose): Loose {
  if (typeof patch !== 'object' || patch === null || Array.isArray(patch)) return patch;
  const entries = Object.entries({ ...base, ...patch }).filter(([key]) => patch[key] !== null);
  return Object.fromEntries(entries.map(([key, value]) => [key, key in patch ? merged(base?.[key], value) : value]));
}

function clusterOf(hub: SandboxHub, name: ClusterName): Cluster {
  const cluster = hub.cluster(name);
  cluster.strict = true;
  const idOf = (ref: Loose) => cluster.identify(ref) ?? identifyManifest(ref);
  const recordings: [Loose, Loose[]][] = [];
  cluster.onChange = (id, object) => {
    for (const [ref, versions] of recordings)
      if (JSON.stringify(idOf(ref)) === JSON.stringify(id)) versions.push(object);
  };
  const write = async (ref: Loose, object: JsonObject, manager: string) => {
    cluster.write(idOf(ref), object, (fields) => fields.update(object, manager));
    hub.reevaluate(name);
  };
  const patch: Cluster['patch'] = (ref, changes, manager = 'kubectl-edit') =>
    write(ref, merged(cluster.find(idOf(ref))?.fields.object, changes), manager);
  return {
    get: async (ref) => cluster.read(idOf(ref)),
    patch,
    scale: (ref, replicas) => patch(ref, { spec: { replicas } }, 'autoscaler'),
    create: (manifest: Loose) => write(manifest, manifest, 'kubectl-create'),
    async setStatus(ref, status) {
      Object.assign(cluster.find(idOf(ref)) ?? {}, { status });
      hub.reevaluate(name);
    },
    async delete(ref) {
      cluster.delete(idOf(ref));
      hub.reevaluate(name);
    },
    async record(ref) {
      const versions = [cluster.read(idOf(ref))].filter(Boolean);
      recordings.push([ref, versions]);
      return versions;
    },
  };
}

/** The whole pipeline on virtual time, with the sandbox's agents held to a klusterlet's rights. */
export function sandboxRig(story = new Story(TWO_CLUSTERS)): Rig & { story: Story } {
  const { hub } = story;
  const isOfSet = ({ metadata }: Loose) => !!metadata.labels?.[REPLICA_SET_LABEL];
  let commands = 0;
  const rig: Rig & { story: Story } = {
    story,
    name: 'shop',
    hubNamespace: 'apps',
    canary: clusterOf(hub, 'canary'),
    production: clusterOf(hub, 'production'),
    merge: async (files) => (await story.merge(files)).commit,
    view: (rollout) => story.view(`apps/${rollout}`).catch(() => undefined),
    wait: (ms) => story.wait(`${ms}ms`),
    works: async (cluster) => hub.list('ManifestWork', cluster).filter((work) => !isOfSet(work)),
    resync: async () => hub.resync(),
    setOffline: async (cluster, offline) => hub.setOffline(cluster, offline),

    async command(rollout, action, argument) {
      const id = `command-${++commands}`;
      const actor = { login: 'on-call', via: 'cli' as const, canWrite: true, teams: [] };
      const run = (await rig.view(rollout))?.run?.number;
      await deliverCommand(story.portsFor({ name: 'api', killed: false }), `apps/${rollout}`, {
        id,
        action,
        argument,
        actor,
        run,
      });
      const { command, message } = await rig.until(`${action} is answered`, async () =>
        (await rig.view(rollout))?.events.find((event) => event.command?.id === id),
      );
      if (!command?.accepted) throw new Error(`Rollwave refused ${action}: ${message}`);
    },

    async until(what, look, timeoutMs = 180_000) {
      for (const deadline = story.clock.now() + timeoutMs; story.clock.now() < deadline; await rig.wait(500)) {
        const seen = await look();
        if (seen) return seen;
      }
      const run = (await rig.view('web'))?.run;
      throw new Error(`Waited in vain until ${what}.\n${run?.message}\n${reasonsOf(run)}`);
    },

    async createReplicaSet({ metadata: { name }, spec }: Loose) {
      const labels = { [REPLICA_SET_LABEL]: `apps.${name}` };
      for (const namespace of CLUSTERS)
        hub.create({
          kind: 'ManifestWork',
          metadata: { namespace, name: `${name}-x7k2p`, labels },
          spec: JSON.parse(JSON.stringify(spec.manifestWorkTemplate)),
        });
    },

    async deleteReplicaSet(name) {
      for (const cluster of CLUSTERS) hub.delete('ManifestWork', cluster, `${name}-x7k2p`);
    },
  };
  return rig;
}
