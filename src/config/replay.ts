import type { Json } from '../core/base/json.ts';
import type { ConfigSource } from '../ports/config-source.ts';
import { type LoadOptions, loadConfig } from './load.ts';

/** Whoever has no memo reads this many earlier commits to make one. */
export const COMMITS_REPLAYED = 20;

/** Gives the memo that a deployment would have after it had read these commits, of which the newest is first. */
export async function replay(commits: ConfigSource[], options: LoadOptions): Promise<Json | undefined> {
  let { memo } = options;
  for (const source of commits.toReversed()) ({ memo } = await loadConfig(source, { ...options, memo }));
  return memo;
}
