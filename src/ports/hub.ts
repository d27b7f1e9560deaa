import type { JsonObject } from '../core/base/json.ts';
import type { ClusterNews } from '../core/fleet/cluster-news.ts';
import type { WorkMark } from '../core/fleet/drift.ts';
import type { WorkName } from '../core/fleet/health-news.ts';
import type { Assignment, Purpose } from '../core/model/cluster-entry.ts';
import type { PlacementDocument } from '../core/model/desired.ts';
import type { ClusterMutations } from '../core/model/mutation.ts';
import type { Health, LiveReplicaSet, Observation, PlacementView, WriteOutcome } from '../core/model/observation.ts';
import type { Revision } from '../core/model/revision.ts';
import type { Sequence } from '../core/model/sequence.ts';
import type { RolloutKey, RolloutSpec } from '../core/model/spec.ts';

/** With these a target has one cluster's works mutated, and keeps the results so that it can restore them. */
export interface Mutations {
  /** The rollout names this plugin for the cluster now. */
  plugin?: string;
  stable?: string;
  /** Git asks for stable. Otherwise `plugin` may have come with a release that has not passed. */
  stableIsRequested: boolean;
  purpose: Purpose;
  /**
   * Returns `work` itself if the plugin does not mutate. Otherwise the target keeps only the result's `spec`, and its
   * labels and annotations outside `rollwave.dev/`. If this throws, the work is not written.
   */
  mutate(plugin: string, work: JsonObject): Promise<JsonObject>;
  revision(hash: string): Promise<Revision | undefined>;
  read(revision: string): Promise<ClusterMutations | undefined>;
  save(revision: string, mutations: ClusterMutations): Promise<void>;
  /** Names the plugin that mutated stable in the cluster's placement. */
  stablePluginOfPlacement(): Promise<string | undefined>;
}

export interface Write {
  cluster: string;
  sequence: Sequence;
  /** The target asks this just before each request that changes the hub. It is false once the lease runs short. */
  allowed(): boolean;
  /**
   * These objects, by `manifestKey` or a pattern of one, stay on the cluster if the write drops them or the policy that
   * made them, even where the work does not say so.
   */
  orphans?: ReadonlySet<string>;
  /** These revisions never became stable, so their policies may prune only what they created. */
  unproven?: ReadonlySet<string>;
  /** Tells whether another rollout on the same Placements delivers or enforces the object with this key. */
  isWantedElsewhere?(key: string): boolean;
  mutations?: Mutations;
}

export interface RevisionWrite extends Write {
  revision: Revision;
  commit: string;
  /** A rollout that has policies gives its stable revision, against which a failed release's leftovers are found. */
  stable?: Revision;
  /** No step that the cluster has waits for another, because a rollback must reach a cluster that does not answer. */
  atOnce?: boolean;
  /** The run has been stopped, so only the steps that have begun are finished. */
  noFurtherStep?: boolean;
  purpose: Purpose;
  /** The cluster has passed with this assignment, so all its hooks have run, whatever its works say now. */
  passed?: boolean;
  /** The works from this sequence on have the revision's spec already. Their marks are changed, and never a spec. */
  carriedFrom?: Sequence;
}

export type Assignments = ReadonlyMap<string, { assignment?: Pick<Assignment, 'revision' | 'sequence'> }>;

export type { WriteOutcome };

