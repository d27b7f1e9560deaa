import { describe, expect, it } from 'vitest';
import { Review } from '../plan/review.ts';
import { deployment, perGroup, placement, rollout, tagOf } from '../support/config-files.ts';
import { workers } from '../support/stores.ts';

const SOAK = perGroup({ minSuccessTime: '10m' }, { failureStrategy: 'AbortAll' });
const GATED = perGroup({}, { requireApproval: ['prod'] });
const PROD = 'apps/web';

/** The files of a rollout that delivers an app's shared manifests to one environment. */
function environment(name: string, where: string, spec: object = {}, strategy: object = SOAK, app = 'web') {
  const own = { manifests: [`./${app}`], placementRefs: [{ name: where, rolloutStrategy: strategy }], ...spec };
  return { [`rollouts/${name}.json`]: rollout(strategy, own, name) };
}
const staging = (spec: object = {}) => environment('web-staging', 'staging', spec);
const prod = (spec: object = {}, strategy: object = GATED) =>
  environment('web', 'stores', { promoteFrom: 'web-staging', ...spec }, strategy);
const image = (tag: string, app = 'web') => ({ [`rollouts/${app}/deployment.json`]: deployment(tag, app) });

class Environments extends Review {
  static async with(files: object) {
    const story = new Environments({ groups: { prod: ['p1', 'p2'] }, strategy: {} });
    for (const name of ['staging', 'test']) story.hub.addCluster(name, { [`in-${name}`]: 'yes' });
    const placements = [placement(['prod']), placement([], { name: 'staging' }), placement([], { name: 'test' })];
    const list = { apiVersion: 'v1', kind: 'List', items: placements };
    await story.merge({ 'rollouts/placements.json': list, ...image('v1'), ...files });
    return story;
  }

  static async onV1(files: object = prod()) {
    const story = await Environments.with({ ...staging(), ...files });
    await story.wait('13m');
    await story.comment(`/rollwave approve ${PROD}`);
    await story.wait('13m');
    story.writes = [];
    return story;
  }

  /** What the production rollout has on its clusters. */
  production(name = 'web') {
    return [
      ...new Set(['p1', 'p2'].map((cluster) => tagOf(this.hub.get('ManifestWork', cluster, `apps.${name}`)))),
    ].join();
  }

  checkOf({ commit }: { commit: string }, name: string) {
    return this.github.latestChecks(commit).find((check) => check.name === `rollwave / ${name}`);
  }
}

