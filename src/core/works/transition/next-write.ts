import { contentHash, type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { grantedRules, RIGHTS_PART } from '../defaults/agent-rights.ts';
import { autoscaledIn } from '../defaults/filled-in.ts';
import { isOrphaned } from '../defaults/orphaning.ts';
import type { Identified } from '../objects.ts';
import { ANNOTATION, allManifests, annotationOf, manifestsOf, strategyOf } from '../spec.ts';
import { answersOf, identify, kindNames, withKindNames } from './answers.ts';
import { type Composed, compose } from './compose.ts';
import { isLiveWebhook } from './facts.ts';
import { completedIn, holdsJob, isJob, jobId, standInFor } from './jobs.ts';
import { type Facts, type HeldWork, isBefore, PHASE_ORDER, type Phase } from './memory.ts';
import { type Prospect, recall, resume } from './recall.ts';
import { type Course, completedCourse, keptCourse, leavingCourse } from './tasks.ts';

/** One work of one cluster, on its way to a revision. */
export interface Transition {
  part: string;
  workName: string;
  /** The cluster's works as the hub has them, by part. */
  held: ReadonlyMap<string, HeldWork>;
  /** The work's spec as the revision has it for this cluster. Undefined if the work is to be deleted. */
  target: JsonObject | undefined;
  /** The manifests of all the revision's works. */
  among: readonly JsonObject[];
  safeDefaults: boolean;
  rollback: boolean;
  /** The work holds an earlier write of this same assignment. */
  resumes: boolean;
}

export interface NextWrite extends Composed {
  /** Missing for the last write, which for a work that is to be deleted is not made. */
  phase: Phase | undefined;
  completedJobs: string[];
}

type Context = Transition & Prospect;

function contextOf(transition: Transition): Context {
  const { held, part, target, among } = transition;
  const names = kindNames([...held.values()].map(({ object }) => object));
  const sources = new Map([...held].map(([name, work]) => [name, { ...work, ...answersOf(work.object, names) }]));
  const own = sources.get(part);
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
  // Without the safe defaults nothing is noted. A cluster got past stable's Jobs before it was given what it now has.
  const unnoted = rollback && sources.length > 0 && !sources.some(({ safeDefaults }) => safeDefaults);
  const replaced = jobs.filter(({ key }) => !sources.some(({ objects }) => objects.some((held) => held.key === key)));
  return [...new Set([...completedIn(sources, jobs.map(jobId)), ...(unnoted ? replaced.map(jobId) : [])])];
}

function keptCourses(context: Context, facts: ReadonlyMap<string, Facts>, completed: readonly string[]): Course[] {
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
        completedCourse(object, known, present),
        ...(needed ? [completedCourse(standInFor(object), {}, true)] : []),
      ];
    }
    const strategy = strategyOf(spec, id);
    const autoscaled = scaled?.has(key) ?? annotationOf(manifest, ANNOTATION.replicas) !== '';
    const negotiable = !strategy || !safeDefaults || rollback;
    const settings = { strategy, autoscaled, scaledElsewhere: elsewhere.has(key), orphaned: isOrphaned(spec, id) };
    return keptCourse({ ...object, ...settings, among, negotiable }, known);
  });
}

function leavingCourses({ own, others, target, staying }: Context, facts: ReadonlyMap<string, Facts>): Course[] {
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
    const departure = { key, facts: { ...rest, leaving }, held: manifests.get(key) };
    return leavingCourse({ ...departure, granted, webhookElsewhere, withWork: !target });
  });
}

/** The role with the rules that it is about to lose, for as long as the cluster's other works may need them. */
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

/** What to write to a work now, so that the cluster comes to hold exactly what the revision says. */
export function nextWrite(transition: Transition): NextWrite {
  const context = contextOf(transition);
  const { own, spec, part, workName } = context;
  const jobs = completedJobs(context);
  const rights = part === RIGHTS_PART ? keptRights(context) : undefined;
  if (rights) return { spec: rights, phase: 'keep', memory: { objects: {} }, completedJobs: jobs };

  const after = context.resumes && own?.memory ? own.phase : undefined;
  const facts = own?.memory && after ? resume(own, own.memory) : recall(context);
  const courses = [...keptCourses(context, facts, jobs), ...leavingCourses(context, facts)];
  // Objects that are checked afterwards are dropped by a write of their own.
  const drops = courses.some(({ tasks, otherwise }) => tasks.confirm && otherwise('wait') && !otherwise('apply'));
  const phase = PHASE_ORDER.filter((each) => !after || isBefore(after, each)).find(
    (each) => courses.some(({ tasks }) => tasks[each]) || (each === 'apply' && drops),
  );
  const composed = compose(spec, courses, phase, workName);
  const passing = [...facts].filter(([, noted]) => noted.passing);
  const memory = { ...composed.memory, objects: { ...Object.fromEntries(passing), ...composed.memory.objects } };
  return { spec: composed.spec, memory, phase, completedJobs: jobs };
}
