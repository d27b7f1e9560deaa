import { mayBeSame, partsOf } from '../../base/object-keys.ts';
import { groupOf, identifyManifest, manifestKey } from '../manifest.ts';
import { leftByTemplate, type PolicyLeftover, stillToCheck } from '../policies/leftovers.ts';
import type { TouchedObject } from '../policies/report.ts';
import { isPattern, mustExist, type Subject } from '../policies/template.ts';
import { ANNOTATION, annotated } from '../spec.ts';
import { isMissing } from './answers.ts';
import { changeOf, type HeldTemplate, heldTemplates, type PolicyChange, policyReportOf } from './held-templates.ts';
import { type Facts, isInterim } from './memory.ts';
import { type ObjectWrites, READ_ONLY } from './tasks.ts';

type Entry = [key: string, PolicyLeftover];

/** The annotation that remembers leftovers has to stay small, so any more than this are named by their kind. */
const LEFTOVERS_KEPT = 100;

/** Where the report does not tell, an entry is taken to have acted, and the probe then drops what is not there. */
function touchedBy({ work, answer }: HeldTemplate): (subject: Subject) => TouchedObject[] {
  if (work.answered && isMissing(answer)) return () => [];
  const report = policyReportOf(work, answer);
  return (subject) => {
    const { apiVersion, key } = subject;
    const listed = report?.objects.filter((object) => mayBeSame(object.key, key)) ?? [];
    const isWhole = report && (!report.cut || (listed.length > 0 && !isPattern(key)));
    return isWhole
      ? listed
      : [...listed, { apiVersion, key, exists: mustExist(subject), created: false, written: true }];
  };
}

/** What the work has noted stays as it is until a run has named it, which a release that was replaced has not. */
function notedEarlier({ own, among, policies }: PolicyChange): Entry[] {
  const isNamed = !!own && !isInterim(own) && !policies.fromUnproven;
  return Object.entries(own?.memory?.objects ?? {}).flatMap(([key, { leftByPolicy }]): Entry[] => {
    const open = leftByPolicy && stillToCheck(key, leftByPolicy, among, { isNamed, toStable: policies.toStable });
    return open ? [[key, open]] : [];
  });
}

function byKind([key, { apiVersion }]: Entry): Entry {
  const { kind, namespace } = partsOf(key);
  const pattern = manifestKey({ group: groupOf(apiVersion), kind, namespace: namespace && '*', name: '*' });
  return [pattern, { apiVersion, how: 'changed' }];
}

/** Adds what the policies of a failed release leave behind to the facts for the first write of an assignment. */
export function withPolicyLeftovers(facts: ReadonlyMap<string, Facts>, change: PolicyChange): Map<string, Facts> {
  const { own, staying, policies } = change;
  const found = (policies.notesLeftovers ? heldTemplates(change) : []).flatMap((held) =>
    leftByTemplate(changeOf(change, held), touchedBy(held), policies.stableManifests),
  );
  // An object that the work lists only in order to read it is not leaving the work.
  const isDelivered = (key: string): boolean =>
    staying.has(key) || (facts.has(key) && !own?.memory?.objects[key]?.leftByPolicy);
  const left = [...found, ...notedEarlier(change)].filter(
    ([key]) => !isDelivered(key) && !policies.isWantedElsewhere(key),
  );
  const kept = [...left.slice(0, LEFTOVERS_KEPT), ...left.slice(LEFTOVERS_KEPT).map(byKind)];
  return new Map([...facts, ...kept.map(([key, leftByPolicy]): [string, Facts] => [key, { leftByPolicy }])]);
}

/** The work reads each object that a policy has left behind, to see whether it is still so. */
export function leftoverWrites(facts: ReadonlyMap<string, Facts>): ObjectWrites[] {
  return [...facts].flatMap(([key, known]): ObjectWrites[] => {
    if (!known.leftByPolicy) return [];
    const { apiVersion, how } = known.leftByPolicy;
    const { kind, namespace, name } = partsOf(key);
    const manifest = { apiVersion, kind, metadata: { name, ...(namespace && { namespace }) } };
    const confirm = { manifest: annotated(manifest, ANNOTATION.unjudged, 'leaving'), strategy: READ_ONLY };
    const tasks = isPattern(key) || how === 'remade' ? {} : { confirm };
    const id = identifyManifest(manifest);
    return [{ manifest, id, key, facts: known, tasks, defaultForm: () => undefined, finalFacts: known }];
  });
}
