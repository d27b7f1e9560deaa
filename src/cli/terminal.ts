import { createLog, type Log } from '../ports/system.ts';
import { plainText } from '../report/text.ts';

export function terminalLog(): Log {
  return createLog((level, message, { rollout, commit, error }) => {
    const about = rollout ?? (commit === undefined ? undefined : String(commit).slice(0, 7));
    const columns = [new Date().toTimeString().slice(0, 8), about, error ? `${message}: ${error}` : message];
    const print = level === 'info' ? console.log : console.error;
    print(plainText(columns.filter((column) => column !== undefined).join('  ')));
  });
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
