import type { Cursor } from '../../../core/model/cursor.ts';
import type { Observation } from '../../../core/model/observation.ts';
import { ExtensionLookup, type ExtensionPorts } from './lookup.ts';
import { Progress } from './progress.ts';
import { Validations } from './validations.ts';
import { WriteHooks } from './write-hooks.ts';

/** Holds one worker's calls to plugins and metric gates. Nothing is stored, so the next worker asks again. */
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

  /** Only calls in flight count. A later poll is no reason for the worker to stay. */
  get busy(): boolean {
    return this.validations.busy || this.progress.busy;
  }

  /** Acts on a decision, and returns when the next poll is due. */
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
