import type { Run, RunPhase } from '../../model/run.ts';

/** These are all the things that can happen to a run. `lifecycle.ts` carries them out. */
export type RunEvent =
  /** The run becomes the current one, and supersedes that if it is still open. Every cluster keeps what it has. */
  | { type: 'becomeCurrent' }
  /** The run takes over a live ManifestWorkReplicaSet. The set, as it was found, becomes its revision and stable. */
  | { type: 'adopt'; inGit: string; asFound: string }
  /** The run has fixed its waves, and from now on starts clusters. */
  | { type: 'begin'; announcement?: string }
  /** The run is through. A rollout's revision becomes stable, and a withdrawal leaves no stable revision. */
  | { type: 'finish' }
  /** Git or a recovery asks for something else. */
  | { type: 'supersede'; reason: string }
  /** A wave has breached, or someone has aborted, and no cluster is to be restored. */
  | { type: 'halt'; cause: string; outcome: string }
  /** The run is stopped in the same way, but some cluster is to be restored. A new run of the kind `rollback` becomes the current one at once. */
  | { type: 'rollBack'; cause: string; outcome: string; stable: string; deadlineMs: number; wave?: Run['onlyWave'] }
  /** Someone aborts after a rollback of one wave has begun, to restore the other waves too. An ended one gets a successor. */
  | { type: 'widen' };

/**
 * For each phase, this table gives the events that can happen in it and the phase that follows. A merge or a `retry`
 * queues a rollout, a removal in Git queues a withdrawal, and `rollBack` creates a rollback. All three kinds of run go by
 * this table. A run that has ended never goes on, so trying again always makes a new run.
 */
export const TRANSITIONS: Record<RunPhase, Partial<Record<RunEvent['type'], RunPhase>>> = {
  queued: { becomeCurrent: 'pending', halt: 'halted', supersede: 'superseded' },
  pending: {
    adopt: 'pending',
    begin: 'running',
    halt: 'halted',
    rollBack: 'rolledBack',
    widen: 'pending',
    supersede: 'superseded',
  },
  running: { finish: 'completed', halt: 'halted', rollBack: 'rolledBack', widen: 'pending', supersede: 'superseded' },
  // Someone can still abort a halted run, which restores whatever it has changed.
  halted: { halt: 'halted', rollBack: 'rolledBack' },
  completed: { widen: 'completed' },
  rolledBack: {},
  superseded: {},
};
