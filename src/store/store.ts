import type { RolloutKey } from '../core/model/spec.ts';
import type { Store } from '../ports/store.ts';
import type { Clock } from '../ports/system.ts';
import { alertStore } from './alerts.ts';
import { auditStore } from './audit.ts';
import { budgetStore } from './budget.ts';
import { chartStore } from './charts.ts';
import { cursorStore, ROLLOUTS } from './cursors.ts';
import { INBOXES, inboxStore } from './inbox.ts';
import { mutationStore } from './mutations.ts';
import { noteStore } from './notes.ts';
import { type Context, isHeld } from './records.ts';
import { indexStore, REPO } from './repo-index.ts';
import { REQUESTS, requestStore } from './requests.ts';
import { revisionStore } from './revisions.ts';
import type { Table } from './table.ts';

export interface StoreOptions {
  table: Table;
  clock: Clock;
  /** An id must never repeat, in any process, and must not hold `#`. */
  newId(): string;
  /** No other process can be using the table, so leases and claims that others hold count as expired. */
  soleProcess?: boolean;
}

async function due(context: Context): ReturnType<Store['due']> {
  const entries = await context.table.due();
  const now = context.clock.now();
  const heads = entries.filter(({ pk }) => pk === ROLLOUTS);
  const leased = new Map(heads.filter((entry) => isHeld(context, entry)).map(({ sk, holder = '' }) => [sk, holder]));
  const rollouts = new Map<RolloutKey, number>();
  let revise = false;
  for (const entry of entries) {
    const { pk, sk, dueAt, holder } = entry;
    // Only a timer can lie ahead. Anything else with a later time came from a clock that is ahead of ours.
    const isTimer = holder === undefined && (pk === ROLLOUTS || pk === REPO);
    if (isTimer ? dueAt > now : isHeld(context, entry)) continue;
    if (pk === REPO || pk === REQUESTS) revise = true;
    if ((pk === ROLLOUTS || pk === INBOXES) && !leased.has(sk))
      rollouts.set(sk, Math.min(dueAt, rollouts.get(sk) ?? now));
  }
  const list = [...rollouts].map(([rollout, since]) => ({ rollout, since }));
  return {
    rollouts: list.sort((a, b) => a.since - b.since),
    leased: [...leased.keys()],
    timed: heads.map(({ sk }) => sk).filter((rollout) => !leased.has(rollout) && !rollouts.has(rollout)),
    holders: [...new Set(leased.values())].sort(),
    revise,
  };
}

export function createStore({ table, clock, newId, soleProcess = false }: StoreOptions): Store {
  const context: Context = { table, clock, newId, soleProcess, self: newId() };
  return {
    ...cursorStore(context),
    ...inboxStore(context),
    ...revisionStore(context),
    ...mutationStore(context),
    ...indexStore(context),
    ...noteStore(context),
    ...requestStore(context),
    ...chartStore(context),
    ...auditStore(context),
    ...alertStore(context),
    ...budgetStore(context),
    holder: context.self,
    due: (): ReturnType<Store['due']> => due(context),
  };
}
