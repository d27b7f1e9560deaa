import { groupBy } from '../base/group-by.ts';
import type { JsonObject } from '../base/json.ts';
import { describeKey, mayBeSame } from '../base/object-keys.ts';
import { someNames } from '../base/prose.ts';
import { matchesSelector } from '../base/selector.ts';
import type { Revision } from '../model/revision.ts';
import { renderForCluster } from '../works/cluster-render.ts';
import { identifyAll, identifyManifest } from '../works/manifest.ts';
import { describeField, isData, leftByTemplate } from '../works/policies/leftovers.ts';
import { pruningOf, type TemplateChange, templateChange } from '../works/policies/pruning.ts';
import type { TouchedObject } from '../works/policies/report.ts';
import { enforcedBy, enforces, isPattern, isTemplate, mustExist, type Subject } from '../works/policies/template.ts';
import { allManifests, manifestsOf } from '../works/spec.ts';
import { hypotheticalClusters } from './hypothetical-clusters.ts';
import { worksOf } from './objects.ts';
import { type RolloutChange, selectedClusters } from './rollout-change.ts';

type ManifestsIn = (revision: Revision | undefined) => JsonObject[];

/** Gives one way to read a revision for each set of overrides that some cluster meets. Variables stay as written. */
function renderings({ from, held, to, fleet }: RolloutChange): ManifestsIn[] {
  const contents = [from, ...held, to].flatMap((revision) => worksOf(revision) ?? []);
  if (!contents.some(({ parts }) => allManifests(parts).some(isTemplate))) return [];
  const selectors = contents.flatMap(({ overrides = [] }) => overrides.map(({ clusterSelector }) => clusterSelector));
  const known = selectedClusters(fleet);
  const clusters = known.length > 0 ? known : hypotheticalClusters(selectors);
  const alike = groupBy(clusters, ({ labels }) => selectors.map((each) => matchesSelector(each, labels)).join());
  return [...alike.values()].map(([cluster]) => (revision) => {
    const content = worksOf(revision);
    return (content?.parts ?? []).flatMap((step) => {
      const rendered = content && renderForCluster({ ...content, substitute: false }, step, cluster);
      return rendered && 'spec' in rendered ? manifestsOf(rendered.spec) : [];
    });
  });
}

function describeTemplate({ template }: Subject): string {
  const { kind, name } = identifyManifest(template);
  return `${kind} ${name}`;
}

function templateChanges(change: RolloutChange, manifestsIn: ManifestsIn): TemplateChange[] {
  const { from, held, to, handovers, keptElsewhere } = change;
  const target = manifestsIn(to);
  const handedOver = new Set(handovers.flatMap(({ objects }) => objects));
  return [from, ...held].flatMap((revision) => {
    const direction = { fromUnproven: revision !== from, toStable: to?.hash === from?.hash };
    return identifyAll(manifestsIn(revision))
      .filter(({ key, manifest }) => enforces(manifest) && !handedOver.has(key))
      .map(({ manifest }) => templateChange(manifest, target, keptElsewhere, direction));
  });
}

/** Names the objects that a change has the policy controller delete, and those that it stops enforcing but leaves. */
export function objectsOfPolicies(change: RolloutChange): { deleted: string[]; orphaned: string[] } {
  const [deleted, orphaned] = [new Map<string, string>(), new Map<string, string>()];
  for (const each of renderings(change).flatMap((manifestsIn) => templateChanges(change, manifestsIn))) {
    const enforced = each.target.flatMap(enforcedBy).filter(mustExist);
    const stillEnforced = [...enforced.map(({ key }) => key), ...change.keptElsewhere];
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
function likelyTouched(subject: Subject): TouchedObject[] {
  const exists = mustExist(subject);
  return [{ ...subject, exists, created: exists && !isData(subject), written: true }];
}

export function notUndone(change: RolloutChange): string[] {
  const { from, to, keptElsewhere } = change;
  const left = (from ? renderings(change) : []).flatMap((manifestsIn) => {
    const stable = manifestsIn(from);
    const rollback = (manifest: JsonObject): TemplateChange =>
      templateChange(manifest, stable, keptElsewhere, { fromUnproven: true, toStable: true });
    return manifestsIn(to).flatMap((manifest) => leftByTemplate(rollback(manifest), likelyTouched));
  });
  const names = left.flatMap(([key, { how, fields }]) => {
    const object = describeKey(key);
    return (
      fields?.map(({ path }) => `the ${describeField(path)} of ${object}`) ??
      {
        created: object,
        changed: `any change to ${object}`,
        deleted: `the deletion of ${object}`,
        remade: `the deletion of ${object}`,
      }[how]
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
