// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are cluster variables
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { CONFIG_MEMO_NOTE } from '../../src/ports/store.ts';
import { UNREADABLE } from '../config/unreadable.ts';
import { reviewing } from '../plan/review.ts';
import { all, deployment, rollout } from '../support/config-files.ts';
import { linkTo } from '../support/memory-source.ts';
import { FILES, onV1, type Story } from '../support/story.ts';

const setting = { groups: { prod: ['a', 'b'] }, strategy: all() };
const IGNORE = '.rollwaveignore';
const EXTRA = 'rollouts/web/manifests/extra.yaml';
const object = (kind: string, fields: object = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'extra', namespace: 'shop' },
  ...fields,
});

const manifestsOn = (story: Story) => story.work('a')?.spec.workload.manifests ?? [];
const kindsOn = (story: Story) => manifestsOn(story).map(({ kind }) => kind);
const worksOn = (story: Story) => story.hub.list('ManifestWork', 'a').map(({ metadata }) => metadata.name);

async function merged(story: Story, files: Parameters<Story['merge']>[0]) {
  await story.merge(files);
  await story.wait('5m');
  const { index } = await story.store.readIndex();
  return index.result.problems.map(({ file, line, cause, fix }) => `${file}:${line}: ${cause} ${fix}`).join('\n');
}

async function withExtra(extra: object) {
  const story = await onV1(setting);
  expect(await merged(story, { [EXTRA]: extra })).toBe('');
  story.writes = [];
  return story;
}

describe('a freeze', () => {
  const FILE = 'rollouts/calendar/year-end.yaml';
  const freeze = { apiVersion: 'rollwave.dev/v1alpha1', kind: 'Freeze', spec: { windows: [{ from: '2000-01-01' }] } };

  async function frozen() {
    const story = await onV1(setting);
    await merged(story, { [FILE]: freeze, [FILES.manifest]: deployment('v2') });
    return story;
  }

  test.each([
    ...UNREADABLE.map(([name, content, cause]) => [`its file is ${name}`, { [FILE]: content }, cause] as const),
    ['its folder is a link', { [FILE]: null, 'rollouts/calendar': linkTo('../gone') }, /symbolic link/],
    ['its file is ignored', { [IGNORE]: 'calendar/' }, /now hides it/],
    ['the ignore file is a link', { [IGNORE]: linkTo('.gitignore') }, /symbolic link/],
  ])('stays in force when %s, until it is deleted', async (_, files, cause) => {
    const story = await frozen();
    expect(await merged(story, files)).toMatch(cause);
    expect(await merged(story, { [FILES.manifest]: deployment('v3') })).toMatch(cause);
    expect(story.writes).toEqual([]);
    expect(await merged(story, { [FILE]: null, 'rollouts/calendar': null, [IGNORE]: null })).toBe('');
    expect(story.fleet()).toEqual({ a: 'v3', b: 'v3' });
  });

  test('stays in force when its file is unreadable and the table is lost', async () => {
    const story = await frozen();
    await merged(story, { [FILE]: '' });
    story.restoreTable([]);
    await story.recoverTable();
    await merged(story, { [FILES.manifest]: deployment('v3') });
    expect(story.check('run').summary).toContain(FILE.split('/').at(-1));
    expect(story.fleet()).toEqual({ a: 'v1', b: 'v1' });
  });

  test('is lifted by commenting it out', async () => {
    const story = await frozen();
    expect(await merged(story, { [FILE]: stringify(freeze).replace(/^/gm, '# ') })).toBe('');
    expect(story.fleet()).toEqual({ a: 'v2', b: 'v2' });
  });
});

describe.each([
  ...UNREADABLE.map(([name, content, cause]) => [name, (file) => ({ [file]: content }), cause] as const),
  ['newly ignored', (file) => ({ [IGNORE]: `/${file}` }), /now hides it/],
])('a file that is %s', (_, spoil, cause) => {
  test.each([FILES.rollout, FILES.placement, EXTRA])('deletes nothing in place of %s', async (file) => {
    const story = await withExtra(object('ConfigMap'));
    const problems = await merged(story, spoil(file));
    expect(problems).toMatch(cause);
    expect(problems.split('\n')).toEqual([expect.stringContaining(`${file}:1:`)]);
    await story.comment('/rollwave approve');
    expect(await merged(story, { 'README.md': 'A later commit' })).toBe(problems);
    expect(story.writes).toEqual([]);
    expect(kindsOn(story).sort()).toEqual(['ConfigMap', 'Deployment']);
    expect(Object.keys((await story.store.readIndex()).index.placements)).toEqual(['apps/stores']);
  });
});

test('a manifest that is commented out is removed', async () => {
  const story = await withExtra(object('ConfigMap'));
  expect(await merged(story, { [EXTRA]: stringify(object('ConfigMap')).replace(/^/gm, '# ') })).toBe('');
  expect(kindsOn(story)).toEqual(['Deployment']);
});

test('an object that nothing delivers fails the config check, and ships once it is among the manifests', async () => {
  const story = await onV1(setting);
  const own = stringify(rollout(all()));
  const strays = {
    [FILES.rollout]: `${own}---\n${stringify(object('Secret'))}`,
    'rollouts/web/svc.yaml': object('Service'),
  };
  expect(await merged(story, { ...strays, [FILES.manifest]: deployment('v2') })).toMatch(
    /rollout.json:15: No rollout delivers this "Secret".*\n.*svc.yaml:1: No rollout delivers this "Service"/,
  );
  expect([story.checks().config, story.fleet().a, kindsOn(story)]).toEqual(['failure', 'v2', ['Deployment']]);
  expect(await merged(story, { [FILES.rollout]: own, 'rollouts/web/svc.yaml': null, [EXTRA]: object('Service') })).toBe(
    '',
  );
  expect(kindsOn(story).sort()).toEqual(['Deployment', 'Service']);
});

