// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are cluster variables
import { describe, expect, it } from 'vitest';
import { reviewing } from '../plan/review.ts';
import { canaryFirst, deployment, perGroup, progressive, rollout } from '../support/config-files.ts';
import { EAST, having, hotfix, label, STORES, stores, WEST } from '../support/stores.ts';
import { FILES, named, type Story } from '../support/story.ts';

const SLOW = { ...canaryFirst, minSuccessTime: '30m', maxFailures: '50%' };
const GATED = perGroup(SLOW, { requireApproval: ['east'], failureStrategy: 'AbortAll' });
const CLOSED = { kind: 'Deny', from: '2027-01-01', to: '2027-12-31' };

const namesOnHub = (story: Story) =>
  new Set(story.hub.list('ManifestWork').map(({ metadata }) => metadata.labels['rollwave.dev/revision']));

/** Lists every cluster whose work is written from now on, if only its marks. */
function touched(story: Story) {
  const names = new Set<string>();
  story.hub.onWrite(({ kind, namespace }) => kind === 'ManifestWork' && names.add(namespace));
  return names;
}

describe('a fix for one store', () => {
  it('goes to that store alone, past the soaks, gates and windows of the others', async () => {
    const spec = { windows: [{ ...CLOSED, groups: ['canary', 'east'] }] };
    const story = await stores(GATED, { spec });
    const written = touched(story);
    await story.merge(story.document(GATED, { ...spec, ...hotfix('fix', 'w02') }));
    await story.wait('5s');
    expect(story.writes).toEqual(['w02=fix']);
    await story.wait('29m');
    expect([...written]).toEqual(['w02']);
    expect(story.check('run').title).toContain('(west): 0 of 1 done');

    await story.wait('3m');
    expect(story.checks()).toEqual({ config: 'success', run: 'success', 'wave 3: west': 'success' });
    expect(story.check('run').title).toBe('Rolled out to 1 cluster; 8 unchanged.');
    expect(story.writes).toEqual(['w02=fix']);
    const { stable, notes } = await story.view(story.key);
    expect([namesOnHub(story), notes]).toEqual([new Set([stable]), []]);
  });

  it('tolerates no failure in its wave, and its rollback touches no other store', async () => {
    const story = await stores(GATED);
    const written = touched(story);
    story.behave('w02=fix', 'degraded');
    await story.merge(story.document(GATED, hotfix('fix', ...WEST)));
    await story.wait('3m');
    expect((await story.view(story.key)).undone?.message).toContain(
      'tolerates none, as it is the first wave with a change',
    );
    expect([having(story, 'v1').length, [...written].sort()]).toEqual([STORES.length, WEST]);
  });

  it('leaves the later waves their tolerance, as a share of the clusters that change', async () => {
    const strategy = perGroup({ ...canaryFirst, maxFailures: '25%' });
    const groups = { canary: ['lab'], east: EAST, west: named('w', 20) };
    const outcome = async (failing: string[]) => {
      const story = await stores(strategy, { groups });
      for (const name of failing) story.behave(`${name}=fix`, 'degraded');
      await story.merge(story.document(strategy, hotfix('fix', 'e01', ...WEST)));
      await story.wait('3m');
      return (await story.run()).phase;
    };
    expect([await outcome(['w01']), await outcome(['w01', 'w02'])]).toEqual(['completed', 'halted']);
  });

  it('starts a share of the clusters that change under Progressive', async () => {
    const strategy = progressive({ ...canaryFirst, minSuccessTime: '5m', maxConcurrency: '50%' });
    const story = await stores(strategy);
    await story.merge(story.document(strategy, hotfix('fix', ...WEST)));
    await story.wait('1m');
    expect(story.writes).toEqual(['w01=fix', 'w02=fix']);
  });

  it('is healthy nowhere if its one store fails, whatever is tolerated', async () => {
    const strategy = perGroup({ maxFailures: '100%' });
    const story = await stores(strategy);
    const { stable } = await story.view(story.key);
    await story.merge(story.document(strategy, hotfix('bad', 'w02')));
    await story.wait('3m');
    expect(await story.view(story.key)).toMatchObject({ stable, run: { phase: 'halted' } });
  });

  it('waits for that store if it is offline, and for no other', async () => {
    const strategy = perGroup(canaryFirst, { offline: 'Defer' });
    const story = await stores(strategy);
    for (const name of ['e01', 'w01']) story.hub.setOffline(name);
    await story.release('v2');
    await story.wait('3m');
    for (const name of ['lab', 'e02', 'e03', 'w02']) story.hub.setOffline(name);
    story.writes = [];
    await story.merge(story.document(strategy, hotfix('fix', 'w02')));
    await story.wait('10m');
    expect((await story.run()).message).toContain("Only 0 of the wave's 1 clusters are online");
    story.hub.setOffline('w02', false);
    await story.wait('3m');
    expect([story.writes, (await story.run()).phase]).toEqual([['w02=fix'], 'completed']);
  });
});

