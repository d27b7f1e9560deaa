import type { Clock } from '../ports/system.ts';
import { type AwsCredentials, awsSigner } from './signer.ts';

/** EKS takes a token for 15 minutes, but only while its credentials last, and the SDK renews those 5 minutes early. */
const RENEW_AFTER_MS = 240_000;

export interface EksTokenOptions {
  cluster: string;
  region: string;
  clock: Clock;
  credentials?: AwsCredentials;
}

/** As with `aws eks get-token`, the token is a presigned STS request, which tells the cluster who signed it. */
export function eksToken({ cluster, region, clock, credentials }: EksTokenOptions): () => Promise<string> {
  const signer = awsSigner('sts', region, credentials);
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  let known: { token: string; signedAt: number } | undefined;

  return async (): Promise<string> => {
    const signedAt = clock.now();
    if (known && signedAt - known.signedAt < RENEW_AFTER_MS) return known.token;
    const { query } = await signer.presign(
      {
        method: 'GET',
        protocol: 'https:',
        hostname,
        path: '/',
        query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
        headers: { host: hostname, 'x-k8s-aws-id': cluster },
      },
      { expiresIn: 60, signingDate: new Date(signedAt) },
    );
    const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
    known = { token: `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`, signedAt };
    return known.token;
  };
}
