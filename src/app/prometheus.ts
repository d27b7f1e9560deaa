import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { FleetGauges } from '../pipeline/tick/tick.ts';
import { MEASURES, type Measure, type Meter } from './measures.ts';

const BUCKET_SECONDS = [10, 30, 60, 300, 900, 1_800, 3_600, 14_400, 86_400];

export interface PollStats {
  /** The table last said what is due at this time. It is 0 before the first answer. */
  polledAt: number;
  longestWaitMs: number;
  /** Only a process that runs the tick has this. */
  fleet?: FleetGauges;
}

export function prometheusMetrics(stats: PollStats, busyWorkers: () => number): { meter: Meter; registry: Registry } {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });

  function gauge(name: string, help: string, read: () => number): void {
    const made: Gauge = new Gauge({ name, help, registers, collect: () => made.set(read()) });
  }
  gauge('rollwave_busy_workers', 'Rollouts that this process is advancing', busyWorkers);
  gauge('rollwave_last_poll_timestamp_seconds', 'When the table last answered', () => stats.polledAt / 1000);
  gauge('rollwave_longest_wait_seconds', 'How long a due rollout has waited', () => stats.longestWaitMs / 1000);
  gauge('rollwave_failing_clusters', 'Clusters on which some rollout is failing', () => stats.fleet?.failing ?? 0);
  gauge('rollwave_offline_clusters', 'Clusters that the hub has lost contact with', () => stats.fleet?.offline ?? 0);
  const failingIn: Gauge = new Gauge({
    name: 'rollwave_rollout_failing_clusters',
    help: 'Clusters on which this rollout is failing',
    registers,
    labelNames: ['rollout'],
    collect(): void {
      failingIn.reset();
      for (const [rollout, count] of Object.entries(stats.fleet?.failingIn ?? {})) failingIn.set({ rollout }, count);
    },
  });

  function recorder({ prometheus: name, help, unit }: Measure): (rollout: string, value: number) => void {
    const common = { name, help, registers, labelNames: ['rollout'] };
    const metric = unit === 'count' ? new Counter(common) : new Histogram({ ...common, buckets: BUCKET_SECONDS });
    return (rollout, value) =>
      metric instanceof Counter ? metric.inc({ rollout }, value) : metric.observe({ rollout }, value);
  }
  const recorders = new Map(MEASURES.map((measure) => [measure, recorder(measure)]));
  return { registry, meter: (measure, value, { rollout }) => recorders.get(measure)?.(String(rollout), value) };
}
