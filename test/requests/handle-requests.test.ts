import { describe, expect, it } from 'vitest';
import type { AuditEvent } from '../../src/core/model/event.ts';
import { handleRequests } from '../../src/pipeline/revise/requests.ts';
import type { CommentRequest } from '../../src/ports/request.ts';
import { ServiceError } from '../../src/ports/system.ts';
import { formatCheckId } from '../../src/report/check-id.ts';
import { createDesk, type Seed, seedIndex, seedRollout } from './desk.ts';

const MINUTE = 60_000;

async function merged(rollouts: Record<string, Seed> = { 'apps/shop': {} }) {
  const desk = createDesk();
  const change = await desk.merge();
  for (const [name, seed] of Object.entries(rollouts)) await seedRollout(desk.store, name, change, seed);
  await seedIndex(desk.store, change, Object.keys(rollouts));
  let comments = 0;
  const handle = () => handleRequests(desk, desk.clock.now());
  async function comment(text: string, fields: Partial<CommentRequest> = {}) {
    const now = desk.clock.now();
    const base = { id: `comment-${++comments}`, login: 'on-call', pullRequest: 1, at: now, writtenAt: now };
    await desk.store.recordRequest({ kind: 'comment', text, ...base, ...fields });
    await handle();
  }
  async function press(externalId: string, button: string) {
    const base = { id: 'button-1', login: 'on-call', at: desk.clock.now(), commit: change.commit };
    await desk.store.recordRequest({ kind: 'button', externalId, button, ...base });
    await handle();
  }
  return { ...desk, change, handle, comment, press, answers: () => desk.github.comments.map(({ body }) => body) };
}

function accepted(action: string, at: number): AuditEvent {
  const actor = { login: 'on-call', via: 'cli' as const, canWrite: true, teams: [] };
  return { id: 1, at, type: 'command', message: '', command: { id: 'earlier', action, actor, accepted: true } };
}

describe('pushes', () => {
  it('stay when they came after the head was read', async () => {
    const desk = createDesk();
    const read = desk.clock.now();
    await desk.clock.advance(10);
    await desk.store.recordRequest({ kind: 'push', id: 'seen', at: read - 5 });
    await desk.store.recordRequest({ kind: 'push', id: 'unseen', at: read + 5 });
    await handleRequests(desk, read);
    expect((await desk.store.listRequests()).map(({ id }) => id)).toEqual(['unseen']);
  });
});

