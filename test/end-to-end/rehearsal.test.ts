// People, comments and the fleet file under `dev`, with the built command line.
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import { listen } from '../../src/web/listen.ts';
import { fleetText, managed } from '../sandbox/fleet.ts';
import { asFiles, canaryFirst, deployment, perGroup, placement, rollout } from '../support/config-files.ts';
import { eventually } from '../support/eventually.ts';
import { rollwave, startDev } from '../support/process.ts';
import { FILES } from '../support/story.ts';
import { serveDesk } from '../web/serve-desk.ts';

const GROUPS = ['canary', 'east', 'west'];
const store = (group: string, simulate: object = {}, name = `${group}-1`) =>
  managed(name, { 'in-stores': 'yes', group }, { simulate });
const FLEET = GROUPS.map((group) => store(group));
const said = (code: number, text: RegExp) => ({ code, text: expect.stringMatching(text) });

async function start(strategy: object, spec: object = {}) {
  const repo = await scratchRepo();
  const folder = mkdtempSync(join(tmpdir(), 'rollwave-fleet-'));
  const file = join(folder, 'fleet.yaml');
  writeFileSync(file, fleetText(FLEET));
  const release = (tag: string, files = {}) =>
    repo.commit(asFiles({ ...files, [FILES.manifest]: deployment(tag) }), tag);
  await release('v1', {
    [FILES.placement]: placement(GROUPS),
    [FILES.rollout]: rollout(perGroup(canaryFirst, strategy), spec),
  });
  const args = ['--repo', repo.dir, '--fleet', file, '--grace', '0s', '--state', join(folder, 'state')];
  let dev = await startDev(args);
  onTestFinished(async () => {
    await dev.stop('SIGKILL');
    await repo.close();
    rmSync(folder, { recursive: true });
  });
  const view = () => dev.view('apps/web');
  return {
    ...{ file, release, view },
    url: () => dev.url,
    output: () => dev.output(),
    waitsAt: (group: string) => eventually(view).toMatchObject({ gates: [{ reason: expect.stringContaining(group) }] }),
    async run(...words: string[]) {
      const { code, stdout, stderr } = await rollwave([...words, '--url', dev.url]);
      return { code, text: stdout + stderr };
    },
    async restart() {
      expect(await dev.stop()).toBe(0);
      dev = await startDev(args);
    },
  };
}

test('the local user is in every approver team, and can be someone who is or is not', async () => {
  const { run, waitsAt, view, url } = await start(
    { requireApproval: ['east', 'west'] },
    { approvers: ['acme/release'] },
  );
  await waitsAt('east');
  expect(await run('approve', '--as', 'bob', '--team', 'acme/other')).toEqual(said(1, /bob is not an approver/));
  expect(await run('pause', '--as', 'bob', '--read-only')).toEqual(said(1, /bob needs write access/));
  expect(await run('approve', '--team', 'acme/release')).toEqual(said(2, /--as alice/));
  expect(await run('approve', '--as', 'acme/release')).toEqual(said(2, /A team goes in --team/));
  const fromAnotherSite = await fetch(`${url()}/api/dev/tokens`, {
    method: 'POST',
    headers: { origin: 'https://example.com' },
    body: JSON.stringify({ login: 'alice', teams: [], canWrite: true }),
  });
  expect(fromAnotherSite.status).toBe(403);
  expect(await run('approve', 'east', '--as', 'alice', '--team', 'acme/release', '--read-only')).toMatchObject({
    code: 0,
  });
  await waitsAt('west');
  expect(await run('approve', '--as', 'alice')).toEqual(said(1, /alice is not an approver/));
  expect(await run('approve', 'apps/web', 'west')).toMatchObject({ code: 0 });
  await eventually(view).toMatchObject({ run: { status: 'Succeeded' } });
});

test.each([
  [{ approvers: ['alice', 'bob'] }, /local is not an approver/],
  [{ approvers: ['acme/release'], preventSelfApproval: true }, /local wrote this change/],
])('with %j the local user is refused, and told what to type', async (spec, reason) => {
  const { run, waitsAt } = await start({ requireApproval: ['east'] }, spec);
  await waitsAt('east');
  const refusal = await run('approve');
  expect(refusal).toEqual(said(1, reason));
  const options = /again with (.*)/.exec(refusal.text)?.[1]?.split(' ') ?? [];
  expect(await run('approve', ...options)).toMatchObject({ code: 0 });
});

