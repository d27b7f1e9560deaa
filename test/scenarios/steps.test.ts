import { describe, expect, it } from 'vitest';
import { canaryFirst, deployment, perGroup, placement, rollout, tagOf } from '../support/config-files.ts';
import { mergedExample } from '../support/example-world.ts';
import { FILES, Story } from '../support/story.ts';

const STEPS = ['db', 'api', 'ui'];
const HALT = perGroup({ ...canaryFirst, progressDeadline: '5m' });
const ROLL_BACK = { ...HALT, failureStrategy: 'AbortAll' };
const groups = { canary: ['a'], prod: ['b'] };

/** A rollout of one Deployment a step. */
class Steps extends Story {
  /** Each change of a spec, as `cluster/step=tag`; the rollout's name stands for a work without a step. */
  log: string[] = [];
  readonly #strategy: object;

  constructor(strategy: object, fleet = groups) {
    super({ groups: fleet, strategy });
    this.#strategy = strategy;
    this.hub.onWrite(({ verb, kind, namespace, before, after }) => {
      if (kind !== 'ManifestWork' || (verb !== 'delete' && before?.metadata.generation === after?.metadata.generation))
        return;
      const step = (after ?? before)?.metadata.name.split('.').at(-1);
      this.log.push(`${namespace}/${step}=${verb === 'delete' ? 'none' : tagOf(after)}`);
    });
  }