describe('comments', () => {
  it("reach the pull request's run with the facts about their sender, once", async () => {
    const desk = await merged({ 'apps/shop': { run: 4, approvers: ['acme/sre', 'acme/dba'] } });
    desk.github.setTeam('acme/sre', ['on-call']);
    await desk.comment('Pause errors are up');
    await desk.comment('Pause errors are up', { id: 'comment-1' });
    const actor = { login: 'on-call', via: 'comment', canWrite: true, teams: ['acme/sre'] };
    expect(await desk.inbox('apps/shop')).toEqual([
      { id: 'comment-1', action: 'pause', run: 4, argument: 'errors are up', actor, replyTo: 1 },
    ]);
    expect(desk.dispatched).toContain('apps/shop');
    await desk.clock.advance(MINUTE);
    expect(await desk.store.listRequests()).toEqual([]);
  });

  it("name an upgrade's gate as its button does", async () => {
    const desk = await merged({ 'apps/a': {}, 'apps/shop': { run: 4, summary: { awaitingApproval: true } } });
    await desk.comment('approve upgrade');
    await desk.press(formatCheckId({ rollout: 'apps/shop', run: 4, gate: 'upgrade' }), 'approve');
    expect(await desk.inbox('apps/shop')).toMatchObject(
      Array(2).fill({ action: 'approve', run: 4, argument: 'upgrade' }),
    );
  });

  it('stop every rollout of the pull request, or only those named', async () => {
    const desk = await merged({ 'apps/a': {}, 'apps/b': {}, 'apps/c': {} });
    await desk.comment('pause');
    await desk.comment('abort apps/a, `apps/c`');
    const actions = async (name: string) => (await desk.inbox(name)).map(({ action }) => action).join();
    expect(await Promise.all(['apps/a', 'apps/b', 'apps/c'].map(actions))).toEqual([
      'pause,abort',
      'pause',
      'pause,abort',
    ]);
  });

  it("can name a placement's group after the rollout", async () => {
    const desk = await merged();
    await desk.comment('approve apps/shop stores/europe');
    expect(await desk.inbox('apps/shop')).toMatchObject([{ argument: 'stores/europe' }]);
  });

  it('approve only where one rollout fits', async () => {
    const waiting = { summary: { awaitingApproval: true } };
    const one = await merged({ 'apps/a': {}, 'apps/b': waiting });
    await one.comment('approve europe');
    expect(one.dispatched).toEqual(['apps/b']);

    const two = await merged({ 'apps/a': waiting, 'apps/b': waiting });
    await two.comment('approve europe');
    expect(two.dispatched).toEqual([]);
    expect(two.answers()[0]).toContain('`/rollwave approve apps/a europe`');
  });

  it('approve no second rollout when they are delivered again', async () => {
    const waiting = { summary: { awaitingApproval: true } };
    const desk = await merged({ 'apps/a': { cursor: { handledCommands: ['comment-1'] } }, 'apps/b': waiting });
    await desk.comment('approve');
    expect([desk.dispatched, desk.answers()]).toEqual([[], []]);
  });

  it.each(['abort', 'retry'])(
    'bring %s to a queued run, also if its merge has a gate on the current run',
    async (action) => {
      const desk = await merged({});
      const commandable = [
        { run: 4, commit: 'current', pullRequest: 1 },
        { run: 5, commit: 'queued', pullRequest: 2 },
        { run: 4, commit: 'queued', pullRequest: 2 },
      ];
      await seedRollout(desk.store, 'apps/shop', desk.change, { run: 4, summary: { commandable } });
      await desk.comment(action, { pullRequest: 2 });
      expect(await desk.inbox('apps/shop')).toMatchObject([{ action, run: 5 }]);
    },
  );

  it('bring abort to the retry that is queued behind a rollback', async () => {
    const desk = await merged();
    const { run } = (await desk.store.readSummary('apps/shop')) ?? {};
    const commandable = [1, 2].map((number) => ({ run: number, commit: desk.change.commit, pullRequest: 1 }));
    const summary = { commandable, run: run && { ...run, kind: 'rollback' as const } };
    await seedRollout(desk.store, 'apps/shop', desk.change, { summary });
    await desk.comment('abort');
    expect(await desk.inbox('apps/shop')).toMatchObject([{ action: 'abort', run: 2 }]);
  });

  it.each([
    ['', 1, '| `/rollwave skip'],
    ['@acme/everyone', 1, '`@acme/everyone` is not a command'],
    ['skip', 1, 'needs the name of one cluster'],
    ['expedite apps/shop', 1, 'needs a reason'],
    ['abort apps/shpo', 1, 'no run of `apps/shpo`, only of `apps/shop`'],
    ['pause', 2, 'it is not merged'],
  ])('"%s" on #%i is answered once, and does nothing', async (text, pullRequest, answer) => {
    const desk = await merged();
    await desk.comment(text, { id: 'comment-1', pullRequest });
    await desk.comment(text, { id: 'comment-1', pullRequest });
    expect(desk.github.comments).toMatchObject([{ pullRequest, body: expect.stringContaining(answer) }]);
    expect(await desk.inbox('apps/shop')).toEqual([]);
  });

  it('from a passer-by reach no inbox and share one answer, while a listed approver gets through', async () => {
    const desk = await merged({ 'apps/shop': { approvers: ['release-manager'] } });
    for (const text of ['abort', 'nonsense', 'pause']) await desk.comment(text, { login: 'observer' });
    expect(desk.answers()).toEqual([expect.stringContaining('observer needs write access')]);
    await desk.comment('approve', { login: 'Release-Manager' });
    expect(await desk.inbox('apps/shop')).toMatchObject([{ action: 'approve', actor: { canWrite: false } }]);
  });

  it('wait for a merge to be read, and for its run to start', async () => {
    const desk = await merged({});
    const change = await desk.merge();
    await desk.comment('expedite fixes checkout', { pullRequest: 2 });
    await seedIndex(desk.store, change, ['apps/shop']);
    await desk.store.wake('apps/shop');
    await desk.clock.advance(MINUTE);
    await desk.handle();
    expect(desk.answers()).toEqual([]);
    await seedRollout(desk.store, 'apps/shop', change);
    await desk.clock.advance(MINUTE);
    await desk.handle();
    expect(await desk.inbox('apps/shop')).toMatchObject([{ action: 'expedite', run: 1 }]);
  });

  it.each([
    ['abort', 'retry'],
    ['resume', 'pause'],
  ])('a late %s does not undo the %s that came since', async (late, since) => {
    const desk = await merged({});
    const writtenAt = desk.clock.now();
    await desk.clock.advance(10 * MINUTE);
    const events = [accepted(since, writtenAt + MINUTE)];
    await seedRollout(desk.store, 'apps/shop', desk.change, { run: 2, cursor: { events } });
    await desk.comment(late, { writtenAt });
    expect(await desk.inbox('apps/shop')).toEqual([]);
    expect(desk.answers()[0]).toContain(`Someone's \`${since}\` has taken effect since`);
    await desk.comment(late);
    expect(await desk.inbox('apps/shop')).toHaveLength(1);
  });

  it.each([10, 600])('redelivered %i minutes after they were acted on, say and do nothing', async (minutes) => {
    const desk = await merged({ 'apps/shop': { run: 2, cursor: { handledCommands: ['comment-1'] } } });
    await desk.comment('abort', { writtenAt: desk.clock.now() - minutes * MINUTE });
    expect([desk.answers(), desk.dispatched]).toEqual([[], []]);
  });
});

