import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { inject, type TestContext } from 'vitest';
import type { Tuning } from '../../src/ports/tuning.ts';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import type { ClusterName, Loose, Rig } from '../agent/rig.ts';
import { gitIn } from '../github/stand-in.ts';
import { asFiles } from '../support/config-files.ts';
import { rollwave as runCli } from '../support/process.ts';
import { markAvailable } from './fleet/availability.ts';
import { KubeClient } from './kube-client.ts';
import { clusterSetBinding, namespace, REPLICA_SET } from './objects.ts';
import { describeState, readView, sendCommand, startRollwave } from './rollwave.ts';
import { applyAgain, isOfReplicaSet, isOfRollout, removeWork, worksOn } from './works.ts';

const CLUSTERS: ClusterName[] = ['canary', 'production'];
const POLL_MS = 250;

let lastSetGone: Promise<void> = Promise.resolve();

export interface RigOptions {
  /** How long a failing cluster counts as progressing. The default is 5 s. */
  graceMs?: number;
  /** For today's code only. */
  tuning?: Partial<Tuning>;
  /** A commit of Rollwave to run until `upgrade`. */
  release?: string;
  /** False leaves the hub namespace without its ManagedClusterSetBinding. */
  bound?: boolean;
  /** Config documents that name no namespace are in the test's own. */
  defaultNamespace?: boolean;
  /** This file registers plugins. */
  extensionsFile?: string;
}

export interface OcmRig extends Rig {
  /** As an administrator, like the two clusters. */
  hub: KubeClient;
  canary: KubeClient;
  production: KubeClient;
  /** Today's code, with its ports and its GitHub. Throws while an earlier release runs. */
  readonly sandbox: Sandbox;
  /** What `rollwave plan` prints for these files on a branch, given the hub and the running Rollwave. */
  plan(files: Parameters<Rig['merge']>[0]): Promise<{ code: number; text: string }>;
  /** Stops Rollwave, and starts today's code on the same repo and state. */
  upgrade(): Promise<void>;
  /** The works that OCM's controller has made for this test's ManifestWorkReplicaSets. */
  replicaSetWorks(cluster: ClusterName): Promise<Loose[]>;
}

