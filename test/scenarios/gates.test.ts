import { describe, expect, test } from 'vitest';
import { all, canaryFirst, manual, perGroup, placement } from '../support/config-files.ts';
import { FILES, onV1, Story } from '../support/story.ts';

const groups = { canary: ['canary'], east: ['e1', 'e2'], west: ['w1'] };
const gated = perGroup(canaryFirst, { requireApproval: ['east'] });
const editedPlacement = (from: string, to: string) => ({
  [FILES.placement]: JSON.stringify(placement(Object.keys(groups))).replace(from, to),
});
const eastEmptied = editedPlacement('"group":"east"', '"group":"none"');

async function joinsAndIsApproved(story: Story) {
  story.join('p1', 'other');
  await story.wait('2m');
  expect(story.fleet().p1).toBeUndefined();
  await story.comment('/rollwave approve', { on: (await story.run()).change });
  await story.wait('10s');
}

describe('approval gates', () => {
  test('do not open for an unnamed group that goes offline while it waits', async () => {
    const story = await onV1({ groups: { canary: ['canary'] }, tolerant: false, strategy: manual(canaryFirst) });
    await joinsAndIsApproved(story);
    await story.release('v2');
    await story.wait('1m');
    story.hub.setOffline('p1');
    await story.wait('2m');
    story.hub.setOffline('p1', false);
    await story.wait('6m');
    expect(story.fleet().p1).toBe('v1');
    await story.comment('/rollwave approve');
    await story.wait('1m');
    expect(story.fleet().p1).toBe('v2');
  });

  test('hold a run while every cluster of the unnamed groups is offline, until it returns or is skipped', async () => {
    const story = await onV1({ groups: { canary: ['canary'] }, tolerant: false, strategy: manual(canaryFirst) });
    await joinsAndIsApproved(story);
    story.hub.setOffline('p1');
    await story.release('v2');
    await story.wait('20s');
    expect((await story.run()).waves[1].holds).toMatchObject([{ kind: 'approval' }, { kind: 'offline' }]);
    story.hub.setOffline('p1', false);
    await story.wait('2m');
    expect(story.fleet()).toEqual({ canary: 'v2', p1: 'v1' });

    story.hub.setOffline('p1');
    await story.release('v3');
    await story.wait('20s');
    await story.comment('/rollwave skip p1');
    await story.wait('20s');
    expect(story.fleet()).toEqual({ canary: 'v3', p1: 'v1' });
  });

  test('manual groups go in the order of approval, and a frozen one lets the others by', async () => {
    const windows = [{ kind: 'Deny', from: '2027-01-01', to: '2027-01-04T10:30:00', groups: ['east'] }];
    const story = await onV1({ groups, strategy: manual(canaryFirst), spec: { windows } });
    await story.release('v2');
    await story.wait('5m');
    expect(story.checks()).toMatchObject({ 'wave 2: east': 'action_required', 'wave 3: west': 'action_required' });
    expect(story.notices).toContain('approvalNeeded');
    await story.comment('/rollwave approve east');
    await story.press(story.check('wave 3: west'), 'approve');
    await story.wait('1h');
    expect(story.writes).toEqual(['canary=v2', 'w1=v2']);
    await story.wait('30m');
    expect(story.writtenAt.get('e1=v2')).toBe(Date.UTC(2027, 0, 4, 10, 30));
  });

  test('cannot be got round by skipping the clusters behind them', async () => {
    const story = await onV1({
      groups: { canary: ['canary'], prod: ['p1', 'p2'] },
      strategy: perGroup(canaryFirst, { requireApproval: ['prod'] }),
      spec: { approvers: ['on-call'] },
    });
    await story.release('v2');
    await story.wait('1m');
    await story.comment('/rollwave skip p1', { by: 'on-call' });
    await story.comment('/rollwave skip p2', { by: 'developer' });
    await story.wait('1m');
    expect(await story.states()).toEqual({ canary: 'succeeded', p1: 'skipped', p2: 'waiting' });
    await story.release('v3');
    await story.wait('1m');
    expect(story.writes).toEqual(['canary=v2', 'canary=v3']);
  });

  test('take only listed approvers, and not the author', async () => {
    const story = await onV1({
      groups,
      strategy: gated,
      spec: { approvers: ['example/release', 'developer'], preventSelfApproval: true },
    });
    story.github.setTeam('example/release', ['release-manager']);
    await story.release('v2');
    await story.wait('1m');
    for (const [by, answer] of [
      ['on-call', /not an approver/],
      ['developer', /wrote this change/],
    ] as const) {
      await story.comment('/rollwave approve', { by });
      await story.wait('1m');
      expect(story.answer).toMatch(answer);
    }
    expect(story.writes).toEqual(['canary=v2']);
    await story.comment('/rollwave approve', { by: 'release-manager' });
    await story.wait('1m');
    expect(story.checks().run).toBe('success');
  });

  test('cannot be emptied by a commit to the Placement without an approver, nor by a retry after it', async () => {
    const story = await onV1({
      groups: { canary: ['canary'], prod: ['p1'] },
      strategy: perGroup(canaryFirst, { requireApproval: ['prod'] }),
      spec: { approvers: ['on-call'] },
    });
    const release = await story.release('v2');
    await story.wait('1m');
    const emptied = JSON.stringify(placement(['canary', 'prod'])).replace('"group":"prod"', '"group":"none"');
    await story.merge({ [FILES.placement]: emptied });
    for (const command of ['abort', 'retry']) {
      await story.comment(`/rollwave ${command}`, { on: release, by: 'developer' });
      await story.wait('1m');
    }
    expect(story.fleet()).toEqual({ canary: 'v1', p1: 'v1' });
    await story.comment('/rollwave approve');
    await story.wait('3m');
    // The gated group is empty now, and still asks.
    expect(story.fleet()).toEqual({ canary: 'v2', p1: 'v1' });
    await story.comment('/rollwave approve prod', { on: release });
    await story.wait('1m');
    expect(story.fleet()).toEqual({ canary: 'v2', p1: 'v2' });
  });

  test('bar the author also when a later merge is read together with theirs', async () => {
    const story = await onV1({ groups, strategy: gated, spec: { preventSelfApproval: true } });
    story.faults.loseWebhooks = true;
    const release = await story.release('v2');
    await story.merge({ 'README.md': 'Unrelated.' }, 'on-call');
    story.faults.loseWebhooks = false;
    await story.wait('2m');
    expect(story.checks(release)['wave 2: east']).toBe('action_required');
    await story.comment('/rollwave approve', { on: release, by: 'developer' });
    await story.wait('1m');
    expect(story.answer).toMatch(/wrote this change/);
  });

  test('cannot be removed by a commit without one of the previous approvers', async () => {
    const story = await onV1({ groups, strategy: gated, spec: { approvers: ['release-manager'] } });
    await story.release('v2', story.document(perGroup(canaryFirst), { approvers: ['developer'] }));
    await story.wait('5m');
    await story.comment('/rollwave approve', { by: 'developer' });
    await story.wait('5m');
    expect(story.writes).toEqual([]);
    expect(Object.values(story.checks())).toContain('action_required');
    await story.comment('/rollwave approve', { by: 'release-manager' });
    await story.wait('5m');
    expect(story.writes).toHaveLength(4);
    expect(story.checks()).toMatchObject({ run: 'success', 'approval: weakened gate': 'neutral' });
  });
});

