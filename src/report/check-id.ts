import type { RolloutKey } from '../core/model/spec.ts';

/** This says what a check is about. GitHub sends it with a press of a button, whose own identifier is too short. */
export interface CheckId {
  rollout: RolloutKey;
  run: number;
  wave?: string;
  gate?: string;
}

const SHAPE = /^([^\s/?]{1,63}\/[^\s/?]{1,253})\?(run=\d{1,15}(?:&.*)?)$/;

/** Gives `apps/storefront?run=3&wave=canary`, for example. The key is never shortened, since it must be read back. */
export function formatCheckId({ rollout, run, wave, gate }: CheckId): string {
  const query = new URLSearchParams({ run: String(run) });
  if (wave !== undefined) query.set('wave', wave);
  if (gate !== undefined) query.set('gate', gate);
  return `${rollout}?${query}`;
}

/** Returns undefined for anything that `formatCheckId` did not write, such as the id of the config check. */
export function parseCheckId(text: string): CheckId | undefined {
  const [, rollout, rest] = SHAPE.exec(text) ?? [];
  if (rollout === undefined) return undefined;
  const { run, wave, gate } = Object.fromEntries(new URLSearchParams(rest));
  const id = { rollout, run: Number(run), wave, gate };
  return formatCheckId(id) === text ? id : undefined;
}
