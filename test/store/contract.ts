import { describe, expect, it } from 'vitest';
import type { Table } from '../../src/store/table.ts';
import { FORMAT } from '../../src/store/table.ts';
import { leaseContract } from './lease-contract.ts';
import { commandOf, indexOf, KEY, LEASE_MS, noise, type OpenRig, outage, requestOf, revisionOf, rig } from './rig.ts';

const REVISIONS = `revision#${KEY}`;

function inboxContract(open: OpenRig) {
  it('keeps every command of simultaneous senders, once', async () => {
    const { store, worker } = await open();
    await Promise.all(['a', 'b', 'c', 'a'].map((id) => worker().wake(KEY, commandOf(id))));
    expect((await store.readInbox(KEY)).commands.map(({ id }) => id).sort()).toEqual(['a', 'b', 'c']);
  });

  it('stays due for what came after the read that is acknowledged', async () => {
    const { store, interrupted } = await open();
    await store.wake(KEY, commandOf('a'));
    await interrupted('swap', 1, () => store.wake(KEY, commandOf('b'))).acknowledge(KEY, await store.readInbox(KEY));
    expect(await store.readInbox(KEY)).toEqual({ signal: 2, unread: true, commands: [commandOf('b')] });
    expect((await store.due()).rollouts).toHaveLength(1);
    await store.acknowledge(KEY, await store.readInbox(KEY));
    expect(await store.readInbox(KEY)).toEqual({ signal: 2, unread: false, commands: [] });
    expect((await store.due()).rollouts).toEqual([]);
  });

  it('refuses a command when full, and loses none that it has', async () => {
    const { store } = await open();
    await store.wake(KEY, commandOf('a', 'x'.repeat(40_000)));
    await expect(store.wake(KEY, commandOf('b', 'x'.repeat(40_000)))).rejects.toThrow(`inbox of ${KEY} is full`);
    await store.wake(KEY);
    expect(await store.readInbox(KEY)).toMatchObject({ signal: 2, commands: [{ id: 'a' }] });
  });
}

function revisionContract(open: OpenRig) {
  it('keeps the first content of a revision, with its big integers', async () => {
    const { store, interrupted, chunkCount } = await open();
    await interrupted('swap', 2, () => store.putRevision(KEY, revisionOf('a', 'first'))).putRevision(
      KEY,
      revisionOf('a'),
    );
    await store.putRevision(KEY, revisionOf('a', 'third'));
    expect(await store.getRevision(KEY, 'a')).toEqual(revisionOf('a', 'first'));
    expect(await chunkCount(REVISIONS)).toBe(1);
  });

  it('prunes old revisions and crashed writes, but not those kept or stored again', async () => {
    const { store, clock, interrupted, chunkCount } = await open();
    for (const hash of ['old', 'kept', 'again']) await store.putRevision(KEY, revisionOf(hash));
    const crashing = interrupted('swap', 2, () => Promise.reject(outage()));
    await expect(crashing.putRevision(KEY, revisionOf('crashed'))).rejects.toThrow('no answer');
    expect(await store.getRevision(KEY, 'crashed')).toBeUndefined();
    await clock.advance(10);

    const pruner = interrupted('remove', 1, () => store.putRevision(KEY, revisionOf('again')));
    expect(await pruner.pruneRevisions(KEY, new Set(['kept']), clock.now() - 1)).toBe(1);
    const left = await Promise.all(['old', 'kept', 'again'].map((hash) => store.getRevision(KEY, hash)));
    expect(left).toEqual([undefined, revisionOf('kept'), revisionOf('again')]);
    expect(await chunkCount(REVISIONS)).toBe(2);
  });

  it.each([
    ['spares', -1],
    ['takes for crashed', 1],
  ])('stores a revision whole when a prune %s its unfinished write', async (_, shift) => {
    const { store, clock, interrupted, chunkCount } = await open();
    const writer = interrupted('swap', 2, () => store.pruneRevisions(KEY, new Set(), clock.now() + shift));
    await writer.putRevision(KEY, revisionOf('a'));
    expect(await store.getRevision(KEY, 'a')).toEqual(revisionOf('a'));
    expect(await chunkCount(REVISIONS)).toBe(1);
  });
}

