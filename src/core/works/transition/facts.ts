import { type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { agentMay } from '../defaults/agent-rights.ts';
import { isWebhookConfiguration } from '../defaults/filled-in.ts';
import { forApply } from '../defaults/finish.ts';
import { isOrphaned, staysOnCluster } from '../defaults/orphaning.ts';
import type { Identified } from '../manifest.ts';
import { type PolicyLeftover, soughtFields } from '../policies/leftovers.ts';
import { ANNOTATION, annotationOf, isApply, strategyOf, strategyType } from '../spec.ts';
import { type Answer, type Answers, conditionOf, isApplied, isUnreadable } from './answers.ts';
import { derivingSettings, droppedKeys, losesContent } from './losses.ts';
import { type Facts, type HeldWork, isInterim, type Leaving } from './memory.ts';
import { type Reading, readingOf } from './probe.ts';

export type AnsweredWork = HeldWork & Answers;

const flag = (holds: unknown): true | undefined => (holds ? true : undefined);

/** Derives an object's facts from its work's spec and memory. `scaled` holds the keys of autoscaled workloads. */
export function factsOf(work: AnsweredWork, answer: Answer, scaled: ReadonlySet<string>): Facts {
  const { spec, phase, memory } = work;
  const { manifest, id, key, ordinal } = answer;
  const { replicas, fresh, dropped, pruning, leftByPolicy, ...known } = memory?.objects[key] ?? {};
  const strategy = strategyOf(spec, id);
  const read = strategyType(strategy) === 'ReadOnly';
  const orphaned = isOrphaned(spec, id);
  // Once it has applied the object, the agent has added or removed this work as its owner, as the spec says.
  const settled = !read && work.answered && isApplied(answer);
  const facts: Facts = {
    ...known,
    stale: dropped && !settled ? dropped : known.stale,
    owned: flag(orphaned ? known.owned && !settled : !read || isInterim(work)),
    moving: settled && !work.releasing ? undefined : known.moving,
  };
  // The strategies of a work that is releasing objects are not the ones that wrote them.
  if (read || (work.releasing && memory)) return facts;

  const acted = phase && memory?.acting?.includes(ordinal);
  const autoscaled = annotationOf(manifest, ANNOTATION.replicas) !== '' || (!work.safeDefaults && scaled.has(key));
  // An interim write may carry the count that the workload was seen to have, which is not the agent's.
  const count =
    acted && (phase === 'share' || replicas !== undefined) ? undefined : valueAt(manifest, 'spec', 'replicas');
  // Without the safe defaults a workload has plain updates until it gains its autoscaler.
  const plain = acted && phase !== 'update' ? false : !isApply(strategy) || (!work.safeDefaults && autoscaled);
  return {
    ...facts,
    plain: flag(known.plain || plain),
    applied: flag(known.applied || acted || isApply(strategy)),
    scaled: flag(known.scaled || autoscaled || (acted && phase === 'share')),
    count: typeof count === 'number' ? count : known.count,
    ttl: flag(known.ttl || annotationOf(manifest, ANNOTATION.ttl)),
  };
}

/** Merges what two works know of an object that moves between them. A risk that either one knows of counts. */
export function mergeFacts(one: Facts, other: Facts): Facts {
  const [plain, replace, applied, scaled] = (['plain', 'replace', 'applied', 'scaled'] as const).map(
    (fact) => one[fact] || other[fact],
  );
  const stale = distinct([...(one.stale ?? []), ...(other.stale ?? [])]);
  return { ...other, plain, replace, applied, scaled, stale, count: other.count ?? one.count };
}

const distinct = (keys: NonNullable<Facts['stale']>): Facts['stale'] => [
  ...new Map(keys.map((key) => [key.path.join(), key])).values(),
];

export function whenKept(
  { leaving, ...facts }: Facts,
  held: { manifest: JsonObject; among: readonly JsonObject[] } | undefined,
  wanted: Identified,
  among: readonly JsonObject[],
): Facts {
  const { id } = wanted;
  const after = forApply(wanted.manifest, among);
  const earlier = (facts.stale ?? []).filter(({ path }) => valueAt(after, ...path) === undefined);
  if (!held || annotationOf(held.manifest, ANNOTATION.unjudged)) return { ...facts, stale: earlier };
  const before = forApply(held.manifest, held.among);
  const settings = derivingSettings(id, after);
  const derived = !!before.spec && derivingSettings(id, before).some((setting) => !settings.includes(setting));
  const replace = flag(facts.replace || derived || (facts.plain && losesContent(id, before, after)));
  return { ...facts, replace, stale: distinct([...droppedKeys(id, before, after), ...earlier]) };
}

export const isLiveWebhook = ({ id, manifest }: Identified): boolean =>
  isWebhookConfiguration(id) && objectsAt(manifest, 'webhooks').length > 0;

/** The agent may have failed to record the work's objects. Until it answers, any kind that it may not read counts. */
export function mayBeUnrecorded({ answered, objects }: AnsweredWork): boolean {
  return objects.some((answer) => (answered ? isUnreadable(answer) : !agentMay('get', answer.id)));
}

function fateOf(
  { spec }: AnsweredWork,
  answer: Answer,
  owned: boolean,
  target: JsonObject,
): Leaving['fate'] | undefined {
  const { id, manifest } = answer;
  if (staysOnCluster(spec, id, manifest, target)) return owned ? 'orphan' : undefined;
  return isLiveWebhook(answer) ? 'empty' : 'delete';
}

/** Notes how an object would leave while this work hands it to another. An object that always stays needs no note. */
export function movingFrom(work: AnsweredWork, answer: Answer): Facts['moving'] {
  const noted = work.memory?.objects[answer.key];
  const fate = noted?.leaving?.fate ?? fateOf(work, answer, false, {});
  const own =
    fate && fate !== 'orphan' ? { apiVersion: textAt(answer.manifest, 'apiVersion'), id: answer.id, fate } : undefined;
  return work.releasing ? (noted?.moving ?? own) : (own ?? noted?.moving);
}

function seenOf({ answered }: AnsweredWork, answer: Answer): Leaving['seen'] {
  if (!answered) return undefined;
  if (!isUnreadable(answer)) return 'ours';
  return isApplied(answer) && conditionOf(answer, 'Available') ? 'unreadable' : 'gone';
}

/** Until the agent answers, only a webhook in the same work is a reason to expect that it failed to add the owner. */
function attemptedHash({ objects }: AnsweredWork, answer: Answer): string | undefined {
  const status = conditionOf(answer, 'Applied')?.status;
  const mayLackOwner = status ? status !== 'True' : objects.some(isLiveWebhook);
  return (mayLackOwner && annotationOf(answer.manifest, ANNOTATION.hash)) || undefined;
}

/** Adds the facts that follow when the object leaves Git. `target` is the spec that lacks it. */
export function whenLeaving(
  facts: Facts,
  work: AnsweredWork,
  answer: Answer,
  target: JsonObject,
  { unrecorded, stays, losesServer }: { unrecorded: boolean; stays: boolean; losesServer: boolean },
): Facts {
  const handedOver = work.releasing ? facts.moving?.fate : undefined;
  const kept = facts.owned ? 'orphan' : undefined;
  const usual = stays ? kept : (facts.leaving?.fate ?? handedOver ?? fateOf(work, answer, !!facts.owned, target));
  const fate = losesServer ? 'empty' : usual;
  if (!fate) return {};
  const leaving: Leaving = {
    apiVersion: textAt(answer.manifest, 'apiVersion'),
    id: answer.id,
    fate,
    orphaned: flag(facts.leaving?.orphaned || fate !== usual),
    unrecorded: flag(facts.leaving?.unrecorded || unrecorded),
    attempted: facts.leaving?.attempted ?? attemptedHash(work, answer),
    seen: seenOf(work, answer),
    left: facts.leaving?.left,
  };
  return { ...facts, leaving };
}

/** What the agent may not read counts as still there. */
function stillLeft(leftByPolicy: PolicyLeftover, reading: Reading | undefined): PolicyLeftover | undefined {
  if (!reading?.seen || reading.seen === 'unreadable') return { ...leftByPolicy, unreadable: true };
  if ((reading.seen === 'gone') !== (leftByPolicy.how === 'deleted')) return undefined;
  const sought = soughtFields(leftByPolicy);
  const fields = leftByPolicy.fields?.filter((field) => reading.present?.[sought.indexOf(field)] ?? true);
  return fields?.length === 0 ? undefined : { ...leftByPolicy, fields };
}

export function whenProbed(facts: Facts, work: AnsweredWork, answer: Answer): Facts {
  const reading = readingOf(work, answer);
  const { leaving, stale, leftByPolicy } = facts;
  if (leftByPolicy) return { leftByPolicy: stillLeft(leftByPolicy, reading) };
  if (work.phase === 'inspect') {
    // An object that cannot be read here is of a kind that the agent could not have created either.
    const seen = reading?.seen === 'unreadable' ? 'gone' : (reading?.seen ?? 'ours');
    if (!leaving) return { ...facts, replicas: reading?.replicas };
    const attempted = reading?.hash === leaving.attempted ? leaving.attempted : undefined;
    return { ...facts, leaving: { ...leaving, seen, attempted } };
  }
  if (!leaving) return { ...facts, stale: stale?.filter((_, index) => reading?.present?.[index]) };
  // An object that has been abandoned has no owner, but is still a leftover.
  const abandoned = leaving.left && reading?.seen === 'free';
  const left = abandoned || ['ours', 'terminating', 'unreadable'].includes(reading?.seen ?? '');
  return { ...facts, leaving: { ...leaving, seen: left ? reading?.seen : 'gone', left: flag(left) } };
}
