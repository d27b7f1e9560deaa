import { expect, it } from 'vitest';
import { longestRangeMs } from '../../src/config/kinds/query-range.ts';

it.each([
  ['up', 0],
  ['rate(a[90s]) / rate(b[ 1h30m ])', 5_400],
  ['max_over_time(rate(a[5m])[2h:30s])', 7_200],
  ['max_over_time(a[1d:])', 86_400],
  ['rate(a[120])', 120],
  ['rate(a[500ms])', 0.5],
  ['rate(a[1m] offset 1w)', 60],
  [`rate(a{code=~"5[0-9]{2}", note='[9h]', path=\`[8h]\`, text="\\"[7h]"}[2m]) # was [6h]`, 120],
])('the longest range in %s is %d s', (query, seconds) => {
  expect(longestRangeMs(query)).toBe(seconds * 1000);
});
