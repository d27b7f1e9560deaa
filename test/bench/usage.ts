// What processes have used, from Linux's /proc. Elsewhere every figure is 0 or NaN.
import { readFileSync } from 'node:fs';

const proc = (path: string) => (process.platform === 'linux' ? readFileSync(`/proc/${path}`, 'utf8') : '');

export function peakMegabytes(pid: number | undefined) {
  return Number(/VmHWM:\s*(\d+)/.exec(pid ? proc(`${pid}/status`) : '')?.[1]) / 1024;
}

/** Gives the CPU seconds so far of this process, which plays the agents, and of its servers and the contender. */
export function cpuSeconds(contender: number | undefined) {
  const used = { contender: 0, 'kube-apiserver': 0, etcd: 0, agents: 0 };
  const children = proc(`self/task/${process.pid}/children`).split(' ').filter(Boolean).map(Number);
  for (const pid of [process.pid, ...children]) {
    const [, program = '', rest = ''] = /\((.*)\) (.*)/.exec(proc(`${pid}/stat`)) ?? [];
    const [user = 0, system = 0] = rest.split(' ').slice(11, 13).map(Number);
    const name = pid === process.pid ? 'agents' : pid === contender ? 'contender' : program;
    if (name in used) used[name as keyof typeof used] += (user + system) / 100;
  }
  return used;
}
