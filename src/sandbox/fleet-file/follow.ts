import { stat } from 'node:fs/promises';
import { plural } from '../../core/base/prose.ts';
import { type Log, messageOf } from '../../ports/system.ts';
import { systemClock } from '../../ports/system-clock.ts';
import type { Fleet } from '../fleet.ts';
import { readFleet } from './read.ts';

const POLL_MS = 200;

/** Looking at the path, and not watching the file, also sees a save by rename and a link that is pointed elsewhere. */
async function versionOf(file: string): Promise<string> {
  const found = await stat(file).catch(() => undefined);
  if (!found) return 'missing';
  // A pipe can be read only once.
  return found.isFile() ? `${found.ino} ${found.size} ${found.mtimeMs} ${found.ctimeMs}` : 'no file';
}

function summaryOf({ managed }: Fleet): string {
  const [offline, failing] = [managed.filter((it) => it.offline), managed.filter((it) => it.fail)];
  return `${plural(managed.length, 'cluster')}, ${offline.length} offline, ${failing.length} set to fail`;
}

export class FleetFile {
  readonly #file: string;
  readonly #log: Log;
  readonly #noted = new Set<string>();
  #read = '';

  constructor(file: string, log: Log) {
    this.#file = file;
    this.#log = log;
  }

  async read(): Promise<Fleet> {
    this.#read = await versionOf(this.#file);
    return readFleet(this.#file, (note) => {
      const finding = note.replace(/:\d+: /, '');
      if (!this.#noted.has(finding)) this.#log.warn(note);
      this.#noted.add(finding);
    });
  }

  /** Hands over the fleet after each edit since `read`, until the signal. A broken edit is only reported. */
  async follow(use: (fleet: Fleet) => void, signal: AbortSignal): Promise<void> {
    for (let earlier = this.#read; !signal.aborted; await systemClock.sleep(POLL_MS, signal)) {
      const version = await versionOf(this.#file);
      // Half of a file can be valid and lack clusters, so the file must stay the same from one look to the next.
      if (version !== this.#read && version === earlier) await this.#take(use);
      earlier = version;
    }
  }

  async #take(use: (fleet: Fleet) => void): Promise<void> {
    const fleet = await this.read().catch((error: unknown) => {
      for (const line of messageOf(error).split('\n')) this.#log.error(line);
      this.#log.error('The fleet stays as it was.');
    });
    if (!fleet || (await versionOf(this.#file)) !== this.#read) return;
    use(fleet);
    this.#log.info(`Read ${this.#file} again: ${summaryOf(fleet)}.`);
  }
}
