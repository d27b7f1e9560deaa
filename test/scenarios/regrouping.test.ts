import { describe, expect, it } from 'vitest';
import { reviewing } from '../plan/review.ts';
import { canaryFirst, deployment, freeze, perGroup, placement, progressive, rollout } from '../support/config-files.ts';
import { cart, Owners, owner, web } from '../support/owners.ts';
import { FILES, named, onV1, type Story } from '../support/story.ts';

const groups = { canary: ['lab'], prod: ['p1', 'p2'] };
const closed = (scope: object) => ({ kind: 'Deny', from: '2027-01-01', to: '2027-01-04T12:00:00', ...scope });
const renamedIn = (document: object) => JSON.stringify(document).replace('"groupName":"prod"', '"groupName":"live"');
const renamed = { [FILES.placement]: renamedIn(placement(['canary', 'prod'])) };
const said = (story: Story, check: string) => JSON.stringify(story.check(check)).replaceAll('\\', '');

describe('a window', () => {
  it('stays closed when its group is renamed with it in mid-run', async () => {
    const story = await onV1({
      groups,
      strategy: perGroup(canaryFirst),
      spec: { windows: [closed({ groups: ['prod'] })] },
    });
    await story.release('v2');
    await story.wait('1m');
    await story.merge({ ...renamed, ...story.document(undefined, { windows: [closed({ groups: ['live'] })] }) });
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=v2']);
    expect((await story.run()).message).toMatch(/Closed by a deny window.*That holds p1, p2/);
    await story.wait('2h');
    expect(story.writes).toEqual(['lab=v2', 'p1=v2', 'p2=v2']);
  });

  it('binds a cluster that the merge of a release moves out of its group', async () => {
    const story = await onV1({ groups, strategy: perGroup(), spec: { windows: [closed({ groups: ['prod'] })] } });
    const swallowed = JSON.stringify(placement(['canary', 'prod'])).replace('{"matchLabels":{"group":"canary"}}', '{}');
    await story.release('v2', { [FILES.placement]: swallowed });
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=v2']);
    await story.wait('2h');
    expect(story.writes).toHaveLength(3);
  });

  it('binds a cluster that moves into its group while a withdrawal waits for approval', async () => {
    const story = await onV1({ groups, strategy: perGroup(), spec: { windows: [closed({ groups: ['prod'] })] } });
    await story.merge({ [FILES.rollout]: null, [FILES.manifest]: null });
    await story.wait('10m');
    story.hub.setLabels('lab', { 'in-stores': 'yes', group: 'prod' });
    await story.wait('10m');
    await story.comment('/rollwave approve');
    await story.wait('1h');
    expect(story.fleet()).toEqual({ lab: 'v1', p1: 'v1', p2: 'v1' });
    await story.wait('2h');
    expect(story.hub.list('ManifestWork')).toEqual([]);
  });

  it('holds every start when its group is renamed on the hub alone', async () => {
    const story = await onV1({ groups, strategy: perGroup(), spec: { windows: [closed({ groups: ['prod'] })] } });
    await story.merge({ [FILES.placement]: null });
    await story.wait('10s');
    story.hub.edit('Placement', 'apps', 'stores', (it) =>
      Object.assign(it, { spec: JSON.parse(renamed[FILES.placement]).spec }),
    );
    story.join('new', 'prod');
    await story.wait('20m');
    expect(story.writes).toEqual([]);
    expect((await story.view(story.key)).notes.join()).toContain('A window names the group "prod"');
  });

  it('with a clusterSelector holds only the clusters that match', async () => {
    const windows = [closed({ clusterSelector: { matchLabels: { region: 'eu' } } })];
    const story = await onV1({ groups, strategy: perGroup(), spec: { windows } });
    story.hub.setLabels('p1', { 'in-stores': 'yes', group: 'prod', region: 'eu' });
    await story.release('v2');
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=v2', 'p2=v2']);
    await story.wait('2h');
    expect([story.writes.at(-1), story.checks().run]).toEqual(['p1=v2', 'success']);
  });
});

