import type { Cursor } from '../../../core/model/cursor.ts';
import type { HookCall } from '../../../ports/extensions.ts';
import { messageOf } from '../../../ports/system.ts';
import { withTimeout } from '../../../ports/timeout.ts';
import type { ExtensionLookup, ExtensionPorts } from './lookup.ts';
import { rolloutResult } from './rollout-result.ts';

interface Notice {
  plugin: string;
  run: number;
  call: HookCall;
  fingerprint: string;
}

function noticesOf(cursor: Cursor): Notice[] {
  const { run, spec } = cursor;
  if (!run || run.kind === 'withdrawal' || run.groups.length === 0) return [];
  return spec.placements.flatMap(({ name: placement, plugin }) => {
    if (!plugin) return [];
    const result = rolloutResult(cursor, placement);
    const call = { namespace: spec.namespace, name: spec.name, placement, rollback: run.kind === 'rollback', result };
    return [{ plugin, run: run.number, call, fingerprint: JSON.stringify([run.number, result]) }];
  });
}

/** Tells each placement's plugin how the run stands, in the background. A newer state replaces an unsent one. */
export class Progress {
  readonly #ports: ExtensionPorts;
  readonly #lookup: ExtensionLookup;
  readonly #onIdle: () => void;
  readonly #cancel = new AbortController();
  readonly #sent = new Map<string, string>();
  readonly #unsent = new Map<string, Notice>();
  #sending: Promise<void> | undefined;

  /** The state in `from` counts as sent, or every new worker would repeat it. */
  constructor(ports: ExtensionPorts, lookup: ExtensionLookup, from: Cursor, onIdle: () => void) {
    this.#ports = ports;
    this.#lookup = lookup;
    this.#onIdle = onIdle;
    for (const { call, fingerprint } of noticesOf(from)) this.#sent.set(call.placement, fingerprint);
  }

  get busy(): boolean {
    return this.#sending !== undefined;
  }

  show(cursor: Cursor): void {
    for (const notice of noticesOf(cursor)) {
      const { placement } = notice.call;
      if (this.#sent.get(placement) === notice.fingerprint) continue;
      this.#sent.set(placement, notice.fingerprint);
      this.#unsent.set(placement, notice);
    }
    if (this.#unsent.size > 0) this.#sending ??= this.#send();
  }

  async finish(ms: number): Promise<void> {
    const sending = this.#sending;
    if (sending && ms > 0) await withTimeout(this.#ports.clock, ms, this.#cancel.signal, () => sending).catch(() => {});
    this.#unsent.clear();
    this.#cancel.abort();
  }

  async #send(): Promise<void> {
    // A Map's iterator also visits what is added on the way.
    for (const [placement, { plugin: name, run, call }] of this.#unsent) {
      this.#unsent.delete(placement);
      await this.#lookup
        .withPlugin(name, call.rollback ? run : undefined, (plugin) => plugin.progress(call, this.#cancel.signal))
        .catch((error: unknown) =>
          this.#ports.log.warn('Could not tell a plugin of progress', { error: messageOf(error) }),
        );
    }
    this.#sending = undefined;
    this.#onIdle();
  }
}
