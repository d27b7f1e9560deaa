import { describe, expect, it } from 'vitest';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { DEFAULT_FLEET } from '../../src/sandbox/fleet.ts';
import { binding, policy, policySet, template } from '../config/policies.ts';
import { canaryFirst, perGroup, placement } from '../support/config-files.ts';
import { Story } from '../support/story.ts';

const nameOf = (work) => `${work.metadata.namespace}:${work.metadata.name.replace('apps.', '')}`;

/** The set `web`, of `first` and then `second`. What happens to a work is logged as `cluster:set.policy`. */
async function fleet(block = {}, added = {}) {
  const story = new Story({ groups: { canary: ['a'], prod: ['b', 'c'] }, strategy: {} });
  const log: string[] = [];
  const agents = new Map();
  story.hub.behaviour = (_cluster, work) => agents.get(nameOf(work)) ?? 'healthy';
  story.hub.onWrite(({ verb, kind, before, after }) => {
    if (kind !== 'ManifestWork') return;
    if (verb === 'delete') log.push(`-${nameOf(before)}`);
    else if (before?.metadata.generation !== after?.metadata.generation) log.push(nameOf(after));
  });
  const rolloutStrategy = perGroup({ ...canaryFirst, progressDeadline: '5m', ...block }, added);
  const set = (name, policies, spec = {}) => ({
    ...policySet(name, policies, { orderPolicies: true, rolloutStrategy, ...spec }),
    ...binding(name),
  });
  const answer = (work, behaviour) => {
    agents.set(work, behaviour);
    story.hub.reevaluate();
  };
  const start = (files = {}) =>
    story.merge({
      'rollouts/placement.json': placement(['canary', 'prod']),
      ...policy('first'),
      ...policy('second'),
      ...set('web', ['first', 'second']),
      ...files,
    });
  return { story, log, set, answer, start };
}

const on = (log, cluster) => log.filter((entry) => entry.includes(`${cluster}:`));

