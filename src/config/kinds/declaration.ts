import type { Desired, Freeze, PlacementDocument, Problem } from '../../core/model/desired.ts';
import type { RolloutKey, RolloutSpec } from '../../core/model/spec.ts';
import type { Path } from '../yaml/to-json.ts';
import type { Controls } from './controls.ts';
import type { GroupUse, Place, ServiceUse } from './fault.ts';
import type { AuthoredStrategy } from './rollout-strategy.ts';
import type { InputPath } from './sources.ts';
import type { SourcePath } from './workload.ts';

export interface RolloutWithoutWorkload extends Pick<Desired, 'places'> {
  spec: RolloutSpec;
  steps: string[];
  /** With a chart or an overlay, this covers what the revision takes from the document, so other edits render nothing. */
  workloadHash?: string;
  /** These are the rules that the author wrote, as `describeRule` names them. */
  orphaningRules?: string[];
  groups: GroupUse[];
  services: ServiceUse[];
}

export interface DeclaredPolicy {
  disabled: boolean;
  /** Each template is named `<kind>/<name>`, which is unique on a cluster. */
  templates: string[];
  needs: { kind: string; name: string; namespace: string; compliance: string; path: Path }[];
  strategy?: AuthoredStrategy;
}

export interface DeclaredPolicySet extends Pick<Desired, 'places'> {
  policies: string[];
  ordered: boolean;
  strategy?: AuthoredStrategy;
  controls: Controls;
  hasExclusions: boolean;
  hasOverrides: boolean;
}

interface DeclaredBinding {
  /** This is missing if the binding names a PlacementRule. */
  placement?: string;
  subjects: { kind: 'Policy' | 'PolicySet'; key: RolloutKey }[];
}

/**
 * This is what one document declares. The memo stores it, so it is plain JSON and holds no manifest. A broken document
 * has no `valid`, and the other fields hold as much as could be read. A rollout has `inputs`, though perhaps none,
 * if it has a chart or an overlay.
 */
export type Declared = { problems: Problem[] } & (
  | { type: 'rollout'; manifests: SourcePath[]; inputs?: InputPath[]; valid?: RolloutWithoutWorkload }
  | { type: 'policy'; valid?: DeclaredPolicy }
  | { type: 'policySet'; valid?: DeclaredPolicySet }
  | { type: 'binding'; valid?: DeclaredBinding }
  | { type: 'placement'; valid?: PlacementDocument }
  | { type: 'freeze'; valid?: Freeze }
  | { type: 'unknown'; valid?: undefined }
);

export type Declaration = Declared &
  Place & {
    key?: string;
    /** The document names no namespace, so its key has the default one. */
    defaulted?: true;
  };

export type DeclarationOf<T extends Declared['type']> = Extract<Declaration, { type: T }>;
