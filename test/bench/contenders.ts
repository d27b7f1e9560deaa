import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { RolloutSummary } from '../../src/core/view/types.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import type { startKube } from '../real/servers/kube.ts';
import { freePorts } from '../real/servers/processes.ts';
import { startDev } from '../support/process.ts';
import type { FloorOrder } from './floor.ts';
import { NAMESPACE, replicaSet } from './workload.ts';

export interface Course {
  kube: Awaited<ReturnType<typeof startKube>>;
  /** Of this contender's rollouts, in this round. */
  names: string[];
  kilobytes: number;
  waves: readonly (readonly string[])[];
}

export interface Contender {
  pid?: number;
  /** Delivers a tag. `answered` resolves once the agent has answered for every cluster. */
  deliver(tag: string, generation: number, answered: Promise<void>): Promise<unknown>;
  stop(): Promise<unknown>;
}

export async function floor({ kube, names, kilobytes, waves }: Course): Promise<Contender> {
  const child = fork(new URL('./floor.ts', import.meta.url), [kube.kubeconfigFile, names[0] ?? '', ...names]);
  const ended = once(child, 'close');
  const reply = () =>
    Promise.race([once(child, 'message'), ended.then(() => Promise.reject(new Error('The floor died.')))]);
  await reply();
  return {
    pid: child.pid,
    deliver(tag, generation) {
      child.send({ tag, generation, kilobytes, waves } satisfies FloorOrder);
      return reply();
    },
    stop: () => (child.kill() ? ended : Promise.resolve()),
  };
}

/** From the start of `git commit` until the API says that every run has succeeded. */
export async function rollwave({ kube, names, kilobytes }: Course): Promise<Contender> {
  const repo = await scratchRepo();
  const profile = process.env.BENCH_PROFILE_DIR
    ? ['--cpu-prof', `--cpu-prof-dir=${process.env.BENCH_PROFILE_DIR}`]
    : [];
  const dev = await startDev(['--repo', repo.dir, '--kubeconfig', kube.kubeconfigFile], profile);
  return {
    pid: dev.pid,
    async deliver(tag, generation, answered) {
      const files = names.map((name) => [`rollouts/${name}.json`, JSON.stringify(replicaSet(name, tag, kilobytes))]);
      await repo.commit(Object.fromEntries(files));
      await Promise.race([answered, dev.ended.then(() => Promise.reject(new Error(dev.output())))]);
      while (true) {
        const { rollouts }: { rollouts: RolloutSummary[] } = await (await fetch(`${dev.url}/api/rollouts`)).json();
        if (rollouts.every(({ run }) => run?.number === generation && run.status === 'Succeeded')) return;
        if (rollouts.some(({ run }) => run?.status === 'Failed')) throw new Error(dev.output());
        await delay(20);
      }
    },
    stop: () => dev.stop().then(repo.close),
  };
}

/** OCM's own controller, from the `work` binary. Its time ends with the agent's last answer, which favours it. */
export async function ocm({ kube, names, kilobytes }: Course): Promise<Contender> {
  const [port] = await freePorts(1);
  const flags = [`--kubeconfig=${kube.adminKubeconfigFile}`, '--namespace=default', '--disable-leader-election'];
  const child = spawn(process.env.OCM_WORK_BIN ?? '', [
    'manager',
    ...flags,
    `--listen=127.0.0.1:${port}`,
    '--feature-gates=ManifestWorkReplicaSet=true',
  ]);
  const ended = once(child, 'close');
  let output = '';
  const impatience = setTimeout(() => child.kill('SIGKILL'), 60_000);
  await new Promise<void>((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      output = (output + chunk).slice(-4_000);
      if (/Starting.*worker/.test(output)) resolve();
    });
    ended.then(() => reject(new Error(`OCM's controller did not start:\n${output}`)), reject);
  }).finally(() => clearTimeout(impatience));
  const sets = `/apis/work.open-cluster-management.io/v1alpha1/namespaces/${NAMESPACE}/manifestworkreplicasets`;
  return {
    pid: child.pid,
    async deliver(tag, generation, answered) {
      for (const name of names) {
        const set = replicaSet(name, tag, kilobytes);
        await (generation === 1
          ? kube.admin.call('POST', sets, set)
          : kube.admin.call('PATCH', `${sets}/${name}`, { spec: set.spec }));
      }
      await answered;
    },
    async stop() {
      child.kill('SIGKILL');
      await ended;
      for (const name of names) {
        await kube.admin.call('PATCH', `${sets}/${name}`, { metadata: { finalizers: null } });
        await kube.admin.call('DELETE', `${sets}/${name}`);
      }
    },
  };
}
