const UNIT_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1_000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
  y: 31_536_000_000,
};

/** Brackets in a string or a comment are no range. */
const STRING_OR_COMMENT = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#.*/g;
/** This matches `[5m]`, and a subquery's `[1h:` as far as its colon. */
const RANGE = /\[([^[\]:]*)[\]:]/g;
/** A number without a unit is in seconds. */
const TERM = /(\d+(?:\.\d+)?)(ms|[smhdwy])?/g;

/** Gives the longest range in a PromQL query in milliseconds, or zero if it has none. */
export function longestRangeMs(query: string): number {
  const lengths = [...query.replace(STRING_OR_COMMENT, '').matchAll(RANGE)].map(([, range = '']) =>
    [...range.matchAll(TERM)].reduce((sum, [, count, unit = 's']) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0),
  );
  return Math.round(Math.max(0, ...lengths));
}
