import { CLUSTER_STATES, type ClusterState } from '../../src/core/model/cluster-entry.ts';
import type { AuditEvent } from '../../src/core/model/event.ts';
import type { Gate } from '../../src/core/model/hold.ts';
import type { Change } from '../../src/core/model/revision.ts';
import type { ClusterView, Counts, RolloutView, RunView, WavePhase, WaveView } from '../../src/core/view/types.ts';

export const START = Date.UTC(2027, 0, 4, 9);
export const ROLLOUT = 'apps/storefront';
export const CHANGE: Change = {
  commit: 'a1'.repeat(20),
  title: 'Ship v2',
  author: 'developer',
  pullRequest: 7,
  at: START,
};

function countsOf(clusters: ClusterView[]) {
  const entries = CLUSTER_STATES.map((state) => [state, clusters.filter((each) => each.state === state).length]);
  return { ...Object.fromEntries(entries), total: clusters.length } as Counts;
}

export function wave(number: number, phase: WavePhase, states: ClusterState[], more: Partial<WaveView> = {}): WaveView {
  const clusters =
    more.clusters ??
    states.map((state, at) => ({
      name: `store-${number}-${at}`,
      state,
      revision: null,
      ...(state === 'failed' && { reason: 'Deployment web: ImagePullBackOff' }),
    }));
  const name = number === 1 ? 'canary' : `region-${number}`;
  return {
    id: `w${number}`,
    number,
    name,
    mandatory: false,
    phase,
    holds: [],
    clusters,
    counts: countsOf(clusters),
    ...more,
  };
}

export function run(waves: WaveView[], more: Partial<RunView> = {}): RunView {
  return {
    rollout: ROLLOUT,
    number: 1,
    kind: 'rollout',
    revision: 'b2'.repeat(8),
    revisionNumber: 2,
    change: CHANGE,
    phase: 'running',
    status: 'Progressing',
    message: 'Rolling out.',
    holds: [],
    waves,
    counts: countsOf(waves.flatMap(({ clusters }) => clusters)),
    createdAt: START,
    ...more,
  };
}

export function view(current: RunView | undefined, more: Partial<RolloutView> = {}): RolloutView {
  return {
    rollout: ROLLOUT,
    kind: 'ManifestWorkRollout',
    run: current,
    gates: [],
    notices: [],
    pins: [],
    notes: [],
    history: [],
    events: [],
    ...more,
  };
}

export function gate(more: Partial<Gate> = {}): Gate {
  return { id: 'g1', kind: 'group', reason: 'Needs a yes.', approvers: ['acme/sre'], run: 1, change: CHANGE, ...more };
}

export function answer(id: number, at: number, message: string, replyTo?: number): AuditEvent {
  const actor = { login: 'on-call', via: 'button' as const, canWrite: false, teams: [] };
  return {
    id,
    at,
    type: 'command',
    message,
    run: 1,
    command: { id: `c${id}`, action: 'retry', actor, accepted: false, replyTo },
  };
}
