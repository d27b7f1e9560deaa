import type { AuditEvent } from '../core/model/event.ts';
import type { RolloutKey } from '../core/model/spec.ts';

/** A place that the operator wants told. Delivery is at least once. */
export interface Notifier {
  /** Stable across restarts: how far it has been told is stored under this. */
  readonly name: string;
  /** Throws `ServiceError`. */
  send(notice: { rollout: RolloutKey; event: AuditEvent; url?: string }): Promise<void>;
}
