import type { Compliance } from './compliance.ts';
import type { Sequence } from './sequence.ts';
import type { Amount } from './spec.ts';

export const HEALTHY: Health = { state: 'healthy' };

/** A cluster that fails with this code runs the hook again when it is given the revision anew. */
export const HOOK_FAILED = 'HookFailed';

/** One look at one cluster, before any grace period or deadline. */
export type Health =
  /**
   * `note` names what passed although no health rule could judge it. With `settleMs`, the status may still be about the
   * revision before, so the soak lasts at least that long.
   */
  | { state: 'healthy'; note?: string; settleMs?: number }
  /** `code` is a stable PascalCase word; `reason` says what is wrong, where, and what to do. */
  | { state: 'progressing' | 'failed'; code: string; reason: string };

/** What the hub holds for one cluster of one rollout. */
export interface Delivery {
  revision: string;
  sequence: Sequence;
  /** The engine adds whether this is the right revision, and whether the cluster is online. */
  health: Health;
  /** A rollback goes by this where it is set: the health without the violations that policies only inform of. */
  rollbackHealth?: Health;
  policies?: readonly Compliance[];
  /** Someone else has changed the work's spec since Rollwave wrote it. */
  edited: boolean;
  deleting: boolean;
  /**
   * Where a revision takes several writes, `revision` and `sequence` are those of the latest, and this says that there
   * is more to do. `ready`: a further write or deletion can be made now. `waiting`: not until the cluster has answered,
   * or an earlier step is healthy. Either way `health` is not healthy.
   */
  unfinished?: 'ready' | 'waiting';
  /** Some steps still hold the manifests of another revision. */
  mixed?: true;
  /** The cluster is not healthy with the whole revision, but it is with one of its steps. */
  someStepHealthy?: true;
  /** The cluster has a step that the revision lacks, which waits only for the other steps to be healthy. */
  surplus?: true;
  /** A step that takes several writes has been begun. The rest of it is written even after a halt. */
  midway?: true;
  /** The first write broke off after a handover, before any step. The rest of it is written even after a halt. */
  interrupted?: true;
  /** A removal that takes several writes has begun, and `sequence` is that of the removal. */
  removing?: true;
  /** A revision that differs by cluster was written for the labels and claims that give this `inputsHash`. */
  inputs?: string;
  /** Each item names an object that could not be removed, and the command that removes it. */
  leftovers?: readonly string[];
}

export interface ClusterFacts {
  offline: boolean;
  labels: Readonly<Record<string, string>>;
  claims: Readonly<Record<string, string>>;
}

export interface ClusterGroup {
  index: number;
  /** A name may be empty, and several groups can share one. */
  name: string;
  clusters: readonly string[];
}

/** A Placement whose decisions agree with its status. It may select no cluster. */
export interface Selection {
  ready: true;
  /** The groups are in the order of their indexes. */
  groups: readonly ClusterGroup[];
  /** This changes when, and only when, `groups` does. */
  fingerprint: string;
  generation: number;
  /** Rollwave has applied this Placement from the config repo. */
  managed: boolean;
  /** The named groups of the Placement's spec, each with the offline clusters that its label selector matches. */
  declaredGroups: readonly { name: string; offline: readonly string[] }[];
  /** OCM makes the Placement's `clustersPerDecisionGroup` the default of `maxConcurrency`. */
  groupSize?: Amount;
  /** Things for people to know, such as clusters that match but cannot take part. */
  notes?: readonly string[];
}

/** A Placement is not ready when it is missing, misconfigured or not yet applied, or its decisions are unfinished. */
export type PlacementView = Selection | { ready: false; reason: string };

export interface FleetView {
  reachable: true;
  placements: ReadonlyMap<string, PlacementView>;
  /** A cluster that the hub has no record of is absent, and is not known to be offline. */
  clusters: ReadonlyMap<string, ClusterFacts>;
  /** These are by cluster, and only of the works that this rollout owns. */
  deliveries: ReadonlyMap<string, Delivery>;
  /** Some delivery's health will change with time alone, which the hub would not tell of. */
  changesWithTime?: boolean;
  /** A target that is not fenced gives the revision that each cluster is on, whoever put it there. */
  observedRevisions?: ReadonlyMap<string, string>;
  /** No cluster may be given these revisions just now. Each value is the reason, with the fix. */
  unusableRevisions?: ReadonlyMap<string, string>;
}

/** The works of a ManifestWorkReplicaSet that OCM's own controller runs under a rollout's name. */
export interface LiveReplicaSet {
  /** The list is empty when there is no such set. */
  clusters: readonly string[];
  /** The revision that the works were compared with. `difference` says how they differ from it. */
  revision: string | null;
  difference?: string;
  /** The stored revision that takes the set's objects over and changes none of them. */
  asFound?: string;
  unreadable?: string;
}

/** Unreachable covers an outage, bad credentials, a missing permission and missing CRDs; `reason` names which. */
export type Observation = FleetView | { reachable: false; reason: string };

/**
 * `done`: the hub holds it, and the next observation shows so.
 * `stale`: nothing was written, because the hub holds a later sequence, the work is being deleted, or the lease is short.
 */
export type WriteOutcome = { kind: 'done' | 'stale' } | WriteProblem;

export interface WriteProblem {
  /**
   * `refused`: the hub will not take this work, or errs for this cluster alone, which makes the cluster failing.
   * `unavailable`: an outage, throttling or a missing permission, which stops the cluster's clock.
   */
  kind: 'refused' | 'unavailable';
  reason: string;
}
