import { describe, expect, it } from 'vitest';
import { namespace, UpgradeStory } from '../support/upgrade-story.ts';

const by = (matchLabels: Record<string, string>) => ({
  name: Object.values(matchLabels).join(),
  clusterSelector: { matchLabels },
});
const [PROD, STAGE, TRIAL] = [by({ env: 'prod' }), by({ env: 'stage' }), by({ track: 'trial' })];
const SPARE_TRIAL = { ...TRIAL, doNotDeploy: true };
const SLOWLY = { rolloutStrategy: { rollingUpdate: { rolloutDelay: '2m' } } };

const group = (name: string, className: string, targets: object[], spec: object = {}) => ({
  [`rollouts/${name}.json`]: {
    apiVersion: 'rollwave.dev/v1alpha1',
    kind: 'ClusterUpgradeGroup',
    metadata: { name, namespace },
    spec: { className, targets, ...spec },
  },
});
const without = (name: string) => ({ [`rollouts/${name}.json`]: null });

class Rivals extends UpgradeStory {
  label(cluster: string, labels: Record<string, string>) {
    this.add(cluster, { labels });
  }

  movesOf(cluster: string) {
    return this.writes.flatMap((write) => (write.startsWith(`${cluster}=`) ? write.split('=')[1] : []));
  }

  async runOf(name: string) {
    return (await this.view(`${namespace}/${name}`)).run;
  }

  async reasonIn(name: string, cluster: string) {
    const clusters = (await this.runOf(name))?.waves.flatMap((wave) => wave.clusters);
    return clusters?.find((each) => each.name === cluster)?.reason;
  }

  configCheck({ commit }: { commit: string }) {
    return JSON.stringify(this.github.latestChecks(commit).find(({ name }) => name.endsWith('config')));
  }
}

/** `prod-3` is also on the trial track, which Git cannot show. */
function withSharedCluster() {
  const story = new Rivals();
  story.label('prod-3', { env: 'prod', track: 'trial' });
  return story;
}

describe('two groups whose targets clash in Git', () => {
  it('are both refused when one merge adds them', async () => {
    const story = new Rivals();
    const merge = await story.merge({ ...group('main', 'v2', [PROD]), ...group('trial', 'v3', [STAGE, PROD]) });
    await story.wait('5m');
    expect(story.writes).toEqual([]);
    expect(story.configCheck(merge)).toMatch(/shares clusters with target prod of apps\/trial.*class v3, not v2/);
  });

  it('have only the one refused that brought the clash, and the other goes on', async () => {
    const story = new Rivals();
    await story.merge(group('main', 'v2', [PROD], SLOWLY));
    await story.wait('10s');
    const merge = await story.merge(group('trial', 'v3', [PROD]));
    await story.wait('10m');
    expect(story.writes).toEqual(['prod-1=v2', 'prod-2=v2', 'prod-3=v2']);
    expect(story.configCheck(merge)).toMatch(/of apps\/main/);
    expect(story.configCheck(merge)).not.toMatch(/of apps\/trial/);
  });
});

