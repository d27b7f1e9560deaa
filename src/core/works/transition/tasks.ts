import { type Json, type JsonObject, valueAt } from '../../base/json.ts';
import { agentMay } from '../defaults/agent-rights.ts';
import { applyStrategyFor, isAutoscaler, isCertificateHolder } from '../defaults/filled-in.ts';
import { forApply } from '../defaults/finish.ts';
import { updateReach } from '../defaults/plain-update.ts';
import { CRD, groupKind, type Identified } from '../manifest.ts';
import { ANNOTATION, annotated, annotationOf, isApply, strategyType, withoutValue, withValue } from '../spec.ts';
import { derivesFields } from './losses.ts';
import { type Facts, isBefore, type Leaving, type Phase } from './memory.ts';

/** A form is how one object appears in one write. Without a `strategy` it has the one that its revision gives it. */
export interface Form {
  manifest: JsonObject;
  strategy?: JsonObject;
  /** The cluster must accept the object before the next write. */
  required?: boolean;
  orphan?: boolean;
}

export interface ObjectWrites extends Identified {
  facts: Facts;
  /** The object needs these interim writes, and has this form in each. */
  tasks: Partial<Record<Phase, Form>>;
  /** Gives its form in any other write, or undefined if it is left out. The last write has no `phase`. */
  defaultForm(phase: Phase | undefined): Form | undefined;
  /** These facts must be remembered after the last write. */
  finalFacts: Facts;
}

export const READ_ONLY: JsonObject = { type: 'ReadOnly' };
const UPDATE: JsonObject = { type: 'Update' };
const CREATE_ONLY: JsonObject = { type: 'CreateOnly' };
/** This field manager owns single fields, which then stay when the agent's usual manager drops them. */
const SECOND_MANAGER = 'work-agent-keeper';
/** The agent puts this hash on an object with `ignoreFields`, and skips the apply while it matches. */
const AGENT_HASH = ['metadata', 'annotations', 'open-cluster-management.io/config-spec-hash'];
/** The server accepts only a few values for these labels, and each of them has an effect. */
const UNBLANKABLE = /^pod-security\.kubernetes\.io\//;

const stubOf = (apiVersion: Json | undefined, { kind, namespace, name }: Leaving['id']): JsonObject => ({
  apiVersion,
  kind,
  metadata: { name, ...(namespace ? { namespace } : {}) },
});

/**
 * The apply is not forced, so another controller's value stays. The stub is too little to recreate a deleted object.
 */
function asSecondManager({ manifest, id }: Identified, content: JsonObject): Form {
  return {
    manifest: { ...stubOf(manifest.apiVersion, id), ...content },
    strategy: { type: 'ServerSideApply', serverSideApply: { fieldManager: SECOND_MANAGER } },
  };
}

/** An update that carries `managedFields` entries replaces the server's record of who owns what. */
function ownerEntry(manager: string, apiVersion: Json | undefined, paths: readonly string[][]): JsonObject {
  const prefixed = paths.map((path) => path.map((key) => `f:${key}`));
  const fieldsV1 = prefixed.reduce<JsonObject>((set, path) => withValue(set, path, {}), {});
  return { manager, operation: 'Apply', apiVersion, fieldsType: 'FieldsV1', fieldsV1 };
}

export interface KeptObject extends Identified {
  strategy: JsonObject | undefined;
  autoscaled: boolean;
  /** Another work of the cluster still has an autoscaler for the object. */
  scaledElsewhere: boolean;
  among: readonly JsonObject[];
  /** Rollwave may work around a strategy that it or an adoption chose, and in a rollback also the author's. */
  overridable: boolean;
  orphaned: boolean;
}

function updateTasks(wanted: KeptObject, facts: Facts, body: JsonObject, resets: boolean): ObjectWrites['tasks'] {
  const counted = valueAt(body, 'spec', 'replicas') !== undefined;
  // An update would reset the replicas, which belong to whoever scales the workload.
  const keepsReplicas = !counted && (wanted.autoscaled || (facts.count === undefined && !facts.scaled));
  const replicas = keepsReplicas ? (facts.replicas ?? facts.count) : undefined;
  const inspect = keepsReplicas ? { inspect: { manifest: body, strategy: READ_ONLY } } : {};
  const whole = replicas === undefined ? body : withValue(body, ['spec', 'replicas'], replicas);
  // The agent sends no update that changes nothing, and does not count `managedFields` as a change.
  const hash = annotationOf(body, ANNOTATION.hash);
  const form = (phase: Phase): Form => ({
    manifest: hash && resets ? annotated(whole, ANNOTATION.hash, `${hash}-${phase}`) : whole,
    strategy: UPDATE,
    required: true,
  });
  if (!resets) return { ...inspect, update: form('update') };
  // The reset needs a second update, because the first comes to own whatever it changes.
  const owners = [
    ownerEntry('work-agent', body.apiVersion, [AGENT_HASH, ...(facts.stale ?? []).map(({ path }) => path)]),
    ...(replicas === undefined ? [] : [ownerEntry(SECOND_MANAGER, body.apiVersion, [['spec', 'replicas']])]),
  ];
  const reset = form('reset');
  const manifest = withValue(reset.manifest, ['metadata', 'managedFields'], owners);
  return { ...inspect, update: form('update'), reset: { ...reset, manifest } };
}

