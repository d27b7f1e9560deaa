import { describe, expect, test } from 'vitest';
import { canaryFirst, perGroup } from '../support/config-files.ts';
import { FILES, onV1 } from '../support/story.ts';

const groups = { canary: ['canary'], east: ['e1', 'e2'], west: ['w1'] };
const soaking = perGroup({ ...canaryFirst, minSuccessTime: '2m' });
const gated = perGroup(canaryFirst, { requireApproval: ['east'] });

describe('commands', () => {
  test('pause stops new starts until resume, and each gets an answer and an audit line', async () => {
    const story = await onV1({ groups, strategy: soaking });
    await story.release('v2');
    await story.wait('10s');
    await story.comment('/rollwave pause dashboards look odd');
    await story.wait('1h');
    expect(story.answer).toMatch(/Paused \(dashboards look odd\)/);
    expect(story.writes).toEqual(['canary=v2']);
    await story.press(story.check('run'), 'resume');
    await story.wait('10m');
    expect(story.checks().run).toBe('success');
    const commands = (await story.view(story.key)).events.flatMap(({ command }) => command ?? []);
    expect(commands).toMatchObject([
      { action: 'pause', actor: { login: 'on-call', via: 'comment' } },
      { action: 'resume', actor: { login: 'on-call', via: 'button' } },
    ]);
  });

  test('from someone without write access are refused, visibly', async () => {
    const story = await onV1({ groups, strategy: soaking });
    story.github.setPermission('visitor', 'read');
    await story.release('v2');
    await story.wait('10s');
    await story.comment('/rollwave abort', { by: 'visitor' });
    await story.wait('10m');
    expect(story.answer).toMatch(/write access/);
    expect(story.checks().run).toBe('success');
  });

  test("from an old run's button do not move a new run", async () => {
    const story = await onV1({ groups, strategy: gated });
    await story.release('v2');
    await story.wait('1m');
    const old = story.check('wave 2: east');
    await story.release('v3');
    await story.wait('1m');
    await story.press(old, 'approve');
    await story.wait('5m');
    expect(story.writes).toEqual(['canary=v2', 'canary=v3']);
    expect(story.answer).toMatch(/meant for run 2/);
  });

  test('Re-run retries without rewriting healthy clusters, and acts once when delivered twice', async () => {
    const story = await onV1({ groups, strategy: perGroup(canaryFirst) });
    story.behave('e1=v2', 'degraded');
    await story.release('v2');
    await story.wait('5m');
    const redeliver = await story.press(story.check('wave 2: east'), 'Re-run');
    await story.wait('5m');
    await redeliver();
    await story.wait('5m');
    expect(await story.run()).toMatchObject({ number: 3, phase: 'halted' });
    story.behave('e1=v2', 'healthy');
    await story.comment('/rollwave retry');
    await story.wait('5m');
    expect(story.writes).toEqual(['canary=v2', 'e1=v2', 'e2=v2', 'w1=v2']);
    expect(story.checks().run).toBe('success');
  });

  test('skip takes a cluster out of the run and its retry, but never the last canary', async () => {
    const story = await onV1({ groups, strategy: perGroup(canaryFirst) });
    story.behave('e1=v2', 'degraded');
    await story.release('v2');
    await story.wait('5m');
    await story.comment('/rollwave skip canary');
    await story.wait('1s');
    expect(story.answer).toMatch(/last cluster of a mandatory group/);
    await story.comment('/rollwave skip e1');
    await story.comment('/rollwave retry');
    await story.wait('5m');
    expect(await story.states()).toEqual({ canary: 'succeeded', e1: 'skipped', e2: 'succeeded', w1: 'succeeded' });
  });

  test('skip refuses the last canary after a rollback too, since it would block the retry', async () => {
    const story = await onV1({ groups, strategy: perGroup(canaryFirst, { failureStrategy: 'AbortAll' }) });
    await story.release('v2-bad');
    await story.wait('5m');
    await story.comment('/rollwave skip canary');
    await story.wait('10s');
    expect(story.answer).toMatch(/last cluster of a mandatory group/);
  });

  test('skip spares a cluster that revision for good: it waits for its wave of the next', async () => {
    const story = await onV1({ groups, strategy: soaking });
    await story.release('v2');
    await story.comment('/rollwave skip e1');
    await story.wait('10m');
    await story.release('v3');
    await story.wait('10m');
    expect(story.writes.filter((write) => write.startsWith('e1'))).toEqual(['e1=v3']);
  });

  test('skip lets a rollback end, and the fix start, past a cluster whose writes the hub keeps throttling', async () => {
    const story = await onV1({ groups, strategy: soaking });
    const bad = await story.release('v2');
    await story.wait('150s');
    const { request } = story.hub.transport;
    story.hub.transport.request = async (sent) =>
      sent.path.includes('/namespaces/e2/') ? { status: 429, headers: {}, body: 'Too many requests' } : request(sent);
    await story.comment('/rollwave abort');
    await story.release('v3');
    await story.wait('5m');
    expect(story.fleet().canary).toBe('v1');
    await story.comment('/rollwave skip e2', { on: bad });
    await story.wait('1m');
    expect(story.fleet().canary).toBe('v3');
  });

  test('pause holds a newcomer and a leaver', async () => {
    const story = await onV1({ groups, strategy: soaking });
    await story.release('v2');
    await story.wait('10m');
    story.writes = [];
    await story.comment('/rollwave pause');
    await story.wait('10s');
    story.join('e3', 'east');
    story.leave('e1');
    await story.wait('10m');
    expect(story.writes).toEqual([]);
    await story.comment('/rollwave resume');
    await story.wait('2m');
    expect(story.writes.toSorted()).toEqual(['e1=none', 'e3=v2']);
  });

  test('pause and abort work through the table while GitHub is down, and approve does not', async () => {
    const story = await onV1({ groups, strategy: gated });
    await story.release('v2');
    await story.wait('5m');
    story.github.outage(true);
    const actor = {
      login: 'arn:aws:iam::111122223333:role/on-call',
      via: 'table' as const,
      canWrite: false,
      teams: [],
    };
    for (const action of ['approve', 'pause', 'abort'] as const)
      await story.store.wake(story.key, { id: action, action, actor });
    await story.wait('2m');
    expect(story.writes).toEqual(['canary=v2', 'canary=v1']);
    expect((await story.view(story.key)).events.flatMap(({ command }) => command?.accepted ?? [])).toEqual([
      false,
      true,
      true,
    ]);
  });
});

