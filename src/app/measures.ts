import type { EventType } from '../core/model/event.ts';
import { createLog, type Log, type LogFields } from '../ports/system.ts';

export interface Measure {
  event: EventType;
  /** A `count` counts events, and `seconds` records the duration that the event carries. */
  unit: 'count' | 'seconds';
  cloudWatch: string;
  prometheus: string;
  help: string;
}

function measure(event: EventType, unit: Measure['unit'], cloudWatch: string, help: string): Measure {
  const words = cloudWatch.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return { event, unit, cloudWatch, prometheus: `rollwave${words}_${unit === 'count' ? 'total' : unit}`, help };
}

export const MEASURES: readonly Measure[] = [
  measure('started', 'count', 'Runs', 'Runs that started'),
  measure('failed', 'count', 'Failures', 'Runs that failed'),
  measure('rollingBack', 'count', 'Rollbacks', 'Rollbacks that started'),
  measure('degraded', 'count', 'Degradations', 'Times that clusters began to fail outside a run'),
  measure('wavePassed', 'seconds', 'WaveDuration', "From a wave's start until it passed"),
  measure('finished', 'seconds', 'LeadTime', 'From the merge until the last wave passed'),
  measure('rolledBack', 'seconds', 'TimeToRestore', 'From the breach until the rollback ended'),
];

export type Meter = (measure: Measure, value: number, fields: LogFields) => void;

/** Measures the audit events that pass through the log. A worker logs each event once, after saving it. */
export function measuring(log: Log, meter: Meter): Log {
  return createLog((level, message, fields) => {
    log[level](message, fields);
    const found = MEASURES.find(({ event }) => event === fields.event);
    if (found?.unit === 'count') meter(found, 1, fields);
    // A commit's date comes from another clock, and may lie ahead.
    else if (found && typeof fields.durationMs === 'number')
      meter(found, Math.max(0, fields.durationMs) / 1000, fields);
  });
}
