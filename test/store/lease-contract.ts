import { expect, it } from 'vitest';
import { LeaseLostError } from '../../src/ports/store.ts';
import { KEY, LEASE_MS, mustAcquire, noise, type OpenRig, outage, stateOf, summaryOf } from './rig.ts';

const CURSOR = `cursor#${KEY}`;

export function leaseContract(open: OpenRig) {
  it('hands a state of several chunks to the next holder, and keeps no replaced chunk', async () => {
    const { store, worker, chunkCount } = await open();
    const large = stateOf(noise(400_000));
    const first = await mustAcquire(store);
    expect(first.state).toBeUndefined();
    expect(await store.listSummaries()).toEqual([]);
    await first.save(stateOf('a'), summaryOf('a'));
    await first.save(large, summaryOf('b'));
    await first.release(undefined);
    await expect(first.renew()).rejects.toThrow(LeaseLostError);

    const second = await mustAcquire(worker());
    expect([second.epoch, second.state]).toEqual([first.epoch + 1, large]);
    expect(await store.listSummaries()).toEqual([summaryOf('b')]);
    expect(await chunkCount(CURSOR)).toBe(2);
  });

  it('gives a lease to one of several that ask at once', async () => {
    const { worker } = await open();
    const leases = await Promise.all([1, 2, 3, 4].map(() => worker().acquire(KEY, LEASE_MS)));
    expect(leases.filter(Boolean)).toHaveLength(1);
  });

  it('renews a lease with a save, unless it is fresh, so that quick saves do not write to the due index', async () => {
    const { store, clock } = await open();
    const lease = await mustAcquire(store);
    const first = lease.expiresAt;
    await clock.advance(1_000);
    await lease.save(stateOf('a'), summaryOf('a'));
    expect(lease.expiresAt).toBe(first);
    await clock.advance(4_000);
    await lease.save(stateOf('b'), summaryOf('b'));
    expect(lease.expiresAt).toBe(first + 5_000);
  });

  it('fences out a holder whose lease was taken over, and sweeps what it left', async () => {
    const { store, worker, clock, chunkCount } = await open();
    const frozen = await mustAcquire(store);
    await frozen.save(stateOf('old'), summaryOf('old'));
    await clock.advance(LEASE_MS - 1);
    await frozen.renew();
    await clock.advance(LEASE_MS - 1);
    expect(await worker().acquire(KEY, LEASE_MS)).toBeUndefined();
    await clock.advance(1);
    const successor = await mustAcquire(worker());

    await expect(frozen.save(stateOf('late'), summaryOf('late'))).rejects.toThrow(LeaseLostError);
    await expect(frozen.release(undefined)).rejects.toThrow(LeaseLostError);
    await successor.release(undefined);
    expect(await store.readRollout(KEY)).toEqual(stateOf('old'));
    expect(await chunkCount(CURSOR)).toBe(1);
  });

  it('recognises a save that landed but reported failure', async () => {
    const { table, worker, store } = await open();
    const lossy = worker({ swap: (item, expected) => table.swap(item, expected).then(() => Promise.reject(outage())) });
    await (await mustAcquire(lossy)).save(stateOf('a'), summaryOf('a'));
    expect(await store.readSummary(KEY)).toEqual(summaryOf('a'));
  });

  it.each([
    ['before the release', 'late'],
    ['during the release’s sweep', 'first'],
  ])('keeps the state whole when a failed save arrives %s', async (when, survivor) => {
    const { table, worker, store, chunkCount } = await open();
    let arrive = async () => false;
    let lateSent = false;
    const lease = await mustAcquire(
      worker({
        swap(item, expected) {
          if (!item.data?.includes('late') || lateSent) return table.swap(item, expected);
          lateSent = true;
          arrive = () => table.swap(item, expected);
          return Promise.reject(outage());
        },
        query: (pk) => arrive().then(() => table.query(pk)),
      }),
    );
    await lease.save(stateOf('first'), summaryOf('first'));
    await expect(lease.save(stateOf('late'), summaryOf('late'))).rejects.toThrow('no answer');
    if (when === 'before the release') await arrive();
    await lease.release(undefined);
    expect([lease.state, await store.readRollout(KEY)]).toEqual([stateOf(survivor), stateOf(survivor)]);
    expect(await chunkCount(CURSOR)).toBe(1);
  });

  it('returns from a save without waiting for the replaced chunks to go', async () => {
    const { worker, store } = await open();
    const lease = await mustAcquire(worker({ remove: () => new Promise(() => {}) }));
    await lease.save(stateOf('a'), summaryOf('a'));
    await lease.save(stateOf('b'), summaryOf('b'));
    expect(await store.readRollout(KEY)).toEqual(stateOf('b'));
  });

  it('reads again when the state is replaced in the middle of a read', async () => {
    const { store, interrupted } = await open();
    const lease = await mustAcquire(store);
    await lease.save(stateOf('a'), summaryOf('a'));
    const reader = interrupted('get', 2, async () => {
      await lease.save(stateOf('b'), summaryOf('b'));
      await lease.release(undefined);
    });
    expect(await reader.readRollout(KEY)).toEqual(stateOf('b'));
  });

  it('refuses a state whose chunk is gone, instead of starting the rollout afresh', async () => {
    const { store, table } = await open();
    const lease = await mustAcquire(store);
    await lease.save(stateOf('a'), summaryOf('a'));
    await lease.release(undefined);
    for (const chunk of await table.query(`chunks#${CURSOR}`)) await table.remove(chunk, chunk.writer);
    await expect(store.acquire(KEY, LEASE_MS)).rejects.toThrow('names a chunk that is missing');
  });

  it('is due when its timer passes or its lease lapses, and not while leased or idle', async () => {
    const { store, clock, table } = await open();
    const start = clock.now();
    await (await mustAcquire(store, 'apps/idle')).release(undefined);
    await (await mustAcquire(store, 'apps/timer')).release(start + 1_000);
    await mustAcquire(store);
    await store.wake(KEY);
    expect(await store.due()).toEqual({
      rollouts: [],
      leased: [KEY],
      timed: ['apps/timer'],
      holders: [store.holder],
      revise: false,
    });
    expect((await table.due()).map(({ sk }) => sk)).not.toContain('apps/idle');

    await clock.advance(LEASE_MS);
    expect((await store.due()).rollouts).toEqual([
      { rollout: KEY, since: start },
      { rollout: 'apps/timer', since: start + 1_000 },
    ]);
  });

  it('lets a sole process take over from a dead one at once, but not from itself', async () => {
    const { store, worker } = await open();
    await mustAcquire(store);
    const restarted = worker({}, true);
    expect((await restarted.due()).rollouts).toMatchObject([{ rollout: KEY }]);
    expect((await mustAcquire(restarted)).epoch).toBe(2);
    expect(await restarted.acquire(KEY, LEASE_MS)).toBeUndefined();
  });
}
