import { messageOf } from '../ports/system.ts';

export type Verdict = { state: 'ok' | 'skipped'; detail: string } | { state: 'failed'; detail: string; fix: string };

export type Finding = { check: string } & Verdict;

export const ok = (detail: string): Verdict => ({ state: 'ok', detail });
export const skipped = (detail: string): Verdict => ({ state: 'skipped', detail });
export const failed = (detail: string, fix: string): Verdict => ({ state: 'failed', detail, fix });

/** An error is a finding like any other, with `fix` as its remedy, so that one broken link hides no other. */
export async function examine(check: string, fix: string, look: () => Promise<Verdict>): Promise<Finding> {
  try {
    return { check, ...(await look()) };
  } catch (error) {
    return { check, ...failed(messageOf(error), fix) };
  }
}
