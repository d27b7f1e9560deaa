import { describe, expect, test } from 'vitest';
import { CAREFUL, reviewing } from '../plan/review.ts';
import { deployment, perGroup } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';

const groups = { canary: ['hush-lab'], east: ['hush-1', 'hush-2'] };
const strategy = perGroup(CAREFUL, { failureStrategy: 'AbortAll', requireApproval: ['east'] });
const spec = { substitute: true, revertPullRequest: true };
const usingLabel = { [FILES.manifest]: deployment(`v2-\${cluster.labels.site}`) };

/** Every cluster's name and label, and the hub's refusals, have "hush" in them. */
async function fleet(isPublic: boolean) {
  const story = await reviewing({ groups, strategy, spec });
  story.join('hush-1', 'east', { site: 'hush-site' });
  await story.wait('5m');
  story.github.setPublic(isPublic);
  const posts: unknown[] = [];
  const { checks } = story.github;
  const { post } = checks;
  checks.post = (check, handle) => {
    posts.push(check);
    return post(check, handle);
  };
  const onGitHub = () => ({
    checks: JSON.stringify(posts),
    comments: JSON.stringify(story.github.comments),
    reverts: JSON.stringify(story.github.restores),
  });
  const leaks = () => Object.entries(onGitHub()).flatMap(([where, text]) => (text.includes('hush') ? [where] : []));
  return { story, leaks };
}

describe.each([
  ['public', true],
  ['private', false],
])('in a %s repo', (_, isPublic) => {
  test('the plan has the same findings, and names clusters only if it is private', async () => {
    const { story, leaks } = await fleet(isPublic);
    story.hub.refuseWrites('hush-1', 'hush-1 takes no writes');
    const { state, summary } = story.planOf(await story.propose(usingLabel));
    expect(state).toBe('failure');
    for (const text of ['3 clusters in 2 waves', '**MissingValue**', 'against stable', 'shop/web:v2-', 'approval by'])
      expect(summary).toContain(text);
    expect(leaks()).toEqual(isPublic ? [] : ['checks', 'comments']);
  });

  test('a failed run is reported, and names clusters only if it is private', async () => {
    const { story, leaks } = await fleet(isPublic);
    story.behave('hush-1=v2', 'degraded');
    const merged = await story.land(await story.propose({ [FILES.manifest]: deployment('v2') }));
    await story.wait('5m');
    await story.comment('/rollwave skip hush-lab', { on: merged });
    await story.press(story.check('wave 2: east', merged), 'approve');
    await story.wait('30m');
    expect(story.checks(merged)).toMatchObject({ run: 'failure', 'wave 2: east': 'failure', rollback: 'success' });
    expect(story.check('wave 2: east', merged).title).toContain('1 failed');
    expect(story.github.restores).toHaveLength(1);
    expect(leaks()).toEqual(isPublic ? [] : ['checks', 'comments', 'reverts']);
  });
});

test("a stranger's pull request and comments get nothing of the fleet, which a collaborator can read", async () => {
  const { story, leaks } = await fleet(true);
  story.github.setPermission('auditor', 'read');
  const pull = await story.propose(usingLabel, 'stranger');
  await story.comment('/rollwave skip apps/web x\n/rollwave approve x', { by: 'stranger', on: { pullRequest: 1 } });
  await story.wait('1m');
  expect([story.planOf(pull).title, leaks()]).toEqual([expect.stringContaining('validation only'), []]);

  const read = (login: string) =>
    story.api.request('/api/rollouts/apps/web', {
      headers: { authorization: `Bearer ${story.github.userToken(login)}` },
    });
  expect((await read('stranger')).status).toBe(403);
  expect(await (await read('auditor')).text()).toContain('hush-1');
});
