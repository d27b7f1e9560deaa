// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are cluster variables
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { linkTo, SUBMODULE } from '../support/memory-source.ts';
import { ACCEPTED, REFUSED } from './built-in-samples.ts';
import { configMap, lines, load, MANIFEST, OWN, PLACEMENT, repo, rollout } from './repo.ts';
import { LFS_POINTER } from './unreadable.ts';

const IGNORE = '.rollwaveignore';
const FREEZE = 'apiVersion: rollwave.dev/v1alpha1\nkind: Freeze\nspec: { windows: [{ from: 2027-12-24 }] }\n';
const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

/** Loads each commit with the memo of the one before, and gives the last. A commit's null deletes a file. */
async function after(first, ...changes) {
  let [files, config] = [first, await load(first)];
  for (const change of changes) {
    files = Object.fromEntries(Object.entries({ ...files, ...change }).filter(([, content]) => content !== null));
    config = await load(files, { memo: JSON.parse(JSON.stringify(config.memo)) });
  }
  return config;
}

describe('without history', () => {
  it.each([
    [LFS_POINTER, /Git LFS.*renormalize/],
    [LFS_POINTER.replaceAll('\n', '\r\n'), /Git LFS/],
    ['/annex/objects/SHA256E-s1--ab.yaml\n', /git-annex/],
    ...['', ' \n', '---\n', 'null\n'].map((text) => [text, /blank/]),
  ])('%j is a problem that may hide anything', async (text, cause) => {
    const config = await load(repo({ 'rollouts/other/x.yaml': text, 'rollouts/web/manifests/more.yaml': text }));
    expect(lines(config)).toEqual(matching(cause, cause));
    expect([config.rollouts.size, config.freeze, config.problems[0].hidesNothing]).toEqual([0, undefined, undefined]);
  });

  it('the manifests beside an unreadable rollout are neither config nor strays', async () => {
    const config = await load(
      repo({ [OWN]: LFS_POINTER, 'rollouts/web/manifests/p.yaml': PLACEMENT, 'rollouts/lib/a.yaml': configMap() }),
    );
    expect([lines(config), config.placements]).toEqual([matching(/Git LFS/), []]);
  });
});

describe('comments alone', () => {
  const NOTE = 'rollouts/web/manifests/note.yaml';

  it('are no problem in a file that never held an object', async () => {
    const config = await after(repo({ [NOTE]: '# Source: a.yaml\n', 'rollouts/values.yaml': '# None' }), {
      [NOTE]: '# b',
    });
    expect([lines(config), config.rollouts.size]).toEqual([[], 1]);
  });

  it.each(['# Generated', 'apiVersion: v1\nkind: List\nitems: []'])(
    'are a problem outside the root too: %s',
    async (text) => {
      const files = repo({ [OWN]: rollout({ manifests: ['manifests', '../../lib'] }), 'lib/a.yaml': configMap('a') });
      const config = await after(files, { 'lib/a.yaml': text }, { 'README.md': '' });
      expect([lines(config), config.rollouts.size]).toEqual([matching(/^lib.a.yaml:1: .*now holds none/), 0]);
    },
  );
});

describe('a link', () => {
  const around = repo({ LICENSE: 'text', 'docs/a.md': '', 'lib/a.yaml': configMap('a'), 'lib/hop': linkTo('a.yaml') });

  it.each(
    ['rollouts', 'rollouts/web/manifests'].flatMap((folder) => {
      const top = '../'.repeat(folder.split('/').length);
      return [
        [`${folder}/v1.2`, `${top}lib`, true],
        [`${folder}/README.md`, `${top}lib/`, true],
        [`${folder}/current.txt`, `${top}lib/hop`, true],
        [`${folder}/conf.d`, '/srv/config', true],
        [`${folder}/gone.d`, 'nowhere', true],
        [`${folder}/loop.d`, 'loop.d', true],
        [`${folder}/up.d`, '..', true],
        [`${folder}/x.yaml`, `${top}LICENSE`, true],
        [`${folder}/LICENSE`, `${top}LICENSE`, false],
        [`${folder}/terms`, `${top}LICENSE`, false],
        [`${folder}/docs`, `${top}docs`, false],
        [`${folder}/README.md`, `${top}../README.md`, false],
      ];
    }),
  )('from %s to %s is a problem: %s', async (path, target, matters) => {
    const { problems, rollouts } = await load({ ...around, [path]: linkTo(target) });
    expect(problems.map(({ file }) => file)).toEqual(matters ? [path] : []);
    expect(rollouts.size).toBe(matters && path.includes('manifests') ? 0 : 1);
  });

  it.each([linkTo('elsewhere'), SUBMODULE])('on the way to the root is a problem', async (content) => {
    const config = await load({ deploy: content }, { root: 'deploy/rollouts' });
    expect([lines(config), config.freeze]).toEqual([matching(/^deploy:1: .*not followed/), undefined]);
  });

  it('may be ignored, and so may a submodule', async () => {
    const files = { 'rollouts/v1.2': linkTo('web'), 'rollouts/vendor': SUBMODULE, [IGNORE]: 'v1.2\nvendor/' };
    expect(lines(await load(repo(files)))).toEqual([]);
  });
});

