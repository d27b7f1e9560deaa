import { describe, expect, it } from 'vitest';
import { reviewing } from '../plan/review.ts';
import { deployment, perGroup, placement, rollout } from '../support/config-files.ts';
import { Owners, owner, search, web } from '../support/owners.ts';
import { onV1, Story } from '../support/story.ts';

const groups = { first: ['a', 'b', 'c'], second: ['d'] };
const tolerant = (added: object = {}) => perGroup({ progressDeadline: '5m', maxFailures: 1 }, added);

describe('a cluster on which a dependency cannot pass', () => {
  const database = (tag: string, spec: object = {}) => ({
    'rollouts/database/rollout.json': rollout(
      perGroup({ maxFailures: '100%', progressDeadline: '1m' }),
      spec,
      'database',
    ),
    'rollouts/database/manifests/deployment.json': deployment(tag, 'database'),
  });
  async function dependent(strategy: object = tolerant()) {
    const story = new Story({ groups, strategy, spec: { dependsOn: ['database'] } });
    await story.release('v1', database('db1'));
    await story.wait('3m');
    story.writes = [];
    return story;
  }

  it('times out if it is offline, unwritten, and catches up when it returns', async () => {
    const story = await dependent();
    story.hub.setOffline('b');
    await story.release('v2');
    await story.wait('4m');
    expect(story.writes).toEqual(['a=v2', 'c=v2']);
    await story.wait('2m');
    expect([story.writes, story.checks().run]).toEqual([['a=v2', 'c=v2', 'd=v2'], 'failure']);
    expect((await story.run()).waves[0].clusters[0]).toMatchObject({
      name: 'b',
      state: 'timedOut',
      reason: expect.stringMatching(/apps\/database cannot pass.*offline/),
    });
    story.hub.setOffline('b', false);
    await story.wait('7m');
    expect([story.writes.at(-1), story.checks().run]).toEqual(['b=v2', 'success']);
  });

  it('is deferred under Defer', async () => {
    const story = await dependent(tolerant({ offline: 'Defer' }));
    story.hub.setOffline('b');
    await story.release('v2');
    await story.wait('1m');
    expect([(await story.states()).b, story.checks().run]).toEqual(['deferred', 'success']);
  });

  it('breaches a wave that tolerates nothing if the dependency has failed there', async () => {
    const story = await dependent(perGroup({ progressDeadline: '5m' }));
    story.behave('b=db2', 'degraded');
    await story.release('v2', database('db2'));
    await story.wait('10m');
    expect((await story.run()).message).toMatch(
      /b: Its dependency apps\/database cannot pass, because it has failed there/,
    );
    expect(story.writes.filter((write) => write.endsWith('=v2'))).toEqual(['a=v2', 'c=v2']);
  });

  it('has no deadline before its turn, nor while the dependency only waits for approval', async () => {
    const story = await dependent(tolerant({ requireApproval: ['second'] }));
    await story.comment('/rollwave approve apps/web');
    await story.wait('1m');
    story.hub.setOffline('d');
    const gated = {
      placementRefs: [{ name: 'stores', rolloutStrategy: perGroup({}, { requireApproval: ['first'] }) }],
    };
    await story.release('v2', database('db2', gated));
    await story.wait('2h');
    expect(new Set(Object.values(await story.states()))).toEqual(new Set(['waiting']));
  });

  it('is reported by the plan and the check if the two share no cluster, and the run ends', async () => {
    const elsewhere = {
      'rollouts/labs.json': placement([], { name: 'labs' }),
      ...database('db1', { placementRefs: [{ name: 'labs' }] }),
    };
    const story = await reviewing({ groups, strategy: tolerant() }, elsewhere);
    story.hub.addCluster('lab', { 'in-labs': 'yes' });
    await story.wait('3m');
    const files = story.document(undefined, { dependsOn: ['database'] });
    expect(story.planOf(await story.propose(files)).summary).toMatch(/UnmetDependency.*can never be met here/);
    await story.release('v2', files);
    await story.wait('1m');
    expect(story.check('wave 1: first').summary).toMatch(/can never be met here/);
    await story.wait('5m');
    expect([(await story.run()).phase, story.writes]).toEqual(['halted', ['lab=db1']]);
  });
});

describe('a write that gets a 500', () => {
  async function erring(errs: (path: string, method: string) => boolean, message = 'failed calling webhook') {
    const story = await onV1({ groups, strategy: perGroup({ progressDeadline: '20s', maxFailures: 1 }) });
    const { transport } = story.hub;
    const send = transport.request.bind(transport);
    const fault = { on: true };
    transport.request = async (request) =>
      fault.on && request.method !== 'GET' && errs(request.path, request.method)
        ? { status: 500, headers: {}, body: JSON.stringify({ message }) }
        : send(request);
    await story.release('v2');
    return { story, fault };
  }

  it('fails its cluster at the deadline while the hub takes the others, and the run goes on', async () => {
    const { story, fault } = await erring((path) => path.includes('/namespaces/b/'));
    await story.wait('25s');
    expect(story.writes).toEqual(['a=v2', 'c=v2', 'd=v2']);
    expect((await story.run()).waves[0].clusters[0]).toMatchObject({
      name: 'b',
      state: 'failed',
      reason: expect.stringMatching(/takes other clusters' writes.*500/),
    });
    fault.on = false;
    await story.wait('6m');
    expect(story.fleet().b).toBe('v2');
    expect(
      story.hub
        .list('ManifestWork')
        .map(({ metadata }) => JSON.stringify(metadata))
        .join(),
    ).not.toContain('trial');
  });

  it('does not keep a rollback from ending, nor the fix from starting', async () => {
    const { story } = await erring((path) => path.includes('/namespaces/b/'));
    await story.wait('5s');
    await story.comment('/rollwave abort');
    await story.release('v3');
    await story.wait('2m');
    expect(story.writes.filter((write) => write.startsWith('a='))).toEqual(['a=v2', 'a=v1', 'a=v3']);
  });

  it.each([
    ['every write', () => true, undefined],
    ['every update', (_: string, method: string) => method === 'PATCH', undefined],
    [
      'every write that reaches its storage',
      (path: string) => !path.includes('dryRun'),
      'etcdserver: mvcc: database space exceeded',
    ],
  ])('costs no deadline when the hub errs on %s', async (_, errs, message) => {
    const { story, fault } = await erring(errs, message);
    await story.wait('10m');
    expect(await story.states()).toEqual({ a: 'progressing', b: 'progressing', c: 'progressing', d: 'waiting' });
    fault.on = false;
    await story.wait('2m');
    expect(story.checks().run).toBe('success');
  });
});

it('a cluster times out behind a dependency that has passed there, and is now stuck progressing', async () => {
  const story = await Owners.with({ ...owner('web', [web]), ...owner('shop', [search], { dependsOn: ['web'] }) });
  story.behave('p1=v1', 'progressing');
  await story.merge(owner('shop', [deployment('s2', 'search')], { dependsOn: ['web'] }));
  await story.wait('6h');
  expect((await story.view('apps/shop')).run?.phase).toBe('completed');
  expect((await story.view('apps/shop')).undone?.message).toMatch(
    /p1: Its dependency apps\/web cannot pass, because it is not healthy there/,
  );
});
