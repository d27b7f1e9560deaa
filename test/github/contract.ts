import { expect, it } from 'vitest';
import type { Check, GitHub } from '../../src/ports/github.ts';
import type { FileChanges, Permission } from '../support/memory-github.ts';
import type { VirtualClock } from '../support/virtual-clock.ts';

type Merged = { commit: string; pullRequest: number };

export interface World {
  github: GitHub;
  clock: VirtualClock;
  checkRuns: { state: string; externalId: string; title: string; buttons?: unknown[]; annotations?: unknown[] }[];
  comments: { body: string }[];
  counts: { writes: number };
  merge(files: FileChanges, title?: string, author?: string): Promise<Merged> | Merged;
  propose(files: FileChanges): Promise<{ number: number; head: string }> | { number: number; head: string };
  mergeProposed(number: number): Promise<Merged> | Merged;
  mergeRestore(number: number): Promise<Merged> | Merged;
  forcePush(onto: string): string;
  deleteBranch(): void;
  outage(on: boolean): void;
  setPermission(login: string, permission: Permission): void;
  setPublic(on: boolean): void;
  setTeam(team: string, members: string[]): void;
  userToken(login: string): string;
}

export const DAY = 24 * 3_600_000;

export const checkOn = (commit: string, fields: Partial<Check> = {}): Check => ({
  commit,
  name: 'apps/storefront: canary',
  externalId: 'run-1',
  state: 'in_progress',
  title: '1 of 3 healthy',
  summary: 'Details',
  ...fields,
});

export async function filesAt(github: GitHub, commit: string, path = '') {
  const source = github.repo.source(commit);
  const read = (await source.list(path)).map(async (file) => [
    file.path,
    Buffer.from(await source.read(file)).toString(),
  ]);
  return Object.fromEntries(await Promise.all(read));
}