/** One Rollwave, config repo and hub namespace on the shared fleet. All of it is removed when the test ends. */
export async function startRig(
  { onTestFinished, signal }: Pick<TestContext, 'onTestFinished' | 'signal'>,
  { graceMs = 5_000, tuning, release, bound = true, defaultNamespace, extensionsFile }: RigOptions = {},
): Promise<OcmRig> {
  const fleet = inject('ocm');
  const name = `t${randomBytes(4).toString('hex')}`;
  const hubNamespace = `apps-${name}`;
  const hub = new KubeClient(fleet.hub.adminKubeconfig);
  const [canary, production] = CLUSTERS.map((cluster) => new KubeClient(fleet.clusters[cluster].adminKubeconfig));
  const offlineClusters = new Set<ClusterName>();
  const repo = await scratchRepo();
  const stateDir = await mkdtemp(join(tmpdir(), 'rollwave-state-'));
  const settings = {
    repoDir: repo.dir,
    stateDir,
    kubeconfigFile: fleet.hub.kubeconfigFile,
    graceMs,
    tuning: { ...tuning, ...(defaultNamespace && { namespace: hubNamespace }) },
    extensionsFile,
  };
  let rollwave = await startRollwave(settings, release);

  const worksBy =
    (...tests: (typeof isOfRollout)[]) =>
    async (cluster: ClusterName) =>
      (await worksOn(hub, cluster)).filter((work) => tests.some((isOurs) => isOurs(work, hubNamespace)));
  const allWorks = worksBy(isOfRollout, isOfReplicaSet);

  let setGone = () => {};
  const rig: OcmRig = {
    name,
    hubNamespace,
    hub,
    canary,
    production,
    get sandbox() {
      if (!rollwave.sandbox) throw new Error(`Commit ${release} runs in another process, so it has no sandbox here.`);
      return rollwave.sandbox;
    },
    merge: (files) => repo.commit(asFiles(files)),
    view: (rollout) => readView(rollwave, `${hubNamespace}/${rollout}`),
    wait: (ms) => delay(ms, undefined, { signal }),
    works: worksBy(isOfRollout),
    replicaSetWorks: worksBy(isOfReplicaSet),

    async command(rollout, action, argument) {
      const id = await sendCommand(rollwave, `${hubNamespace}/${rollout}`, action, argument);
      const { command, message } = await rig.until(`${action} is answered`, async () =>
        (await rig.view(rollout))?.events.find((event) => event.command?.id === id),
      );
      if (!command?.accepted) throw new Error(`Rollwave refused ${action}: ${message}`);
    },

    async until(what, look, timeoutMs = 90_000) {
      for (const deadline = Date.now() + timeoutMs; ; await rig.wait(POLL_MS)) {
        const seen = await look();
        if (seen) return seen;
        if (Date.now() < deadline) continue;
        const state = await describeState(rollwave).catch(String);
        throw new Error(`Waited ${timeoutMs / 1000} s in vain until ${what}.\n${state}`);
      }
    },

    async resync() {
      const works = await Promise.all(CLUSTERS.filter((cluster) => !offlineClusters.has(cluster)).map(allWorks));
      await Promise.all(works.flat().map((work) => applyAgain(hub, work, rig.until)));
    },

    async setOffline(cluster, offline) {
      // A frozen agent keeps what it remembers, as one does that has only lost its connection.
      process.kill(fleet.clusters[cluster].agentPid, offline ? 'SIGSTOP' : 'SIGCONT');
      offlineClusters[offline ? 'add' : 'delete'](cluster);
      await markAvailable(hub, cluster, !offline);
    },

    async createReplicaSet(set: Loose) {
      // OCM 1.1 names a work after its set alone, so sets of one name in several tests would share their works.
      if (process.env.OCM_VERSION === '1.1') {
        const earlier = lastSetGone;
        lastSetGone = new Promise((resolve) => {
          setGone = resolve;
        });
        await earlier;
      }
      return hub.create({ ...set, metadata: { ...set.metadata, namespace: hubNamespace } });
    },

    async deleteReplicaSet(name) {
      const set = { ...REPLICA_SET, metadata: { name, namespace: hubNamespace } };
      await hub.delete(set);
      await rig.until(`the ManifestWorkReplicaSet ${name} is gone`, async () => !(await hub.get(set)));
      setGone();
    },

    async plan(files) {
      const branch = await scratchRepo();
      onTestFinished(branch.close);
      const git = gitIn(branch.dir);
      git('fetch', repo.dir, 'main:merged');
      git('switch', '--create', 'proposal', 'merged');
      await branch.commit(asFiles(files));
      const access = ['--url', rollwave.url, '--kubeconfig', fleet.hub.kubeconfigFile];
      const { code, stdout, stderr } = await runCli(['plan', branch.dir, '--base', 'merged', ...access]);
      return { code, text: stdout + stderr };
    },

    async upgrade() {
      await rollwave.stop();
      rollwave = await startRollwave(settings);
    },
  };

  onTestFinished(() => setGone());
  onTestFinished(async () => {
    try {
      await rollwave.stop();
      for (const cluster of offlineClusters) await rig.setOffline(cluster, false);
      // A set goes before its works, or its controller would make them again.
      for (const object of hub.created.toReversed()) await hub.delete(object);
      await Promise.all(
        CLUSTERS.map(async (cluster) => {
          const client = rig[cluster];
          await Promise.all((await allWorks(cluster)).map((work) => removeWork(hub, client, work)));
          for (const object of [...client.created.toReversed(), namespace(name)]) await client.delete(object);
        }),
      );
    } finally {
      for (const client of [hub, canary, production]) client.close();
      await Promise.all([repo.close(), rm(stateDir, { recursive: true, force: true })]);
    }
  });
  await hub.create(namespace(hubNamespace));
  if (bound) await hub.create(clusterSetBinding(hubNamespace));
  return rig;
}
