export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function someNames(names: readonly string[], shown = 5): string {
  const listed = names.toSorted().slice(0, shown).join(', ');
  return names.length > shown ? `${listed} and ${names.length - shown} more` : listed;
}

export function clip(text: string, length: number): string {
  // Never ends on half of a surrogate pair.
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** An endless window ends beyond what a date can hold, and so lasts until "further notice". */
export function formatTime(at: number): string {
  const date = new Date(at);
  return date.getUTCFullYear() <= 9999 ? `${date.toISOString().slice(0, 19).replace('T', ' ')} UTC` : 'further notice';
}

let collator: Intl.Collator | undefined;

/** Puts `store-9` before `store-10`. A collator is slow to make, so it is made on first use. */
export function byName(a: string, b: string): number {
  collator ??= new Intl.Collator('en', { numeric: true });
  return collator.compare(a, b);
}
