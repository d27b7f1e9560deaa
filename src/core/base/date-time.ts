import { instantsOf, parseOffset } from './time-zone.ts';

const DAY_MS = 86_400_000;
const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(\.\d{1,9})? ?(Z|[-+]\d\d(?::?\d\d)?)?)?$/i;

export const hasOffset = (text: string): boolean => !!DATE_TIME.exec(text)?.[5];

/** Reads an ISO 8601 date or time as epoch ms, or gives undefined. A bare date stands for that `edge` of the day. */
export function parseDateTime(text: string, timeZone = 'UTC', edge: 'start' | 'end' = 'start'): number | undefined {
  const [, date, time, seconds = ':00', fraction = '', offset] = DATE_TIME.exec(text) ?? [];
  const written = `${date}T${time ?? '00:00'}${seconds}`;
  const wallClock = Date.parse(`${written}${fraction}Z`);
  // Date.parse turns 30 February into March.
  if (!date || Number.isNaN(wallClock) || !new Date(wallClock).toISOString().startsWith(written)) return undefined;
  if (offset) return Math.abs(parseOffset(offset)) < DAY_MS ? wallClock - parseOffset(offset) : undefined;
  return instantsOf(timeZone, wallClock + (!time && edge === 'end' ? DAY_MS : 0))[0];
}
