// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are cluster variables
import { describe, expect, it } from 'vitest';
import { reviewing } from '../plan/review.ts';
import { deployment, freeze, perGroup, progressive } from '../support/config-files.ts';
import { having, label, stores, workers } from '../support/stores.ts';
import { FILES, named, type Story } from '../support/story.ts';

// Every story begins on Monday 4 January 2027, a little after 09:00 UTC.
const ZONES = { tokyo: 'Asia.Tokyo', berlin: 'Europe.Berlin', paris: 'Europe.Paris', boston: 'America.New_York' };
const TZ = '${cluster.labels.tz}';
const NIGHT = { kind: 'Allow', schedule: '0 2 * * *', duration: '2h', timeZone: TZ };
const STRATEGY = perGroup({ minSuccessTime: '10m' });

async function fleet(windows: object[], zones: Record<string, string | undefined> = ZONES) {
  const story = await stores(STRATEGY, { groups: { stores: Object.keys(zones) }, spec: { windows } });
  for (const [name, tz] of Object.entries(zones)) label(story, name, { tz });
  await story.wait('2m');
  return story;
}

const writtenAt = (story: Story) =>
  Object.fromEntries(
    story.writes.map((write) => [write, new Date(story.writtenAt.get(write) ?? 0).toISOString().slice(5, 16)]),
  );

describe("a window in each cluster's own time", () => {
  it('starts each cluster at 02:00 there, says what comes next, and needs no worker in between', async () => {
    const story = await fleet([NIGHT]);
    await story.release('v2');
    await story.wait('15m');
    const held = () =>
      story
        .check('wave 1: stores')
        .summary.replaceAll('\\', '')
        .replace(/ \(until .*\n-/, '');
    expect(held()).toContain(
      'Opens Tue 2027-01-05 02:00 Asia/Tokyo. That holds tokyo. Later windows hold 3 more clusters. The wave should end around 2027-01-05 07:10:00 UTC.',
    );

    const before = workers(story);
    for (let hour = 0; hour < 5; hour++) {
      story.hub.setOffline('paris', hour % 2 === 1);
      await story.wait('1h');
    }
    expect(workers(story) - before).toBe(0);
    await story.wait('5h');
    expect(held()).toContain('02:00 Europe/Berlin. That holds berlin, paris. Later windows hold 1 more cluster.');
    await story.wait('13h');
    expect(writtenAt(story)).toEqual({
      'tokyo=v2': '01-04T17:00',
      'berlin=v2': '01-05T01:00',
      'paris=v2': '01-05T01:00',
      'boston=v2': '01-05T07:00',
    });
    expect(story.checks().run).toBe('success');
  });

  it('takes the zone from a claim, or from a default', async () => {
    const story = await fleet([{ ...NIGHT, timeZone: '${cluster.claims.zone:-Asia/Kolkata}' }], {
      a: undefined,
      b: undefined,
    });
    story.hub.setClaims('a', { zone: 'Asia/Tokyo' });
    await story.release('v2');
    await story.wait('13h');
    expect(writtenAt(story)).toEqual({ 'a=v2': '01-04T17:00', 'b=v2': '01-04T20:30' });
  });

  it('follows a label that changes while the run waits', async () => {
    const story = await fleet([NIGHT]);
    await story.release('v2');
    await story.wait('30m');
    label(story, 'paris', { tz: 'America.Chicago' });
    await story.wait('11m');
    expect(story.writes).toEqual(['paris=v2']);
  });

  it('counts as one with an allow window in a fixed zone', async () => {
    const story = await fleet([NIGHT, { kind: 'Allow', schedule: '0 20 * * *', duration: '1h' }]);
    await story.release('v2');
    await story.wait('12h');
    expect(writtenAt(story)).toMatchObject({ 'tokyo=v2': '01-04T17:00', 'boston=v2': '01-04T20:00' });
  });

  it.each([
    ['no zone', undefined, /no value for \$\{cluster.labels.tz\}.*Add that label/],
    ['an unknown zone', 'Europe.Pariss', /"Europe.Pariss".* is unknown. Use an IANA zone/],
  ])('defers a cluster with %s by name, and starts it once that is corrected', async (_, tz, reason) => {
    const story = await fleet([NIGHT], { ...ZONES, paris: tz });
    await story.release('v2');
    await story.wait('1m');
    expect(story.check('wave 1: stores').summary).toMatch(/That holds paris[\s\S]*`paris` \| deferred/);
    await story.wait('24h');
    const run = await story.run();
    expect([run.phase, having(story, 'v1')]).toEqual(['completed', ['paris']]);
    expect(run.waves[0].clusters[0]).toMatchObject({ name: 'paris', reason: expect.stringMatching(reason) });
    label(story, 'paris', { tz: 'Europe.Paris' });
    await story.wait('24h');
    expect(writtenAt(story)['paris=v2']).toBe('01-06T01:00');
  });

  it('holds the wave if too few clusters have a zone, unless the run is expedited', async () => {
    const story = await fleet([NIGHT], { a: 'America.Chicago', b: undefined, c: undefined });
    await story.release('v2');
    await story.wait('1h');
    expect([story.writes, (await story.run()).message]).toEqual([[], expect.stringContaining('have a time zone')]);
    await story.comment('/rollwave expedite Tills are down');
    await story.wait('1m');
    expect(having(story, 'v2')).toEqual(['a', 'b', 'c']);
  });

  it('does not hold a rollback', async () => {
    const story = await fleet([NIGHT]);
    await story.release('v2');
    await story.wait('12h');
    await story.comment('/rollwave abort');
    await story.wait('10s');
    expect(story.writes).toEqual(['tokyo=v2', 'tokyo=v1']);
  });
});

it("a freeze's dates are in each cluster's own time, and ask for no zone once they are long past", async () => {
  const story = await fleet([], { ...ZONES, paris: undefined });
  await story.release('v2', freeze({ from: '2027-01-04', to: '2027-01-04', timeZone: TZ }));
  await story.wait('40h');
  expect(writtenAt(story)).toEqual({
    'tokyo=v2': '01-04T15:00',
    'berlin=v2': '01-04T23:00',
    'boston=v2': '01-05T05:00',
    'paris=v2': '01-06T00:00',
  });
});

it('the plan shows the window, and names the clusters that have no zone', async () => {
  const story = await reviewing({ spec: { windows: [NIGHT] } });
  for (const name of ['lab', 'east-1', 'east-2']) label(story, name, { tz: 'Europe.Berlin' });
  const { summary } = story.planOf(await story.propose({ [FILES.manifest]: deployment('v2') }));
  expect(summary).toMatch(/UnknownTimeZone.*deferred: west\\?-1\\?\.[\s\S]*a window in each cluster\\?'s own time/);
});

it('the end that a wave announces allows for windows that close before it is through', async () => {
  const strategy = progressive({ minSuccessTime: '2h', maxConcurrency: 1 });
  const windows = [{ kind: 'Allow', schedule: '0 2 * * *', duration: '3h', timeZone: TZ }];
  const names = named('s', 4);
  const story = await stores(strategy, { groups: { stores: names }, spec: { windows } });
  for (const name of names) label(story, name, { tz: 'Europe.London' });
  await story.wait('2m');
  await story.release('v2');
  await story.wait('15m');
  const announced = /should end around (\d+-\d+-\d+)/.exec(JSON.stringify(await story.run()))?.[1];
  await story.wait('72h');
  expect(announced).toBe(new Date((await story.run()).endedAt ?? 0).toISOString().slice(0, 10));
});
