import type { JsonObject } from '../base/json.ts';

/** What a plugin made of one work. It may hold secrets, so it belongs in no mark, log or view. */
export interface Mutation {
  step: string;
  /** The hash of the spec that the revision has for the cluster. The patch fits no other. */
  specHash: string;
  /** A work that holds this mutation has this mark. Without one, the work is known not to be mutated. */
  mark?: string;
  /** This JSON Patch gives the finished spec, with the defaults for what the plugin added. */
  patch: JsonObject[];
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

/** The mutations of one revision's works for one cluster. */
export interface ClusterMutations {
  /** The name is empty if an earlier release mutated the works, and the rollout no longer names a plugin. */
  plugin: string;
  steps: Mutation[];
}
