import { describe, expect, it } from 'vitest';
import { canaryFirst, perGroup } from '../support/config-files.ts';
import { EAST, having, STORES, stores, WEST } from '../support/stores.ts';
import { FILES } from '../support/story.ts';

const STRATEGY = perGroup({ ...canaryFirst, minSuccessTime: '1m' }, { failureStrategy: 'AbortWave' });

async function failedInWest() {
  const story = await stores(STRATEGY);
  story.behave('w02=v2', 'degraded');
  await story.release('v2');
  return story;
}

describe('AbortWave', () => {
  it('restores the wave that breached, and leaves the others as they are', async () => {
    const story = await failedInWest();
    await story.wait('30m');
    expect([having(story, 'v1'), having(story, 'v2')]).toEqual([WEST, [...EAST, 'lab']]);
    expect(story.checks()).toMatchObject({ run: 'failure', 'wave 2: east': 'success', rollback: 'success' });
    expect((await story.view(story.key)).notes).toEqual([
      expect.stringContaining('not on the stable revision: e01, e02, e03, e04, lab.'),
    ]);
    expect(story.check('rollback').title).toContain('Restored 4 clusters. The other waves keep what they have');
  });

  it('restores the rest on an abort, and only once', async () => {
    const story = await failedInWest();
    await story.wait('30m');
    story.writes = [];
    await story.press(story.check('rollback'), 'abort');
    await story.wait('2m');
    expect(story.writes.sort()).toEqual([...EAST, 'lab'].map((name) => `${name}=v1`));
    expect(story.check('rollback')).toMatchObject({ state: 'success', title: 'Restored 5 clusters.' });
    await story.comment('/rollwave abort');
    await story.wait('10s');
    expect(story.answer).toContain('refused');
  });

  it("restores the rest on an abort that comes while the wave's rollback is under way", async () => {
    const story = await failedInWest();
    story.behave('w01=v1', 'progressing');
    await story.wait('5m');
    expect(await story.run()).toMatchObject({ kind: 'rollback', phase: 'running', onlyWave: 'west' });
    await story.comment('/rollwave abort');
    await story.wait('10s');
    expect([having(story, 'v1').length, (await story.run()).counts]).toMatchObject([
      STORES.length,
      { total: STORES.length, progressing: 1 },
    ]);
  });

  it('goes on from that wave on a retry', async () => {
    const story = await failedInWest();
    await story.wait('30m');
    story.behave('w02=v2', 'healthy');
    story.writes = [];
    await story.press(story.check('rollback'), 'retry');
    await story.wait('3m');
    expect([story.writes.sort(), story.checks().run]).toEqual([WEST.map((name) => `${name}=v2`), 'success']);
  });
});

it.each(['AbortWave', 'Halt'])(
  'under %s, a store that a withdrawal emptied gets stable back',
  async (failureStrategy) => {
    const strategy = { ...STRATEGY, failureStrategy };
    const story = await stores(strategy);
    const document = story.document(strategy, {
      windows: [{ kind: 'Deny', from: '2027-01-01', to: '2027-12-31', groups: ['west'] }],
    });
    await story.merge(document);
    await story.wait('1m');
    await story.merge({ [FILES.rollout]: null, [FILES.manifest]: null });
    await story.wait('1m');
    await story.comment(`/rollwave approve ${story.key}`);
    await story.wait('10m');
    expect(having(story, 'v1')).toEqual(WEST);
    await story.release('bad', document);
    await story.wait('30m');
    expect(having(story, 'v1')).toEqual(expect.arrayContaining([...EAST, ...WEST]));
  },
);
