import type { SignatureV4 } from '@smithy/signature-v4';
import { awsSigner } from '../aws/signer.ts';
import { messageOf } from '../ports/system.ts';
import { CredentialsError } from './credential-errors.ts';
import { outsideText } from './limits.ts';
import type { PrometheusEntry } from './registry.ts';

type Headers = Record<string, string>;
type SigV4 = NonNullable<PrometheusEntry['sigv4']>;

/** How Rollwave proves to one Prometheus server who it is. */
export interface Access {
  /** Adds the credentials to a POST's headers. `secret` is the part of them that no message may repeat. */
  authorize(target: URL, headers: Headers, body: string): Promise<{ headers: Headers; secret?: string }>;
  /** What to change when the server refuses them. */
  fix: string;
}

function tokenAccess(token: string | undefined): Access {
  return {
    authorize: async (_, headers) => ({
      headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
      secret: token,
    }),
    fix: token
      ? 'In the extensions, give it a bearerToken that it accepts'
      : 'In the extensions, give it a bearerToken, or sigv4 if it is Amazon Managed Prometheus',
  };
}

/** Few deployments assume a role, and the others should not load the STS client at each cold start. */
async function signerFor({ region, roleArn, externalId }: SigV4): Promise<SignatureV4> {
  if (!roleArn) return awsSigner('aps', region);
  const { assumedRole } = await import('../aws/assumed-role.ts');
  return awsSigner('aps', region, assumedRole({ region, roleArn, externalId }));
}

function signedAccess(sigv4: SigV4): Access {
  const credentialsFix = sigv4.roleArn
    ? 'Check that Rollwave reaches STS and may assume the roleArn, and that the role trusts it'
    : 'Give the process AWS credentials';
  let signer: Promise<SignatureV4> | undefined;
  return {
    async authorize({ protocol, host, hostname, pathname: path }, unsigned, body) {
      signer ??= signerFor(sigv4);
      const { headers } = await (await signer)
        .sign({ method: 'POST', protocol, hostname, path, headers: { ...unsigned, host }, body })
        .catch((error: NodeJS.ErrnoException) => {
          throw new CredentialsError(outsideText(messageOf(error) || String(error.code)), credentialsFix);
        });
      return { headers, secret: headers['x-amz-security-token'] };
    },
    fix: `Allow ${sigv4.roleArn ? 'the roleArn' : "Rollwave's AWS role"} aps:QueryMetrics on the workspace, and check sigv4.region`,
  };
}

export function accessTo({ bearerToken, sigv4 }: PrometheusEntry): Access {
  return sigv4 ? signedAccess(sigv4) : tokenAccess(bearerToken);
}
