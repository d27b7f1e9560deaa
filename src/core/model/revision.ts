import type { JsonObject } from '../base/json.ts';
import type { LabelSelector } from './spec.ts';

/**
 * Raise this with every change to what a config file means or builds into. A deployment then reads its config again, and
 * a rollout whose works come out differently waits for an approval.
 */
export const BUILDER_VERSION = 11;

export type HookEvent = 'install' | 'upgrade';

/** One ManifestWork of a revision. */
export interface WorkStep {
  /** A rollout without steps has one step, whose name is empty. */
  name: string;
  /** The ManifestWork's whole `spec`, safe defaults included. */
  spec: JsonObject;
  /** These steps must be healthy on a cluster before this one is written there. They come earlier in the list. */
  dependsOn?: string[];
  /** A cluster gets this step only on these occasions. Any other step is permanent. */
  hookOn?: HookEvent[];
}

/** A chart's values or an overlay give the clusters that match other steps than the rest. */
export interface Variant {
  clusterSelector: LabelSelector;
  /** A step without a `spec` has that of the content's own step of the same name. */
  parts: (Omit<WorkStep, 'spec'> & Partial<WorkStep>)[];
}

export interface Override {
  clusterSelector: LabelSelector;
  /** Each `patch` is a strategic merge patch, as in Kubernetes. */
  patches: { target: { group?: string; kind: string; name: string; namespace?: string }; patch: JsonObject }[];
}

export interface WorksContent {
  target: 'works';
  /** These are the steps. The key is hashed into every revision's name, so renaming it would change them all. */
  parts: WorkStep[];
  /** This is missing where works are written just as they were found, as in an adoption. */
  safeDefaults?: true;
  /** `${cluster.…}` is filled in in the manifests' string values, after the overrides. */
  substitute?: boolean;
  overrides?: Override[];
  /** The first that matches a cluster takes the place of `parts`. */
  variants?: Variant[];
}

export interface ClusterClassContent {
  target: 'clusterClass';
  className: string;
}

/** A workload as it will be written. The engine passes `content` to the target and never looks inside. */
export interface Revision {
  /** The hash covers all that the revision writes. */
  hash: string;
  content: WorksContent | ClusterClassContent;
}

export interface Source {
  commit: string;
  /** The rollout's own document comes first. */
  files: string[];
}

/** The merge that asked for a revision. */
export interface Change {
  commit: string;
  /** The first line of the commit message, or the pull request's title. */
  title: string;
  /** The login of the pull request's author, or else of the commit's, if GitHub knows either. */
  author?: string;
  /** These people made the merges just before it whose files GitHub would not serve, so it may hold their changes. */
  coauthors?: string[];
  pullRequest?: number;
  /** GitHub has yet to say anything of the commit, so anyone may be its author. */
  undescribed?: true;
  at: number;
}

/** Gives the logins, in lower case, of everyone who may have written the change. */
export function authorsOf({ author, coauthors = [] }: Change): string[] {
  return [...(author ? [author] : []), ...coauthors].map((login) => login.toLowerCase());
}