describe('workload of one of our own kinds', () => {
  const inner = {
    ...rollout(
      all(),
      { manifests: [], manifestWorkTemplate: { workload: { manifests: [deployment('x', 'inner')] } } },
      'inner',
    ),
    apiVersion: 'work.open-cluster-management.io/v1alpha1',
    kind: 'ManifestWorkReplicaSet',
  };
  const LEFT = /extra.yaml:1: This was workload/;

  test('stays workload when its rollout is removed, until it is moved', async () => {
    const story = await withExtra(inner);
    expect(await merged(story, { [FILES.rollout]: null })).toMatch(LEFT);
    expect([story.writes, story.checks()['approval: withdrawal']]).toEqual([[], 'action_required']);
    await story.comment('/rollwave approve');
    await story.wait('5m');
    expect(await merged(story, { [FILES.manifest]: null })).toMatch(LEFT);
    expect(await merged(story, { 'README.md': 'A later commit' })).toMatch(LEFT);
    expect(worksOn(story)).toEqual([]);
    expect(await merged(story, { [EXTRA]: null, 'rollouts/inner.yaml': inner })).toBe('');
    expect(worksOn(story)).toEqual(['apps.inner']);
  });

  test.each([
    ['the memo is lost', (story) => story.store.writeNote(CONFIG_MEMO_NOTE, null)],
    ['the table is lost', (story) => story.restoreTable([]) ?? story.recoverTable()],
  ])('stays workload when %s', async (_, lose) => {
    const story = await withExtra(inner);
    await merged(story, { [FILES.rollout]: null });
    await merged(story, { 'README.md': 'A later commit' });
    await lose(story);
    expect(await merged(story, { 'README.md': 'Another' })).toMatch(LEFT);
    expect([story.writes, worksOn(story)]).toEqual([[], ['apps.web']]);
  });

  test('stays workload when it came and lost its rollout between two reads of the branch', async () => {
    const story = await onV1(setting);
    story.github.merge({ files: { [EXTRA]: stringify(inner) } });
    expect(await merged(story, { [FILES.rollout]: null })).toMatch(LEFT);
    expect(worksOn(story)).toEqual(['apps.web']);
  });

  test('stays workload when it is added while its rollout is unreadable', async () => {
    const story = await onV1(setting);
    await merged(story, { [FILES.rollout]: '' });
    await merged(story, { [EXTRA]: inner });
    expect([story.writes, worksOn(story)]).toEqual([[], ['apps.web']]);
  });

  test('is refused by the plan as by the merge', async () => {
    const story = await reviewing({}, { [EXTRA]: inner });
    const { state, summary } = story.planOf(await story.propose({ [FILES.rollout]: null }));
    expect([state, summary]).toEqual(['failure', expect.stringContaining('This was workload')]);
    expect(summary).toContain('1 rollout changed');
  });
});

test('a variable ships only once the rollout says what it is', async () => {
  const story = await onV1(setting);
  const data = () => manifestsOn(story).find(({ kind }) => kind === 'ConfigMap')?.data;
  const extra = object('ConfigMap', { data: { store: '${cluster.name}' } });
  expect(await merged(story, { [EXTRA]: stringify(extra) })).toMatch(/extra.yaml:7: .*"substitute: true"/);
  expect(story.writes).toEqual([]);
  await merged(story, story.document(undefined, { substitute: false }));
  expect(data()).toEqual({ store: '${cluster.name}' });
  await merged(story, story.document(undefined, { substitute: true }));
  expect(data()).toEqual({ store: 'a' });
});

test.each([
  ['a number in a ConfigMap', object('ConfigMap', { data: { pin: 73915248 } }), /:7: data.pin is not text.*quotes/],
  ['an unknown field of a Secret', object('Secret', { stringdata: { pin: '73915248' } }), /:6: .*mean "stringData"/],
])('%s fails the plan, and reaches no cluster', async (_, manifest, problem) => {
  const story = await reviewing();
  const files = { [EXTRA]: stringify(manifest) };
  expect(story.planOf(await story.propose(files)).state).toBe('failure');
  expect(await merged(story, files)).toMatch(problem);
  expect(story.writes).toEqual([]);
  expect(JSON.stringify([story.github.checkRuns, story.github.comments])).not.toContain('73915248');
});

test('an ignored file is neither config nor workload, until its pattern goes', async () => {
  const story = await onV1(setting);
  const drafts = { [EXTRA]: object('ConfigMap'), 'rollouts/drafts/broken.yaml': '{' };
  expect(await merged(story, { ...drafts, [IGNORE]: 'drafts/\nextra.*\n' })).toBe('');
  expect(await merged(story, { [IGNORE]: '' })).toMatch(/now blank/);
  expect(story.writes).toEqual([]);
  expect(await merged(story, { [IGNORE]: 'drafts/\n' })).toBe('');
  expect(kindsOn(story).sort()).toEqual(['ConfigMap', 'Deployment']);
});

test('a manifest whose ending is mistyped in a rename is not deleted', async () => {
  const story = await onV1(setting);
  const text = stringify(object('ConfigMap'));
  await merged(story, { [EXTRA]: text });
  expect(await merged(story, { [EXTRA]: null, [EXTRA.replace('.yaml', '.yam')]: text })).toMatch(
    /extra\.yam:1: .*mistyped/,
  );
  expect(kindsOn(story)).toContain('ConfigMap');
});
