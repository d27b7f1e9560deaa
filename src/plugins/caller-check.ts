import { createHash, timingSafeEqual, X509Certificate } from 'node:crypto';
import { type Metadata, ServerInterceptingCall, type ServerInterceptor, status } from '@grpc/grpc-js';
import type { Demands } from './serve-options.ts';

/** Digests have one length, so comparing them does not give away a token's length either. */
function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}

function tokenProblem(metadata: Metadata, tokens: string[]): string | undefined {
  const given = /^Bearer +(\S+)$/i.exec(String(metadata.get('authorization')[0]))?.[1];
  if (!given) return 'the call has no bearer token';
  const matches = tokens.filter((token) => timingSafeEqual(digest(token), digest(given)));
  return matches.length > 0 ? undefined : 'the bearer token is wrong';
}

function nameProblem(certificate: Buffer | undefined, name: string): string | undefined {
  const named = certificate && new X509Certificate(certificate).checkHost(name, { wildcards: false });
  return named ? undefined : 'the client certificate is for another name';
}

/** Refuses a call by its headers, before its message is decoded. TLS has already checked who signed the certificate. */
export function callerCheck({ tokens, clientName }: Demands): ServerInterceptor {
  return (_, call) =>
    new ServerInterceptingCall(call, {
      start: (next): void =>
        next({
          onReceiveMetadata(metadata, proceed): void {
            const problem =
              (clientName && nameProblem(call.getAuthContext().sslPeerCertificate?.raw, clientName)) ||
              (tokens && tokenProblem(metadata, tokens));
            if (problem) call.sendStatus({ code: status.UNAUTHENTICATED, details: problem });
            else proceed(metadata);
          },
        }),
    });
}