describe('a gated group', () => {
  test.each(['Progressive', 'All'])('waits under %s too', async (type) => {
    const story = await onV1({
      groups: { canary: ['canary'], east: ['e1'] },
      strategy: { type, requireApproval: ['east'] },
    });
    await story.release('v2');
    await story.wait('5m');
    expect(story.writes).toEqual(['canary=v2']);
    await story.comment('/rollwave approve');
    await story.wait('5m');
    expect(story.checks().run).toBe('success');
  });

  test('is not opened by expedite, which is for approvers alone', async () => {
    const story = await onV1({ groups, strategy: gated, spec: { approvers: ['on-call'] } });
    await story.release('v2');
    await story.wait('1m');
    await story.comment('/rollwave expedite now', { by: 'developer' });
    await story.wait('10s');
    expect(story.answer).toMatch(/not an approver/);
    await story.comment('/rollwave expedite now');
    await story.wait('5m');
    expect(story.writes).toEqual(['canary=v2']);
  });

  test('keeps clusters that are out of the decisions for a moment as the run starts', async () => {
    const story = await onV1({ groups, strategy: gated });
    story.leave('e1', 'e2');
    await story.release('v2');
    await story.wait('5s');
    for (const name of ['e1', 'e2']) story.join(name, 'east');
    await story.wait('10m');
    expect(story.writes).toEqual(['canary=v2']);
  });

  test('of a placement that is added during a run holds its clusters until it is approved', async () => {
    const soaking = perGroup({ ...canaryFirst, minSuccessTime: '1m' });
    const story = await onV1({ groups, strategy: soaking });
    story.hub.addCluster('z', { 'in-depots': 'yes', group: 'vault' });
    const release = await story.release('v2');
    await story.wait('30s');
    const placementRefs = [
      { name: 'stores', rolloutStrategy: soaking },
      { name: 'depots', rolloutStrategy: perGroup({}, { requireApproval: ['vault'] }) },
    ];
    const depots = placement(['vault'], { name: 'depots' });
    await story.merge({ ...story.document(soaking, { placementRefs }), 'rollouts/depots.json': depots });
    await story.wait('10m');
    expect(story.fleet().w1).toBe('v2');
    expect(story.fleet().z).toBeUndefined();
    await story.press(story.check('approval: group vault'), 'approve');
    await story.wait('2m');
    expect(story.fleet().z).toBe('v2');
    expect(story.checks(release)).toMatchObject({ run: 'success', 'wave 4: catch-up': 'success' });
  });

  test('is not approved a second time for a latecomer', async () => {
    const story = await onV1({ groups, strategy: perGroup({ minSuccessTime: '1m' }, { requireApproval: ['east'] }) });
    await story.release('v2');
    await story.comment('/rollwave approve east');
    await story.wait('90s');
    story.join('e3', 'east');
    await story.wait('10m');
    expect(story.checks()).toMatchObject({ run: 'success', 'wave 4: catch-up': 'success' });
  });

  test('does not lose an offline cluster to an earlier placement that tolerates it', async () => {
    const story = new Story({ groups: { all: ['a', 'both'] }, strategy: all() });
    story.hub.setLabels('both', { 'in-stores': 'yes', 'in-depots': 'yes', group: 'prod' });
    story.hub.addCluster('z', { 'in-depots': 'yes', group: 'prod' });
    const placementRefs = [
      { name: 'stores', rolloutStrategy: perGroup({ maxFailures: 1 }) },
      { name: 'depots', rolloutStrategy: perGroup({}, { requireApproval: ['prod'] }) },
    ];
    const depots = placement(['prod'], { name: 'depots', tolerant: false });
    await story.release('v1', { ...story.document(all(), { placementRefs }), 'rollouts/depots.json': depots });
    await story.wait('1m');
    await story.comment('/rollwave approve');
    await story.wait('2m');
    story.hub.setOffline('both');
    await story.wait('2m');
    await story.release('v2');
    await story.wait('2m');
    expect(story.fleet()).toEqual({ a: 'v2', both: 'v1', z: 'v1' });
  });
});

