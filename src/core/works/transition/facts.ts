import { type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { agentMay } from '../defaults/agent-rights.ts';
import { isWebhookConfiguration } from '../defaults/filled-in.ts';
import { forApply } from '../defaults/finish.ts';
import { isOrphaned, staysOnCluster } from '../defaults/orphaning.ts';
import type { Identified } from '../manifest.ts';
import { ANNOTATION, annotationOf, isApply, strategyOf, strategyType } from '../spec.ts';
import { type Answer, type Answers, conditionOf, isApplied, isUnreadable } from './answers.ts';
import { derivingSettings, droppedKeys, losesContent } from './losses.ts';
import { type Facts, type HeldWork, isInterim, type Leaving } from './memory.ts';
import { readingOf } from './probe.ts';

export type Source = HeldWork & Answers;

const when = (holds: unknown): true | undefined => (holds ? true : undefined);

/** Derives an object's facts from its work's spec and memory. `scaled` holds the keys of autoscaled workloads. */
export function factsOf(source: Source, answer: Answer, scaled: ReadonlySet<string>): Facts {
  const { spec, phase, memory } = source;
  const { manifest, id, key, ordinal } = answer;
  const { replicas, fresh, ...known } = memory?.objects[key] ?? {};
  const strategy = strategyOf(spec, id);
  const read = strategyType(strategy) === 'ReadOnly';
  const orphaned = isOrphaned(spec, id);
  // Once it has applied the object, the agent has added or removed this work as its owner, as the spec says.
  const settled = !read && source.answered && isApplied(answer);
  const facts: Facts = {
    ...known,
    owned: when(orphaned ? known.owned && !settled : !read || isInterim(source)),
    moving: settled && !source.releasing ? undefined : known.moving,
  };
  // The strategies of a work that is releasing objects are not the ones that wrote them.
  if (read || (source.releasing && memory)) return facts;

  const acted = phase && memory?.acting?.includes(ordinal);
  const autoscaled = annotationOf(manifest, ANNOTATION.replicas) !== '' || (!source.safeDefaults && scaled.has(key));
  // An interim write may carry the count that the workload was seen to have, which is not the agent's.
  const count =
    acted && (phase === 'share' || replicas !== undefined) ? undefined : valueAt(manifest, 'spec', 'replicas');
  // Without the safe defaults a workload has plain updates until it gains its autoscaler.
  const plain = acted && phase !== 'update' ? false : !isApply(strategy) || (!source.safeDefaults && autoscaled);
  return {
    ...facts,
    plain: when(known.plain || plain),
    applied: when(known.applied || acted || isApply(strategy)),
    scaled: when(known.scaled || autoscaled || (acted && phase === 'share')),
    count: typeof count === 'number' ? count : known.count,
    ttl: when(known.ttl || annotationOf(manifest, ANNOTATION.ttl)),
  };
}

/** Merges what two works know of an object that moves between them. A risk that either one knows of counts. */
export function joined(one: Facts, other: Facts): Facts {
  const [plain, replace, applied, scaled] = (['plain', 'replace', 'applied', 'scaled'] as const).map(
    (fact) => one[fact] || other[fact],
  );
  const stale = distinct([...(one.stale ?? []), ...(other.stale ?? [])]);
  return { ...other, plain, replace, applied, scaled, stale, count: other.count ?? one.count };
}

const distinct = (keys: NonNullable<Facts['stale']>): Facts['stale'] => [
  ...new Map(keys.map((key) => [key.path.join(), key])).values(),
];

/** Adds the facts that follow when the object changes from the `held` manifest to the `wanted` one. */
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
  const replace = when(facts.replace || derived || (facts.plain && losesContent(id, before, after)));
  return { ...facts, replace, stale: distinct([...droppedKeys(id, before, after), ...earlier]) };
}

export const isLiveWebhook = ({ id, manifest }: Identified): boolean =>
  isWebhookConfiguration(id) && objectsAt(manifest, 'webhooks').length > 0;

/** The agent may have failed to record the work's objects. Until it answers, any kind that it may not read counts. */
export function mayBeUnrecorded({ answered, objects }: Source): boolean {
  return objects.some((answer) => (answered ? isUnreadable(answer) : !agentMay('get', answer.id)));
}

function fateOf({ spec }: Source, answer: Answer, owned: boolean, target: JsonObject): Leaving['fate'] | undefined {
  const { id, manifest } = answer;
  if (staysOnCluster(spec, id, manifest, target)) return owned ? 'orphan' : undefined;
  return isLiveWebhook(answer) ? 'empty' : 'delete';
}

/** Notes how an object would leave while this work hands it to another. An object that always stays needs no note. */
export function movingFrom(source: Source, answer: Answer): Facts['moving'] {
  const noted = source.memory?.objects[answer.key];
  const fate = noted?.leaving?.fate ?? fateOf(source, answer, false, {});
  const own =
    fate && fate !== 'orphan' ? { apiVersion: textAt(answer.manifest, 'apiVersion'), id: answer.id, fate } : undefined;
  return source.releasing ? (noted?.moving ?? own) : (own ?? noted?.moving);
}

function seenOf({ answered }: Source, answer: Answer): Leaving['seen'] {
  if (!answered) return undefined;
  if (!isUnreadable(answer)) return 'ours';
  return isApplied(answer) && conditionOf(answer, 'Available') ? 'unreadable' : 'gone';
}

/** Until the agent answers, only a webhook in the same work is a reason to expect that it failed to add the owner. */
function attemptedHash({ objects }: Source, answer: Answer): string | undefined {
  const status = conditionOf(answer, 'Applied')?.status;
  const doubtful = status ? status !== 'True' : objects.some(isLiveWebhook);
  return (doubtful && annotationOf(answer.manifest, ANNOTATION.hash)) || undefined;
}

/** Adds the facts that follow when the object leaves Git. `target` is the spec that lacks it. */
export function whenLeaving(
  facts: Facts,
  source: Source,
  answer: Answer,
  target: JsonObject,
  { unrecorded, serverless }: { unrecorded: boolean; serverless: boolean },
): Facts {
  const handedOver = source.releasing ? facts.moving?.fate : undefined;
  const usual = facts.leaving?.fate ?? handedOver ?? fateOf(source, answer, !!facts.owned, target);
  const fate = serverless ? 'empty' : usual;
  if (!fate) return {};
  const leaving: Leaving = {
    apiVersion: textAt(answer.manifest, 'apiVersion'),
    id: answer.id,
    fate,
    orphaned: when(facts.leaving?.orphaned || fate !== usual),
    unrecorded: when(facts.leaving?.unrecorded || unrecorded),
    attempted: facts.leaving?.attempted ?? attemptedHash(source, answer),
    seen: seenOf(source, answer),
    left: facts.leaving?.left,
  };
  return { ...facts, leaving };
}

/** Adds what the probe of an interim write has found. */
export function whenProbed(facts: Facts, source: Source, answer: Answer): Facts {
  const reading = readingOf(source, answer);
  const { leaving, stale } = facts;
  if (source.phase === 'inspect') {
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
  return { ...facts, leaving: { ...leaving, seen: left ? reading?.seen : 'gone', left: when(left) } };
}
