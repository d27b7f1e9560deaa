import type { Action } from '../../src/core/model/command.ts';
import type { RolloutView } from '../../src/core/view/types.ts';

// biome-ignore lint/suspicious/noExplicitAny: A test reads whichever fields its kind of object has.
export type Loose = any;

export type ClusterName = 'canary' | 'production';

/** A manifest will do. */
export interface Ref {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string };
}

export interface Cluster {
  /** Undefined if it is missing, or its kind is not served. */
  get(ref: Ref): Promise<Loose | undefined>;
  /** JSON merge patch as some other field manager (default "kubectl-edit"); creates nothing. */
  patch(ref: Ref, patch: object, manager?: string): Promise<void>;
  /** Replaces the status, through the subresource if the kind has one. */
  setStatus(ref: Ref, status: object): Promise<void>;
  /** As an autoscaler does. */
  scale(ref: Ref, replicas: number): Promise<void>;
  /** As an administrator. For a CRD, waits until it is served. */
  create(manifest: object): Promise<void>;
  /** Does not wait for finalizers. The object may be missing. */
  delete(ref: Ref): Promise<void>;
  /**
   * Every version of the object from now on, in order, `undefined` when it is deleted. The first is the present one, if
   * it exists yet. The array grows.
   */
  record(ref: Ref): Promise<(Loose | undefined)[]>;
}

/** Rollwave, a config repo and two clusters with their agents, as one test sees them. */
export interface Rig {
  /** Unique to the test, and a valid DNS label: use it for the workload's namespace and in cluster-scoped names. */
  name: string;
  /** Where the rollouts live on the hub. It exists, with a ManagedClusterSetBinding. */
  hubNamespace: string;
  canary: Cluster;
  production: Cluster;
  /** Commits files (null deletes; objects become JSON, see `asFiles`) to the config repo and returns the commit. */
  merge(files: Record<string, object | string | null>): Promise<string>;
  /** `rollout` is the bare name. */
  view(rollout: string): Promise<RolloutView | undefined>;
  /** As a person with write access. Waits for the answer, and throws it if it is a refusal. */
  command(rollout: string, action: Action, argument?: string): Promise<void>;
  /**
   * Polls until `look` gives something truthy. After `timeoutMs` (default 90 s) it fails with `what`, the rollouts'
   * messages and the clusters' reasons.
   */
  until<T>(what: string, look: () => T | Promise<T>, timeoutMs?: number): Promise<NonNullable<T>>;
  wait(ms: number): Promise<void>;
  /** The ManifestWorks of this test's rollouts on the hub, for one cluster. */
  works(cluster: ClusterName): Promise<Loose[]>;
  /** Makes both agents apply this test's works again, and waits until they surely have. */
  resync(): Promise<void>;
  /** Stops, or starts again, a cluster's agent and marks the ManagedCluster as the hub would. Only for tests that run alone. */
  setOffline(cluster: ClusterName, offline: boolean): Promise<void>;
  /** Creates a live ManifestWorkReplicaSet on the hub. */
  createReplicaSet(set: object): Promise<void>;
  deleteReplicaSet(name: string): Promise<void>;
}
