import type { Cursor } from '../model/cursor.ts';
import type { Candidate, Desired } from '../model/desired.ts';
import type { Proof } from '../model/proof.ts';
import type { Run } from '../model/run.ts';
import type { RolloutKey } from '../model/spec.ts';
import type { RevisionRecord } from '../view/types.ts';

/** What a rollout needs to know of the one in its `promoteFrom`. */
export interface Upstream {
  rollout: RolloutKey;
  history: readonly RevisionRecord[];
  mark: string;
}

/** This changes whenever a rollout may have proven a commit, or has failed to. */
export function progressMark(run: Pick<Run, 'number' | 'phase'> | undefined): string {
  return `${run?.number} ${run?.phase}`;
}

export function proofOf({ upstream: revision }: Candidate, upstream: Upstream | undefined): Proof | undefined {
  const made = upstream?.history.find(({ hash }) => hash === revision)?.madeStableBy;
  return upstream && made && { rollout: upstream.rollout, ...made };
}

/** Lists the candidates that came after the one which was last promoted, since a rollout never goes back. */
export function openCandidates({ lastCandidate }: Cursor, { candidates = [] }: Desired): Candidate[] {
  return candidates.slice(candidates.findLastIndex(({ id }) => id === lastCandidate) + 1);
}

/** Gives what is to be run, and the id to note as `lastCandidate` once it is taken up. It gives nothing while no newer commit is proven. */
export function newestProven(
  cursor: Cursor,
  desired: Desired,
  upstream: Upstream | undefined,
): { desired: Desired; proof?: Proof; lastCandidate?: string } | undefined {
  const { revision, spec, candidates } = desired;
  if (!spec.promoteFrom || revision === null || revision === cursor.stable)
    return { desired, lastCandidate: candidates?.at(-1)?.id };
  const found = openCandidates(cursor, desired).findLast(
    (each) => each.revision === cursor.stable || proofOf(each, upstream),
  );
  if (!found) return undefined;
  const { change, files, steps, rebuiltFrom, replaced } = found;
  return {
    desired: { ...desired, revision: found.revision, change, files, steps, rebuiltFrom, replaced },
    proof: proofOf(found, upstream),
    lastCandidate: found.id,
  };
}

export type Unpromoted = Pick<Desired, 'revision' | 'change' | 'rebuiltFrom'>;

/** Lists the merges that ask for another revision than the rollout has taken up, the oldest first. */
export function unpromoted(cursor: Cursor, desired: Desired): Unpromoted[] {
  const { requested } = cursor;
  if (!desired.spec.promoteFrom || desired.revision === null) return [];
  const taken = requested?.unproven ? undefined : requested?.revision;
  const asked = [...openCandidates(cursor, desired), desired].filter(({ revision }) => revision !== taken);
  return [...new Map(asked.map((each) => [each.change.commit, each])).values()];
}

/** Gives what Git asks of a rollout, as far as that has been promoted. */
export function asPromoted({ requested }: Cursor, desired: Desired): Desired {
  if (!desired.spec.promoteFrom || desired.revision === null || !requested) return desired;
  return { ...desired, revision: requested.revision, rebuiltFrom: requested.rebuiltFrom };
}
