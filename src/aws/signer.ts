import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { Sha256 } from '@smithy/core/checksum';
import { SignatureV4, type SignatureV4Init } from '@smithy/signature-v4';

export type AwsCredentials = SignatureV4Init['credentials'];

/** Signs with Signature Version 4, by default with the process's own credentials. */
export function awsSigner(
  service: string,
  region: string,
  credentials: AwsCredentials = defaultProvider(),
): SignatureV4 {
  return new SignatureV4({ service, region, sha256: Sha256, credentials });
}