describe('a cluster that two groups select', () => {
  it('is moved by neither, names the other group in each, and goes on once one lets go', async () => {
    const story = withSharedCluster();
    const hurried = { rolloutStrategy: { progressDeadline: '5m' } };
    await story.merge({ ...group('main', 'v2', [PROD], hurried), ...group('trial', 'v3', [TRIAL], hurried) });
    await story.wait('15m');
    expect(story.writes).toEqual(['prod-1=v2', 'prod-2=v2']);
    expect(await story.reasonIn('main', 'prod-3')).toMatch(/apps\/trial also selects .* the class v3/);
    expect(await story.reasonIn('trial', 'prod-3')).toMatch(/apps\/main also selects .* the class v2/);

    await story.merge(group('main', 'v2', [SPARE_TRIAL, PROD]));
    await story.wait('5m');
    expect(story.movesOf('prod-3')).toEqual(['v3']);
    expect([(await story.runOf('main'))?.status, (await story.runOf('trial'))?.status]).toEqual([
      'Succeeded',
      'Succeeded',
    ]);
  });

  it('keeps its class when a label makes it contested later, also through a new class and a return to the old', async () => {
    const story = new Rivals();
    story.label('stage-1', { track: 'trial' });
    await story.merge({ ...group('main', 'v2', [PROD]), ...group('trial', 'v3', [TRIAL]) });
    await story.wait('3m');
    story.label('prod-3', { env: 'prod', track: 'trial' });
    await story.wait('15m');
    expect(await story.reasonIn('trial', 'prod-3')).toContain('apps/main');
    for (const className of ['v1', 'v2']) {
      await story.merge(group('main', className, [PROD]));
      await story.wait('10m');
    }
    expect([story.movesOf('prod-1'), story.movesOf('prod-3')]).toEqual([['v2', 'v1', 'v2'], ['v2']]);
  });

  it('does not get a move that was begun before the contest, and that the hub takes only now', async () => {
    const story = new Rivals();
    story.hub.deny('patch', 'Cluster');
    await story.merge({ ...group('main', 'v2', [PROD]), ...group('trial', 'v3', [TRIAL]) });
    await story.wait('2m');
    story.label('prod-1', { env: 'prod', track: 'trial' });
    await story.wait('2m');
    story.hub.deny('patch', 'Cluster', false);
    await story.wait('10m');
    expect(story.writes).toEqual(['prod-2=v2', 'prod-3=v2']);
    expect(await story.reasonIn('main', 'prod-1')).toContain('apps/trial');
  });

  it('is moved once, with nobody asked, when both want the same class', async () => {
    const story = new Rivals();
    await story.merge({ ...group('main', 'v2', [STAGE, PROD], SLOWLY), ...group('trial', 'v2', [PROD]) });
    await story.wait('10m');
    expect(story.writes.toSorted()).toEqual(['prod-1=v2', 'prod-2=v2', 'prod-3=v2', 'stage-1=v2', 'stage-2=v2']);
    for (const name of ['main', 'trial']) {
      const { run, events } = await story.view(`${namespace}/${name}`);
      expect([run?.status, events.filter(({ type }) => type === 'approvalNeeded')]).toEqual(['Succeeded', []]);
    }
  });

  it('is not moved back by a run that its queued successor has yet to replace', async () => {
    const story = withSharedCluster();
    const queued = { ...SLOWLY, onNewRevision: 'Queue' };
    await story.merge(group('main', 'v2', [PROD], queued));
    await story.wait('10s');
    await story.merge({ ...group('main', 'v3', [PROD], queued), ...group('trial', 'v3', [TRIAL]) });
    await story.wait('20m');
    expect(story.movesOf('prod-3')).toEqual(['v3']);
    expect(await story.runOf('main')).toMatchObject({ number: 2, status: 'Succeeded' });
  });
});

describe('a cluster is handed to another group', () => {
  const onV2 = async (files: object = {}) => {
    const story = withSharedCluster();
    await story.merge({ ...group('main', 'v2', [PROD]), ...files });
    await story.wait('3m');
    return story;
  };

  it.each([
    ['a rename', { ...without('main'), ...group('trial', 'v3', [PROD]) }],
    ['a changed selector', { ...group('main', 'v2', [SPARE_TRIAL, PROD]), ...group('trial', 'v3', [TRIAL]) }],
  ])('by %s', async (_, files) => {
    const story = await onV2();
    await story.merge(files);
    await story.wait('20m');
    expect([story.movesOf('prod-3'), (await story.runOf('trial'))?.status]).toEqual([['v2', 'v3'], 'Succeeded']);
  });

  it('by removing the group that held it', async () => {
    const story = await onV2();
    await story.merge(group('trial', 'v3', [TRIAL]));
    await story.wait('10m');
    expect(story.movesOf('prod-3')).toEqual(['v2']);
    await story.merge(without('main'));
    await story.wait('5m');
    expect([story.movesOf('prod-3'), (await story.runOf('trial'))?.status]).toEqual([['v2', 'v3'], 'Succeeded']);
  });

  it('by its labels, and back', async () => {
    const story = new Rivals();
    await story.merge({ ...group('main', 'v2', [PROD]), ...group('trial', 'v3', [STAGE]) });
    for (const env of ['prod', 'stage', 'prod']) {
      story.label('prod-3', { env });
      await story.wait('20m');
    }
    expect(story.movesOf('prod-3')).toEqual(['v2', 'v3', 'v2']);
  });

  it('while the giver, which is removed, still has its run to finish', async () => {
    const story = withSharedCluster();
    await story.merge(group('main', 'v2', [PROD], { ...SLOWLY, onNewRevision: 'Queue' }));
    await story.wait('10s');
    await story.merge({ ...without('main'), ...group('trial', 'v3', [TRIAL]) });
    await story.wait('20m');
    expect(story.movesOf('prod-3')).toEqual(['v3']);
    expect(await story.runOf('main')).toMatchObject({ kind: 'withdrawal', phase: 'completed' });
  });

  it("while the giver's new targets wait for an approver", async () => {
    const story = withSharedCluster();
    const gated = { rolloutStrategy: { ...SLOWLY.rolloutStrategy, requireApproval: ['stage'] } };
    await story.merge(group('main', 'v2', [PROD, STAGE], gated));
    await story.wait('10s');
    const narrowed = [{ name: 'prod', clusterName: 'prod-1' }, SPARE_TRIAL, STAGE];
    await story.merge({ ...group('main', 'v2', narrowed, gated), ...group('trial', 'v3', [TRIAL]) });
    await story.wait('20m');
    expect(story.movesOf('prod-3')).toEqual(['v3']);
    expect(await story.reasonIn('main', 'prod-3')).toContain(
      'no longer gives this cluster to apps/main, but to apps/trial',
    );
  });

  it("while the giver's worker has not heard of the merge", async () => {
    const story = withSharedCluster();
    story.tuning.inboxPollMs = 50_000;
    await story.merge(group('main', 'v2', [PROD], { rolloutStrategy: { rollingUpdate: { rolloutDelay: '15s' } } }));
    await story.wait('5s');
    await story.merge({ ...without('main'), ...group('trial', 'v3', [TRIAL]) });
    await story.wait('10m');
    expect(story.movesOf('prod-3')).toEqual(['v3']);
  });
});

