import { contentHash, type JsonObject } from '../../core/base/json.ts';
import type { WorkStep } from '../../core/model/revision.ts';
import { type RolloutSpec, rolloutKey } from '../../core/model/spec.ts';
import type { PartGraph } from '../../core/works/steps.ts';

/** The keys of Rollwave's labels and annotations on the hub. */
export const MARK = {
  /** As a label, `rolloutLabel`; as an annotation, the rollout's key in full. */
  rollout: 'rollwave.dev/rollout',
  revision: 'rollwave.dev/revision',
  part: 'rollwave.dev/part',
  /** The revision's parts and their order, so that the hub alone tells what a cluster still lacks. */
  parts: 'rollwave.dev/parts',
  /** The hash of the spec before any plugin changed it. A part that a new revision leaves alone keeps its spec. */
  spec: 'rollwave.dev/spec',
  /** The positions of the manifests that the work is letting go of, for another part to take over. */
  releasing: 'rollwave.dev/releasing',
  /** A hash of what in the spec can call for an interim write. Only a revision with the safe defaults has it. */
  shape: 'rollwave.dev/shape',
  /** Names the interim write that the work holds. */
  phase: 'rollwave.dev/phase',
  /** What Rollwave knows of the work's objects that the spec does not show. */
  memory: 'rollwave.dev/memory',
  /** The interim write is on the way to deleting all the cluster's works. */
  removing: 'rollwave.dev/removing',
  writtenAt: 'rollwave.dev/written-at',
  completedJobs: 'rollwave.dev/completed-jobs',
  sequence: 'rollwave.dev/sequence',
  commit: 'rollwave.dev/commit',
  /** The generation that Rollwave's write produced. Any other means that someone else edited the spec. */
  generation: 'rollwave.dev/generation',
  /** On a Placement, the hash of the document in Git. */
  placementHash: 'rollwave.dev/hash',
} as const;

/** The marks that go with a spec. A write of another spec empties those that it does not set. */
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

/** A label's value has 63 characters at most. No object's name holds `_`, so a shortened one equals no whole one. */
export function rolloutLabel(rollout: RolloutName): string {
  const name = workName(rollout);
  return name.length <= 63 ? name : `${name.slice(0, 42)}_${contentHash(name)}`;
}

function partsMark(parts: PartGraph): Record<string, string> {
  if (parts.every(({ name }) => name === '')) return {};
  return { [MARK.parts]: JSON.stringify(parts.map(({ name, dependsOn = [] }) => [name, ...dependsOn])) };
}

/** The ManifestWork for one part of a revision. A write adds the cluster's namespace and its own marks. */
export function workObject({
  spec,
  hash,
  graph,
  part,
}: {
  spec: RolloutSpec;
  /** This and the next are the revision's. */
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
