import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { runCli } from '../../src/cli/program.ts';
import { startSandbox } from '../../src/sandbox/sandbox.ts';
import { configMap, MANIFEST, OWN, PLACEMENT, repo, rollout } from '../config/repo.ts';
import { gitIn, scratchDir } from '../github/stand-in.ts';
import { placement } from '../support/config-files.ts';

const LOCAL = 'rollouts/web/manifests/local.yaml';

function folder(files) {
  const dir = scratchDir();
  const write = (changes) => {
    for (const [path, text] of Object.entries(changes)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      if (text === null) rmSync(join(dir, path), { recursive: true });
      else writeFileSync(join(dir, path), text);
    }
  };
  write(files);
  return { dir, write };
}

function checkout(files = repo()) {
  const { dir, write } = folder({});
  const git = gitIn(dir);
  const commit = (changes) => {
    write(changes);
    git('add', '--all');
    git('commit', '-m', 'Change');
  };
  git('init', '--quiet', '--template=', '--initial-branch=main');
  commit(files);
  return { dir, git, write, commit };
}

async function run(...args) {
  const spies = (['log', 'error'] as const).map((stream) => vi.spyOn(console, stream).mockReturnValue());
  const code = await runCli(args);
  const text = spies.flatMap(({ mock }) => mock.calls).join('\n');
  for (const spy of spies) spy.mockRestore();
  return { code, text };
}

const rendered = async (dir) =>
  JSON.parse((await run('render', dir, '--json')).text)[0].spec.workload.manifests.map(({ metadata }) => metadata.name);
const planned = async (dir) => JSON.parse((await run('plan', dir, '--json')).text);

describe('a local command reads what Git would commit', () => {
  it('which is no ignored file, unless it is tracked', async () => {
    const { dir, git, write } = checkout(repo({ '.gitignore': 'local.yaml\nscratch/' }));
    write({ [LOCAL]: configMap('local'), 'rollouts/scratch/broken.yaml': '{' });
    expect((await run('validate', dir)).code).toBe(0);
    expect([await rendered(dir), (await planned(dir)).changed]).toEqual([['settings'], []]);
    git('add', '--force', LOCAL);
    expect([await rendered(dir), (await planned(dir)).changed]).toEqual([['local', 'settings'], ['apps/web']]);
  });

  it('which has new files and lacks deleted ones', async () => {
    const { dir, write } = checkout();
    write({ 'rollouts/web/manifests/neu é.yaml': configMap('new'), [MANIFEST]: null });
    expect(await rendered(dir)).toEqual(['new']);
  });

  it('also in a folder of a repository, and every file where Git has no say', async () => {
    const files = repo({ '.gitignore': 'local.yaml', [LOCAL]: configMap('local') });
    const below = (top) => Object.entries(files).map(([path, text]) => [`${top}/${path}`, text]);
    const { dir } = checkout({
      '.gitignore': 'ignored',
      ...Object.fromEntries([...below('inner'), ...below('ignored')]),
    });
    expect(await rendered(join(dir, 'inner'))).toEqual(['settings']);
    expect(await rendered(join(dir, 'ignored'))).toEqual(['local', 'settings']);
    expect(await rendered(folder(files).dir)).toEqual(['local', 'settings']);
  });

  it('which has the files that a sparse checkout leaves out', async () => {
    const { dir, git } = checkout(
      repo({ 'rollouts/other/rollout.yaml': rollout({ manifests: ['../web/manifests'] }, { name: 'b' }) }),
    );
    git('sparse-checkout', 'set', 'rollouts/other');
    expect((await run('validate', dir)).text).toContain('No problems in 2 rollouts');
    expect((await planned(dir)).changed).toEqual([]);
  });

  it('which is a pointer for a file in Git LFS', async () => {
    const { dir, git, write } = checkout();
    write({ '.gitattributes': 'app.yaml filter=lfs' });
    git('config', 'filter.lfs.clean', 'git-lfs clean -- %f');
    expect(await run('validate', dir)).toEqual({ code: 1, text: expect.stringMatching(/app.yaml:1: .*Git LFS/) });
  });

  it('which has a submodule that is not checked out, and a link in place of a folder', async () => {
    const { dir, git, write } = checkout(repo({ 'lib/a.yaml': configMap() }));
    git('update-index', '--add', '--cacheinfo', `160000,${git('rev-parse', 'HEAD')},rollouts/vendor`);
    mkdirSync(join(dir, 'rollouts/vendor'));
    write({ 'rollouts/web/manifests': null });
    symlinkSync('../../lib', join(dir, 'rollouts/web/manifests'));
    expect((await run('validate', dir)).text).toMatch(
      /vendor:1: .*submodule.*manifests:1: .*symbolic link.*2 problems/s,
    );
  });
});