describe('windows', () => {
  const freeze = {
    apiVersion: 'rollwave.dev/v1alpha1',
    kind: 'Freeze',
    metadata: { name: 'freeze' },
    spec: { windows: [{ from: '2027-01-01', to: '2027-01-06', reason: 'stocktaking' }] },
  };

  test('notBefore holds the run, and the check says until when', async () => {
    const story = await onV1({ groups, strategy: perGroup(), spec: { notBefore: '2027-01-04T12:00:00Z' } });
    await story.release('v2');
    await story.wait('1h');
    expect(story.check('run').summary).toMatch(/12:00/);
    await story.wait('3h');
    expect(story.writtenAt.get('canary=v2')).toBe(Date.UTC(2027, 0, 4, 12));
  });

  test('a cron window holds the run until it opens in its time zone, and the check says when', async () => {
    const windows = [{ kind: 'Allow', schedule: '0 22 * * *', duration: '1h', timeZone: 'Europe/Berlin' }];
    const story = await onV1({ groups, strategy: perGroup(), spec: { windows } });
    await story.release('v2');
    await story.wait('5m');
    expect(story.check('run').summary).toMatch(/22:00/);
    await story.wait('13h');
    expect(story.writtenAt.get('canary=v2')).toBe(Date.UTC(2027, 0, 4, 21));
  });

  test('a window on a group that the hub does not have blocks the run', async () => {
    const story = await onV1({ groups, strategy: perGroup() });
    const windows = [{ kind: 'Deny', from: '2027-01-01', groups: ['wset'] }];
    await story.release('v2', { ...story.document(perGroup(), { windows }), [FILES.placement]: null });
    await story.wait('5m');
    expect(story.writes).toEqual([]);
    expect((await story.run()).message).toMatch(/window names the group "wset"/);
  });

  test('a freeze stops a run between waves, but not its rollback', async () => {
    const story = await onV1({ groups, strategy: soaking });
    const release = await story.release('v2');
    await story.wait('10s');
    await story.merge({ 'rollouts/freeze.json': freeze });
    await story.wait('1h');
    expect(story.check('run', release).summary).toMatch(/stocktaking/);
    await story.comment('/rollwave abort', { on: release });
    await story.wait('1m');
    expect(story.writes).toEqual(['canary=v2', 'canary=v1']);
  });

  test('a freeze is lifted by its own edit, though another rollout has a mistake', async () => {
    const story = await onV1({ groups, strategy: perGroup() });
    await story.merge({ 'rollouts/freeze.json': freeze });
    const other = {
      apiVersion: freeze.apiVersion,
      kind: 'ManifestWorkRollout',
      metadata: { name: 'other' },
      spec: { tpyo: 1 },
    };
    await story.merge({ 'rollouts/other.json': other });
    await story.release('v2', { 'rollouts/freeze.json': { ...freeze, spec: { windows: [] } } });
    await story.wait('5m');
    expect(story.fleet().canary).toBe('v2');
  });

  test('a freeze that may have moved into a file that does not parse stays in force', async () => {
    const story = await onV1({ groups, strategy: perGroup() });
    await story.merge({ 'rollouts/freeze.json': freeze });
    const release = await story.release('v2', {
      'rollouts/freeze.json': null,
      'rollouts/holidays.yaml': 'kind: [Freeze',
    });
    await story.wait('5m');
    expect(story.writes).toEqual([]);
    expect(story.check('run', release).summary).toMatch(/stocktaking/);
  });

  test('expedite skips the freeze, the queue and soaks for one run, but not the canary', async () => {
    const story = await onV1({ groups, strategy: soaking, spec: { onNewRevision: 'Queue' } });
    await story.release('v2');
    await story.wait('10s');
    story.behave('canary=v3', 'progressing');
    await story.release('v3', { 'rollouts/freeze.json': freeze });
    await story.wait('10s');
    await story.comment('/rollwave expedite the checkout is down');
    await story.wait('10s');
    expect(story.writes).toEqual(['canary=v2', 'canary=v3']);
    story.behave('canary=v3', 'healthy');
    await story.wait('10s');
    expect(story.checks().run).toBe('success');
    await story.release('v4');
    await story.wait('1h');
    expect(story.fleet().canary).toBe('v3');
  });
});
