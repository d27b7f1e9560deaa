const ELLIPSIS = '…';
/** GitHub and Slack find mentions and links after unescaping, so only this invisible character stops them. */
const JOINER = '\u2060';
const LINE_BREAKS = /[\t\n\v\f\r\u0085\u2028\u2029]+/g;
const UNPRINTABLE = /[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu;
/** This matches the start of a mention, an issue reference, a URL or an emoji code. */
const AUTOLINK = /[@#](?=\S)|\bgh-(?=\d)|:(?=\/\/)|www(?=\.)|(?<!\d):(?=[\w+-]{1,50}:)/gi;

/** Gives one line without control or bidirectional characters, which is safe for a terminal or a check's title. */
export function plainText(text: string): string {
  return text.replace(LINE_BREAKS, ' ').replace(UNPRINTABLE, '\uFFFD');
}

/** Keeps the lines and tabs of a text, and replaces what could steer a terminal or reorder what is shown. */
export function printableText(text: string): string {
  return text.replace(UNPRINTABLE, (character) => ('\t\r\n'.includes(character) ? character : '\uFFFD'));
}

/** Gives one line in which GitHub finds no markup, HTML, link, mention or issue reference, also in a table cell. */
export function markdownText(text: string): string {
  return plainText(text)
    .trim()
    .replace(AUTOLINK, `$&${JOINER}`)
    .replace(/[\\`*_[\]<>|~&$#]/g, '\\$&')
    .replace(/^[-+=]/, '\\$&')
    .replace(/^(\d+)([.)])(?= |$)/, '$1\\$2');
}

/** A pipe would end a table cell even inside a code span, so it is replaced. */
export function markdownCode(text: string): string {
  const body = plainText(text).replaceAll('|', '¦') || ' ';
  const fence = fenceFor(body, 1);
  return fence.length > 1 ? `${fence} ${body} ${fence}` : `${fence}${body}${fence}`;
}

/** The text cannot close the fence. To shorten a block, cut the text and not the result. */
export function markdownBlock(text: string, language = ''): string {
  const body = text.split(/\r?\n/).map(plainText).join('\n');
  const fence = fenceFor(body, 3);
  return `${fence}${language}\n${body}\n${fence}`;
}

function fenceFor(text: string, least: number): string {
  let length = least;
  for (const [run] of text.matchAll(/`+/g)) length = Math.max(length, run.length + 1);
  return '`'.repeat(length);
}

/** Gives one line in which Slack finds no mention, link or formatting. Slack has no escape for its markers. */
export function slackText(text: string): string {
  return plainText(text)
    .replace(AUTOLINK, `$&${JOINER}`)
    .replace(/[*_~`]/g, `${JOINER}$&${JOINER}`)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
}

/** Cuts between characters to at most `maxBytes` of UTF-8, ellipsis included. Cut text before escaping it. */
export function cutBytes(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const room = maxBytes - Buffer.byteLength(ELLIPSIS);
  if (room < 0) return '';
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(room));
  return text.slice(0, read) + ELLIPSIS;
}
