import { type AuditOutbox, EMPTY_OUTBOX, withNewBatches } from '../../core/audit/records.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { Ports } from '../../ports/index.ts';
import { messageOf } from '../../ports/system.ts';

/**
 * Writes a rollout's audit trail beside the worker's loop. A batch is saved with the cursor before it is written, so a
 * crash loses no record, and the trail tells of nothing that a crash takes back.
 */
export class AuditWriter {
  readonly #ports: Pick<Ports, 'store' | 'clock' | 'log'>;
  #outbox: AuditOutbox;
  #cursor: Cursor;
  /** The batches up to this count are saved, and may be written. */
  #saved: number;
  #writing: Promise<void> | undefined;
  /** The stored outbox is out of date. */
  needsSave: boolean;

  constructor(ports: Pick<Ports, 'store' | 'clock' | 'log'>, cursor: Cursor, outbox = EMPTY_OUTBOX) {
    this.#ports = ports;
    this.#cursor = cursor;
    this.#outbox = outbox;
    this.#saved = outbox.count;
    this.needsSave = outbox.lastEvent < cursor.counters.event;
  }

  get isBehind(): boolean {
    return this.#outbox.unwritten.length > 0;
  }

  /** Gives the outbox to be saved with this cursor. */
  outboxFor(cursor: Cursor): AuditOutbox {
    this.#outbox = withNewBatches(this.#outbox, this.#cursor, cursor, this.#ports.clock.now());
    this.#cursor = cursor;
    this.needsSave = false;
    return this.#outbox;
  }

  onSaved(): void {
    this.#saved = this.#outbox.count;
    void this.flush();
  }

  /** It never throws. What could not be written stays in the outbox. */
  flush(): Promise<void> {
    this.#writing ??= this.#writeSaved()
      .catch((error: unknown) => this.#ports.log.error('Could not write the audit trail', { error: messageOf(error) }))
      .finally(() => {
        this.#writing = undefined;
      });
    return this.#writing;
  }

  async #writeSaved(): Promise<void> {
    for (;;) {
      const { count, unwritten } = this.#outbox;
      const [batch] = unwritten;
      if (!batch || count - unwritten.length >= this.#saved) return;
      await this.#ports.store.writeAudit(batch);
      this.#outbox = { ...this.#outbox, unwritten: this.#outbox.unwritten.slice(1) };
      this.needsSave = true;
    }
  }
}
