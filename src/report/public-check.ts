import type { Check } from '../ports/github.ts';
import { paragraphs, prose, titleText } from './markdown.ts';

export const DETAILS_ELSEWHERE =
  'This repo is public, so the details are only on the status page and in `rollwave status`, for collaborators.';

/**
 * Any sentence from the engine or the hub may name a cluster, so a check in a public repo has none. `brief` is made
 * of fixed words and numbers.
 */
export function publicCheck(check: Check, brief: string): Check {
  const help = 'Comment `/rollwave help` on the pull request for the commands.';
  return { ...check, title: titleText(brief), summary: paragraphs([`**${prose(brief)}**`, DETAILS_ELSEWHERE, help]) };
}
