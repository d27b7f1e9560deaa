// biome-ignore-all lint/suspicious/noTemplateCurlyInString: cluster variables are the subject
import { describe, expect, it } from 'vitest';
import { fillVariables, variableProblems } from '../../src/core/base/cluster-variables.ts';
import type { JsonObject } from '../../src/core/base/json.ts';
import { objectsAt } from '../../src/core/base/json.ts';
import type { Override, Revision, WorksContent } from '../../src/core/model/revision.ts';
import { renderForCluster } from '../../src/core/works/cluster-render.ts';
import { withSafeDefaults } from '../../src/core/works/defaults/safe-defaults.ts';
import { diffRevisions } from '../../src/report/revision-diff.ts';
import { stepsOf } from '../hub/rollout.ts';
import { all, deployment } from '../support/config-files.ts';
import { mergedExample } from '../support/example-world.ts';
import { FILES, Story } from '../support/story.ts';

const cluster = {
  name: 'a',
  labels: { 'example.com/zone': 'z1', empty: '' },
  claims: { trick: '${cluster.name} $& "' },
};
const settings = (data: object) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'settings', namespace: 'shop' },
  data,
});
const manifestOn = (story: Story, name: string, kind: string) =>
  objectsAt(story.work(name).spec as JsonObject, 'workload', 'manifests').find((manifest) => manifest.kind === kind);

describe('variables', () => {
  it.each([
    ['${cluster.name}-${cluster.labels.example.com/zone}', 'a-z1'],
    ['${cluster.labels.none:-x y}${cluster.labels.none:-}', 'x y'],
    ['[${cluster.labels.empty}] ${cluster.labels.empty:-x}', '[] x'],
    ['${cluster.claims.trick}', '${cluster.name} $& "'],
    ['$${cluster.name} ${HOME} $${HOME} ${clusterName}', '${cluster.name} ${HOME} $${HOME} ${clusterName}'],
  ])('make %s into %s', (text, filled) => {
    expect([fillVariables(text, cluster), variableProblems(text)]).toEqual([{ text: filled }, []]);
  });

  it("quote the cluster's values, and not defaults", () => {
    expect(fillVariables('${cluster.name} ${cluster.claims.no:-b}', cluster, (value) => `<${value}>`)).toEqual({
      text: '<a> b',
    });
  });

  it('name each missing one once', () => {
    const text = '${cluster.labels.constructor} ${cluster.claims.x} ${cluster.claims.x}';
    expect(fillVariables(text, cluster)).toEqual({ missing: ['cluster.labels.constructor', 'cluster.claims.x'] });
  });

  it.each(['${cluster.label.x}', '${cluster.name', '${cluster.labels.}', '${cluster.labels.x:-${cluster.name}}'])(
    'refuse %s',
    (text) => {
      expect(variableProblems(text)).toHaveLength(1);
      expect(fillVariables(text, cluster)).toHaveProperty('missing');
    },
  );
});

