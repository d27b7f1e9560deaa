// Every wait and failure says what to do next.
import { describe, expect, it } from 'vitest';
import { HOLD_KINDS } from '../../src/core/model/hold.ts';
import { nextStep } from '../../src/core/view/next-steps.ts';
import { canaryFirst, freeze, perGroup, rollout } from '../support/config-files.ts';
import { FILES, onV1, Story } from '../support/story.ts';

const groups = { canary: ['a'], rest: ['b', 'c'] };
const ROLLOUT = '/api/rollouts/apps/web';
const started = (added: object = {}, spec?: object) => onV1({ groups, strategy: perGroup(canaryFirst, added), spec });

/** The overview has the first of them. */
async function stepsOf(story: Story) {
  const { nextSteps } = await story.get(ROLLOUT);
  expect((await story.get('/api/rollouts')).rollouts[0].nextStep).toEqual(nextSteps[0]);
  return nextSteps;
}

it.each(Object.keys(HOLD_KINDS))('a hold for %s has advice, a command and a link', (cause) => {
  const { advice, commands, links } = nextStep({ cause, reason: 'Held.', run: 1, cluster: 'a' }, 'apps/web', {
    index: undefined,
  });
  expect(advice).toMatch(/^[A-Z].*\.$/);
  expect(commands[0]).toMatch(/^(rollwave|kubectl) \w?(?!.*undefined)/);
  expect(links[0].href).toMatch(/^\/(?!.*undefined)/);
});

it('has none for a rollout that is well, or that only has a later wave held', async () => {
  const story = await onV1({
    groups,
    strategy: perGroup({ ...canaryFirst, minSuccessTime: '10m' }),
    spec: { windows: [{ kind: 'Deny', from: '2020-01-01', groups: ['rest'] }] },
  });
  expect(await stepsOf(story)).toEqual([]);
  await story.release('v2');
  await story.wait('1m');
  expect(await stepsOf(story)).toEqual([]);
  await story.wait('10m');
  expect(await stepsOf(story)).toMatchObject([{ label: 'held by a window' }]);
});

it('says how to end a pause, with or without a run', async () => {
  const story = await started();
  await story.release('v2');
  await story.wait('5m');
  await story.comment('/rollwave pause apps/web payments incident');
  await story.wait('5s');
  const paused = [
    { label: 'paused', reason: 'Paused by on-call (payments incident).', commands: ['rollwave resume apps/web'] },
  ];
  expect(await stepsOf(story)).toMatchObject(paused);
  await story.release('v3');
  await story.wait('1m');
  expect(await stepsOf(story)).toMatchObject(paused);
});

describe('a closed window', () => {
  const lineOf = (document: object, text: string) =>
    JSON.stringify(document, null, 2)
      .split('\n')
      .findIndex((line) => line.includes(text));
  const over = { reason: 'over', kind: 'Deny', to: '2020-01-01' };

  it('with no end needs a person, and says where it is defined, also after that line has moved', async () => {
    const spec = { windows: [over, { reason: 'audit', kind: 'Deny', from: '2020-01-01' }] };
    const story = await started({}, spec);
    await story.release('v2');
    await story.wait('1m');
    const line = lineOf(story.document()[FILES.rollout], '"audit"');
    const [step] = await stepsOf(story);
    expect(step).toMatchObject({
      urgency: 'needsPerson',
      commands: [expect.stringContaining('rollwave expedite apps/web')],
    });
    expect(step.advice).toContain(`It is defined at ${FILES.rollout}:${line}. It does not open until`);

    const { commit } = await story.merge({
      [FILES.rollout]: `\n\n${JSON.stringify(story.document()[FILES.rollout], null, 2)}`,
    });
    await story.wait('5s');
    const headers = { authorization: `Bearer ${story.github.userToken('on-call')}` };
    const { nextSteps } = await (await story.api.request(ROLLOUT, { headers })).json();
    expect(nextSteps[0].links[0].href).toBe(
      `https://github.com/example/fleet/blob/${commit}/${FILES.rollout}#L${line + 2}`,
    );
  });

  it("of the freeze, in the clusters' own time, opens by itself", async () => {
    const story = await started();
    story.join('a', 'canary', { tz: 'Asia.Tokyo' });
    const frozen = freeze(over, { reason: 'sale', to: '2027-02-01', timeZone: `\${cluster.labels.tz}` });
    await story.release('v2', frozen);
    await story.wait('1m');
    const [step] = await stepsOf(story);
    expect(step).toMatchObject({
      urgency: 'byItself',
      label: 'waiting for a window',
      until: Date.parse('2027-02-01T15:00Z'),
    });
    expect(step.advice).toContain(`rollouts/freeze.json:${lineOf(frozen['rollouts/freeze.json'], '"sale"')}.`);
  });
});

