export const ACTIONS = ['approve', 'pause', 'resume', 'abort', 'retry', 'skip', 'expedite'] as const;
export type Action = (typeof ACTIONS)[number];

/** Who sent a command, with the facts that GitHub gave about them. The core decides what these allow. */
export interface Actor {
  /** A GitHub login or, for `table`, the sender's AWS identity. */
  login: string;
  /** `table` is a direct write with AWS credentials, which may only pause, resume and abort. */
  via: 'button' | 'comment' | 'cli' | 'table';
  canWrite: boolean;
  /** Those of the rollout's approver teams that the sender is an active member of, as lower-case `org/team`. */
  teams: string[];
}

export interface Command {
  /** Every delivery of one command has the same id. */
  id: string;
  action: Action;
  /** Only a `table` command may leave out the run that it is meant for, and then means the current one. */
  run?: number;
  /** `approve` takes a gate's id or a group's name, `skip` takes a cluster, and the others take a reason. */
  argument?: string;
  actor: Actor;
  replyTo?: number;
}
