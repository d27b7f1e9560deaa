import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { doesIdentityRequireRefresh, isIdentityExpired, memoizeIdentityProvider } from '@smithy/core';
import { clientConfig } from './client-config.ts';
import type { AwsCredentials } from './signer.ts';

export interface RoleOptions {
  region: string;
  roleArn: string;
  externalId?: string;
}

/** Assumes the role with the process's own credentials, and again five minutes before the session ends. */
export function assumedRole({ region, roleArn, externalId }: RoleOptions): AwsCredentials {
  const client = new STSClient(clientConfig({ region }));
  const input = { RoleArn: roleArn, RoleSessionName: 'rollwave', ExternalId: externalId };
  async function assume(): Promise<Exclude<AwsCredentials, () => unknown>> {
    const { Credentials: session } = await client.send(new AssumeRoleCommand(input));
    if (!session?.AccessKeyId || !session.SecretAccessKey) throw new Error('STS answered without credentials');
    return {
      accessKeyId: session.AccessKeyId,
      secretAccessKey: session.SecretAccessKey,
      sessionToken: session.SessionToken,
      expiration: session.Expiration,
    };
  }
  // This is undefined only when it is given no provider.
  return memoizeIdentityProvider(assume, isIdentityExpired, doesIdentityRequireRefresh) as AwsCredentials;
}