describe('a policy set', () => {
  it('reaches each cluster policy by policy, and the next wave only when the canary is Compliant with all', async () => {
    const { story, log, answer, start } = await fleet();
    answer('a:web.first', 'progressing');
    answer('a:web.second', 'progressing');
    await start();
    await story.wait('1m');
    expect(log).toEqual(['a:web.first']);
    answer('a:web.first', 'healthy');
    await story.wait('1m');
    expect(log).toEqual(['a:web.first', 'a:web.second']);
    answer('a:web.second', 'healthy');
    await story.wait('2m');
    expect(on(log, 'c')).toEqual(['c:web.first', 'c:web.second']);
    expect(story.checks()).toMatchObject({ run: 'success' });
  });

  it('halts at a NonCompliant canary, and names the policy', async () => {
    const { story, log, answer, start } = await fleet();
    answer('a:web.first', 'degraded');
    await start();
    await story.wait('3m');
    expect(log).toEqual(['a:web.first']);
    expect(story.checks()).toMatchObject({ run: 'failure' });
    expect((await story.run()).waves[0].clusters[0].reason).toContain('open-cluster-management-policies/first');
  });

  it('is Failed at the end although maxFailures let it go on', async () => {
    const { story, answer, start } = await fleet({ maxFailures: 1 });
    answer('b:web.second', 'degraded');
    await start();
    await story.wait('10m');
    expect(await story.states()).toMatchObject({ a: 'succeeded', c: 'succeeded' });
    expect((await story.run()).status).toBe('Failed');
  });

  it('times out on a cluster that never evaluates a policy', async () => {
    const { story, log, answer, start } = await fleet();
    answer('a:web.second', 'progressing');
    await start();
    await story.wait('4m');
    expect(story.checks()).toMatchObject({ run: 'in_progress' });
    await story.wait('3m');
    expect((await story.states()).a).toBe('timedOut');
    expect(log).toEqual(['a:web.first', 'a:web.second']);
  });

  it('goes on after a crash between two policies, and writes each once', async () => {
    const { story, log, answer, start } = await fleet();
    answer('a:web.first', 'progressing');
    await start();
    await story.wait('20s');
    expect(log).toEqual(['a:web.first']);
    story.crash();
    answer('a:web.first', 'healthy');
    await story.wait('4m');
    expect(log.toSorted()).toEqual(['a', 'b', 'c'].flatMap((name) => [`${name}:web.first`, `${name}:web.second`]));
    expect(story.checks()).toMatchObject({ run: 'success' });
  });

  it('keeps a policy that moves to another set until that has it on the cluster', async () => {
    const { story, log, set, answer, start } = await fleet();
    await start();
    await story.wait('3m');
    log.length = 0;
    answer('a:zone.second', 'progressing');
    await story.merge({ ...set('web', ['first']), ...set('zone', ['second']) });
    await story.wait('1m');
    expect(log).toEqual(['a:zone.second']);
    answer('a:zone.second', 'healthy');
    await story.wait('5m');
    for (const name of ['a', 'b', 'c']) expect(on(log, name)).toEqual([`${name}:zone.second`, `-${name}:web.second`]);
  });

  it.each([
    ['is refused', ['third', 'second', 'typo'], []],
    ['is rolled back', ['third', 'second'], [{ kind: 'ownership' }]],
  ])('keeps a policy when the set that takes it over %s', async (_, policies, holds) => {
    const { story, log, set, answer, start } = await fleet({}, { failureStrategy: 'AbortAll' });
    const unordered = { orderPolicies: false };
    await start({ ...policy('third'), ...set('web', ['first', 'second'], unordered), ...set('alpha', ['third']) });
    await story.wait('3m');
    answer('b:alpha.second', 'degraded');
    await story.merge(set('alpha', policies));
    await story.wait('30m');
    expect(log.filter((entry) => entry.endsWith('web.second'))).toEqual(
      ['a', 'b', 'c'].map((name) => `${name}:web.second`),
    );
    expect((await story.run()).waves[0].holds).toMatchObject(holds);
  });

  it('keeps a policy from a set that is rolled back, also after a lost table is recovered', async () => {
    const { story, log, set, answer, start } = await fleet({}, { failureStrategy: 'AbortAll' });
    const web = set('web', ['first', 'second'], { orderPolicies: false });
    await start({ ...policy('third'), ...web, ...set('alpha', ['third']) });
    await story.wait('3m');
    story.restoreTable([]);
    await story.recoverTable();
    await story.wait('3m');
    answer('b:alpha.second', 'degraded');
    await story.merge(set('alpha', ['third', 'second']));
    await story.wait('30m');
    expect(log).toContain('b:alpha.second');
    expect(log.filter((entry) => /^-.*web\.second$/.test(entry))).toEqual([]);
  });

  it('shares a policy from the middle of its order with another set', async () => {
    const { story, log, set, start } = await fleet();
    const alpha = set('alpha', ['second', 'fourth'], { orderPolicies: false });
    await start({ ...policy('third'), ...policy('fourth'), ...set('web', ['first', 'second', 'third']), ...alpha });
    await story.wait('5m');
    expect(on(log, 'c')).toEqual(['c:web.first', 'c:web.second', 'c:web.third', 'c:alpha.fourth']);
  });

  it('is refused if another set gives the same clusters a different template of that name', async () => {
    const { story, log, set, start } = await fleet();
    await start();
    await story.wait('3m');
    log.length = 0;
    const twin = policy('twin', { 'policy-templates': [template('second', { severity: 'critical' })] });
    await story.merge({ ...twin, ...set('zone', ['twin']) });
    await story.wait('5m');
    expect(log).toEqual([]);
    expect((await story.store.readIndex()).index.result.problems).toMatchObject([
      { rollout: 'apps/zone', cause: expect.stringMatching(/apps\/web also gives ConfigurationPolicy/) },
    ]);
  });

  it('deletes nothing unasked when it is renamed', async () => {
    const { story, log, set, start } = await fleet();
    await start();
    await story.wait('3m');
    const gone = Object.fromEntries(Object.keys(set('web', [])).map((file) => [file, null]));
    await story.merge({ ...gone, ...set('zone', ['first', 'second']) });
    await story.wait('10m');
    expect(log).toContain('c:zone.second');
    expect(log.filter((entry) => entry.startsWith('-'))).toEqual([]);
  });

  it('of the example reaches the whole simulated fleet', async () => {
    const story = new Story({ groups: {}, strategy: {} });
    for (const { name, labels } of DEFAULT_FLEET.managed) story.hub.addCluster(name, labels);
    await story.merge(await exampleFiles('policy-set'));
    await story.wait('2m');
    expect((await story.view('governance/baseline')).run?.status).toBe('Succeeded');
    expect(story.hub.list('ManifestWork')).toHaveLength(90);
  });
});
