import { expect, it } from 'vitest';
import { revise } from '../../src/pipeline/revise/revise.ts';
import type { Ports } from '../../src/ports/index.ts';
import { deployment, perGroup, placement, rollout, tagOf } from '../support/config-files.ts';
import { named, Story } from '../support/story.ts';

/** A new AWS account, which throttles any invocation beyond its ten. */
class NewAccount extends Story {
  override concurrency = 10;
  running = 0;
  most = 0;

  override invoke(name: string, run: (ports: Ports) => Promise<void>) {
    const counts = Number(name === 'advance');
    this.running += counts;
    this.most = Math.max(this.most, this.running);
    super.invoke(name, (ports) =>
      run(ports).finally(() => {
        this.running -= counts;
      }),
    );
  }
}

const strategy = perGroup({ minSuccessTime: '50s' }, { failureStrategy: 'AbortAll' });
const filesOf = (names: string[], tag: string, how: object = strategy) =>
  Object.fromEntries(
    names.flatMap((name) => [
      [`rollouts/${name}/rollout.json`, rollout(how, {}, name)],
      [`rollouts/${name}/manifests/app.json`, deployment(tag, name)],
    ]),
  );

async function busyAccount(count: number) {
  const groups = { one: ['a'], two: ['b'], three: ['c'] };
  const story = new NewAccount({ groups, strategy });
  const names = named('app', count);
  await story.merge({ 'rollouts/placement.json': placement(Object.keys(groups)), ...filesOf(names, 'v1') });
  const tags = (cluster: string) => story.hub.list('ManifestWork', cluster).map(tagOf);
  return { story, names, tags };
}

it('rolls out 40 rollouts at once with half of a new account, and takes up another while that half is busy', async () => {
  const { story, tags } = await busyAccount(40);
  await story.wait('20s');
  expect([story.running, tags('a').length]).toEqual([5, 40]);
  await story.merge(filesOf(['late'], 'v1'));
  await story.wait('25s');
  expect(tags('a')).toHaveLength(41);
  await story.wait('6m');
  expect([story.most, story.running, tags('c').length]).toEqual([5, 0, 41]);
});

it('gives back the invocations that two dispatchers have started beyond the limit', async () => {
  const { story, tags } = await busyAccount(0);
  const names = named('app', 8);
  story.faults.loseDispatches = true;
  await story.merge(filesOf(names, 'v1'));
  story.invoke('revise', revise);
  await story.wait('1s');
  story.concurrency = 5;
  for (const name of names) story.advance(`apps/${name}`);
  await story.wait('1s');
  expect(story.running).toBe(8);
  await story.wait('15s');
  expect(story.running).toBe(5);
  await story.wait('6m');
  expect(tags('c')).toHaveLength(8);
});

it('starts 100 rollouts a second, so that their leases do not overrun the due index', async () => {
  const story = new NewAccount({ groups: { one: ['a'] }, strategy });
  story.concurrency = 1_000;
  await story.merge({ 'rollouts/placement.json': placement(['one']), ...filesOf(named('app', 120), 'v1') });
  await story.clock.advance(500);
  expect(story.running).toBe(100);
  await story.wait('1s');
  expect([story.running, story.hub.list('ManifestWork', 'a').length]).toEqual([120, 120]);
});

/** `advance` gets one invocation, and the plugin's Begin takes longer than a worker's turn. */
class SlowPlugin extends Story {
  override concurrency = 2;
  override portsFor(invocation: Parameters<Story['portsFor']>[0]) {
    const ports = super.portsFor(invocation);
    const plugin = {
      begin: async (_: unknown, signal: AbortSignal) => {
        await ports.clock.sleep(25_000, signal);
        signal.throwIfAborted();
      },
      mutate: async <T>(_: unknown, work: T) => work,
      progress: async () => {},
      validate: async () => ({ result: 'passed' as const, text: '' }),
    };
    return { ...ports, extensions: { plugin: () => plugin, metricGate: () => undefined, close() {} } };
  }
}

it('lets a slow plugin answer before its worker gives way to the rollouts that wait', async () => {
  const slow = perGroup({}, { plugin: 'slow' });
  const tuning = { registered: { plugins: ['slow'], prometheus: [] } };
  const story = new SlowPlugin({ groups: { one: ['a'] }, strategy: slow, tuning });
  await story.merge({ 'rollouts/placement.json': placement(['one']), ...filesOf(named('app', 12), 'v1', slow) });
  await story.wait('3m');
  expect(story.hub.list('ManifestWork', 'a')).toHaveLength(12);
});
