import type { Command } from 'commander';
import type { Action } from '../core/model/command.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { RolloutView } from '../core/view/types.ts';
import { isRolloutName } from '../pipeline/commands/parse.ts';
import type { RolloutList } from '../web/read-rollouts.ts';
import { CliFailure } from './failure.ts';

export const DEV_URL = 'http://127.0.0.1:8787';

/** A running Rollwave, reached through its API or straight through its table. */
export interface Connection {
  list(): Promise<RolloutList>;
  view(rollout: RolloutKey): Promise<RolloutView>;
  /** Returns the id under which the engine answers. */
  send(rollout: RolloutKey, command: { action: Action; run?: number; argument?: string }): Promise<string>;
}

export interface ConnectionOptions {
  url?: string;
  table?: string;
}

/** It may work later as it is, so a command that polls carries on. */
export class Unavailable extends CliFailure {}

export function withUrl(command: Command): Command {
  return command.option('--url <url>', `Rollwave's address (default: ROLLWAVE_URL, else ${DEV_URL})`);
}

export function withTable(command: Command): Command {
  return command.option('--table <name>', 'use this DynamoDB table with AWS credentials, for when GitHub is down');
}

function checkName(name: string): RolloutKey {
  if (isRolloutName(name)) return name;
  throw new CliFailure(`${JSON.stringify(name)} is not a rollout. Write NAMESPACE/NAME, as in apps/storefront.`, 2);
}

/** The named rollout, or the only one. */
export async function chooseRollout(connection: Connection, name: string | undefined): Promise<RolloutKey> {
  if (name !== undefined) return checkName(name);
  const names = (await connection.list()).rollouts.filter((it) => !it.withdrawn).map((it) => it.rollout);
  const [only, another] = names;
  if (only === undefined) throw new CliFailure('There are no rollouts yet.');
  if (another === undefined) return only;
  const some = names.slice(0, 10).join(', ') + (names.length > 10 ? ', …' : '');
  throw new CliFailure(`There are ${names.length} rollouts, so name one: ${some}`, 2);
}
