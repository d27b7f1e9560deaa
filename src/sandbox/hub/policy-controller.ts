import {
  contentHash,
  isJsonObject,
  type Json,
  type JsonObject,
  objectsAt,
  textAt,
  valueAt,
} from '../../core/base/json.ts';
import { identifyManifest, type ManifestId, manifestKey, matchesWildcard } from '../../core/works/manifest.ts';
import { pruneLevel } from '../../core/works/policies/pruning.ts';
import { enforces } from '../../core/works/policies/template.ts';
import { withValue } from '../../core/works/spec.ts';
import type { Cluster, LiveObject } from './cluster.ts';

/*
 * This stands in for OCM's config-policy-controller. It evaluates `musthave` and `mustnothave`, enforces them for named
 * objects, and prunes as the real one does. It runs no Go template and installs no operator, and counts those as Compliant.
 */

const BUILT_IN_NAMESPACES = ['default', 'kube-node-lease', 'kube-public', 'kube-system'];
const HISTORY_LENGTH = 10;

interface Related {
  id: ManifestId;
  apiVersion: string;
  /** This is the uid that the object had when the template created it. */
  created?: string;
}

interface Outcome extends Related {
  compliant: boolean;
  message: string;
}

const isSame = (a: Related, b: Related): boolean =>
  manifestKey(a.id) === manifestKey(b.id) && a.apiVersion === b.apiVersion;

/** `musthave` adds to maps and lists, and merges the items of a list by their names. */
function merged(has: Json | undefined, wants: Json): Json {
  if (isJsonObject(has) && isJsonObject(wants))
    return {
      ...has,
      ...Object.fromEntries(Object.entries(wants).map(([key, it]) => [key, merged(has[key], it ?? null)])),
    };
  if (!Array.isArray(has) || !Array.isArray(wants)) return wants;
  const nameOf = (item: Json): string => textAt(item, 'name') || contentHash(item);
  const items = new Map(has.map((item) => [nameOf(item), item]));
  for (const item of wants) items.set(nameOf(item), merged(items.get(nameOf(item)), item));
  return [...items.values()];
}

export class PolicyController {
  readonly #cluster: Cluster;
  readonly #known = new Map<LiveObject, { related: Related[]; history: string[] }>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Evaluates every template, and tells whether any status has changed. */
  run(): boolean {
    const templates = this.#cluster.ofKind('ConfigurationPolicy', 'OperatorPolicy');
    for (const [live, { related }] of this.#known) {
      if (templates.includes(live)) continue;
      this.#known.delete(live);
      this.#prune(live.fields.object, related);
    }
    const before = contentHash(templates.map(({ status }) => status));
    // One template may make the namespace that an earlier one needs.
    for (const live of [...templates, ...templates]) this.#evaluate(live);
    return before !== contentHash(templates.map(({ status }) => status));
  }

  #evaluate(live: LiveObject): void {
    const template = live.fields.object;
    const { related: earlier = [], history = [] } = this.#known.get(live) ?? {};
    const outcomes = objectsAt(template, 'spec', 'object-templates').flatMap((entry) =>
      this.#objectsOf(template, entry).map((object) =>
        this.#handle(object, textAt(entry, 'complianceType'), enforces(template)),
      ),
    );
    const related = outcomes.map((now) => ({
      ...now,
      created: now.created ?? earlier.find((it) => isSame(it, now))?.created,
    }));
    this.#prune(
      template,
      earlier.filter((old) => !related.some((now) => isSame(old, now))),
    );
    const event = outcomes.map(({ message }) => message).join('; ');
    const events = history[0] === event ? history : [event, ...history].slice(0, HISTORY_LENGTH);
    this.#known.set(live, { related, history: events });
    live.status = {
      compliant: outcomes.every(({ compliant }) => compliant) ? 'Compliant' : 'NonCompliant',
      [template.kind === 'OperatorPolicy' ? 'observedGeneration' : 'lastEvaluatedGeneration']: live.generation,
      compliancyDetails: outcomes.map(({ compliant, message }) => ({
        Compliant: compliant ? 'Compliant' : 'NonCompliant',
        conditions: [{ message }],
      })),
      relatedObjects: related.map(({ id, apiVersion, created }) => ({
        object: { apiVersion, kind: id.kind, metadata: { name: id.name, namespace: id.namespace } },
        ...(this.#cluster.find(id) && { properties: { createdByPolicy: !!created } }),
      })),
      history: events.map((message) => ({ message })),
    };
  }

  #namespaces(): string[] {
    return [...BUILT_IN_NAMESPACES, ...this.#cluster.ofKind('Namespace').map(({ id }) => id.name)];
  }

  #objectsOf(template: JsonObject, { objectDefinition: object }: JsonObject): JsonObject[] {
    if (!isJsonObject(object) || JSON.stringify(object).includes('{{')) return [];
    const selector = valueAt(template, 'spec', 'namespaceSelector');
    if (!selector || object.kind === 'Namespace' || textAt(object, 'metadata', 'namespace')) return [object];
    const lists = (list: string, name: string): boolean =>
      [valueAt(selector, list) ?? []].flat().some((pattern) => matchesWildcard(String(pattern), name));
    const selected = this.#namespaces().filter((name) => lists('include', name) && !lists('exclude', name));
    return selected.map((name) => withValue(object, ['metadata', 'namespace'], name));
  }

  #handle(object: JsonObject, complianceType: string, enforce: boolean): Outcome {
    const cluster = this.#cluster;
    const id = identifyManifest(object);
    const outcome = (compliant: boolean, said: string): Outcome => {
      const message = `${id.resource} ${id.name && `[${id.name}] `}${said}${id.namespace && ` in namespace ${id.namespace}`}`;
      return { id, apiVersion: textAt(object, 'apiVersion'), compliant, message };
    };
    const forbidden = complianceType.toLowerCase() === 'mustnothave';
    if (!id.name) {
      const fits = (live: LiveObject): boolean =>
        contentHash(merged(live.fields.object, object)) === contentHash(live.fields.object);
      const found = cluster.ofKind(id.kind).some(fits);
      return outcome(found !== forbidden, found ? 'found' : 'not found');
    }
    const has = cluster.find(id)?.fields.object;
    if (forbidden) {
      if (has && enforce) cluster.delete(id);
      return has
        ? outcome(enforce, enforce ? 'was deleted successfully' : 'found')
        : outcome(true, 'missing as expected');
    }
    const wanted = merged(has, object) as JsonObject;
    if (contentHash(wanted) === contentHash(has)) return outcome(true, 'found as specified');
    if (!enforce) return outcome(false, has ? 'found but not as specified' : 'not found');
    if (id.namespace && !has && !this.#namespaces().includes(id.namespace))
      return outcome(false, `is missing, and cannot be created, reason: namespaces "${id.namespace}" not found`);
    const { uid } = cluster.write(id, wanted, (fields) => fields.update(wanted, 'config-policy-controller'));
    return has
      ? outcome(true, 'was updated successfully')
      : { ...outcome(true, 'was created successfully'), created: uid };
  }

  #prune(template: JsonObject, objects: readonly Related[]): void {
    const level = pruneLevel(template);
    for (const { id, created } of level === 'None' ? [] : objects)
      if (level === 'DeleteAll' || (created && created === this.#cluster.find(id)?.uid)) this.#cluster.delete(id);
  }
}