describe('a freeze', () => {
  /** This rollout reaches the same clusters through a Placement that has no groups. */
  const till = (tag: string) => ({
    'rollouts/till/placement.json': { ...placement([]), metadata: { name: 'tills', namespace: 'apps' } },
    'rollouts/till/rollout.json': rollout(
      {},
      { placementRefs: [{ name: 'tills', rolloutStrategy: { type: 'All' } }] },
      'till',
    ),
    'rollouts/till/manifests/deployment.json': deployment(tag, 'till'),
  });

  it('on a mistyped group is an error with a suggestion, and binds every group meanwhile', async () => {
    const story = await onV1({ groups, strategy: perGroup() });
    await story.release('v2', freeze({ from: '2027-01-01', groups: ['prd'] }));
    await story.wait('1h');
    expect(story.writes).toEqual([]);
    expect(said(story, 'config')).toMatch(/freeze.json.*No Placement has the group .*prd.*Did you mean .*prod/);
    await story.merge(freeze({ from: '2027-01-01', groups: ['prod'] }));
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=v2']);
  });

  it('on a group makes the plan name the rollouts that it does not bind', async () => {
    const story = await reviewing({ groups }, till('t1'));
    const { summary } = story.planOf(await story.propose(freeze({ from: '2027-01-01', groups: ['prod'] })));
    expect(summary).toMatch(/UnboundByFreeze.*Git shows none for apps\/till\. .*clusterSelector/);
    expect(await story.warnings(freeze({ to: '2026-01-01', groups: ['prod'] }))).toEqual(['ChangedFreeze']);
  });

  it('with a clusterSelector binds the clusters, whatever Placement reaches them', async () => {
    const story = await onV1({ groups, strategy: perGroup() });
    await story.release('v2', {
      ...till('t1'),
      ...freeze({ from: '2027-01-01', clusterSelector: { matchLabels: { group: 'prod' } } }),
    });
    await story.wait('1h');
    expect(story.writes.sort()).toEqual(['lab=t1', 'lab=v2']);
  });
});

describe('a gate', () => {
  const gatedOn = (group: string) => perGroup(canaryFirst, { requireApproval: [group] });

  it('still asks when its group is renamed with it in mid-run', async () => {
    const story = await onV1({ groups, strategy: gatedOn('prod') });
    const release = await story.release('v2');
    await story.wait('1m');
    await story.merge({ ...renamed, ...story.document(gatedOn('live')) });
    await story.wait('1m');
    await story.comment('/rollwave approve');
    await story.wait('20m');
    expect(story.writes).toEqual(['lab=v2']);
    await story.comment('/rollwave approve live', { on: release });
    await story.wait('1m');
    expect(story.writes).toEqual(['lab=v2', 'p1=v2', 'p2=v2']);
    story.join('new', 'prod');
    await story.wait('3m');
    expect(story.fleet().new).toBe('v2');
  });

  it('binds a cluster that is relabelled into its group in mid-run', async () => {
    const strategy = perGroup({ ...canaryFirst, minSuccessTime: '5m' }, { requireApproval: ['prod'] });
    const story = await onV1({ groups: { canary: ['lab'], stage: ['s1', 's2'], prod: ['p1'] }, strategy });
    await story.release('v2');
    await story.wait('1m');
    story.hub.setLabels('s2', { 'in-stores': 'yes', group: 'prod' });
    await story.wait('30m');
    expect(story.writes).toEqual(['lab=v2', 's1=v2']);
    await story.press(story.check('wave 2: stage'), 'approve');
    await story.wait('15m');
    expect(story.writes).toEqual(['lab=v2', 's1=v2', 's2=v2', 'p1=v2']);
  });

  it('of a new placement is asked, and its clusters then go one at a time', async () => {
    const story = await onV1({ groups, strategy: perGroup(), spec: { preventSelfApproval: true } });
    for (const name of ['d1', 'd2', 'd3']) story.hub.addCluster(name, { 'in-depots': 'yes', group: 'vault' });
    const careful = progressive({ maxConcurrency: 1, minSuccessTime: '10m' }, { requireApproval: ['vault'] });
    const placementRefs = [{ name: 'stores' }, { name: 'depots', rolloutStrategy: careful }];
    const depots = { 'rollouts/depots.json': placement(['vault'], { name: 'depots' }) };
    await story.merge({ ...depots, ...story.document({}, { placementRefs, preventSelfApproval: true }) });
    await story.wait('1h');
    await story.comment('/rollwave approve', { by: 'developer' });
    await story.wait('1m');
    expect(story.writes).toEqual([]);
    await story.comment('/rollwave approve vault');
    await story.wait('9m');
    expect(story.writes).toEqual(['d1=v1']);
    await story.wait('2m');
    expect(story.writes).toEqual(['d1=v1', 'd2=v1']);
    await story.wait('25m');
    expect([story.writes.length, (await story.run()).counts.succeeded]).toEqual([3, 6]);
  });

  it('of an empty group still asks, and the wave shows as skipped', async () => {
    const setting = { groups: { canary: ['lab'], stage: [], prod: ['p1'] }, strategy: gatedOn('stage') };
    const story = await reviewing(setting);
    story.join('rehearsal', 'stagign');
    await story.wait('2m');
    const { summary } = story.planOf(await story.propose({ [FILES.manifest]: deployment('v2') }));
    expect(summary).toMatch(/EmptyGroup.*stage.* has no cluster.*No declared group matches rehearsal/);
    story.writes = [];
    await story.release('v2');
    await story.wait('1h');
    expect([story.writes, story.checks()['wave 2: stage']]).toEqual([['lab=v2'], 'action_required']);
    await story.comment('/rollwave approve stage');
    await story.wait('1m');
    expect(story.writes).toEqual(['lab=v2', 'p1=v2', 'rehearsal=v2']);
    expect(story.checks()).toMatchObject({ run: 'success', 'wave 2: stage': 'skipped' });
  });
});