/** What every implementation of the GitHub port does. */
export function keepsTheGitHubContract(start: () => Promise<World> | World) {
  it('follows the branch through merges, a force push and its deletion', async () => {
    const { github, clock, merge, forcePush, deleteBranch } = await start();
    const { repo } = github;
    expect(await repo.head()).toBeUndefined();
    const first = await merge({ a: '1' });
    expect([await repo.head(), await repo.head()]).toEqual([first.commit, first.commit]);
    await clock.advance(5000);
    const second = await merge({ a: '2' }, 'Ship v2', 'release-manager');
    expect(await repo.head()).toBe(second.commit);
    expect(await repo.describe(second.commit)).toEqual({
      ...second,
      title: 'Ship v2',
      author: 'release-manager',
      at: clock.now(),
    });

    const rewritten = forcePush(first.commit);
    expect(await repo.describe(rewritten)).toEqual({
      commit: rewritten,
      title: 'Rewrite history',
      at: expect.any(Number),
    });
    expect(await repo.parentOf(second.commit)).toBe(first.commit);
    expect(await repo.descendsFrom(rewritten, rewritten)).toBe(true);
    expect(await repo.descendsFrom(rewritten, first.commit)).toBe(true);
    expect(await repo.descendsFrom(rewritten, second.commit)).toBe(false);
    expect(await repo.descendsFrom(first.commit, second.commit)).toBe(false);
    expect(await repo.descendsFrom(rewritten, 'f'.repeat(40))).toBe(false);
    await expect(repo.descendsFrom('f'.repeat(40), first.commit)).rejects.toMatchObject({ kind: 'permanent' });
    deleteBranch();
    expect(await repo.head()).toBeUndefined();
  });

  it('lists and reads the files of a commit, and never takes a failure for an empty folder', async () => {
    const { github, merge, outage } = await start();
    const inside = { 'rollouts/a.yaml': 'hello\n', 'rollouts/é x/b.yaml': 'größe\r\n', 'rollouts/é x/empty': '' };
    const { commit } = await merge({ ...inside, 'rollouts-old/c.yaml': 'c' });
    const source = github.repo.source(commit);
    outage(true);
    await expect(source.list('rollouts')).rejects.toMatchObject({ service: 'github', kind: 'retryable' });
    await expect(github.repo.head()).rejects.toMatchObject({ service: 'github', kind: 'retryable' });
    outage(false);
    expect(await source.list('rollouts/a.yaml')).toEqual([
      { path: 'rollouts/a.yaml', id: 'ce013625030ba8dba906f756967f9e9ca394464a', size: 6, type: 'file' },
    ]);
    expect(await filesAt(github, commit, 'rollouts')).toEqual(inside);
    expect(await source.list('')).toHaveLength(4);
    expect([await source.list('missing'), await source.list('rollouts/a.yaml/below')]).toEqual([[], []]);
    await expect(github.repo.source('f'.repeat(40)).list('')).rejects.toMatchObject({ kind: 'permanent' });
  });

  it('keeps one check run for each check, and starts another to reopen or renew it', async () => {
    const { github, clock, merge, checkRuns } = await start();
    const { commit } = await merge({ a: '1' });
    const annotations = [{ file: 'a', line: 1, level: 'warning' as const, message: 'No deadline' }];
    const buttons = [{ identifier: 'pause', label: 'Pause', description: 'Start no more clusters' }];
    const check = checkOn(commit, { annotations });
    const first = await github.checks.post({ ...check, buttons });
    expect(await github.checks.post(check)).toEqual(first);
    expect(await github.checks.post({ ...check, state: 'failure' }, first)).toEqual({ ...first, completed: true });
    expect(checkRuns).toMatchObject([{ state: 'failure', annotations }]);
    expect(checkRuns[0]?.buttons ?? []).toEqual([]);

    // The replies to the last post and to this one are lost, so the caller keeps using its first handle.
    await github.checks.post(check, first);
    const second = await github.checks.post(check, first);
    expect(checkRuns.map(({ state }) => state)).toEqual(['failure', 'in_progress']);

    await clock.advance(13.5 * DAY);
    await github.checks.post(check, second);
    await github.checks.post({ ...check, state: 'success' }, first);
    await github.checks.post({ ...check, externalId: 'run-2', state: 'queued' });
    expect(checkRuns.map(({ state }) => state)).toEqual(['failure', 'neutral', 'success', 'queued']);
  });

  it('gives an unfinished check run its new external id', async () => {
    const { github, merge, checkRuns } = await start();
    const { commit } = await merge({ a: '1' });
    const handle = await github.checks.post(checkOn(commit));
    await github.checks.post(checkOn(commit, { externalId: 'run-1&gate=a', state: 'action_required' }), handle);
    expect(checkRuns).toMatchObject([{ externalId: 'run-1&gate=a', state: 'action_required' }]);
  });

  it('finds a pull request while it is open, and where it left the branch', async () => {
    const { github, merge, propose, mergeProposed } = await start();
    const first = await merge({ a: '1' });
    const { number, head } = await propose({ b: '1' });
    const second = await merge({ a: '2' });
    const open = { number, head, author: 'developer' };
    expect([await github.pullRequests.open(number), await github.pullRequests.openAt(head)]).toEqual([open, [open]]);
    expect(await github.repo.mergeBase(head, second.commit)).toBe(first.commit);
    await mergeProposed(number);
    expect([await github.pullRequests.open(number), await github.pullRequests.open(99)]).toEqual([
      undefined,
      undefined,
    ]);
    expect(await github.pullRequests.openAt(head)).toEqual([]);
  });

  it('edits a comment from what it says, and need not create one', async () => {
    const { github, merge, comments } = await start();
    const { pullRequest } = await merge({ a: '1' });
    const append = () =>
      github.pullRequests.editComment(pullRequest, 'plan', async (body) => body && `${body}, ${body}`);
    await append();
    expect(comments).toEqual([]);
    await github.pullRequests.comment(pullRequest, 'plan', 'one');
    await append();
    expect(comments.map(({ body }) => body.split('\n').at(-1))).toEqual(['one, one']);
  });

  it('keeps one comment for each marker, and writes only what changed', async () => {
    const { github, merge, comments, counts } = await start();
    const { pullRequest } = await merge({ a: '1' });
    await github.pullRequests.comment(pullRequest, 'plan-2', 'other');
    for (const text of ['first', 'second', 'second']) await github.pullRequests.comment(pullRequest, 'plan', text);
    expect(comments.map(({ body }) => body.split('\n').at(-1))).toEqual(['other', 'second']);
    expect(counts.writes).toBe(3);
  });

  it('opens one pull request that restores the named files and leaves later work alone', async () => {
    const { github, merge, mergeRestore } = await start();
    const good = await merge({ 'app/a': '1', 'app/dropped': '1', other: '1' });
    await merge({ 'app/a': '2', 'app/dropped': null, 'app/added': '2', other: '2' });
    const files = ['app/a', 'app/dropped', 'app/added', 'app/never'];
    const request = { branch: 'rollwave/restore-1', from: good.commit, files, title: 'Restore', body: 'Evidence' };
    expect(await github.pullRequests.openRestore(request)).toBe(3);
    expect(await github.pullRequests.openRestore(request)).toBe(3);
    const { commit } = await mergeRestore(3);
    expect(await filesAt(github, commit)).toEqual({ 'app/a': '1', 'app/dropped': '1', other: '2' });
    expect(await github.pullRequests.openRestore(request)).toBe(3);
    expect(await github.pullRequests.openRestore({ ...request, branch: 'rollwave/restore-2' })).toBeUndefined();
  });

  it('gives a stranger no access to a public repo, which it notices within a minute', async () => {
    const { github, clock, setPermission, setPublic } = await start();
    setPermission('auditor', 'read');
    expect(await github.repo.isPublic()).toBe(false);
    setPublic(true);
    await clock.advance(60_000);
    expect(await github.repo.isPublic()).toBe(true);
    expect(await github.people.access('auditor', [])).toMatchObject({ canRead: true, canWrite: false });
    expect(await github.people.access('stranger', [])).toMatchObject({ canRead: false, canWrite: false });
  });

  it('tells who someone is and what they may do', async () => {
    const { github, setPermission, setTeam, userToken } = await start();
    const { people } = github;
    setPermission('on-call', 'write');
    setPermission('auditor', 'read');
    setTeam('sandbox/sre', ['on-call']);
    const teams = ['sandbox/sre', 'sandbox/unknown'];
    expect(await people.access('On-Call', teams)).toEqual({ canRead: true, canWrite: true, teams: ['sandbox/sre'] });
    expect(await people.access('auditor', teams)).toEqual({ canRead: true, canWrite: false, teams: [] });
    for (const login of ['stranger', '']) {
      expect(await people.access(login, teams)).toEqual({ canRead: false, canWrite: false, teams: [] });
    }
    expect(await people.identify(userToken('on-call'))).toBe('on-call');
    for (const token of ['wrong', '', 'two\nlines']) expect(await people.identify(token)).toBeUndefined();
  });
}
