import { GetParametersCommand, PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { type AwsTarget, clientConfig } from './client-config.ts';

const MAX_NAMES_PER_CALL = 10;

/** Reads parameters by name rather than a whole path, so that a role can be given just the ones it needs. */
export function ssmParameters(target?: AwsTarget): (names: string[]) => Promise<Map<string, string>> {
  const client = new SSMClient(clientConfig(target));
  return async (names: string[]): Promise<Map<string, string>> => {
    const found = new Map<string, string>();
    for (let start = 0; start < names.length; start += MAX_NAMES_PER_CALL) {
      const command = new GetParametersCommand({
        Names: names.slice(start, start + MAX_NAMES_PER_CALL),
        WithDecryption: true,
      });
      for (const { Name, Value } of (await client.send(command)).Parameters ?? []) {
        if (Name && Value) found.set(Name, Value);
      }
    }
    return found;
  };
}

export function ssmWriter(target?: AwsTarget): (name: string, value: string) => Promise<void> {
  const client = new SSMClient(clientConfig(target));
  return async (Name: string, Value: string): Promise<void> => {
    await client.send(
      new PutParameterCommand({ Name, Value, Type: 'SecureString', Tier: 'Intelligent-Tiering', Overwrite: true }),
    );
  };
}
