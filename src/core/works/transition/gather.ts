import { type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { autoscaledIn } from '../defaults/filled-in.ts';
import { isOrphaned } from '../defaults/orphaning.ts';
import type { Identified, ManifestId } from '../manifest.ts';
import { allManifests, manifestsOf } from '../spec.ts';
import { answersOf, conditionOf } from './answers.ts';
import {
  type AnsweredWork,
  factsOf,
  isLiveWebhook,
  mayBeUnrecorded,
  mergeFacts,
  movingFrom,
  whenKept,
  whenLeaving,
  whenProbed,
} from './facts.ts';
import { type Facts, type HeldWork, isBefore, type Memory, PROBE_PHASES } from './memory.ts';

/** `own` is the work as it stands, `spec` is what it is to become, and `others` are the cluster's other works. */
export interface WorkChange {
  own: AnsweredWork | undefined;
  others: AnsweredWork[];
  spec: JsonObject;
  wanted: Identified[];
  /** `among` holds the manifests of all the revision's works, and `staying` holds their keys. */
  among: readonly JsonObject[];
  staying: ReadonlySet<string>;
  orphans?: ReadonlySet<string>;
}

const lists = (source: AnsweredWork | undefined, key: string): boolean =>
  !!source?.objects.some((held) => held.key === key);

function lostServices(sources: readonly AnsweredWork[], staying: ReadonlySet<string>): ManifestId[] {
  return sources.flatMap(({ spec, objects }) =>
    objects.flatMap(({ id, key }) => (id.kind === 'Service' && !staying.has(key) && !isOrphaned(spec, id) ? id : [])),
  );
}

function callsAny(configuration: JsonObject, services: readonly ManifestId[]): boolean {
  const called = objectsAt(configuration, 'webhooks').map((webhook) => valueAt(webhook, 'clientConfig', 'service'));
  return services.some(({ namespace, name }) =>
    called.some((service) => textAt(service, 'namespace') === namespace && textAt(service, 'name') === name),
  );
}

/** Gathers what is known of each object, for the first write of an assignment. */
export function gatherFacts({ own, others, spec, wanted, among, staying, orphans }: WorkChange): Map<string, Facts> {
  const sources = own ? [...others, own] : others;
  const before = allManifests(sources);
  const scaled = autoscaledIn(before);
  const known = new Map(sources.flatMap(({ memory }) => Object.entries(memory?.objects ?? {})));
  const manifests = new Map<string, JsonObject[]>();
  const arriving = new Map<string, Facts['moving']>();
  for (const source of sources) {
    for (const answer of source.objects) {
      const earlier = manifests.get(answer.key);
      const facts = factsOf(source, answer, scaled);
      known.set(answer.key, earlier ? mergeFacts(known.get(answer.key) ?? {}, facts) : facts);
      manifests.set(answer.key, [...(earlier ?? []), answer.manifest]);
      if (source !== own) arriving.set(answer.key, movingFrom(source, answer));
    }
  }

  const facts = new Map<string, Facts>();
  const listed = new Set(own?.objects.map(({ key }) => key));
  for (const [key, noted] of Object.entries(own?.memory?.objects ?? {})) {
    const leaving = noted.leaving ?? noted.moving;
    if (!staying.has(key) && leaving) facts.set(key, { ...noted, leaving, passing: undefined });
    else if (noted.moving && !others.some((other) => lists(other, key)))
      facts.set(key, { ...noted, leaving: undefined, passing: true });
  }
  for (const object of wanted) {
    const { key, id } = object;
    const held = manifests.get(key)?.map((manifest) => ({ manifest, among: before }));
    const kept = (held ?? [undefined]).reduce<Facts>(
      (sum, from) => whenKept(sum, from, object, among),
      known.get(key) ?? {},
    );
    const unseeded = own?.memory?.objects[key]?.fresh && own.phase && isBefore(own.phase, 'seed');
    facts.set(key, {
      ...kept,
      passing: undefined,
      fresh: !(held || kept.moving) || unseeded || undefined,
      owned: (isOrphaned(spec, id) && listed.has(key) && kept.owned) || undefined,
      moving: arriving.get(key) ?? kept.moving,
    });
  }
  const unrecorded = !!own && mayBeUnrecorded(own);
  const lost = lostServices(sources, staying);
  for (const answer of own?.objects.filter(({ key }) => !staying.has(key)) ?? []) {
    const risks = {
      unrecorded,
      stays: !!orphans?.has(answer.key),
      losesServer: isLiveWebhook(answer) && callsAny(answer.manifest, lost),
    };
    if (own) facts.set(answer.key, whenLeaving(known.get(answer.key) ?? {}, own, answer, spec, risks));
  }
  return facts;
}

export function resumeFacts(own: AnsweredWork, { objects, acting = [] }: Memory): Map<string, Facts> {
  const facts = new Map(Object.entries(objects));
  const probed = own.phase && PROBE_PHASES.includes(own.phase) ? acting : [];
  for (const answer of probed.flatMap((ordinal) => own.objects[ordinal] ?? []))
    facts.set(answer.key, whenProbed(facts.get(answer.key) ?? {}, own, answer));
  return facts;
}

/** A handover changes a work's strategies, so the facts that they show must be noted first. */
export function memoryBeforeHandover(
  work: HeldWork,
  held: readonly HeldWork[],
  moves: readonly { ordinal: number; manifest: JsonObject }[],
  among: readonly JsonObject[],
): Memory {
  const source = { ...work, ...answersOf(work.object) };
  const before = held.flatMap(({ object }) => manifestsOf(object.spec));
  const scaled = autoscaledIn(before);
  const facts = source.objects.map((answer): [string, Facts] => {
    const known = factsOf(source, answer, scaled);
    const move = moves.find(({ ordinal }) => ordinal === answer.ordinal);
    if (!move) return [answer.key, known];
    // If the object is missing, the handover creates it as a plain update would.
    const there = conditionOf(answer, 'Available')?.status === 'True';
    const moving = { ...known, plain: known.plain || !there || undefined, moving: movingFrom(source, answer) };
    const from = { manifest: answer.manifest, among: before };
    return [answer.key, whenKept(moving, from, { ...answer, manifest: move.manifest }, among)];
  });
  return { objects: { ...work.memory?.objects, ...Object.fromEntries(facts) }, acting: work.memory?.acting && [] };
}
