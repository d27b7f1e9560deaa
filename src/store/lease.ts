import { constants } from 'node:zlib';
import * as z from 'zod/mini';
import { isJsonObject } from '../core/base/json.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import { type Lease, LeaseLostError, type RolloutState, type StoredState } from '../ports/store.ts';
import { type Blob, blobSchema, type Chunks, type Content } from './chunks.ts';
import { migrateState, migrateSummary } from './migrations/1-to-2.ts';
import { ATTEMPTS, type Context, contended, type NewRecord, type Records, type Stored } from './records.ts';

/** Moving the expiry writes twice to the due index, which all rollouts share, so a save leaves one this fresh alone. */
const FRESH_SHARE = 0.9;

export const headSchema = z.object({
  epoch: z.int(),
  /** Names the lease being held. The epoch cannot, because a restored table gives out old epochs again. */
  lease: z.optional(z.string()),
  blob: z.optional(blobSchema),
  summary: z.optional(z.pipe(z.custom<RolloutSummary>(isJsonObject), z.transform(migrateSummary))),
});
export type Head = z.infer<typeof headSchema>;

function encodeState(state: RolloutState): string {
  return JSON.stringify({
    ...state,
    cursor: { ...state.cursor, ledger: [...state.cursor.ledger] },
  } satisfies StoredState);
}

export function decodeState({ format, text }: Content): RolloutState {
  const state = migrateState(format, JSON.parse(text));
  return { ...state, cursor: { ...state.cursor, ledger: new Map(state.cursor.ledger) } };
}

interface Grant {
  context: Context;
  heads: Records<Head>;
  chunks: Chunks;
  leaseMs: number;
  head: Stored<Head>;
  state: RolloutState | undefined;
  /** The lease before this one was never released, so its holder may have left chunks behind. */
  takenOver: boolean;
}

export class TableLease implements Lease {
  readonly epoch: number;
  state: RolloutState | undefined;
  readonly #grant: Omit<Grant, 'state'>;
  #head: Stored<Head>;
  #mayHaveOrphans: boolean;
  /** The states whose commit has had no answer, by blob. Such a commit can still land until another of ours does. */
  readonly #unanswered = new Map<string, RolloutState>();
  #discarding: Promise<unknown> = Promise.resolve();

  constructor({ state, ...grant }: Grant) {
    this.epoch = grant.head.value.epoch;
    this.state = state;
    this.#grant = grant;
    this.#head = grant.head;
    this.#mayHaveOrphans = grant.takenOver;
  }

  get summary(): RolloutSummary | undefined {
    return this.#head.value.summary;
  }

  get expiresAt(): number {
    return this.#head.value.lease === undefined ? 0 : (this.#head.dueAt ?? 0);
  }

  async save(state: RolloutState, summary: RolloutSummary): Promise<void> {
    this.#mayHaveOrphans = true;
    const blob = await this.#grant.chunks.write(String(this.epoch), encodeState(state), constants.Z_BEST_SPEED);
    this.#unanswered.set(blob.id, state);
    const { context, leaseMs } = this.#grant;
    await this.#write((head) => {
      const extended = this.#extended({ ...head, blob, summary });
      const isFresh = this.expiresAt - context.clock.now() > leaseMs * FRESH_SHARE;
      return isFresh ? { ...extended, dueAt: this.expiresAt } : extended;
    });
  }

  renew(): Promise<void> {
    return this.#write((head) => this.#extended(head));
  }

  async release(dueAt: number | undefined): Promise<void> {
    if (this.#unanswered.size > 0) await this.renew();
    await this.#discarding;
    if (this.#mayHaveOrphans) {
      await this.#confirm();
      await this.#grant.chunks.cleanUp(this.epoch, this.#head.value.blob);
    }
    await this.#write(({ lease: _, ...value }) => ({ value, dueAt }));
    await this.#discarding;
  }

  #extended(value: Head): NewRecord<Head> {
    const { context, leaseMs } = this.#grant;
    return { value, holder: context.self, dueAt: context.clock.now() + leaseMs };
  }

  async #write(change: (head: Head) => NewRecord<Head>): Promise<void> {
    if (this.#head.value.lease === undefined) throw this.#lost();
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const written = await this.#grant.heads.swap(this.#head.key.sk, this.#head, change(this.#head.value));
      if (written) {
        this.#adopt(written);
        this.#unanswered.clear();
        return;
      }
      // The other writer may be ourselves: an earlier write that reported failure, and landed.
      await this.#confirm();
    }
    throw contended(this.#head.key);
  }

  async #confirm(): Promise<void> {
    const head = await this.#grant.heads.read(this.#head.key.sk);
    if (!head || head.value.lease !== this.#grant.head.value.lease) throw this.#lost();
    this.#adopt(head);
  }

  #adopt(head: Stored<Head>): void {
    const replaced = this.#head.value.blob;
    const { blob } = head.value;
    this.#head = head;
    this.state = this.#unanswered.get(blob?.id ?? '') ?? this.state;
    if (replaced && replaced.id !== blob?.id) this.#discardLater(replaced);
  }

  /** Nothing waits for this, because a save stands between one wave's end and the next wave's first write. */
  #discardLater(blob: Blob): void {
    this.#discarding = Promise.all([this.#discarding, this.#grant.chunks.discard(blob)]).then(() => undefined);
  }

  #lost(): LeaseLostError {
    return new LeaseLostError(`Lease ${this.epoch} on ${this.#head.key.sk} is no longer held.`);
  }
}
