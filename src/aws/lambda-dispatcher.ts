import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { RolloutKey } from '../core/model/spec.ts';
import { type Dispatcher, messageOf } from '../ports/system.ts';
import { type AwsTarget, clientConfig } from './client-config.ts';

export function lambdaDispatcher({ prefix, ...target }: { prefix: string } & AwsTarget): Dispatcher {
  // There is one attempt, because GitHub gives a webhook ten seconds and the tick is the retry.
  const client = new LambdaClient({ ...clientConfig(target), maxAttempts: 1 });

  async function invoke(name: string, event: { rollout?: RolloutKey }): Promise<void> {
    const FunctionName = `${prefix}-${name}`;
    try {
      await client.send(new InvokeCommand({ FunctionName, InvocationType: 'Event', Payload: JSON.stringify(event) }));
    } catch (error) {
      throw new Error(`The function ${FunctionName} cannot be invoked: ${messageOf(error)}`, { cause: error });
    }
  }

  return {
    revise: (): Promise<void> => invoke('revise', {}),
    advance: (rollout: RolloutKey): Promise<void> => invoke('advance', { rollout }),
  };
}
