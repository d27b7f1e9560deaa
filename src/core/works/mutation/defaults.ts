import { type JsonObject, objectsAt, textAt, valueAt } from '../../base/json.ts';
import { applyStrategyFor, autoscaledIn } from '../defaults/filled-in.ts';
import { unguarded } from '../defaults/old-objects.ts';
import { orphaningRules } from '../defaults/orphaning.ts';
import { withSafeDefaults } from '../defaults/safe-defaults.ts';
import { healthRulesFor } from '../health/rules.ts';
import { configsFor, type Identified, identifyAll, identityOf, matchesIdentifier } from '../manifest.ts';
import { withoutServerFields } from '../server-fields.ts';
import { ANNOTATION, annotationOf, manifestsOf, withoutValue, withValue } from '../spec.ts';
import { settingHash, settingsOf } from './settings.ts';

/*
 * A plugin gets a work that has its safe defaults, and may make any of them wrong. So the defaults are taken off what it
 * returns, which leaves a spec that an author could have written, and `withSafeDefaults` fills them in again.
 */

/** The builder moves these fields of a manifest's `spec` into annotations. */
const MOVED_FIELDS = [
  ['replicas', ANNOTATION.replicas],
  ['ttlSecondsAfterFinished', ANNOTATION.ttl],
] as const;

/** A plugin may have replaced all the annotations, so those of the manifest that it was given count too. */
function authoredManifest(manifest: JsonObject, given: JsonObject | undefined): JsonObject {
  const nullMaps = ['labels', 'annotations'].filter((map) => valueAt(manifest, 'metadata', map) === null);
  const bare = nullMaps.reduce((result, map) => withoutValue(result, ['metadata', map]), withoutServerFields(manifest));
  return MOVED_FIELDS.reduce((result, [field, key]) => {
    const moved = annotationOf(given, key) || annotationOf(manifest, key);
    const isSet = (valueAt(manifest, 'spec', field) ?? null) !== null;
    return moved && !isSet ? withValue(result, ['spec', field], Number(moved)) : result;
  }, bare);
}

const rulesIn = (config: JsonObject | undefined): JsonObject[] =>
  objectsAt(config, 'conditionRules').flatMap(unguarded);

const objectsOf = (config: JsonObject, objects: readonly Identified[]): Identified[] =>
  objects.filter(({ id }) => matchesIdentifier(identityOf(config.resourceIdentifier), id));

/** One of the builder's `manifestConfigs`, with the names of the settings that it would make again if they were missing. */
interface BuiltConfig {
  config: JsonObject;
  defaults: string[];
}

function builtConfigs(built: JsonObject, objects: readonly Identified[], among: readonly JsonObject[]): BuiltConfig[] {
  const autoscaled = autoscaledIn(among);
  return objectsAt(built, 'manifestConfigs').map((config) => {
    const [object] = objectsOf(config, objects);
    if (!object) return { config, defaults: [] };
    const { manifest, id, key } = object;
    // The builder copies an author's wildcard rules into an entry for each object, ahead of the wildcard.
    const matching = configsFor(built, id);
    const wildcard = matching.slice(matching.indexOf(config) + 1).find((later) => rulesIn(later).length > 0);
    const usual = wildcard ? rulesIn(wildcard) : healthRulesFor([manifest], among);
    const hasUsualRules = settingHash(rulesIn(config)) === settingHash(usual);
    // An autoscaled workload keeps its count only under a strategy that its author chose.
    const keepsCount = autoscaled.has(key) && !annotationOf(manifest, ANNOTATION.replicas);
    const hasUsualStrategy = settingHash(config.updateStrategy) === settingHash(applyStrategyFor([manifest]));
    const defaults = [
      ...(hasUsualRules ? ['conditionRules'] : []),
      ...(hasUsualRules && config.feedbackScrapeType === 'Watch' ? ['feedbackScrapeType'] : []),
      ...(hasUsualStrategy && !keepsCount && id.kind !== 'CustomResourceDefinition' ? ['updateStrategy'] : []),
    ];
    return { config, defaults };
  });
}

/** Keeps the settings that the author or the plugin chose, but no entry whose objects the plugin has all removed. */
function authoredConfigs(
  returned: JsonObject,
  built: readonly BuiltConfig[],
  objects: { before: readonly Identified[]; after: readonly Identified[] },
): JsonObject[] {
  const identifierOf = ({ resourceIdentifier }: JsonObject): string => settingHash(resourceIdentifier);
  const byIdentifier = new Map(built.map((one) => [identifierOf(one.config), one]));
  const configs = objectsAt(returned, 'manifestConfigs');
  // A plugin may rename an object in its entry too. Such an entry has the settings of one that is gone.
  const remaining = new Set(configs.map(identifierOf));
  const namelessHash = ({ resourceIdentifier, ...settings }: JsonObject): string =>
    settingHash([textAt(resourceIdentifier, 'resource'), settings]);
  const gone = built.filter(({ config }) => !remaining.has(identifierOf(config)));
  const renamed = new Map(gone.map((one) => [namelessHash(one.config), one]));
  return configs.flatMap((config) => {
    if (objectsOf(config, objects.after).length === 0 && objectsOf(config, objects.before).length > 0) return [];
    const origin = byIdentifier.get(identifierOf(config)) ?? renamed.get(namelessHash(config));
    const isDefault = (name: string): boolean =>
      !!origin?.defaults.includes(name) && settingHash(config[name]) === settingHash(origin.config[name]);
    const own = Object.entries(config)
      .filter(([name]) => !isDefault(name))
      .map(([name, value]) => [name, name === 'conditionRules' ? rulesIn(config) : value]);
    return own.length > 1 ? Object.fromEntries(own) : [];
  });
}

/** A plugin that only turns the policy to `Foreground` means it, although the builder's orphaning rules are still there. */
function authoredDeleteOption(returned: JsonObject, built: JsonObject): JsonObject {
  const { deleteOption } = returned;
  const propagationPolicy = textAt(deleteOption, 'propagationPolicy');
  const sameRules = settingHash(orphaningRules(returned)) === settingHash(orphaningRules(built));
  return propagationPolicy === 'Foreground' && sameRules ? { deleteOption: { propagationPolicy } } : {};
}

/**
 * Gives the safe defaults to the spec that a plugin `returned` for the `built` one. `others` holds the manifests of the
 * cluster's other works.
 */
export function withDefaultsAfterMutation(
  built: JsonObject,
  returned: JsonObject,
  others: readonly JsonObject[],
): JsonObject {
  const amongBefore = [...manifestsOf(built), ...others];
  const before = identifyAll(manifestsOf(built), amongBefore);
  const after = identifyAll(manifestsOf(returned), [...manifestsOf(returned), ...others]);
  const given = new Map(before.map(({ key, manifest }) => [key, manifest]));
  const manifests = after.map(({ key, manifest }) => authoredManifest(manifest, given.get(key)));

  const settings = settingsOf(returned);
  const configs = authoredConfigs(settings, builtConfigs(built, before, amongBefore), { before, after });
  const { manifestConfigs, ...rest } = settings;
  const authored = {
    ...rest,
    ...authoredDeleteOption(settings, built),
    workload: { manifests },
    ...(configs.length > 0 && { manifestConfigs: configs }),
  };
  return withSafeDefaults(authored, { among: [...manifests, ...others] });
}
