import type { JsonObject } from '../base/json.ts';
import type { Change, Source } from './revision.ts';
import type { LabelSelector, RolloutKey, RolloutSpec, Window } from './spec.ts';

export interface Problem {
  /** The path starts at the repo's root. */
  file: string;
  line: number;
  cause: string;
  fix: string;
  rollout?: RolloutKey;
  /** The file was read and understood, so no rollout, Placement, freeze or object can be hidden in it. */
  hidesNothing?: true;
  /** The file holds these objects, as `kind/name`, and no rollout delivers it. */
  strays?: string[];
  /** The cause is outside Git, such as a chart's host that is down, so the commit is read again. */
  temporary?: true;
  /** The rollout may be in order, but whoever read it was not allowed to run a renderer. */
  unrendered?: true;
}

export type FilePlace = Pick<Problem, 'file' | 'line'>;

export const mayHideSomething = ({ hidesNothing }: Problem): boolean => !hidesNothing;

/** What a revision gives a cluster for one object, in a form that is small and can be compared between rollouts. */
export interface OwnedObject {
  /** This is empty if only the clusters of some `variants` get the object. */
  hash: string;
  /** The first that matches a cluster takes the place of `hash`. They are missing if all have the same hash. */
  variants?: { clusterSelector: LabelSelector; hash: string }[];
  patches?: { clusterSelector: LabelSelector; hash: string }[];
  /** The object stays on the cluster when its work drops it. */
  orphaned?: true;
  /** The object is a policy template that enforces the objects with these keys or patterns, and perhaps `prunes` them. */
  enforces?: string[];
  prunes?: true;
}

/** The keys are those of `manifestKey`. */
export type OwnedObjects = Record<string, OwnedObject>;

/** One merge took these objects from another rollout, and gave them to this one. */
export interface Handover {
  from: RolloutKey;
  objects: string[];
  /** The merge that asked for the receiver's first run with them. */
  commit?: string;
  /** A revision with the objects has since become stable, so this handover can be part of no deadlock. */
  stable?: true;
}

/** Another upgrade group, as it was before a merge that may have given some of its clusters to this one. */
export interface Predecessor {
  rollout: RolloutKey;
  spec: RolloutSpec;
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
  /** No merge changed `spec`: a new version of Rollwave gave the same files other defaults. */
  newDefaults?: true;
  /** The merge that last changed which clusters are selected. */
  selectionChange?: Change;
  /** A merge has weakened a gate, so edits of these Placements wait until the rollout's cursor has taken `spec`. */
  heldPlacements?: string[];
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
  /** The id of the `Renderer` that it was built with, if it has a chart or an overlay. */
  renderer?: string;
  /** What earlier versions of Rollwave built from the same files. If there are any, no merge asked for `revision`. */
  rebuiltFrom?: string[];
  steps?: string[];
  /** With `promoteFrom`, these are the latest commits that may be promoted. The oldest is first. */
  candidates?: Candidate[];
  /** Where each of the spec's pins and windows is written. */
  places?: { pins: FilePlace[]; windows: FilePlace[] };
  objects?: OwnedObjects;
  received?: Handover[];
  /** Git has taken these objects away again, or has put them back in the giver. A run that brings them may still be open. */
  formerlyReceived?: Handover[];
  /** Other rollouts have these objects too, and no revision of this one with them is known to have been stable. */
  copied?: string[];
  predecessors?: Predecessor[];
  /** The rollout orphaned these objects, or enforced them without pruning, when it last had them. A cluster may have missed that revision. */
  orphaned?: string[];
  /** Since the merge at this time, the rollout's files have had a problem, or have been missing while others had one. */
  refusedAt?: number;
  /** A force push is not a deletion, so the rollout stays as it is until it is in Git again. */
  lostInForcePush?: boolean;
}

/** What one commit asks of a rollout that has `promoteFrom`. It is run once `upstream` has become stable over there. */
export interface Candidate extends Pick<Desired, 'change' | 'files' | 'steps' | 'rebuiltFrom' | 'replaced'> {
  id: string;
  revision: string;
  /** The revision that the same commit gives the rollout in `promoteFrom`. */
  upstream: string;
}

export interface PlacementDocument {
  namespace: string;
  name: string;
  file: string;
  line: number;
  hash: string;
  object: JsonObject;
}

/** Git's version of a Placement stays off the hub while a commit waits at a weakened gate. */
export interface PlacementWait {
  rollouts: RolloutKey[];
  /** The time of the first merge whose edit waits. */
  since: number;
  /** The hash of the version that stays on the hub, if that came from Git. */
  inForce?: string;
}

export interface ConfigResult {
  change: Change;
  problems: Problem[];
  changed: RolloutKey[];
  removed: RolloutKey[];
  /** These rollouts are missing from Git, but do not count as deleted. */
  kept: { rollout: RolloutKey; reason: string }[];
}

/** Deny windows that bind every rollout, and where each of them is written. */
export interface Freeze {
  windows: Window[];
  places: FilePlace[];
}

/** The whole repo at one commit. One conditional write replaces it. */
export interface RepoIndex {
  commit: string;
  /** The `BUILDER_VERSION` that read it. */
  builder: number;
  /** The default namespace with which it was read. */
  namespace?: string;
  rollouts: Record<RolloutKey, Desired>;
  placements: Record<string, PlacementDocument>;
  waitingPlacements: Record<string, PlacementWait>;
  /** Deny windows that bind every rollout. */
  freeze: Window[];
  /** Where each of them is written. */
  freezePlaces?: FilePlace[];
  result: ConfigResult;
  /** These edits wait until their rollout can be rendered. The oldest is first. */
  postponed?: Record<RolloutKey, PostponedEdit[]>;
  /** GitHub may yet name the pull requests of these commits, which were read at these times. */
  unlinked?: Record<string, number>;
  /** What `revise` has still to do. The index stays due until all three lists are empty. */
  todo: { wake: RolloutKey[]; apply: string[]; report: ConfigResult[] };
  placementErrors: Record<string, string>;
}

/** The handovers whose givers may bind a run of this rollout. */
export function bindingHandovers({ received = [], formerlyReceived = [] }: Partial<Desired> = {}): Handover[] {
  return [...received, ...formerlyReceived];
}

export interface PostponedEdit {
  /** This is a hash of what the rollout's revision is built from. */
  inputs: string;
  spec: RolloutSpec;
  change: Change;
}
