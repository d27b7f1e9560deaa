// The audit trail says who approved what, and which cluster got which commit when, for a year.
import { describe, expect, it } from 'vitest';
import { idsAt } from '../../src/core/audit/records.ts';
import { ServiceError } from '../../src/ports/system.ts';
import { canaryFirst, perGroup } from '../support/config-files.ts';
import { onV1, type Story } from '../support/story.ts';

const groups = { canary: ['a'], rest: ['b', 'c'] };
const DAY_MS = 86_400_000;
const started = (added: object = {}) => onV1({ groups, strategy: perGroup(canaryFirst, added) });

async function wholeTrail(story: Story, query = '') {
  const pages = [await story.get(`/api/audit?${query}`)];
  while (pages.at(-1).next)
    pages.push(await story.get(`/api/audit?${query}&before=${encodeURIComponent(pages.at(-1).next)}`));
  return pages.flatMap(({ records }) => records);
}

const exported = (story: Story, query: string) => story.get(`/api/audit/export?format=json&${query}`);

function seed(story: Story, at: number, records: object[], rollout = 'apps/old') {
  const id = `${idsAt(at).first}#0000000000#${rollout}`;
  return story.store.writeAudit({
    id,
    records: records.map((record) => ({ at, rollout, type: 'started', message: '', ...record })),
  });
}

describe('the trail', () => {
  it('says who approved which commit, and when each cluster was assigned it and applied it', async () => {
    const story = await started({ requireApproval: ['rest'] });
    story.behave('c', 'silent');
    const { commit, pullRequest } = await story.release('v2');
    await story.wait('10m');
    const approvedAt = story.clock.now();
    await story.comment('/rollwave approve rest');
    await story.wait('20s');
    story.behave('c', 'healthy');
    await story.wait('5m');
    expect(await exported(story, 'only=approvals')).toMatchObject([
      {
        actor: 'on-call',
        via: 'comment',
        action: 'approve',
        commit,
        pullRequest,
        author: 'developer',
        run: 2,
        time: new Date(approvedAt).toISOString(),
      },
    ]);
    const [applied, assigned] = await exported(story, 'cluster=c');
    expect([assigned, applied]).toMatchObject([
      { type: 'assigned', cluster: 'c', commit, run: 2 },
      { type: 'applied', cluster: 'c', commit, run: 2 },
    ]);
    expect(Date.parse(assigned.time)).toBe(story.writtenAt.get('c=v2'));
    expect(Date.parse(applied.time) - approvedAt).toSatisfy((ms) => ms >= 20_000 && ms < 26_000);
  });

  it('has a bad revision and its rollback, a removal, and no cluster that was spared', async () => {
    const story = await started({ failureStrategy: 'AbortAll' });
    const since = new Date(story.clock.now()).toISOString();
    await story.release('v2-bad');
    await story.wait('5m');
    story.leave('c');
    await story.wait('5m');
    const lines = (await exported(story, `only=deliveries&since=${since}`)).map(
      ({ cluster, message }) => `${cluster}: ${message}`,
    );
    expect(lines.reverse()).toEqual([
      'a: Assigned revision 2.',
      'a: Applied revision 2.',
      'a: Assigned revision 1.',
      'a: Applied revision 1.',
      'c: Assigned the removal of the workload.',
      'c: No longer has the workload.',
    ]);
  });

  it('keeps more than the cursor does, and gives the same records in pages of any size', async () => {
    const story = await started();
    for (let sent = 0; sent < 520; sent++) {
      const actor = { login: 'on-call', via: 'cli' as const, canWrite: true, teams: [] };
      await story.store.wake(story.key, { id: `c${sent}`, action: 'resume', run: 1, actor, argument: `${sent}` });
      if (sent % 130 === 129) await story.wait('1m');
    }
    await story.wait('2m');
    const commands = await wholeTrail(story, 'only=commands&limit=7');
    expect(commands.map(({ command }) => Number(command.argument)).reverse()).toEqual([...Array(520).keys()]);
    expect(await wholeTrail(story, 'limit=1')).toEqual(await wholeTrail(story, 'limit=1000&rollout=apps/web'));
  });

  it('catches up after the table has refused it, and holds no rollout back', async () => {
    const story = await started();
    const { put } = story.table;
    story.table.put = (item) =>
      item.pk.startsWith('audit') ? Promise.reject(new ServiceError('store', 'retryable', 'Throttled.')) : put(item);
    await story.release('v2');
    await story.wait('10m');
    expect([story.fleet().c, (await exported(story, 'cluster=c')).length]).toEqual(['v2', 2]);
    story.table.put = put;
    await story.wait('2m');
    expect((await exported(story, 'cluster=c')).map(({ message }) => message).slice(0, 2)).toEqual([
      'Applied revision 2.',
      'Assigned revision 2.',
    ]);
  });

  it('keeps a year, and then lets go, also of a rollout that is gone', async () => {
    const story = await started();
    const now = story.clock.now();
    await seed(story, now - 365 * DAY_MS, [{ message: 'kept' }]);
    for (let at = 0; at < 250; at++) await seed(story, now - 367 * DAY_MS - at, [{ message: 'expired' }]);
    await story.wait('65m');
    expect((await wholeTrail(story, 'rollout=apps/old')).map(({ message }) => message)).toEqual(['kept']);
    expect(story.table.dump().filter(({ sk }) => sk.endsWith('#apps/old'))).toHaveLength(2);
  });

  it('takes a day as a whole day, looks past pages that match nothing, and names a wrong filter', async () => {
    const story = await started();
    for (const time of ['2026-06-01T23:59', '2026-06-02T00:00', '2026-06-02T23:59', '2026-06-03T00:00'])
      await seed(story, Date.parse(`${time}Z`), [{ message: time, clusters: ['old-1'] }]);
    const between = await wholeTrail(story, 'since=2026-06-02&until=2026-06-02');
    expect(between.map(({ message }) => message)).toEqual(['2026-06-02T23:59', '2026-06-02T00:00']);
    for (let at = 0; at < 5_000; at++) await seed(story, Date.parse('2026-07-01') + at, [{}]);
    expect(await story.get('/api/audit?cluster=old-1')).toMatchObject({ records: [], next: expect.any(String) });
    expect(await wholeTrail(story, 'cluster=old-1')).toHaveLength(4);
    for (const query of ['since=yesterday', 'only=all', 'before=1', 'limit=0', 'rollout=web'])
      await expect(story.get(`/api/audit?${query}`)).rejects.toThrow(`400: {"error":"${query.split('=')[0]}: Expected`);
  });
});

