import * as http from 'node:http';
import * as https from 'node:https';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { guardPool } from '../net/pooled-send.ts';

export interface AwsTarget {
  region?: string;
  endpoint?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string };
}

type ClientConfig = AwsTarget & { maxAttempts: number; requestHandler: NodeHttpHandler };

const ATTEMPT_MS = 4_000;

function requestHandler(): NodeHttpHandler {
  const pool = { keepAlive: true, maxSockets: 50 };
  const [httpAgent, httpsAgent] = [new http.Agent(pool), new https.Agent(pool)];
  const handler = new NodeHttpHandler({
    connectionTimeout: 2_000,
    requestTimeout: ATTEMPT_MS,
    // Without this, the SDK only logs a warning when the request timeout passes.
    throwOnRequestTimeout: true,
    // The request timeout ends with the headers; this one covers a body that stalls.
    socketTimeout: ATTEMPT_MS,
    httpAgent,
    httpsAgent,
  });
  const send = guardPool(httpAgent, httpsAgent);
  const handle = handler.handle.bind(handler);
  // A request that is sent again after a dead connection is the same attempt, and has what is left of its time.
  handler.handle = (request, options): ReturnType<typeof handle> => {
    const deadline = performance.now() + ATTEMPT_MS;
    const left = (): number => Math.max(1, Math.ceil(deadline - performance.now()));
    return send(() => handle(request, { ...options, requestTimeout: left() }));
  };
  return handler;
}

/** The SDK waits for ever by default. Three attempts of four seconds fit inside the margin of a lease. */
export function clientConfig(target: AwsTarget = {}): ClientConfig {
  return { ...target, maxAttempts: 3, requestHandler: requestHandler() };
}
