import type { ClusterEntry } from '../../src/core/model/cluster-entry.ts';
import { newEntry } from '../../src/core/model/cluster-entry.ts';
import type { Cursor } from '../../src/core/model/cursor.ts';
import type { Change } from '../../src/core/model/revision.ts';
import type { RunPlacement } from '../../src/core/model/run.ts';
import type { Store } from '../../src/ports/store.ts';
import { seedRollout } from '../requests/desk.ts';

export const ROLLOUT = 'apps/storefront';
export const CHANGE: Change = { commit: 'c0ffee1'.padEnd(40, '0'), title: 'Ship v2', pullRequest: 7, at: 0 };
export const HOSTILE = '"\'><img src=x onerror="document.title=1"><script>document.title=1</script>';

const DEFAULTS = { failureStrategy: 'Halt', offline: 'Wait', minOnline: 1 } as const;

export const failing = (reason: string): Partial<ClusterEntry> => ({
  state: 'failed',
  evidence: { health: { state: 'failed', code: 'Failed', reason }, passed: false },
});

export interface FleetSeed {
  size: number;
  waves?: number;
  entry?: (at: number) => Partial<ClusterEntry>;
  change?: Change;
  waveName?: string;
  cursor?: Partial<Cursor>;
}

/** Stores a running rollout whose clusters, `store-0` onwards, fill its waves in order. */
export function seedFleet(store: Store, { size, waves = 3, entry, change = CHANGE, waveName, cursor }: FleetSeed) {
  const revision = 'a'.repeat(20);
  const groups = Array.from({ length: waves }, (_, index) => ({
    ...{ placement: 'stores', index, name: `${waveName ?? 'region'}-${index}`, size: size / waves, holds: [] },
    startedAt: change.at,
  }));
  const ledger = new Map<string, ClusterEntry>();
  for (let at = 0; at < size; at++) {
    const group = Math.floor((at * waves) / size);
    const place = { placement: 'stores', index: group, name: `region-${group}` };
    const assignment = { revision, sequence: [1, at], confirmed: true } as const;
    ledger.set(
      `store-${at}`,
      newEntry(place, { assignment, running: revision, inRun: { group }, state: 'succeeded', ...entry?.(at) }),
    );
  }
  const placements: RunPlacement[] = [
    { name: 'stores', strategy: { type: 'ProgressivePerGroup' }, ...DEFAULTS, requireApproval: [] },
  ];
  const run = { number: 1, kind: 'rollout', revision, change, phase: 'running', createdAt: change.at } as const;
  return seedRollout(store, ROLLOUT, change, {
    cursor: { run: { ...run, placements, groups, holds: [], approvals: [] }, ledger, ...cursor },
  });
}

/** Hostile text in every place that a user or a cluster can fill. */
export function seedHostile(store: Store) {
  const change = { ...CHANGE, title: HOSTILE, author: HOSTILE };
  return seedFleet(store, {
    ...{ size: 3, change, waveName: HOSTILE, entry: () => failing(`${HOSTILE}\u202e${'x'.repeat(300)}`) },
    cursor: {
      paused: { by: HOSTILE, at: 0, reason: HOSTILE },
      blocked: { cause: 'hub', reason: HOSTILE, until: 9e15 },
      gates: [{ id: HOSTILE, kind: 'group', reason: `${HOSTILE}.`, approvers: [HOSTILE], run: 1, change }],
      history: [{ number: 1, hash: 'a'.repeat(20), change, files: [HOSTILE], outcome: 'running', run: 1 }],
      events: [{ id: 1, at: 0, type: 'started', message: HOSTILE }],
    },
  });
}
