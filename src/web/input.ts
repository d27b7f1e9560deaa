import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { z } from 'zod';
import { refuse } from './failure.ts';

export function refuseTooLarge(limit: number): never {
  refuse(413, `The body is over the limit of ${limit} bytes.`);
}

export function limitBody(bytes: number): MiddlewareHandler {
  return bodyLimit({ maxSize: bytes, onError: () => refuseTooLarge(bytes) });
}

/** The parser's own message is left out, because it quotes the input. */
export function jsonFrom(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    refuse(400, 'The body is not JSON.');
  }
}

export function faultsOf({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => `${path.join('.') || 'body'}: ${message}`).join('; ');
}

export function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  return result.success ? result.data : refuse(400, faultsOf(result.error));
}
