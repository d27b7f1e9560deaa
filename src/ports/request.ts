interface Received {
  /** The same on every delivery of one event. A command that the request gives rise to has this id too. */
  id: string;
  /** When it was received, epoch ms. */
  at: number;
}

/** The branch moved. It says nothing else: `revise` reads the head for itself. */
export interface PushRequest extends Received {
  kind: 'push';
}

/** A `/rollwave …` comment on a pull request. */
export interface CommentRequest extends Received {
  kind: 'comment';
  login: string;
  pullRequest: number;
  /** The rest of the comment's first line. */
  text: string;
  /** Epoch ms, to the second. A redelivery can come days later. */
  writtenAt: number;
}

/** A press of a check's button. GitHub's own Re-run counts as the button `retry`. */
export interface ButtonRequest extends Received {
  kind: 'button';
  login: string;
  commit: string;
  externalId: string;
  button: string;
}

/** "Re-run all checks" on a commit. */
export interface RerunRequest extends Received {
  kind: 'rerun';
  login: string;
  commit: string;
}

/** A pull request, or the head of a merge group. */
export type PlanSubject = { pullRequest: number } | { commit: string };

/** It says only what to look at: `revise` reads a pull request's head and author for itself. */
export interface PlanRequest extends Received {
  kind: 'plan';
  subject: PlanSubject;
}

export type CommandRequest = CommentRequest | ButtonRequest | RerunRequest;

/** What is kept of an accepted webhook until `revise` has acted on it. Plain JSON, and under 2 KB. */
export type Request = PushRequest | PlanRequest | CommandRequest;
