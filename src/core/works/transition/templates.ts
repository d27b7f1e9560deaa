import type { JsonObject } from '../../base/json.ts';
import { mayBeSame, partsOf } from '../../base/object-keys.ts';
import { withHash } from '../defaults/finish.ts';
import { reportOf } from '../health/policies.ts';
import { identifyManifest } from '../manifest.ts';
import { type Enforced, leftEnforced, stillToCheck } from '../policies/enforced.ts';
import {
  least,
  type PruneLevel,
  pruneLevel,
  pruningOf,
  type TemplateChange,
  templateChange,
} from '../policies/pruning.ts';
import type { PolicyReport, TouchedObject } from '../policies/report.ts';
import { END_MARK, isPattern, isRaw, isTemplate, mustExist, type Subject, subjectsOf } from '../policies/template.ts';
import {
  ANNOTATION,
  APPLY,
  annotated,
  annotationOf,
  isLeftAlone,
  strategyOf,
  withoutValue,
  withValue,
} from '../spec.ts';
import { type Answer, type Answers, isApplied, isMissing } from './answers.ts';
import type { AnsweredWork } from './facts.ts';
import type { WorkChange } from './gather.ts';
import { type Facts, isBefore, isInterim, type Phase } from './memory.ts';
import { type Form, type ObjectWrites, READ_ONLY } from './tasks.ts';

/*
 * A policy template makes objects of its own, which the policy controller may prune. Where it would prune too much, the
 * template first gets these interim writes:
 *
 * - `spare` takes out the entries whose objects must stay, with pruning off, so that the controller forgets them.
 * - `prune` sets the level at which the rest is pruned, on the new content or on a template that is about to leave.
 */

type PolicyChange = WorkChange & { undoes: boolean; notesEnforced: boolean };

export function policyReportOf({ work }: Answers, { manifest, report }: Answer): PolicyReport | undefined {
  const current = report?.conditions?.filter(
    ({ observedGeneration }) => observedGeneration === work?.metadata.generation,
  );
  return reportOf(manifest, current ?? []);
}

/**
 * The controller reads a template afresh when it is deleted, so a lower level needs no evaluation before that. But once
 * pruning has been off, it prunes only after it has put its finalizer back.
 */
export const needsEvaluation = ({ leaving, pruning }: Facts = {}): boolean => !leaving || !!pruning?.spare.length;

type Held = { work: AnsweredWork; answer: Answer };

function heldTemplates({ own, others }: WorkChange): Held[] {
  return [...(own ? [own] : []), ...others].flatMap((work) =>
    work.objects.filter(({ manifest }) => isTemplate(manifest)).map((answer) => ({ work, answer })),
  );
}

const isSettled = (work: AnsweredWork): boolean => work.answered && !isInterim(work) && !work.releasing;

function changeOf(change: PolicyChange, { work, answer }: Held): TemplateChange {
  const { among, orphans = new Set(), undoes } = change;
  const copies = heldTemplates(change).filter((held) => held.answer.key === answer.key);
  const unsure = copies.length > 1 || !isSettled(work) || !isApplied(answer);
  return { ...templateChange(answer.manifest, among, orphans, undoes), unsure };
}

/** Gives nothing where the last write, or the deletion, prunes just what it should. */
function pruningFacts(change: TemplateChange): Facts['pruning'] {
  const { before, after, unsure } = change;
  const { level, doomed, spared } = pruningOf(change);
  const spare = level === 'None' ? [] : spared.map(({ source }) => source);
  const unasked = pruneLevel(after ?? before);
  const prunesMore = least(pruneLevel(before), unasked) !== unasked;
  const drops = doomed.length + spared.length > 0;
  const needed =
    prunesMore || (unsure && (!after || unasked !== 'None')) || (drops && (level !== unasked || spare.length > 0));
  return needed ? { level, spare } : undefined;
}

function pruningFor(change: PolicyChange, key: string, { leaving, moving }: Facts): Facts['pruning'] {
  if (partsOf(key).kind !== 'ConfigurationPolicy') return undefined;
  const held = heldTemplates(change).find(({ answer }) => answer.key === key);
  if (held) return pruningFacts(changeOf(change, held));
  // No work lists the template, but the cluster has it still if it is between two steps, or if the agent is behind.
  const mayBeThere = moving || [change.own, ...change.others].some((work) => work && !isSettled(work));
  const wanted = change.wanted.find((object) => object.key === key)?.manifest;
  const mayPrune = wanted ? pruneLevel(wanted) !== 'None' : leaving && moving;
  return mayBeThere && mayPrune ? { level: 'None', spare: [] } : undefined;
}

/** Without a report, each entry is taken to have acted, and the probe then drops what is not there. */
function touchedBy({ work, answer }: Held): (subject: Subject) => TouchedObject[] {
  const report = policyReportOf(work, answer);
  if (report) return (subject) => report.objects.filter(({ key }) => mayBeSame(key, subject.key));
  if (work.answered && isMissing(answer)) return () => [];
  return (subject) => [{ ...subject, how: mustExist(subject) ? 'changed' : 'absent' }];
}

