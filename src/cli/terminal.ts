import type { Log, LogFields } from '../ports/system.ts';
import { plainText } from '../report/text.ts';

export function terminalLog(): Log {
  const line = (message: string, { rollout, commit, error }: LogFields = {}): string => {
    const about = rollout ?? (commit === undefined ? undefined : String(commit).slice(0, 7));
    const columns = [new Date().toTimeString().slice(0, 8), about, error ? `${message}: ${error}` : message];
    return plainText(columns.filter((column) => column !== undefined).join('  '));
  };
  return {
    info: (message, fields) => console.log(line(message, fields)),
    warn: (message, fields) => console.error(line(message, fields)),
    error: (message, fields) => console.error(line(message, fields)),
  };
}

/** Resolves on the first Ctrl-C or SIGTERM. A second one ends the process in the usual way. */
export function interrupted(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      process.off('SIGINT', stop).off('SIGTERM', stop);
      resolve();
    };
    process.on('SIGINT', stop).on('SIGTERM', stop);
  });
}

export const hasColour = (): boolean => process.stdout.isTTY === true && process.stdout.hasColors();
