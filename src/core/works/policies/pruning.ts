import { type JsonObject, textAt } from '../../base/json.ts';
import { mayBeSame } from '../../base/object-keys.ts';
import { identifyAll, identifyManifest, manifestKey } from '../manifest.ts';
import { enforces, mustExist, namesObjects, type Subject, subjectsOf } from './template.ts';

/*
 * The policy controller prunes when an enforced template is deleted, and when an edit takes an object out of one. It goes
 * by the template's present `pruneObjectBehavior` alone, and never asks whether something else wants the object.
 */

/** Each level prunes more than the one before. */
export const PRUNE_LEVELS = ['None', 'DeleteIfCreated', 'DeleteAll'] as const;
export type PruneLevel = (typeof PRUNE_LEVELS)[number];

export function pruneLevel(template: JsonObject): PruneLevel {
  const written = textAt(template, 'spec', 'pruneObjectBehavior');
  return (enforces(template) && PRUNE_LEVELS.find((level) => level === written)) || 'None';
}

export const least = (...levels: PruneLevel[]): PruneLevel =>
  PRUNE_LEVELS.find((level) => levels.includes(level)) ?? 'None';

export interface TemplateChange {
  before: JsonObject;
  /** This is missing if the template leaves. */
  after: JsonObject | undefined;
  /** These are all the manifests of the revision that the cluster goes to. */
  target: readonly JsonObject[];
  /** These keys and patterns must stay for other reasons, such as another rollout that wants them. */
  kept: Iterable<string>;
  /** `before` comes from a release that never became stable. */
  fromUnproven: boolean;
  toStable: boolean;
  /** The cluster may have another version of the template than `before`, so nothing may be pruned. */
  inDoubt?: boolean;
}

export function templateChange(
  before: JsonObject,
  target: readonly JsonObject[],
  kept: Iterable<string>,
  { fromUnproven, toStable }: Pick<TemplateChange, 'fromUnproven' | 'toStable'>,
): TemplateChange {
  const keyOf = (manifest: JsonObject): string => manifestKey(identifyManifest(manifest));
  const after = target.find((other) => other.kind === before.kind && keyOf(other) === keyOf(before));
  return { before, after, target, kept, fromUnproven, toStable };
}

export interface Pruning {
  /** The change has to prune `doomed` at this level. */
  level: PruneLevel;
  doomed: Subject[];
  /** The template lets go of these as well, but Git still wants them. */
  spared: Subject[];
}

/**
 * The version that prunes less decides, and a release that never became stable prunes at most what it created. On the way
 * back to stable, all that leaves came with the failed release, so it is enough that either version prunes.
 */
function askedLevel({ before, after = before, fromUnproven, toStable, inDoubt }: TemplateChange): PruneLevel {
  const levels = [before, after].map(pruneLevel);
  if (inDoubt || !enforces(before) || !enforces(after)) return 'None';
  if (!fromUnproven) return least(...levels);
  return toStable && levels.some((level) => level !== 'None') ? 'DeleteIfCreated' : least(...levels, 'DeleteIfCreated');
}

export function pruningOf(change: TemplateChange): Pruning {
  const { before, after, target, kept } = change;
  const continued = new Set(
    after &&
      subjectsOf(after)
        .filter(mustExist)
        .map(({ source }) => source),
  );
  const dropped = subjectsOf(before).filter((subject) => mustExist(subject) && !continued.has(subject.source));
  if (dropped.length === 0) return { level: askedLevel(change), doomed: [], spared: [] };

  const keys = [...kept, ...identifyAll(target).map(({ key }) => key)];
  const named = target.flatMap(subjectsOf).filter((subject) => mustExist(subject) && namesObjects(subject));
  // The controller itself keeps what the edited template still names, but takes another API version for another object.
  const isWanted = ({ key, apiVersion }: Subject): boolean =>
    keys.some((other) => mayBeSame(key, other)) ||
    named.some((other) => mayBeSame(key, other.key) && (other.template !== after || other.apiVersion !== apiVersion));
  const spared = dropped.filter(isWanted);
  const doomed = dropped.filter((subject) => !spared.includes(subject));
  // Rollwave spares an object by taking its entry out, and cannot take a raw template apart.
  const prunes = spared.length === 0 || (doomed.length > 0 && spared.every(({ entry }) => entry));
  return { level: prunes ? askedLevel(change) : 'None', doomed, spared };
}
