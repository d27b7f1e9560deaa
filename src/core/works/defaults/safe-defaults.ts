import { groupBy } from '../../base/group-by.ts';
import { contentHash, type JsonObject, objectsAt, textAt } from '../../base/json.ts';
import { healthRulesFor } from '../health/rules.ts';
import { configsFor, groupKind, type Identified, identifyAll } from '../manifest.ts';
import {
  ANNOTATION,
  annotated,
  annotationOf,
  configWithRules,
  identifierOf,
  isApply,
  isLeftAlone,
  keysAt,
  manifestsOf,
  namesExactly,
  strategyOf,
  strategyType,
} from '../spec.ts';
import { agentMay, grantedRules, isDefinition } from './agent-rights.ts';
import { inApplyOrder } from './apply-order.ts';
import { applyStrategyFor, autoscaledIn } from './filled-in.ts';
import { forApply, withHash, withoutTtl } from './finish.ts';
import { guarded } from './old-objects.ts';
import { deletesEverything, holdsData, orphaningRules, withOrphans } from './orphaning.ts';
import { updateReach } from './plain-update.ts';

/** This many objects of one kind with the same settings share an entry, or the rules would fill the work. */
const SHARED_FROM = 6;

export interface RolloutContext {
  /** These are the manifests of all the rollout's works, since an autoscaler, a CRD or a role may be in another. */
  among: readonly JsonObject[];
  /** Gives what overrides make of a manifest on some clusters. */
  variantsOf?(manifest: JsonObject): JsonObject[];
  varies?(manifest: JsonObject): boolean;
}

interface Defaulted extends Identified {
  variants: JsonObject[];
  strategy?: JsonObject;
  rules?: JsonObject[];
  /** The agent runs the rules of this entry, which the author wrote. */
  ruledBy?: JsonObject;
  /** The object must carry this hash before any rule counts. */
  hash?: string;
}

function withDefaults(
  authored: JsonObject,
  object: Identified,
  rollout: RolloutContext,
  facts: RolloutFacts,
): Defaulted {
  const { id, key } = object;
  const variants = [object.manifest, ...(rollout.variantsOf?.(object.manifest) ?? [])];
  const own = strategyOf(authored, id);
  // A klusterlet may not patch a CRD, and an apply is a patch.
  const patchable = !isDefinition(object.manifest) || agentMay('patch', id, facts.granted);
  const strategy = own || !patchable ? undefined : applyStrategyFor(variants);
  const ruledBy = configWithRules(authored, id);
  const rules = ruledBy ? undefined : healthRulesFor(variants, rollout.among);

  let { manifest } = object;
  if (strategy && facts.autoscaled.has(key)) manifest = annotated(manifest, ANNOTATION.replicas, '1');
  const textKeys = [...new Set(variants.flatMap((variant) => keysAt(variant, 'stringData')))].sort().join();
  if (textKeys && groupKind(id) === '/Secret' && isApply(own ?? strategy))
    manifest = annotated(manifest, ANNOTATION.textKeys, textKeys);
  // Patches and variables work on a Secret's text, so a Secret that varies is encoded later, for each cluster.
  const deferred = manifest.stringData !== undefined && rollout.varies?.(object.manifest);
  if (isApply(own ?? strategy) && !deferred) manifest = forApply(manifest, rollout.among);
  if (strategyType(own) !== 'ReadOnly') manifest = withoutTtl(manifest);
  // A CRD is as established after a change as before it, and a plain update could never take the mark off again.
  const markable = !isLeftAlone(own) && !isDefinition(manifest);
  const judged = markable && !!(rules ?? ruledBy);
  // Handing an object's fields over from a plain update takes an annotation that may change.
  if (judged || (strategy && updateReach(id) === 'whole')) manifest = withHash(manifest);
  const hash = judged ? annotationOf(manifest, ANNOTATION.hash) : undefined;
  return { id, key, manifest, variants, strategy, rules, ruledBy, hash };
}

interface RolloutFacts {
  autoscaled: ReadonlySet<string>;
  granted: JsonObject[];
}

const hashesOf = (objects: readonly Defaulted[]): string[] => objects.flatMap(({ hash }) => hash ?? []);

const joinsAuthor = ({ ruledBy, hash }: Defaulted): boolean => !!ruledBy && !!hash;

