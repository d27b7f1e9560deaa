import { type Delivery, HEALTHY, type Health, HOOK_FAILED } from '../model/observation.ts';
import type { WorkStep } from '../model/revision.ts';
import { compareSequences, type Sequence } from '../model/sequence.ts';
import { RIGHTS_STEP } from './defaults/agent-rights.ts';
import { hookRunBy, stepParts } from './layout/step-names.ts';
import type { Phase } from './transition/memory.ts';

/** Each step comes after the steps that it depends on. */
export type StepGraph = readonly Pick<WorkStep, 'name' | 'dependsOn'>[];

const SINGLE_STEP: StepGraph = [{ name: '' }];

/**
 * This tells how far a work is in releasing resources that move to another step. `incomplete` means that the agent has
 * answered, but the spec does not release them all and must be written again.
 */
export type Release = 'pending' | 'confirmed' | 'incomplete';

export interface StepMarks
  extends Pick<Delivery, 'revision' | 'sequence' | 'edited' | 'deleting' | 'removing' | 'inputs' | 'leftovers'> {
  step: string;
  /** These are the steps of the revision that the work was last written for. A revision without steps has none. */
  graph?: StepGraph;
  /** The hooks in `graph` were chosen for this release. */
  hooksFor?: string;
  /** The cluster had yet to get through its install hooks when those hooks were chosen. */
  installing?: true;
  /** While this is set, the work carries the marks of `revision` but still the manifests of an earlier one. */
  release?: Release;
  /** While this is set, the work holds an interim write on the way to `revision`. */
  phase?: Phase;
  /** The work was created for the revision that it has. */
  isNew?: boolean;
  /** The agent's answer calls for the work's next write. */
  ready?: true;
  /** The `leftovers` include a whole object, which the agent must stay allowed to read. */
  leftObjects?: true;
}

export interface StepState extends StepMarks, Pick<Delivery, 'health' | 'rollbackHealth' | 'policies'> {}

export type HeldSteps<T extends StepMarks = StepState> = ReadonlyMap<string, T>;

export interface Goal {
  revision: string;
  sequence: Sequence;
  graph: StepGraph;
  hooksFor?: string;
  installing?: true;
  removing?: true;
}

const isAt = (state: StepMarks, { sequence, removing }: Goal): boolean =>
  compareSequences(state.sequence, sequence) === 0 && state.removing === removing;

const isBegun = (state: StepMarks | undefined, goal: Goal): boolean =>
  !!state && isAt(state, goal) && !state.edited && !state.deleting && !state.release;

export function isWritten(state: StepMarks | undefined, goal: Goal): boolean {
  return isBegun(state, goal) && !state?.phase && !state?.ready;
}

/** The work has had one of the goal's writes, but not the last. */
export function isMidway(state: StepMarks | undefined, goal: Goal): boolean {
  return isBegun(state, goal) && !!(state?.phase || state?.ready);
}

/** The work has all that the goal gives it, but keeps what it is to lose because other steps may need that. */
const waitsForOthers = (state: StepMarks, goal: Goal): boolean =>
  isMidway(state, goal) && (state.phase === 'wait' || state.phase === 'keep');

function mayContinue(state: StepState, held: HeldSteps, goal: Goal): boolean {
  if (!waitsForOthers(state, goal) || !state.ready) return isMidway(state, goal) && !!state.ready;
  if (goal.graph.some(({ name }) => !held.has(name))) return false;
  const others = [...held.values()].filter((other) => other !== state);
  if (state.phase === 'wait')
    return others.every((other) => other.deleting || isWritten(other, goal) || waitsForOthers(other, goal));
  return others.every((other) => isWritten(other, goal) && other.health.state === 'healthy' && !other.leftObjects);
}

export function awaitsRelease(state: StepMarks | undefined, goal: Goal): boolean {
  return state?.release === 'pending' && isAt(state, goal) && !state.edited;
}