describe('a weakened gate', () => {
  const eastMandatory = manual({ mandatoryDecisionGroups: [{ groupName: 'canary' }, { groupName: 'east' }] });

  test.each<[string, object, object, object, object]>([
    ['adds an approver', gated, { approvers: ['on-call'] }, gated, { approvers: ['on-call', 'developer'] }],
    ['removes the approvers', gated, { approvers: ['on-call'] }, gated, {}],
    ['allows self-approval', gated, { preventSelfApproval: true }, gated, {}],
    ['leaves ManualPerGroup', manual(canaryFirst), {}, perGroup(canaryFirst), {}],
    ['makes a manual group mandatory', manual(canaryFirst), {}, eastMandatory, {}],
  ])('holds a commit that %s', async (_, strategy, spec, after, afterSpec) => {
    const story = await onV1({ groups, strategy, spec });
    await story.release('v2', story.document(after, afterSpec));
    await story.wait('2m');
    expect(story.writes).toEqual([]);
    expect(story.checks()['approval: weakened gate']).toBe('action_required');
  });

  test("is noticed in a Placement although the rollout's own file is broken", async () => {
    const story = await onV1({ groups, strategy: gated, spec: { approvers: ['on-call'] } });
    const release = await story.release('v2');
    await story.wait('1m');
    await story.merge({ ...eastEmptied, ...story.document(gated, { approvers: ['on-call'], typo: 1 }) });
    for (const command of ['abort', 'retry']) {
      await story.comment(`/rollwave ${command}`, { on: release, by: 'developer' });
      await story.wait('1m');
    }
    expect(story.fleet().e1).toBe('v1');
    expect(story.checks()['approval: weakened gate']).toBe('action_required');
  });
});

