import { clip } from '../../core/base/prose.ts';
import { ACTIONS } from '../../core/model/command.ts';
import { COMMENT_TAG } from '../../ports/github.ts';
import type { CommentRequest, DeclinedLine } from '../../ports/request.ts';

/** One comment gives at most this many commands, and its answer quotes at most this many other lines. */
export const COMMANDS_PER_COMMENT = 10;
/** This is enough for a few rollouts' names and a reason. A longer line is declined, because a cut could change a name. */
export const COMMAND_CHARS = 1_000;
const QUOTED_CHARS = 100;

const ACTION = `(?:${[...ACTIONS, 'help'].join('|')})\\b`;
const COMMAND = /^\/rollwave(?![\w/.-])(.*)/i;
/** This matches a command inside a sentence, or a line that gets its first characters wrong. */
const NEAR_COMMAND = new RegExp(`(?<![a-z0-9./])[/@\\\\] ?rollwave[ :_-]*${ACTION}|^rollwave ${ACTION}`, 'i');
const FENCE = /^(`{3,}|~{3,})[^`]*$/;
const LIST_MARKER = /^(?:[-*+•]|\d{1,3}[.)]) /;
const WRAPPED = /^(`{1,3}|\*{1,2}|_{1,2}) ?((?:(?!\1).)*?) ?\1\.?$/;
const HIDDEN = /(?<=^|\n) {0,3}<!--[\s\S]*?(?:-->|$)/g;
const HTML_CODE = /<(?:pre|code)\b/i;
const HTML_QUOTE = /<blockquote[\s\S]*?(?:<\/blockquote>|$)/gi;
/** Some mail programs put the earlier message below such a line, and do not mark it with `>`. */
const EARLIER_MAIL = /^(?:-+ ?Original Message ?-+|From: .*@)/im;

interface Line {
  text: string;
  /** What follows `/rollwave`, if the line is one command and nothing else. */
  command?: string;
  /** The line is code, emphasis or an item of a list, which is also how people show an example. */
  formatted: boolean;
}

/** Gives the lines that the author wrote and a reader can see, without quotations, blank lines and code fences. */
function ownLines(body: string): Line[] {
  if (body.trimStart().startsWith(COMMENT_TAG)) return [];
  const [own = ''] = body.replace(HIDDEN, '').replace(HTML_QUOTE, '').split(EARLIER_MAIL);
  const lines: Line[] = [];
  const hasHtmlCode = HTML_CODE.test(own);
  let openFence: string | undefined;
  let quoting = false;
  for (const raw of own.trimStart().split(/\r\n?|\n/)) {
    const text = raw
      .replace(/\p{Cf}/gu, '')
      .replace(/\s+/g, ' ')
      .trim();
    // Markdown continues a quotation until a blank line, so it is unclear whose words such a line holds.
    quoting = text.startsWith('>') || (quoting && text !== '');
    const fence = FENCE.exec(text)?.[1];
    if (fence && openFence === undefined) openFence = fence;
    else if (fence === text && openFence && fence.startsWith(openFence)) openFence = undefined;
    if (text === '' || text.startsWith('>') || fence) continue;
    const bare = text.replace(LIST_MARKER, '').replace(WRAPPED, '$2');
    const command = quoting ? undefined : COMMAND.exec(bare)?.[1]?.trim();
    const isCode = openFence !== undefined || hasHtmlCode || /^( {4}|\t)/.test(raw);
    lines.push({ text, command, formatted: isCode || bare !== text });
  }
  return lines;
}

function looksLikeCommand({ text, command }: Line): boolean {
  return command !== undefined || NEAR_COMMAND.test(text);
}

export interface Comment {
  body: string;
  /** This is the body before an edit. */
  earlierBody?: string;
  onPullRequest: boolean;
}

/** Sorts the lines that look like commands into those to carry out and those to answer. Most comments have neither. */
export function readComment(comment: Comment): Pick<CommentRequest, 'text' | 'declined'> | undefined {
  const lines = ownLines(comment.body);
  const onlyCommands = lines.every(({ command }) => command !== undefined);
  const earlier = new Set(ownLines(comment.earlierBody ?? '').map(({ text }) => text));
  const commands: string[] = [];
  const declined: DeclinedLine[] = [];

  function whyNot({ command, formatted }: Line): DeclinedLine['why'] | undefined {
    if (!comment.onPullRequest) return 'onIssue';
    if (comment.earlierBody !== undefined) return 'edited';
    if (command === undefined || (formatted && !onlyCommands)) return 'inText';
    if (command.length > COMMAND_CHARS) return 'tooLong';
    return commands.length < COMMANDS_PER_COMMENT ? undefined : 'tooMany';
  }

  for (const line of lines.filter((each) => looksLikeCommand(each) && !earlier.has(each.text))) {
    const why = whyNot(line);
    if (why) declined.push({ line: clip(line.text, QUOTED_CHARS), why });
    else commands.push(line.command ?? '');
  }
  if (commands.length + declined.length === 0) return undefined;
  return {
    ...(commands.length > 0 && { text: commands.join('\n') }),
    // One more than is quoted shows that there are more.
    ...(declined.length > 0 && { declined: declined.slice(0, COMMANDS_PER_COMMENT + 1) }),
  };
}
