import type { RolloutKey } from '../core/model/spec.ts';
import { isRolloutName } from '../pipeline/commands/parse.ts';
import { type ActingOptions, personOf, signInAs } from './acting.ts';
import { apiConnection, type Connection } from './connection.ts';
import { CliFailure } from './failure.ts';

export interface ConnectionOptions extends ActingOptions {
  url?: string;
  table?: string;
}

export async function connect(options: ConnectionOptions): Promise<Connection> {
  const { url, table } = options;
  const person = personOf(options);
  if (table === undefined) return apiConnection(url, person && (await signInAs(url, person)));
  if (person) throw new CliFailure('--as works only with "rollwave dev", and not with --table.', 2);
  if (url !== undefined) throw new CliFailure('Give --url or --table, not both.', 2);
  return (await import('./table-connection.ts')).tableConnection(table);
}

export async function chooseRollout(connection: Connection, name: string | undefined): Promise<RolloutKey> {
  if (name !== undefined) {
    if (isRolloutName(name)) return name;
    throw new CliFailure(`${JSON.stringify(name)} is not a rollout. Write NAMESPACE/NAME, as in apps/storefront.`, 2);
  }
  const names = (await connection.list()).rollouts.filter((it) => !it.withdrawn).map((it) => it.rollout);
  const [only, another] = names;
  if (only === undefined) throw new CliFailure('There are no rollouts yet.');
  if (another === undefined) return only;
  const some = names.slice(0, 10).join(', ') + (names.length > 10 ? ', …' : '');
  throw new CliFailure(`There are ${names.length} rollouts, so name one: ${some}`, 2);
}