  /** One tag for each step, in order. */
  ship(...tags: string[]) {
    const names = STEPS.slice(0, tags.length);
    const steps = names.map((name) => ({ name, manifests: [`./${name}.json`] }));
    return this.merge({
      [FILES.placement]: placement(Object.keys(groups)),
      [FILES.rollout]: rollout(this.#strategy, { manifests: undefined, ordered: true, steps }),
      ...Object.fromEntries(
        STEPS.map((name, at) => [`rollouts/web/${name}.json`, tags[at] ? deployment(tags[at], name) : null]),
      ),
    });
  }

  held(cluster: string) {
    const works = this.hub.list('ManifestWork', cluster);
    return Object.fromEntries(works.map((work) => [work.metadata.name.split('.').at(-1), tagOf(work)]));
  }

  async reason(cluster: string) {
    return (await this.run()).waves.flatMap(({ clusters }) => clusters).find(({ name }) => name === cluster)?.reason;
  }
}

async function onV1(strategy = HALT, fleet = groups) {
  const story = new Steps(strategy, fleet);
  await story.ship('v1', 'v1', 'v1');
  await story.wait('2m');
  story.log = [];
  return story;
}

const inOrder = (tag: string) => ['a', 'b'].flatMap((cluster) => STEPS.map((step) => `${cluster}/${step}=${tag}`));

describe('ordered steps', () => {
  it('reach a cluster one after another, and the next wave only after the last', async () => {
    const story = await onV1();
    await story.ship('v2', 'v2', 'v2');
    await story.wait('2m');
    expect(story.log).toEqual(inOrder('v2'));
    expect(story.checks().run).toBe('success');

    const advances = () => story.invocations.filter(({ name }) => name === 'advance').length;
    await story.wait('3m');
    const settled = advances();
    await story.wait('25m');
    expect(advances()).toBe(settled);
  });

  it('stop at a step that fails, and name it', async () => {
    const story = await onV1();
    await story.ship('v2', 'bad', 'v2');
    await story.wait('10m');
    expect(story.log).toEqual(['a/db=v2', 'a/api=bad']);
    expect(await story.reason('a')).toContain('Step api: Deployment shop/api is degraded');
    expect(story.checks().run).toBe('failure');
  });

  it('time out at a step that never gets ready', async () => {
    const story = await onV1();
    story.behave('a=slow', 'progressing');
    await story.ship('v2', 'slow', 'v2');
    await story.wait('6m');
    expect(story.held('a')).toEqual({ db: 'v2', api: 'slow', ui: 'v1' });
    expect(await story.states()).toMatchObject({ a: 'timedOut' });
    expect(await story.reason('a')).toContain('Step api');
  });

  it('fail on a later step that the hub refuses', async () => {
    const story = await onV1();
    story.hub.onWrite(() => story.hub.refuseWrites('a', 'no more'));
    await story.ship('v2', 'v2', 'v2');
    await story.wait('2m');
    expect(await story.states()).toMatchObject({ a: 'failed' });
    expect(await story.reason('a')).toContain('no more');
  });

  it.each([1, 2, 3])('carry on after a crash at write %i, repeating none', async (count) => {
    const story = await onV1();
    story.hub.onWrite(() => story.log.length === count && story.crash());
    await story.ship('v2', 'v2', 'v2');
    await story.wait('10m');
    expect(story.log).toEqual(inOrder('v2'));
    expect(story.checks().run).toBe('success');
  });

  it('are all rolled back at once, on a cluster that has gone offline too', async () => {
    const story = await onV1(ROLL_BACK, { canary: ['a', 'c'], prod: ['b'] });
    story.hub.onWrite(() => story.log.at(-1) === 'c/ui=bad' && story.hub.setOffline('c'));
    await story.ship('v2', 'v2', 'bad');
    await story.wait('3m');
    expect(story.log).toContain('c/ui=bad');
    for (const cluster of ['a', 'b', 'c']) expect(story.held(cluster)).toEqual({ db: 'v1', api: 'v1', ui: 'v1' });
  });

  it('lose a dropped step last, and an added one at once in a rollback', async () => {
    const story = await onV1(ROLL_BACK);
    await story.ship('v2', 'v2');
    await story.wait('2m');
    expect(story.log.slice(0, 3)).toEqual(['a/db=v2', 'a/api=v2', 'a/ui=none']);
    story.log = [];
    await story.ship('v2', 'v2', 'bad');
    await story.wait('3m');
    expect(story.log).toEqual(['a/ui=bad', 'a/ui=none']);
  });

  it('are removed in reverse order from a cluster that leaves', async () => {
    const story = await onV1();
    story.leave('b');
    await story.wait('3m');
    expect(story.log).toEqual(['b/ui=none', 'b/api=none', 'b/db=none']);
    expect(story.held('b')).toEqual({});
  });

  it('get back a step that someone deleted while nothing was watching', async () => {
    const story = await onV1();
    await story.wait('3m');
    story.hub.delete('ManifestWork', 'b', 'apps.web.api');
    await story.wait('12m');
    expect(story.log).toEqual(['b/api=v1']);
  });

  it('take over from a single work, and give way to it again in a rollback', async () => {
    const story = new Steps(ROLL_BACK);
    await story.release('v1', { [FILES.manifest]: deployment('v1', 'db') });
    await story.wait('2m');
    story.log = [];
    await story.merge({ [FILES.manifest]: null });
    await story.ship('v2', 'bad');
    await story.wait('3m');
    expect(story.held('a')).toEqual({ web: 'v1' });
    expect(story.work('a').spec).not.toHaveProperty('deleteOption');
    story.log = [];
    await story.ship('v3', 'v3');
    await story.wait('3m');
    expect(story.log.slice(0, 4)).toEqual(['a/web=v1', 'a/db=v3', 'a/api=v3', 'a/web=none']);
    expect(story.checks().run).toBe('success');
  });

  it.each([
    ['times out', (story: Steps) => story.wait('10m')],
    ['is aborted with no stable revision', (story: Steps) => story.comment('/rollwave abort')],
  ])('go no further once the run %s', async (_, stop) => {
    const story = new Steps(HALT);
    story.behave('a=slow', 'progressing');
    await story.ship('slow', 'v1', 'v1');
    await story.wait('1m');
    await stop(story);
    await story.wait('5s');
    story.behave('a=slow', 'healthy');
    await story.wait('30m');
    expect(story.log).toEqual(['a/db=slow']);

    await story.comment('/rollwave retry');
    await story.wait('3m');
    expect(story.held('b')).toEqual({ db: 'slow', api: 'v1', ui: 'v1' });
  });

  it('get their first step after a worker died in the handover before it, although the run has halted since', async () => {
    const story = new Steps(perGroup({ ...canaryFirst, progressDeadline: '20s' }));
    await story.release('v1', { [FILES.manifest]: deployment('v1', 'db') });
    await story.wait('2m');
    story.log = [];
    story.hub.onWrite(() => story.log.length === 1 && story.crash());
    await story.merge({ [FILES.manifest]: null });
    await story.ship('v2', 'v2');
    await story.wait('10m');
    expect(await story.states()).toMatchObject({ a: 'timedOut' });
    expect(story.log).toEqual(['a/web=v1', 'a/db=v2']);
  });

  it('go no further for a revision that has been superseded', async () => {
    const story = await onV1();
    story.behave('b=slow', 'progressing');
    story.behave('a=v3', 'progressing');
    await story.ship('slow', 'v2', 'v2');
    await story.wait('1m');
    await story.ship('v3', 'v3', 'v3');
    await story.wait('30s');
    story.behave('b=slow', 'healthy');
    await story.wait('2m');
    expect(story.held('b')).toEqual({ db: 'slow', api: 'v1', ui: 'v1' });
  });

  it('are all restored by an abort, on a cluster that was going back to stable one by one', async () => {
    const story = await onV1();
    await story.ship('v2', 'v2', 'bad');
    await story.wait('5m');
    story.behave('a=v1', 'progressing');
    await story.ship('v1', 'v1', 'v1');
    await story.wait('1m');
    expect(story.held('a')).toEqual({ db: 'v1', api: 'v2', ui: 'bad' });
    await story.comment('/rollwave abort');
    await story.wait('10s');
    expect(story.held('a')).toEqual({ db: 'v1', api: 'v1', ui: 'v1' });
  });

  it('all reach a slow newcomer, though no run follows it', async () => {
    const story = await onV1(ROLL_BACK);
    await story.ship('bad', 'v2', 'v2');
    await story.wait('5m');
    story.behave('new', 'progressing');
    story.join('new', 'prod');
    await story.wait('30m');
    expect(story.held('new')).toEqual({ db: 'v1' });
    story.behave('new', 'healthy');
    await story.wait('12m');
    expect(story.held('new')).toEqual({ db: 'v1', api: 'v1', ui: 'v1' });
  });

  it('run as the example has them', async () => {
    const story = await mergedExample('ordered-steps', 'queues');
    expect(story.checks().run).toBe('success');
    // Each cluster has the three steps and the agent's role.
    expect(story.hub.list('ManifestWork')).toHaveLength(30 * (3 + 1));
  });
});
