import type { OwnedObjects } from '../../core/model/desired.ts';
import type { FleetView } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { type InputsHash, inputsHash } from '../../core/works/cluster-inputs.ts';
import { ownedObjects } from '../../core/works/owned-objects.ts';
import type { RevisionStore } from '../../ports/store.ts';

/** A stored revision never changes, so a worker reads each once, and works out once what it needs of it. */
export class Revisions {
  readonly objects = new Map<string, OwnedObjects>();
  readonly #store: RevisionStore;
  readonly #loaded = new Map<string, Promise<Revision | undefined>>();
  /** A cluster's facts are replaced when they change, so a hash is kept for as long as they are. */
  readonly #inputs = new Map<string, { hash: InputsHash | undefined; known: WeakMap<object, string> }>();

  constructor(store: RevisionStore) {
    this.#store = store;
  }

  load(rollout: RolloutKey, hash: string): Promise<Revision | undefined> {
    const known = this.#loaded.get(hash);
    if (known) return known;
    const loading = this.#store.getRevision(rollout, hash);
    const forget = (): void => void this.#loaded.delete(hash);
    loading.then((revision) => revision ?? forget(), forget);
    this.#loaded.set(hash, loading);
    return loading;
  }

  /** Only the summary is kept, since most of these revisions are another rollout's, or are never written again. */
  async loadObjects(rollout: RolloutKey, hashes: readonly string[]): Promise<void> {
    for (const hash of hashes) {
      if (this.objects.has(hash)) continue;
      const borrowed = !this.#loaded.has(hash);
      const revision = await this.load(rollout, hash);
      if (!this.objects.has(hash)) this.objects.set(hash, revision ? ownedObjects(revision) : {});
      if (borrowed) this.#loaded.delete(hash);
    }
  }

  async loadInputs(rollout: RolloutKey, { deliveries }: FleetView): Promise<void> {
    const needed = new Set<string>();
    for (const { revision, inputs } of deliveries.values())
      if (inputs && !this.#inputs.has(revision)) needed.add(revision);
    for (const hash of needed) {
      const revision = await this.load(rollout, hash);
      this.#inputs.set(hash, { hash: revision && inputsHash(revision), known: new WeakMap() });
    }
  }

  /** Names the clusters whose works were rendered for other labels or claims than they have now. */
  outdated({ deliveries, clusters }: FleetView): Set<string> {
    const names = new Set<string>();
    for (const [name, { revision, inputs }] of this.#inputs.size > 0 ? deliveries : []) {
      const [reader, facts] = [this.#inputs.get(revision), clusters.get(name)];
      if (!inputs || !reader?.hash || !facts) continue;
      if (!reader.known.has(facts)) reader.known.set(facts, reader.hash({ ...facts, name }));
      if (reader.known.get(facts) !== inputs) names.add(name);
    }
    return names;
  }
}