describe('faults', () => {
  it.each([
    [5, 1, []],
    [61, 0, [expect.stringContaining('within an hour, so it was dropped')]],
  ])('after %i minutes without GitHub, %i command is delivered', async (minutes, delivered, answers) => {
    const desk = await merged();
    desk.github.outage(true);
    await desk.comment('abort');
    await desk.clock.advance(minutes * MINUTE);
    desk.github.outage(false);
    await desk.handle();
    expect(await desk.inbox('apps/shop')).toHaveLength(delivered);
    expect(desk.answers()).toEqual(answers);
  });

  it('of one request do not hold up the next', async () => {
    const desk = await merged({ 'apps/a': {}, 'apps/b': {} });
    const { wake } = desk.store;
    desk.store.wake = (rollout, command) =>
      rollout === 'apps/a'
        ? Promise.reject(new ServiceError('store', 'retryable', 'Throttled.'))
        : wake(rollout, command);
    await desk.comment('pause apps/a');
    await desk.clock.advance(MINUTE);
    await desk.comment('pause apps/b');
    expect(desk.dispatched).toEqual(['apps/b']);
    desk.store.wake = wake;
    await desk.clock.advance(MINUTE);
    await desk.handle();
    expect(desk.dispatched).toEqual(['apps/b', 'apps/a']);
  });
});

describe('checks', () => {
  it("an old button names its own run and gate, not today's", async () => {
    const desk = await merged({});
    await seedRollout(desk.store, 'apps/shop', await desk.merge(), { run: 5 });
    const part = { wave: 'europe', gate: 'europe-gate' };
    await desk.press(formatCheckId({ rollout: 'apps/shop', run: 3, ...part }), 'approve');
    expect(await desk.inbox('apps/shop')).toMatchObject([
      { action: 'approve', run: 3, argument: 'europe-gate', actor: { via: 'button' }, replyTo: 1 },
    ]);
  });

  it('Re-run of a check that is no run gets an answer', async () => {
    const desk = await merged();
    await desk.press('config', 'retry');
    expect(desk.answers()).toEqual([expect.stringContaining('belongs to no run')]);
  });

  it('Re-run of all checks retries the runs of that commit alone', async () => {
    const desk = await merged();
    await seedRollout(desk.store, 'apps/other', await desk.merge());
    const { commit } = desk.change;
    await desk.store.recordRequest({ kind: 'rerun', id: 'r', login: 'on-call', commit, at: desk.clock.now() });
    await desk.handle();
    expect(desk.dispatched).toEqual(['apps/shop']);
    expect(await desk.inbox('apps/shop')).toMatchObject([{ action: 'retry', run: 1 }]);
  });
});
