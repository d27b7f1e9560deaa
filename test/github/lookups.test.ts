import { describe, expect, it } from 'vitest';
import { authorsOf } from '../../src/core/model/revision.ts';
import { checkMerges } from '../../src/doctor/github-checks.ts';
import { ServiceError } from '../../src/ports/system.ts';
import { canaryFirst, perGroup } from '../support/config-files.ts';
import { onV1 } from '../support/story.ts';
import { rolloutFiles, startDeployment } from './deployment.ts';

const MINUTE = 60_000;
const withoutCart = { 'rollouts/cart/rollout.json': null, 'rollouts/cart/manifests/app.json': null };

async function withTwoRollouts() {
  const deployment = await startDeployment();
  await deployment.merge({ ...rolloutFiles('web', 'v1'), ...rolloutFiles('cart', 'v1') });
  await deployment.revise();
  return deployment;
}

describe('a lookup that fails at GitHub', () => {
  it.each([422, 500] as const)('is not made if it would build a large diff and get %i', async (status) => {
    const { site, merge, revise, index, connect } = await withTwoRollouts();
    const { commit: first } = await index();
    site.faults.largeDiffs = status;
    const { commit } = await merge(withoutCart);
    await revise();
    expect(await index()).toMatchObject({ commit, result: { removed: ['apps/cart'] } });
    expect(await connect().repo.mergeBase(commit, first)).toBe(first);
  });

  it('is replaced by the list of commits if no comparison works, which also shows a force push', async () => {
    const { site, git, merge, revise, index } = await withTwoRollouts();
    site.faults.failing = { url: /compare/, status: 500 };
    await merge(withoutCart);
    await revise();
    expect((await index()).result.removed).toEqual(['apps/cart']);
    git('rm', '-r', 'rollouts/web');
    git('commit', '--amend', '--allow-empty', '-m', 'Rewrite history');
    await revise();
    expect((await index()).result).toMatchObject({ removed: [], kept: [{ rollout: 'apps/web' }] });
  });

  it('deletes nothing and still credits each author when ancestry is unknown', async () => {
    const { site, merge, revise, index } = await withTwoRollouts();
    site.faults.failing = { url: /compare|commits\?.*&page=/, status: 422 };
    await merge(rolloutFiles('web', 'v2'), 'Ship v2', 'alice');
    const { commit } = await merge(withoutCart, 'Drop the cart', 'bob');
    await revise();
    expect(await index()).toMatchObject({
      commit,
      result: { changed: ['apps/web'], removed: [], kept: [{ rollout: 'apps/cart' }] },
      rollouts: { 'apps/web': { change: { author: 'alice' } } },
    });
  });

  it.each([
    ['the history', /compare|commits\?/],
    ['pull requests', /pulls/],
    ["an earlier merge's files", undefined],
  ])('is waited for, and after five minutes done without: %s', async (_, url) => {
    const { site, clock, merge, revise, index, portsWith } = await withTwoRollouts();
    const earlier = await merge(rolloutFiles('cart', 'v2'));
    const { commit } = await merge(rolloutFiles('web', 'v2'));
    site.faults.failing = { url: url ?? new RegExp(`trees/${earlier.commit}`), status: 500 };
    const doctor = async () => (await checkMerges(portsWith()))[0].state;
    for (let minute = 0; minute < 5; minute++) {
      await expect(revise()).rejects.toMatchObject({ kind: 'retryable' });
      await clock.advance(MINUTE);
    }
    expect(await doctor()).toBe(url?.test('pulls') ? 'skipped' : 'failed');
    await revise();
    expect(await index()).toMatchObject({ commit, result: { changed: ['apps/cart', 'apps/web'] } });
    expect(await doctor()).toBe('ok');
  });

  it("keeps the author of a merge whose files it never gets, beside the next merge's", async () => {
    const { site, merge, revise, index } = await withTwoRollouts();
    const earlier = await merge(rolloutFiles('cart', 'v2'), 'Ship the cart', 'Alice');
    await merge(rolloutFiles('web', 'v2'), 'Ship the web', 'bob');
    site.faults.failing = { url: new RegExp(`trees/${earlier.commit}`), status: 422 };
    await revise();
    expect(authorsOf((await index()).rollouts['apps/cart'].change)).toEqual(['bob', 'alice']);
  });

  it('costs nothing if it is brief', async () => {
    const { site, clock, merge, revise, index } = await withTwoRollouts();
    await merge(withoutCart);
    site.faults.failing = { url: /compare|commits\?/, status: 500 };
    await expect(revise()).rejects.toMatchObject({ kind: 'retryable' });
    site.faults.failing = undefined;
    await clock.advance(MINUTE);
    await revise();
    expect((await index()).result.removed).toEqual(['apps/cart']);
  });
});