describe('an unchanged cluster', () => {
  it('stops the run if it is a canary that is failing', async () => {
    const story = await stores(GATED);
    story.behave('lab', 'degraded');
    await story.merge(story.document(GATED, hotfix('fix', 'w02')));
    await story.wait('5m');
    expect(story.writes).toEqual([]);
    expect(story.check('run')).toMatchObject({ state: 'failure', title: expect.stringContaining('(lab)') });
  });

  it('leaves the first wave with a change strict, even if it is a canary that had to pass again', async () => {
    const strategy = perGroup({ ...canaryFirst, maxFailures: '100%' });
    const story = await stores(strategy);
    story.behave('lab', 'degraded');
    await story.merge(story.document(strategy, hotfix('bad', 'w02')));
    await story.wait('5s');
    story.behave('lab', 'healthy');
    await story.wait('3m');
    expect((await story.run()).message).toContain('first wave with a change');
  });

  it('stops the run if it begins to fail later', async () => {
    const story = await stores(GATED);
    await story.merge(story.document(GATED, hotfix('fix', 'w02')));
    await story.wait('5m');
    story.behave('lab', 'degraded');
    await story.wait('3m');
    expect(story.writes).toEqual(['w02=fix', 'w02=v1']);
  });

  it('still has its gate when its labels later bring it the change', async () => {
    const story = await stores(GATED);
    await story.merge(story.document(GATED, hotfix('fix', 'w02', 'late')));
    await story.wait('35m');
    label(story, 'e01', { store: 'late' });
    await story.wait('20m');
    expect(having(story, 'fix')).toEqual(['w02']);
    await story.comment('/rollwave approve apps/web east');
    await story.wait('1m');
    expect(having(story, 'fix')).toEqual(['e01', 'w02']);
  });

  it('does not get the change past its gate if it is relabelled in the run, or as its marks are written', async () => {
    const story = await stores(GATED);
    await story.merge(story.document(GATED, hotfix('fix', 'w02', 'late')));
    await story.wait('5m');
    label(story, 'e01', { store: 'late' });
    story.hub.deny('patch', 'ManifestWork');
    await story.wait('30m');
    label(story, 'e02', { store: 'late' });
    story.crash();
    story.hub.deny('patch', 'ManifestWork', false);
    await story.wait('20m');
    expect(story.writes).toEqual(['w02=fix']);
    await story.comment('/rollwave approve apps/web east');
    await story.wait('1m');
    expect(having(story, 'fix')).toEqual(['e01', 'e02', 'w02']);
  });

  it('is repaired if its work is edited before its marks are written', async () => {
    const story = await stores();
    await story.merge(story.document(undefined, hotfix('fix', 'w02')));
    story.hub.onWrite(({ namespace }) => namespace === 'w02' && story.hub.deny('patch', 'ManifestWork'));
    await story.wait('1m');
    story.hub.edit('ManifestWork', 'e01', 'apps.web', ({ spec }) => {
      spec.workload.manifests[0].spec.template.spec.containers[0].image = 'shop/web:edited';
    });
    story.hub.deny('patch', 'ManifestWork', false);
    await story.wait('3m');
    expect([having(story, 'edited'), namesOnHub(story).size]).toEqual([[], 1]);
  });

  it('lets a rollout that depends on it go ahead there', async () => {
    const story = await stores(GATED);
    const cart = (tag: string) => ({
      'rollouts/cart/rollout.json': rollout({ type: 'All' }, { dependsOn: ['web'] }, 'cart'),
      'rollouts/cart/manifests/cart.json': deployment(tag, 'cart'),
    });
    await story.merge({ ...story.document(GATED, hotfix('fix', 'w02')), ...cart('c1') });
    await story.wait('5m');
    expect(story.writes.filter((write) => write.endsWith('=c1'))).toHaveLength(STORES.length - 1);
    expect(story.writes).not.toContain('w02=c1');
  });
});

it('a revision that changes no cluster becomes stable without a write of any spec', async () => {
  const story = await stores(GATED);
  await story.merge(story.document(GATED, hotfix('fix', 'nobody')));
  await story.wait('5s');
  expect([story.writes, story.check('run').title]).toEqual([[], 'Rolled out to 0 clusters; 9 unchanged.']);
});

it('the plan says how many clusters change, and lists only their waves', async () => {
  const story = await reviewing({ strategy: GATED });
  label(story, 'west-1', { store: 'west-1' });
  const { summary } = story.planOf(await story.propose(story.document(GATED, hotfix('fix', 'west-1'))));
  expect(summary).toContain('a new revision, 1 of 4 clusters changes in 1 wave, at least 30m');
  expect(summary).toMatch(/\| 1: west \| 1: `west-1` \| tolerates no failure in place of the mandatory groups \|/);
  expect(summary).not.toContain('approval');
});

describe('with variables in the manifests, the clusters that change', () => {
  const annotated = (annotations: object) => {
    const web = deployment('v1');
    return { [FILES.manifest]: { ...web, metadata: { ...web.metadata, annotations } } };
  };
  const OWN = { name: '${cluster.name}', size: '${cluster.labels.size:-small}', region: 'east' };

  it.each([
    ['by an override', {}, hotfix('fix', 'w02'), ['w02']],
    ['by a new default', { size: '${cluster.labels.size:-tiny}' }, {}, ['lab']],
    ['when a value becomes a variable', { region: '${cluster.labels.group}' }, {}, ['lab', ...WEST]],
    ['by a plain value', { region: 'all' }, {}, STORES.toSorted()],
  ])('%s are the only ones that are started', async (_, edits, spec, changed) => {
    const story = await stores();
    for (const name of [...EAST, ...WEST]) label(story, name, { size: 'large' });
    await story.merge({ ...annotated(OWN), ...story.document(undefined, { substitute: true }) });
    await story.wait('3m');
    story.writes = [];
    await story.merge({
      ...annotated({ ...OWN, ...edits }),
      ...story.document(undefined, { substitute: true, ...spec }),
    });
    await story.wait('15m');
    const started = Object.entries(await story.states()).flatMap(([name, state]) =>
      state === 'succeeded' ? name : [],
    );
    expect([started.sort(), story.writes.map((write) => write.split('=')[0]).sort()]).toEqual([changed, changed]);
    expect(namesOnHub(story).size).toBe(1);
  });
});
