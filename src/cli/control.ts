import pLimit from 'p-limit';
import { LIMITS } from '../core/base/limits.ts';
import { someNames } from '../core/base/prose.ts';
import type { Action } from '../core/model/command.ts';
import type { AuditEvent } from '../core/model/event.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { RolloutView } from '../core/view/types.ts';
import { missingArgument } from '../pipeline/commands/parse.ts';
import { unclearWord, type Wording } from '../pipeline/commands/unclear-words.ts';
import { messageOf } from '../ports/system.ts';
import { systemClock as clock } from '../ports/system-clock.ts';
import { plainText } from '../report/text.ts';
import { howToApprove } from './acting.ts';
import { type ConnectionOptions, chooseRollout, connect } from './connect.ts';
import { type Connection, Unavailable } from './connection.ts';
import { CliFailure } from './failure.ts';

export interface ControlOptions extends ConnectionOptions {
  run?: number;
  all?: boolean;
  allUpgrades?: boolean;
  timeout: number;
}

interface PendingCommand {
  rollout: RolloutKey;
  run?: number;
  argument?: string;
  /** The rollout could not be read, so the command cannot be sent. */
  readError?: unknown;
}

const CONCURRENCY = 8;
const FIRST_POLL_MS = 50;
const SLOWEST_POLL_MS = 2_000;
const ADOPTION_POLL_MS = 1_000;

/** Ties the command to what the person can see now, so that it cannot move a run or a gate that comes later. */
function tieToRun(action: Action, view: RolloutView, argument: string | undefined): Omit<PendingCommand, 'rollout'> {
  if (action === 'expedite') return { run: (view.queued ?? view.run)?.number, argument };
  const [only, another] = action === 'approve' ? view.gates.filter(({ id }) => !argument || id === argument) : [];
  return only && !another ? { run: only.run, argument: only.id } : { run: view.run?.number, argument };
}

/** A summary does not say which gate waits, so each waiting rollout is read. A failed read stops no other rollout. */
async function upgradeApprovals(connection: Connection): Promise<PendingCommand[]> {
  const waiting = (await connection.list()).rollouts.filter(({ awaitingApproval }) => awaitingApproval);
  const commands = await pLimit(CONCURRENCY).map(waiting, async ({ rollout }): Promise<PendingCommand[]> => {
    try {
      const { gates } = await connection.view(rollout);
      return gates.filter(({ kind }) => kind === 'upgrade').map(({ run, id }) => ({ rollout, run, argument: id }));
    } catch (readError) {
      return [{ rollout, readError }];
    }
  });
  return commands.flat();
}

function refuseUnclear(wording: Wording): void {
  const unclear = unclearWord(wording);
  if (!unclear) return;
  const { word, doubt, meant } = unclear;
  const which = meant.length > 0 ? `Did you mean ${someNames(meant)}? Give one NAMESPACE/NAME first.` : 'See --help.';
  const reason = 'If it is a reason, write several words in quotes.';
  throw new CliFailure(plainText(`Nothing was sent, because "${word}" ${doubt}. ${which} ${reason}`), 2);
}

async function commandsFor(
  connection: Connection,
  action: Action,
  words: string[],
  options: ControlOptions,
): Promise<PendingCommand[]> {
  if (options.allUpgrades) {
    if (words.length === 0 && options.run === undefined) return upgradeApprovals(connection);
    throw new CliFailure('--all-upgrades takes no rollout, group or --run.', 2);
  }
  const name = words[0]?.includes('/') && !/\s/.test(words[0]) ? words[0] : undefined;
  const rest = name ? words.slice(1) : words;
  const argument = rest.join(' ').trim() || undefined;
  const missing = missingArgument(action, argument);
  if (missing) throw new CliFailure(`${action} needs ${missing}.`, 2);
  if (argument && argument.length > LIMITS.reasonChars) {
    throw new CliFailure(`Keep the reason to ${LIMITS.reasonChars} characters.`, 2);
  }
  if (!options.all) {
    const rollout = await chooseRollout(connection, name);
    const all = rest.length > 0 ? (await connection.list()).rollouts.map((each) => each.rollout) : [];
    refuseUnclear({ action, words: rest, scope: name ? 'named' : 'implied', targets: [rollout], rollouts: all });
    const tied = tieToRun(action, await connection.view(rollout), argument);
    return [{ rollout, argument: tied.argument, run: options.run ?? tied.run }];
  }
  if (name || options.run !== undefined) throw new CliFailure('--all takes neither a rollout nor --run.', 2);
  const { rollouts } = await connection.list();
  const names = rollouts.map(({ rollout }) => rollout);
  refuseUnclear({ action, words: rest, scope: 'all', targets: names, rollouts: names });
  return rollouts
    .filter(({ withdrawn, paused }) => !withdrawn && paused === (action === 'resume'))
    .map(({ rollout, run }) => ({ rollout, run: run?.number, argument }));
}

