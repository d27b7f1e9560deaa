import { describe, expect, it } from 'vitest';
import { idsAt } from '../../src/core/audit/records.ts';
import type { Json } from '../../src/core/base/json.ts';
import type { ClusterMutations } from '../../src/core/model/mutation.ts';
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

  it('keeps the first digest of a chart, whoever else offers one at the same time', async () => {
    const { store, worker, interrupted } = await open();
    const overtaken = interrupted('swap', 1, () => store.recordChartDigest('oci://r/a:1.0.0', 'first'));
    expect(await overtaken.recordChartDigest('oci://r/a:1.0.0', 'second')).toBe('first');
    expect(await worker().recordChartDigest('oci://r/a:1.0.0', 'third')).toBe('first');
    expect(await store.recordChartDigest('oci://r/a:1.0.1', 'other')).toBe('other');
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

function mutationContract(open: OpenRig) {
  const keyOf = (revision: string, cluster: string) => ({ rollout: KEY, revision, cluster });
  const mutationsOf = (value: Json, plugin = 'go'): ClusterMutations => {
    const patch = [{ op: 'add', path: '/value', value }];
    return { plugin, steps: [{ step: '', specHash: 'h', mark: 'm', patch, labels: {}, annotations: {} }] };
  };

  it("keeps each cluster's last mutations of each revision, of any size", async () => {
    const { store, table } = await open();
    const large = mutationsOf(noise(500_000), 'other');
    await store.putMutations(keyOf('a', 'one'), large);
    await store.putMutations(keyOf('a', 'one'), mutationsOf(2n ** 60n));
    await store.putMutations(keyOf('a', 'two'), large);
    await store.putMutations(keyOf('ab', 'three'), mutationsOf('hunter2'));
    expect(await store.getMutations(keyOf('a', 'one'))).toEqual(mutationsOf(2n ** 60n));
    expect(await store.getMutations(keyOf('a', 'two'))).toEqual(large);
    expect(await store.getMutations(keyOf('ab', 'one'))).toBeUndefined();
    expect(Object.fromEntries(await store.listMutated(KEY, 'a'))).toEqual({ one: 'go', two: 'other' });
    expect(JSON.stringify(await table.query(`revisions#${KEY}`))).not.toContain('hunter2');
  });

  it('has nothing, and not a mixture, after a write of several pieces broke off', async () => {
    const { store, table, worker } = await open();
    await store.putMutations(keyOf('a', 'one'), mutationsOf(noise(500_000)));
    const crashing = worker({ put: (item) => (item.sk === 'a#one' ? Promise.reject(outage()) : table.put(item)) });
    await expect(crashing.putMutations(keyOf('a', 'one'), mutationsOf(noise(500_000)))).rejects.toThrow('no answer');
    expect(await store.getMutations(keyOf('a', 'one'))).toBeUndefined();
  });

  it('prunes them with their revision or their cluster, but not those that are new or stored again', async () => {
    const { store, table, clock, interrupted } = await open();
    for (const hash of ['old', 'kept']) await store.putRevision(KEY, revisionOf(hash));
    await store.putMutations(keyOf('old', 'stays'), mutationsOf(noise(500_000)));
    for (const cluster of ['stays', 'left', 'again']) await store.putMutations(keyOf('kept', cluster), mutationsOf(1));
    await clock.advance(10);
    await store.putMutations(keyOf('kept', 'new'), mutationsOf(1));

    const pruner = interrupted('remove', 1, () => store.putMutations(keyOf('kept', 'again'), mutationsOf(2)));
    const stays = (_: string, cluster: string) => cluster === 'stays';
    expect(await pruner.pruneRevisions(KEY, new Set(['kept']), clock.now() - 1, stays)).toBe(2);
    const left = await table.query(`revisions#${KEY}`);
    expect(left.map(({ sk }) => sk)).toEqual(['kept', 'kept#again', 'kept#new', 'kept#stays']);
    expect(await store.getRevision(KEY, 'kept')).toEqual(revisionOf('kept'));
  });
}

function auditContract(open: OpenRig) {
  const batchOf = (at: number, rollout: string, message = 'Started.') => ({
    id: `${idsAt(at).first}#0000000000#${rollout}`,
    records: [{ at, rollout, type: 'started' as const, message }],
  });
  const everything = { oldest: idsAt(0).first, newest: '~', limit: 100 };

  it('reads the newest first, of one rollout or of all, and a batch that was written twice once', async () => {
    const { store } = await open();
    const batches = [batchOf(1_000, KEY), batchOf(2_000, 'apps/other'), batchOf(30_000, KEY)];
    for (const batch of [...batches, batches[0]]) await store.writeAudit(batch);
    expect(await store.readAudit(everything)).toEqual({ batches: batches.toReversed(), more: false });
    expect((await store.readAudit({ ...everything, rollout: KEY })).batches).toEqual([batches[2], batches[0]]);
    const between = { oldest: idsAt(2_000).first, newest: idsAt(2_000).last, limit: 100 };
    expect((await store.readAudit(between)).batches).toEqual([batches[1]]);
    expect(await store.readAudit({ ...everything, limit: 1 })).toEqual({ batches: [batches[2]], more: true });
    expect((await store.readAudit({ oldest: '2', newest: '1', limit: 1 })).batches).toEqual([]);
  });

  it('prunes both copies of what has expired, and nothing else', async () => {
    const { store } = await open();
    const kept = batchOf(5_000, KEY);
    for (const batch of [batchOf(1_000, KEY), batchOf(4_999, 'apps/other'), kept]) await store.writeAudit(batch);
    expect(await store.pruneAudit(idsAt(5_000).first)).toBe(false);
    for (const rollout of [undefined, KEY])
      expect((await store.readAudit({ ...everything, rollout })).batches).toEqual([kept]);
    expect((await store.readAudit({ ...everything, rollout: 'apps/other' })).batches).toEqual([]);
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
      ['charts', 'a', () => store.recordChartDigest('a', 'digest')],
      ['requests', 'a', () => store.finishRequest('a')],
      [`revisions#${KEY}`, 'a', () => store.putRevision(KEY, revisionOf('a'))],
      [`revisions#${KEY}`, 'a', () => store.pruneRevisions(KEY, new Set(), Infinity)],
      [`revisions#${KEY}`, 'a#one', () => store.getMutations({ rollout: KEY, revision: 'a', cluster: 'one' })],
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
  describe('mutations', () => mutationContract(open));
  describe('repo', () => repoContract(open));
  describe('audit trail', () => auditContract(open));
  describe('items', () => formatContract(open));
}
