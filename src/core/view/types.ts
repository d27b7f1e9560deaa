import type { ClusterPin, ClusterState } from '../model/cluster-entry.ts';
import type { FilePlace } from '../model/desired.ts';
import type { AuditEvent } from '../model/event.ts';
import type { Gate, HOLD_KINDS, Hold, Notice } from '../model/hold.ts';
import type { Proof } from '../model/proof.ts';
import type { Change, Source } from '../model/revision.ts';
import type { RunKind, RunPhase } from '../model/run.ts';
import type { RolloutKey } from '../model/spec.ts';

export type RunStatus = 'Progressing' | 'Succeeded' | 'Failed' | 'Superseded';

export type Counts = Record<ClusterState, number> & { total: number };

export interface HoldView extends Pick<Hold, 'reason' | 'until'> {
  kind: (typeof HOLD_KINDS)[Hold['cause']];
}

export interface ClusterView {
  name: string;
  state: ClusterState;
  /** The assigned revision becomes the run's only when the cluster is started. */
  revision: string | null;
  reason?: string;
  /** When the cluster's soak or deadline ends. */
  until?: number;
  pin?: ClusterPin;
}

/** A wave is `skipped` if the run has got past it, and it is a declared group that has no cluster. */
export type WavePhase = 'waiting' | 'running' | 'passed' | 'skipped' | 'failed' | 'cancelled' | 'notReached';

export interface WaveView {
  /** The id is stable within the run, and has only letters, digits and dashes. */
  id: string;
  number: number;
  name: string;
  mandatory: boolean;
  /** The mandatory groups were carried over, and this wave has taken their place. */
  standsIn?: true;
  phase: WavePhase;
  holds: HoldView[];
  counts: Counts;
  /** The worst state comes first. A stored view has only the start of the list, but exact `counts`. */
  clusters: ClusterView[];
  startedAt?: number;
  endedAt?: number;
}

/** The one view of a run, from which every check, comment, page and terminal line is rendered. */
export interface RunView {
  rollout: RolloutKey;
  number: number;
  kind: RunKind;
  /** A withdrawal has no revision. */
  revision: string | null;
  revisionNumber?: number;
  /** For a rollback, the change that it undoes. */
  change: Change;
  undoes?: number;
  /** A rollback restores only the wave of this name. */
  onlyWave?: string;
  /** The run only moves clusters whose pin has begun, changed or ended. */
  forPins?: true;
  proof?: Proof;
  phase: RunPhase;
  status: RunStatus;
  /** One or two sentences say where the run stands, and why. */
  message: string;
  holds: HoldView[];
  waves: WaveView[];
  counts: Counts;
  createdAt: number;
  endedAt?: number;
}

export interface RevisionRecord {
  /** Numbers count up from 1. A return to old content reuses its number. */
  number: number;
  hash: string;
  /** The latest merge that asked for this revision. */
  change: Change;
  files: string[];
  steps?: string[];
  /** The revisions that delivered the same workload before, under an earlier Rollwave or an adoption. */
  rebuiltFrom?: string[];
  /** The last commit before another revision replaced this one. It has every edit of the strategy until then. */
  source?: Source;
  /** These two are the phase and the number of the revision's latest run. */
  outcome: RunPhase;
  run: number;
  /** The revision that was stable when this one's latest run began. A diff is against that by default. */
  replaces?: string;
  /** The run that last made the revision stable, with the commit that has its checks. */
  madeStableBy?: { run: number; commit: string };
}

export function sourceOf({ source, change, files }: RevisionRecord): Source {
  return source ?? { commit: change.commit, files };
}

/** How the clusters that have a policy stand with it now, also after the run. The lists are sorted by cluster. */
export interface PolicyView {
  name: string;
  /** The lists may be cut to fit a response, but these stay exact. */
  counts: Record<'compliant' | 'nonCompliant' | 'unknown', number>;
  compliant: string[];
  nonCompliant: { cluster: string; cause: string }[];
  /** These have yet to evaluate the policy, or were Compliant and are offline. */
  unknown: string[];
}

