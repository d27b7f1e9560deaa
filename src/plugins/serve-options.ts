import { z } from 'zod';
import { isLoopback } from '../core/base/loopback.ts';
import { certificates, token } from './credential-fields.ts';

export interface ServeOptions {
  /** The default is 127.0.0.1. */
  host?: string;
  /** 0 picks a free port. */
  port: number;
  /** Certificates and keys are PEM. Only a plugin on loopback may go without TLS. */
  tls?: {
    cert: string | Buffer;
    key: string | Buffer;
    /** Demands a client certificate that one of these CAs has signed. */
    clientCa?: string | Buffer;
    /** Demands this DNS name in the client certificate. Set it when the CA also signs for others. */
    clientName?: string;
  };
  /** Demands this token. During a rotation, give a list of the old one and the new one. */
  bearerToken?: string | string[];
}

const MIN_TOKEN_CHARS = 16;

const strongToken = token.min(MIN_TOKEN_CHARS, `Use at least ${MIN_TOKEN_CHARS} random characters.`);
const tokens = z.preprocess((given) => [given].flat(), z.array(strongToken).min(1, 'Give at least one token.'));
const pem = z.preprocess((given) => (Buffer.isBuffer(given) ? given.toString() : given), certificates);

/** A misspelt option, or one read from an unset variable, would let everyone in. So both are errors. */
const demands = z.strictObject({
  host: z.unknown().optional(),
  port: z.unknown(),
  bearerToken: tokens.exactOptional(),
  tls: z
    .strictObject({
      cert: z.unknown(),
      key: z.unknown(),
      clientCa: pem.exactOptional(),
      clientName: z.hostname('Give the DNS name that is in the client certificate.').exactOptional(),
    })
    .refine(({ clientCa, clientName }) => clientCa || !clientName, {
      path: ['clientName'],
      error: 'Anyone can put this name in a certificate. Give a clientCa too.',
    })
    .optional(),
});

export interface Demands {
  tokens?: string[];
  clientCa?: string;
  clientName?: string;
}

/** Checks the options, and gives the address to listen on and what a caller must show. No error repeats a secret. */
export function readServeOptions(options: ServeOptions): Demands & { address: string } {
  const { host = '127.0.0.1', port } = options;
  const address = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  if (!options.tls && !isLoopback(new URL(`http://${address}`))) {
    throw new Error(`A plugin on ${host} needs TLS, since works can hold Secrets. Pass tls: { cert, key }.`);
  }
  const { data, error } = demands.safeParse(options);
  if (error) throw new Error(`The options of servePlugin are not usable:\n${z.prettifyError(error)}`);
  return { address, tokens: data.bearerToken, clientCa: data.tls?.clientCa, clientName: data.tls?.clientName };
}
