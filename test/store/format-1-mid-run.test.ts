// The fixture is what format version 1 stored, midway through a run: v1 is stable, the canary and e1 have v2, e2 has
// saved intent that is not written, w1 is waiting, the lease is a dead worker's, and a command lies in the inbox.
// Every later version must pass this with the fixture as it is.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { asFiles, deployment, tagOf } from '../support/config-files.ts';
import { FILES } from '../support/story.ts';
import { World } from '../support/world.ts';

const saved = JSON.parse(readFileSync(new URL('../fixtures/format-1/mid-run.json', import.meta.url), 'utf8'));

function open(table = saved.table) {
  const world = new World({}, { ...saved, table });
  for (const files of saved.merges) world.github.merge({ files });
  const writes: string[] = [];
  world.hub.onWrite(({ namespace, before, after }) => {
    if (tagOf(before) !== tagOf(after)) writes.push(`${namespace}=${tagOf(after)}`);
  });
  const wait = async () => {
    await world.clock.advance(600_000);
    expect(world.bugs).toEqual([]);
  };
  return { world, writes, wait };
}

test('finishes the run with no extra write, and then asks before the new defaults reach any cluster', async () => {
  const { world, writes, wait } = open();
  const generations = () => world.hub.list('ManifestWork').map(({ metadata }) => metadata.generation);
  world.github.merge({
    files: { 'rollouts/web/manifests/empty.yaml': '# A new file makes it read the rollout again.\n' },
  });
  await wait();
  expect([writes, generations()]).toEqual([
    ['e2=v2', 'w1=v2'],
    [2, 2, 2, 2],
  ]);
  const view = await world.view('apps/web');
  expect(view).toMatchObject({
    stable: view.history[1].hash,
    history: [{ number: 3, outcome: 'pending' }, { number: 2, outcome: 'completed' }, { number: 1 }],
    gates: [{ kind: 'upgrade', reason: expect.stringContaining('unchanged files') }],
  });
  expect(view.events).toContainEqual(
    expect.objectContaining({ command: expect.objectContaining({ action: 'resume' }) }),
  );

  const actor = { login: 'on-call', via: 'cli' as const, canWrite: true, teams: [] };
  await world.store.wake('apps/web', { id: 'go', action: 'approve', argument: 'upgrade', run: 3, actor });
  await wait();
  await wait();
  expect((await world.view('apps/web')).run).toMatchObject({ number: 3, status: 'Succeeded' });
  for (const { spec } of world.hub.list('ManifestWork')) expect(JSON.stringify(spec)).toContain('ServerSideApply');
});

test('asks the same without any merge, and not of a merge that changes the workload', async () => {
  const { world, wait } = open();
  await wait();
  expect((await world.view('apps/web')).gates).toMatchObject([{ kind: 'upgrade' }]);
  world.github.merge({ files: asFiles({ [FILES.manifest]: deployment('v3') }) });
  await wait();
  await wait();
  expect(await world.view('apps/web')).toMatchObject({ gates: [], run: { status: 'Succeeded' } });
  expect(world.hub.list('ManifestWork').map(tagOf)).toEqual(['v3', 'v3', 'v3', 'v3']);
});

test('needs no approval either if that merge is the first thing that it reads', async () => {
  const { world, wait } = open();
  world.github.merge({ files: asFiles({ [FILES.manifest]: deployment('v3') }) });
  await wait();
  await wait();
  expect(world.hub.list('ManifestWork').map(tagOf)).toEqual(['v3', 'v3', 'v3', 'v3']);
});

test('rolls the run back to the stable revision that it stored', async () => {
  const { world, wait } = open();
  world.hub.behaviour = (_, work) => (tagOf(work) === 'v2' ? 'degraded' : 'healthy');
  world.hub.reevaluate();
  await wait();
  expect(world.hub.list('ManifestWork').map(tagOf)).toEqual(['v1', 'v1', 'v1', 'v1']);
});

test('refuses a table of a newer format, and overwrites none of it', async () => {
  const newer = saved.table.map((item: object) => ({ ...item, format: 1_000 }));
  const { world, writes, wait } = open(newer);
  world.advance('apps/web');
  await wait();
  await expect(world.view('apps/web')).rejects.toThrow(/written by a newer Rollwave/);
  expect(world.table.dump()).toEqual(newer);
  expect(writes).toEqual([]);
});
