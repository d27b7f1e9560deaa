import { expect, test } from 'vitest';
import { identifyManifest } from '../../src/core/works/manifest.ts';
import { createHub } from '../../src/hub/hub.ts';
import type { HubRequest } from '../../src/hub/kube/transport.ts';
import type { Check, CheckHandle } from '../../src/ports/github.ts';
import { ServiceError } from '../../src/ports/system.ts';
import { all, canaryFirst, deployment, freeze, perGroup, placement, tagOf } from '../support/config-files.ts';
import { FILES, type Setting, Story } from '../support/story.ts';

// Faults that the simulation found. Each is told as a story, because a seed reproduces only at its own commit.

class FaultyStory extends Story {
  /** Every worker dies as soon as GitHub has taken such a check. */
  fatal: ((check: Check) => boolean) | undefined;
  /** The first such post fails at once, and lands five seconds later. */
  late: ((check: Check) => boolean) | undefined;
  /** Watches on this resource stay open and say nothing. */
  silent: string | undefined;

  override portsFor(invocation: Parameters<Story['portsFor']>[0]) {
    const ports = super.portsFor(invocation);
    const post = async (check: Check, handle?: CheckHandle) => {
      if (this.late?.(check)) {
        this.late = undefined;
        void this.clock.sleep(5_000).then(() => ports.github.checks.post(check, handle));
        throw new ServiceError('github', 'retryable', 'GitHub did not answer.');
      }
      const posted = await ports.github.checks.post(check, handle);
      if (this.fatal?.(check)) this.crash();
      return posted;
    };
    const isSilent = ({ path }: HubRequest) => path.includes(`/${this.silent}?`);
    async function* heard(request: HubRequest, chunks: AsyncIterable<string>) {
      for await (const chunk of chunks) if (!isSilent(request)) yield chunk;
    }
    const request = async (sent: HubRequest) => {
      if (invocation.killed) return new Promise<never>(() => {});
      const response = await this.hub.transport.request(sent);
      return { ...response, chunks: response.chunks && heard(sent, response.chunks) };
    };
    const hub = createHub({ ...ports, transport: { request, stream: request } });
    return { ...ports, hub, github: { ...ports.github, checks: { ...ports.github.checks, post } } };
  }
}

async function onV1(setting: Partial<Setting> = {}) {
  const story = new FaultyStory({ groups: { canary: ['a'], east: ['b', 'c'] }, strategy: all(), ...setting });
  await story.release('v1');
  await story.wait('5s');
  return story;
}

const unconcluded = ({ github }: Story) =>
  github.checkRuns
    .flatMap(({ commit }) => github.latestChecks(commit))
    .filter(({ completed, state }) => !completed || state === 'action_required');

test('concludes a check whose worker died before saving it, although its gate is gone when the next one starts', async () => {
  const story = await onV1();
  story.fatal = ({ state }) => state === 'action_required';
  await story.merge({ [FILES.rollout]: null });
  await story.wait('5s');
  expect(unconcluded(story)).toContainEqual(expect.objectContaining({ state: 'action_required' }));

  story.fatal = undefined;
  await story.release('v2', story.document());
  await story.wait('5m');
  expect(story.fleet()).toEqual({ a: 'v2', b: 'v2', c: 'v2' });
  expect(unconcluded(story)).toEqual([]);
});

test('comes to rest after a withdrawal that began while a cluster was out of the Placement', async () => {
  const story = await onV1({ tolerant: false });
  story.hub.setOffline('c');
  await story.wait('5s');
  await story.merge({ [FILES.rollout]: null });
  await story.wait('5s');
  await story.comment('/rollwave approve');
  await story.wait('5s');
  story.hub.setOffline('c', false);
  await story.wait('10m');
  expect(story.fleet()).toEqual({});
  expect(await story.table.due()).toEqual([]);
});

test('does not take a cluster that went offline for one that left, when the watch on clusters has stalled', async () => {
  const story = await onV1({ tolerant: false, strategy: perGroup(canaryFirst) });
  story.silent = 'managedclusters';
  story.hub.setOffline('c');
  await story.wait('1m');
  expect(story.writes).not.toContain('c=none');
});