describe('promotion', () => {
  it('waits for staging, says so, and links to the run that proved the commit', async () => {
    const story = await Environments.with({ ...staging(), ...prod({}, perGroup()) });
    const first = { commit: (await story.store.readIndex()).index.commit };
    await story.wait('5m');
    expect(story.fleet()).toEqual({ staging: 'v1' });
    expect(story.checkOf(first, `${PROD} / promotion`)).toMatchObject({
      state: 'queued',
      title: `Waiting until commit ${first.commit.slice(0, 7)} has passed in apps/web-staging. Its run 1 is trying it.`,
    });
    story.github.repoUrl = 'https://github.com/example/fleet';
    await story.wait('7m');
    expect(story.production()).toBe('v1');
    expect(story.checkOf(first, `${PROD} / promotion`)?.state).toBe('neutral');
    expect(story.checkOf(first, PROD)?.summary).toMatch(
      new RegExp(`proven by \\[run 1 of .*\\]\\(https://github.com/example/fleet/commit/${first.commit}/checks\\)`),
    );
  });

  it('ships v2 on its approval while staging tries v3', async () => {
    const story = await Environments.onV1();
    const v2 = await story.merge(image('v2'));
    await story.wait('12m');
    await story.merge(image('v3'));
    await story.wait('2m');
    await story.comment(`/rollwave approve ${PROD}`, { on: v2 });
    await story.wait('1m');
    expect(story.fleet()).toEqual({ staging: 'v3', p1: 'v2', p2: 'v2' });
    await story.wait('10m');
    expect([story.production(), (await story.view(PROD)).gates]).toMatchObject(['v2', [{ group: 'prod' }]]);
  });

  it('keeps a revision that waits for its proof while others are merged and pruned', async () => {
    const queue = staging({
      onNewRevision: 'Queue',
      placementRefs: [{ name: 'staging', rolloutStrategy: perGroup({ minSuccessTime: '1h' }) }],
    });
    const story = await Environments.onV1(prod({}, perGroup()));
    await story.merge({ ...queue, ...image('v2') });
    await story.wait('1m');
    await story.merge(image('v3'));
    await story.wait('20m');
    story.advance(PROD);
    await story.wait('45m');
    expect(story.fleet()).toEqual({ staging: 'v3', p1: 'v2', p2: 'v2' });
  });

  it('never runs what failed in staging, not even when expedited, and needs no worker while it waits', async () => {
    const story = await Environments.onV1(prod({}, perGroup()));
    const bad = await story.merge(image('bad'));
    await story.wait('20m');
    await story.comment(`/rollwave expedite ${PROD} Hurry`);
    await story.wait('30m');
    expect(story.checkOf(bad, `${PROD} / promotion`)?.title).toContain('Its run 2 was stopped');
    const before = workers(story);
    await story.wait('3h');
    expect([story.production(), workers(story) - before]).toEqual(['v1', 0]);
    await story.merge(image('v3'));
    await story.wait('13m');
    expect(story.writes.filter((write) => write.startsWith('p1'))).toEqual(['p1=v3']);
    expect(story.checkOf(bad, `${PROD} / promotion`)?.state).toBe('neutral');
  });

  it('is not proven by a commit at which staging is refused', async () => {
    const story = await Environments.onV1(prod({}, perGroup()));
    const broken = await story.merge({ ...staging({ typo: true }), ...image('v2') });
    await story.wait('30m');
    expect([story.production(), story.checkOf(broken, `${PROD} / promotion`)?.title]).toEqual([
      'v1',
      expect.stringContaining('have a problem'),
    ]);
    await story.merge(staging());
    await story.wait('13m');
    expect(story.production()).toBe('v2');
  });

  it('returns to its own stable without a proof, and then never goes back to the older commit', async () => {
    const story = await Environments.onV1();
    await story.merge(image('v2'));
    await story.wait('1m');
    await story.merge({ ...staging({ typo: true }), ...image('v1') });
    await story.wait('30m');
    expect(await story.view(PROD)).toMatchObject({ gates: [], notices: [], run: { number: 1 } });
    expect(story.fleet()).toEqual({ staging: 'v2', p1: 'v1', p2: 'v1' });
  });

  it('takes every field but the workload from the head', async () => {
    const story = await Environments.onV1(prod({}, perGroup()));
    await story.merge(image('v2'));
    await story.wait('5m');
    await story.merge(prod({ pins: [{ clusters: ['p2'], reason: 'Stocktaking' }] }, perGroup()));
    await story.wait('8m');
    expect(story.fleet()).toMatchObject({ p1: 'v2', p2: 'v1' });
  });

  it('needs an approval to be removed', async () => {
    const story = await Environments.onV1(prod({}, perGroup()));
    await story.merge({ ...prod({ promoteFrom: undefined }, perGroup()), ...image('bad') });
    await story.wait('10m');
    expect([story.production(), (await story.view(PROD)).gates]).toMatchObject(['v1', [{ kind: 'weakenedGate' }]]);
  });

  it('is not got round by a new name', async () => {
    const story = await Environments.onV1(prod({}, perGroup()));
    await story.merge(image('bad'));
    await story.wait('5m');
    await story.merge({ 'rollouts/web.json': null, ...environment('shop', 'stores', {}, perGroup()) });
    await story.wait('10m');
    expect(story.writes.filter((write) => write.startsWith('p'))).toEqual([]);
    expect((await story.view('apps/shop')).gates).toMatchObject([{ id: 'unproven-release' }]);
  });

  it('goes along a chain, with every dispatch and webhook lost and workers crashing', async () => {
    const files = {
      ...environment('web-test', 'test'),
      ...staging({ promoteFrom: 'web-test' }),
      ...prod({}, perGroup()),
    };
    const story = await Environments.with(files);
    await story.wait('30m');
    Object.assign(story.faults, { loseDispatches: true, loseWebhooks: true });
    story.hub.onWrite(() => void story.clock.sleep(600_050).then(() => story.crash()));
    story.writes = [];
    await story.merge(image('v2'));
    await story.wait('35m');
    expect(story.writes).toEqual(['test=v2', 'staging=v2', 'p1=v2', 'p2=v2']);
  });

  it('does not ship an unproven head after the table was lost', async () => {
    const story = await Environments.onV1(prod({}, perGroup()));
    const bad = await story.merge(image('bad'));
    await story.wait('5m');
    story.restoreTable([]);
    await story.wait('2m');
    await story.recoverTable();
    await story.wait('2m');
    await story.comment(`/rollwave retry ${PROD}`, { on: bad });
    await story.wait('10m');
    expect([story.writes, (await story.view(PROD)).run?.message]).toEqual([
      [],
      expect.stringContaining('has passed in apps/web-staging'),
    ]);
    await story.merge(image('v3'));
    await story.wait('13m');
    expect(story.production()).toBe('v3');
  });
});