/** A target watches one rollout's clusters, and is the only way to write to them. No hub fault makes it throw. */
export interface Target {
  /**
   * The first call lists and starts watching. Later calls prove with one cheap request that the hub still answers,
   * and repair broken watches. Afterwards `observe` says whether it worked.
   */
  refresh(): Promise<void>;
  /** Reads afresh which clusters are selected and offline. A target that never deletes does not need this. */
  rereadMembers?(): Promise<void>;
  /**
   * Answers cheaply from memory, with a result that is valid only until the next await. A target that leaves no marks
   * on its objects reports a delivery wherever an object matches `assignments`.
   */
  observe(assignments?: Assignments): Observation;
  /** Answers from memory whether the cluster's works are whole, and have the spec that the revision gives it now. */
  hasSpecOf?(cluster: string, revision: Revision): boolean;
  /**
   * Creates or updates, unless the hub holds a later sequence. When the hub already holds this revision unedited,
   * only its marks are changed, and with the same sequence nothing is. An edited or missing work is restored.
   */
  write(write: RevisionWrite): Promise<WriteOutcome>;
  /** Deletes, unless the hub holds a later sequence. It is `done` once the hub accepts that, or holds nothing. */
  remove(write: Write): Promise<WriteOutcome>;
  close(): void;
}

export interface TargetOptions {
  spec: RolloutSpec;
  /** A Placement that Git declares is not ready until the hub has the version with this hash. */
  placementHashes: Readonly<Record<string, string>>;
  /** The target watches only the Placements, and reports no delivery. */
  selectionOnly?: boolean;
  /** The target calls this only when `observe` would answer differently. */
  onChange(): void;
}

export interface WorksPage {
  marks: WorkMark[];
  /** A later call, in any process, can go on from here. The last page has none. */
  resume: string | undefined;
}

/** Every Placement by `<namespace>/<name>`. `decisionsVersion` changes whenever a cluster drops out or returns. */
export type PlacementSurvey = Map<string, { specVersion: string; decisionsVersion: string; appliedHash?: string }>;

/** Apart from `open`, these throw `ServiceError`. */
export interface Hub {
  open(options: TargetOptions): Target;
  takeover: Takeover;
  /**
   * Reads the Placement, asks `current`, and then applies on condition that the Placement has not changed since, so
   * that a slow worker cannot put an older version over a newer one. It writes nothing if the hub has this hash.
   */
  applyPlacement(placement: PlacementDocument, current: () => Promise<boolean>): Promise<void>;
  planQueries: PlanQueries;
  surveyPlacements(): Promise<PlacementSurvey>;
  /** Gives what each Placement of a namespace selects, by its name. */
  readPlacements(namespace: string): Promise<Map<string, PlacementView>>;
  /** Reads the metadata of all Rollwave's works, a few whole clusters at a time. */
  surveyWorks(resume?: string): AsyncIterable<WorksPage>;
  /** Tells what has changed since the position that an earlier call gave. Without one, it lists every cluster. */
  clusterNews(position: string | undefined): Promise<ClusterNews & { position: string }>;
  /** Names each rollout's works that have changed since the position, in status too. It gives none if any may have. */
  workNews(position: string | undefined): Promise<{ works: Map<RolloutKey, WorkName[]> | undefined; position: string }>;
  /** Judges one work as a target would. It gives nothing for a work that is gone, or that someone else has edited. */
  readHealth(spec: RolloutSpec, work: WorkName): Promise<Health | undefined>;
}

/** Asks the hub about a change without making it. Every method throws `ServiceError` if it gets no answer. */
export interface PlanQueries {
  /** Returns why the hub would refuse this revision's works, if it would. No Secret's value is sent. */
  dryRunWorks(spec: RolloutSpec, revision: Revision, cluster: string): Promise<string | undefined>;
  dryRunPlacement(placement: PlacementDocument): Promise<string | undefined>;
  hasReplicaSet(spec: RolloutSpec): Promise<boolean>;
}

export interface FoundSet extends Pick<LiveReplicaSet, 'clusters' | 'difference'> {
  /** This revision would take the set's objects over. It is made only when the set is compared with a revision. */
  adoptable?: Revision;
}

/** Reads works that the table does not account for. Both methods throw `ServiceError`. */
export interface Takeover {
  /** Finds the works of a live ManifestWorkReplicaSet and, given a revision, how they differ from it. */
  replicaSet(name: { namespace: string; name: string }, revision?: Revision): Promise<FoundSet>;
  /** Returns, for each revision, the commits that its works name. */
  commits(): Promise<Map<string, Set<string>>>;
}
