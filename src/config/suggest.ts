/** Gives the edit distance, in which swapping two neighbouring characters is one edit. */
function distance(a: string, b: string): number {
  let older: number[] = [];
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const swapped = a[i] === b[j - 1] && a[i - 1] === b[j] ? (older[j - 1] ?? Infinity) + 1 : Infinity;
      next.push(Math.min(swapped, (next[j] ?? 0) + 1, (row[j + 1] ?? 0) + 1, (row[j] ?? 0) + (a[i] === b[j] ? 0 : 1)));
    }
    [older, row] = [row, next];
  }
  return row[b.length] ?? 0;
}

export function closest(
  typed: string,
  options: readonly string[],
  maxEdits = typed.length > 8 ? 3 : 2,
): string | undefined {
  return options
    .filter((option) => Math.abs(option.length - typed.length) <= maxEdits)
    .map((option) => ({ option, edits: distance(typed.toLowerCase(), option.toLowerCase()) }))
    .filter(({ edits }) => edits <= maxEdits)
    .sort((a, b) => a.edits - b.edits)[0]?.option;
}

/** Finds the only option that is `typed` with a word more or less in front, as `rolloutStrategy` is for `strategy`. */
function sameLastWords(typed: string, options: readonly string[]): string | undefined {
  const ends = (long: string, short: string): boolean => long.endsWith(short.replace(/^./, (it) => it.toUpperCase()));
  const [only, another] = options.filter((option) => ends(typed, option) || ends(option, typed));
  return another === undefined && typed !== '' ? only : undefined;
}

export function didYouMean(typed: string, options: readonly string[]): string | undefined {
  const near = closest(typed, options);
  return near && `Did you mean "${near}"?`;
}

export function suggest(typed: string, options: readonly string[]): string {
  const near = closest(typed, options) ?? sameLastWords(typed, options);
  return near ? `Did you mean "${near}"?` : `Use one of: ${options.join(', ')}.`;
}

export function quote(text: string): string {
  return JSON.stringify(text.length > 100 ? `${text.slice(0, 100)}…` : text);
}
