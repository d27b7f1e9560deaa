import type { JsonObject } from '../base/json.ts';
import { describeKey, mayBeSame } from '../base/object-keys.ts';
import { someNames } from '../base/prose.ts';
import type { Revision } from '../model/revision.ts';
import { identifyManifest } from '../works/manifest.ts';
import { describeField, isData, leftEnforced } from '../works/policies/enforced.ts';
import { pruningOf, type TemplateChange, templateChange } from '../works/policies/pruning.ts';
import { enforcedBy, enforces, isPattern, mustExist, type Subject } from '../works/policies/template.ts';
import { objectsOf } from './objects.ts';
import type { RolloutChange } from './rollout-change.ts';

const manifestsIn = (revision: Revision | undefined): JsonObject[] =>
  [...objectsOf(revision).values()].map(({ manifest }) => manifest);

function describeTemplate({ template }: Subject): string {
  const { kind, name } = identifyManifest(template);
  return `${kind} ${name}`;
}

function templateChanges({ from, held, to, handovers, keptElsewhere }: RolloutChange): TemplateChange[] {
  const among = manifestsIn(to);
  const handedOver = new Set(handovers.flatMap(({ objects }) => objects));
  return [from, ...held].flatMap((revision) =>
    [...objectsOf(revision)]
      .filter(([key, { manifest }]) => enforces(manifest) && !handedOver.has(key))
      .map(([, { manifest }]) => templateChange(manifest, among, keptElsewhere, revision !== from)),
  );
}

/** Names the objects that a change has the policy controller delete, and those that it stops enforcing but leaves. */
export function objectsOfPolicies(change: RolloutChange): { deleted: string[]; orphaned: string[] } {
  const [deleted, orphaned] = [new Map<string, string>(), new Map<string, string>()];
  const stillEnforced = [
    ...manifestsIn(change.to)
      .flatMap(enforcedBy)
      .filter(mustExist)
      .map(({ key }) => key),
    ...change.keptElsewhere,
  ];
  for (const each of templateChanges(change)) {
    const { level, doomed, spared } = pruningOf(each);
    for (const subject of [...doomed, ...spared]) {
      const { key } = subject;
      const isKept = stillEnforced.some((other) => mayBeSame(other, key));
      const what = `${describeKey(key)}${isKept ? ' that it no longer selects' : ''}`;
      const condition = level === 'DeleteAll' ? 'even if it was there before' : 'if it made it';
      if (level !== 'None' && doomed.includes(subject) && (!isKept || isPattern(key))) {
        if (!deleted.has(key)) deleted.set(key, `${what}, pruned by ${describeTemplate(subject)} ${condition}`);
      } else if (!isKept) orphaned.set(key, `${what}, which ${describeTemplate(subject)} enforced`);
    }
  }
  return {
    deleted: [...deleted.values()],
    orphaned: [...orphaned].flatMap(([key, text]) => (deleted.has(key) ? [] : text)),
  };
}

/** The clusters are not read, so a new object is taken to be created, unless it holds data and so is likely to exist. */
export function notUndone({ from, to, keptElsewhere }: RolloutChange): string[] {
  const among = manifestsIn(from);
  const left = (from ? manifestsIn(to) : []).flatMap((manifest) =>
    leftEnforced(templateChange(manifest, among, keptElsewhere, true), (subject) => [
      { ...subject, how: mustExist(subject) ? (isData(subject) ? 'changed' : 'created') : 'absent' },
    ]),
  );
  const names = left.flatMap(([key, { how, fields }]) => {
    const object = describeKey(key);
    return (
      fields?.map(({ path }) => `the ${describeField(path)} of ${object}`) ??
      (how === 'deleted' ? `the deletion of ${object}` : object)
    );
  });
  const advice = left.some(([, { how }]) => how === 'created')
    ? ' With pruneObjectBehavior: DeleteIfCreated, it removes the objects that the release creates.'
    : '';
  return names.length > 0
    ? [
        `A rollback cannot undo all that its policies enforce. It would end as Failed, and leave to you: ${someNames([...new Set(names)], 10)}.${advice}`,
      ]
    : [];
}
