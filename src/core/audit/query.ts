import type { RolloutKey } from '../model/spec.ts';
import type { AuditRecord } from './records.ts';

export const AUDIT_KINDS = ['approvals', 'commands', 'deliveries', 'events'] as const;

export interface AuditFilter {
  rollout?: RolloutKey;
  cluster?: string;
  /** `events` are all records but deliveries. */
  only?: (typeof AUDIT_KINDS)[number];
  /** `until` is exclusive. */
  since?: number;
  until?: number;
}

const KINDS: Readonly<Record<NonNullable<AuditFilter['only']>, (record: AuditRecord) => boolean>> = {
  // To expedite a run takes an approver too.
  approvals: ({ command }) => !!command?.accepted && ['approve', 'expedite'].includes(command.action),
  commands: ({ command }) => !!command,
  deliveries: ({ clusters }) => !!clusters,
  events: ({ clusters }) => !clusters,
};

/** Gives the record if it matches, and of its clusters only the one that was asked for. */
export function matching(record: AuditRecord, filter: AuditFilter): AuditRecord | undefined {
  const { cluster, only, since = 0, until = Number.POSITIVE_INFINITY } = filter;
  if (record.at < since || record.at >= until || (only && !KINDS[only](record))) return undefined;
  if (!cluster) return record;
  if (record.clusters?.includes(cluster)) return { ...record, clusters: [cluster] };
  return record.command?.action === 'skip' && record.command.argument === cluster ? record : undefined;
}
