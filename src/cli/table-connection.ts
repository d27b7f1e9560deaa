import { randomUUID } from 'node:crypto';
import type { z } from 'zod';
import { openTable } from '../app/open-table.ts';
import { clientConfig } from '../aws/client-config.ts';
import { auditQuery, fleetQuery } from '../pipeline/fleet/queries.ts';
import { overviewOf, readFleet, readStatus } from '../pipeline/fleet/read.ts';
import { readAudit } from '../pipeline/fleet/read-audit.ts';
import { clusterList, clusterStatusIn } from '../pipeline/fleet/read-clusters.ts';
import { messageOf, ServiceError } from '../ports/system.ts';
import { systemClock } from '../ports/system-clock.ts';
import { plainText } from '../report/text.ts';
import { faultsOf } from '../web/input.ts';
import { type Connection, Unavailable } from './connection.ts';
import { CliFailure } from './failure.ts';

/** The table's own permissions are the authority, so an emergency stop goes ahead even without a name. */
async function awsIdentity(): Promise<string> {
  const { GetCallerIdentityCommand, STSClient } = await import('@aws-sdk/client-sts');
  const client = new STSClient(clientConfig());
  try {
    const { Arn } = await client.send(new GetCallerIdentityCommand({}));
    if (Arn) return Arn;
  } catch (error) {
    console.error(`rollwave: STS did not say who you are, so the audit trail will not: ${messageOf(error)}`);
  } finally {
    client.destroy();
  }
  return 'an unidentified AWS caller';
}

function found<T extends object>(answer: T | string): T {
  if (typeof answer === 'string') throw new CliFailure(plainText(answer));
  return answer;
}

function checked<T>(schema: z.ZodType<T>, query: unknown): T {
  const { success, data, error } = schema.safeParse(query);
  if (success) return data;
  throw new CliFailure(faultsOf(error), 2);
}

/** Region, credentials and endpoints come from the AWS SDK's usual settings. */
export function tableConnection(tableName: string): Connection {
  const store = openTable({ tableName });
  const reader = { store, clock: systemClock };
  let identity: Promise<string> | undefined;

  function explain(error: unknown): never {
    if (!(error instanceof ServiceError)) throw error;
    const message = `Cannot use the table ${tableName}: ${error.message} (Check its name, AWS_REGION and your credentials.)`;
    throw error.kind === 'retryable' ? new Unavailable(message) : new CliFailure(message);
  }

  return {
    list: async () => overviewOf(await readFleet(reader).catch(explain)),
    view: async (rollout) => found(await readStatus(reader, rollout).catch(explain)),
    clusters: async (query) => clusterList(await readFleet(reader).catch(explain), checked(fleetQuery, query)),
    cluster: async (name) => found(clusterStatusIn(await readFleet(reader).catch(explain), name)),
    audit: (query) => readAudit(reader, checked(auditQuery, query)).catch(explain),
    async send(rollout, { action, run, argument }): Promise<string> {
      identity ??= awsIdentity();
      const actor = { login: await identity, via: 'table' as const, canWrite: false, teams: [] };
      const id = `table-${randomUUID()}`;
      await store.wake(rollout, { id, action, run, argument, actor }).catch(explain);
      return id;
    },
  };
}
