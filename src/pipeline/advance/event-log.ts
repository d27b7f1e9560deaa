import type { AuditEvent } from '../../core/model/event.ts';
import type { Log, LogFields } from '../../ports/system.ts';

/** A log whose every line names the rollout. */
export function logFor(log: Log, rollout: string): Log {
  const at =
    (level: keyof Log) =>
    (message: string, fields?: LogFields): void =>
      log[level](message, { rollout, ...fields });
  return { info: at('info'), warn: at('warn'), error: at('error') };
}

/** The cursor keeps only the latest events, so the log is the audit trail's archive. */
export function logEvent(log: Log, { type, message, run, change, durationMs, command }: AuditEvent): void {
  log[type === 'failed' ? 'warn' : 'info'](message, {
    event: type,
    run,
    commit: change?.commit,
    durationMs,
    ...(command && {
      action: command.action,
      actor: command.actor.login,
      via: command.actor.via,
      accepted: command.accepted,
    }),
  });
}
