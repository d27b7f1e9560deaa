import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { RequestListener, Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import {
  CreateTableCommand,
  DescribeTableCommand,
  DynamoDBClient,
  ListTablesCommand,
  PutItemCommand,
  paginateScan,
} from '@aws-sdk/client-dynamodb';
import dynalite from 'dynalite';
import { Level } from 'level';
import { clientConfig } from '../aws/client-config.ts';
import { TABLE_DEFINITION } from '../store/table-definition.ts';
import { makeStatePrivate } from './state-folder.ts';

const TABLE_NAME = 'rollwave';

export interface SandboxDynamo {
  client: DynamoDBClient;
  tableName: string;
  endpoint: string;
  close(): Promise<void>;
}

/** This client takes nothing from the user's AWS account. */
export function localClient(endpoint: string): DynamoDBClient {
  const credentials = { accessKeyId: 'sandbox', secretAccessKey: 'sandbox' };
  const target = clientConfig({ endpoint, region: 'us-east-1', credentials });
  return new DynamoDBClient({
    ...target,
    defaultsMode: 'standard',
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
  });
}

export async function createTable(client: DynamoDBClient, tableName: string): Promise<void> {
  const table = { TableName: tableName };
  await client.send(new CreateTableCommand({ ...table, ...TABLE_DEFINITION }));
  // The SDK's waiter pauses for whole seconds.
  while ((await client.send(new DescribeTableCommand(table))).Table?.TableStatus !== 'ACTIVE') await delay(2);
}

/** The system drops LevelDB's file lock when the process dies, so a kill leaves nothing to clear. */
async function lockFolder(stateDir: string): Promise<Level> {
  await makeStatePrivate(stateDir);
  const lock = new Level(join(stateDir, 'table-lock'));
  await lock.open().catch((error: Error & { cause?: { code?: string } }) => {
    if (error.cause?.code !== 'LEVEL_LOCKED') throw error;
    throw new Error(
      `The state folder ${stateDir} is in use by another Rollwave. Stop that one, or use another folder.`,
    );
  });
  return lock;
}

/** Dynalite writes an item and its index entry apart, and likewise a table and its status. A kill can fall between. */
async function dropHalfWritten(path: string): Promise<void> {
  const files = new Level<string, { TableStatus: string } | undefined>(path, { valueEncoding: 'json' });
  const created = (await files.get(`table~${TABLE_NAME}`))?.TableStatus === 'ACTIVE';
  await files.clear({ gte: 'index-', lt: 'index.' });
  if (!created) await files.del(`table~${TABLE_NAME}`);
  await files.close();
}

async function rebuildDueIndex(client: DynamoDBClient): Promise<void> {
  const table = { TableName: TABLE_NAME };
  for await (const page of paginateScan({ client }, { ...table, FilterExpression: 'attribute_exists(dueAt)' })) {
    for (const item of page.Items ?? []) await client.send(new PutItemCommand({ ...table, Item: item }));
  }
}

/** Dynalite checks no signature, and every user of the machine can reach loopback. Returns the only path it serves. */
function hideBehindSecretPath(server: Server): string {
  const path = `/${randomUUID()}`;
  const listeners = server.listeners('request') as RequestListener[];
  server.removeAllListeners('request').on('request', (request, response) => {
    if (request.url?.startsWith(path)) for (const listener of listeners) listener(request, response);
    else response.writeHead(403).end();
  });
  return path;
}

/** With `stateDir`, the table survives a kill, and no other process may use that folder. */
export async function startSandboxDynamo({ stateDir }: { stateDir?: string } = {}): Promise<SandboxDynamo> {
  const lock = stateDir === undefined ? undefined : await lockFolder(stateDir);
  const path = stateDir === undefined ? undefined : join(stateDir, 'table');
  if (path) await dropHalfWritten(path);

  const server = dynalite({ path, createTableMs: 0, deleteTableMs: 0, updateTableMs: 0 });
  const secretPath = hideBehindSecretPath(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}${secretPath}`;
  const client = localClient(endpoint);
  const { TableNames: existing } = await client.send(new ListTablesCommand());
  await (existing?.includes(TABLE_NAME) ? rebuildDueIndex(client) : createTable(client, TABLE_NAME));

  async function close(): Promise<void> {
    client.destroy();
    const closed = promisify(server.close).call(server);
    server.closeAllConnections();
    await closed;
    await lock?.close();
  }
  return { client, tableName: TABLE_NAME, endpoint, close };
}
