import { randomBytes, randomUUID } from 'node:crypto';
import type { Command } from '../../src/core/model/command.ts';
import type { RepoIndex } from '../../src/core/model/desired.ts';
import type { Revision } from '../../src/core/model/revision.ts';
import type { RolloutSummary } from '../../src/core/view/types.ts';
import type { Request } from '../../src/ports/request.ts';
import type { RolloutState, Store } from '../../src/ports/store.ts';
import { ServiceError } from '../../src/ports/system.ts';
import { createStore } from '../../src/store/store.ts';
import type { Table } from '../../src/store/table.ts';
import { VirtualClock } from '../support/virtual-clock.ts';

export const KEY = 'apps/storefront';
export const LEASE_MS = 45_000;

/** Text that gzip cannot shrink below `bytes`. */
export const noise = (bytes: number) => randomBytes(bytes).toString('base64');

// The store does not look inside these, so they hold only what the tests compare.
export const stateOf = (mark: string) =>
  ({
    cursor: { rollout: KEY, stable: mark, ledger: new Map([['店-1', { revision: null, sequence: [1, 2] }]]) },
    reported: {},
  }) as unknown as RolloutState;
export const summaryOf = (digest: string, rollout = KEY) => ({ rollout, digest }) as RolloutSummary;
export const indexOf = (commit: string) => ({ commit, rollouts: { big: 2n ** 60n } }) as unknown as RepoIndex;
export const requestOf = (id: string, at: number) => ({ id, at }) as Request;
export const revisionOf = (hash: string, filler = ''): Revision => ({
  hash,
  content: { target: 'works', parts: [{ name: '', spec: { filler, big: 9_007_199_254_740_993n } }] },
});
export const commandOf = (id: string, argument = ''): Command => ({
  id,
  action: 'pause',
  argument,
  actor: { login: 'on-call', via: 'cli', canWrite: true, teams: [] },
});

export const outage = () => new ServiceError('store', 'retryable', 'no answer');

export async function mustAcquire(store: Store, rollout = KEY) {
  const lease = await store.acquire(rollout, LEASE_MS);
  if (!lease) throw new Error(`${rollout} is leased.`);
  return lease;
}

export function rig(table: Table) {
  const clock = new VirtualClock();
  /** Another process on the same table, with some of the table's methods replaced. */
  const worker = (faults: Partial<Table> = {}, soleProcess = false) =>
    createStore({ table: { ...table, ...faults }, clock, newId: randomUUID, soleProcess });
  const chunkCount = async (owner: string) => (await table.query(`chunks#${owner}`)).length;

  /** A worker that runs `meanwhile` just before its nth call of one method of the table. */
  const interrupted = (method: 'get' | 'swap' | 'remove', nth: number, meanwhile: () => Promise<unknown>) => {
    let calls = 0;
    return worker({
      [method]: async (...args: unknown[]) => {
        if (++calls === nth) await meanwhile();
        return Reflect.apply(table[method], table, args);
      },
    });
  };
  return { table, clock, store: worker(), worker, interrupted, chunkCount };
}

export type OpenRig = () => Promise<ReturnType<typeof rig>>;