describe('a stopped run', () => {
  it.each([
    ['AbortAll', 'rolled back', ['undo', 'retry']],
    ['AbortWave', 'rolled back', ['undo', 'retry']],
    [undefined, 'halted', ['undo', 'retry', 'abort']],
  ])(
    'under %s says what failed, that Git still asks for it, and what to do',
    async (failureStrategy, label, actions) => {
      const story = await started({ failureStrategy });
      const { commit } = await story.release('v2-bad');
      await story.wait('5m');
      const [step] = await stepsOf(story);
      expect([step.label, step.commands.map((command) => command.split(' ')[1])]).toEqual([label, actions]);
      expect(step.reason).toMatch(/^1 cluster failed in wave "canary" \(a\).* is degraded/);
      expect(step.advice).toContain(`Git still asks for revision 2, since commit ${commit.slice(0, 7)}.`);
      await story.release('v1');
      await story.wait('5m');
      expect(await stepsOf(story)).toEqual([]);
    },
  );

  it('offers abort after a rollback of one wave only if an earlier wave has kept the revision', async () => {
    const story = await started({ failureStrategy: 'AbortWave' });
    story.behave('b=v2', 'degraded');
    await story.release('v2');
    await story.wait('5m');
    expect([story.fleet().a, (await stepsOf(story))[0].commands.at(-1)]).toEqual([
      'v2',
      'rollwave abort apps/web --run 3',
    ]);
  });

  it('offers retry for a queued commit that an abort holds back', async () => {
    const story = await onV1({
      groups,
      strategy: perGroup({ ...canaryFirst, minSuccessTime: '10m' }),
      spec: { onNewRevision: 'Queue' },
    });
    story.behave('a=v2', 'progressing');
    await story.release('v2');
    await story.wait('1m');
    const { commit } = await story.release('v3');
    await story.wait('1m');
    await story.store.wake(story.key, {
      id: 'stop',
      action: 'abort',
      run: 2,
      actor: { login: 'on-call', via: 'cli', canWrite: true },
    });
    await story.wait('5m');
    expect((await stepsOf(story))[0]).toMatchObject({
      advice: expect.stringContaining(`commit ${commit.slice(0, 7)}, which is held back.`),
      commands: ['rollwave retry apps/web'],
    });
  });

  it('tells a cluster that a first run never reached where to look', async () => {
    const story = new Story({ groups, strategy: perGroup(canaryFirst) });
    await story.release('v1-bad');
    await story.wait('5m');
    expect((await story.get('/api/clusters/b')).rollouts[0].hold).toMatchObject({
      reason: 'Run 1 halted before it reached this cluster.',
      commands: ['rollwave status apps/web'],
    });
  });

  it('that tolerated a failure says how to try again', async () => {
    const story = await onV1({ groups, strategy: perGroup({ maxFailures: 1 }) });
    story.behave('b=v2', 'degraded');
    await story.release('v2');
    await story.wait('5m');
    expect(await stepsOf(story)).toMatchObject([
      { label: 'completed with failures', commands: ['rollwave clusters b', 'rollwave retry apps/web'] },
    ]);
  });

  it('is compared with the stable revision that it replaced, and not with the failure before it', async () => {
    const story = await started({ failureStrategy: 'AbortAll' });
    for (const tag of ['v2-bad', 'v3-bad', 'v1']) {
      await story.release(tag);
      await story.wait('5m');
    }
    const { from, resources } = await story.get(`${ROLLOUT}/diff?to=3`);
    expect([from.number, resources[0].patch]).toEqual([1, expect.stringMatching(/^-.*web:v1$/m)]);
    const links = (await (await story.page('/rollouts/apps/web')).text()).match(/from=\d&amp;to=\d/g);
    expect(links).toEqual(['from=1&amp;to=3', 'from=1&amp;to=2']);
  });
});

