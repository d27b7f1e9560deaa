import type { Cursor } from '../../core/model/cursor.ts';
import type { Desired } from '../../core/model/desired.ts';
import type { LiveReplicaSet } from '../../core/model/observation.ts';
import type { Ports } from '../../ports/index.ts';
import { messageOf } from '../../ports/system.ts';

const LOOK_AGAIN_MS = 10_000;

/** Looks for a live ManifestWorkReplicaSet of the rollout's name: before its first write, and while adopting one. */
export class ReplicaSetProbe {
  readonly #ports: Pick<Ports, 'hub' | 'store' | 'clock'>;
  #seen: LiveReplicaSet | undefined;
  #seenAt = Number.NEGATIVE_INFINITY;

  constructor(ports: Pick<Ports, 'hub' | 'store' | 'clock'>) {
    this.#ports = ports;
  }

  async look(cursor: Cursor, desired: Desired | undefined): Promise<LiveReplicaSet | undefined> {
    const { hub, store, clock } = this.#ports;
    const unwritten = cursor.stable === undefined && cursor.run?.phase !== 'running' && !cursor.spec.upgrade;
    if (!unwritten && !cursor.adoption) return undefined;
    // Git may move on during an adoption, but stable is what has to cover the old set's objects.
    const revision = (cursor.adoption ? cursor.stable : desired?.revision) ?? null;
    if (this.#seen?.revision === revision && clock.now() - this.#seenAt < LOOK_AGAIN_MS) return this.#seen;
    try {
      const found = await hub.takeover.replicaSet(cursor.spec);
      const compared = found.clusters.length > 0 && revision !== null;
      const content = compared ? await store.getRevision(cursor.rollout, revision) : undefined;
      if (compared && !content) throw new Error(`Revision ${revision} is missing from the table.`);
      const { adoptable, ...set } = content ? await hub.takeover.replicaSet(cursor.spec, content) : found;
      const adoptNext = adoptable && !set.difference && !cursor.adoption;
      if (adoptNext && adoptable.hash !== this.#seen?.asFound) await store.putRevision(cursor.rollout, adoptable);
      this.#seen = { revision, ...set, ...(adoptNext && { asFound: adoptable.hash }) };
      this.#seenAt = clock.now();
    } catch (error) {
      this.#seen = { revision, clusters: [], unreadable: messageOf(error) };
    }
    return this.#seen;
  }
}
