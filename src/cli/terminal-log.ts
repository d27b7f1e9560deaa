import type { Log, LogFields } from '../ports/system.ts';
import { plainText } from '../report/text.ts';

/** One plain line for each entry: the time, the rollout, and what happened. */
export function terminalLog(): Log {
  const line = (message: string, { rollout, commit, error }: LogFields = {}): string => {
    const subject = rollout ?? (commit === undefined ? undefined : String(commit).slice(0, 7));
    const parts = [new Date().toTimeString().slice(0, 8), subject, error ? `${message}: ${error}` : message];
    return plainText(parts.filter((part) => part !== undefined).join('  '));
  };
  return {
    info: (message, fields) => console.log(line(message, fields)),
    warn: (message, fields) => console.error(line(message, fields)),
    error: (message, fields) => console.error(line(message, fields)),
  };
}