describe('preventSelfApproval', () => {
  const spec = { preventSelfApproval: true };

  test.each<[string, Record<string, string | null>, string]>([
    ['removal', { [FILES.rollout]: null, [FILES.manifest]: null }, 'withdrawal'],
    ['regrouping', eastEmptied, 'weakened gate'],
    [
      'Placement edit that drops every cluster',
      editedPlacement('"in-stores":"yes"', '"in-stores":"no"'),
      'fleet change',
    ],
  ])('bars the author of a %s, also when a later merge is read with it', async (_, files, gate) => {
    const story = await onV1({ groups, strategy: gated, spec });
    story.github.setPermission('author', 'write');
    story.faults.loseWebhooks = true;
    const on = await story.merge(files, 'author');
    await story.merge({ 'README.md': 'Unrelated.' }, 'on-call');
    story.faults.loseWebhooks = false;
    await story.wait('3m');
    await story.press(story.check(`approval: ${gate}`, on), 'approve', 'author');
    await story.wait('1m');
    expect(story.answer).toMatch(/author wrote this change/);
    await story.comment('/rollwave approve', { on, by: 'developer' });
    await story.wait('1m');
    expect(story.answer).toMatch(/Approved/);
  });

  test('bars the author of a weakening after someone else edits the rollout, and until it is approved', async () => {
    const story = await onV1({
      groups,
      strategy: gated,
      spec: { ...spec, approvers: ['developer', 'on-call', 'lead'] },
    });
    const edit = (approvers: string[], more = {}) =>
      story.document(perGroup(canaryFirst), { ...spec, approvers, ...more });
    const approve = async (by: string) => {
      await story.wait('1m');
      await story.comment('/rollwave approve', { by });
      await story.wait('1m');
      return story.answer;
    };
    await story.merge(edit(['developer', 'on-call']));
    await story.merge(edit(['developer', 'on-call'], { revisionHistoryLimit: 5 }), 'on-call');
    expect(await approve('developer')).toMatch(/wrote this change/);
    expect(await approve('lead')).toMatch(/Approved/);
    await story.merge(edit(['developer', 'on-call', 'lead']), 'on-call');
    expect(await approve('developer')).toMatch(/Approved/);
  });
});