function replicaTasks(wanted: KeptObject, facts: Facts, body: JsonObject): ObjectWrites['tasks'] {
  const initial = Number(annotationOf(body, ANNOTATION.replicas) || 1);
  if (facts.fresh && initial !== 1) {
    const seed = { manifest: withValue(body, ['spec', 'replicas'], initial), strategy: { type: 'ServerSideApply' } };
    return { seed, share: asSecondManager(wanted, { spec: { replicas: initial } }) };
  }
  if (facts.count === undefined) return {};
  const share = asSecondManager(wanted, { spec: { replicas: facts.replicas ?? facts.count } });
  return { inspect: { manifest: body, strategy: READ_ONLY }, share };
}

function keptTasks(wanted: KeptObject, facts: Facts): { tasks: ObjectWrites['tasks']; applied?: Form } {
  const { id, manifest, strategy, autoscaled } = wanted;
  const applies = isApply(strategy);
  const type = strategyType(strategy);
  const restores = wanted.overridable && !!facts.applied && ['Update', 'CreateOnly'].includes(type);
  if (!applies && !restores && strategy) return { tasks: {} };

  const plain = forApply(manifest, wanted.among);
  const body = autoscaled ? withoutValue(plain, ['spec', 'replicas']) : plain;
  const descaled = applies && !!facts.scaled && !autoscaled;
  // The autoscaler's last count would stay for ever, where a new workload without a count has one replica.
  const single = descaled && valueAt(body, 'spec', 'replicas') === undefined;
  const applied: Form = {
    manifest: single ? withValue(body, ['spec', 'replicas'], 1) : body,
    strategy: applyStrategyFor([body]),
    required: applies,
  };
  const reach = updateReach(id);
  const resets = applies && reach === 'whole' && !!(facts.plain || facts.replace);
  const updates = resets || (!!facts.replace && reach !== 'unusable' && type !== 'Update');
  // An apply removes the keys that it owns, which after a reset are all of them.
  const stale = resets || !(facts.plain || facts.replace) ? [] : (facts.stale ?? []);
  const patchable = applies || restores || groupKind(id) !== CRD;
  const blanks = stale.filter(({ path }) => patchable && !UNBLANKABLE.test(path.at(-1) ?? ''));
  const blanked = blanks.reduce((result, { path, blank }) => withValue(result, path, blank), body);
  const tasks = {
    ...(autoscaled && !resets && replicaTasks(wanted, facts, body)),
    // The agent sends a Secret's empty keys only to create it, and its next apply would remove those that it owns.
    ...(applies &&
      facts.fresh &&
      isCertificateHolder(body) && { seed: asSecondManager(wanted, { type: body.type, data: body.data }) }),
    ...(blanks.length > 0 && { blank: { manifest: blanked, strategy: applied.strategy } }),
    ...(updates && updateTasks(wanted, facts, body, resets)),
    // An autoscaler that is still there would undo the count at once.
    ...(descaled && wanted.scaledElsewhere && { wait: { manifest: withoutValue(body, ['spec', 'replicas']) } }),
    ...((resets || restores || descaled || blanks.length > 0) && { apply: applied }),
    // A count that the second manager shares would stay after it left Git.
    ...(descaled && !single && !resets && { unshare: asSecondManager(wanted, {}) }),
    ...(stale.length > 0 && { confirm: { manifest, strategy: READ_ONLY } }),
  };
  return { tasks, applied };
}

/** Until it has had these writes, an object is not ready for the form that its revision gives it. */
const PREPARING: readonly Phase[] = ['blank', 'update', 'reset', 'seed', 'share'];

