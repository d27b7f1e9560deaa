import pLimit from 'p-limit';
import { LIMITS } from '../core/base/limits.ts';
import type { Action } from '../core/model/command.ts';
import type { AuditEvent } from '../core/model/event.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { RolloutView } from '../core/view/types.ts';
import { missingArgument } from '../pipeline/commands/parse.ts';
import { messageOf } from '../ports/system.ts';
import { systemClock } from '../ports/system-clock.ts';
import { plainText } from '../report/text.ts';
import { connect } from './connect.ts';
import { type Connection, type ConnectionOptions, chooseRollout, Unavailable } from './connection.ts';
import { CliFailure } from './failure.ts';

export interface ControlOptions extends ConnectionOptions {
  run?: number;
  all?: boolean;
  allUpgrades?: boolean;
  /** Seconds. */
  timeout: number;
}

interface Order {
  rollout: RolloutKey;
  run: number | undefined;
  argument: string | undefined;
  /** Why it cannot be sent. */
  obstacle?: unknown;
}

const CONCURRENCY = 8;
const FIRST_POLL_MS = 50;
const SLOWEST_POLL_MS = 2_000;

/** Ties the command to what the person can see now, so that it cannot move a run or a gate that comes later. */
function aim(action: Action, view: RolloutView, argument: string | undefined): Omit<Order, 'rollout'> {
  if (action === 'expedite') return { run: (view.queued ?? view.run)?.number, argument };
  const [only, another] = action === 'approve' ? view.gates.filter(({ id }) => !argument || id === argument) : [];
  return only && !another ? { run: only.run, argument: only.id } : { run: view.run?.number, argument };
}

/** A summary does not say which gate waits, so each waiting rollout is read. One that cannot be read stops no other. */
async function upgradeOrders(connection: Connection): Promise<Order[]> {
  const waiting = (await connection.list()).rollouts.filter(({ awaitingApproval }) => awaitingApproval);
  const orders = await pLimit(CONCURRENCY).map(waiting, async ({ rollout }): Promise<Order[]> => {
    try {
      const { gates } = await connection.view(rollout);
      return gates.filter(({ kind }) => kind === 'upgrade').map(({ run, id }) => ({ rollout, run, argument: id }));
    } catch (obstacle) {
      return [{ rollout, run: undefined, argument: undefined, obstacle }];
    }
  });
  return orders.flat();
}

async function ordersFor(
  connection: Connection,
  action: Action,
  words: string[],
  options: ControlOptions,
): Promise<Order[]> {
  if (options.allUpgrades) {
    if (words.length === 0 && options.run === undefined) return upgradeOrders(connection);
    throw new CliFailure('--all-upgrades takes no rollout, group or --run.', 2);
  }
  const name = words[0]?.includes('/') && !/\s/.test(words[0]) ? words[0] : undefined;
  const argument =
    words
      .slice(name ? 1 : 0)
      .join(' ')
      .trim() || undefined;
  const missing = missingArgument(action, argument);
  if (missing) throw new CliFailure(`${action} needs ${missing}.`, 2);
  if (argument && argument.length > LIMITS.reasonChars) {
    throw new CliFailure(`Keep the reason to ${LIMITS.reasonChars} characters.`, 2);
  }
  if (!options.all) {
    const rollout = await chooseRollout(connection, name);
    const aimed = aim(action, await connection.view(rollout), argument);
    return [{ rollout, argument: aimed.argument, run: options.run ?? aimed.run }];
  }
  if (name || options.run !== undefined) throw new CliFailure('--all takes neither a rollout nor --run.', 2);
  const { rollouts } = await connection.list();
  return rollouts
    .filter(({ withdrawn, paused }) => !withdrawn && paused === (action === 'resume'))
    .map(({ rollout, run }) => ({ rollout, run: run?.number, argument }));
}

/** The engine answers in the audit trail. A look that fails is only a look: the command is already stored. */
async function answerTo(
  id: string,
  view: () => Promise<RolloutView>,
  deadline: number,
): Promise<AuditEvent | undefined> {
  for (let wait = FIRST_POLL_MS; ; wait = Math.min(wait * 2, SLOWEST_POLL_MS)) {
    try {
      const event = (await view()).events.find(({ command }) => command?.id === id);
      if (event) return event;
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
    }
    if (systemClock.now() >= deadline) return undefined;
    await systemClock.sleep(Math.min(wait, deadline - systemClock.now()));
  }
}

/** Sends a command to one rollout or to all, and prints each answer. Fails unless every one was accepted. */
export async function control(action: Action, words: string[], options: ControlOptions): Promise<void> {
  const connection = await connect(options);
  const orders = await ordersFor(connection, action, words, options);
  if (orders.length === 0) {
    return console.log(
      options.allUpgrades
        ? 'No rollout is waiting for the approval of an upgrade.'
        : `There is no rollout to ${action}.`,
    );
  }
  const limit = pLimit(CONCURRENCY);
  // A stop through the table must hold whichever run is current when it is read, or before there is one.
  const untied = options.table !== undefined && action !== 'abort' && options.run === undefined;

  async function carryOut({ rollout, run, argument, obstacle }: Order): Promise<string> {
    if (obstacle) throw obstacle;
    if (run === undefined && !untied) throw new Error('It has no run yet. Try again in a moment.');
    const id = await limit(() => connection.send(rollout, { action, run: untied ? undefined : run, argument }));
    if (options.timeout === 0) return `Sent ${action}. "rollwave history ${rollout}" will show the answer.`;
    const deadline = systemClock.now() + options.timeout * 1_000;
    const event = await answerTo(id, () => limit(() => connection.view(rollout)), deadline);
    if (!event) {
      throw new Error(
        `No answer in ${options.timeout} s. The command still stands: see "rollwave history ${rollout}".`,
      );
    }
    if (!event.command?.accepted) throw new Error(`Refused. ${event.message}`);
    return event.message;
  }

  if (options.table !== undefined) console.error('Rollwave reads commands from the table within a minute.');
  let failures = 0;
  await Promise.all(
    orders.map(async (order) => {
      try {
        console.log(plainText(`${order.rollout}: ${await carryOut(order)}`));
      } catch (error) {
        failures++;
        console.error(plainText(`${order.rollout}: ${messageOf(error)}`));
      }
    }),
  );
  if (failures > 0) throw new CliFailure(orders.length > 1 ? `${failures} of ${orders.length} did not ${action}.` : '');
}