describe('an export', () => {
  const csvOf = async (story: Story, query: string) =>
    Buffer.from(await (await story.page(`/api/audit/export?format=csv&${query}`)).arrayBuffer()).toString();

  it.each([
    ['=HYPERLINK("http://example.com")', `"'=HYPERLINK(""http://example.com"")"`],
    ['+1 and -1', `"'+1 and -1"`],
    ['@on-call', `"'@on-call"`],
    [' \t=1+1', `"' \t=1+1"`],
    ['007', `"'007"`],
    ['3-4', `"'3-4"`],
    ["'quoted'", `"''quoted'"`],
    ['Größe; 店, "big"\nsecond line', '"Größe; 店, ""big""\nsecond line"'],
    ['\u001b[2J', '"\ufffd[2J"'],
  ])('keeps %j as text in CSV, and exactly in JSON', async (text, cell) => {
    const story = await started();
    await seed(story, 1_000, [{ message: text, change: { commit: 'abc', title: text, at: 0 } }]);
    expect(await csvOf(story, 'rollout=apps/old')).toBe(
      '\ufefftime,rollout,type,cluster,actor,via,action,argument,accepted,run,revision,commit,pullRequest,author,title,message\r\n' +
        `"1970-01-01T00:00:01.000Z","apps/old","started",,,,,,,,,"abc",,,${cell},${cell}\r\n`,
    );
    expect(await exported(story, 'rollout=apps/old')).toMatchObject([{ title: text, message: text }]);
  });

  it('is refused if it is too large for one answer, and is never cut short', async () => {
    const story = await started();
    const clusters = Array.from({ length: 1_000 }, (_, at) => `store-${at}`);
    for (let at = 0; at < 20; at++) await seed(story, 1_000 + at, [{ clusters }]);
    expect((await csvOf(story, 'rollout=apps/old')).split('\r\n')).toHaveLength(20_002);
    await expect(exported(story, 'rollout=apps/old')).rejects.toThrow(/413.*rollwave audit --json/);
    expect(await exported(story, 'rollout=apps/none')).toEqual([]);
  });
});
