import pLimit from 'p-limit';
import { pathOf } from '../../src/hub/kube/objects.ts';
import type { Transport } from '../../src/hub/kube/transport.ts';
import { WORKS } from '../../src/hub/works/resources.ts';
import { startKube } from '../real/servers/kube.ts';
import { evenGroups, seedFleet, startAgent } from '../real/servers/kube-fleet.ts';
import { audited, gapsBetween } from './audit.ts';
import { type Contender, type Course, floor, ocm, rollwave } from './contenders.ts';
import { figure, heading, median, seconds } from './figures.ts';
import { cpuSeconds, peakMegabytes } from './usage.ts';
import { NAMESPACE, PLACEMENT } from './workload.ts';

export interface Shape {
  rollouts: number;
  clusters: number;
  waves: number;
  kilobytes: number;
  rounds: number;
}

/** When the agent saw each cluster's work, and when the hub had taken its answer. */
class Timeline {
  seen = new Map<string, number>();
  answered = new Map<string, number>();
  #complete = () => {};
  #answeredWorks = new Set<string>();
  readonly #works: number;

  constructor(works: number) {
    this.#works = works;
  }

  /** Starts afresh, and resolves once every work has been answered for. */
  restart() {
    this.seen = new Map();
    this.answered = new Map();
    this.#answeredWorks = new Set();
    return new Promise<void>((resolve) => {
      this.#complete = resolve;
    });
  }

  watching(transport: Transport): Transport {
    return {
      stream: transport.stream,
      request: async (request) => {
        const response = await transport.request(request);
        const cluster = /namespaces\/([^/]+)\/.*\/status$/.exec(request.path)?.[1];
        if (cluster) this.answered.set(cluster, performance.now());
        if (cluster && this.#answeredWorks.add(request.path).size === this.#works) this.#complete();
        return response;
      },
    };
  }
}

async function race(course: Course, start: (course: Course) => Promise<Contender>, timeline: Timeline) {
  const contender = await start(course);
  try {
    const cpuBefore: Record<string, number> = cpuSeconds(contender.pid);
    const phases = [];
    for (const generation of [1, 2]) {
      const answered = timeline.restart();
      const since = Date.now();
      const startedAt = performance.now();
      await contender.deliver(`v${generation}`, generation, answered);
      const ms = performance.now() - startedAt;
      const hub = audited(course.kube.auditFile, since);
      phases.push({
        ms,
        writes: hub.writes,
        lead: Math.min(...timeline.seen.values()) - startedAt,
        gaps: gapsBetween(course.waves, hub.answered, hub.received),
        agentGaps: gapsBetween(course.waves, timeline.answered, timeline.seen),
      });
    }
    const [install = 0, update = 0] = phases.map(({ ms }) => ms);
    const gap = median(phases.flatMap(({ gaps }) => gaps));
    const lead = median(phases.map((phase) => phase.lead));
    const agentGap = median(phases.flatMap(({ agentGaps }) => agentGaps));
    const writes = phases.reduce((sum, phase) => sum + phase.writes, 0);
    return {
      install,
      update,
      total: install + update,
      lead,
      gap,
      agentGap,
      writes,
      cpu: Object.entries(cpuSeconds(contender.pid)).map(
        ([name, used]) => `${name} ${(used - (cpuBefore[name] ?? 0)).toFixed(1)} s`,
      ),
      memory: peakMegabytes(contender.pid),
    };
  } finally {
    await contender.stop();
    await pLimit(16).map(course.waves.flat(), (namespace) =>
      course.kube.admin.call('DELETE', pathOf({ resource: WORKS, namespace })),
    );
  }
}

/** Install, then update, on a real API server. The contenders take turns, after a round that warms the server up. */
export async function benchFleet({ rollouts, clusters, waves, kilobytes, rounds }: Shape) {
  heading(`${rollouts} x ${clusters} clusters in ${waves} waves, ${kilobytes} KB works, on a real API server`);
  const kube = await startKube({ auditWorks: true });
  try {
    const groups = evenGroups('c', clusters, waves);
    await seedFleet(kube.admin, { namespace: NAMESPACE, placement: PLACEMENT, groups });
    const timeline = new Timeline(rollouts * clusters);
    const agent = await startAgent(timeline.watching(kube.admin.transport), (cluster) => {
      if (!timeline.seen.has(cluster)) timeline.seen.set(cluster, performance.now());
      return 'healthy';
    });
    const course = (name: string) => ({
      kube,
      names: Array.from({ length: rollouts }, (_, at) => `${name}-${at}`),
      kilobytes,
      waves: groups.map((group) => group.clusters),
    });
    const contenders = Object.entries({ floor, rollwave, ...(process.env.OCM_WORK_BIN && { ocm }) });
    const results = new Map(contenders.map(([name]) => [name, [] as Awaited<ReturnType<typeof race>>[]]));
    await race(course('warm-up'), floor, timeline);
    for (let round = 1; round <= rounds; round++) {
      for (const [name, start] of round % 2 ? contenders : contenders.toReversed()) {
        const result = await race(course(`${name}-${round}`), start, timeline);
        results.get(name)?.push(result);
        const memory = result.memory ? `, peak ${result.memory.toFixed(0)} MB` : '';
        const gaps = `, ${result.gap.toFixed(0)} ms between waves (${result.agentGap.toFixed(0)} ms as agents see it)`;
        const times = `${seconds(result.install)} + ${seconds(result.update)}`;
        figure(
          `round ${round}, ${name}`,
          `${times}, ${result.writes} writes, first after ${result.lead.toFixed(0)} ms${rollouts === 1 ? gaps : ''}${memory}`,
        );
        figure('  CPU', result.cpu.join(', '));
      }
    }
    agent.stop();
    const typical = (name: string, field: 'total' | 'install' | 'gap') =>
      median(results.get(name)?.map((each) => each[field]) ?? []);
    for (const [name] of contenders) {
      const ratio = (field: 'total' | 'install') => (typical(name, field) / typical('floor', field)).toFixed(2);
      figure(
        `median, ${name}`,
        `${seconds(typical(name, 'total'))}: ${ratio('total')} x the floor (install alone ${ratio('install')} x)`,
      );
    }
  } finally {
    await kube.stop();
  }
}