describe('a pull request that GitHub links late', () => {
  /** A rebase leaves no number in the subject, and keeps the commit's own author. */
  async function rebaseMerged() {
    const deployment = await withTwoRollouts();
    const { site, git, merge } = deployment;
    const { pullRequest } = await merge(rolloutFiles('web', 'v2'), 'Ship v2', 'alice');
    git('commit', '--amend', '--reset-author', '-m', 'Raise the tag');
    Object.assign(site.pullRequests[pullRequest - 1].merged ?? {}, { commit: git('rev-parse', 'HEAD') });
    site.faults.unlinkedMerges = true;
    return { ...deployment, pullRequest };
  }

  it('is found among those that closed last', async () => {
    const { revise, index, pullRequest } = await rebaseMerged();
    await revise();
    expect((await index()).rollouts['apps/web'].change).toMatchObject({ pullRequest, author: 'alice' });
  });

  it('is asked for again if even the pull request lags', async () => {
    const { site, clock, store, revise, index, pullRequest } = await rebaseMerged();
    site.faults.unrecordedMerges = true;
    await revise();
    expect((await index()).rollouts['apps/web'].change).not.toHaveProperty('pullRequest');
    site.faults.unrecordedMerges = false;
    await clock.advance(MINUTE);
    expect((await store.due()).revise).toBe(true);
    await revise();
    expect((await index()).rollouts['apps/web'].change).toMatchObject({ pullRequest, author: 'alice' });
    expect((await index()).unlinked).toBeUndefined();
  });

  it('is given up on after five minutes, as for a direct push', async () => {
    const { site, clock, store, revise, index } = await rebaseMerged();
    site.faults.unrecordedMerges = true;
    await revise();
    await clock.advance(5 * MINUTE);
    expect((await store.due()).revise).toBe(true);
    await revise();
    expect((await index()).unlinked).toBeUndefined();
    await clock.advance(5 * MINUTE);
    expect((await store.due()).revise).toBe(false);
  });

  const gated = () =>
    onV1({
      groups: { canary: ['lab'], prod: ['p1'] },
      strategy: perGroup(canaryFirst, { requireApproval: ['prod'] }),
      spec: { preventSelfApproval: true },
    });

  it('reaches a run that has begun, and a comment that waited for it', async () => {
    const story = await gated();
    const { repo } = story.github;
    const { describe } = repo;
    repo.describe = async (commit) => ({ commit, title: 'Raise the tag', at: story.clock.now() });
    const { pullRequest } = await story.release('v2');
    await story.wait('1m');
    await story.comment('/rollwave approve');
    await story.wait('1m');
    expect(story.fleet()).toEqual({ lab: 'v2', p1: 'v1' });
    repo.describe = describe;
    await story.wait('3m');
    expect((await story.run()).change).toMatchObject({ pullRequest, author: 'developer' });
    expect(story.fleet()).toEqual({ lab: 'v2', p1: 'v2' });
  });

  it('bars a coauthor from approving under preventSelfApproval', async () => {
    const story = await gated();
    const { repo } = story.github;
    const { describe } = repo;
    repo.describe = async (commit) => ({ ...(await describe(commit)), author: 'other', coauthors: ['Developer'] });
    await story.release('v2');
    await story.wait('2m');
    await story.press(story.check('wave 2: prod'), 'approve', 'developer');
    await story.wait('1m');
    expect(story.fleet()).toEqual({ lab: 'v2', p1: 'v1' });
    expect(story.check('run').summary).toContain('wrote this change');
  });

  it('lets nobody approve under preventSelfApproval while GitHub will not say who wrote the change', async () => {
    const story = await gated();
    const { repo } = story.github;
    const { describe } = repo;
    repo.describe = () => Promise.reject(new ServiceError('github', 'permanent', 'GitHub answered 422.'));
    await story.release('v2');
    const approveAs = async (login: string) => {
      await story.wait('2m');
      await story.press(story.check('wave 2: prod'), 'approve', login);
      await story.wait('1m');
      return story.fleet();
    };
    expect(await approveAs('developer')).toEqual({ lab: 'v2', p1: 'v1' });
    repo.describe = describe;
    expect(await approveAs('developer')).toEqual({ lab: 'v2', p1: 'v1' });
    expect(await approveAs('on-call')).toEqual({ lab: 'v2', p1: 'v2' });
  });
});