/** Something has failed or is waited for. `nextStep` turns this into advice, a command and a link. */
export interface Concern extends Pick<Hold, 'reason' | 'until' | 'rollout' | 'window'> {
  cause:
    | Hold['cause']
    | 'halted'
    | 'rollingBack'
    | 'rolledBack'
    /** These three are about the clusters that failed in an open run, in a completed one, and in a rollback. */
    | 'tolerated'
    | 'leftBehind'
    | 'notRestored'
    | 'failing'
    | 'leftovers'
    | 'drift'
    | 'driftInPause'
    | 'stuckPromotion'
    /** These two are about one cluster that nothing holds, and that no run is going to reach. */
    | 'skipped'
    | 'notReached'
    | 'nonCompliant'
    | 'heldBack'
    | 'wrongPin'
    | 'adopted'
    | 'refused'
    | 'unrendered';
  since?: number;
  run?: number;
  commit?: string;
  /** The first of the clusters that it is about. */
  cluster?: string;
  gate?: Pick<Gate, 'id' | 'kind' | 'approvers'>;
  /** For a run that was stopped, this says what Git asks for. */
  inGit?: string;
  /** These are the commands that would be accepted, where that depends on more than the cause. */
  remedies?: ('undo' | 'retry' | 'abort' | 'skip')[];
  place?: FilePlace;
}

export interface RolloutView {
  rollout: RolloutKey;
  kind: string;
  stable?: string;
  paused?: { by: string; at: number; reason?: string };
  /** This is set while an adopted ManifestWorkReplicaSet is on the hub. Once `answered`, the set is safe to delete. */
  adoption?: 'writing' | 'answered';
  run?: RunView;
  queued?: RunView;
  /** Once `run` has ended, this is its record, which never changes. It lists only the clusters that were not done. */
  asEnded?: RunView;
  /** While `run` is a rollback, the run that it undoes, as it ended. */
  undone?: RunView;
  gates: Gate[];
  /** These merges have started no run, because they wait for their promotion or have a pin that is wrong. */
  notices: Notice[];
  /** Each pin that binds some cluster now, with the names of those clusters. */
  pins: (ClusterPin & { clusters: string[] })[];
  policies?: PolicyView[];
  /** Things to know that are not holds: drift, clusters that are behind, a hub that cannot be reached. */
  notes: string[];
  /** The newest revision comes first. */
  history: RevisionRecord[];
  /** The oldest event comes first. */
  events: AuditEvent[];
}

/** A rollout at a glance. It is small, and stored beside the cursor so that one query lists every rollout. */
export interface RolloutSummary {
  rollout: RolloutKey;
  kind: string;
  paused: boolean;
  awaitingApproval: boolean;
  /** The rollout is removed in Git, and gone from every cluster. */
  withdrawn: boolean;
  run?: Pick<
    RunView,
    'number' | 'kind' | 'revision' | 'revisionNumber' | 'change' | 'phase' | 'status' | 'message' | 'counts'
  > & { wavesPassed: number; waves: number };
  /** Every run that a command can still name, with its merge: the current one, a queued one, a gate's. */
  commandable: { run: number; commit: string; pullRequest?: number }[];
  /** The `org/team` entries among the approvers in force. */
  approverTeams: string[];
  /** This sums up which cluster holds which write. */
  digest: string;
  lastEvent?: number;
  /** These are the digests of the rollout's `Interest`. */
  interest?: { members: string; awaited: string; inRun: boolean };
  /** This many clusters are NonCompliant with some policy. It is set only for a rollout that has policies. */
  nonCompliant?: number;
  /** The most urgent of the rollout's concerns. */
  concern?: Concern;
  upstreamMark?: string;
  /** Pins or windows go by the clusters' labels or claims, so a change of those matters. */
  readsLabels?: true;
}