/** The engine answers in the audit trail. A failed poll is tried again, because the command is already stored. */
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
    if (clock.now() >= deadline) return undefined;
    await clock.sleep(Math.min(wait, deadline - clock.now()));
  }
}

/** Sends a command to one rollout or to all, and prints each answer. Fails unless every one was accepted. */
export async function control(action: Action, words: string[], options: ControlOptions): Promise<void> {
  const connection = await connect(options);
  const commands = await commandsFor(connection, action, words, options);
  if (commands.length === 0) {
    if (options.allUpgrades) return console.log('No rollout is waiting for the approval of an upgrade.');
    return console.log(`There is no rollout to ${action}.`);
  }
  const limit = pLimit(CONCURRENCY);
  // A pause or resume through the table must apply to whichever run is current when it is read, even if none is.
  const untied = options.table !== undefined && action !== 'abort' && options.run === undefined;

  async function sendAndWait({ rollout, run, argument, readError }: PendingCommand): Promise<string> {
    if (readError) throw readError;
    if (run === undefined && !untied) throw new Error('It has no run yet. Try again in a moment.');
    const id = await limit(() => connection.send(rollout, { action, run: untied ? undefined : run, argument }));
    if (options.timeout === 0) return `Sent ${action}. "rollwave history ${rollout}" will show the answer.`;
    const deadline = clock.now() + options.timeout * 1_000;
    const event = await answerTo(id, () => limit(() => connection.view(rollout)), deadline);
    if (!event) {
      throw new Error(
        `No answer in ${options.timeout} s. The command still stands: see "rollwave history ${rollout}".`,
      );
    }
    if (event.command?.accepted) return event.message;
    const hint = howToApprove(event);
    throw new Error(`Refused. ${event.message}${hint ? ` ${hint}` : ''}`);
  }

  if (options.table !== undefined) console.error('Rollwave reads commands from the table within a minute.');
  let failures = 0;
  await Promise.all(
    commands.map(async (command) => {
      try {
        console.log(plainText(`${command.rollout}: ${await sendAndWait(command)}`));
      } catch (error) {
        failures++;
        console.error(plainText(`${command.rollout}: ${messageOf(error)}`));
      }
    }),
  );
  if (failures > 0)
    throw new CliFailure(commands.length > 1 ? `${failures} of ${commands.length} did not ${action}.` : '');
}

/** Approves the adoption, then waits until the old set can be deleted. If it is run again, it only waits. */
export async function adopt(name: string | undefined, options: ControlOptions): Promise<void> {
  const connection = await connect(options);
  const rollout = await chooseRollout(connection, name);
  const [namespace, set] = rollout.split('/');
  const limit = clock.now() + options.timeout * 1_000;
  const { kind, adoption, gates, run } = await connection.view(rollout);
  if (kind === 'ClusterUpgradeGroup')
    throw new CliFailure(`${rollout} is a ClusterClass upgrade, with no set to adopt. Use "rollwave approve".`);
  if (gates.some((gate) => gate.kind === 'adoption')) await control('approve', [rollout, 'adoption'], options);
  else if (!adoption) {
    const hold = run?.phase === 'pending' ? run.holds[0] : undefined;
    throw new CliFailure(
      plainText(hold?.reason ?? `${rollout} is not waiting to adopt a live ManifestWorkReplicaSet.`),
    );
  }
  console.log('Waiting for every cluster to answer. Keep the old set until then.');
  while ((await connection.view(rollout)).adoption !== 'answered') {
    if (clock.now() >= limit) {
      throw new CliFailure(
        `A cluster has not answered, or the old set has changed, so keep the old set. "rollwave status ${rollout}" says which.`,
      );
    }
    await clock.sleep(ADOPTION_POLL_MS);
  }
  console.log('Every cluster has answered. The old set is safe to delete, and changes are held until it is gone:');
  console.log(`  kubectl delete manifestworkreplicaset --namespace ${namespace} ${set}`);
}
