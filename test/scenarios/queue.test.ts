import { describe, expect, it } from 'vitest';
import { canaryFirst, perGroup, placement } from '../support/config-files.ts';
import { FILES, onV1 } from '../support/story.ts';

/** `v2` soaks on the canary, and `v3` is queued behind it. */
async function queued(added: object = {}) {
  const strategy = perGroup({ ...canaryFirst, minSuccessTime: '10m' }, added);
  const story = await onV1({ groups: { canary: ['lab'], prod: ['p'] }, strategy, spec: { onNewRevision: 'Queue' } });
  const running = await story.release('v2');
  await story.wait('1m');
  const waiting = await story.release('v3');
  await story.wait('1m');
  return { story, running, waiting };
}

describe('a queued revision', () => {
  it('stays queued after an abort, until a retry that says what it runs', async () => {
    const { story, running, waiting } = await queued();
    await story.comment('/rollwave abort', { on: running });
    await story.wait('2h');
    expect(story.writes).toEqual(['lab=v2', 'lab=v1']);
    expect(story.check('run', waiting).title).toMatch(/may hold the same fault/);
    await story.comment('/rollwave retry', { on: running });
    await story.wait('1m');
    expect(story.answer).toContain(`commit ${waiting.commit.slice(0, 7)}, which was queued`);
    expect(story.writes.at(-1)).toBe('lab=v3');
  });

  it.each([{}, { failureStrategy: 'AbortAll' }])(
    'stays queued after a breach under %j, until a merge changes the revision',
    async (added) => {
      const { story } = await queued(added);
      story.behave('lab=v2', 'degraded');
      await story.wait('10m');
      await story.comment('/rollwave expedite it is urgent');
      await story.merge({ 'README.md': 'Unrelated.' });
      await story.wait('1h');
      expect(story.writes).not.toContain('lab=v3');
      await story.release('v4');
      await story.wait('1m');
      expect(story.writes.at(-1)).toBe('lab=v4');
    },
  );

  it('stays queued when the worker learns of it and of the abort together', async () => {
    const { story, running } = await queued();
    story.crash();
    await story.release('v4');
    await story.comment('/rollwave abort', { on: running });
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=v2', 'lab=v1']);
  });

  it('can be aborted, which leaves the current run alone, and retried', async () => {
    const { story, running, waiting } = await queued();
    await story.press(story.check('run', waiting), 'abort');
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=v2', 'p=v2']);
    expect([story.checks(running).run, story.checks(waiting).run]).toEqual(['success', 'failure']);
    await story.comment('/rollwave retry', { on: waiting });
    await story.wait('1m');
    expect(story.writes.at(-1)).toBe('lab=v3');
  });

  it('is not a withdrawal behind a run that can no longer be corrected', async () => {
    const { story } = await queued({ requireApproval: ['prod'] });
    await story.merge({ [FILES.rollout]: null, [FILES.manifest]: null });
    await story.wait('1m');
    await story.merge({ [FILES.placement]: placement(['canary', 'live']) });
    await story.wait('5m');
    expect(await story.run()).toMatchObject({ kind: 'withdrawal' });
  });

  it('is never a return to stable', async () => {
    const { story } = await queued();
    await story.release('v1');
    await story.wait('10s');
    expect(story.writes).toEqual(['lab=v2', 'lab=v1']);
  });
});