export function latestGoal(held: HeldSteps<StepMarks>): Goal | undefined {
  const [latest] = [...held.values()].sort(
    (a, b) => compareSequences(b.sequence, a.sequence) || Number(a.edited) - Number(b.edited),
  );
  if (!latest) return undefined;
  const { revision, sequence, graph = SINGLE_STEP, hooksFor, installing, removing } = latest;
  return removing ? { revision, sequence, graph: [], removing } : { revision, sequence, graph, hooksFor, installing };
}

/**
 * If a cluster's labels change in the middle of an assignment, they may give it other steps, hooks or values. The works
 * that were written for the earlier labels then count as edited, so that they are written again, in order, and all tell
 * the same. `inputs` is the hash of today's labels.
 */
export function withOtherPlansUndone<T extends StepMarks>(
  held: HeldSteps<T>,
  goal: Goal,
  inputs: string | undefined,
): Map<string, T> {
  // A cluster that has had all its steps follows its labels as a late one, behind its gate and windows.
  const inMiddle = goal.graph.some(({ name }) => !isBegun(held.get(name), goal));
  const isOutdated = (state: T): boolean => inMiddle && !!inputs && !!state.inputs && state.inputs !== inputs;
  const names = (graph: StepGraph = SINGLE_STEP): string => graph.map(({ name }) => name).join();
  const differs = (state: T): boolean =>
    !goal.removing &&
    isAt(state, goal) &&
    (state.hooksFor !== goal.hooksFor || names(state.graph) !== names(goal.graph) || isOutdated(state));
  return new Map([...held].map(([name, state]) => [name, differs(state) ? { ...state, edited: true } : state]));
}

/** Lists the steps that the goal lacks and that are not yet being deleted, later steps first. */
function surplusSteps<T extends StepMarks>(held: HeldSteps<T>, graph: StepGraph): T[] {
  const wanted = new Set(graph.map(({ name }) => name));
  const position = ({ graph: own, step }: T): number => own?.findIndex(({ name }) => name === step) ?? 0;
  return [...held.values()]
    .filter(({ step, deleting }) => !deleting && !wanted.has(step))
    .sort((a, b) => position(b) - position(a));
}

export function isComplete(held: HeldSteps<StepMarks>, goal: Goal): boolean {
  return held.size === goal.graph.length && goal.graph.every(({ name }) => isWritten(held.get(name), goal));
}

export interface Mode {
  /** Delete surplus steps now, and write these whatever their order. Any other still waits for its dependencies. */
  atOnce?: ReadonlySet<string>;
  /** Only finish the steps that are midway. */
  noFurtherStep?: boolean;
  offline: boolean;
}

/** A step need not wait again for what it has already had. The works that the goal has reached tell the cluster's labels. */
function isAdmitted({ revision, hooksFor, release, inputs }: StepMarks, held: HeldSteps, goal: Goal): boolean {
  const sameInputs = !inputs || [...held.values()].some((other) => isBegun(other, goal) && other.inputs === inputs);
  return revision === goal.revision && hooksFor === goal.hooksFor && !release && sameInputs;
}

/** No step passes on an offline cluster, because its status is out of date. */
export function dueSteps(
  held: HeldSteps,
  goal: Goal,
  { atOnce, noFurtherStep, offline }: Mode,
): { write: string[]; remove: string[] } {
  const passed = new Set<string>();
  const write: string[] = [];
  for (const { name, dependsOn = [] } of goal.graph) {
    const state = held.get(name);
    const unblocked = dependsOn.every((other) => passed.has(other));
    if (state && isBegun(state, goal)) {
      const whole = isWritten(state, goal) || waitsForOthers(state, goal);
      if (whole && unblocked && !offline && state.health.state === 'healthy') passed.add(name);
      if (mayContinue(state, held, goal)) write.push(name);
    } else if (!noFurtherStep && !state?.deleting && !awaitsRelease(state, goal)) {
      if (unblocked || (state && isAdmitted(state, held, goal)) || atOnce?.has(name)) write.push(name);
    }
  }
  const mayRemove = !noFurtherStep && (atOnce || passed.size === goal.graph.length);
  // A work that has released objects is the only record of them until their new works are written.
  const received = goal.graph.every(({ name }) => isBegun(held.get(name), goal));
  const mayGo = (state: StepState): boolean => mayRemove && !awaitsRelease(state, goal) && (received || !state.release);
  const remove = surplusSteps(held, goal.graph).filter((state) =>
    isMidway(state, goal) ? mayContinue(state, held, goal) : mayGo(state),
  );
  return { write, remove: remove.map(({ step }) => step) };
}

