import { type JsonObject, objectsAt } from '../../base/json.ts';
import { withOrphans } from '../defaults/orphaning.ts';
import { configsFor } from '../manifest.ts';
import { identifierOf, manifestsOf } from '../spec.ts';
import { isJob } from './jobs.ts';
import { type Facts, isBefore, type Memory, type Phase } from './memory.ts';
import { probeRule } from './probe.ts';
import { type Course, type Form, READ_ONLY } from './tasks.ts';

interface Placed {
  course: Course;
  form: Form;
  acts: boolean;
}

function placed(courses: readonly Course[], phase: Phase | undefined): Placed[] {
  // Other objects are only read meanwhile, or new pods could start on a ConfigMap or Secret that is old or blanked.
  const frozen = phase && isBefore(phase, 'update') && courses.some(({ tasks }) => tasks.blank);
  return courses.flatMap((course) => {
    const task = phase && course.tasks[phase];
    const form = task ?? course.otherwise(phase);
    if (!form) return [];
    return { course, form: frozen && !task ? { manifest: form.manifest, strategy: READ_ONLY } : form, acts: !!task };
  });
}

/** Objects of one kind share a rule, since a work has room for more objects than rules. */
function probes(acting: readonly Placed[], phase: Phase, workName: string): JsonObject[] {
  const entries = new Map<string, JsonObject>();
  const own: JsonObject[] = [];
  for (const { id, facts } of acting.map(({ course }) => course)) {
    const paths = phase === 'confirm' && !facts.leaving ? facts.stale?.map(({ path }) => path) : undefined;
    const resourceIdentifier = identifierOf(paths ? id : { ...id, namespace: '*', name: '*' });
    const entry = { resourceIdentifier, conditionRules: [probeRule(workName, paths)] };
    if (paths) own.push(entry);
    else entries.set(`${id.group}/${id.resource}`, entry);
  }
  return [...own, ...entries.values()];
}

/** A rule that matches no manifest counts as a fault, so the entries that serve only completed Jobs are dropped. */
function keptConfigs(target: JsonObject, courses: readonly Course[], phase: Phase | undefined): JsonObject[] {
  const configs = objectsAt(target, 'manifestConfigs');
  const isDone = (course: Course): boolean =>
    isJob(course) && !course.facts.leaving && course.otherwise(phase)?.manifest !== course.manifest;
  if (!courses.some(isDone)) return configs;
  const used = (done: boolean): Set<JsonObject> =>
    new Set(courses.filter((course) => isDone(course) === done).flatMap(({ id }) => configsFor(target, id)));
  const [forDone, forOthers] = [used(true), used(false)];
  return configs.filter((config) => !forDone.has(config) || forOthers.has(config));
}

function remembered(objects: readonly [key: string, Facts][]): Memory['objects'] {
  const isSet = (value: unknown): boolean => value !== undefined && !(Array.isArray(value) && value.length === 0);
  const trimmed = objects.flatMap(([key, facts]) => {
    const set = Object.entries(facts).filter(([, value]) => isSet(value));
    return set.length > 0 ? [[key, Object.fromEntries(set)]] : [];
  });
  return Object.fromEntries(trimmed);
}

export interface Composed {
  /** This is `target` itself where nothing differs from it. */
  spec: JsonObject;
  memory: Memory;
}

/** Builds the spec of an interim write or, without a `phase`, of the last write. */
export function compose(
  target: JsonObject,
  courses: readonly Course[],
  phase: Phase | undefined,
  workName: string,
): Composed {
  const all = placed(courses, phase);
  const acting = all.filter(({ acts }) => acts);
  const ordinals = (test: (one: Placed) => unknown): number[] => all.flatMap((one, at) => (test(one) ? at : []));
  const memory: Memory = phase
    ? {
        objects: remembered(courses.map(({ key, facts }) => [key, facts])),
        acting: ordinals(({ acts }) => acts),
        required: ordinals(({ acts, form }) => acts && form.required),
      }
    : { objects: remembered(courses.map(({ key, lasting }) => [key, lasting])) };

  const manifests = all.map(({ form }) => form.manifest);
  const wanted = manifestsOf(target);
  // For each setting the agent takes the first entry that has it.
  const first = [
    ...(phase === 'inspect' || phase === 'confirm' ? probes(acting, phase, workName) : []),
    ...all.flatMap(({ course, form: { strategy } }) =>
      strategy ? { resourceIdentifier: identifierOf(course.id), updateStrategy: strategy } : [],
    ),
  ];
  const same = manifests.length === wanted.length && manifests.every((manifest, at) => manifest === wanted[at]);
  if (same && first.length === 0) return { spec: target, memory };
  const manifestConfigs = [...first, ...keptConfigs(target, courses, phase)];
  const spec = { ...target, workload: { manifests }, manifestConfigs };
  const orphans = all.filter(({ form }) => form.orphan).map(({ course }) => course.id);
  return { spec: withOrphans(spec, orphans), memory };
}