describe('validate and plan know what a deployment knows', () => {
  const files = repo({ [LOCAL]: PLACEMENT });

  it('before and after the removal of a rollout is committed', async () => {
    const { dir, write, commit } = checkout(files);
    write({ [OWN]: null });
    for (const changes of [{ 'README.md': 'a' }, { [MANIFEST]: null }, { 'README.md': 'b' }]) {
      expect(await run('validate', dir)).toEqual({ code: 1, text: expect.stringContaining('This was workload') });
      const { errors, inherited, warnings } = await planned(dir);
      expect([...errors, ...inherited].map(({ file }) => file)).toContain(LOCAL);
      expect(warnings).toEqual([]);
      commit(changes);
    }
    write({ [LOCAL]: null, 'rollouts/placement.yaml': PLACEMENT });
    expect((await run('validate', dir)).text).toContain('No problems in 0 rollouts and 1 Placement');
  });

  it('which is nothing of the commits on a branch', async () => {
    const { dir, git, commit } = checkout({ 'README.md': 'a' });
    git('switch', '--create', 'topic');
    commit({ [LOCAL]: PLACEMENT });
    commit(files);
    expect((await run('validate', dir)).text).toContain('No problems in 1 rollout and 0 Placements');
  });
});

it('the hub gets what render shows, and a deployment sees the links that validate sees', async () => {
  const everywhere = JSON.stringify({ ...placement([]), spec: {} });
  const { dir, write, commit } = checkout(
    repo({ '.gitignore': 'local.yaml', 'rollouts/p.json': everywhere, LICENSE: 'Text' }),
  );
  write({ [LOCAL]: configMap('local') });
  symlinkSync('../LICENSE', join(dir, 'rollouts/terms'));
  symlinkSync('web', join(dir, 'rollouts/v1.2'));
  commit({});
  const log = { info() {}, warn() {}, error() {} };
  const sandbox = await startSandbox({ repoDir: dir, log, port: 0, agentDelayMs: 0 });
  onTestFinished(() => sandbox.close());
  const onHub = () =>
    sandbox.hub?.list('ManifestWork')[0]?.spec.workload.manifests.map(({ metadata }) => metadata.name);
  await expect.poll(onHub, { timeout: 20_000 }).toEqual(['settings']);
  const { problems } = JSON.parse((await run('validate', dir, '--json')).text);
  expect(problems).toMatchObject([{ file: 'rollouts/v1.2' }]);
  expect((await sandbox.ports.store.readIndex()).index?.result.problems).toEqual(problems);
  write({ 'rollouts/v1.2': null });
  expect(await rendered(dir)).toEqual(onHub());
});

describe('--namespace', () => {
  const bare = (spec = {}) => ({ [OWN]: rollout(spec).replace('  namespace: apps\n', '') });

  it.each([
    ['validate', 'shops/web'],
    ['render', 'shops.web'],
    ['plan', 'shops/web'],
  ])('gives %s the default namespace, as ROLLWAVE_NAMESPACE does', async (command, name) => {
    const { dir, write } = checkout(repo(bare()));
    write(bare({ selfHeal: false }));
    expect(await run(command, dir)).toEqual({ code: 1, text: expect.stringContaining('--namespace') });
    const passed = { code: 0, text: expect.stringContaining(name) };
    expect(await run(command, dir, '--namespace', 'shops')).toEqual(passed);
    vi.stubEnv('ROLLWAVE_NAMESPACE', 'shops');
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await run(command, dir)).toEqual(passed);
  });

  it('must be the name of a namespace', async () => {
    expect((await run('validate', folder(repo()).dir, '--namespace', 'Shops')).code).toBe(2);
  });
});
