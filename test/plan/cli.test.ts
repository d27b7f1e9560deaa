import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { runCli } from '../../src/cli/program.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { gitIn, scratchDir } from '../github/stand-in.ts';
import { all, asFiles, deployment, placement, rollout } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';

function checkout() {
  const dir = scratchDir();
  const git = gitIn(dir);
  const write = (files: Record<string, object | string>) => {
    for (const [path, text] of Object.entries(asFiles(files))) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), text ?? '');
    }
  };
  const commit = (files: Record<string, object | string>) => {
    write(files);
    git('add', '.');
    git('commit', '-m', 'Change');
  };
  git('init', '--quiet', '--template=', '--initial-branch=main');
  const everywhere = { ...placement([]), spec: { tolerations: placement([]).spec.tolerations } };
  commit({
    [FILES.placement]: everywhere,
    [FILES.rollout]: rollout(all({ progressDeadline: '1m' })),
    [FILES.manifest]: deployment('v1'),
  });
  return { dir, git, write, commit };
}

async function plan(...args: string[]) {
  const printed = (['log', 'error'] as const).map((stream) => vi.spyOn(console, stream).mockImplementation(() => {}));
  const code = await runCli(['plan', ...args]);
  const text = printed.flatMap(({ mock }) => mock.calls).join('\n');
  for (const spy of printed) spy.mockRestore();
  return { code, text };
}

it('plans a stale, uncommitted checkout offline, and says what it could not check', async () => {
  const { dir, git, write, commit } = checkout();
  git('branch', 'topic');
  commit({ 'rollouts/web/manifests/later.json': deployment('v1', 'later') });
  git('switch', 'topic');
  write({ [FILES.manifest]: deployment('v2') });
  const { code, text } = await plan(dir);
  expect(code).toBe(0);
  expect(text).toMatch(
    /against the base branch[\s\S]*\+ +- image: shop\/web:v2[\s\S]*Give --kubeconfig[\s\S]*Give --url/,
  );
  expect(text).not.toContain('later');

  write({ [FILES.rollout]: '{' });
  const broken = await plan(dir, '--json');
  expect([broken.code, JSON.parse(broken.text).errors]).toMatchObject([1, [{ file: FILES.rollout }]]);
  expect(await plan(dir, '--base', 'nowhere')).toEqual({ code: 2, text: expect.stringContaining('--base') });
});

it('warns offline of an immutable field that only an override changes', async () => {
  const { dir, write } = checkout();
  const labels = { app: 'web-us' };
  const patch = { spec: { selector: { matchLabels: labels }, template: { metadata: { labels } } } };
  const patches = [{ target: { kind: 'Deployment', name: 'web' }, patch }];
  const overrides = [{ clusterSelector: { matchLabels: { region: 'us' } }, patches }];
  write({ [FILES.rollout]: rollout(all({ progressDeadline: '1m' }), { overrides }) });
  expect(await plan(dir)).toEqual({
    code: 0,
    text: expect.stringMatching(/ImmutableField: Deployment shop\/web changes spec\.selector.*labelled region=us/),
  });
});

it('takes stable from a running Rollwave and the fleet from the hub, as the pull request does', async () => {
  const { dir, write } = checkout();
  const log = { info() {}, warn() {}, error() {} };
  const sandbox = await startSandbox({ repoDir: dir, log, port: 0, agentDelayMs: 0 });
  onTestFinished(() => sandbox.close());
  const hub = await sandbox.hub?.listen();
  onTestFinished(() => hub?.close());
  const kubeconfig = join(scratchDir(), 'kubeconfig');
  writeFileSync(kubeconfig, hub?.kubeconfig ?? '');
  const patience = { timeout: 20_000 };
  await expect
    .poll(async () => (await sandbox.ports.store.readSummary('apps/web'))?.run?.status, patience)
    .toBe('Succeeded');

  const files = { [FILES.manifest]: deployment('v2') };
  const { head } = await sandbox.github.openPullRequest({ title: 'Ship', author: 'operator', files: asFiles(files) });
  await expect.poll(() => sandbox.github.comments[0]?.body, patience).toContain('strict dry run');
  expect(sandbox.github.latestChecks(head)).toMatchObject([{ name: 'rollwave / plan', state: 'success' }]);

  write(files);
  const { text } = await plan(dir, '--url', sandbox.url, '--kubeconfig', kubeconfig, '--json');
  expect(JSON.parse(text)).toMatchObject({
    unchecked: [],
    rollouts: [{ against: 'stable', dryRunPassed: true, waves: [{ name: 'all clusters' }] }],
  });
}, 60_000);
