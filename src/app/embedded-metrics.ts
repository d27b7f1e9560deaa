import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import type { FleetGauges } from '../pipeline/tick/tick.ts';
import type { Meter } from './measures.ts';

/** CloudWatch bills each combination of dimensions, so the rollout is a searchable property and not one of them. */
export function embeddedMetrics(deployment: string): Meter {
  const metrics = new Metrics({ namespace: 'Rollwave', serviceName: deployment });
  return ({ cloudWatch, unit }, value, { rollout, run, commit }): void => {
    for (const [name, field] of Object.entries({ rollout, run, commit })) {
      if (field !== undefined) metrics.addMetadata(name, String(field));
    }
    metrics.addMetric(cloudWatch, unit === 'count' ? MetricUnit.Count : MetricUnit.Seconds, value);
    metrics.publishStoredMetrics();
  };
}

export function embeddedGauges(deployment: string): (gauges: FleetGauges) => void {
  const metrics = new Metrics({ namespace: 'Rollwave', serviceName: deployment });
  return ({ failing, offline }): void => {
    metrics.addMetric('FailingClusters', MetricUnit.Count, failing);
    metrics.addMetric('OfflineClusters', MetricUnit.Count, offline);
    metrics.publishStoredMetrics();
  };
}
