import {
  type AttributeValue,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type QueryCommandInput,
} from '@aws-sdk/client-dynamodb';
import * as z from 'zod/mini';
import { messageOf, ServiceError } from '../ports/system.ts';
import {
  checkSize,
  type DueEntry,
  damaged,
  FORMAT,
  type Item,
  type Key,
  type KeyRange,
  newerFormat,
  type Table,
} from './table.ts';
import { DUE_INDEX } from './table-definition.ts';

type Attributes = Record<string, AttributeValue>;
type Condition = { ConditionExpression: string; ExpressionAttributeValues: Attributes };

const QUEUE = { S: 'due' };
const FIXES: Readonly<Record<string, string>> = {
  ResourceNotFoundException: 'Check the table name and the region.',
  AccessDeniedException: "Check this role's permissions on the table.",
  UnrecognizedClientException: 'Check the AWS credentials.',
  ValidationException: 'Check that this is a table made for Rollwave.',
};

const dueSchema = z.object({ pk: z.string(), sk: z.string(), dueAt: z.number(), holder: z.optional(z.string()) });
const itemSchema = z.extend(dueSchema, {
  format: z.int().check(z.positive()),
  writer: z.string(),
  data: z.optional(z.string()),
  bytes: z.optional(z.instanceof(Uint8Array)),
  dueAt: z.optional(z.number()),
});

function decode<T>(schema: z.ZodMiniType<T>, attributes: Attributes): T {
  const entries = Object.entries(attributes).map(([name, { S, N, B }]) => [
    name,
    N === undefined ? (S ?? B) : Number(N),
  ]);
  const result = schema.safeParse(Object.fromEntries(entries));
  if (result.success) return result.data;
  const key = { pk: attributes.pk?.S ?? '', sk: attributes.sk?.S ?? '' };
  throw Number(attributes.format?.N) > FORMAT ? newerFormat(key) : damaged(key, 'is not a Rollwave item', result.error);
}

function encodeKey({ pk, sk }: Key): Attributes {
  return { pk: { S: pk }, sk: { S: sk } };
}

function encode(item: Item): Attributes {
  checkSize(item);
  const { format, writer, data, bytes, dueAt, holder } = item;
  return {
    ...encodeKey(item),
    format: { N: String(format) },
    writer: { S: writer },
    ...(data !== undefined && { data: { S: data } }),
    ...(bytes !== undefined && { bytes: { B: bytes } }),
    ...(dueAt !== undefined && { queue: QUEUE, dueAt: { N: String(dueAt) } }),
    ...(holder !== undefined && { holder: { S: holder } }),
  };
}

/** Accepting our own writer id makes the SDK's retry of a write that did land succeed, instead of conflicting with it. */
function swapCondition(writer: string, expected: string | undefined): Condition {
  return {
    ConditionExpression: `writer = :own OR ${expected === undefined ? 'attribute_not_exists(pk)' : 'writer = :expected'}`,
    ExpressionAttributeValues: {
      ':own': { S: writer },
      ...(expected !== undefined && { ':expected': { S: expected } }),
    },
  };
}

/** Make `client` with `clientConfig`, which sets its timeouts and retries. */
export function dynamoTable({ client, tableName }: { client: DynamoDBClient; tableName: string }): Table {
  const table = { TableName: tableName };

  function fail(error: unknown): never {
    const fix = error instanceof Error ? FIXES[error.name] : undefined;
    const message = `DynamoDB table ${tableName} cannot be used: ${messageOf(error) || String(error)}`;
    throw new ServiceError('store', fix ? 'permanent' : 'retryable', fix ? `${message}. ${fix}` : message, {
      cause: error,
    });
  }

  function conditional(write: Promise<unknown>): Promise<boolean> {
    const refused = (error: unknown): boolean =>
      error instanceof Error && error.name === 'ConditionalCheckFailedException';
    return write.then(
      () => true,
      (error: unknown) => (refused(error) ? false : fail(error)),
    );
  }

  async function queryAll<T>(schema: z.ZodMiniType<T>, input: Omit<QueryCommandInput, 'TableName'>): Promise<T[]> {
    const found: T[] = [];
    let start: Attributes | undefined;
    do {
      const page = await client.send(new QueryCommand({ ...table, ...input, ExclusiveStartKey: start })).catch(fail);
      for (const attributes of page.Items ?? []) found.push(decode(schema, attributes));
      start = page.LastEvaluatedKey;
    } while (start);
    return found;
  }

  return {
    async get(key: Key): Promise<Item | undefined> {
      const command = new GetItemCommand({ ...table, Key: encodeKey(key), ConsistentRead: true });
      const { Item: attributes } = await client.send(command).catch(fail);
      return attributes && decode(itemSchema, attributes);
    },

    query(pk: string, prefix?: string): Promise<Item[]> {
      return queryAll(itemSchema, {
        ConsistentRead: true,
        KeyConditionExpression: prefix ? 'pk = :pk AND begins_with(sk, :prefix)' : 'pk = :pk',
        ProjectionExpression: 'pk, sk, #format, writer, #data, dueAt, holder',
        ExpressionAttributeNames: { '#format': 'format', '#data': 'data' },
        ExpressionAttributeValues: { ':pk': { S: pk }, ...(prefix && { ':prefix': { S: prefix } }) },
      });
    },

    async range(pk: string, { from, to, limit }: KeyRange): ReturnType<Table['range']> {
      const command = new QueryCommand({
        ...table,
        ConsistentRead: true,
        ScanIndexForward: false,
        Limit: limit,
        KeyConditionExpression: 'pk = :pk AND sk BETWEEN :from AND :to',
        ExpressionAttributeValues: { ':pk': { S: pk }, ':from': { S: from }, ':to': { S: to } },
      });
      const { Items = [], LastEvaluatedKey } = await client.send(command).catch(fail);
      return { items: Items.map((attributes) => decode(itemSchema, attributes)), more: !!LastEvaluatedKey };
    },

    async put(item: Item): Promise<boolean> {
      const command = new PutItemCommand({
        ...table,
        Item: encode(item),
        ConditionExpression: 'attribute_not_exists(pk) OR #format <= :format',
        ExpressionAttributeNames: { '#format': 'format' },
        ExpressionAttributeValues: { ':format': { N: String(item.format) } },
      });
      return conditional(client.send(command));
    },

    async swap(item: Item, expected: string | undefined): Promise<boolean> {
      const command = new PutItemCommand({ ...table, Item: encode(item), ...swapCondition(item.writer, expected) });
      return conditional(client.send(command));
    },

    remove(key: Key, expected: string): Promise<boolean> {
      const command = new DeleteItemCommand({ ...table, Key: encodeKey(key), ...swapCondition(expected, undefined) });
      return conditional(client.send(command));
    },

    due(): Promise<DueEntry[]> {
      return queryAll(dueSchema, {
        IndexName: DUE_INDEX,
        KeyConditionExpression: '#queue = :queue',
        ExpressionAttributeNames: { '#queue': 'queue' },
        ExpressionAttributeValues: { ':queue': QUEUE },
      });
    },
  };
}