test('updates the newest check of a wave, although workers that died posted it with and without its gate', async () => {
  const story = new FaultyStory({
    groups: { canary: ['a'], east: ['b'] },
    strategy: perGroup(canaryFirst, { requireApproval: ['east'] }),
  });
  story.fatal = ({ name }) => name.endsWith('east');
  await story.release('v1');
  await story.wait('1s');
  story.fatal = ({ state }) => state === 'action_required';
  await story.wait('2m');
  expect(story.check('wave 2: east').state).toBe('action_required');

  story.fatal = undefined;
  await story.release('v2', story.document());
  await story.wait('2m');
  await story.comment('/rollwave approve');
  await story.wait('2m');
  expect(unconcluded(story)).toEqual([]);
});

test('shows a gate that comes back, although another has had the name of its check meanwhile', async () => {
  const story = await onV1();
  for (const cluster of ['d', 'e', 'f', 'g', 'h']) story.join(cluster, 'east');
  await story.wait('10s');
  story.leave('h');
  await story.wait('10s');
  story.join('h', 'east');
  await story.wait('10s');
  await story.press(story.check('approval: fleet change'), 'approve');
  await story.wait('10s');
  expect(Object.keys(story.fleet())).toHaveLength(8);
});

test('concludes the check of a gate that outlived a run, although the workers that posted it for each died', async () => {
  const story = await onV1();
  const newcomers = ['d', 'e', 'f', 'g', 'h'];
  story.fatal = ({ state }) => state === 'action_required';
  const edit = await story.merge({ [FILES.placement]: placement(['canary', 'east', 'west']) });
  for (const cluster of newcomers) story.join(cluster, 'west');
  await story.wait('20s');
  await story.release('v2');
  await story.wait('3m');
  expect(story.check('approval: fleet change', edit).externalId).toContain('run=2');

  for (const cluster of newcomers) story.leave(cluster);
  story.fatal = undefined;
  await story.wait('5m');
  expect(story.fleet()).toEqual({ a: 'v2', b: 'v2', c: 'v2' });
  expect(unconcluded(story)).toEqual([]);
});

/** A run of v2 waits for approval of `east`, and a later merge waits because it would remove that gate. */
async function behindWeakenedGate() {
  const story = await onV1();
  const gated = story.document(perGroup(canaryFirst, { requireApproval: ['east'] }));
  const release = await story.release('v2', gated);
  await story.wait('10s');
  const later = await story.release('v3', story.document(perGroup(canaryFirst)));
  await story.wait('10s');
  return { story, release, later };
}

test.each(['expedite urgent', 'skip b', 'abort', 'approve east'])(
  'refuses "%s" on a pull request that waits at a weakened gate, because the run is that of another',
  async (command) => {
    const { story } = await behindWeakenedGate();
    await story.comment(`/rollwave ${command}`);
    await story.wait('10s');
    expect((await story.view(story.key)).events.findLast((event) => event.command)?.command?.accepted).toBe(false);
    expect(story.fleet()).toEqual({ a: 'v2', b: 'v1', c: 'v1' });
  },
);

test('does not take "Re-run all checks" on such a pull request for a retry of the other one', async () => {
  const { story, release, later } = await behindWeakenedGate();
  await story.comment('/rollwave abort', { on: release });
  await story.wait('10s');
  const sender = { login: 'on-call', type: 'User' };
  await story.webhook('check_suite', { action: 'rerequested', check_suite: { head_sha: later.commit }, sender });
  await story.wait('10s');
  expect(story.answer).toMatch(/nothing to retry/);
  expect(story.fleet()).toEqual({ a: 'v1', b: 'v1', c: 'v1' });
});

test('shows a gate again after an older post, which had got no reply, has landed over it', async () => {
  const story = await onV1();
  story.late = ({ name, state }) => name.endsWith('east') && state === 'queued';
  const window = { from: '2027-01-01', to: '2027-01-04T09:01:00', groups: ['east'] };
  const merged = await story.release('v2', { ...story.document(perGroup(canaryFirst)), ...freeze(window) });
  await story.wait('3s');
  await story.merge(story.document(perGroup(canaryFirst, { requireApproval: ['east'] })));
  await story.wait('10s');
  expect(story.check('wave 2: east', merged).state).toBe('queued');
  await story.wait('2m');
  await story.press(story.check('wave 2: east', merged), 'approve');
  await story.wait('10s');
  expect(story.fleet()).toEqual({ a: 'v2', b: 'v2', c: 'v2' });
  expect(unconcluded(story)).toEqual([]);
});

