import type { Actor } from './command.ts';
import type { Change } from './revision.ts';

export type EventType =
  | 'started'
  | 'wavePassed'
  | 'approvalNeeded'
  | 'failed'
  /** A rollback has begun, and `run` is the run that it undoes. */
  | 'rollingBack'
  /** A rollback has ended, and `run` is the rollback. */
  | 'rolledBack'
  | 'finished'
  | 'superseded'
  /** Clusters have begun to fail with a revision that no open run is trying on them. */
  | 'degraded'
  | 'healthyAgain'
  | 'membership'
  | 'drift'
  | 'adoption'
  | 'recovered'
  | 'command';

/** One line of the audit trail. Answers to commands, notifications and metrics all derive from these. */
export interface AuditEvent {
  id: number;
  at: number;
  type: EventType;
  message: string;
  run?: number;
  change?: Change;
  /** How long a wave took, a finished run took from its merge, or a rollback took from its breach. */
  durationMs?: number;
  /** For `degraded`, these are the first 100 of the clusters, by name. */
  clusters?: string[];
  /** For a command, `message` is the answer. */
  command?: {
    id: string;
    action: string;
    /** The gate, group, cluster or reason that was given with it. */
    argument?: string;
    actor: Actor;
    accepted: boolean;
    replyTo?: number;
    /** For an approval that someone else has to give, the gate's approvers. An empty list means anyone with write access. */
    approvers?: string[];
  };
}