describe('a group that takes clusters from another', () => {
  const GATED = { rolloutStrategy: { requireApproval: ['prod'] } };
  const renamed = (from: string, to: string, className = 'v2') => ({
    ...without(from),
    ...group(to, className, [STAGE, PROD]),
  });
  const waitingAtProd = async (spec: object) => {
    const story = withSharedCluster();
    await story.merge(group('main', 'v2', [STAGE, PROD], spec));
    await story.wait('3m');
    expect(story.writes.splice(0)).toEqual(['stage-1=v2', 'stage-2=v2']);
    return story;
  };

  it.each([
    ['a rename', [renamed('main', 'trial', 'v3')]],
    ['two renames', [renamed('main', 'between', 'v3'), renamed('between', 'trial')]],
    ['a rename and then another class', [renamed('main', 'trial'), group('trial', 'v3', [STAGE, PROD])]],
    ['a copy', [group('trial', 'v2', [TRIAL])]],
    ['a split', [{ ...group('main', 'v2', [SPARE_TRIAL, STAGE, PROD], GATED), ...group('trial', 'v3', [TRIAL]) }]],
  ])("waits at that one's gate after %s", async (_, merges) => {
    const story = await waitingAtProd(GATED);
    let on: { pullRequest: number } | undefined;
    for (const files of merges) {
      on = await story.merge(files);
      await story.wait('5m');
    }
    await story.merge({ 'README.md': 'Unrelated' });
    await story.wait('5m');
    expect(story.writes.filter((write) => write.startsWith('prod'))).toEqual([]);
    const { gates } = await story.view('apps/trial');
    expect(gates).toMatchObject([{ reason: expect.stringContaining('Group "prod" of apps/main') }]);
    await story.comment('/rollwave approve apps/trial', { on });
    await story.wait('5m');
    expect([story.movesOf('prod-3').length, (await story.runOf('trial'))?.status]).toEqual([1, 'Succeeded']);
  });

  it("waits for that one's window, but not with its next class", async () => {
    const windows = [{ kind: 'Deny', groups: ['prod'], to: '2100-01-01T00:00:00Z' }];
    const story = await waitingAtProd({ windows });
    await story.merge(renamed('main', 'trial', 'v3'));
    await story.wait('10m');
    expect(story.writes).toEqual(['stage-1=v3', 'stage-2=v3']);
    await story.comment('/rollwave expedite apps/trial the old window is obsolete');
    await story.wait('5m');
    await story.merge(group('trial', 'v2', [STAGE, PROD]));
    await story.wait('5m');
    expect(story.movesOf('prod-3')).toEqual(['v3', 'v2']);
  });

  it('waits while that one is paused', async () => {
    const story = new Rivals();
    await story.merge(group('main', 'v2', [PROD], SLOWLY));
    await story.wait('10s');
    await story.comment('/rollwave pause apps/main');
    await story.wait('5s');
    const on = await story.merge({ ...without('main'), ...group('trial', 'v3', [PROD]) });
    await story.wait('5m');
    await story.merge({ 'README.md': 'Unrelated' });
    await story.wait('40m');
    expect(story.writes).toEqual(['prod-1=v2']);
    await story.comment('/rollwave resume apps/main', { on });
    await story.wait('10m');
    expect(story.movesOf('prod-3')).toEqual(['v3']);
  });
});
