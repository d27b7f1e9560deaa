import type { AuditEvent } from '../core/model/event.ts';
import type { RolloutKey } from '../core/model/spec.ts';

/** A notifier gets each notice at least once. */
export interface Notifier {
  /** The notifier's position in the events is stored under this name, so the name must not change. */
  readonly name: string;
  send(notice: { rollout: RolloutKey; event: AuditEvent; url?: string }): Promise<void>;
}
