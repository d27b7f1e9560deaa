import type { JsonObject } from '../../../core/base/json.ts';
import type { PendingWrite } from '../../../core/engine/index.ts';
import type { Cursor } from '../../../core/model/cursor.ts';
import { compareSequences, type Sequence } from '../../../core/model/sequence.ts';
import { type HookCall, OutageError } from '../../../ports/extensions.ts';
import type { Write, WriteOutcome } from '../../../ports/hub.ts';
import { messageOf } from '../../../ports/system.ts';
import { withTimeout } from '../../../ports/timeout.ts';
import type { ExtensionLookup, ExtensionPorts } from './lookup.ts';
import type { MutationAccess } from './mutation-access.ts';
import { placementOf, rolloutResult } from './rollout-result.ts';

/** A rollback waits this long for Begin only once, because after a timeout it stops calling that hook. */
const ROLLBACK_TIMEOUT_MS = 3_000;

export type WriteOptions = Pick<Write, 'allowed' | 'mutations'>;

interface HookedWrite {
  write: PendingWrite;
  cursor: Cursor;
  plugin: string | undefined;
  placement: string;
  cancel: AbortController;
}

function hookedWrite(cursor: Cursor, write: PendingWrite): HookedWrite {
  const entry = cursor.ledger.get(write.cluster);
  const placement = entry ? placementOf(cursor, entry) : '';
  const placements = [...cursor.spec.placements, ...(cursor.run?.placements ?? [])];
  const plugin = placements.find(({ name }) => name === placement)?.plugin;
  return { write, cursor, plugin, placement, cancel: new AbortController() };
}

function callOf({ write: { cluster, rollback }, cursor, placement }: HookedWrite): HookCall {
  const { namespace, name } = cursor.spec;
  return { namespace, name, placement, rollback, cluster, result: rolloutResult(cursor, placement) };
}

/** Calls a plugin's Begin hook ahead of each write of a revision, and lets the target call its Mutate hook. */
export class WriteHooks {
  readonly #ports: ExtensionPorts;
  readonly #lookup: ExtensionLookup;
  readonly #mutations: MutationAccess;
  /** These are the writes that have called a hook. */
  readonly #running = new Set<HookedWrite>();
  /** Begin is called once for each assignment, however many steps and retries its write takes. */
  readonly #begun = new Map<string, Sequence>();

  constructor(ports: ExtensionPorts, lookup: ExtensionLookup, mutations: MutationAccess) {
    this.#ports = ports;
    this.#lookup = lookup;
    this.#mutations = mutations;
  }

  async around(
    cursor: Cursor,
    write: PendingWrite,
    hasTime: () => boolean,
    perform: (options: WriteOptions) => Promise<WriteOutcome>,
  ): Promise<WriteOutcome> {
    const hooked = hookedWrite(cursor, write);
    const { plugin } = hooked;
    const { signal } = hooked.cancel;
    const allowed = (): boolean => hasTime() && !signal.aborted;
    const mutate = (name: string, work: JsonObject): Promise<JsonObject> => this.#mutate(hooked, name, work);
    const options = { allowed, mutations: { ...this.#mutations.for(cursor, write), plugin, mutate } };
    try {
      if (plugin && write.revision !== null) {
        if (!allowed()) return { kind: 'stale' };
        await this.#begin(hooked, plugin);
      }
      const outcome = await perform(options);
      return signal.aborted && outcome.kind !== 'done' ? { kind: 'stale' } : outcome;
    } catch (error) {
      return signal.aborted ? { kind: 'stale' } : { kind: 'unavailable', reason: messageOf(error) };
    } finally {
      this.#running.delete(hooked);
    }
  }

  /** A cluster takes one write at a time, so the hook of a replaced assignment would delay a rollback. */
  cancelOutdated({ ledger }: Cursor): void {
    for (const { write, cancel } of this.#running) {
      const sequence = ledger.get(write.cluster)?.assignment?.sequence;
      if (!sequence || compareSequences(sequence, write.sequence) !== 0) cancel.abort();
    }
  }

  cancel(): void {
    for (const { cancel } of this.#running) cancel.abort();
  }

  async #begin(hooked: HookedWrite, name: string): Promise<void> {
    const { cluster, sequence, repair, rollback } = hooked.write;
    this.#running.add(hooked);
    const begun = this.#begun.get(cluster);
    // An assignment that is on the hub was begun by an earlier worker, perhaps for a rollback that has long ended.
    const onHub = hooked.cursor.ledger.get(cluster)?.assignment?.confirmed;
    if (!repair && (onHub || (begun && compareSequences(begun, sequence) === 0))) return;
    if (rollback) await this.#beginRollback(hooked, name);
    else await this.#lookup.withPlugin(name, undefined, (plugin) => plugin.begin(callOf(hooked), hooked.cancel.signal));
    this.#begun.set(cluster, sequence);
  }

  async #beginRollback(hooked: HookedWrite, name: string): Promise<void> {
    const { write, cursor, cancel } = hooked;
    const { clock, log } = this.#ports;
    try {
      await this.#lookup.withPlugin(name, cursor.run?.number, (plugin) =>
        withTimeout(clock, ROLLBACK_TIMEOUT_MS, cancel.signal, (signal) => plugin.begin(callOf(hooked), signal)),
      );
    } catch (error) {
      cancel.signal.throwIfAborted();
      if (!(error instanceof OutageError))
        log.warn('A rollback skips a hook', { cluster: write.cluster, error: messageOf(error) });
    }
  }

  /** A rollback asks only where it cannot do without the answer, so it waits as long as any other write. */
  #mutate(hooked: HookedWrite, name: string, work: JsonObject): Promise<JsonObject> {
    this.#running.add(hooked);
    return this.#lookup.withPlugin(name, undefined, (plugin) =>
      plugin.mutate(callOf(hooked), work, hooked.cancel.signal),
    );
  }
}