function enforcedFacts(change: PolicyChange): [key: string, Enforced][] {
  const { own, among, notesEnforced } = change;
  const noted = Object.entries(own?.memory?.objects ?? {}).flatMap(([key, { enforced }]): [string, Enforced][] => {
    const open = enforced && (own && isInterim(own) ? enforced : stillToCheck(key, enforced, among));
    return open ? [[key, open]] : [];
  });
  const left = (notesEnforced ? heldTemplates(change) : []).flatMap((held) =>
    leftEnforced(changeOf(change, held), touchedBy(held)),
  );
  return [...left, ...noted];
}

/** A cluster's reason names only a few leftovers, and the annotation that remembers them has to stay small. */
const ENFORCED_KEPT = 30;

/** Adds what a change of templates calls for to the facts that were gathered for the first write of an assignment. */
export function withTemplateFacts(gathered: ReadonlyMap<string, Facts>, change: PolicyChange): Map<string, Facts> {
  const facts = new Map(gathered);
  for (const [key, known] of gathered) {
    const pruning = pruningFor(change, key, known);
    if (pruning || known.pruning) facts.set(key, { ...known, pruning });
  }
  // An object that the work only lists in order to read it is not leaving the work.
  const isDelivered = (key: string): boolean =>
    change.staying.has(key) || (gathered.has(key) && !change.own?.memory?.objects[key]?.enforced);
  for (const [key, enforced] of enforcedFacts(change).slice(0, ENFORCED_KEPT))
    if (!isDelivered(key)) facts.set(key, { enforced });
  return facts;
}

const ENTRIES = ['spec', 'object-templates'];

/** No cluster refuses this spec, and it neither enforces nor prunes. */
const INERT = { remediationAction: 'inform', 'object-templates': [] };

/**
 * The controller says that it has evaluated a template as soon as it has changed the first object, and prunes last, by
 * whichever version it has read by then. It lists the template's objects only after that, so the end mark proves more.
 */
function interimForm(template: JsonObject, level: PruneLevel, spare: readonly string[] = []): JsonObject {
  const judged = withoutValue(template, ['metadata', 'annotations', ANNOTATION.unjudged]);
  const leveled = withValue(judged, ['spec', 'pruneObjectBehavior'], level);
  if (isRaw(template)) return withHash(leveled);
  const entries = subjectsOf(template).flatMap(({ source, entry }) =>
    entry && !spare.includes(source) ? [entry] : [],
  );
  const hashed = withHash(withValue(leveled, ENTRIES, entries));
  const metadata = {
    name: END_MARK + annotationOf(hashed, ANNOTATION.hash),
    namespace: identifyManifest(template).namespace,
  };
  const endMark = {
    complianceType: 'mustnothave',
    objectDefinition: { apiVersion: 'v1', kind: 'ConfigMap', metadata },
  };
  return withValue(hashed, ENTRIES, [...entries, endMark]);
}

/** Adds the writes in `facts.pruning` to a template's others. Until they are made, the work keeps the template as held. */
export function withPruningWrites(writes: ObjectWrites, change: WorkChange): ObjectWrites {
  const { key, id, manifest, facts } = writes;
  const { pruning, leaving } = facts;
  if (!pruning) return writes;
  const held = heldTemplates(change).find(({ answer }) => answer.key === key)?.answer.manifest ?? manifest;
  // A template that stays on the cluster prunes nothing, and one that another work owns is not this work's to change.
  const owned = [undefined, 'ours'].includes(leaving?.seen) || !!writes.tasks.reclaim;
  const mayChange = leaving ? leaving.fate === 'delete' && owned : !isLeftAlone(strategyOf(change.spec, id));
  if (!mayChange) return writes;

  const form = (template: JsonObject, level: PruneLevel, spare?: string[]): Form => ({
    manifest: interimForm(template, level, spare),
    strategy: facts.plain ? { type: 'Update' } : APPLY,
    required: true,
  });
  const read: Form = {
    manifest: leaving ? annotated(held, ANNOTATION.unjudged, 'leaving') : held,
    strategy: READ_ONLY,
  };
  const tasks = {
    ...writes.tasks,
    ...((leaving || writes.tasks.inspect) && { inspect: read }),
    ...(pruning.spare.length > 0 && { spare: form(held, 'None', pruning.spare) }),
    prune: form(
      leaving && pruning.level !== 'None' ? held : { ...manifest, ...(leaving && { spec: INERT }) },
      pruning.level,
    ),
  };
  const defaultForm = (phase: Phase | undefined): Form | undefined =>
    phase && isBefore(phase, 'prune') ? read : writes.defaultForm(phase);
  return { ...writes, tasks, defaultForm };
}

/** The work reads each object that a failed release's template has acted on, to see whether that is still so. */
export function enforcedWrites(facts: ReadonlyMap<string, Facts>): ObjectWrites[] {
  return [...facts].flatMap(([key, known]): ObjectWrites[] => {
    if (!known.enforced) return [];
    const { kind, namespace, name } = partsOf(key);
    const manifest = {
      apiVersion: known.enforced.apiVersion,
      kind,
      metadata: { name, ...(namespace && { namespace }) },
    };
    const confirm = { manifest: annotated(manifest, ANNOTATION.unjudged, 'leaving'), strategy: READ_ONLY };
    const tasks = isPattern(key) ? {} : { confirm };
    const id = identifyManifest(manifest);
    return [{ manifest, id, key, facts: known, tasks, defaultForm: () => undefined, finalFacts: known }];
  });
}
