import { systemClock as clock } from '../ports/system-clock.ts';
import { plainText } from '../report/text.ts';
import type { PostedComment } from '../sandbox/rehearsal-routes.ts';
import type { CommentOutcome } from '../sandbox/replies.ts';
import { type ActingOptions, devCaller, howToApprove, personOf } from './acting.ts';
import { CliFailure } from './failure.ts';

export interface CommentOptions extends ActingOptions {
  url?: string;
  pr?: number;
  timeout: number;
}

const POLL_MS = 100;
const HELP = /^\/rollwave( help)?$/i;

/** A terminal has no use for the backslashes that keep GitHub from formatting a text. */
const readable = (markdown: string): string =>
  markdown
    .replace(/\\([!-/:-@[-`{-~])/g, '$1')
    .split('\n')
    .map(plainText)
    .join('\n');

/** Comments on a pull request of `dev`'s stand-in for GitHub. Fails unless every command in it was accepted. */
export async function comment(words: string[], options: CommentOptions): Promise<void> {
  const call = devCaller(options.url, 'This works only with "rollwave dev". For a deployment, comment on GitHub.');
  const body = words.join(' ');
  const sent = { body, pullRequest: options.pr, person: personOf(options) };
  const { id, pullRequest, title, login } = await call<PostedComment>('/comments', 'id', sent);
  console.log(plainText(`${login} commented on #${pullRequest}, "${title}".`));

  const deadline = clock.now() + options.timeout * 1_000;
  const look = (): Promise<CommentOutcome> => call(`/comments/${id}`, 'done');
  let outcome = await look();
  while (!outcome.done && clock.now() < deadline) {
    await clock.sleep(POLL_MS);
    outcome = await look();
  }
  const { done, replies, events, turnedAway } = outcome;
  for (const reply of replies) console.log(readable(reply));
  if (!done) throw new CliFailure(`No full reply in ${options.timeout} s. The comment stands: see "rollwave history".`);
  if (replies.length === 0)
    throw new CliFailure('Rollwave saw no command in it. Start a line with one, as in "/rollwave pause".');
  const refused = events.filter(({ command }) => !command?.accepted);
  if (refused.length > 0 || (turnedAway && !HELP.test(body.trim())))
    throw new CliFailure(refused.map(howToApprove).find(Boolean) ?? '');
}
