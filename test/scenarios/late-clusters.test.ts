// biome-ignore-all lint/suspicious/noTemplateCurlyInString: cluster variables are written so
import { describe, expect, it } from 'vitest';
import { canaryFirst, perGroup, placement, progressive } from '../support/config-files.ts';
import { FILES, named, onV1, Story } from '../support/story.ts';

const setOffline = (story: Story, clusters: string[], offline: boolean) => {
  for (const name of clusters) story.hub.setOffline(name, offline);
};
const on = (story: Story, tag: string) => Object.values(story.fleet()).filter((held) => held === tag).length;

describe('clusters that drop out of the decisions while they are offline', () => {
  const prod = named('p', 28);
  const careful = (added: object = {}) => ({
    groups: { canary: ['c1', 'c2'], prod },
    tolerant: false,
    strategy: progressive(
      { ...canaryFirst, maxConcurrency: 10, progressDeadline: '10m' },
      { failureStrategy: 'AbortAll', ...added },
    ),
  });

  it('keep their wave from passing below minOnline, and can still breach it when they return', async () => {
    const story = await onV1(careful());
    setOffline(story, prod.slice(1), true);
    await story.wait('2m');
    await story.release('v2');
    await story.wait('2h');
    expect(story.writes).toEqual(['c1=v2', 'c2=v2']);
    expect((await story.run()).message).toContain("Only 1 of the wave's 28 clusters are online");
    for (const name of prod) story.behave(`${name}=v2`, 'degraded');
    setOffline(story, prod, false);
    await story.wait('10m');
    expect(story.writes.filter((write) => /^p.*=v2/.test(write))).toHaveLength(10);
    expect(on(story, 'v1')).toBe(30);
  });

  it('catch up within maxConcurrency, and stop when they fail', async () => {
    const story = await onV1(careful({ minOnline: 1 }));
    setOffline(story, prod.slice(1), true);
    await story.wait('2m');
    await story.release('v2');
    await story.wait('5m');
    for (const name of prod.slice(1)) story.behave(`${name}=v2`, 'degraded');
    setOffline(story, prod, false);
    await story.wait('2h');
    expect([on(story, 'v2'), story.checks().run]).toEqual([13, 'failure']);
    expect((await story.view(story.key)).notes.join()).toMatch(/Catching up has stopped, because it is failing on p02/);
    for (const name of prod) story.behave(`${name}=v2`, 'healthy');
    await story.wait('10m');
    expect([on(story, 'v2'), story.checks().run]).toEqual([30, 'success']);
  });

  it.each([
    [8, 'success'],
    [14, 'in_progress'],
  ])('count among all the numbered groups: with %i of 20 offline the run is %s', async (offline, state) => {
    const story = new Story({ groups: {}, strategy: perGroup() });
    for (const name of named('p', 20)) story.join(name, 'none');
    await story.release('v1', { [FILES.placement]: placement([], { tolerant: false, clustersPerDecisionGroup: 2 }) });
    await story.wait('2m');
    setOffline(story, named('p', 20).slice(-offline), true);
    await story.wait('2m');
    await story.release('v2');
    await story.wait('20m');
    expect([story.checks().run, (await story.run()).counts.total]).toEqual([state, 20]);
  });
});

describe('new clusters', () => {
  it.each(['completed', 'halted'])('go a quarter of the fleet at a time after a run has %s', async (phase) => {
    const story = await onV1({ groups: { canary: ['lab'], prod: named('p', 4) }, strategy: perGroup(canaryFirst) });
    if (phase === 'halted') await story.release('v2-bad');
    await story.wait('5m');
    story.writes = [];
    for (const name of named('n', 3)) {
      story.behave(name, 'progressing');
      story.join(name, 'prod');
    }
    await story.wait('10m');
    expect(story.writes).toEqual(['n01=v1', 'n02=v1']);
    await story.wait('1h');
    expect(story.writes).toHaveLength(2);
    for (const name of named('n', 3)) story.behave(name, 'healthy');
    await story.wait('10m');
    expect(story.writes).toHaveLength(3);
  });

  it('are not held up by one that caught up long ago, and fails now', async () => {
    const story = await onV1({ groups: { canary: ['lab'], prod: named('p', 4) }, strategy: perGroup(canaryFirst) });
    await story.release('v2-bad');
    await story.wait('5m');
    story.join('first', 'prod');
    await story.wait('10m');
    story.behave('first', 'degraded');
    story.join('second', 'prod');
    await story.wait('10m');
    story.join('third', 'prod');
    await story.wait('10m');
    expect(story.fleet().third).toBe('v1');
  });
});

describe('a cluster whose labels change', () => {
  const settings = (region: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'settings', namespace: 'shop' },
    data: { region },
  });
  const target = { kind: 'ConfigMap', name: 'settings' };
  const regionOn = (story: Story, cluster: string) =>
    /"region":"([^"]*)"/.exec(JSON.stringify(story.work(cluster)?.spec))?.[1];
  const relabel = (story: Story, labels: object) =>
    story.hub.setLabels('b', { 'in-stores': 'yes', group: 'prod', ...labels });

  async function varying(spec: object, region = '${cluster.labels.region:-us}') {
    const story = new Story({ groups: { canary: ['a'], prod: ['b'] }, strategy: perGroup(canaryFirst), spec });
    await story.release('v1', { 'rollouts/web/manifests/settings.json': settings(region) });
    await story.wait('20m');
    story.writes = [];
    return story;
  }

  it.each([
    ['a variable', { substitute: true }, undefined],
    [
      'an override',
      {
        overrides: [
          {
            clusterSelector: { matchLabels: { region: 'eu' } },
            patches: [{ target, patch: { data: { region: 'eu' } } }],
          },
        ],
      },
      'us',
    ],
    [
      'a step',
      { substitute: true, manifests: undefined, steps: [{ name: 'all', manifests: ['./manifests'] }] },
      undefined,
    ],
  ])('gets what %s now gives it, although no worker was running', async (_, spec, region) => {
    const story = await varying(spec, region);
    relabel(story, { owner: 'retail' });
    await story.wait('11m');
    expect(story.writes).toEqual([]);
    relabel(story, { region: 'eu' });
    await story.wait('11m');
    expect([story.writes, regionOn(story, 'a'), regionOn(story, 'b')]).toEqual([['b=v1'], 'us', 'eu']);
    expect(story.checks().run).toBe('success');
  });

  it('is shown as behind while a window holds it, and is left alone if the label goes back', async () => {
    const story = await varying({ substitute: true });
    await story.merge(
      story.document(undefined, { substitute: true, windows: [{ kind: 'Deny', to: '2027-01-04T12:00:00' }] }),
    );
    relabel(story, { region: 'eu' });
    await story.wait('20m');
    expect(regionOn(story, 'b')).toBe('us');
    expect((await story.view(story.key)).notes.join()).toMatch(/Yet to get the stable revision.*: b\./);
    relabel(story, {});
    await story.wait('4h');
    expect([story.writes, (await story.view(story.key)).notes]).toEqual([[], []]);
  });

  it('gets a claim that changed during the run, once that has finished', async () => {
    const story = await varying({ substitute: true }, '${cluster.claims.region:-us}');
    story.behave('b=v2', 'progressing');
    await story.release('v2');
    await story.wait('1m');
    story.hub.setClaims('a', { region: 'eu' });
    await story.wait('1m');
    story.behave('b=v2', 'healthy');
    await story.wait('2m');
    expect(regionOn(story, 'a')).toBe('eu');
  });
});
