export const ACTIONS = ['approve', 'pause', 'resume', 'abort', 'retry', 'skip', 'expedite'] as const;
export type Action = (typeof ACTIONS)[number];

/** Who sent a command, with the facts that GitHub gave about them. The core decides what these allow. */
export interface Actor {
  /** A GitHub login; for `table`, the sender's AWS identity. */
  login: string;
  /** `table` is a direct write with AWS credentials: it may pause, resume and abort, and nothing else. */
  via: 'button' | 'comment' | 'cli' | 'table';
  canWrite: boolean;
  /** Those of the rollout's approver teams (lower-case `org/team`) in which they are active. */
  teams: string[];
}

export interface Command {
  /** The same on every delivery of one command. */
  id: string;
  action: Action;
  /** The run it was meant for. Only a `table` command may leave it out, to mean whichever is current. */
  run?: number;
  /** `approve`: a gate's id or a group's name, optional when one gate is next. `skip`: the cluster. Else a reason. */
  argument?: string;
  actor: Actor;
  /** The pull request on which to answer. */
  replyTo?: number;
}
