import { type JsonObject, objectsAt } from '../../base/json.ts';
import { withOrphans } from '../defaults/orphaning.ts';
import { configsFor } from '../manifest.ts';
import { soughtFields } from '../policies/leftovers.ts';
import { reportRule } from '../policies/report.ts';
import { identifierOf, manifestsOf } from '../spec.ts';
import { isJob } from './jobs.ts';
import { type Facts, isBefore, type Memory, type Phase, POLICY_PHASES, PROBE_PHASES } from './memory.ts';
import { probeRule } from './probe.ts';
import { type Form, type ObjectWrites, READ_ONLY } from './tasks.ts';

interface Included {
  object: ObjectWrites;
  form: Form;
  acts: boolean;
}

function includedIn(objects: readonly ObjectWrites[], phase: Phase | undefined): Included[] {
  // Other objects are only read meanwhile, or new pods could start on a ConfigMap or Secret that is old or blanked.
  const readsOthers = phase && isBefore(phase, 'update') && objects.some(({ tasks }) => tasks.blank);
  return objects.flatMap((object) => {
    const task = phase && object.tasks[phase];
    const form = task ?? object.defaultForm(phase);
    if (!form) return [];
    if (task) return { object, form, acts: true };
    return { object, form: readsOthers ? { manifest: form.manifest, strategy: READ_ONLY } : form, acts: false };
  });
}

/** Objects of one kind share a rule, since a work has room for more objects than rules. */
function probes(acting: readonly Included[], phase: Phase, workName: string): JsonObject[] {
  const entries = new Map<string, JsonObject>();
  const own: JsonObject[] = [];
  for (const { id, facts } of acting.map(({ object }) => object)) {
    const fields = facts.leftByPolicy ? soughtFields(facts.leftByPolicy) : facts.stale;
    const sought = phase === 'confirm' && !facts.leaving ? fields : undefined;
    const resourceIdentifier = identifierOf(sought ? id : { ...id, namespace: '*', name: '*' });
    const rule = POLICY_PHASES.includes(phase) ? reportRule(id.kind, true) : probeRule(workName, sought);
    const entry = { resourceIdentifier, conditionRules: [rule] };
    if (sought) own.push(entry);
    else entries.set(`${id.group}/${id.resource}`, entry);
  }
  return [...own, ...entries.values()];
}

/** A rule that matches no manifest counts as a fault, so the entries that serve only completed Jobs are dropped. */
function keptConfigs(target: JsonObject, objects: readonly ObjectWrites[], phase: Phase | undefined): JsonObject[] {
  const configs = objectsAt(target, 'manifestConfigs');
  const isDone = (object: ObjectWrites): boolean =>
    isJob(object) && !object.facts.leaving && object.defaultForm(phase)?.manifest !== object.manifest;
  if (!objects.some(isDone)) return configs;
  const used = (done: boolean): Set<JsonObject> =>
    new Set(objects.filter((object) => isDone(object) === done).flatMap(({ id }) => configsFor(target, id)));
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
  objects: readonly ObjectWrites[],
  phase: Phase | undefined,
  workName: string,
): Composed {
  const all = includedIn(objects, phase);
  const acting = all.filter(({ acts }) => acts);
  const ordinals = (test: (one: Included) => unknown): number[] => all.flatMap((one, at) => (test(one) ? at : []));
  const memory: Memory = phase
    ? {
        objects: remembered(objects.map(({ key, facts }) => [key, facts])),
        acting: ordinals(({ acts }) => acts),
        required: ordinals(({ acts, form }) => acts && form.required),
      }
    : { objects: remembered(objects.map(({ key, finalFacts }) => [key, finalFacts])) };

  const manifests = all.map(({ form }) => form.manifest);
  const wanted = manifestsOf(target);
  // For each setting the agent takes the first entry that has it.
  const first = [
    ...(phase && [...PROBE_PHASES, ...POLICY_PHASES].includes(phase) ? probes(acting, phase, workName) : []),
    ...all.flatMap(({ object, form: { strategy } }) =>
      strategy ? { resourceIdentifier: identifierOf(object.id), updateStrategy: strategy } : [],
    ),
  ];
  const same = manifests.length === wanted.length && manifests.every((manifest, at) => manifest === wanted[at]);
  if (same && first.length === 0) return { spec: target, memory };
  const manifestConfigs = [...first, ...keptConfigs(target, objects, phase)];
  const spec = { ...target, workload: { manifests }, manifestConfigs };
  const orphans = all.filter(({ form }) => form.orphan).map(({ object }) => object.id);
  return { spec: withOrphans(spec, orphans), memory };
}
