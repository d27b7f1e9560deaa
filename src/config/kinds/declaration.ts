import type { PlacementDocument, Problem } from '../../core/model/desired.ts';
import type { RolloutKey, RolloutSpec, Window } from '../../core/model/spec.ts';
import type { Path } from '../yaml/to-json.ts';
import type { Controls } from './controls.ts';
import type { GroupUse, Place, ServiceUse } from './fault.ts';
import type { AuthoredStrategy } from './rollout-strategy.ts';
import type { SourcePath } from './workload.ts';

/** A rollout but for its workload. */
export interface RolloutWithoutWorkload {
  spec: RolloutSpec;
  /** The names of its works' parts. */
  parts: string[];
  /** By `describeRule`, those that its author wrote. */
  orphaningRules?: string[];
  groups: GroupUse[];
  services: ServiceUse[];
}

export interface DeclaredPolicy {
  disabled: boolean;
  /** Each as `<kind>/<name>`, which is unique on a cluster. */
  templates: string[];
  needs: { kind: string; name: string; namespace: string; path: Path }[];
  strategy?: AuthoredStrategy;
}

export interface DeclaredPolicySet {
  policies: string[];
  ordered: boolean;
  strategy?: AuthoredStrategy;
  controls: Controls;
}

interface DeclaredBinding {
  placement: string;
  subjects: { kind: 'Policy' | 'PolicySet'; key: RolloutKey }[];
}

/**
 * What one document declares. It goes into the memo, so it is plain JSON and holds no manifest. `valid` is missing
 * when the document is broken; the rest is then as much as could be made out.
 */
export type Declared = { problems: Problem[] } & (
  | { type: 'rollout'; manifests: SourcePath[]; valid?: RolloutWithoutWorkload }
  | { type: 'policy'; valid?: DeclaredPolicy }
  | { type: 'policySet'; valid?: DeclaredPolicySet }
  | { type: 'binding'; valid?: DeclaredBinding }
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
