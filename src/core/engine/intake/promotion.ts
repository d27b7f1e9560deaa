import type { Cursor } from '../../model/cursor.ts';
import type { Candidate, Desired } from '../../model/desired.ts';
import type { Hold, Notice } from '../../model/hold.ts';
import type { Change } from '../../model/revision.ts';
import type { Run } from '../../model/run.ts';
import type { RolloutKey } from '../../model/spec.ts';
import type { Upstream } from '../../promotion/proof.ts';
import { proofOf, unpromoted } from '../../promotion/proof.ts';
import type { Draft } from '../draft.ts';

const awaiting = ({ commit }: Change, upstream: RolloutKey | undefined): string =>
  `Waiting until commit ${commit.slice(0, 7)} has passed in ${upstream}.`;

function whereItStands(
  candidate: Candidate | undefined,
  upstream: Upstream | undefined,
): Pick<Notice, 'reason' | 'stuck'> {
  if (!candidate)
    return { reason: "That rollout's files have a problem at this commit, so fix those first.", stuck: true };
  const record = upstream?.history.find(({ hash }) => hash === candidate.upstream);
  if (!record) return { reason: 'That rollout has yet to run it.' };
  if (record.outcome === 'halted' || record.outcome === 'rolledBack')
    return { reason: `Its run ${record.run} was stopped, so retry that or merge a fix.`, stuck: true };
  if (record.outcome === 'superseded')
    return { reason: `Its run ${record.run} was superseded, so a later commit will take the place of this one.` };
  return { reason: `Its run ${record.run} is trying it.` };
}

/** Says of each merge that has yet to be promoted what it waits for. */
export function awaitProofs({ cursor, input }: Draft): Notice[] {
  const { desired, upstream } = input;
  const notices = (desired ? unpromoted(cursor, desired) : []).flatMap(({ change }): Notice[] => {
    const candidate = desired?.candidates?.findLast((each) => each.change.commit === change.commit);
    // A proven commit may still wait, as it does for the end of an adoption.
    if (candidate && proofOf(candidate, upstream)) return [];
    const stands = whereItStands(candidate, upstream);
    const reason = `${awaiting(change, desired?.spec.promoteFrom)} ${stands.reason}`;
    return [{ kind: 'promotion', change, ...stands, reason }];
  });
  cursor.upstreamMark = notices.length > 0 ? (upstream?.mark ?? '') : undefined;
  return notices;
}

/** A request that a recovery has made counts as proven once any commit with its revision is. */
export function noteLateProof({ cursor, input }: Draft, { spec, candidates = [] }: Desired): void {
  const { requested, stable } = cursor;
  if (!requested?.unproven) return;
  const proof = candidates
    .flatMap((each) => (each.revision === requested.revision && proofOf(each, input.upstream)) || [])
    .at(-1);
  if (proof || !spec.promoteFrom || requested.revision === stable)
    cursor.requested = { ...requested, unproven: undefined, proof };
}

export function unprovenHold({ requested, spec }: Cursor, run: Run): Hold | undefined {
  if (!requested?.unproven || requested.revision !== run.revision) return undefined;
  return { cause: 'promotion', reason: awaiting(run.change, spec.promoteFrom) };
}
