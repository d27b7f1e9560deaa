import { describe, expect, it } from 'vitest';
import { reviewing } from '../plan/review.ts';
import { canaryFirst, deployment, perGroup } from '../support/config-files.ts';
import { cart, Owners, owner, web } from '../support/owners.ts';
import { having, label, STORES, stores, workers } from '../support/stores.ts';
import { FILES, type Story } from '../support/story.ts';

const CAREFUL = perGroup({ ...canaryFirst, minSuccessTime: '1m' }, { failureStrategy: 'AbortAll' });
const GATED = { ...CAREFUL, requireApproval: ['west'] };
const STOCKTAKING = { clusters: ['w02'], reason: 'Stocktaking' };

async function pin(story: Story, pins: object[], { strategy = CAREFUL, spec = {}, wait = '3m' } = {}) {
  const merged = await story.merge(story.document(strategy, { pins, ...spec }));
  await story.wait(wait);
  return merged;
}

async function release(story: Story, tag: string) {
  await story.release(tag);
  await story.wait('6m');
}

/** The fleet is on `v2`, and `v1` is the hash of the revision before. */
async function onV2() {
  const story = await stores(CAREFUL);
  const v1 = (await story.view(story.key)).stable?.slice(0, 7);
  await release(story, 'v2');
  story.writes = [];
  return { story, v1, oldScanners: { clusters: ['w02'], reason: 'Old scanners', revision: v1 } };
}

describe('a pin without a revision', () => {
  it('starts no run, survives a release and a rollback, and catches up when its time is over', async () => {
    const story = await stores(CAREFUL);
    await pin(story, [{ ...STOCKTAKING, until: '2027-01-05' }]);
    expect([story.writes, story.checks()]).toEqual([[], { config: 'success' }]);
    await release(story, 'v2');
    expect(story.check('run').title).toBe('Rolled out to 8 clusters; 1 pinned.');
    const shown = 'Pinned until 2027-01-06 00:00:00 UTC (Stocktaking)';
    expect(story.check('wave 3: west').summary.replaceAll('\\', '')).toContain(`| \`w02\` | pinned | ${shown}`);
    await release(story, 'bad');
    expect(await story.view(story.key)).toMatchObject({
      run: { kind: 'rollback' },
      notes: [`w02: ${shown}.`],
      pins: [{ clusters: ['w02'], reason: 'Stocktaking' }],
    });
    await release(story, 'v3');

    await story.wait('30m');
    const before = workers(story);
    await story.wait('37h');
    expect([having(story, 'v1'), workers(story) - before]).toEqual([['w02'], 0]);
    await story.wait('2h');
    expect(story.writes.filter((write) => write.startsWith('w02'))).toEqual(['w02=v3']);
    expect(await story.run()).toMatchObject({
      forPins: true,
      status: 'Succeeded',
      message: 'Moved 1 cluster; 8 unchanged.',
    });
  });

  it('keeps even a failed release through its rollback, and gets stable when it is lifted', async () => {
    const story = await stores(CAREFUL);
    await story.release('v2');
    await story.wait('90s');
    await pin(story, [{ clusters: ['e01'], reason: 'Evidence' }], { wait: '5s' });
    story.behave('w01=v2', 'degraded');
    await story.wait('5m');
    expect(having(story, 'v2')).toEqual(['e01']);
    await pin(story, []);
    expect(having(story, 'v1')).toHaveLength(STORES.length);
  });

  it('ends in a run that obeys the gate, and that an abort only stops', async () => {
    const story = await stores(CAREFUL);
    await pin(story, [STOCKTAKING]);
    await release(story, 'v2');
    await pin(story, [], { strategy: GATED });
    expect(story.checks()['wave 3: west']).toBe('action_required');
    await story.comment('/rollwave abort');
    await story.wait('15m');
    expect([having(story, 'v1'), (await story.run()).phase]).toEqual([['w02'], 'halted']);
    await story.comment('/rollwave retry');
    await story.wait('10s');
    await story.comment('/rollwave approve');
    await story.wait('3m');
    expect([having(story, 'v1'), story.checks().run]).toEqual([[], 'success']);
  });

  it('follows its selector as labels change', async () => {
    const story = await stores(CAREFUL);
    label(story, 'e01', { hold: 'yes' });
    label(story, 'e02', { hold: 'yes' });
    await pin(story, [{ clusterSelector: { matchLabels: { hold: 'yes' } }, reason: 'Refit' }]);
    await release(story, 'v2');
    await story.wait('30m');
    expect(having(story, 'v1')).toEqual(['e01', 'e02']);
    label(story, 'e01', { hold: undefined });
    await story.wait('11m');
    expect(having(story, 'v1')).toEqual(['e02']);
  });

  it('blocks a run whose mandatory group it takes whole', async () => {
    const story = await stores(CAREFUL);
    await pin(story, [{ clusters: ['lab'], reason: 'Refit' }]);
    await release(story, 'v2');
    expect([story.writes, (await story.run()).message]).toEqual([
      [],
      expect.stringContaining('has only pinned clusters'),
    ]);
    await pin(story, [], { wait: '6m' });
    expect(having(story, 'v2')).toHaveLength(STORES.length);
  });

  it('keeps the work of a cluster that leaves, or whose rollout is withdrawn', async () => {
    const story = await stores(CAREFUL);
    await pin(story, [{ clusters: ['w02', 'w03'], reason: 'Stocktaking', until: '2027-01-04T12:00' }]);
    story.leave('w03');
    await story.wait('5m');
    await story.merge({ [FILES.rollout]: null, [FILES.manifest]: null });
    await story.wait('10s');
    await story.comment('/rollwave approve');
    await story.wait('20m');
    expect(Object.keys(story.fleet())).toEqual(['w02', 'w03']);
    await story.wait('3h');
    expect(story.fleet()).toEqual({});
  });
});

