import { describe, expect, it } from 'vitest';
import { identifyManifest } from '../../src/core/works/manifest.ts';
import { advance } from '../../src/pipeline/advance/advance.ts';
import { revise } from '../../src/pipeline/revise/revise.ts';
import { positionOf, type RolloutPlugin } from '../../src/plugins/plugin.ts';
import { ExtendedStory, never } from '../plugins/extended-story.ts';
import { all, canaryFirst, perGroup } from '../support/config-files.ts';

const picks = { plugin: 'smoke', failureStrategy: 'AbortAll' };
const setting = {
  groups: { canary: ['a'], prod: ['b', 'c'] },
  strategy: perGroup({ ...canaryFirst, progressDeadline: '5m' }, picks),
};
const onV1 = { a: 'v1', b: 'v1', c: 'v1' };
const onV2 = { a: 'v2', b: 'v2', c: 'v2' };
const atWork = { validate: () => ({ result: 'inProgress' as const, text: '3 of 9 tests done' }) };

const stamp: RolloutPlugin['mutate'] = (work, { cluster, result }) => {
  const { position, total } = positionOf(cluster, result);
  const annotations = { ...work.metadata.annotations, stamp: `${position} of ${total}` };
  return { ...work, metadata: { ...work.metadata, annotations } };
};
const stamps = (story: ExtendedStory, clusters = ['a', 'b', 'c']) =>
  clusters.map((cluster) => story.work(cluster)?.metadata.annotations?.stamp);

describe('a rollout with a plugin', () => {
  it('begins, mutates and validates each cluster, and waits for the answer before the next wave', async () => {
    const story = await ExtendedStory.onV1(setting);
    const progress: string[] = [];
    const rollout: RolloutPlugin['rollout'] = {
      ...atWork,
      progress: ({ result }) => void progress.push(result.applied.map((each) => each.rolloutStatus).join()),
    };
    story.plugin = { rollout, mutate: stamp };
    await story.release('v2');
    await story.wait('20s');
    expect(await story.states()).toEqual({ a: 'validating', b: 'waiting', c: 'waiting' });
    expect((await story.run()).waves[0]?.clusters[0]?.reason).toContain('3 of 9 tests done');

    rollout.validate = () => ({ result: 'succeeded' });
    await story.wait('20s');
    expect(story.fleet()).toEqual(onV2);
    expect(stamps(story)).toEqual(['1 of 3', '2 of 3', '3 of 3']);
    expect(story.calls[0]).toBe('Initialize');
    expect(story.called(/ b$/)).toEqual(['BeginRollout b', 'MutateManifestWork b', 'ValidateRolloutCompletion b']);
    expect(progress).toContain('Validating');
    expect(progress.at(-1)).toBe('Succeeded,Succeeded,Succeeded');
    expect((await story.run()).status).toBe('Succeeded');
  });

  it("keeps a work's name, namespace and marks from a mutation", async () => {
    const story = await ExtendedStory.onV1(setting);
    story.plugin.mutate = (work) => {
      const forged = Object.keys(work.metadata.labels ?? {}).map((key) => [key, 'forged']);
      const labels = { ...Object.fromEntries(forged), team: 'shop' };
      return { ...work, metadata: { name: 'other', namespace: 'c', labels } };
    };
    await story.release('v2');
    await story.wait('20s');
    expect(story.writes).toEqual(['a=v2', 'b=v2', 'c=v2']);
    expect(story.work('a')?.metadata).toMatchObject({ name: 'apps.web', labels: { team: 'shop' } });
    expect(JSON.stringify(story.work('a'))).not.toContain('forged');
  });

  it("shows a mutation a Secret's text, and still judges a workload whose annotations it replaced", async () => {
    const story = await ExtendedStory.onV1(setting);
    story.plugin.mutate = (work, { cluster }) => {
      const filled = JSON.parse(JSON.stringify(work).replace('PLACEHOLDER', `db.${cluster}`));
      for (const { metadata } of filled.spec.workload.manifests) metadata.annotations = { by: 'plugin' };
      return filled;
    };
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db', namespace: 'shop' } };
    await story.release('v2', { 'rollouts/web/manifests/db.json': { ...secret, stringData: { host: 'PLACEHOLDER' } } });
    await story.wait('20s');
    expect((await story.run()).status).toBe('Succeeded');
    expect(story.hub.cluster('b').read(identifyManifest(secret))?.data).toEqual({ host: btoa('db.b') });
  });

  it('calls only the hooks that the plugin claims', async () => {
    const story = await ExtendedStory.onV1(setting);
    story.plugin = { mutate: stamp };
    await story.release('v2');
    await story.wait('20s');
    expect((await story.run()).status).toBe('Succeeded');
    expect(new Set(story.calls.map((call) => call.split(' ')[0]))).toEqual(
      new Set(['Initialize', 'MutateManifestWork']),
    );
  });

  it('fails a cluster with the text of the plugin, and rolls back through the abort hooks', async () => {
    const story = await ExtendedStory.onV1(setting);
    const validate = () => ({ result: 'failed' as const, text: `GET /cart\ngave 500 @on-call ${'x'.repeat(9000)}` });
    story.plugin = { rollout: { validate }, abort: {}, mutate: stamp };
    await story.release('v2');
    await story.wait('30s');
    expect(story.writes).toEqual(['a=v2', 'a=v1']);
    expect(story.said('wave 1: canary')).toContain('GET /cart gave 500');
    expect(story.said('wave 1: canary')).not.toContain('x'.repeat(500));
    expect(stamps(story, ['a'])).toEqual([undefined]);
    expect(new Set(story.called(/Abort/))).toEqual(
      new Set(['BeginAbort a', 'ProgressAbort', 'ValidateAbortCompletion a']),
    );
  });

  it('times a cluster out when the plugin never finishes, and no worker stays merely to poll', async () => {
    const story = await ExtendedStory.onV1(setting);
    story.plugin = { rollout: atWork };
    await story.release('v2');
    await story.wait('2m');
    story.calls = [];
    await story.wait('110s');
    expect(story.called(/Validate/).length).toBeOneOf([1, 2]);
    await story.wait('2m');
    expect((await story.view(story.key)).undone?.counts.timedOut).toBe(1);
    expect(story.fleet()).toEqual(onV1);
  });

  it('carries on after a crash in a hook and another in a validation, with the same stamps', async () => {
    const story = await ExtendedStory.onV1(setting);
    story.plugin = { rollout: { begin: ({ cluster }) => (cluster === 'c' ? never() : undefined) }, mutate: stamp };
    await story.release('v2');
    await story.wait('10s');
    expect(story.fleet()).toEqual({ ...onV2, c: 'v1' });
    story.crash();
    story.plugin.rollout = { validate: never };
    await story.wait('2m');
    expect((await story.states()).c).toBe('validating');
    story.crash();
    story.plugin.rollout = {};
    await story.wait('3m');
    expect(story.writes).toEqual(['a=v2', 'b=v2', 'c=v2']);
    expect(stamps(story)).toEqual(['1 of 3', '2 of 3', '3 of 3']);
    expect((await story.run()).status).toBe('Succeeded');
  });

  it.each(['refuses', 'hangs'] as const)('holds past the deadline while the plugin %s, and says so', async (outage) => {
    const story = await ExtendedStory.onV1(setting);
    story.outage = outage;
    await story.release('v2');
    await story.wait('8m');
    expect(story.writes).toEqual([]);
    expect(story.said('wave 1: canary')).toContain('Plugin smoke is down');
    story.outage = undefined;
    await story.wait('2m');
    expect(story.fleet()).toEqual(onV2);
  });

  it('holds when the plugin is no longer registered', async () => {
    const story = await ExtendedStory.onV1(setting);
    story.registered = false;
    await story.release('v2');
    await story.wait('1m');
    expect(story.writes).toEqual([]);
    expect(story.said('wave 1: canary')).toContain('No plugin is registered as');
  });

  it('mutates for a newcomer and a repair, and calls nothing for a deletion', async () => {
    const story = await ExtendedStory.onV1(setting);
    story.plugin.mutate = stamp;
    story.join('d', 'prod');
    await story.wait('2m');
    expect(stamps(story, ['d'])).toEqual(['4 of 4']);
    story.hub.delete('ManifestWork', 'b', 'apps.web');
    await story.wait('11m');
    expect(stamps(story, ['b'])).toEqual(['2 of 4']);
    story.calls = [];
    story.leave('c');
    await story.wait('3m');
    expect(story.work('c')).toBeUndefined();
    expect(story.called(/ c$/)).toEqual([]);
  });

  it('leaves in time although a hook hangs', async () => {
    const story = await ExtendedStory.onV1(setting);
    story.plugin.rollout = { begin: never };
    story.faults.loseDispatches = true;
    await story.release('v2');
    story.invoke('revise', revise);
    await story.wait('1s');
    const leaveBy = story.clock.now() + 27_000;
    await story.clock.run(advance(story.portsFor({ name: 'advance', killed: false }), story.key, { leaveBy }));
    expect(story.called(/Begin/)).toEqual(['BeginRollout a']);
    expect(story.clock.now()).toBeLessThan(leaveBy);
    expect(story.writes).toEqual([]);
  });
});