describe('an object that nothing delivers', () => {
  const named = (apiVersion, kind, more = {}) => stringify({ apiVersion, kind, metadata: { name: 'a' }, ...more });

  it.each([
    [named('v1', 'Service'), true],
    [named(undefined, 'Service'), true],
    [`- ${JSON.stringify({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'a' } })}`, true],
    [named('cluster.open-cluster-management.io/v1beta2', 'ManagedClusterSetBinding'), true],
    [named('cluster.open-cluster-management.io/v1beta1', 'ClusterPlacement'), undefined],
    [named('cluster.ocm.io/v1beta1', 'Placement'), undefined],
    [named('example.com/v1', 'Release', { spec: { placementRefs: [] } }), undefined],
    [FREEZE.replace('rollwave.dev', 'rollouts.io'), undefined],
  ])('is a problem: %j, which hides nothing: %s', async (text, hidesNothing) => {
    const { problems, rollouts, freeze } = await load(repo({ 'rollouts/x.yaml': text }));
    expect(problems.map((one) => [one.file, one.hidesNothing])).toEqual([['rollouts/x.yaml', hidesNothing]]);
    expect([rollouts.size, freeze]).toEqual([1, hidesNothing && []]);
  });

  it.each([
    ['values.yaml', 'kind: Deployment\nimage: { tag: v1 }'],
    ['kustomization.yaml', named('kustomize.config.k8s.io/v1beta1', 'Kustomization')],
    ['Chart.yaml', 'apiVersion: v2\nname: web'],
    ['fleet.yaml', 'defaultNamespace: shop'],
    ['ci.yml', 'kind: pipeline\nsteps: []'],
    ['kind.yaml', 'apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster'],
    ['package.json', '{}'],
    ['list.json', '[1, null]'],
  ])('is not seen in %s', async (name, text) => {
    expect(lines(await load(repo({ [`rollouts/web/${name}`]: text })))).toEqual([]);
  });

  it.each([
    rollout({ manifests: ['./manifest'] }),
    rollout({ manifests: undefined, manifest: ['./manifests', '../lib'] }),
    rollout({ manifests: ['./manifests', '../lib'], selfheal: true }),
    rollout({}, { kind: 'Rollout' }),
  ])("is not seen in a broken rollout's manifests (%#)", async (broken) => {
    const files = repo({
      [OWN]: rollout({ manifests: ['manifests', '../lib'] }),
      'rollouts/lib/a.yaml': configMap('a'),
    });
    expect((await after(files, { [OWN]: broken }, {})).problems.map(({ file }) => file)).toEqual([OWN]);
  });

  it('is not seen in a folder that holds the rollout and is delivered', async () => {
    expect(lines(await after(repo({ [OWN]: rollout({ manifests: ['.'] }) }), {}))).toEqual([]);
  });
});

describe('a file keeps its role', () => {
  const INNER = 'rollouts/web/hub/placement.yaml';
  const files = repo({ [OWN]: rollout({ manifests: ['manifests', 'hub'] }), [INNER]: PLACEMENT });

  it.each([
    ['its rollout stops naming it', [{ [OWN]: rollout() }]],
    ['it is then edited', [{ [OWN]: rollout() }, { [INNER]: `${PLACEMENT}# edited` }]],
    ['it is then ignored for a while', [{ [OWN]: rollout(), [IGNORE]: 'hub' }, {}, { [IGNORE]: null }]],
  ])('as workload when %s', async (_, changes) => {
    const { problems, placements } = await after(files, ...changes);
    expect([problems, placements]).toMatchObject([[{ file: INNER, hidesNothing: true }], []]);
  });

  it('as workload when the settings change, which voids the cache', async () => {
    const { memo } = await load(files);
    expect((await load({ ...files, [OWN]: rollout() }, { memo, workManifestBytes: 99_999 })).placements).toEqual([]);
  });

  it('as config when a rollout names it by mistake, so that a revert puts all right', async () => {
    const start = repo({ 'rollouts/shared/year-end.yaml': FREEZE });
    const mistake = { [OWN]: rollout({ manifests: ['../shared'] }) };
    const config = await after(start, mistake);
    expect([lines(config), config.freeze.length]).toEqual([matching(/config already/), 1]);
    expect(lines(await after(start, mistake, { [OWN]: rollout() }))).toEqual([]);
  });

  it('only until it is deleted', async () => {
    const config = await after(files, { [OWN]: rollout(), [INNER]: null }, { [INNER]: PLACEMENT });
    expect([lines(config), config.placements.length]).toEqual([[], 1]);
  });
});