type Finding = Exclude<Health, { state: 'healthy' }>;

const progressing = (code: string, reason: string): Finding => ({ state: 'progressing', code, reason });

const HANDING_OVER = progressing(
  'HandingOver',
  "The agent has yet to let go of resources that move to another step. If this lasts, read the work's status on the hub.",
);
const NOT_WRITTEN = progressing('StepNotWritten', 'It has yet to be written.');
const NOT_REMOVED = progressing('StepNotRemoved', 'It is not part of this revision, and has yet to be deleted.');

const BEING_REMOVED = progressing(
  'StepNotRemoved',
  'It is not part of this revision, and its objects are being deleted.',
);
const WAITING_FOR_OTHERS = progressing('InTransition', 'It keeps what other steps may need until they are through.');

const DEPENDENCY_BYPASSED: Finding = {
  state: 'failed',
  code: 'DependencyBypassed',
  reason:
    'The failed release gave the cluster this policy, although its dependency is not met there. Delete its ManifestWork on the hub, which prunes as its templates say, or merge a fix.',
};

const isStuck = ({ health }: StepState): boolean => health.state !== 'healthy' && health.code === 'DeletionStuck';

/** The health of an earlier revision's work says nothing about this one. */
function findingOf(state: StepState | undefined, goal: Goal, otherwise: Finding): Health {
  if (state && (state.deleting || isBegun(state, goal))) return state.health;
  return awaitsRelease(state, goal) ? HANDING_OVER : otherwise;
}

function stepPrefix(step: string, { graph }: Goal): string {
  if (step === RIGHTS_STEP) return "The agent's role: ";
  const [own, hook] = [stepParts(step).step, hookRunBy(step)];
  if (step) return `${own && `Step ${own}: `}${hook ? `Hook ${hook}: ` : ''}`;
  return graph.every(({ name }) => stepParts(name).step !== '') && graph.length > 0 ? 'The undivided work: ' : '';
}

function healthOf(held: HeldSteps, goal: Goal): Health {
  const states = [...held.values()];
  const surplus = states.filter(({ step }) => !goal.graph.some(({ name }) => name === step));
  const findings = [
    ...goal.graph.map(({ name }) => ({ step: name, health: findingOf(held.get(name), goal, NOT_WRITTEN) })),
    ...surplus
      .filter((state) => !isStuck(state))
      .map((state) => ({ ...state, health: state.deleting ? BEING_REMOVED : findingOf(state, goal, NOT_REMOVED) })),
    ...states.filter((state) => waitsForOthers(state, goal)).map(({ step }) => ({ step, health: WAITING_FOR_OTHERS })),
  ];
  const problems = findings.flatMap(({ step, health }) => {
    if (health.state === 'healthy') return [];
    const code = health.state === 'failed' && hookRunBy(step) ? HOOK_FAILED : health.code;
    return { ...health, code, reason: stepPrefix(step, goal) + health.reason };
  });
  const noted = findings.find(({ health }) => health.state === 'healthy' && health.note)?.health;
  return problems.find(({ state }) => state === 'failed') ?? problems[0] ?? noted ?? HEALTHY;
}