describe('a rollback', () => {
  // More than twice as many as are written at once.
  const clusters = Array.from({ length: 70 }, (_, at) => `c${at}`);
  const troubles = {
    'refuses connections': (story: ExtendedStory) => Object.assign(story, { outage: 'refuses' }),
    hangs: (story: ExtendedStory) => Object.assign(story, { outage: 'hangs' }),
    'hangs in its hooks': (story: ExtendedStory) =>
      Object.assign(story.plugin, { abort: { begin: never, validate: never } }),
    throws: (story: ExtendedStory) => Object.assign(story.plugin, { mutate: () => Promise.reject(new Error('bug')) }),
  };

  it.each(Object.entries(troubles))(
    'waits once, and not for each cluster, for a plugin that %s',
    async (_, trouble) => {
      const story = await ExtendedStory.onV1({ groups: { prod: clusters }, strategy: all({}, picks) });
      story.plugin.rollout = atWork;
      await story.release('v2');
      await story.wait('10s');
      expect(new Set(Object.values(story.fleet()))).toEqual(new Set(['v2']));
      trouble(story);
      await story.comment('/rollwave abort');
      await story.wait('4s');
      expect(new Set(Object.values(story.fleet()))).toEqual(new Set(['v1']));
      await story.wait('6s');
      expect(await story.run()).toMatchObject({ kind: 'rollback', phase: 'completed', counts: { succeeded: 70 } });
    },
  );

  it('does not wait for a hook of the run that it undoes, whose write never lands', async () => {
    const story = await ExtendedStory.onV1(setting);
    story.plugin.rollout = { begin: ({ cluster }) => (cluster === 'c' ? story.clock.sleep(25_000) : undefined) };
    await story.release('v2');
    await story.wait('10s');
    await story.comment('/rollwave abort');
    await story.wait('6s');
    expect(await story.run()).toMatchObject({ kind: 'rollback', phase: 'completed' });
    await story.wait('1m');
    expect(story.writes).toEqual(['a=v2', 'b=v2', 'a=v1', 'b=v1']);
  });
});