/** Merges a bad release as a step, which is rolled back. Returns a function that lands that step's create once more. */
async function rollBackStep(story: Story) {
  const steps = [{ name: 'base', manifests: ['./manifests'] }];
  const strategy = { ...perGroup(canaryFirst), failureStrategy: 'AbortAll' };
  await story.release('bad', story.document(strategy, { manifests: undefined, steps }));
  await story.wait('5s');
  const { apiVersion, kind, metadata, spec } = story.hub.get('ManifestWork', 'a', 'apps.web.base');
  const { name, namespace, labels, annotations } = metadata;
  return () => story.hub.create({ apiVersion, kind, metadata: { name, namespace, labels, annotations }, spec });
}

test.each([
  ['after the rollback', 'healthy'],
  ['while the rollback waits for the cluster', 'progressing'],
])('removes a step that is created late, %s, without waiting for what it has overwritten', async (_, answer) => {
  const story = await onV1();
  const landLate = await rollBackStep(story);
  story.behave('a=v1', answer);
  await story.wait('2m');
  expect(story.hub.list('ManifestWork', 'a').map(tagOf)).toEqual(['v1']);

  const image = () =>
    story.hub.cluster('a').read(identifyManifest(deployment('v1'))).spec.template.spec.containers[0].image;
  story.behave('a=v1', 'progressing');
  landLate();
  await story.wait('2s');
  expect(image()).toMatch(/:bad$/);
  await story.wait('20m');
  expect(story.hub.list('ManifestWork', 'a').map(tagOf)).toEqual(['v1']);
  story.hub.resync();
  await story.wait('5s');
  expect(image()).toMatch(/:v1$/);
});

test('goes through the steps again when a label changes what the cluster gets between two of them', async () => {
  const story = await onV1();
  const override = (name: string) => ({
    target: { kind: 'Deployment', name },
    patch: { spec: { template: { spec: deployment('fix', name).spec.template.spec } } },
  });
  const spec = {
    manifests: undefined,
    ordered: true,
    steps: ['db', 'app'].map((name) => ({ name, manifests: [`./${name}.json`] })),
    overrides: [{ clusterSelector: { matchLabels: { ring: 'red' } }, patches: ['db', 'app'].map(override) }],
  };
  const stepsOn = (cluster: string) =>
    ['db', 'app'].map((step) => tagOf(story.hub.get('ManifestWork', cluster, `apps.web.${step}`)));
  story.behave('b=v2', 'progressing');
  story.behave('b=fix', 'progressing');
  await story.merge({
    ...story.document(all(), spec),
    [FILES.manifest]: null,
    'rollouts/web/db.json': deployment('v2', 'db'),
    'rollouts/web/app.json': deployment('v2', 'app'),
  });
  await story.wait('10s');
  expect(stepsOn('b')).toEqual(['v2', undefined]);

  story.join('b', 'east', { ring: 'red' });
  await story.wait('5s');
  story.behave('b=v2', 'healthy');
  await story.wait('1m');
  expect(stepsOn('b')).toEqual(['fix', undefined]);

  story.behave('b=fix', 'healthy');
  await story.wait('1m');
  expect([stepsOn('b'), stepsOn('c')]).toEqual([
    ['fix', 'fix'],
    ['v2', 'v2'],
  ]);
});

test('a withdrawn rollout that the index has forgotten still notices that its last cluster has returned', async () => {
  const story = await onV1();
  story.hub.setOffline('c');
  await story.wait('1m');
  await story.merge({ [FILES.rollout]: null, [FILES.manifest]: null });
  await story.wait('1m');
  await story.comment(`/rollwave approve ${story.key}`);
  await story.wait('5m');
  await story.merge({ 'rollouts/other.json': placement([], { name: 'other' }) });
  await story.wait('15m');
  const { index } = await story.store.readIndex();
  expect([index.rollouts, (await story.states()).c]).toEqual([{}, 'deferred']);

  story.hub.setOffline('c', false);
  await story.wait('5m');
  expect((await story.states()).c).toBe('succeeded');
});
