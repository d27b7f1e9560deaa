export interface AwsTarget {
  region?: string;
  endpoint?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string };
}

type ClientConfig = AwsTarget & { maxAttempts: number; requestHandler: Record<string, unknown> };

/** The SDK waits for ever by default. Three attempts of four seconds fit inside the margin of a lease. */
export function clientConfig(target: AwsTarget = {}): ClientConfig {
  const agent = { keepAlive: true, maxSockets: 50 };
  return {
    ...target,
    maxAttempts: 3,
    requestHandler: {
      connectionTimeout: 2_000,
      requestTimeout: 4_000,
      // Without this, the SDK only logs a warning when the request timeout passes.
      throwOnRequestTimeout: true,
      // The request timeout ends with the headers; this one covers a body that stalls.
      socketTimeout: 4_000,
      httpAgent: agent,
      httpsAgent: agent,
    },
  };
}
