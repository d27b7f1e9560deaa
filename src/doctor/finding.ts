import type { z } from 'zod';
import { messageOf } from '../ports/system.ts';

export type Outcome = { state: 'ok' | 'skipped'; detail: string } | { state: 'failed'; detail: string; fix: string };

export type Finding = { check: string } & Outcome;

/** Reads a path of an API, and gives undefined for a 404. */
export type Get = <T>(path: string, schema: z.ZodType<T>) => Promise<T | undefined>;

export const ok = (detail: string): Outcome => ({ state: 'ok', detail });
export const skipped = (detail: string): Outcome => ({ state: 'skipped', detail });
export const failed = (detail: string, fix: string): Outcome => ({ state: 'failed', detail, fix });

/** An error becomes a failed finding with this `fix`, so that one broken check hides no other. */
export async function runCheck(check: string, fix: string, run: () => Promise<Outcome>): Promise<Finding> {
  try {
    return { check, ...(await run()) };
  } catch (error) {
    return { check, ...failed(messageOf(error), fix) };
  }
}
