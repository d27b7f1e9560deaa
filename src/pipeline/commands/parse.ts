import { LIMITS } from '../../core/base/limits.ts';
import { ACTIONS, type Action } from '../../core/model/command.ts';
import type { RolloutKey } from '../../core/model/spec.ts';

interface ParsedCommand {
  action: Action;
  /** With no names, the command is for all of the pull request's rollouts. */
  names: RolloutKey[];
  /** These are the words of the argument. After a name, a phrase in double quotes is one word. */
  words: string[];
  argument?: string;
}

export const USAGE = [
  'Comment on the merged pull request, one command to a line. Name the rollout if the pull request changed several.',
  '',
  '| Command | Does |',
  '|---|---|',
  '| `/rollwave approve [NAMESPACE/NAME] [GROUP]` | Opens the gate that the run waits at |',
  '| `/rollwave pause [NAMESPACE/NAME] [REASON]` | Starts no more clusters |',
  '| `/rollwave resume [NAMESPACE/NAME]` | Ends a pause |',
  '| `/rollwave abort [NAMESPACE/NAME] [REASON]` | Ends the run and rolls back now |',
  '| `/rollwave retry [NAMESPACE/NAME]` | Runs a failed revision again |',
  '| `/rollwave skip [NAMESPACE/NAME] CLUSTER` | Stops waiting for one cluster |',
  '| `/rollwave expedite [NAMESPACE/NAME] REASON` | Skips windows, queue and soak |',
].join('\n');

export function actionNamed(word: string): Action | undefined {
  return ACTIONS.find((action) => action === word.toLowerCase());
}

export function missingArgument(action: Action, argument: string | undefined): string | undefined {
  if (action === 'skip' && !/^\S+$/.test(argument ?? '')) return 'the name of one cluster';
  if (action === 'expedite' && !argument?.trim()) return 'a reason';
  return undefined;
}

/**
 * Parses what follows `/rollwave`. A leading word with a slash counts as a rollout's name even if there is no such
 * rollout, or a mistyped name would become the reason for a command to every rollout.
 */
export function parseCommand(text: string): ParsedCommand | undefined {
  const [first = '', ...words] = text.trim().split(/\s+/);
  const action = actionNamed(first);
  if (!action) return undefined;
  const end = words.findIndex((word) => !word.includes('/') || word.includes('://'));
  // A group can be written `placement/group`, so `approve` names one rollout at most.
  const count = Math.min(end < 0 ? words.length : end, action === 'approve' ? 1 : words.length);
  const names = words.splice(0, count).map((name) => name.toLowerCase().replace(/^`|[`,:.]+$/g, ''));
  const rest = words.join(' ');
  // With no name before them, the quotes may be around names.
  const phrases = names.length > 0 ? rest.match(/["“][^"“”]*["”]|\S+/g) : undefined;
  return { action, names, words: phrases ?? words, argument: rest.slice(0, LIMITS.reasonChars) || undefined };
}

export function isRolloutName(text: string): boolean {
  return /^[a-z0-9][a-z0-9-]{0,62}\/[a-z0-9][a-z0-9.-]{0,252}$/.test(text);
}

export function noSuchRollout(rollout: RolloutKey): string {
  return `There is no rollout ${rollout}. "rollwave status" lists them.`;
}
