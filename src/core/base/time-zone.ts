const DAY_MS = 86_400_000;

const formats = new Map<string, Intl.DateTimeFormat>();

/** Reads the first offset such as `+05:30` in the text, in milliseconds. Text without one gives 0. */
export function parseOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /([-+])(\d\d):?(\d\d)?/.exec(text) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** Says how far the zone's clocks are ahead of UTC at an instant. Throws for an unknown zone. */
export function zoneOffset(timeZone: string, at: number): number {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  return parseOffset(format.format(at));
}

export function offsetsNear(timeZone: string, at: number): [before: number, after: number] {
  return [zoneOffset(timeZone, at - DAY_MS), zoneOffset(timeZone, at + DAY_MS)];
}

/** Finds when the zone's clocks show a time: twice if they repeat it, and later by the jump if they skip it. */
export function instantsOf(timeZone: string, wallClock: number): [number, ...number[]] {
  const [before, after] = offsetsNear(timeZone, wallClock);
  if (before === after) return [wallClock - before];
  const [first = before, second] = [before, after].filter((it) => zoneOffset(timeZone, wallClock - it) === it);
  return second === undefined ? [wallClock - first] : [wallClock - first, wallClock - second];
}

/** Labels can name any number of things that are no zone, and asking takes a while. */
const UNKNOWN_KEPT = 1_000;
const unknown = new Set<string>();

/** Gives the IANA zone that the text names. A label's value cannot hold a slash, so a dot stands for one. */
export function zoneNamed(text: string): string | undefined {
  const name = text.replaceAll('.', '/');
  // Only some versions of Node take an offset for a zone.
  if (!/^[a-z]/i.test(name) || unknown.has(name)) return undefined;
  try {
    if (!formats.has(name)) zoneOffset(name, 0);
    return name;
  } catch {
    if (unknown.size < UNKNOWN_KEPT) unknown.add(name);
    return undefined;
  }
}
