import type { Sequence } from './sequence.ts';
import type { Amount } from './spec.ts';

/** One look at one cluster, before any grace period or deadline. */
export type Health =
  /** `note` tells what passed without a verdict. */
  | { state: 'healthy'; note?: string }
  /** `code` is a stable PascalCase word; `reason` says what is wrong, where, and what to do. */
  | { state: 'progressing' | 'failed'; code: string; reason: string };

/** What the hub holds for one cluster of one rollout. */
export interface Delivery {
  revision: string;
  sequence: Sequence;
  /** Of the work as it stands. The engine adds whether that is the right revision, and whether the cluster is online. */
  health: Health;
  /** Someone else changed its spec since Rollwave wrote it. */
  edited: boolean;
  /** It is being deleted, and cannot be written until it is gone. */
  deleting: boolean;
  /**
   * Where a revision takes several writes, `revision` and `sequence` are those of the latest, and this says that there
   * is more to do. `ready`: a further write or deletion can be made now. `waiting`: not until the cluster has answered,
   * or an earlier part is healthy. Either way `health` is not healthy.
   */
  unfinished?: 'ready' | 'waiting';
  /** Some of its parts still hold the manifests of another revision. */
  mixed?: true;
  /** It has a part that the revision lacks, which could go now if it did not wait for the others to be healthy. */
  surplus?: true;
  /** What is `ready` includes the rest of a part that has been begun, which is written even after a halt. */
  midway?: true;
  /** `sequence` is that of its removal, which has begun but takes more than a deletion. */
  removing?: true;
  /** What has left the revision and could not be removed, each with the command that removes it. */
  leftovers?: readonly string[];
}

export interface ClusterFacts {
  offline: boolean;
  labels: Readonly<Record<string, string>>;
  claims: Readonly<Record<string, string>>;
}

export interface ClusterGroup {
  index: number;
  /** May be empty, and several groups can share one. */
  name: string;
  clusters: readonly string[];
}

/** A Placement whose decisions agree with its status. It may select no cluster. */
export interface Selection {
  ready: true;
  /** In index order. */
  groups: readonly ClusterGroup[];
  /** Changes when, and only when, `groups` does. */
  fingerprint: string;
  generation: number;
  /** Rollwave applied it from the config repo. */
  managed: boolean;
  /** The named groups of its spec, each with the offline clusters that the group's label selector matches. */
  declaredGroups: readonly { name: string; offline: readonly string[] }[];
  /** Its `clustersPerDecisionGroup`, which OCM makes the default of `maxConcurrency`. */
  groupSize?: Amount;
  /** Things for people to know, such as clusters that match but cannot take part. */
  notes?: readonly string[];
}

/** Not ready: missing, not yet applied from Git, misconfigured, or its decisions disagree with its status. */
export type PlacementView = Selection | { ready: false; reason: string };

export interface FleetView {
  reachable: true;
  /** By name, one for each placement of the rollout. */
  placements: ReadonlyMap<string, PlacementView>;
  /** A cluster that the hub has no record of is absent, and is not known to be offline. */
  clusters: ReadonlyMap<string, ClusterFacts>;
  /** By cluster. Only what this rollout owns. */
  deliveries: ReadonlyMap<string, Delivery>;
  /** A target that is not fenced gives the revision that each cluster is on, whoever put it there. */
  observedRevisions?: ReadonlyMap<string, string>;
}

/** The works of a ManifestWorkReplicaSet that OCM's own controller runs under a rollout's name. */
export interface LiveReplicaSet {
  /** Empty when there is no such set. */
  clusters: readonly string[];
  /** The revision that they were compared with, and how they differ from it. */
  revision: string | null;
  difference?: string;
  /** The stored revision that takes the set's objects over and changes none of them. */
  asFound?: string;
  /** Why they could not be looked for. */
  unreadable?: string;
}

/** Unreachable covers an outage, bad credentials, a missing permission and missing CRDs; `reason` names which. */
export type Observation = FleetView | { reachable: false; reason: string };

/**
 * `done`: the hub holds it, and the next observation shows so.
 * `stale`: nothing was written, because the hub holds a later sequence, the work is being deleted, or the lease is short.
 */
export type WriteOutcome = { kind: 'done' | 'stale' } | WriteProblem;

/** Why a write did not land. */
export interface WriteProblem {
  /**
   * `refused`: the hub will not take this work, which makes the cluster failing.
   * `unavailable`: an outage, throttling or a missing permission, which stops the cluster's clock.
   */
  kind: 'refused' | 'unavailable';
  reason: string;
}
