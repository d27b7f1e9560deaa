import { randomUUID } from 'node:crypto';
import { openTable } from '../app/open-table.ts';
import { clientConfig } from '../aws/client-config.ts';
import type { RolloutView } from '../core/view/types.ts';
import { noSuchRollout } from '../pipeline/commands/parse.ts';
import { messageOf, ServiceError } from '../ports/system.ts';
import { systemClock } from '../ports/system-clock.ts';
import { listRollouts, readView } from '../web/read-rollouts.ts';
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

/** Region, credentials and endpoints come from the AWS SDK's usual settings. */
export function tableConnection(tableName: string): Connection {
  const store = openTable({ tableName });
  let identity: Promise<string> | undefined;

  function explain(error: unknown): never {
    if (!(error instanceof ServiceError)) throw error;
    const message = `Cannot use the table ${tableName}: ${error.message} (Check its name, AWS_REGION and your credentials.)`;
    throw error.kind === 'retryable' ? new Unavailable(message) : new CliFailure(message);
  }

  return {
    list: () => listRollouts(store).catch(explain),
    async view(rollout): Promise<RolloutView> {
      const view = await readView(store, rollout, systemClock.now()).catch(explain);
      if (!view) throw new CliFailure(noSuchRollout(rollout));
      return view;
    },
    async send(rollout, { action, run, argument }): Promise<string> {
      identity ??= awsIdentity();
      const actor = { login: await identity, via: 'table' as const, canWrite: false, teams: [] };
      const id = `table-${randomUUID()}`;
      await store.wake(rollout, { id, action, run, argument, actor }).catch(explain);
      return id;
    },
  };
}
