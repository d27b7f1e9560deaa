import { contentHash, type JsonObject } from '../../core/base/json.ts';
import type { WorkStep } from '../../core/model/revision.ts';
import { type RolloutSpec, rolloutKey } from '../../core/model/spec.ts';
import type { PartGraph } from '../../core/works/steps.ts';

/** These are the keys of Rollwave's labels and annotations on the hub. */
export const MARK = {
  /** The label holds `rolloutLabel`, and the annotation holds the rollout's key in full. */
  rollout: 'rollwave.dev/rollout',
  revision: 'rollwave.dev/revision',
  part: 'rollwave.dev/part',
  /** This lists the revision's steps in order, so that the hub alone tells what a cluster still lacks. */
  parts: 'rollwave.dev/parts',
  /** The spec is hashed before any plugin changes it, so a step that a new revision leaves alone keeps its spec. */
  spec: 'rollwave.dev/spec',
  /** This lists the positions of the manifests that the work is releasing to another step. */
  releasing: 'rollwave.dev/releasing',
  /** This holds `shapeOf` the spec, and only for a revision with the safe defaults. */
  shape: 'rollwave.dev/shape',
  phase: 'rollwave.dev/phase',
  memory: 'rollwave.dev/memory',
  /** This is set on an interim write that comes before the deletion of all the cluster's works. */
  removing: 'rollwave.dev/removing',
  writtenAt: 'rollwave.dev/written-at',
  completedJobs: 'rollwave.dev/completed-jobs',
  sequence: 'rollwave.dev/sequence',
  commit: 'rollwave.dev/commit',
  /** Rollwave notes the generation that its write produces. Any other means that someone else edited the spec. */
  generation: 'rollwave.dev/generation',
  /** A Placement carries the hash of its document in Git. */
  placementHash: 'rollwave.dev/hash',
} as const;

/** These marks describe a spec. A write of another spec empties any of them that it does not set. */
export const SPEC_MARKS: readonly string[] = [MARK.shape, MARK.phase, MARK.memory, MARK.removing, MARK.writtenAt];

type RolloutName = Pick<RolloutSpec, 'namespace' | 'name'>;

export type WorkObject = {
  apiVersion: 'work.open-cluster-management.io/v1';
  kind: 'ManifestWork';
  metadata: { name: string; labels: Record<string, string>; annotations: Record<string, string> };
  spec: JsonObject;
};

export function workName({ namespace, name }: RolloutName, part = ''): string {
  return part ? `${namespace}.${name}.${part}` : `${namespace}.${name}`;
}

/** A label's value has 63 characters at most. No object's name has `_`, so a shortened name equals no real one. */
export function rolloutLabel(rollout: RolloutName): string {
  const name = workName(rollout);
  return name.length <= 63 ? name : `${name.slice(0, 42)}_${contentHash(name)}`;
}

function partsMark(parts: PartGraph): Record<string, string> {
  if (parts.every(({ name }) => name === '')) return {};
  return { [MARK.parts]: JSON.stringify(parts.map(({ name, dependsOn = [] }) => [name, ...dependsOn])) };
}

/** Builds the ManifestWork for one step of the revision `hash`. A write adds the namespace and its own marks. */
export function workObject({
  spec,
  hash,
  graph,
  part,
}: {
  spec: RolloutSpec;
  hash: string;
  graph: PartGraph;
  part: WorkStep;
}): WorkObject {
  return {
    apiVersion: 'work.open-cluster-management.io/v1',
    kind: 'ManifestWork',
    metadata: {
      name: workName(spec, part.name),
      labels: { [MARK.rollout]: rolloutLabel(spec), [MARK.revision]: hash },
      annotations: {
        [MARK.rollout]: rolloutKey(spec),
        ...(part.name ? { [MARK.part]: part.name } : {}),
        ...partsMark(graph),
      },
    },
    spec: part.spec,
  };
}