function repoContract(open: OpenRig) {
  it('commits one of two indexes for a version, and sweeps the other', async () => {
    const { store, interrupted, chunkCount } = await open();
    expect(await store.readIndex()).toEqual({ version: 0 });
    await store.commitIndex(0, indexOf('first'), undefined);
    const slow = interrupted('swap', 1, () => store.commitIndex(1, indexOf('fast'), undefined));
    expect(await slow.commitIndex(1, indexOf('slow'), undefined)).toBe(false);
    expect(await store.commitIndex(0, indexOf('stale'), undefined)).toBe(false);
    expect(await store.readIndex()).toEqual({ version: 2, index: indexOf('fast') });
    expect(await chunkCount('index')).toBe(1);
  });

  it('reads an unchanged index with one call, and makes revise due on time', async () => {
    const { worker, table, clock } = await open();
    const gets: string[] = [];
    const store = worker({ get: (key) => table.get(key).finally(() => gets.push(key.pk)) });
    await store.commitIndex(0, indexOf('a'), clock.now() + 5);
    await store.readIndex();
    gets.length = 0;
    expect([(await store.readIndex()).index, gets]).toEqual([indexOf('a'), ['repo']]);
    expect((await store.due()).revise).toBe(false);
    await clock.advance(5);
    expect((await store.due()).revise).toBe(true);
  });

  it('keeps the last note, of any size, and forgets one that two writers mixed', async () => {
    const { store, worker, table } = await open();
    const large = noise(420_000);
    expect(await store.readNote('memo')).toBeUndefined();
    await store.writeNote('memo', large);
    expect(await store.readNote('memo')).toBe(large);
    const crashing = worker({ put: (item) => (item.sk === 'memo' ? Promise.reject(outage()) : table.put(item)) });
    await expect(crashing.writeNote('memo', noise(420_000))).rejects.toThrow('no answer');
    expect(await store.readNote('memo')).toBeUndefined();
    await store.writeNote('memo', null);
    expect(await store.readNote('memo')).toBeNull();
  });

  it('offers a request until it is finished, to one worker at a time', async () => {
    const { store, worker, clock } = await open();
    for (const request of [requestOf('a', 2), requestOf('b', 1), requestOf('a', 0)]) await store.recordRequest(request);
    expect(await store.listRequests()).toEqual([requestOf('b', 1), requestOf('a', 2)]);
    await store.finishRequest('b');
    expect(await store.claimRequest('b', 1_000)).toBe(false);
    const claims = await Promise.all([store, worker()].map((claimant) => claimant.claimRequest('a', 1_000)));
    expect(claims.sort()).toEqual([false, true]);
    expect([await store.listRequests(), (await store.due()).revise]).toEqual([[], false]);
    await clock.advance(1_000);
    expect([await store.listRequests(), (await store.due()).revise]).toEqual([[requestOf('a', 2)], true]);
  });
}

function formatContract(open: OpenRig) {
  it('refuses items of a newer format, and leaves them as they are', async () => {
    const { store, table } = await open();
    const attempts: [string, string, () => Promise<unknown>][] = [
      ['rollouts', KEY, () => store.acquire(KEY, LEASE_MS)],
      ['inboxes', KEY, () => store.wake(KEY)],
      ['repo', 'index', () => store.commitIndex(0, indexOf('a'), undefined)],
      ['notes', 'tick', () => store.writeNote('tick', 1)],
      ['requests', 'a', () => store.finishRequest('a')],
      [`revisions#${KEY}`, 'a', () => store.putRevision(KEY, revisionOf('a'))],
      [`revisions#${KEY}`, 'a', () => store.pruneRevisions(KEY, new Set(), Infinity)],
    ];
    for (const [pk, sk, attempt] of attempts) {
      const item = { pk, sk, format: FORMAT + 1, writer: 'future', data: '{}' };
      await table.put(item);
      await expect(attempt()).rejects.toThrow('written by a newer Rollwave');
      expect(await table.get(item)).toEqual(item);
    }
  });

  it('names an item that it cannot understand', async () => {
    const { store, table } = await open();
    await table.put({ pk: 'rollouts', sk: KEY, format: 1, writer: 'someone', data: '{"epoch":"one"}' });
    await expect(store.acquire(KEY, LEASE_MS)).rejects.toThrow(
      `"rollouts" / "${KEY}" does not have the expected shape`,
    );
  });

  it('counts an item’s size in bytes', async () => {
    const { table } = await open();
    const item = { pk: 'p', sk: 's', format: 1, writer: 'w', data: '店'.repeat(140_000) };
    await expect(table.put(item)).rejects.toThrow('too large');
  });

  it('queries by prefix past a page of 1 MB', async () => {
    const { table } = await open();
    const keys = ['a1', 'a2', 'a3', 'a4', 'a5', 'b1'];
    for (const sk of keys) await table.put({ pk: 'p', sk, format: 1, writer: 'w', data: 'x'.repeat(300_000) });
    expect((await table.query('p', 'a')).map(({ sk }) => sk)).toEqual(keys.slice(0, 5));
  });
}

/** What the store promises, on any table. `emptyTable` gives a new one each time. */
export function storeContract(emptyTable: () => Promise<Table>) {
  const open = async () => rig(await emptyTable());
  describe('leases', () => leaseContract(open));
  describe('inbox', () => inboxContract(open));
  describe('revisions', () => revisionContract(open));
  describe('repo', () => repoContract(open));
  describe('items', () => formatContract(open));
}
