import { X509Certificate } from 'node:crypto';
import { type ServiceError, status } from '@grpc/grpc-js';
import { OutageError } from '../ports/extensions.ts';
import { CredentialsError, HangUpError } from './credential-errors.ts';
import { outsideText } from './limits.ts';
import type { PluginEntry } from './registry.ts';

/** gRPC reports every failure to connect as UNAVAILABLE, and only its text tells them apart. */
const NOT_CONNECTED = /^No connection established\. Last error: /;
/** The library adds the time and an empty note to a failed connection, which would make every reason look new. */
const NOISE = / ?\(\d{4}-[\d:.TZ-]+\)|\.? Resolution note: $/g;
const CERTIFICATE_ALERT = /\balert ((?:[a-z]+ )?certificate(?: [a-z]+)?|unknown ca|access denied)\b/;
/** TLS 1.2 has no alert of its own for a missing certificate, and uses "handshake failure". */
const HANG_UP =
  /^Failed to connect|before secure TLS connection|before starting HTTP\/2|ECONNRESET|EPIPE|alert handshake failure/;

export function expiryOf(certificate: string): Date {
  return new Date(new X509Certificate(certificate).validTo);
}

function certificateFix({ clientCertificate }: PluginEntry): string {
  if (!clientCertificate) return 'In the extensions, give it a clientCertificate and a clientKey';
  const expiry = expiryOf(clientCertificate);
  return expiry.getTime() < Date.now()
    ? `In the extensions, renew its clientCertificate, which expired at ${expiry.toISOString()}`
    : 'In the extensions, give it a clientCertificate from a CA that it trusts';
}

function callerFix({ bearerToken, clientCertificate }: PluginEntry): string {
  const fields = bearerToken && !clientCertificate ? 'bearerToken' : 'bearerToken or clientCertificate';
  return `In the extensions, give it a ${fields} that it accepts`;
}

/** Sorts a failed call into a refused credential, an outage or any other error. No message holds the token. */
export function failureOf({ code, details }: ServiceError, entry: PluginEntry): Error {
  const cause = details.replace(NOT_CONNECTED, '').replace(NOISE, '');
  const message = `${status[code] ?? code}: ${outsideText(cause, entry.bearerToken)}`;
  if (code === status.UNAUTHENTICATED || code === status.PERMISSION_DENIED) {
    return new CredentialsError(message, callerFix(entry));
  }
  if (code !== status.UNAVAILABLE && code !== status.DEADLINE_EXCEEDED) return new Error(message);
  if (!entry.insecure && NOT_CONNECTED.test(details)) {
    const alert = CERTIFICATE_ALERT.exec(cause)?.[1];
    if (alert) return new CredentialsError(`TLS alert: ${alert}`, certificateFix(entry));
    if (HANG_UP.test(cause)) return new HangUpError(`Check that it runs. ${certificateFix(entry)}, if it demands one`);
  }
  return new OutageError(message);
}
