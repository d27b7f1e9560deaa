import type { Cursor } from '../model/cursor.ts';
import { admit } from './admit/start.ts';
import { conclude, type Decision } from './conclude.ts';
import { Draft } from './draft.ts';
import type { Input } from './input.ts';
import { intake } from './intake/desired.ts';
import { noteFailing } from './judge/failing.ts';
import { observeHub } from './observe/hub.ts';
import { observeFleet } from './observe/membership.ts';
import { advanceRun } from './runs/advance.ts';
import { takeFromQueue } from './runs/queue.ts';

/**
 * Works out the next cursor from the last one and one look at the world. It writes nothing: it records assignments,
 * and `pendingWrites` then says what the hub lacks. Each stage takes what the one before it returned, and changes a
 * run's phase only as `runs/transitions.ts` allows.
 */
export function decide(before: Cursor, input: Input): Decision {
  const draft = new Draft(before, input);

  // People's commands come first, and then what Git asks for. A new revision or a removal queues a run.
  const asked = intake(draft);

  // If the hub can be trusted, each cluster's entry learns whether its write has landed, and how healthy it is.
  const hub = observeHub(draft, asked);

  // The queued run replaces the current one, unless it has to wait for a rollback, an adoption or its turn.
  const current = takeFromQueue(draft, hub);
  if (!current.trusted) return conclude(draft, current);

  // Clusters join and leave as the Placements say. Those that are pinned, or that the run does not change, are noted.
  const fleet = observeFleet(draft, current);

  // A pending run fixes its waves. In a running one, a cluster passes once it has been healthy for its soak, and a wave
  // once its clusters have. Too many failures breach a wave and stop the run. After the last wave the run finishes.
  const progress = advanceRun(draft, fleet);

  // The clusters whose turn it is, and those that lack the stable revision, start unless something holds them,
  // such as a gate, a window, a pause or a dependency.
  const admitted = admit(draft, progress);

  // Clusters that stay unhealthy are marked as failing, also long after their run. That changes no assignment.
  noteFailing(draft, admitted.view);

  // The holds and their gates are recorded, and the caller learns when to save and when to decide again.
  return conclude(draft, admitted);
}
