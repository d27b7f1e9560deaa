import { mentionsCluster } from '../../core/base/cluster-variables.ts';
import { inOrder } from '../../core/base/dependency-order.ts';
import { type JsonObject, objectsAt, stringifyJson } from '../../core/base/json.ts';
import type { WorkStep } from '../../core/model/revision.ts';
import { patchesFor, variantsOf } from '../../core/works/cluster-render.ts';
import { agentRole, RIGHTS_STEP } from '../../core/works/defaults/agent-rights.ts';
import { deletesEverything } from '../../core/works/defaults/orphaning.ts';
import { withSafeDefaults } from '../../core/works/defaults/safe-defaults.ts';
import { bytesOnHub } from '../../core/works/layout/size.ts';
import { type SizeOf, splitBySize } from '../../core/works/layout/split.ts';
import { stagesOf } from '../../core/works/layout/stages.ts';
import { addedStep } from '../../core/works/layout/step-names.ts';
import { type AuthoredStep, createOnly, worksOfStages } from '../../core/works/layout/works.ts';
import { type Identified, identifyAll } from '../../core/works/manifest.ts';
import { allManifests, manifestsOf } from '../../core/works/spec.ts';
import type { CheckedStep } from './step-objects.ts';
import type { Workload } from './workload.ts';

export interface StepToBuild extends AuthoredStep, Pick<CheckedStep, 'dependsOn' | 'ifTooLarge'> {
  objects: Identified[];
  chartCrds: ReadonlySet<string>;
}

const NAMESPACE_STEP = addedStep('', 'namespace');

/** Sorts by name where dependencies leave a choice, so that reordering independent steps makes no new revision. */
function sortedSteps<T extends Pick<WorkStep, 'name' | 'dependsOn'>>(steps: readonly T[]): T[] {
  const byName = steps.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const result = inOrder(new Map(byName.map(({ name, dependsOn = [] }) => [name, dependsOn])));
  if ('cycle' in result) throw new Error(`A cycle got past validation: ${result.cycle.join(', ')}.`);
  return steps.toSorted((a, b) => result.order.indexOf(a.name) - result.order.indexOf(b.name));
}

function before<T extends Pick<WorkStep, 'name' | 'dependsOn'>>(first: T, steps: readonly T[]): T[] {
  return [first, ...steps.map((step) => (step.dependsOn?.length ? step : { ...step, dependsOn: [first.name] }))];
}

/** The Namespace is only ever created, and never changed or deleted, so any number of rollouts can ask for it. */
function withNamespace(steps: StepToBuild[], name: string): StepToBuild[] {
  const [namespace] = identifyAll([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }]) as [Identified];
  if (steps.some(({ objects }) => objects.some(({ key }) => key === namespace.key))) return steps;
  const including = (step: StepToBuild): StepToBuild => ({
    ...step,
    objects: [namespace, ...step.objects],
    everywhere: [namespace.id, ...step.everywhere],
    template: {
      ...step.template,
      manifestConfigs: [createOnly(namespace.id), ...objectsAt(step.template, 'manifestConfigs')],
    },
  });
  const [only, another] = steps;
  if (only && !another && !deletesEverything(only.template)) return [including(only)];
  return before(
    including({ name: NAMESPACE_STEP, template: {}, objects: [], everywhere: [], chartCrds: new Set() }),
    steps,
  );
}

function divided(steps: readonly StepToBuild[], split?: { sizeOf: SizeOf; maxBytes: number }): WorkStep[] {
  const lastOf = new Map<string, string[]>();
  return sortedSteps(steps).flatMap((step) => {
    const { name, objects, chartCrds, dependsOn = [], ifTooLarge } = step;
    const ordered = ifTooLarge ? [[{ label: '', objects }]] : stagesOf(objects, chartCrds);
    const stages =
      split && !ifTooLarge ? ordered.flatMap((stage) => splitBySize(stage, split.sizeOf, split.maxBytes)) : ordered;
    const works = worksOfStages(
      step,
      stages,
      dependsOn.flatMap((other) => lastOf.get(other) ?? []),
    );
    lastOf.set(name, works.at(-1)?.map((work) => work.name) ?? []);
    return works.flat();
  });
}

/** The role is a work of its own, so that it can arrive before the objects that need it and leave after them. */
function withAgentRole(steps: WorkStep[], { namespace, name }: Workload['metadata']): WorkStep[] {
  const role = agentRole(`rollwave:${namespace}.${name}`, allManifests(steps));
  return role ? before({ name: RIGHTS_STEP, spec: { workload: { manifests: [role] } } }, steps) : steps;
}

function withDefaults(
  steps: WorkStep[],
  { spec: { overrides, substitute, grantAgent }, metadata }: Workload,
): WorkStep[] {
  const authored = sortedSteps(grantAgent ? withAgentRole(steps, metadata) : steps);
  const around = {
    among: allManifests(authored),
    variantsOf: (manifest: JsonObject): JsonObject[] => variantsOf(overrides, manifest),
    varies: (manifest: JsonObject): boolean =>
      patchesFor(overrides, manifest).length > 0 || (!!substitute && mentionsCluster(stringifyJson(manifest))),
  };
  return authored.map(({ name, spec, dependsOn = [], hookOn }) => ({
    name,
    spec: withSafeDefaults(spec, around),
    ...(dependsOn.length > 0 && { dependsOn }),
    ...(hookOn && { hookOn }),
  }));
}

export interface BuiltWorks {
  parts: WorkStep[];
  /** These works are too large all the same. Each has one object, or is of a step that must stay one work. */
  tooLarge: { work: WorkStep; bytes: number }[];
}

/** Builds the works of the clusters that get these steps. */
export function buildWorks(authored: StepToBuild[], workload: Workload, maxBytes: number): BuiltWorks {
  const { overrides, substitute = false, createNamespace, targetNamespace } = workload.spec;
  const steps = createNamespace && targetNamespace ? withNamespace(authored, targetNamespace) : authored;
  // The safe defaults and patches add to a manifest's size, so what they make of it is measured.
  const bytesOf = (manifest: JsonObject): number =>
    Math.max(...[manifest, ...variantsOf(overrides, manifest)].map((form) => bytesOnHub(form, substitute)));
  const measured = (parts: WorkStep[]): BuiltWorks => ({
    parts,
    tooLarge: parts
      .map((work) => ({ work, bytes: manifestsOf(work.spec).reduce((sum, manifest) => sum + bytesOf(manifest), 0) }))
      .filter(({ bytes }) => bytes > maxBytes),
  });
  const whole = measured(withDefaults(divided(steps), workload));
  if (whole.tooLarge.length === 0) return whole;
  const sizes = new Map(identifyAll(allManifests(whole.parts)).map(({ key, manifest }) => [key, bytesOf(manifest)]));
  return measured(withDefaults(divided(steps, { sizeOf: ({ key }) => sizes.get(key) ?? 0, maxBytes }), workload));
}