describe('rendering', () => {
  const render = (spec: JsonObject, more: Partial<WorksContent>) =>
    (renderForCluster({ target: 'works', parts: [], ...more }, { name: '', spec }, cluster) as { spec: JsonObject })
      .spec;

  it('gives the same object back when nothing applies', () => {
    const spec = { workload: { manifests: [deployment('v1')] } };
    const overrides = [
      { clusterSelector: {}, patches: [{ target: { kind: 'Deployment', name: 'other' }, patch: { a: 1 } }] },
    ];
    expect(render(spec, { substitute: true, overrides })).toBe(spec);
  });

  it('keeps the orphaning rule of a resource whose name is a variable', () => {
    const manifests = [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop-${cluster.name}' } }];
    const spec = withSafeDefaults({ workload: { manifests } });
    expect(render(spec, { substitute: true })).toMatchObject({
      deleteOption: { selectivelyOrphans: { orphaningRules: [{ name: 'shop-a' }] } },
    });
  });

  it('merges named lists, replaces others, deletes on null, and fills variables last', () => {
    const identity = { apiVersion: 'example.com/v1', kind: 'Thing', metadata: { name: 't' } };
    const manifests = [
      { ...identity, gone: 1, args: ['x'], env: [{ name: 'A', value: '1', kept: true }, { name: 'B' }] },
    ];
    const patch = { gone: null, args: ['y'], env: [{ name: 'C' }, { name: 'A', value: '${cluster.name}' }] };
    const overrides = [{ clusterSelector: {}, patches: [{ target: { kind: 'Thing', name: 't' }, patch }] }];
    expect(render({ workload: { manifests } }, { substitute: true, overrides }).workload).toEqual({
      manifests: [
        { ...identity, args: ['y'], env: [{ name: 'A', value: 'a', kept: true }, { name: 'B' }, { name: 'C' }] },
      ],
    });
  });
});

describe('a rollout', () => {
  it('gives each cluster of the example its values, defaults and overrides', async () => {
    const story = await mergedExample('cluster-differences', 'checkout');
    expect(story.checks().run).toBe('success');
    expect(manifestOn(story, 'asia-03', 'ConfigMap')?.data).toEqual({
      store: 'asia-03',
      payments: 'https://pay.asia.example.com',
      platform: 'unknown',
      'start.sh': 'exec checkout --cache "${HOME}/cache" --port "${PORT:-8080}"',
    });
    const shape = (replicas: number, value: string) => ({
      spec: { replicas, template: { spec: { containers: [{ image: expect.any(String), env: [{ value }] }] } } },
    });
    expect(manifestOn(story, 'asia-03', 'Deployment')).toMatchObject(shape(2, 'EUR'));
    expect(manifestOn(story, 'americas-01', 'Deployment')).toMatchObject(shape(4, 'USD'));
  });

  it('fails the cluster that lacks a value before writing any step to it, until it has one', async () => {
    const steps = [
      { name: 'app', manifests: ['./manifests'] },
      { name: 'late', manifests: ['./late.json'] },
    ];
    const spec = { manifests: undefined, substitute: true, ordered: true, steps };
    const story = new Story({ groups: { prod: ['a', 'b'] }, strategy: all(), spec });
    story.hub.setClaims('a', { zone: 'z1' });
    await story.release('v1', { 'rollouts/web/late.json': settings({ zone: '${cluster.claims.zone}' }) });
    await story.wait('2m');
    expect(story.hub.list('ManifestWork').map(({ metadata }) => metadata.namespace)).toEqual(['a', 'a']);
    expect((await story.run()).waves[0].clusters.find(({ name }) => name === 'b')).toMatchObject({
      state: 'failed',
      reason: expect.stringMatching(
        /Cluster b has no value for \$\{cluster.claims.zone}, which ConfigMap shop\/settings uses. Add/,
      ),
    });
    story.hub.setClaims('b', { zone: 'z2' });
    await story.comment('/rollwave retry');
    await story.wait('2m');
    expect(story.hub.list('ManifestWork', 'b')).toHaveLength(2);
  });

  it('leaves every string alone with substitute off', async () => {
    const story = new Story({ groups: { prod: ['a'] }, strategy: all(), spec: { substitute: false } });
    const data = { script: 'echo ${HOME} ${cluster.name} $${cluster.name} ${cluster.oops' };
    await story.release('v1', { [FILES.manifest]: settings(data) });
    await story.wait('1m');
    expect(manifestOn(story, 'a', 'ConfigMap')?.data).toEqual(data);
  });
});

describe('the diff', () => {
  const base = stepsOf('v1', { one: ['p', 'q'] });
  const overriding = (password: string): Revision => {
    const patches = [{ target: { kind: 'Secret', name: 'db' }, patch: { stringData: { password } } }];
    const overrides: Override[] = [{ clusterSelector: { matchLabels: { region: 'asia' } }, patches }];
    return { hash: password, content: { ...base.content, substitute: true, overrides } };
  };

  it("shows variables and overrides, without a Secret's values", () => {
    expect(diffRevisions(base, overriding('first-word')).map(({ resource }) => resource)).toEqual([
      'Cluster variables',
      'Override 1 of Secret db',
    ]);
    const [{ patch }] = diffRevisions(overriding('first-word'), overriding('second-word'));
    expect(patch).toContain('password: (hidden, changed)');
    expect(patch).not.toContain('-word');
  });

  it('shows a move between steps as a change, not a removal', () => {
    expect(diffRevisions(base, stepsOf('v2', { one: ['p'], two: ['q'] }))).toMatchObject([
      { resource: 'Steps', change: 'changed', patch: expect.stringContaining('+two:') },
      {
        resource: 'ConfigMap shop/q (two)',
        change: 'changed',
        patch: expect.stringContaining('-# in step one\n+# in step two'),
      },
    ]);
  });

  it('shows a change of class', () => {
    const of = (className: string): Revision => ({ hash: className, content: { target: 'clusterClass', className } });
    expect(diffRevisions(of('old'), of('new'))).toMatchObject([
      { resource: 'ClusterClass', patch: expect.stringContaining('-className: old\n+className: new') },
    ]);
  });
});
