import { closest } from '../../config/suggest.ts';
import type { Action } from '../../core/model/command.ts';
import type { RolloutKey } from '../../core/model/spec.ts';

export interface Wording {
  action: Action;
  /** These follow the rollouts' names. A word with a space in it was quoted, and so is text. */
  words: string[];
  /** `named` by the sender, `all` on request, or `implied` by naming none. */
  scope: 'named' | 'all' | 'implied';
  /** The command would go to these. */
  targets: RolloutKey[];
  /** The sender could have meant any of these. */
  rollouts: RolloutKey[];
}

export interface UnclearWord {
  word: string;
  /** This continues a sentence that starts with the word. */
  doubt: string;
  /** The word may stand for these rollouts. */
  meant: RolloutKey[];
}

/** Phones and word processors turn two hyphens into a dash. */
const OPTION = /^(?:-{1,2}|[–—])[a-z?]/i;

const nameOf = (rollout: RolloutKey): string => rollout.slice(rollout.indexOf('/') + 1);
const tokensOf = (word: string): string[] => word.toLowerCase().match(/[a-z0-9](?:[a-z0-9./-]*[a-z0-9])?/g) ?? [];
const isCalled = (rollout: RolloutKey, token: string): boolean => token === rollout || token === nameOf(rollout);

function isMistyped(rollout: RolloutKey, token: string): boolean {
  return token.length > 2 && closest(token, [rollout, nameOf(rollout)], token.length > 7 ? 2 : 1) !== undefined;
}

/** Gives the rollouts that a word may stand for, if it would then ask for something else than the command does. */
function rolloutsLike(token: string, first: boolean, { scope, targets, rollouts }: Wording): RolloutKey[] {
  if (scope !== 'named' && targets.length > 1) {
    const exact = rollouts.filter((rollout) => isCalled(rollout, token));
    if (exact.length > 0) return exact;
    const similar = targets.filter((rollout) => isMistyped(rollout, token) || rollout.split(/[/.-]/).includes(token));
    if (similar.length > 0) return similar;
  } else if (targets.some((rollout) => isCalled(rollout, token))) return [];
  return rollouts.filter(
    (rollout) => !targets.includes(rollout) && (isCalled(rollout, token) || (first && isMistyped(rollout, token))),
  );
}

/**
 * A reason is free text, so it would swallow a rollout's name or an option, and the command would then do more than its
 * sender asked. This finds the first word that may be one of those.
 */
export function unclearWord(wording: Wording): UnclearWord | undefined {
  const { action, words, scope, targets } = wording;
  const unquoted = words.filter((word) => !/\s/.test(word));
  const option = unquoted.find((word) => OPTION.test(word));
  if (option) return { word: option, doubt: `looks like an option, which ${action} does not take here`, meant: [] };
  const another = unquoted.find((word) => /^\W*\/rollwave$/i.test(word));
  if (another) return { word: another, doubt: 'starts another command, which needs a line of its own', meant: [] };
  // Their argument is a group or a cluster, and the engine refuses one that it does not know.
  if (action === 'approve' || action === 'skip') return undefined;

  for (const word of unquoted) {
    const meant = tokensOf(word).flatMap((token) => rolloutsLike(token, word === words[0], wording));
    if (meant.length > 0) return { word, doubt: 'may be the name of a rollout', meant: [...new Set(meant)] };
  }
  const [word] = unquoted;
  if (word === undefined) return undefined;
  const alone = words.length === 1;
  if (alone && /^(?:help|\?)$/i.test(word)) return { word, doubt: 'may be a request for help', meant: [] };
  if (alone && /^\d+$/.test(word)) return { word, doubt: 'may be the number of a run', meant: [] };
  const needsNoReason = action === 'resume' || action === 'retry';
  if (scope === 'implied' && targets.length > 1 && (alone || needsNoReason || word.includes('/'))) {
    return { word, doubt: 'may be meant as the name of a rollout', meant: targets };
  }
  return undefined;
}