describe('a renamed or changed group', () => {
  it.each([
    [
      'window',
      (name: string) => ({ strategy: perGroup(canaryFirst), spec: { windows: [closed({ groups: [name] })] } }),
    ],
    ['gate', (name: string) => ({ strategy: perGroup(canaryFirst, { requireApproval: [name] }), spec: {} })],
  ])('keeps its %s on a cluster of its wave that is then relabelled out of it', async (_what, boundIn) => {
    const story = await onV1({ groups, ...boundIn('prod') });
    const release = await story.release('v2');
    await story.wait('1m');
    await story.merge({ ...renamed, ...story.document(boundIn('live').strategy, boundIn('live').spec) });
    story.hub.setLabels('p1', { 'in-stores': 'yes', group: 'canary' });
    await story.wait('1m');
    await story.comment('/rollwave approve');
    await story.wait('1h');
    expect(story.writes).toEqual(['lab=v2']);
    await story.comment('/rollwave approve live', { on: release });
    await story.wait('2h');
    expect(story.writes.sort()).toEqual(['lab=v2', 'p1=v2', 'p2=v2']);
  });

  it('a freeze stays closed when its group is renamed with it and the Placement waits at a weakened gate', async () => {
    const story = await onV1({ groups, strategy: perGroup({}, { requireApproval: ['canary'] }) });
    await story.merge({ ...owner('shop', [cart]) });
    await story.wait('2m');
    story.writes = [];
    await story.merge({
      ...freeze({ from: '2027-01-01', groups: ['prod'] }),
      ...owner('shop', [deployment('c2', 'cart')]),
    });
    await story.wait('5m');
    expect(story.writes).toEqual(['lab=c2']);
    await story.merge({ ...renamed, ...freeze({ from: '2027-01-01', groups: ['live'] }) });
    await story.wait('10m');
    expect(story.writes).toEqual(['lab=c2']);
  });

  it('asks on the merge that regroups it, also when that is read together with a removal that does not happen', async () => {
    const story = await onV1({ groups, strategy: perGroup(canaryFirst, { requireApproval: ['prod'] }) });
    story.faults.loseWebhooks = true;
    await story.merge({ [FILES.rollout]: null, [FILES.manifest]: null });
    const { commit } = await story.merge({ ...renamed, 'rollouts/web/rollout.yaml': 'kind: [' });
    await story.wait('10m');
    const { gates } = (await story.store.readRollout(story.key)).cursor;
    expect(gates.map(({ kind, change }) => [kind, change.commit])).toEqual([['weakenedGate', commit]]);
  });

  it('a removal still waits out a freeze whose group is renamed with it', async () => {
    const story = await onV1({ groups: { canary: ['lab'], prod: named('p', 8) }, strategy: perGroup() });
    await story.merge(freeze({ from: '2027-01-01', groups: ['prod'] }));
    story.leave('p01');
    await story.wait('10m');
    expect(story.writes).toEqual([]);
    await story.merge({ ...renamed, ...freeze({ from: '2027-01-01', groups: ['live'] }) });
    await story.wait('10m');
    expect(story.writes).toEqual([]);
  });

  it('a withdrawal still waits out a freeze whose group is renamed with it', async () => {
    const story = await Owners.with({ ...owner('web', [web]), ...owner('shop', [cart]) });
    await story.merge({ ...freeze({ from: '2027-01-01', groups: ['prod'] }), ...owner('web', []) });
    await story.wait('1m');
    await story.comment('/rollwave approve apps/web');
    await story.wait('10m');
    expect(story.deleted).toEqual(['lab:web']);
    await story.merge({ ...renamed, ...freeze({ from: '2027-01-01', groups: ['live'] }) });
    await story.wait('10m');
    expect(story.deleted).toEqual(['lab:web']);
  });

  it('a late cluster at a gate does not get past it by being relabelled', async () => {
    const story = await onV1({ groups: { canary: ['lab'], vault: [], prod: ['p1'] }, strategy: perGroup() });
    await story.merge(story.document(perGroup({}, { requireApproval: ['vault'] })));
    story.join('new', 'vault');
    await story.wait('5m');
    expect(story.writes).toEqual([]);
    story.hub.setLabels('new', { 'in-stores': 'yes', group: 'prod' });
    await story.wait('10m');
    expect(story.writes).toEqual([]);
  });

  it('renaming a group while one of its clusters is offline does not block releases', async () => {
    const story = await onV1({
      groups: { canary: ['lab'], prod: named('p', 8) },
      strategy: perGroup(),
      tolerant: false,
    });
    story.hub.setOffline('p01');
    await story.wait('2m');
    await story.merge({ [FILES.placement]: renamedIn(placement(['canary', 'prod'], { tolerant: false })) });
    await story.wait('2m');
    await story.release('v2');
    await story.wait('1h');
    expect(story.writes).toHaveLength(8);
  });
});