/** The agent runs one entry's rules alone, so ours join the author's: in place, or in a copy for one object. */
function authoredConfigs(authored: JsonObject, objects: readonly Defaulted[]): JsonObject[] {
  return objectsAt(authored, 'manifestConfigs').flatMap((config) => {
    const ruled = objects.filter((one) => one.ruledBy === config && joinsAuthor(one));
    const settingsFor = (one: Defaulted): JsonObject => ({
      conditionRules: guarded(objectsAt(config, 'conditionRules'), hashesOf([one])),
      ...(one.strategy && { updateStrategy: one.strategy }),
    });
    const named = ruled.find(({ id }) => namesExactly(config.resourceIdentifier, id));
    if (named) return [{ ...config, ...settingsFor(named) }];
    // The author's entry comes last, since the agent takes `feedbackScrapeType` from the last that matches.
    return [...ruled.map((one) => ({ resourceIdentifier: identifierOf(one.id), ...settingsFor(one) })), config];
  });
}

function generatedConfig(authored: JsonObject, resourceIdentifier: JsonObject, objects: Defaulted[]): JsonObject[] {
  const [{ id, rules, strategy }] = objects as [Defaulted];
  if ((!rules && !strategy) || objects.every(joinsAuthor)) return [];
  // Unlike the other settings, the agent takes this one from the last entry that matches, which is ours.
  const chosen = configsFor(authored, id).findLast((config) => config.feedbackScrapeType)?.feedbackScrapeType;
  const scrape = chosen ?? (rules && 'Watch');
  return [
    {
      resourceIdentifier,
      ...(rules && { conditionRules: guarded(rules, hashesOf(objects)) }),
      ...(scrape ? { feedbackScrapeType: scrape } : {}),
      ...(strategy && { updateStrategy: strategy }),
    },
  ];
}

function generatedConfigs(authored: JsonObject, objects: readonly Defaulted[]): JsonObject[] {
  return [...groupBy(objects, ({ id }) => groupKind(id))].flatMap(([kind, alike]) => {
    const [{ id }] = alike;
    const shared =
      alike.length >= SHARED_FROM &&
      // A Job's entry changes when the Job completes.
      kind !== 'batch/Job' &&
      alike.every((one) => configsFor(authored, one.id).length === 0) &&
      new Set(alike.map(({ rules, strategy }) => contentHash([rules, strategy]))).size === 1;
    if (shared) return generatedConfig(authored, identifierOf({ ...id, namespace: '*', name: '*' }), alike);
    return alike.flatMap((one) => generatedConfig(authored, identifierOf(one.id), [one]));
  });
}

function withOrphaning(spec: JsonObject, objects: readonly Defaulted[]): JsonObject {
  if (deletesEverything(spec) || textAt(spec, 'deleteOption', 'propagationPolicy') === 'Orphan') return spec;
  const { deleteOption, ...rest } = spec;
  const selectivelyOrphans = { orphaningRules: orphaningRules(spec) };
  // The hub would fill in `Foreground`, under which the agent does not read the rules.
  const selective = { ...rest, deleteOption: { propagationPolicy: 'SelectivelyOrphan', selectivelyOrphans } };
  const data = objects.filter(({ variants }) => variants.some(holdsData)).map(({ id }) => id);
  return withOrphans(selectivelyOrphans.orphaningRules.length > 0 ? selective : rest, data);
}

/** Fills in what the author left out of a work's spec: order, update strategies, health rules and orphaning. */
export function withSafeDefaults(
  authored: JsonObject,
  rollout: RolloutContext = { among: manifestsOf(authored) },
): JsonObject {
  const facts = { autoscaled: autoscaledIn(rollout.among), granted: grantedRules(rollout.among) };
  const objects = identifyAll(inApplyOrder(manifestsOf(authored)), rollout.among).map((object) =>
    withDefaults(authored, object, rollout, facts),
  );
  const manifestConfigs = [...authoredConfigs(authored, objects), ...generatedConfigs(authored, objects)];
  const workload = { manifests: objects.map(({ manifest }) => manifest) };
  return withOrphaning({ ...authored, workload, ...(manifestConfigs.length > 0 && { manifestConfigs }) }, objects);
}
