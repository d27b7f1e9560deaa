import { isJsonObject, type JsonObject } from '../../../core/base/json.ts';
import type { PendingWrite } from '../../../core/engine/index.ts';
import type { Cursor } from '../../../core/model/cursor.ts';
import { compareSequences, type Sequence } from '../../../core/model/sequence.ts';
import { type HookCall, OutageError, type Plugin } from '../../../ports/extensions.ts';
import type { RevisionWrite, WriteOutcome } from '../../../ports/hub.ts';
import { messageOf } from '../../../ports/system.ts';
import { withTimeout } from '../../../ports/timeout.ts';
import type { ExtensionLookup, ExtensionPorts } from './lookup.ts';
import { placementOf, rolloutResult } from './rollout-result.ts';

/** A rollback waits this long only once, because after a timeout it stops calling the plugin. */
const ROLLBACK_TIMEOUT_MS = 3_000;

export type WriteOptions = Pick<RevisionWrite, 'allowed' | 'mutate'>;
type Hook<T> = (plugin: Plugin, call: HookCall, signal: AbortSignal) => Promise<T>;

interface HookedWrite {
  write: PendingWrite;
  cursor: Cursor;
  plugin: string;
  placement: string;
  cancel: AbortController;
}

function hookedWrite(cursor: Cursor, write: PendingWrite): HookedWrite | undefined {
  const entry = cursor.ledger.get(write.cluster);
  if (!entry || write.revision === null) return undefined;
  const placement = placementOf(cursor, entry);
  const placements = [...cursor.spec.placements, ...(cursor.run?.placements ?? [])];
  const plugin = placements.find(({ name }) => name === placement)?.plugin;
  return plugin ? { write, cursor, plugin, placement, cancel: new AbortController() } : undefined;
}

/** Puts a plugin's Begin and Mutate hooks ahead of each write of a revision. */
export class WriteHooks {
  readonly #ports: ExtensionPorts;
  readonly #lookup: ExtensionLookup;
  readonly #running = new Set<HookedWrite>();
  /** Begin is called once for each assignment, however many steps and retries its write takes. */
  readonly #begun = new Map<string, Sequence>();

  constructor(ports: ExtensionPorts, lookup: ExtensionLookup) {
    this.#ports = ports;
    this.#lookup = lookup;
  }

  async around(
    cursor: Cursor,
    write: PendingWrite,
    hasTime: () => boolean,
    perform: (options: WriteOptions) => Promise<WriteOutcome>,
  ): Promise<WriteOutcome> {
    const hooked = hookedWrite(cursor, write);
    if (!hooked) return perform({ allowed: hasTime });
    const { signal } = hooked.cancel;
    const allowed = (): boolean => hasTime() && !signal.aborted;
    const mutate = async (work: JsonObject): Promise<JsonObject> => {
      const result = await this.#call(hooked, work, (plugin, call, signal) => plugin.mutate(call, work, signal));
      return write.rollback && !isJsonObject(result.spec) ? work : result;
    };
    if (!allowed()) return { kind: 'stale' };
    this.#running.add(hooked);
    const outcome = await this.#begin(hooked)
      .then(() => perform({ allowed, mutate }))
      // The hub may be refusing what the plugin added, and no plugin may block a rollback.
      .then((first) => (write.rollback && first.kind === 'refused' ? perform({ allowed }) : first))
      .catch((error: unknown): WriteOutcome => ({ kind: 'unavailable', reason: messageOf(error) }));
    this.#running.delete(hooked);
    return signal.aborted && outcome.kind === 'unavailable' ? { kind: 'stale' } : outcome;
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

  async #begin(hooked: HookedWrite): Promise<void> {
    const { cluster, sequence, repair } = hooked.write;
    const begun = this.#begun.get(cluster);
    if (!repair && begun && compareSequences(begun, sequence) === 0) return;
    await this.#call(hooked, undefined, (plugin, call, signal) => plugin.begin(call, signal));
    this.#begun.set(cluster, sequence);
  }

  async #call<T>(
    { write, cursor, plugin: name, placement, cancel }: HookedWrite,
    fallback: T,
    hook: Hook<T>,
  ): Promise<T> {
    const { cluster, rollback } = write;
    const { clock, log } = this.#ports;
    const { namespace, name: rollout } = cursor.spec;
    const call = { namespace, name: rollout, placement, rollback, cluster, result: rolloutResult(cursor, placement) };
    if (!rollback) return this.#lookup.withPlugin(name, undefined, (plugin) => hook(plugin, call, cancel.signal));
    try {
      return await this.#lookup.withPlugin(name, cursor.run?.number, (plugin) =>
        withTimeout(clock, ROLLBACK_TIMEOUT_MS, cancel.signal, (signal) => hook(plugin, call, signal)),
      );
    } catch (error) {
      cancel.signal.throwIfAborted();
      if (!(error instanceof OutageError)) log.warn('A rollback skips a hook', { cluster, error: messageOf(error) });
      return fallback;
    }
  }
}
