import type { Connection, ConnectionOptions } from './connection.ts';
import { CliFailure } from './failure.ts';

export async function connect({ url, table }: ConnectionOptions): Promise<Connection> {
  if (table === undefined) return (await import('./api-connection.ts')).apiConnection(url);
  if (url !== undefined) throw new CliFailure('Give --url or --table, not both.', 2);
  return (await import('./table-connection.ts')).tableConnection(table);
}
