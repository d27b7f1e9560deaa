import { contentHash, type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { grantedRules, RIGHTS_STEP } from '../defaults/agent-rights.ts';
import { autoscaledIn } from '../defaults/filled-in.ts';
import { isOrphaned } from '../defaults/orphaning.ts';
import type { Identified } from '../manifest.ts';
import { ANNOTATION, allManifests, annotationOf, manifestsOf, strategyOf } from '../spec.ts';
import { answersOf, identify, kindNames, withKindNames } from './answers.ts';
import { type Composed, compose } from './compose.ts';
import { isLiveWebhook } from './facts.ts';
import { gatherFacts, resumeFacts, type WorkChange } from './gather.ts';
import type { PolicyContext } from './held-templates.ts';
import { completedIn, holdsJob, isJob, jobId, placeholderFor } from './jobs.ts';
import { type Facts, type HeldWork, isBefore, PHASE_ORDER, type Phase } from './memory.ts';
import { completedJobWrites, keptWrites, leavingWrites, type ObjectWrites } from './tasks.ts';
import { leftoverWrites, withPolicyLeftovers } from './template-leftovers.ts';
import { withPruningFacts, withPruningWrites } from './template-pruning.ts';

/*
 * This folder works out the next write to one work of one cluster. Writing the revision's spec is not always enough,
 * because the agent may lack a right, or may not own a field that has to go. Rollwave then makes interim writes first,
 * each after the agent has answered the one before. `nextWrite` chooses each write in this order:
 *
 * 1. answers.ts pairs each manifest on the hub with what the agent reports about it.
 * 2. gather.ts collects the facts about each object (facts.ts, losses.ts), or takes those that the previous write
 *    stored on the work (memory.ts) and adds what it read from the cluster (probe.ts). jobs.ts finds completed Jobs.
 * 3. tasks.ts turns an object's facts into the interim writes that it needs, each named by a phase.
 *    template-pruning.ts adds those that keep a policy from pruning too much, and template-leftovers.ts finds what
 *    the policies of a failed release leave behind.
 * 4. The next phase in `PHASES` that any object needs is chosen. If none is left, the write is the last one.
 * 5. compose.ts builds the spec and the memory for that write.
 *
 * Between writes, progress.ts tells when the next one is due. After the last, leftovers.ts reports what the agent could
 * not remove. shape.ts lets an ordinary release skip all of this.
 */

export interface Transition {
  step: string;
  workName: string;
  held: ReadonlyMap<string, HeldWork>;
  /** The revision wants this spec on the cluster. It is undefined if the work is to be deleted. */
  target: JsonObject | undefined;
  /** These are the manifests of all the revision's works. */
  among: readonly JsonObject[];
  safeDefaults: boolean;
  rollback: boolean;
  policies: PolicyContext;
  /** These objects stay on the cluster if they leave, although the work does not orphan them yet. */
  orphans?: ReadonlySet<string>;
  /** The work holds an earlier write of this same assignment. */
  resumes: boolean;
}

export interface NextWrite extends Composed {
  /** The last write has no phase. For a work that is to be deleted, the deletion replaces that write. */
  phase: Phase | undefined;
  completedJobs: string[];
}

type Context = Transition & WorkChange;

function contextOf(transition: Transition): Context {
  const { held, step, target, among } = transition;
  const names = kindNames([...held.values()].map(({ object }) => object));
  const sources = new Map([...held].map(([name, work]) => [name, { ...work, ...answersOf(work.object, names) }]));
  const own = sources.get(step);
  const spec = target ? withKindNames(target, among, names) : { executor: valueAt(own?.spec, 'executor') };
  return {
    ...transition,
    own,
    others: [...sources.values()].filter((source) => source !== own),
    spec,
    wanted: identify(manifestsOf(spec), among, names),
    staying: new Set(identify(among, [], names).map(({ key }) => key)),
  };
}

function completedJobs({ own, others, wanted, rollback }: Context): string[] {
  const sources = own ? [own, ...others] : others;
  const jobs = wanted.filter(isJob);
  // Without the safe defaults no Job is noted. But the cluster finished stable's Jobs before it got its current works.
  const unnoted = rollback && sources.length > 0 && !sources.some(({ safeDefaults }) => safeDefaults);
  const replaced = jobs.filter(({ key }) => !sources.some(({ objects }) => objects.some((held) => held.key === key)));
  return [...new Set([...completedIn(sources, jobs.map(jobId)), ...(unnoted ? replaced.map(jobId) : [])])];
}

function keptObjects(
  context: Context,
  facts: ReadonlyMap<string, Facts>,
  completed: readonly string[],
): ObjectWrites[] {
  const { own, others, spec, wanted, among, safeDefaults, rollback } = context;
  const elsewhere = autoscaledIn(allManifests(others));
  const scaled = safeDefaults ? undefined : autoscaledIn(among);
  const isDone = (object: Identified): boolean => isJob(object) && completed.includes(jobId(object));
  return wanted.flatMap((object, ordinal) => {
    const { manifest, id, key } = object;
    const known = facts.get(key) ?? {};
    if (isDone(object)) {
      const present = !!own && holdsJob(own, object);
      // The hub takes no work without manifests.
      const needed = !present && ordinal === 0 && wanted.every(isDone);
      return [
        completedJobWrites(object, known, present),
        ...(needed ? [completedJobWrites(placeholderFor(object), {}, true)] : []),
      ];
    }
    const strategy = strategyOf(spec, id);
    const autoscaled = scaled?.has(key) ?? annotationOf(manifest, ANNOTATION.replicas) !== '';
    const overridable = !strategy || !safeDefaults || rollback;
    const settings = { strategy, autoscaled, scaledElsewhere: elsewhere.has(key), orphaned: isOrphaned(spec, id) };
    return keptWrites({ ...object, ...settings, among, overridable }, known);
  });
}

function leavingObjects({ own, others, target, staying }: Context, facts: ReadonlyMap<string, Facts>): ObjectWrites[] {
  const manifests = new Map(own?.objects.map(({ key, manifest }) => [key, manifest]));
  const granted = grantedRules(allManifests(others));
  const webhookElsewhere = others.some(
    ({ objects, memory, phase, spec }) =>
      objects.some((held) => isLiveWebhook(held) && !staying.has(held.key) && !isOrphaned(spec, held.id)) ||
      (phase &&
        isBefore(phase, 'blank') &&
        Object.values(memory?.objects ?? {}).some((it) => it.leaving?.fate === 'empty')),
  );
  return [...facts].flatMap(([key, { leaving, ...rest }]) => {
    if (!leaving) return [];
    const object = { key, facts: { ...rest, leaving }, held: manifests.get(key) };
    return leavingWrites({ ...object, granted, webhookElsewhere, withWork: !target });
  });
}

/** The agent's role keeps the rules that it is about to lose for as long as the cluster's other works may need them. */
function keptRights({ own, others, spec, resumes }: Context): JsonObject | undefined {
  const [held] = manifestsOf(own?.spec);
  const [role = { ...held, rules: [] }] = manifestsOf(spec);
  const rules = objectsAt(role, 'rules');
  const lost = objectsAt(held, 'rules').filter(
    (rule) => !rules.some((kept) => contentHash(kept) === contentHash(rule)),
  );
  const sameRole = textAt(held, 'metadata', 'name') === textAt(role, 'metadata', 'name');
  if ((resumes && own?.phase === 'keep') || lost.length === 0 || others.length === 0 || !sameRole) return undefined;
  return { ...own?.spec, workload: { manifests: [{ ...role, rules: [...rules, ...lost] }] } };
}

export function nextWrite(transition: Transition): NextWrite {
  const context = contextOf(transition);
  const { own, spec, step, workName } = context;
  const jobs = completedJobs(context);
  const rights = step === RIGHTS_STEP ? keptRights(context) : undefined;
  if (rights) return { spec: rights, phase: 'keep', memory: { objects: {} }, completedJobs: jobs };

  const after = context.resumes && own?.memory ? own.phase : undefined;
  const facts =
    own?.memory && after
      ? resumeFacts(own, own.memory)
      : withPolicyLeftovers(withPruningFacts(gatherFacts(context), context), context);
  const delivered = [...keptObjects(context, facts, jobs), ...leavingObjects(context, facts)];
  const objects = [...delivered.map((object) => withPruningWrites(object, context)), ...leftoverWrites(facts)];
  // An object whose removal is confirmed afterwards must be dropped by a write of its own.
  const drops = objects.some(({ tasks, defaultForm }) => tasks.confirm && defaultForm('wait') && !defaultForm('apply'));
  const phase = PHASE_ORDER.filter((each) => !after || isBefore(after, each)).find(
    (each) => objects.some(({ tasks }) => tasks[each]) || (each === 'apply' && drops),
  );
  const composed = compose(spec, objects, phase, workName);
  const passing = [...facts].filter(([, noted]) => noted.passing);
  const memory = { ...composed.memory, objects: { ...Object.fromEntries(passing), ...composed.memory.objects } };
  return { spec: composed.spec, memory, phase, completedJobs: jobs };
}