/** A step that a violation keeps from the cluster was not there under stable either, so a rollback does without it. */
function rollbackHealthOf(held: HeldSteps, goal: Goal): Health | undefined {
  const violated = [...held.values()].filter((state) => state.rollbackHealth && isBegun(state, goal));
  if (violated.length === 0) return undefined;
  const unmet = new Set(violated.map(({ step }) => step));
  for (const { name, dependsOn = [] } of goal.graph) if (dependsOn.some((other) => unmet.has(other))) unmet.add(name);
  const misplaced = [...held.values()].find((state) => unmet.has(state.step) && state.isNew && !isAt(state, goal));
  if (misplaced && !misplaced.deleting)
    return { ...DEPENDENCY_BYPASSED, reason: stepPrefix(misplaced.step, goal) + DEPENDENCY_BYPASSED.reason };
  const lenient = new Map([...held].map(([name, it]) => [name, { ...it, health: it.rollbackHealth ?? it.health }]));
  return healthOf(lenient, { ...goal, graph: goal.graph.filter(({ name }) => held.has(name) || !unmet.has(name)) });
}

/** The agent keeps its rights for as long as an object is left, so the cluster then counts as finished. */
function withRightsSettled(held: HeldSteps, goal: Goal): HeldSteps {
  const rights = held.get(RIGHTS_STEP);
  const needed = [...held.values()].some((state) => state.leftObjects || isStuck(state));
  if (!rights?.ready || !needed || goal.removing || !waitsForOthers(rights, goal)) return held;
  const settled = new Map(held).set(RIGHTS_STEP, { ...rights, phase: undefined, ready: undefined });
  if (!goal.graph.some(({ name }) => name === RIGHTS_STEP)) settled.delete(RIGHTS_STEP);
  return settled;
}

/** Sums up one cluster's works for the engine. It needs only what is on the hub, so any process can carry on. */
export function deliveryOf(all: HeldSteps, offline: boolean): Delivery | undefined {
  const goal = latestGoal(all);
  if (!goal) return undefined;
  const held = withRightsSettled(all, goal);
  const states = [...held.values()];
  const deleting = states.every((state) => state.deleting);
  const due = dueSteps(held, goal, { offline });
  // The engine chooses whether to repair drift, so an edit does not count as something left to do.
  const isEdit = (state: StepState | undefined): boolean =>
    !!state && state.edited && isAt(state, goal) && !state.deleting && !state.release;
  const ready = due.remove.length > 0 || due.write.some((name) => !isEdit(held.get(name)));
  const waiting =
    surplusSteps(held, goal.graph).length > 0 ||
    goal.graph.some(({ name }) => !isWritten(held.get(name), goal) && !isEdit(held.get(name)));
  const mixed = states.some((state) => !state.deleting && (state.revision !== goal.revision || state.release));
  const midway = states.some((state) => mayContinue(state, held, goal));
  const reached = states.filter((state) => isAt(state, goal));
  const interrupted =
    reached.every(({ release }) => release) && due.write.some((name) => !reached.some(({ step }) => step === name));
  const surplus = !goal.removing && dueSteps(held, goal, { atOnce: new Set(), offline }).remove.length > 0;
  // If the labels changed between two steps, the hashes together match no labels at all.
  const inputs = [...new Set(states.flatMap((state) => (isWritten(state, goal) && state.inputs) || []))].join();
  const leftovers = states.flatMap((state) => {
    if (isStuck(state) && state.health.state !== 'healthy') return stepPrefix(state.step, goal) + state.health.reason;
    return (isWritten(state, goal) && state.leftovers) || [];
  });
  const rollbackHealth = rollbackHealthOf(held, goal);
  const policies = states.flatMap((state) => state.policies ?? []);
  const health = healthOf(held, goal);
  const someStepHealthy =
    health.state !== 'healthy' && states.some((state) => isBegun(state, goal) && state.health.state === 'healthy');
  return {
    revision: goal.revision,
    sequence: goal.sequence,
    health,
    ...(someStepHealthy && { someStepHealthy }),
    ...(rollbackHealth && { rollbackHealth }),
    ...(policies.length > 0 && { policies }),
    edited: states.some(isEdit),
    deleting,
    ...(waiting && !deleting && { unfinished: ready ? 'ready' : 'waiting', ...(mixed && { mixed }) }),
    ...(inputs && { inputs }),
    ...(surplus && { surplus }),
    ...(midway && { midway }),
    ...(interrupted && { interrupted }),
    ...(goal.removing && { removing: true }),
    ...(leftovers.length > 0 && { leftovers }),
  };
}
