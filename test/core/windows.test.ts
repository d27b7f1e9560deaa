import { describe, expect, it } from 'vitest';
import type { Window } from '../../src/core/model/spec.ts';
import { closedBy } from '../../src/core/waves/windows.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const at = Date.parse;
const cron = (kind: Window['kind'], schedule: string, durationMs: number, timeZone = 'America/New_York'): Window => ({
  kind,
  schedule,
  durationMs,
  timeZone,
});
const officeHours = { ...cron('Allow', '0 9 * * 1-5', 8 * HOUR), reason: 'office hours' };

/** The instants, a quarter of an hour apart, at which it is open. */
function openings(window: Window, from: string, hours: number) {
  return Array.from({ length: hours * 4 }, (_, step) => at(from) + step * 15 * MINUTE)
    .filter((now) => !closedBy([window], now))
    .map((now) => new Date(now).toISOString().slice(11, 16));
}

describe('closedBy', () => {
  it('is open without windows', () => {
    expect(closedBy([], 0)).toBeUndefined();
  });

  it('includes the start of a window and excludes its end', () => {
    expect(closedBy([officeHours], at('2027-01-08T14:00Z') - 1)?.until).toBe(at('2027-01-08T14:00Z'));
    expect(closedBy([officeHours], at('2027-01-08T14:00Z'))).toBeUndefined();
    expect(closedBy([officeHours], at('2027-01-08T22:00Z') - 1)).toBeUndefined();
    expect(closedBy([officeHours], at('2027-01-08T22:00Z'))).toEqual({
      reason: 'Closed outside the allowed windows (office hours). Opens Mon 2027-01-11 09:00 America/New_York.',
      until: at('2027-01-11T14:00Z'),
    });
  });

  it('opens with the first of several Allow windows', () => {
    const windows = [officeHours, cron('Allow', '0 6 * * 6', HOUR, 'Asia/Kolkata')];
    expect(closedBy(windows, at('2027-01-08T23:00Z'))?.reason).toContain('Sat 2027-01-09 06:00 Asia/Kolkata');
  });

  it('looks through overlapping windows, and says the same all through the closure', () => {
    const windows: Window[] = [
      officeHours,
      { kind: 'Deny', timeZone: 'UTC', from: at('2026-12-23T18:00Z'), to: at('2027-01-02T00:00Z'), reason: 'freeze' },
      { ...cron('Deny', '0 8 * * 1', 2 * HOUR), reason: 'stocktaking' },
    ];
    // Latest first, so that no answer comes from the cache.
    for (const now of ['2027-01-04T14:30Z', '2027-01-03T00:00Z', '2026-12-28T16:00Z', '2026-12-23T18:00Z']) {
      expect(closedBy(windows, at(now))).toEqual({
        reason:
          'Closed by a deny window (freeze; stocktaking) and outside the allowed windows (office hours). Opens Mon 2027-01-04 10:00 America/New_York.',
        until: at('2027-01-04T15:00Z'),
      });
    }
  });

  it('stays closed until the last of a schedule’s overlapping starts has run out', () => {
    const window = cron('Deny', '* 0-11 * * *', HOUR, 'UTC');
    expect(closedBy([window], at('2027-01-04T00:10Z'))?.until).toBe(at('2027-01-04T12:59Z'));
  });

  it.each<[string, Window[]]>([
    ['a freeze without an end', [{ kind: 'Deny', timeZone: 'UTC' }]],
    ['an Allow window that is over', [{ kind: 'Allow', timeZone: 'UTC', to: 1_000 }]],
    ['a date that never comes', [cron('Allow', '0 0 30 2 *', HOUR)]],
    ['windows that cancel out', [officeHours, cron('Deny', '0 8 * * *', 10 * HOUR)]],
  ])('gives no opening time for %s', (_, windows) => {
    expect(closedBy(windows, at('2027-01-04T00:00Z'))).toEqual({ reason: expect.stringContaining('no opening') });
  });

  it('finds a leap day', () => {
    const window = cron('Allow', '0 0 29 2 *', HOUR, 'UTC');
    expect(closedBy([window], at('2027-01-04T00:00Z'))?.until).toBe(at('2028-02-29T00:00Z'));
  });

  it('keeps to local time over a weekend on which the clocks change', () => {
    expect(closedBy([officeHours], at('2027-03-13T00:00Z'))?.until).toBe(at('2027-03-15T13:00Z'));
    expect(closedBy([officeHours], at('2027-11-06T00:00Z'))?.until).toBe(at('2027-11-08T14:00Z'));
  });

  it.each([
    ['a skipped time, an hour late', '30 2 * * *', 'America/New_York', '2027-03-14T05:00Z', ['07:30']],
    ['a skipped midnight', '0 0 * * *', 'America/Santiago', '2027-09-05T02:00Z', ['04:00']],
    ['a time in a half-hour gap', '15 2 * * *', 'Australia/Lord_Howe', '2027-10-02T14:00Z', ['15:45']],
    ['a repeated time once', '30 1 * * *', 'America/New_York', '2027-11-07T04:00Z', ['05:30']],
    ['a repeated time once, east of UTC', '30 2 * * *', 'Europe/Berlin', '2027-10-30T23:00Z', ['00:30']],
    [
      'every hour, the repeated one too',
      '0 * * * *',
      'Europe/Berlin',
      '2027-10-30T23:00Z',
      ['23:00', '00:00', '01:00', '02:00'],
    ],
  ])('starts %s', (_, schedule, timeZone, from, expected) => {
    expect(openings(cron('Allow', schedule, 15 * MINUTE, timeZone), from, 4)).toEqual(expected);
  });

  it('counts a duration in elapsed time across a change of the clocks', () => {
    const night = cron('Deny', '0 22 * * *', 8 * HOUR);
    expect(closedBy([night], at('2027-03-14T08:00Z'))?.until).toBe(at('2027-03-14T11:00Z'));
  });
});
