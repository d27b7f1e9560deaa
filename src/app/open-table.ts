import { randomUUID } from 'node:crypto';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { type AwsTarget, clientConfig } from '../aws/client-config.ts';
import type { Store } from '../ports/store.ts';
import { systemClock } from '../ports/system-clock.ts';
import { dynamoTable } from '../store/dynamo-table.ts';
import { createStore } from '../store/store.ts';

/** Whatever `target` leaves out comes from the AWS SDK's usual sources. */
export function openTable({ tableName, ...target }: { tableName: string } & AwsTarget): Store {
  const client = new DynamoDBClient(clientConfig(target));
  return createStore({ table: dynamoTable({ client, tableName }), clock: systemClock, newId: randomUUID });
}
