import type { RolloutKey } from '../core/model/spec.ts';

export type CheckPart =
  | { type: 'run' }
  /** `gate` is set while the wave waits for approval: it is what the check's Approve button approves. */
  | { type: 'wave'; wave: string; gate?: string }
  | { type: 'gate'; gate: string };

/** This says what a check is about. GitHub sends it with a press of a button, whose own identifier is too short. */
export interface CheckId {
  rollout: RolloutKey;
  run: number;
  part: CheckPart;
}

const SHAPE = /^([^\s/?]{1,63}\/[^\s/?]{1,253})\?(run=\d{1,15}(?:&.*)?)$/;

/** Gives `apps/storefront?run=3&wave=canary`, for example. The key is never shortened, since it must be read back. */
export function formatCheckId({ rollout, run, part }: CheckId): string {
  const query = new URLSearchParams({ run: String(run) });
  if (part.type === 'wave') query.set('wave', part.wave);
  if (part.type !== 'run' && part.gate !== undefined) query.set('gate', part.gate);
  return `${rollout}?${query}`;
}

/** Returns undefined for anything that `formatCheckId` did not write, such as the id of the config check. */
export function parseCheckId(text: string): CheckId | undefined {
  const [, rollout, rest] = SHAPE.exec(text) ?? [];
  if (rollout === undefined) return undefined;
  const query = new URLSearchParams(rest);
  const id = { rollout, run: Number(query.get('run')), part: partOf(query.get('wave'), query.get('gate')) };
  return formatCheckId(id) === text ? id : undefined;
}

function partOf(wave: string | null, gate: string | null): CheckPart {
  if (wave !== null) return gate === null ? { type: 'wave', wave } : { type: 'wave', wave, gate };
  return gate === null ? { type: 'run' } : { type: 'gate', gate };
}