describe('a pin to a revision', () => {
  it('takes its cluster there in a run of its own, keeps it there, and brings it back', async () => {
    const { story, oldScanners } = await onV2();
    await pin(story, [oldScanners], { spec: { revisionHistoryLimit: 0 } });
    expect(story.writes).toEqual(['w02=v1']);
    expect(story.checks()).toEqual({ config: 'success', run: 'success', 'wave 3: west': 'success' });
    for (const tag of ['v3', 'bad', 'v4']) await release(story, tag);
    await story.wait('30m');
    story.hub.delete('ManifestWork', 'w02', 'apps.web');
    await story.wait('12m');
    expect(having(story, 'v1')).toEqual(['w02']);
    await pin(story, []);
    expect(having(story, 'v4')).toHaveLength(STORES.length);
  });

  it('takes a store off a release that is still open, which goes on without it', async () => {
    const { story, oldScanners } = await onV2();
    await story.release('v3');
    await story.wait('90s');
    await pin(story, [{ ...oldScanners, clusters: ['e01'] }], { wait: '10s' });
    expect(story.fleet().e01).toBe('v1');
    await story.wait('5m');
    expect([having(story, 'v1'), (await story.run()).message]).toEqual([
      ['e01'],
      'Rolled out to 8 clusters; 1 pinned.',
    ]);
  });

  it("needs its group's approval after a rollback too, and does not try the failed release again", async () => {
    const { story, oldScanners } = await onV2();
    await release(story, 'bad');
    story.writes = [];
    await pin(story, [oldScanners], { strategy: GATED });
    expect([story.writes, story.checks()['approval: group west']]).toEqual([[], 'action_required']);
    await story.comment('/rollwave approve');
    await story.wait('3m');
    expect(story.writes).toEqual(['w02=v1']);
  });

  it('gets its revision from the rollback of a release that it had', async () => {
    const { story, oldScanners } = await onV2();
    const release = await story.release('v3');
    await story.wait('90s');
    await story.comment('/rollwave pause');
    await pin(story, [{ ...oldScanners, clusters: ['e01'] }]);
    expect(story.fleet().e01).toBe('v3');
    await story.comment('/rollwave abort', { on: release });
    await story.wait('1m');
    expect([having(story, 'v1'), having(story, 'v3')]).toEqual([['e01'], []]);
  });

  it('outlasts the loss of the table, and is not taken for stable', async () => {
    const { story, oldScanners } = await onV2();
    await pin(story, [oldScanners]);
    await release(story, 'v3');
    const { stable } = await story.view(story.key);
    story.restoreTable([]);
    await story.wait('2m');
    await story.recoverTable();
    await story.wait('5m');
    expect(await story.view(story.key)).toMatchObject({ stable, notices: [], run: { status: 'Succeeded' } });
    expect([story.writes, having(story, 'v1')]).toEqual([[], ['w02']]);
  });

  it('is refused if that would delete an object which the rollout has taken over', async () => {
    const story = await Owners.with({ ...owner('web', [web]), ...owner('old', [cart, deployment('x', 'other')]) });
    const before = (await story.view('apps/web')).stable;
    await story.merge({ ...owner('web', [web, cart]), ...owner('old', [deployment('x', 'other')]) });
    await story.wait('5m');
    await story.merge(owner('web', [web, cart], { pins: [{ clusters: ['p1'], reason: 'Old', revision: before }] }));
    await story.wait('5m');
    expect([story.deleted, story.check('pins').title]).toEqual([
      [],
      expect.stringMatching(/would delete Deployment shop\/cart/),
    ]);
  });
});

