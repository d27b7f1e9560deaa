import { describe, expect, it } from 'vitest';
import { mergeText } from '../../src/pipeline/plan/merge-text.ts';
import { ServiceError } from '../../src/ports/system.ts';
import { CAREFUL, GROUPS, type Review, reviewing } from '../plan/review.ts';
import { all, asFiles, deployment, perGroup, placement, progressive, rollout } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';

const V2 = { [FILES.manifest]: deployment('v2') };
const EXTRA = 'rollouts/web/manifests/extra.json';
const object = (apiVersion: string, kind: string, body: object = {}) => ({
  ...{ apiVersion, kind, metadata: { name: 'extra', namespace: 'shop' } },
  ...body,
});
const job = (image: string) => object('batch/v1', 'Job', { spec: { template: { spec: { containers: [{ image }] } } } });
const secret = (password: string) => object('v1', 'Secret', { stringData: { password } });
const sibling = (name: string, manifest: object) => ({
  [`rollouts/${name}/rollout.json`]: rollout(perGroup(CAREFUL), {}, name),
  [`rollouts/${name}/manifests/one.json`]: manifest,
});

describe('the plan of a pull request', () => {
  it('shows waves, gates, least duration and the diff, in one comment, and changes nothing', async () => {
    const story = await reviewing({ strategy: perGroup(CAREFUL, { requireApproval: ['west'] }) });
    await story.wait('2m');
    const stored = async () => [await story.store.readIndex(), await story.store.readNote('config-memo')];
    const before = await stored();
    story.hubRequests.length = 0;
    const pull = await story.propose(V2);

    const { state, title, summary } = story.planOf(pull);
    expect([state, title]).toEqual(['success', '1 rollout changed']);
    expect(summary).toContain('a new revision, 4 clusters in 3 waves, at least 3m');
    expect(summary).toContain('| 1: canary (mandatory) | 1: `lab` |  | 1m |');
    expect(summary).toContain('| 3: west | 1: `west-1` | approval by anyone with write access | 1m |');
    expect(summary).toMatch(/against stable[\s\S]*^- +- image: shop\/web:v1\n\+ +- image: shop\/web:v2/m);
    const writes = story.hubRequests.filter(({ method }) => method !== 'GET').map(({ path }) => path.split('?')[1]);
    expect(writes).toEqual(['fieldManager=rollwave&fieldValidation=Strict&dryRun=All']);
    expect([await stored(), story.writes]).toEqual([before, []]);

    await story.amend(pull, { [FILES.manifest]: deployment('v3') });
    expect(story.commentsOn(pull)).toEqual([expect.stringContaining('shop/web:v3')]);
    await story.amend(pull, { [FILES.manifest]: deployment('v1') });
    expect(story.commentsOn(pull)).toEqual([expect.stringContaining('No rollout changes')]);
  });

  it('links to the status page, as the config check does', async () => {
    const story = await reviewing({ tuning: { publicUrl: 'https://rollwave.example.com' } });
    const pull = await story.propose(V2);
    const merged = await story.land(pull);
    await story.wait('1m');
    for (const check of [story.planOf(pull), story.check('config', merged)])
      expect(check).toMatchObject({ detailsUrl: 'https://rollwave.example.com/' });
  });

  it('counts the soak of each batch of a Progressive rollout', async () => {
    const story = await reviewing({ strategy: progressive({ ...CAREFUL, maxConcurrency: 2 }) });
    expect(story.planOf(await story.propose(V2)).summary).toMatch(/\| 2: the rest \| 3: .* \| 2m \|/);
  });

  it('concludes without a comment when no rollout is touched, and on the head of a merge group', async () => {
    const story = await reviewing();
    const pull = await story.propose({ 'README.md': 'Hello' });
    expect([story.planOf(pull).state, story.commentsOn(pull)]).toEqual(['success', []]);

    const group = story.github.openPullRequest({ files: { [FILES.rollout]: '{' } });
    const queue = (base_ref: string) =>
      story.webhook('merge_group', { action: 'checks_requested', merge_group: { head_sha: group.head, base_ref } });
    await queue('refs/heads/release');
    expect(story.checks({ commit: group.head })).toEqual({});
    await queue('refs/heads/main');
    expect([story.planOf(group).state, story.commentsOn(group)]).toEqual(['failure', []]);
  });

  it('is made when the base changes or someone re-runs it, and not for a new title or another branch', async () => {
    const story = await reviewing();
    const pull = story.github.openPullRequest({ files: asFiles(V2) });
    const plans = () => story.github.checkRuns.filter(({ commit }) => commit === pull.head).length;
    await story.announce('edited', pull, { changes: { title: { from: 'Old' } } });
    await story.announce('opened', pull, { pull_request: { base: { ref: 'release' } } });
    expect(plans()).toBe(0);
    await story.announce('edited', pull, { changes: { base: { ref: { from: 'release' } } } });
    await story.press(story.planOf(pull), 'Re-run');
    const sender = { login: 'on-call' };
    await story.webhook('check_suite', { action: 'rerequested', check_suite: { head_sha: pull.head }, sender });
    expect([plans(), story.commentsOn(pull).length]).toEqual([3, 1]);
  });

  it('plans the merge, so a stale branch reverts nothing, and names a conflict', async () => {
    const story = await reviewing({}, { [EXTRA]: object('v1', 'ConfigMap') });
    const pull = await story.propose(V2);
    const labelled = { ...deployment('v1'), apiVersion: 'apps/v1beta2' };
    await story.merge({ [FILES.manifest]: labelled, [EXTRA]: null, ...sibling('api', deployment('v1', 'api')) });
    await story.wait('5m');
    await story.press(story.planOf(pull), 'Re-run');
    const { title, summary } = story.planOf(pull);
    expect(title).toBe('1 rollout changed');
    expect(summary.match(/^[-+] {2,}.*|^[-+]\w.*/gm)).toEqual([
      expect.stringContaining('v1'),
      expect.stringContaining('v2'),
    ]);

    await story.release('v3');
    await story.press(story.planOf(pull), 'Re-run');
    expect(story.planOf(pull).annotations).toMatchObject([
      { file: FILES.manifest, message: expect.stringContaining('conflicts') },
    ]);
  });

  it.each([
    ['a\nb\nc\nd', 'A\nb\nc\nd', 'a\nb\nc\nd\ne', 'A\nb\nc\nd\ne'],
    ['a\nb\nc\nd\n', 'new\na\nb\nc\nd\n', 'a\nb\nd\n', 'new\na\nb\nd\n'],
    ['a\r\nb\r\nc\r\n', 'A\r\nb\r\nc\r\n', 'A\r\nb\r\nC\r\n', 'A\r\nb\r\nC\r\n'],
    ['a\nb\n', 'A\nb\n', 'a\nB\n', undefined],
    ['a\n', 'a\nb\n', 'a\nc\n', undefined],
  ])('merges the lines of %j', (ancestor, ours, theirs, merged) => {
    expect(mergeText(ancestor, ours, theirs)).toBe(merged);
  });

  it('takes more than 2,000 edited lines for a conflict, so that no merge runs for long', () => {
    const withAdded = (lines: number) => mergeText('a\nb\nc', `${'new\n'.repeat(lines)}a\nb\nc`, 'a\nb\nC');
    expect(withAdded(2_000)).toBe(`${'new\n'.repeat(2_000)}a\nb\nC`);
    expect(withAdded(2_001)).toBeUndefined();
  });

  it('annotates its own errors on the line, and tells them from those of the base branch', async () => {
    const story = await reviewing({}, { 'rollouts/old.yaml': 'a: [' });
    const clean = story.planOf(await story.propose(V2));
    expect([clean.state, clean.annotations]).toEqual(['success', []]);
    expect(clean.summary).toMatch(/Already broken on the base branch\s+- `rollouts\/old.yaml/);

    const text = JSON.stringify(rollout(perGroup(CAREFUL), { selfHeel: true }), null, 2);
    const line = text.split('\n').findIndex((each) => each.includes('selfHeel')) + 1;
    const broken = story.planOf(await story.propose({ [FILES.rollout]: text }));
    expect(broken).toMatchObject({ state: 'failure', annotations: [{ file: FILES.rollout, line, level: 'failure' }] });
    expect(story.planOf(await story.propose({ 'rollouts/old.yaml': 'b: [' })).state).toBe('failure');
  });

  it('gives an author without write access validation only', async () => {
    const story = await reviewing();
    await story.wait('2m');
    story.hubRequests.length = 0;
    const pull = await story.propose(V2, 'passer-by');
    expect(story.planOf(pull).title).toBe('1 rollout changed, validation only');
    expect(story.planOf(pull).summary + story.commentsOn(pull)).not.toMatch(/east-1|shop\/web/);
    expect(story.hubRequests).toEqual([]);
  });

  it('fails on what the hub refuses, and shows neither the hub nor the reader a Secret', async () => {
    const story = await reviewing({}, { [EXTRA]: secret('old-hunter2') });
    story.hub.refuseWrites('east-1', 'no @owners allowed');
    story.hubRequests.length = 0;
    const nested = object('example.com/v1', 'Wrapper', { spec: { objects: [secret('deep-hunter2')] } });
    const pull = await story.propose({ [EXTRA]: secret('new-hunter2'), 'rollouts/web/manifests/wrapper.json': nested });
    const { state, summary, annotations } = story.planOf(pull);
    expect([state, annotations?.[0]?.file]).toEqual(['failure', FILES.rollout]);
    expect(summary).toMatch(/no @\u2060owners allowed[\s\S]*\(hidden, changed\)/);
    expect(JSON.stringify([story.planOf(pull), story.commentsOn(pull), story.hubRequests])).not.toContain('hunter2');
  });

  it('hides a Secret that is written inside a string, and says that it changed', async () => {
    const carrier = (password: string) =>
      object('v1', 'ConfigMap', {
        data: {
          yaml: `- objectDefinition:\n    kind: "Secret"\n    stringData:\n      password: ${password}\n`,
          json: JSON.stringify(secret(password)),
          reference: `ref: { kind: Secret, name: tls-${password.length} }`,
        },
      });
    const story = await reviewing({}, { [EXTRA]: carrier('hunter2') });
    story.hubRequests.length = 0;
    const pull = await story.propose({ [EXTRA]: carrier('new-hunter2') });
    expect(story.planOf(pull).summary).toMatch(/tls-11[\s\S]*yaml: \(hidden, changed\)/);
    expect(JSON.stringify([story.planOf(pull), story.commentsOn(pull), story.hubRequests])).not.toContain('hunter2');
  });

  describe("sends the hub none of a Secret's values", () => {
    const password = 'hunter22';
    const digits = 73915248;
    const plain = object('v1', 'Secret');
    const mistyped = { ...plain, stringdata: { password } };
    const wrapper = (spec: object) => object('example.com/v1', 'Wrapper', { spec });
    const annotated = (annotations: object) => ({ ...plain, metadata: { ...plain.metadata, annotations } });
    const lastApplied = annotated({ 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(mistyped) });

    // Under the default strategy, an unknown field is refused before any dry run.
    const manifestConfigs = [
      { resourceIdentifier: { resource: 'secrets', name: '*', namespace: '*' }, updateStrategy: { type: 'Update' } },
    ];

    async function expectNoValueSent(manifest: object, spec: object = {}) {
      const files = {
        [FILES.rollout]: rollout(perGroup(CAREFUL), { manifestWorkTemplate: { manifestConfigs }, ...spec }),
      };
      const story = await reviewing();
      story.hubRequests.length = 0;
      const pull = await story.propose({ [EXTRA]: manifest, ...files });
      const dryRuns = story.hubRequests.filter(({ path }) => path.includes('dryRun=All'));
      expect(dryRuns.map(({ body }) => body)).toEqual([expect.stringContaining('"name":"extra"')]);
      expect(story.planOf(pull).state).not.toBe('failure');
      const sent = JSON.stringify(story.hubRequests);
      for (const value of [password, btoa(password), String(digits)]) expect(sent).not.toContain(value);
    }

    it.each([
      ['in a mistyped field', mistyped],
      ['in a mistyped field, encoded', { ...plain, Data: { password: btoa(password) } }],
      ['indented too little', { ...plain, password }],
      ['of a mistyped kind', object('v1', 'secret', { stringData: { password } })],
      ['inside another object', wrapper({ templates: [{ objectDefinition: mistyped }] })],
      ['inside a List', wrapper({ all: { kind: 'List', items: [mistyped] } })],
      ['inside a SecretList', wrapper({ all: { kind: 'SecretList', items: [{ stringData: { password } }] } })],
      ['indented too far', wrapper({ one: { ...plain, metadata: { name: 'db', stringdata: { password } } } })],
      ['that are not strings', { ...plain, stringdata: { pin: digits, all: [password], map: { password } } }],
      ['in the last-applied annotation', lastApplied],
      ['in the last-applied annotation of a nested Secret', wrapper({ one: lastApplied })],
      ['in an annotation, under a mistyped kind', { ...annotated({ copy: password }), kind: 'secret' }],
    ])('%s', (_, manifest) => expectNoValueSent(manifest));

    it('in an override', () => {
      const patches = [{ target: { kind: 'Secret', name: 'extra' }, patch: { stringdata: { password } } }];
      const overrides = [{ clusterSelector: {}, patches }];
      return expectNoValueSent(plain, { overrides });
    });
  });

  it('says what it could not check while the hub is down, and follows a GitHub outage', async () => {
    const story = await reviewing();
    story.hub.setOutage(true);
    story.github.outage(true);
    const pull = await story.propose(V2);
    story.github.outage(false);
    await story.wait('4m');
    expect(story.planOf(pull).state).toBe('neutral');
    expect(story.planOf(pull).summary).toMatch(
      /Not checked: waves.*the dry run[\s\S]*waves are unknown[\s\S]*shop\/web:v2/,
    );
  });

  it.each([
    ["GitHub's refusal", new ServiceError('github', 'permanent', 'The tree is too large.'), 'The tree is too large.'],
    ['no text of any other error', new Error('password: hunter2'), 'log says why'],
    ['an hour of failed tries', new ServiceError('github', 'retryable', 'Bad gateway'), 'for an hour'],
  ])('fails when no plan can be made, gives %s, and recovers on a re-run', async (_, error, reason) => {
    const story = await reviewing();
    const { mergeBase } = story.github.repo;
    story.github.repo.mergeBase = () => Promise.reject(error);
    const pull = await story.propose(V2);
    await story.wait('65m');
    const check = story.planOf(pull);
    expect(check).toMatchObject({ state: 'failure', title: 'No plan could be made' });
    expect(check.summary).toContain(reason);
    expect(check.summary).not.toContain('hunter2');
    story.github.repo.mergeBase = mergeBase;
    await story.press(check, 'Re-run');
    expect(story.planOf(pull).state).toBe('success');
  });

  it('tells what is deleted from what is orphaned, also when the whole rollout goes', async () => {
    const story = await reviewing({}, { [EXTRA]: object('v1', 'PersistentVolumeClaim') });
    const lists =
      /Deleted from the clusters\s+- `Deployment shop\/web`\s+### Orphaned.*\s+- `PersistentVolumeClaim shop\/extra`/;
    const swapped = await story.propose({ [FILES.manifest]: deployment('v1', 'other'), [EXTRA]: null });
    expect(story.planOf(swapped).summary).toMatch(lists);
    const { summary } = story.planOf(
      await story.propose({ [FILES.rollout]: null, [FILES.manifest]: null, [EXTRA]: null }),
    );
    expect(summary).toMatch(lists);
    expect(summary).toMatch(/removed, 4 clusters in 3 waves[\s\S]*until someone approves/);
  });

  it('lists what it deletes from the clusters that a halted run reached', async () => {
    const story = await reviewing();
    await story.release('v2-bad', { [EXTRA]: job('migrate:1') });
    await story.wait('10m');
    const summary = async (files: Parameters<Review['propose']>[0]) => story.planOf(await story.propose(files)).summary;
    const deleted = /Deleted from the clusters\s+- `Job shop\/extra`/;
    expect(await summary({ ...V2, [EXTRA]: null })).toMatch(deleted);
    expect(await story.warnings({ [EXTRA]: job('migrate:2') })).toEqual(['ChangedJob']);
    const revert = await summary({ [FILES.manifest]: deployment('v1'), [EXTRA]: null });
    expect(revert).toMatch(deleted);
    expect(revert).toContain('not on stable are written, now lab.');
  });

  it('says that a return to stable after a rollback writes nothing', async () => {
    const story = await reviewing({ strategy: perGroup(CAREFUL, { failureStrategy: 'AbortAll' }) });
    await story.release('v2-bad');
    await story.wait('10m');
    const pull = await story.propose({ [FILES.manifest]: deployment('v1') });
    expect(story.planOf(pull).summary).toMatch(/: a return to the stable revision\n[\s\S]*nothing is written/);
    expect(story.planOf(pull).summary).not.toMatch(/at least/i);
    story.writes = [];
    await story.land(pull);
    await story.wait('10m');
    expect(story.writes).toEqual([]);
  });

  it('groups the clusters that get the same change', async () => {
    const story = await reviewing();
    const patches = [{ target: { kind: 'Deployment', name: 'web' }, patch: { spec: { replicas: 7 } } }];
    const overrides = [{ clusterSelector: { matchLabels: { group: 'canary' } }, patches }];
    const { summary } = story.planOf(await story.propose({ ...V2, ...story.document(undefined, { overrides }) }));
    const [, most, few] = summary.split('**On ');
    expect([most, few]).toEqual([
      expect.stringMatching(/^3 clusters/),
      expect.stringMatching(/^1 cluster:\*\* `lab`[\s\S]*replicas: 7/),
    ]);
    expect(most).not.toContain('replicas');
  });

  it('dry-runs each step, and deletes nothing that only moves to another', async () => {
    const story = await reviewing({}, { [EXTRA]: object('v1', 'ConfigMap') });
    const steps = [
      { name: 'config', manifests: ['./manifests/extra.json'] },
      { name: 'app', manifests: ['./manifests/deployment.json'], dependsOn: ['config'] },
    ];
    const { summary } = story.planOf(await story.propose(story.document(undefined, { manifests: undefined, steps })));
    expect(summary).toContain('**MovedObject**');
    expect(summary).not.toContain('Deleted');
    expect(story.hubRequests.filter(({ path }) => path.includes('dryRun'))).toHaveLength(2);
  });

  it('shows the targets and the class of a ClusterClass upgrade', async () => {
    const story = await reviewing({ tuning: { featureGates: { ClusterUpgradeGroup: true } } });
    const namespace = 'apps';
    for (const name of ['v1', 'v2']) story.hub.clusterApi.addClass({ namespace, name });
    for (const name of ['one', 'two'])
      story.hub.clusterApi.addCluster({ namespace, name, labels: { env: 'prod' }, classRef: { name: 'v1' } });
    const spec = {
      className: 'v2',
      targets: [{ name: 'prod', clusterSelector: { matchLabels: { env: 'prod' } } }],
      rolloutStrategy: { type: 'RollingUpdate', rollingUpdate: { maxRollouts: 1, rolloutDelay: '5m' } },
    };
    const upgrade = { ...rollout({}, {}, 'standard'), kind: 'ClusterUpgradeGroup', spec };
    const { state, summary } = story.planOf(await story.propose({ 'rollouts/upgrade.json': upgrade }));
    expect(state).toBe('success');
    expect(summary).toMatch(/\| 1: prod \| 2: `one`, `two` \| {2}\| 5m \|[\s\S]*^\+.*v2/m);
  });

  it('delays no command, even where one revise runs at a time', async () => {
    const story = await reviewing();
    await story.release('v3');
    await story.wait('5s');
    const { mergeBase } = story.github.repo;
    story.github.repo.mergeBase = (...commits) => story.clock.sleep(30_000).then(() => mergeBase(...commits));
    const pull = await story.propose(V2);
    story.faults.loseDispatches = true;
    await story.comment('/rollwave pause');
    await story.wait('2s');
    expect([(await story.view(story.key)).paused?.by, story.commentsOn(pull)]).toEqual(['on-call', []]);
  });

  it("stays within GitHub's limits, with every code fence closed", async () => {
    const story = await reviewing();
    const big = (name: string) => ({
      ...object('v1', 'ConfigMap', { data: { text: 'größe\n'.repeat(900) } }),
      metadata: { name, namespace: 'shop' },
    });
    const files = Array.from({ length: 20 }, (_, at) => [`rollouts/web/manifests/${at}.json`, big(`map-${at}`)]);
    const pull = await story.propose(Object.fromEntries(files));
    await story.land(pull);
    for (const text of [story.planOf(pull).summary, ...story.commentsOn(pull)]) {
      expect(Buffer.byteLength(text)).toBeLessThan(65_400);
      expect(text).toContain('The rest does not fit');
      expect(text.match(/^```diff$/gm)?.length).toBe(text.match(/^```$/gm)?.length);
    }
  });
});

describe('warnings', () => {
  it('come from what the files say', async () => {
    const gated = { requireApproval: ['west'] };
    const story = await reviewing({ strategy: perGroup(CAREFUL, gated) }, { [EXTRA]: job('migrate:1') });
    const endless = { ...CAREFUL, progressDeadline: 'None' };
    const groups = Object.keys(GROUPS);
    const variable = {
      ...deployment('v2'),
      metadata: { name: 'web', namespace: 'shop', labels: { zone: `$\{cluster.labels.zone}` } },
    };
    const scaler = object('autoscaling/v2', 'HorizontalPodAutoscaler', {
      spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 9 },
    });
    const counted = { ...deployment('v2'), spec: { ...deployment('v2').spec, replicas: 3 } };
    const freeze = { apiVersion: 'rollwave.dev/v1alpha1', kind: 'Freeze', spec: { windows: [{ from: '2099-01-01' }] } };
    const cases: [Parameters<Review['warnings']>[0], string[]][] = [
      [V2, []],
      [story.document(perGroup(CAREFUL)), ['WeakenedGate']],
      [story.document(perGroup({ ...CAREFUL, maxFailures: '50%' }, gated)), ['WeakenedStrategy']],
      [story.document(perGroup({ ...CAREFUL, minSuccessTime: '9m' }, gated)), []],
      [story.document(perGroup(endless, gated)), ['WeakenedStrategy', 'NoDeadline']],
      [{ [FILES.placement]: placement(groups, { tolerant: false }) }, ['ChangedPlacement']],
      [{ [EXTRA]: job('migrate:2') }, ['ChangedJob']],
      [{ [FILES.manifest]: { ...counted, spec: deployment('v2', 'other').spec } }, ['ImmutableField']],
      [{ [EXTRA]: object('example.com/v1', 'Database') }, ['AgentRights']],
      [{ [EXTRA]: object('example.com/v1', 'Database'), ...story.document(undefined, { grantAgent: true }) }, []],
      [{ [EXTRA]: scaler, [FILES.manifest]: counted }, []],
      [{ [EXTRA]: scaler }, []],
      [{ [FILES.manifest]: counted }, []],
      [{ 'rollouts/freeze.json': freeze }, ['ChangedFreeze']],
      [{ [FILES.rollout]: null, 'rollouts/notes.yaml': 'a: [' }, ['NotDeleted']],
      [{ [FILES.manifest]: variable, ...story.document(undefined, { substitute: true }) }, ['MissingValue']],
    ];
    for (const [files, codes] of cases) expect(await story.warnings(files)).toEqual(codes);
  });

  it('say that a workload without a count goes to one replica when its autoscaler leaves', async () => {
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const story = await reviewing(
      {},
      { [EXTRA]: { ...object('autoscaling/v2', 'HorizontalPodAutoscaler'), spec: { scaleTargetRef } } },
    );
    expect(await story.warnings({ [EXTRA]: null })).toEqual(['AutoscaledReplicas']);
  });

  it('say so too when a count leaves Git', async () => {
    const worker = (spec) => ({ [EXTRA]: { ...object('apps/v1', 'StatefulSet'), spec } });
    const story = await reviewing({}, worker({ replicas: 5 }));
    expect(await story.warnings(worker({}))).toEqual(['AutoscaledReplicas']);
  });

  it('are not needed for an object that passes to another rollout, which the plan does not list as deleted', async () => {
    const claim = object('v1', 'PersistentVolumeClaim');
    const map = object('v1', 'ConfigMap');
    const [CLAIM, MAP] = ['claim', 'map'].map((name) => `rollouts/web/manifests/${name}.json`) as [string, string];
    const story = await reviewing({}, { [CLAIM]: claim, [MAP]: map });
    const summary = async (files: Parameters<Review['propose']>[0]) => story.planOf(await story.propose(files)).summary;

    const renamed = await summary({ [FILES.rollout]: rollout(perGroup(CAREFUL), {}, 'shop') });
    expect(renamed).toMatch(/apps\/shop takes over.*Deployment shop\/web.*lets go once that is stable/);
    expect(renamed).toMatch(/takes objects over from apps\/web, whose gates/);
    expect(renamed).not.toMatch(/Deleted/);
    expect(await summary({ [FILES.rollout]: null })).toMatch(/Deleted/);
    const moved = { [MAP]: null, ...sibling('base', map) };
    expect(await summary(moved)).toMatch(/apps\/base takes over ConfigMap shop\/extra/);
    expect(await story.warnings(moved)).toEqual([]);
    expect(await story.warnings({ [CLAIM]: null, ...sibling('base', claim) })).toEqual([]);
    expect(await story.warnings({ [FILES.rollout]: null })).toEqual([]);
  });

  it.each([
    [undefined, '100%', undefined, '25% to 100%'],
    ['0%', '50%', undefined, '25% to 50%'],
    ['50%', undefined, undefined, undefined],
    [1, undefined, 3, '1 to 3'],
    [undefined, 2, 3, undefined],
  ])('compare a maxConcurrency of %j with %j as a run would, at a group size of %j', async (from, to, size, rise) => {
    const paced = (maxConcurrency) => progressive({ ...CAREFUL, maxConcurrency });
    const sized = { [FILES.placement]: placement(Object.keys(GROUPS), { clustersPerDecisionGroup: size }) };
    const story = await reviewing({ strategy: paced(from) }, sized);
    const { summary } = story.planOf(await story.propose(story.document(paced(to))));
    expect(summary).toContain('new settings');
    expect(/maxConcurrency rises from ([^.]*)/.exec(summary)?.[1]).toBe(rise);
  });

  it('come from the hub and from the open run', async () => {
    const story = await reviewing();
    story.hub.setOffline('west-1');
    expect(await story.warnings(V2)).toEqual(['OfflineClusters']);
    story.hub.setOffline('west-1', false);
    await story.release('v3');
    await story.wait('5s');
    expect(await story.warnings(V2)).toEqual(['Supersedes']);
    expect(await story.warnings({ ...V2, ...story.document(undefined, { onNewRevision: 'Queue' }) })).toEqual([]);
    await story.wait('5m');

    const create = (path: string, body: object) =>
      story.hub.transport.request({ method: 'POST', path: `/apis/${path}`, body: JSON.stringify(body) });
    await create('cluster.open-cluster-management.io/v1beta1/namespaces/apps/placements', {
      ...placement([], { name: 'labs' }),
      spec: { predicates: [{ requiredClusterSelector: { labelSelector: { matchLabels: { group: 'canary' } } } }] },
    });
    const placementRefs = [{ name: 'labs', rolloutStrategy: all({ progressDeadline: '1m' }) }];
    expect(await story.warnings(story.document(undefined, { placementRefs }))).toEqual([
      'WeakenedStrategy',
      'LeavingClusters',
    ]);

    const apiVersion = 'work.open-cluster-management.io/v1alpha1';
    await create(`${apiVersion}/namespaces/apps/manifestworkreplicasets`, {
      apiVersion,
      kind: 'ManifestWorkReplicaSet',
      metadata: { name: 'web' },
      spec: {},
    });
    expect(await story.warnings(V2)).toEqual(['LiveReplicaSet']);
  });

  const refs = (...names: string[]) => ({
    [FILES.rollout]: rollout(
      {},
      { placementRefs: names.map((name) => ({ name, rolloutStrategy: perGroup(CAREFUL) })) },
    ),
  });
  async function withStaging() {
    const story = await reviewing({}, { 'rollouts/staging.json': placement(['canary'], { name: 'staging' }) });
    story.join('stage-1', 'canary', { 'in-stores': 'no', 'in-staging': 'yes' });
    await story.wait('3m');
    return story;
  }

  it('are not needed for an added placement, whose clusters catch up', async () => {
    const story = await withStaging();
    const pull = await story.propose(refs('staging', 'stores'));
    expect(story.planOf(pull).summary).toMatch(/: new settings\n/);
    expect(await story.warnings(refs('staging', 'stores'))).toEqual([]);
    await story.land(pull);
    await story.wait('30s');
    expect(story.writes).toEqual(['stage-1=v1']);
  });

  it('call it weaker when a leading placement is moved back or dropped, and not when the last is', async () => {
    const story = await withStaging();
    await story.merge(refs('staging', 'stores'));
    await story.wait('5m');
    expect(story.planOf(await story.propose(refs('stores', 'staging'))).summary).toContain(
      'placement staging no longer goes before stores',
    );
    expect(await story.warnings(refs('stores'))).toEqual(['WeakenedStrategy', 'LeavingClusters']);
    expect(await story.warnings(refs('staging'))).toEqual(['LeavingClusters']);
  });

  it('call an upgrade weaker when it goes faster or its targets change places', async () => {
    const upgrade = (envs: string[], maxRollouts: number, rolloutDelay: string) => {
      const targets = envs.map((env) => ({ clusterSelector: { matchLabels: { env } } }));
      const spec = { className: 'v2', targets, rolloutStrategy: { rollingUpdate: { maxRollouts, rolloutDelay } } };
      return { 'rollouts/upgrade.json': { ...rollout({}, {}, 'standard'), kind: 'ClusterUpgradeGroup', spec } };
    };
    const tuning = { featureGates: { ClusterUpgradeGroup: true } };
    const story = await reviewing({ tuning }, upgrade(['stage', 'prod'], 2, '5m'));
    expect(story.planOf(await story.propose(upgrade(['prod', 'stage'], 9, '1m'))).summary).toMatch(
      /maxRollouts rises from 2 to 9; rolloutDelay falls from 5m to 1m; target target-1 no longer goes before target-2/,
    );
    expect(await story.warnings(upgrade(['stage', 'prod'], 1, '9m'))).not.toContain('WeakenedStrategy');
  });

  it("call the waves today's for a changed Placement, and unknown for a new one", async () => {
    const story = await reviewing();
    const changed = await story.propose({ [FILES.placement]: placement(['canary', 'west', 'east']) });
    expect(story.planOf(changed).summary).toMatch(/today's waves[\s\S]*2: east/);
    const placementRefs = [{ name: 'labs', rolloutStrategy: all() }];
    const added = await story.propose({
      'rollouts/labs.json': placement([], { name: 'labs' }),
      ...story.document(undefined, { placementRefs }),
    });
    expect(story.planOf(added).summary).toContain('waves are unknown until the hub has scheduled Placement labs');
    expect(story.hub.list('Placement')).toHaveLength(1);
  });
});

describe('after the merge', () => {
  it('shows each rollout in the same comment, above the plan, also once one has moved on', async () => {
    const story = await reviewing();
    const pull = await story.propose({ ...V2, ...sibling('api', deployment('v1', 'api')) });
    await story.land(pull);
    await story.wait('30s');
    const rows = () => story.commentsOn(pull).flatMap((body) => body.match(/^\| `apps.*/gm));
    expect(rows()).toEqual(
      ['api', 'web'].map((name) => `| \`apps/${name}\` | Rolling out | 0 of 3 waves passed, for 4 clusters. |`),
    );
    await story.release('v3');
    await story.wait('5m');
    expect(rows()).toEqual([
      expect.stringContaining('api` | Rolled out |'),
      expect.stringContaining('web` | Superseded |'),
    ]);
    expect(story.commentsOn(pull)).toEqual([expect.stringMatching(/<details>[\s\S]*shop\/web:v2[\s\S]*<\/details>$/)]);
  });

  it('takes under 60 writes for 10 waves, the plan included', async () => {
    const groups = Object.fromEntries(
      Array.from({ length: 10 }, (_, at) => [at ? `g${at}` : 'canary', [`a${at}`, `b${at}`]]),
    );
    const story = await reviewing({ groups });
    const before = story.github.counts.writes;
    const pull = await story.propose(V2);
    await story.land(pull);
    await story.wait('12m');
    expect(story.commentsOn(pull)).toEqual([expect.stringContaining('| Rolled out |')]);
    expect(story.github.counts.writes - before).toBeLessThan(60);
  });

  it('shows drift on the finished check, and stops writing when it keeps coming', async () => {
    const story = await reviewing({ tuning: { driftScanMs: 1 } });
    const run = () => story.github.checkRuns.findLast(({ name }) => name === 'rollwave / apps/web');
    const drift = async () => {
      const path = '/apis/work.open-cluster-management.io/v1/namespaces/lab/manifestworks/apps.web';
      await story.hub.transport.request({ method: 'DELETE', path });
      await story.wait('3m');
    };
    await drift();
    expect([run()?.state, story.fleet().lab]).toEqual(['success', 'v1']);
    expect(run()?.summary).toMatch(/Drift at .* for lab/);
    expect(run()?.summary).not.toContain('to be restored');
    for (let again = 0; again < 3; again++) await drift();
    const { writes } = story.github.counts;
    await drift();
    expect([run()?.summary, story.github.counts.writes]).toEqual([expect.stringContaining('keeps changing'), writes]);
  });
});
