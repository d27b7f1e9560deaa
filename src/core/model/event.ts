import type { Actor } from './command.ts';
import type { Change } from './revision.ts';

export type EventType =
  | 'started'
  | 'wavePassed'
  | 'approvalNeeded'
  | 'failed'
  /** A rollback began: `run` is the run that is being undone. */
  | 'rollingBack'
  /** A rollback ended: `run` is the rollback. */
  | 'rolledBack'
  | 'finished'
  | 'superseded'
  | 'membership'
  | 'drift'
  | 'adoption'
  | 'recovered'
  | 'command';

/** One line of the audit trail. Answers to commands, notifications and metrics all derive from these. */
export interface AuditEvent {
  /** Counts up from 1 within a rollout. */
  id: number;
  at: number;
  type: EventType;
  message: string;
  run?: number;
  change?: Change;
  /** `wavePassed`: the wave's duration. `finished`: from merge to done. `rolledBack`: from breach to restored. */
  durationMs?: number;
  /** For `command`: `message` is the answer. */
  command?: { id: string; action: string; actor: Actor; accepted: boolean; replyTo?: number };
}
