import type { Extensions } from './extensions.ts';
import type { GitHub } from './github.ts';
import type { Hub } from './hub.ts';
import type { Notifier } from './notifier.ts';
import type { Store } from './store.ts';
import type { Clock, Dispatcher, Log } from './system.ts';
import type { Tuning } from './tuning.ts';

/** Everything a use case can ask for. Each takes a `Pick` of it. */
export interface Ports {
  store: Store;
  hub: Hub;
  github: GitHub;
  notifiers: readonly Notifier[];
  /** Left out when the operator has registered none. */
  extensions?: Extensions;
  dispatcher: Dispatcher;
  clock: Clock;
  log: Log;
  tuning: Tuning;
}
