import type { Json } from '../core/base/json.ts';
import type { PlacementDocument, Problem } from '../core/model/desired.ts';
import type { Revision } from '../core/model/revision.ts';
import type { RolloutKey, RolloutSpec, Window } from '../core/model/spec.ts';
import type { FeatureGates } from './feature-gates.ts';

export interface LoadedRollout {
  spec: RolloutSpec;
  /** Its document first, then its manifests. */
  files: string[];
  /** Where its document starts. */
  line: number;
  hash: string;
  /** The names of its steps; none for a single work. */
  steps: string[];
  /** Reads the files again if the memo spared reading them. */
  revision(): Promise<Revision>;
}

/** A config repo, checked. Only what is wholly valid is listed. */
export interface Config {
  rollouts: Map<RolloutKey, LoadedRollout>;
  placements: PlacementDocument[];
  /**
   * The freeze file's deny windows. If that file is broken, one endless window that says so. Undefined when no Freeze
   * is found, but a document that cannot be read may be one.
   */
  freeze: Window[] | undefined;
  /** With any problem, a rollout that is not listed may be hidden in a broken file. */
  problems: Problem[];
  /** Pass it to the next load, which then reads only what changed, and notices policies that change hands. */
  memo: Json;
}

export interface LoadOptions {
  root: string;
  workManifestBytes: number;
  /** Off when left out. */
  featureGates?: FeatureGates;
  /** The plugins and Prometheus servers that a rollout may name. Left out, as offline, any name passes. */
  registered?: { plugins: readonly string[]; prometheus: readonly string[] };
  /** The commit has been merged and judged before, so an orphaning rule that has outlived its manifest is let pass. */
  merged?: boolean;
  /** From an earlier load. One that is not understood is ignored. */
  memo?: Json;
}
