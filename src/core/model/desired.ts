import type { JsonObject } from '../base/json.ts';
import type { Change, Source } from './revision.ts';
import type { RolloutKey, RolloutSpec, Window } from './spec.ts';

/** A fault in the config repo. */
export interface Problem {
  /** From the repo's root. */
  file: string;
  line: number;
  cause: string;
  fix: string;
  rollout?: RolloutKey;
}

/** What Git asks of one rollout. */
export interface Desired {
  spec: RolloutSpec;
  /** Null once the rollout is removed in Git. */
  revision: string | null;
  /** The merge that last changed `revision`. */
  change: Change;
  /** A hash of what in its Placements in Git decides which group, and so which gate, a cluster is in. */
  grouping?: string;
  /** The merge that last changed `spec` or `grouping`. */
  specChange: Change;
  /** The merge that last changed which clusters its Placements or targets ask for. */
  selectionChange?: Change;
  /** By lower-case login, each person's latest commit that may have weakened a gate. */
  weakenedBy?: Record<string, string>;
  /** At `change`: the rollout's document first, then its manifests. */
  files: string[];
  /** The latest commit that asks for `revision`. */
  source?: Source;
  /** The last commit that asked for the revision before. */
  replaced?: Source & { revision: string };
  /** The `BUILDER_VERSION` that built `revision`. */
  builder: number;
  /** The revisions that earlier versions built from the same workload. While it has any, no merge has asked for `revision`. */
  rebuiltFrom?: string[];
  /** The names of the revision's steps, if it has any. */
  steps?: string[];
  /** Since the merge at this time its files have had a problem, or it has been missing while others do. */
  refusedAt?: number;
  /** It vanished in a force push, which is no deletion: it stays as it is until it is in Git again. */
  lostInForcePush?: boolean;
}

export interface PlacementDocument {
  namespace: string;
  name: string;
  file: string;
  line: number;
  /** The `contentHash` of `object`. */
  hash: string;
  object: JsonObject;
}

/** What one merge did to the config, for its config check. */
export interface ConfigResult {
  change: Change;
  problems: Problem[];
  changed: RolloutKey[];
  removed: RolloutKey[];
  /** Missing from Git but not counted as deleted, each with the reason. */
  kept: { rollout: RolloutKey; reason: string }[];
}

/** The whole repo at one commit. One conditional write replaces it. */
export interface RepoIndex {
  commit: string;
  /** The `BUILDER_VERSION` that read it. */
  builder: number;
  rollouts: Record<RolloutKey, Desired>;
  /** By `<namespace>/<name>`. */
  placements: Record<string, PlacementDocument>;
  /** Deny windows that bind every rollout. */
  freeze: Window[];
  result: ConfigResult;
  /** What `revise` has still to do for this index. The index stays due until all are empty. */
  todo: { wake: RolloutKey[]; apply: string[]; report: ConfigResult[] };
  /** Why a Placement in `todo.apply` could not be applied. */
  placementErrors: Record<string, string>;
}