describe('a dependency that is promoted', () => {
  const db = (soak: string) => ({
    ...environment('db-staging', 'test', {}, perGroup({ minSuccessTime: soak }), 'db'),
    ...environment('db', 'stores', { promoteFrom: 'db-staging' }, perGroup(), 'db'),
  });
  const both = () =>
    Environments.onV1({ ...db('0s'), ...image('d1', 'db'), ...prod({ dependsOn: ['db'] }, perGroup()) });

  it('goes first when one merge changes both, although its proof comes later', async () => {
    const story = await both();
    await story.merge({ ...db('30m'), ...image('d2', 'db'), ...image('v2') });
    await story.wait('40m');
    expect(story.writes.filter((write) => write.startsWith('p1'))).toEqual(['p1=d2', 'p1=v2']);
  });

  it('is not waited for over a later commit that has no proof', async () => {
    const story = await both();
    await story.merge(image('v2'));
    await story.wait('1m');
    await story.merge(image('bad', 'db'));
    await story.wait('15m');
    expect([story.production(), story.production('db')]).toEqual(['v2', 'd1']);
  });
});

it('the plan says whether staging tries the change', async () => {
  const story = await Environments.onV1();
  const text = async (files: Record<string, object>) =>
    story.planOf(await story.propose(files)).summary.replaceAll('\\', '');
  expect(await text(image('v2'))).toContain('It starts once this commit has passed in apps/web-staging.');
  expect(await text(prod({ targetNamespace: 'shop', createNamespace: true }))).toContain('is not tried there');
  expect(await text(prod({ promoteFrom: undefined }))).toMatch(/WeakenedGate.*no longer waits for commits to pass in/);
});

it.each([undefined, 'web-staging'])(
  'an adopted rollout gets the safe defaults (promoteFrom: %s)',
  async (promoteFrom) => {
    const story = await Environments.with(staging());
    const labels = { 'work.open-cluster-management.io/manifestworkreplicaset': 'apps.web' };
    for (const namespace of ['p1', 'p2']) {
      const spec = { workload: { manifests: [deployment('v1')] } };
      story.hub.create({ kind: 'ManifestWork', metadata: { namespace, name: 'web-x7k2p', labels }, spec });
    }
    await story.merge(prod({ promoteFrom }, perGroup()));
    await story.wait('15m');
    await story.comment(`/rollwave approve ${PROD}`);
    await story.wait('15m');
    for (const cluster of ['p1', 'p2']) story.hub.delete('ManifestWork', cluster, 'web-x7k2p');
    await story.wait('1h');
    const { gates, notices } = await story.view(PROD);
    expect([gates.map(({ kind }) => kind), notices.map(({ reason }) => reason)]).toEqual([['upgrade'], []]);
  },
);

it('no revert is offered for a failed commit while a later one waits to be promoted', async () => {
  const story = await Environments.onV1(prod({ revertPullRequest: true }, { ...GATED, failureStrategy: 'AbortAll' }));
  story.behave('p1=v2', 'degraded');
  const v2 = await story.merge(image('v2'));
  await story.wait('13m');
  await story.merge(image('v3'));
  await story.wait('1m');
  await story.comment(`/rollwave approve ${PROD}`, { on: v2 });
  await story.wait('5m');
  expect([(await story.view(PROD)).run.kind, story.github.restores]).toEqual(['rollback', []]);
});

it('the plan and the ended check suggest promoteFrom when one merge adds a dependsOn that cannot be met', async () => {
  const story = await Environments.with({ 'rollouts/placements.json': null });
  const pull = await story.propose({
    'rollouts/stores.json': placement(['prod']),
    'rollouts/staging.json': placement([], { name: 'staging' }),
    ...staging(),
    ...environment('web', 'stores', { dependsOn: ['web-staging'] }, perGroup({ progressDeadline: '1m' })),
  });
  expect(story.planOf(pull).summary).toContain('promoteFrom');
  const { commit } = await story.land(pull);
  await story.wait('5m');
  expect(
    story.github
      .latestChecks(commit)
      .map(({ summary }) => summary)
      .join(),
  ).toContain('promoteFrom');
});

it('a file of staging that cannot be read does not make it unknown to production', async () => {
  const story = await Environments.onV1();
  await story.merge({ 'rollouts/web-staging.json': '{ "kind": ' });
  await story.wait('1m');
  const { problems } = (await story.store.readIndex()).index.result;
  expect(problems.map(({ file }) => file)).toEqual(['rollouts/web-staging.json']);
});
