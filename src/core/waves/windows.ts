import { contentHash } from '../base/json.ts';
import { zoneOffset } from '../base/time-zone.ts';
import type { Window } from '../model/spec.ts';
import { Schedule } from './cron.ts';

/** Windows can shut each other out for ever, so the search for an opening has to give up. */
const SEARCH_STEPS = 1_000;
const SEARCH_AGAIN_MS = 3_600_000;
const CACHE_SIZE = 2_000;

export interface Closure {
  reason: string;
  until?: number;
}

/** A stretch of time, `to` exclusive, throughout which a window is either in force or not. */
interface Stretch {
  window: Window;
  covered: boolean;
  from: number;
  to: number;
}

const schedules = new Map<string, Schedule>();
const closures = new Map<string, { from: number; to: number; closure: Closure }>();

function remember<T>(cache: Map<string, T>, key: string, value: T): T {
  if (cache.size >= CACHE_SIZE) cache.clear();
  cache.set(key, value);
  return value;
}

function stretchAt(window: Window, at: number): Stretch {
  if ('schedule' in window) {
    const key = `${window.timeZone} ${window.schedule}`;
    const schedule = schedules.get(key) ?? remember(schedules, key, new Schedule(window.schedule, window.timeZone));
    const { last, next } = schedule.around(at);
    const end = last + window.durationMs;
    return at < end ? { window, covered: true, from: last, to: end } : { window, covered: false, from: end, to: next };
  }
  const { from = -Infinity, to = Infinity } = window;
  if (at < from) return { window, covered: false, from: -Infinity, to: from };
  return at < to ? { window, covered: true, from, to } : { window, covered: false, from: to, to: Infinity };
}

/** The stretches that keep the windows closed. All Allow windows count as one, named by the first to open. */
function blockersAt(windows: readonly Window[], at: number): Stretch[] {
  const stretches = windows.map((window) => stretchAt(window, at));
  const denials = stretches.filter(({ window, covered }) => window.kind === 'Deny' && covered);
  const allowances = stretches.filter(({ window }) => window.kind === 'Allow');
  if (allowances.length === 0 || allowances.some(({ covered }) => covered)) return denials;
  const first = allowances.reduce((a, b) => (b.to < a.to ? b : a));
  return [...denials, { ...first, from: Math.max(...allowances.map(({ from }) => from)) }];
}

/** The nearest open instant in one direction; infinite if none is found. */
function nearestOpen(windows: readonly Window[], now: number, direction: 1 | -1): number {
  let at = now;
  for (let step = 0; step < SEARCH_STEPS && Number.isFinite(at); step++) {
    const blockers = blockersAt(windows, at);
    if (blockers.length === 0) return at;
    at = direction > 0 ? Math.max(...blockers.map(({ to }) => to)) : Math.min(...blockers.map(({ from }) => from)) - 1;
  }
  return direction * Infinity;
}

function localTime(at: number, timeZone: string): string {
  const reading = new Date(at + zoneOffset(timeZone, at));
  const [date, time = ''] = reading.toISOString().split('T');
  return `${reading.toUTCString().slice(0, 3)} ${date} ${time.slice(0, 5)} ${timeZone}`;
}

function reasonsOf(windows: readonly Window[]): string {
  const reasons = new Set(windows.flatMap(({ reason }) => reason || []));
  return reasons.size > 0 ? ` (${[...reasons].join('; ')})` : '';
}

/** Describes the whole closure, its past included, so that the words stay the same while it lasts. */
function describe(windows: readonly Window[], from: number, until: number): string {
  const changesDuring = (window: Window, covered: boolean): boolean => {
    const stretch = stretchAt(window, Math.max(from, 0));
    return stretch.covered === covered || stretch.to < until;
  };
  const denying = windows.filter((window) => window.kind === 'Deny' && changesDuring(window, true));
  const allowing = windows.filter(({ kind }) => kind === 'Allow');
  const outside = allowing.length > 0 && allowing.every((window) => changesDuring(window, false));
  const causes = [
    ...(denying.length > 0 ? [`by a deny window${reasonsOf(denying)}`] : []),
    ...(outside ? [`outside the allowed windows${reasonsOf(allowing)}`] : []),
  ].join(' and ');
  if (until === Infinity) return `Closed ${causes}, with no opening in sight.`;
  const timeZone = blockersAt(windows, until - 1)[0]?.window.timeZone ?? 'UTC';
  return `Closed ${causes}. Opens ${localTime(until, timeZone)}.`;
}

/** Windows are closed while a Deny window covers `now`, or there are Allow windows and none does. */
export function closedBy(windows: readonly Window[], now: number): Closure | undefined {
  if (blockersAt(windows, now).length === 0) return undefined;
  const key = JSON.stringify(windows);
  const known = closures.get(key);
  if (known && known.from <= now && now < known.to) return known.closure;

  const until = nearestOpen(windows, now, 1);
  const reason = describe(windows, nearestOpen(windows, now, -1) + 1, until);
  const found = until < Infinity;
  const closure = found ? { reason, until } : { reason };
  return remember(closures, key, { from: now, to: found ? until : now + SEARCH_AGAIN_MS, closure }).closure;
}

/** Of the windows that are closed now, gives the position of the one that stays so longest. */
export function longestClosed(windows: readonly Window[], now: number): number {
  const [longest] = blockersAt(windows, now).sort((a, b) => Number(b.to > a.to) - Number(b.to < a.to));
  return longest ? windows.indexOf(longest.window) : -1;
}

export const windowId = (window: Window): string => contentHash(window).slice(0, 8);

/** Windows open `at` some time. If an Allow window's schedule opens them, they are open that long, and that often. */
export interface Opening {
  at: number;
  recurs?: { lastsMs: number; everyMs: number };
}

/** The same few openings are asked for in every decision. */
const openings = new Map<string, Opening>();

export function openingOf(windows: readonly Window[], at: number): Opening {
  const key = JSON.stringify([at, windows]);
  const known = openings.get(key);
  if (known) return known;
  const open = windows
    .filter((window) => window.kind === 'Allow' && 'schedule' in window)
    .map((window) => stretchAt(window, at))
    .find(({ covered }) => covered);
  const recurs = open && { lastsMs: open.to - at, everyMs: stretchAt(open.window, open.to).to - at };
  return remember(openings, key, { at, recurs });
}