export function keptWrites(wanted: KeptObject, facts: Facts): ObjectWrites {
  const { manifest, id, key } = wanted;
  const { tasks, applied } = keptTasks(wanted, facts);
  const defaultForm = (phase: Phase | undefined): Form => {
    if (!phase) return { manifest };
    if (PREPARING.some((task) => tasks[task] && isBefore(phase, task))) return { manifest, strategy: READ_ONLY };
    return applied && tasks.apply && isBefore(phase, 'apply') ? { ...applied, required: false } : { manifest };
  };
  const finalFacts: Facts = {
    plain: !tasks.reset && (isApply(wanted.strategy) || wanted.strategy) && facts.plain ? true : undefined,
    owned: wanted.orphaned ? facts.owned : undefined,
    stale: tasks.confirm ? facts.stale : undefined,
    dropped: isApply(wanted.strategy) && derivesFields(id) && !tasks.confirm && !tasks.reset ? facts.stale : undefined,
    moving: facts.moving,
  };
  return { manifest, id, key, facts, tasks, defaultForm, finalFacts };
}

/** A completed Job stays in the work, which deletes it when it leaves Git, but is never created again. */
export function completedJobWrites(wanted: Identified, facts: Facts, present: boolean): ObjectWrites {
  const ttl = annotationOf(wanted.manifest, ANNOTATION.ttl);
  const tasks =
    present && facts.ttl && ttl
      ? { expire: asSecondManager(wanted, { spec: { ttlSecondsAfterFinished: Number(ttl) } }) }
      : {};
  const form = { manifest: annotated(wanted.manifest, ANNOTATION.unjudged, 'completed'), strategy: READ_ONLY };
  return { ...wanted, facts, tasks, defaultForm: () => (present ? form : undefined), finalFacts: {} };
}

export interface LeavingObject {
  key: string;
  facts: Facts & { leaving: Leaving };
  /** This is undefined once the work has dropped the object. */
  held: JsonObject | undefined;
  /** The cluster's other works add these rules to the agent's role. */
  granted: readonly JsonObject[];
  /** Another work of the cluster has a webhook that is about to go, and this object may be its server. */
  webhookElsewhere: boolean;
  /** The whole work is deleted. The garbage collector then removes its objects, recorded or not. */
  withWork: boolean;
}

export function leavingWrites({ key, facts, held, granted, webhookElsewhere, withWork }: LeavingObject): ObjectWrites {
  const { apiVersion, id, fate, unrecorded, attempted, seen, left, orphaned } = facts.leaving;
  const { moving } = facts;
  const stub = stubOf(apiVersion, id);
  // Only an update can take a CRD's owner off, and that needs the whole CRD.
  const whole = fate === 'orphan' && groupKind(id) === CRD && !facts.applied && held;
  const manifest = whole ? withoutValue(whole, ['metadata', 'annotations', ANNOTATION.unjudged]) : stub;
  const readOnly: Form = { manifest: annotated(manifest, ANNOTATION.unjudged, 'leaving'), strategy: READ_ONLY };
  const present = !!(held ?? moving) && !left && seen !== 'gone' && seen !== 'unreadable';
  const deletes = fate === 'delete';
  const confirms = deletes && !withWork && seen !== 'gone' && !agentMay('delete', id);
  const detach: Form = {
    manifest,
    strategy: fate === 'empty' || whole ? UPDATE : CREATE_ONLY,
    required: true,
    // An object that the agent owns and may not delete would keep it from recording or finishing anything.
    orphan: fate === 'orphan' || orphaned || !agentMay('delete', id, granted),
  };
  const ownerless = (moving || orphaned || attempted) && seen === 'free';
  // Another owner may let go before the agent applies the drop, which would then delete an object that has to stay.
  const owned = seen === 'ours' || (seen === 'others' && fate === 'orphan');
  const mayBeUnrecorded = unrecorded && !withWork;
  const tasks = {
    ...(present && (!deletes || moving || attempted || (mayBeUnrecorded && !seen)) && { inspect: readOnly }),
    ...(present && deletes && ownerless && { reclaim: { manifest, strategy: CREATE_ONLY, required: true } }),
    ...(present && !deletes && (owned || ownerless) && { detach }),
    ...(present && deletes && mayBeUnrecorded && { record: readOnly }),
    ...(present && deletes && webhookElsewhere && { wait: readOnly }),
    ...(confirms && { confirm: readOnly }),
    ...(confirms && left && seen === 'ours' && { abandon: { manifest, strategy: CREATE_ONLY, orphan: true } }),
  };
  // A custom resource leaves before the other objects, which may include the operator that has to finalize it.
  const last: Phase = !deletes ? 'detach' : confirms || isAutoscaler(id) ? 'reclaim' : 'confirm';
  const defaultForm = (phase: Phase | undefined): Form | undefined =>
    present && phase && !isBefore(last, phase) ? readOnly : undefined;
  return {
    manifest,
    id,
    key,
    facts,
    tasks,
    defaultForm,
    finalFacts: confirms && left ? { leaving: facts.leaving } : {},
  };
}
