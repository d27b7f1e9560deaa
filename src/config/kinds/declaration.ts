import type { PlacementDocument, Problem } from '../../core/desired.ts';
import type { RolloutSpec, Window } from '../../core/spec.ts';
import type { Path } from '../yaml/to-json.ts';
import type { PolicyOutline } from './policy.ts';
import type { BindingOutline, PolicySetOutline } from './policy-set.ts';

/** Where a document is. */
export interface Place {
  file: string;
  line: number;
  /** Its position among the file's documents. */
  index: number;
}

/** A field of a rollout's own document, or of the one `in`. */
interface Field {
  path: Path;
  in?: Place;
}

/** A problem before its line is looked up: that takes reading the file. */
export interface Fault extends Field {
  cause: string;
  fix: string;
}

export type PlacedFault = Required<Fault>;

/** A decision group that a rollout names. One of `placements` must have it. */
export interface GroupUse extends Field {
  name: string;
  placements: string[];
}

/** A plugin or Prometheus server that a rollout names. The operator must have registered it. */
export interface ServiceUse extends Field {
  type: 'plugins' | 'prometheus';
  name: string;
}

/** An entry of some `manifests`. A rollout without steps has the one step 0. */
export interface ManifestsEntry {
  written: string;
  path: Path;
  step: number;
}

/** A rollout but for its workload. */
export interface Outline {
  spec: RolloutSpec;
  /** The names of its works' parts. */
  parts: string[];
  /** By `describeRule`, those that its author wrote. */
  orphaningRules?: string[];
  groups: GroupUse[];
  services: ServiceUse[];
}

/**
 * What one document declares. It goes into the memo, so it is plain JSON and holds no manifest. `valid` is missing
 * when the document is broken; the rest is then as much as could be made out.
 */
export type Declared = { problems: Problem[] } & (
  | { type: 'rollout'; manifests: ManifestsEntry[]; valid?: Outline }
  | { type: 'policy'; valid?: PolicyOutline }
  | { type: 'policySet'; valid?: PolicySetOutline }
  | { type: 'binding'; valid?: BindingOutline }
  | { type: 'placement'; valid?: PlacementDocument }
  | { type: 'freeze'; valid?: Window[] }
  | { type: 'unknown'; valid?: undefined }
);

export type Declaration = Declared &
  Place & {
    /** `<namespace>/<name>`, if it has both. */
    key?: string;
  };

export type DeclarationOf<T extends Declared['type']> = Extract<Declaration, { type: T }>;