it('offers no skip for the last cluster of a mandatory group', async () => {
  const commandsWith = async (canary: string[]) => {
    const strategy = perGroup({ ...canaryFirst, minSuccessTime: '1m' }, { requireApproval: ['rest'] });
    const story = await onV1({ groups: { canary, rest: ['b'] }, strategy });
    await story.release('v2');
    await story.wait('5m');
    story.behave('a', 'degraded');
    await story.wait('70s');
    return (await stepsOf(story)).find(({ cause }) => cause === 'regression').commands;
  };
  expect(await commandsWith(['a'])).toEqual(['rollwave clusters a']);
  expect(await commandsWith(['a', 'z'])).toEqual(['rollwave clusters a', 'rollwave skip apps/web a']);
});

it('does not blame a run that succeeded for a newcomer that fails', async () => {
  const story = await started();
  story.behave('new', 'degraded');
  story.join('new', 'rest');
  await story.wait('10m');
  expect((await stepsOf(story))[0]).toMatchObject({ label: 'failing', commands: ['rollwave clusters new'] });
});

it.each([
  [{ selfHeal: false }, 'The next release replaces the change.'],
  [{}, 'Resuming takes the change back.'],
])('says what becomes of a change on the hub during a pause, given %o', async (spec, advice) => {
  const story = await started({}, spec);
  await story.release('v2');
  await story.wait('5m');
  await story.comment('/rollwave pause apps/web');
  await story.wait('5s');
  story.hub.delete('ManifestWork', 'b', 'apps.web');
  await story.wait('3m');
  expect((await stepsOf(story)).find(({ label }) => label === 'changed on the hub').advice).toContain(advice);
});

describe('a refused merge', () => {
  const typo = rollout(perGroup(), { revisionHistoryLimt: 3 });

  it.each([
    ['a mistyped field', { [FILES.rollout]: typo }, FILES.rollout],
    ['a file that is not YAML', { [FILES.rollout]: '{ "kind": [' }, FILES.rollout],
    ['a broken manifest', { [FILES.manifest]: 'a: b: c' }, FILES.manifest],
  ])('of %s shows on the rollout until it is mended', async (_, files, file) => {
    const story = await started();
    await story.merge(files);
    await story.wait('5s');
    expect(await stepsOf(story)).toMatchObject([
      { label: 'merge refused', reason: expect.stringContaining(`${file}:`), commands: ['rollwave validate'] },
    ]);
    await story.release('v1', story.document());
    await story.wait('5s');
    expect(await stepsOf(story)).toEqual([]);
  });

  it('of a new rollout shows at its address, and not on the others', async () => {
    const story = await started();
    await story.merge({ 'rollouts/db.json': { ...typo, metadata: { name: 'db', namespace: 'apps' } } });
    await story.wait('5s');
    await expect(story.get('/api/rollouts/apps/db')).rejects.toThrow(
      /has never run\. The merge was refused.*rollouts\/db\.json:/,
    );
    expect(await stepsOf(story)).toEqual([]);
  });
});

it("gives each cluster the opening of its own window, and not that of the next cluster's", async () => {
  const windows = [{ kind: 'Allow', schedule: '0 2 * * *', duration: '1h', timeZone: `\${cluster.labels.tz}` }];
  const story = await onV1({ groups: { rest: ['b', 'c'] }, strategy: { type: 'All' }, spec: { windows } });
  story.join('b', 'rest', { tz: 'Asia.Tokyo' });
  story.join('c', 'rest', { tz: 'America.New_York' });
  await story.release('v2');
  await story.wait('1m');
  const holdOn = async (cluster: string) => (await story.get(`/api/clusters/${cluster}`)).rollouts[0].hold;
  expect([await holdOn('b'), await holdOn('c')]).toMatchObject([
    { until: Date.parse('2027-01-04T17:00Z'), advice: expect.stringContaining(FILES.rollout) },
    { until: Date.parse('2027-01-05T07:00Z'), reason: expect.stringContaining('02:00 America/New_York') },
  ]);
});
