import type { Config } from '../../config/load.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import { BUILDER_VERSION } from '../../core/model/revision.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { ServiceError } from '../../ports/system.ts';

/**
 * The rollouts that have a new revision only because another version of Rollwave built their last one. The files of
 * that one are built again: if they give the new revision too, no merge has changed the workload.
 */
export async function rebuiltRollouts(
  index: RepoIndex | undefined,
  head: Config,
  load: (commit: string) => Config | Promise<Config>,
): Promise<Set<RolloutKey>> {
  const configs = new Map<string, Config | undefined>();
  const rebuilt = new Set<RolloutKey>();
  for (const [key, { hash }] of head.rollouts) {
    const old = index?.rollouts[key];
    if (!old?.revision || old.revision === hash || old.builder === BUILDER_VERSION) continue;
    const { commit } = old.source ?? old.change;
    if (!configs.has(commit)) configs.set(commit, await Promise.resolve(load(commit)).catch(ifGone));
    // Where those files are gone or no longer accepted, nothing shows that a merge asked for all that changes.
    if ((configs.get(commit)?.rollouts.get(key)?.hash ?? hash) === hash) rebuilt.add(key);
  }
  return rebuilt;
}

/** A force push can take a commit away for good. An outage is no reason to go on without one. */
function ifGone(error: unknown): undefined {
  if (error instanceof ServiceError && error.service === 'github' && error.kind === 'permanent') return undefined;
  throw error;
}
