import type { JsonObject } from '../../base/json.ts';
import { partsOf } from '../../base/object-keys.ts';
import { withHash } from '../defaults/finish.ts';
import { identifyManifest } from '../manifest.ts';
import { least, type PruneLevel, pruneLevel, pruningOf, type TemplateChange } from '../policies/pruning.ts';
import { END_MARK, isRaw, subjectsOf } from '../policies/template.ts';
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
import type { WorkChange } from './gather.ts';
import { changeOf, heldTemplates, isSettled, type PolicyChange } from './held-templates.ts';
import { type Facts, isBefore, type Phase } from './memory.ts';
import { type Form, type ObjectWrites, READ_ONLY } from './tasks.ts';

/*
 * A policy template makes objects of its own, which the policy controller may prune. Where it would prune too much, the
 * template first gets these interim writes:
 *
 * - `spare` takes out the entries whose objects must stay, with pruning off, so that the controller forgets them.
 * - `prune` sets the level at which the rest is pruned, on the new content or on a template that is about to leave.
 */

/**
 * The controller reads a template afresh when it is deleted, so a lower level needs no evaluation before that. But once
 * pruning has been off, it prunes only after it has put its finalizer back.
 */
export const needsEvaluation = ({ leaving, pruning }: Facts = {}): boolean => !leaving || !!pruning?.spare.length;

/** Gives nothing where the last write, or the deletion, prunes just what it should. */
function pruningFacts(change: TemplateChange): Facts['pruning'] {
  const { before, after, inDoubt } = change;
  const { level, doomed, spared } = pruningOf(change);
  const spare = level === 'None' ? [] : spared.map(({ source }) => source);
  // Without an interim write, the controller prunes at the level that is written in the template.
  const written = pruneLevel(after ?? before);
  const prunesMore = least(pruneLevel(before), written) !== written;
  const drops = doomed.length + spared.length > 0;
  const needed =
    prunesMore || (inDoubt && (!after || written !== 'None')) || (drops && (level !== written || spare.length > 0));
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

/** Adds what the pruning of templates calls for to the facts for the first write of an assignment. */
export function withPruningFacts(gathered: ReadonlyMap<string, Facts>, change: PolicyChange): Map<string, Facts> {
  const facts = new Map(gathered);
  for (const [key, known] of gathered) {
    const pruning = pruningFor(change, key, known);
    if (pruning || known.pruning) facts.set(key, { ...known, pruning });
  }
  return facts;
}

const ENTRIES = ['spec', 'object-templates'];

/** No cluster refuses this spec, and it neither enforces nor prunes. */
const INERT = { remediationAction: 'inform', 'object-templates': [] };

/**
 * The controller says that it has evaluated a template as soon as it has changed the first object, and prunes last, by
 * whichever version it has read by then. It lists the template's objects only after pruning. So the form ends with an
 * entry of its own, and the evaluation is over once that entry is listed.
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