test('a comment goes through the webhook, and the reply is printed', async () => {
  const { run, waitsAt, view, release, restart } = await start({ requireApproval: ['east'] }, { approvers: ['alice'] });
  await waitsAt('east');
  expect(await run('comment', '/rollwave pause\n/rollwave resume')).toEqual(
    said(0, /local commented on #\d, "v1"\.\n.*`pause` from `local`, accepted.*\n.*`resume` from `local`, accepted/),
  );
  expect(await run('comment', '/rollwave approve')).toEqual(said(1, /not an approver[\s\S]*--as alice/));
  for (const _ of ['a new refusal', 'the same again'])
    expect(await run('comment', '/rollwave pause', '--as', 'eve', '--read-only')).toEqual(said(1, /eve needs write/));
  expect(await run('comment', '/rollwave aprove')).toEqual(said(1, /`aprove` is not a command/));
  expect(await run('comment', '/rollwave help')).toEqual(said(0, /These are the commands/));
  expect(await run('comment', 'Looks good')).toEqual(said(1, /saw no command/));
  expect(await run('comment', '/rollwave pause', '--pr', '99')).toEqual(said(2, /no pull request #99/));

  const { pullRequest } = (await view()).run.change;
  await release('v1', { 'notes.yaml': { text: 'This commit starts no run' } });
  await restart();
  expect(await run('comment', '/rollwave approve', '--as', 'alice')).toEqual(said(1, /No run belongs/));
  expect(await run('comment', '/rollwave approve', '--as', 'alice', '--pr', `${pullRequest}`)).toEqual(
    said(0, /accepted/),
  );
  await eventually(view).toMatchObject({ run: { status: 'Succeeded' } });
  expect((await view()).events.findLast(({ command }) => command).command.actor).toMatchObject({ via: 'comment' });
});

test('dev follows the fleet file: a region fails one release and is restored, and clusters go and come', async () => {
  const { file, view, release, output, restart, run } = await start({ failureStrategy: 'AbortAll' });
  const status = async () => (await run('status', 'apps/web')).text;
  await eventually(view).toMatchObject({ run: { status: 'Succeeded' } });

  writeFileSync(file, fleetText([store('canary', { ofline: true })]));
  await eventually(output).toMatch(/fleet.yaml:\d+: simulate has an unknown field "ofline".*\n.*stays as it was/);

  const broken = [store('canary'), store('east'), store('west', { fail: { image: 'v2' } })];
  writeFileSync(`${file}.new`, `\uFEFF${fleetText(broken)}`, 'utf16le');
  renameSync(`${file}.new`, file);
  await eventually(output).toContain('3 clusters, 0 offline, 1 set to fail');
  await restart();
  await release('v2');
  await eventually(view).toMatchObject({
    run: { kind: 'rollback', status: 'Succeeded', counts: { succeeded: 3 } },
    undone: { counts: { failed: 1 } },
  });

  writeFileSync(file, fleetText([store('canary'), store('east', { offline: true }), store('west')]));
  await eventually(output).toContain('3 clusters, 1 offline, 0 set to fail');
  await release('v3');
  await eventually(status).toMatch(/east-1.*lost contact/);
  writeFileSync(file, fleetText([...FLEET, store('west', {}, 'west-2')]));
  await eventually(view).toMatchObject({ run: { kind: 'rollout', status: 'Succeeded', counts: { succeeded: 4 } } });
});

test('a deployment takes nobody at their word', async () => {
  const { app } = serveDesk();
  const { url, close } = await listen(app, { host: '127.0.0.1', port: 0 });
  onTestFinished(close);
  for (const words of [
    ['approve', 'apps/web'],
    ['comment', '/rollwave approve'],
  ])
    expect(await rollwave([...words, '--as', 'alice', '--url', url])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('works only with "rollwave dev"'),
    });
  expect(app.routes.filter(({ path }) => path.startsWith('/api/dev'))).toEqual([]);
});