describe(IGNORE, () => {
  it("has gitignore's syntax, and is case-sensitive", async () => {
    const names = [
      'a.tmp.yaml',
      'keep.tmp.yaml',
      'B.TMP.yaml',
      'deep/er/c.tmp.yaml',
      'top.yaml',
      'deep/top.yaml',
      '.../d.tmp.yaml',
    ];
    const files = Object.fromEntries(names.map((name) => [`rollouts/${name}`, configMap()]));
    const { problems } = await load({
      ...files,
      [IGNORE]: '\uFEFF*.tmp.yaml\r\n# Note\r\n!keep.*\r\n/rollouts/top.yaml',
    });
    expect(problems.map(({ file }) => file.slice(9))).toEqual(['B.TMP.yaml', 'deep/top.yaml', 'keep.tmp.yaml']);
  });

  it('says when it hides what a rollout names', async () => {
    expect(lines(await load(repo({ [IGNORE]: 'manifests' })))).toEqual(matching(/"..manifests" is hidden by/));
  });

  it('may hide a file that broke its rollout, and what a removed rollout left', async () => {
    const broken = { 'rollouts/web/manifests/b.yaml': configMap('Not a name') };
    expect(lines(await after(repo(), broken, { [IGNORE]: 'b.yaml' }))).toEqual([]);
    expect(lines(await after(repo(), { [OWN]: null, [IGNORE]: 'web/' }))).toEqual([]);
  });

  it.each([
    { [IGNORE]: LFS_POINTER },
    { [IGNORE]: SUBMODULE },
    { [IGNORE]: Buffer.from([0xff]) },
    { [`${IGNORE}/a`]: '' },
  ])('stops everything while it is unreadable (%#)', async (files) => {
    const { problems, rollouts, freeze } = await load(repo(files));
    expect([problems, rollouts.size, freeze]).toMatchObject([[{ file: IGNORE }], 0, [{ kind: 'Deny' }]]);
  });

  it('may be empty from the start', async () => {
    expect(lines(await after(repo({ [IGNORE]: '' }), {}))).toEqual([]);
  });
});

describe('fields', () => {
  const overriding = (patch, spec = {}) => {
    const patches = [{ target: { kind: 'ConfigMap', name: 'settings' }, patch }];
    return { [OWN]: rollout({ overrides: [{ clusterSelector: {}, patches }], ...spec }) };
  };
  const problems = async (files) => lines(await load(repo(files)));

  it.each(REFUSED)('that a cluster refuses are refused, without their value: %s', async (field, manifest) => {
    const found = await problems({ [MANIFEST]: stringify(manifest) });
    expect(found).toEqual([expect.stringContaining('no cluster would accept')]);
    expect(found[0]).toContain(field);
    expect(found[0]).not.toMatch(/4711|hunter/);
  });

  it.each(ACCEPTED)('that a cluster takes are taken: %s', async (_, manifest) => {
    expect(await problems({ [MANIFEST]: stringify(manifest) })).toEqual([]);
  });

  it('are checked in a patch, at its line', async () => {
    expect(await problems(overriding({ data: { port: 80, gone: null }, Data: {} }))).toEqual(
      matching(/rollout.yaml:19: data.port is not text/, /rollout.yaml:21: .*no field "Data"/),
    );
  });

  it('may hold a placeholder that an override replaces', async () => {
    expect(await problems({ ...overriding({ data: { a: '1' } }), [MANIFEST]: `${configMap()}data: { a: 0 }` })).toEqual(
      [],
    );
  });

  it('may hold a variable only where text belongs', async () => {
    const patch = {
      data: { a: '${cluster.name}' },
      binaryData: { b: '${cluster.claims.b}' },
      immutable: '${cluster.labels.c}',
    };
    expect(await problems(overriding(patch, { substitute: true }))).toEqual(
      matching(/immutable is not true or false.*override/),
    );
    expect(await problems(overriding(patch))).toEqual(matching(/rollout.yaml:19: .*"substitute: false"/));
  });

  it.each([
    ['Update', matching(/not text/)],
    ['ReadOnly', []],
  ])('are judged as the strategy %s sends them', async (type, expected) => {
    const resourceIdentifier = { resource: 'configmaps', namespace: 'shop', name: 'settings' };
    const manifestWorkTemplate = { manifestConfigs: [{ resourceIdentifier, updateStrategy: { type } }] };
    const files = { [OWN]: rollout({ manifestWorkTemplate }), [MANIFEST]: `${configMap()}unknown: 1\ndata: { a: 1 }` };
    expect(await problems(files)).toEqual(expected);
  });
});
