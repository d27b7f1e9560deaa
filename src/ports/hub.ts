import type { Json, JsonObject } from '../core/base/json.ts';
import type { PlacementDocument } from '../core/model/desired.ts';
import type { LiveReplicaSet, Observation, WriteOutcome } from '../core/model/observation.ts';
import type { Revision } from '../core/model/revision.ts';
import type { Sequence } from '../core/model/sequence.ts';
import type { RolloutKey, RolloutSpec } from '../core/model/spec.ts';

/** One fenced write. */
export interface Write {
  cluster: string;
  sequence: Sequence;
  /** Asked immediately before every request that changes the hub. False once the lease is short of time. */
  allowed(): boolean;
}

export interface RevisionWrite extends Write {
  revision: Revision;
  commit: string;
  /** No part waits for another to be healthy: a rollback must reach a cluster that does not answer. */
  atOnce?: boolean;
  /** Its run has been stopped, so only the parts that have been begun are finished. */
  noFurtherStep?: boolean;
  /**
   * Given each ManifestWork as it is about to be written, returns the one to write. The target keeps only its `spec`
   * and the labels and annotations outside `rollwave.dev/`. If it throws, the write is `unavailable` for that reason.
   */
  mutate?(work: JsonObject): Promise<JsonObject>;
}

/** What the ledger has assigned, by cluster. */
export type Assignments = ReadonlyMap<string, { readonly revision: string | null; readonly sequence?: Sequence }>;

export type { WriteOutcome };

/** A live view of one rollout's clusters, and the only way to write to them. No method throws for a hub fault. */
export interface Target {
  /**
   * The first call lists and starts watching. Later calls prove with one cheap request that the hub still answers,
   * and repair broken watches. Afterwards `observe` says whether it worked.
   */
  refresh(): Promise<void>;
  /** Reads afresh which clusters are selected and which are offline. A target that never deletes has no need to. */
  rereadMembers?(): Promise<void>;
  /** From memory, and cheap enough to call on every change. The result is only valid until the next await.
   * A target that leaves no marks on its objects reports a delivery where an object is as `assignments` says.
   */
  observe(assignments?: Assignments): Observation;
  /**
   * Creates or updates, unless the hub holds a later sequence. When the hub already holds this revision unedited,
   * only its marks are changed, and with the same sequence nothing is. An edited or missing work is restored.
   */
  write(write: RevisionWrite): Promise<WriteOutcome>;
  /** Deletes, unless the hub holds a later sequence. `done` once the hub has accepted that, or holds nothing. */
  remove(write: Write): Promise<WriteOutcome>;
  close(): void;
}

export interface TargetOptions {
  spec: RolloutSpec;
  /** By name, the hash of each of its Placements that Git declares. One is not ready until the hub has that version. */
  placementHashes: Readonly<Record<string, string>>;
  /** Called when `observe` would answer differently; not for changes that the engine cannot see. */
  onChange(): void;
}

export interface WorkMark {
  rollout: RolloutKey;
  cluster: string;
  sequence: Sequence;
  /** Edited by someone else, or being deleted. */
  disturbed: boolean;
}

/** Apart from `open`, these throw `ServiceError`. */
export interface Hub {
  open(options: TargetOptions): Target;
  takeover: Takeover;
  /**
   * Reads the Placement, asks `current`, and only then applies it on condition that it is unchanged since the read,
   * so that a slow worker cannot put an older version over a newer one. Writes nothing if the hub has this hash.
   */
  applyPlacement(placement: PlacementDocument, current: () => Promise<boolean>): Promise<void>;
  planQueries: PlanQueries;
  /** Every Placement by `<namespace>/<name>`, from two metadata lists. `fingerprint` covers it and its decisions. */
  surveyPlacements(): Promise<Map<string, { fingerprint: string; appliedHash?: string }>>;
  /** Every work that Rollwave owns, from one metadata list. */
  surveyWorks(): Promise<WorkMark[]>;
}

/** Asks the hub about a change without making it. Every method throws `ServiceError` when the hub gives no verdict. */
export interface PlanQueries {
  /** Why the hub would refuse this revision's works for the cluster, if it would. It is sent no Secret's value. */
  dryRunWorks(spec: RolloutSpec, revision: Revision, cluster: string): Promise<string | undefined>;
  dryRunPlacement(placement: PlacementDocument): Promise<string | undefined>;
  /** Undefined if the hub has no such Placement. */
  placementSpec(namespace: string, name: string): Promise<Json | undefined>;
  /** Whether OCM's own controller has a ManifestWorkReplicaSet of this rollout's name. */
  hasReplicaSet(spec: RolloutSpec): Promise<boolean>;
}

export interface FoundSet extends Pick<LiveReplicaSet, 'clusters' | 'difference'> {
  /** The revision that would take its objects over. It is made only when the set is compared with one. */
  adoptable?: Revision;
}

/** Reads works that the table does not account for. Both methods throw `ServiceError`. */
export interface Takeover {
  /** The works of OCM's own controller for a set of this name; with a revision, also how they differ from it. */
  replicaSet(name: { namespace: string; name: string }, revision?: Revision): Promise<FoundSet>;
  /** By revision, the commits that Rollwave's works say it came from. */
  commits(): Promise<Map<string, Set<string>>>;
}