describe('a wrong pin', () => {
  const cases: [string, object, RegExp][] = [
    [
      'an unknown cluster',
      { clusters: ['w02', 'w2'] },
      /names w2, which the rollout does not select\. Write each cluster's name/,
    ],
    [
      'a selector that matches nothing',
      { clusterSelector: { matchLabels: { store: 'w2' } } },
      /matches none .* Correct it/,
    ],
    [
      'an unknown revision',
      { clusters: ['w02'], revision: 'abcdef0' },
      /abcdef0.*Name one that has: \w{7} \(revision 1\)/,
    ],
  ];

  it.each(cases)('with %s changes no cluster, even in a merge with a release', async (_, fields, message) => {
    const story = await stores(CAREFUL);
    const wrong = await story.release('v2', story.document(CAREFUL, { pins: [{ reason: 'Stocktaking', ...fields }] }));
    await story.wait('10m');
    const { state, title } = story.check('pins');
    expect([story.writes, state]).toEqual([[], 'action_required']);
    expect(title).toMatch(/^rollouts\/web\/rollout.json:\d\d: /);
    expect((await story.view(story.key)).notices[0].reason).toMatch(message);
    await pin(story, [STOCKTAKING], { wait: '6m' });
    expect([having(story, 'v1'), story.checks(wrong).pins]).toEqual([['w02'], 'neutral']);
  });

  it('does not lift the pin that it replaces', async () => {
    const story = await stores(CAREFUL);
    await pin(story, [STOCKTAKING]);
    await release(story, 'v2');
    await pin(story, [{ ...STOCKTAKING, clusters: ['w2'] }]);
    expect([having(story, 'v1'), story.checks().pins]).toEqual([['w02'], 'action_required']);
  });

  it('cannot name a revision that failed', async () => {
    const story = await stores(CAREFUL);
    await release(story, 'bad');
    const revision = (await story.view(story.key)).history[0].hash;
    await pin(story, [{ ...STOCKTAKING, revision }]);
    expect([having(story, 'bad'), story.checks().pins]).toEqual([[], 'action_required']);
  });

  it.each(cases)('with %s fails the plan', async (_, fields) => {
    const story = await reviewing();
    const clusters = 'clusters' in fields && 'revision' in fields ? { clusters: ['west-1'] } : {};
    const pins = [{ reason: 'Stocktaking', ...fields, ...clusters }];
    const { state, annotations } = story.planOf(await story.propose(story.document(undefined, { pins })));
    expect([state, annotations]).toMatchObject([
      'failure',
      [{ file: FILES.rollout, message: expect.stringContaining('pin') }],
    ]);
  });
});

it('the plan says which clusters a pin moves, and which a release leaves', async () => {
  const story = await reviewing();
  const revision = (await story.view(story.key)).stable;
  await release(story, 'v2');
  const pins = [{ clusters: ['west-1'], reason: 'Old scanners', revision }];
  const pull = await story.propose(story.document(undefined, { pins }));
  expect(story.planOf(pull).summary).toMatch(
    /changed pins, 1 of 4 clusters changes in 1 wave[\s\S]*Pinned to revision/,
  );
  await story.land(pull);
  await story.wait('3m');
  const next = story.planOf(await story.propose({ [FILES.manifest]: deployment('v3') }));
  expect(next.summary).toContain('a new revision, 3 of 4 clusters change in 2 waves');
});
