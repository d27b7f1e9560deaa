import { clip } from '../core/base/prose.ts';

/** The protocol sets this limit on one call, retries included. */
export const CALL_MS = 30_000;
/** Initialize does no work, so it tells a plugin that is down from one that is slow. */
export const INITIALIZE_MS = 5_000;
/** A call that gets UNAVAILABLE waits this long before its second and third try. */
export const RETRY_AFTER_MS = [250, 1_000];
/** A NAT gateway silently drops a connection that is idle for 350 seconds. */
export const CONNECTION_MS = 300_000;
/** Calls fail at once for this long after an outage, so that a fleet waits for one timeout and not one per cluster. */
export const OUTAGE_MS = 5_000;
/** Each plugin has this limit once for hooks and once for validations, so that slow tests do not starve the writes. */
export const PLUGIN_CONCURRENCY = 32;

export const QUERY_MS = 10_000;
/** Prometheus runs 20 queries at a time by default, and has other users. */
export const QUERY_CONCURRENCY = 8;
export const QUERY_ANSWER_BYTES = 4_000_000;

const TEXT_CHARS = 400;

/** A server may repeat the credential that it was sent. */
export function withoutSecret(text: string, secret: string | undefined): string {
  return secret ? text.replaceAll(secret, '***') : text;
}

/** Cuts text from a server down to one short line. Whatever shows the line must escape it. */
export function outsideText(text: string, secret?: string): string {
  const line = withoutSecret(text, secret).replace(/[\s\p{Cc}]+/gu, ' ');
  return clip(line.trim(), TEXT_CHARS);
}
