interface Received {
  /** Every delivery of one event has the same id, and so does the command that results. */
  id: string;
  at: number;
}

/** A push says only that the branch moved, because `revise` reads the head for itself. */
export interface PushRequest extends Received {
  kind: 'push';
}

/** A line that looks like a command, and is answered instead of carried out. */
export interface DeclinedLine {
  line: string;
  why: 'inText' | 'edited' | 'onIssue' | 'tooLong' | 'tooMany';
}

export interface CommentRequest extends Received {
  kind: 'comment';
  login: string;
  pullRequest: number;
  /** This has a line for each command, with what follows `/rollwave`. */
  text?: string;
  declined?: DeclinedLine[];
  /** GitHub gives this time to the second. A redelivery can come days later. */
  writtenAt: number;
}

/** GitHub's own Re-run counts as the button `retry`. */
export interface ButtonRequest extends Received {
  kind: 'button';
  login: string;
  commit: string;
  externalId: string;
  button: string;
}

/** Someone pressed "Re-run all checks" on a commit. */
export interface RerunRequest extends Received {
  kind: 'rerun';
  login: string;
  commit: string;
}

export type PlanSubject = { pullRequest: number } | { commit: string };

/** `revise` reads the pull request's head and author for itself. */
export interface PlanRequest extends Received {
  kind: 'plan';
  subject: PlanSubject;
}

export type CommandRequest = CommentRequest | ButtonRequest | RerunRequest;

/** An accepted webhook is stored as this, in a few KB of JSON at most, until `revise` has acted on it. */
export type Request = PushRequest | PlanRequest | CommandRequest;
