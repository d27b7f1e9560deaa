import { contentHash } from '../base/json.ts';
import type { Candidate, Desired, RepoIndex } from '../model/desired.ts';

/** A rollout can be promoted to any of this many commits, whose revisions are kept for that. */
const CANDIDATES_KEPT = 20;

function candidatesAfter(old: Desired | undefined, own: Desired, other: Desired | undefined): Candidate[] {
  const kept = (old?.spec.promoteFrom === own.spec.promoteFrom && old?.candidates) || [];
  // A rollout that is refused keeps an earlier commit's revision, which says nothing of this one.
  if (!own.revision || !other?.revision || own.refusedAt !== undefined || other.refusedAt !== undefined) return kept;
  const { revision, change, files, steps, rebuiltFrom, replaced } = own;
  const id = contentHash([change.commit, revision, other.revision]);
  if (kept.at(-1)?.id === id) return kept;
  return [...kept, { id, revision, upstream: other.revision, change, files, steps, rebuiltFrom, replaced }].slice(
    -CANDIDATES_KEPT,
  );
}

/** Notes, for each rollout that has `promoteFrom`, which revision of the other would prove the index's commit. */
export function withCandidates(previous: RepoIndex | undefined, index: RepoIndex): RepoIndex {
  const rollouts = { ...index.rollouts };
  const wake = new Set(index.todo.wake);
  for (const [key, own] of Object.entries(index.rollouts)) {
    const { promoteFrom } = own.spec;
    if (!promoteFrom || own.revision === null) continue;
    const old = previous?.rollouts[key];
    const candidates = candidatesAfter(old, own, index.rollouts[promoteFrom]);
    rollouts[key] = { ...own, candidates };
    if (candidates.at(-1)?.id !== old?.candidates?.at(-1)?.id) wake.add(key);
  }
  return { ...index, rollouts, todo: { ...index.todo, wake: [...wake] } };
}
