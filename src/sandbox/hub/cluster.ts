import { contentHash, type Json, type JsonObject, objectsAt, valueAt } from '../../core/base/json.ts';
import { agentMay, grantedRules } from '../../core/works/defaults/agent-rights.ts';
import { definitionOf, identifyManifest, isCustom, type ManifestId } from '../../core/works/manifest.ts';
import { isTemplate } from '../../core/works/policies/template.ts';
import { withValue } from '../../core/works/spec.ts';
import { ApiFault } from './objects.ts';
import { OwnedFields } from './owned-fields.ts';

export interface LiveObject {
  id: ManifestId;
  uid: string;
  generation: number;
  fields: OwnedFields;
  /** These are names of AppliedManifestWorks. */
  owners: Set<string>;
  status?: JsonObject;
  terminating?: boolean;
}

const IMMUTABLE: Readonly<Record<string, string[]>> = { Job: ['spec', 'template'], Deployment: ['spec', 'selector'] };

const keyOf = ({ group, kind, namespace, name }: ManifestId): string => [group, kind, namespace, name].join('/');

export class Cluster {
  /**
   * A strict cluster serves policy templates, and another custom kind only once it has the CRD, and its agent has a klusterlet's rights. Any other
   * serves every kind, and its agent may do anything.
   */
  strict = false;
  onChange: (id: ManifestId, object: JsonObject | undefined) => void = () => undefined;
  readonly #objects = new Map<string, LiveObject>();
  #uids = 0;

  /** Returns undefined for a kind that the cluster does not serve. */
  identify(manifest: JsonObject, among: readonly JsonObject[] = []): ManifestId | undefined {
    const definitions = this.strict ? this.#all('CustomResourceDefinition') : among;
    const id = identifyManifest(manifest, definitions);
    return this.strict && isCustom(id) && !isTemplate(manifest) && !definitionOf(id, definitions) ? undefined : id;
  }

  /** Throws the API server's answer if the agent lacks the permission. */
  authorize(verb: string, id: ManifestId): void {
    if (!this.strict || agentMay(verb, id, grantedRules(this.#all('ClusterRole')))) return;
    throw new ApiFault('Forbidden', `${id.resource} "${id.name}" is forbidden: User "agent" cannot ${verb} it`);
  }

  /** No webhook has a server here, so a webhook that covers updates of a kind refuses them all. */
  admitUpdate(id: ManifestId): void {
    const configurations = this.strict ? this.#all('ValidatingWebhookConfiguration') : [];
    const rules = configurations.flatMap((each) => objectsAt(each, 'webhooks')).flatMap((it) => objectsAt(it, 'rules'));
    const covers = ({ operations, resources }: JsonObject): boolean =>
      [operations].flat().includes('UPDATE') && [resources].flat().includes(id.resource);
    if (rules.some(covers)) throw new ApiFault('InternalError', 'failed calling webhook: no endpoints available');
  }

  find(id: ManifestId): LiveObject | undefined {
    return this.#objects.get(keyOf(id));
  }

  ofKind(...kinds: string[]): LiveObject[] {
    return [...this.#objects.values()].filter(({ id }) => kinds.includes(id.kind));
  }

  ownedBy(owner: string): LiveObject[] {
    return [...this.#objects.values()].filter(({ owners }) => owners.has(owner));
  }

  read(id: ManifestId): JsonObject | undefined {
    const live = this.find(id);
    if (!live) return undefined;
    const { uid, generation, owners, status, terminating } = live;
    const ownerReferences = [...owners].map((name) => ({ kind: 'AppliedManifestWork', name }));
    const { object } = live.fields;
    const metadata = { uid, generation, ownerReferences, ...(terminating && { deletionTimestamp: 'now' }) };
    const whole = {
      ...object,
      metadata: { ...(object.metadata as JsonObject), ...metadata },
      ...(status && { status }),
    };
    const counted = id.kind !== 'Deployment' || valueAt(object, 'spec', 'replicas') !== undefined;
    return counted ? whole : withValue(whole, ['spec', 'replicas'], 1);
  }

  /** Creates the object if it is missing. `sent` is the request's body, of which `change` makes the object's fields. */
  write(id: ManifestId, sent: JsonObject, change: (fields: OwnedFields) => void): LiveObject {
    const live = this.find(id) ?? {
      id,
      uid: `uid-${++this.#uids}`,
      generation: 0,
      fields: new OwnedFields(),
      owners: new Set(),
    };
    if (this.find(id)) this.admitUpdate(id);
    const before = live.fields.object;
    const fixed = this.strict ? IMMUTABLE[id.kind] : undefined;
    const [had, gets] = [before, sent].map((object): Json | undefined => fixed && valueAt(object, ...fixed));
    if (fixed && (had ? gets && contentHash(had) !== contentHash(gets) : !gets))
      throw new ApiFault(
        'Invalid',
        `${id.kind} is invalid: ${fixed.join('.')}: ${had ? 'field is immutable' : 'Required value'}`,
      );
    change(live.fields);
    const after = live.fields.object;
    if (live.generation === 0 || contentHash(before.spec) !== contentHash(after.spec)) live.generation += 1;
    this.#objects.set(keyOf(id), live);
    this.onChange(id, this.read(id));
    const expires = this.strict && id.kind === 'Job' && valueAt(after, 'spec', 'ttlSecondsAfterFinished') !== undefined;
    if (expires || (live.terminating && !valueAt(after, 'metadata', 'finalizers'))) this.delete(id);
    return live;
  }

  /** An object with finalizers stays until they are removed. */
  delete(id: ManifestId): void {
    const live = this.find(id);
    if (!live) return;
    live.terminating = true;
    if (!valueAt(live.fields.object, 'metadata', 'finalizers')) this.#objects.delete(keyOf(id));
    this.onChange(id, this.read(id));
  }

  #all(kind: string): JsonObject[] {
    return this.ofKind(kind).map(({ fields }) => fields.object);
  }
}
