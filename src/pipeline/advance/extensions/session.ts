import type { Cursor } from '../../../core/model/cursor.ts';
import type { Observation } from '../../../core/model/observation.ts';
import { ExtensionLookup, type ExtensionPorts } from './lookup.ts';
import { Progress } from './progress.ts';
import { Validations } from './validations.ts';
import { WriteHooks } from './write-hooks.ts';

/** All that one worker asks of plugins and metric gates. None of it is stored: the next worker asks again. */
export class ExtensionSession {
  readonly writes: WriteHooks;
  readonly validations: Validations;
  readonly progress: Progress;

  constructor(ports: ExtensionPorts, cursor: Cursor, onChange: () => void) {
    const lookup = new ExtensionLookup(ports);
    this.writes = new WriteHooks(ports, lookup);
    this.validations = new Validations(ports.clock, lookup, onChange);
    this.progress = new Progress(ports, lookup, cursor, onChange);
  }

  /** Calls are in flight. A poll that is merely to come is no reason to stay. */
  get busy(): boolean {
    return this.validations.busy || this.progress.busy;
  }

  /** Follows a decision. Returns when it next has something to ask. */
  sync(cursor: Cursor, observation: Observation): number {
    this.writes.cancelOutdated(cursor);
    return this.validations.sync(cursor, observation);
  }

  /** A call may take longer than a worker has for leaving. */
  cancel(): void {
    this.writes.cancel();
    this.validations.cancel();
  }
}
