import type { JsonObject } from '../base/json.ts';
import type { Change, Source } from './revision.ts';
import type { RolloutKey, RolloutSpec, Window } from './spec.ts';

export interface Problem {
  /** The path starts at the repo's root. */
  file: string;
  line: number;
  cause: string;
  fix: string;
  rollout?: RolloutKey;
  /** The file was read and understood, so no rollout, Placement, freeze or object can be hidden in it. */
  hidesNothing?: true;
}

export interface Desired {
  spec: RolloutSpec;
  /** This is null once the rollout is removed in Git. */
  revision: string | null;
  /** The merge that last changed `revision`. */
  change: Change;
  /** A hash of those settings of the rollout's Placements that decide a cluster's group, and so its gate. */
  grouping?: string;
  /** The merge that last changed `spec` or `grouping`. */
  specChange: Change;
  /** The merge that last changed which clusters are selected. */
  selectionChange?: Change;
  /** Each person's latest commit that may have weakened a gate, by lower-case login. */
  weakenedBy?: Record<string, string>;
  /** The rollout's files at `change`. Its own document comes first. */
  files: string[];
  /** The latest commit that asks for `revision`. */
  source?: Source;
  /** The previous revision, with the last commit that asked for it. */
  replaced?: Source & { revision: string };
  /** The `BUILDER_VERSION` that built `revision`. */
  builder: number;
  /** What earlier versions of Rollwave built from the same files. If there are any, no merge asked for `revision`. */
  rebuiltFrom?: string[];
  steps?: string[];
  /** Since the merge at this time, the rollout's files have had a problem, or have been missing while others had one. */
  refusedAt?: number;
  /** A force push is not a deletion, so the rollout stays as it is until it is in Git again. */
  lostInForcePush?: boolean;
}

export interface PlacementDocument {
  namespace: string;
  name: string;
  file: string;
  line: number;
  hash: string;
  object: JsonObject;
}

export interface ConfigResult {
  change: Change;
  problems: Problem[];
  changed: RolloutKey[];
  removed: RolloutKey[];
  /** These rollouts are missing from Git, but do not count as deleted. */
  kept: { rollout: RolloutKey; reason: string }[];
}

/** The whole repo at one commit. One conditional write replaces it. */
export interface RepoIndex {
  commit: string;
  /** The `BUILDER_VERSION` that read it. */
  builder: number;
  rollouts: Record<RolloutKey, Desired>;
  placements: Record<string, PlacementDocument>;
  /** Deny windows that bind every rollout. */
  freeze: Window[];
  result: ConfigResult;
  /** What `revise` has still to do. The index stays due until all three lists are empty. */
  todo: { wake: RolloutKey[]; apply: string[]; report: ConfigResult[] };
  placementErrors: Record<string, string>;
}
