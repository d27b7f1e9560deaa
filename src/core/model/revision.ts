import type { JsonObject } from '../base/json.ts';
import type { LabelSelector } from './spec.ts';

/**
 * Raise it with every change to what a config file means or builds into. A deployment then reads its config again, and
 * a rollout whose works come out differently waits for an approval.
 */
export const BUILDER_VERSION = 5;

/** One ManifestWork of a revision. */
export interface WorkStep {
  /** Empty for a rollout that is a single work. */
  name: string;
  /** The ManifestWork's whole `spec`, safe defaults included. */
  spec: JsonObject;
  /** The parts that must be healthy on a cluster before this one is written there. They come earlier in the list. */
  dependsOn?: string[];
}

/** Patches for the clusters that match a selector. */
export interface Override {
  clusterSelector: LabelSelector;
  /** Each `patch` is a JSON merge patch in which lists of objects with a `name` merge by that name. */
  patches: { target: { group?: string; kind: string; name: string; namespace?: string }; patch: JsonObject }[];
}

export interface WorksContent {
  target: 'works';
  parts: WorkStep[];
  /** Missing where the works are written just as they were found, as those of an adopted ManifestWorkReplicaSet are. */
  safeDefaults?: true;
  /** Fill in `${cluster.…}` in the manifests' string values, after the overrides. */
  substitute?: boolean;
  /** Applied in order. */
  overrides?: Override[];
}

export interface ClusterClassContent {
  target: 'clusterClass';
  className: string;
}

/** A frozen workload. The engine passes `content` to the target and never looks inside. */
export interface Revision {
  /** Of all that it writes. */
  hash: string;
  content: WorksContent | ClusterClassContent;
}

/** Where a revision can be restored from. */
export interface Source {
  commit: string;
  /** The rollout's document first, then its manifests. */
  files: string[];
}

/** The merge that asked for a revision. */
export interface Change {
  commit: string;
  /** The first line of the commit message, or the pull request's title. */
  title: string;
  /** A GitHub login: the pull request's author, else the commit's. Missing when GitHub knows neither. */
  author?: string;
  pullRequest?: number;
  /** When it was merged, epoch ms. */
  at: number;
}
