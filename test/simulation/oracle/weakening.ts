import { isDeepStrictEqual } from 'node:util';
import type { Cursor } from '../../../src/core/model/cursor.ts';
import type { StoredObject } from '../../../src/sandbox/hub/objects.ts';
import { type Edition, type Merge, placementDocument, placementsOf, type Terms, termsFor } from '../repo.ts';
import { finding } from './checks.ts';
import { type Commit, editionOf, type Records } from './facts.ts';

const hasGates = ({ terms }: Edition) => terms.some(({ type, gated }) => type === 'ManualPerGroup' || gated.length > 0);
const isWithdrawn = ({ run }: Cursor) => run?.kind === 'withdrawal' && run.phase === 'completed';

function losesGate(old: Edition, edition: Edition) {
  const loses = (was: Terms, is = was) =>
    is.type !== 'ManualPerGroup' &&
    (was.type === 'ManualPerGroup' || was.gated.some((name) => !is.gated.includes(name)));
  return old.terms.some((terms) => loses(terms, termsFor(edition, terms.placement)));
}

/** A gate's check is on a commit that waits, which is later than that of the edition in force. */
function isApprovedAfter({ given, authors }: Records, { rollout, order }: Edition) {
  return given().some(
    (each) => each.rollout === rollout && each.action === 'approve' && authors.orderOf(each.commit) > order,
  );
}

export function lostGate(commit: Commit) {
  const { edition, before, authors, commands, life } = commit;
  if (!before || isWithdrawn(before)) return undefined;
  const old = editionOf(authors, before.spec);
  if (old === edition) return undefined;
  // A refused rollout keeps its edition, which may then come into force together with a later commit's groups.
  const known = [old.groups, authors.merges[life.takenAt.get(old) ?? 0]?.layout.groups];
  const asked = [edition.groups, commit.git.latest?.merge.layout.groups];
  const regroups =
    !known.some((groups) => asked.some((each) => isDeepStrictEqual(groups, each))) ||
    !isDeepStrictEqual(placementsOf(old), placementsOf(edition));
  if (regroups && hasGates(old) && !isApprovedAfter(commit, old))
    return finding('regrouping-needs-approval', `edition ${edition.number} regroups it, and nobody approved that.`);
  const approved = commands.some(({ action, at }) => action === 'approve' && at >= old.mergedAt);
  if (before.run && old.promoteFrom && !edition.promoteFrom && !isApprovedAfter(commit, old))
    return finding('promotion-is-a-gate', `edition ${edition.number} has no promoteFrom, and nobody approved that.`);
  return losesGate(old, edition) && !approved
    ? 'Invariant 1: an edit took a gate away, and nobody approved that.'
    : undefined;
}

/** For a write that changes a Placement on the hub. */
export function placementPastGate(records: Records, before: StoredObject, after: StoredObject) {
  const { authors, lives, git } = records;
  const { name } = after.metadata;
  const specAt = ({ layout }: Merge) => placementDocument(layout, name).spec;
  const first = authors.merges.findIndex((merge) => isDeepStrictEqual(specAt(merge), after.spec));
  for (const { name: rollout, cursor, takenAt } of lives.values()) {
    if (!cursor?.run || cursor.run.kind === 'withdrawal') continue;
    const old = editionOf(authors, cursor.spec);
    const taken = takenAt.get(old) ?? 0;
    if (first <= taken || !hasGates(old) || !placementsOf(old).includes(name)) continue;
    const groupings = [specAt(authors.merges[taken] as Merge), before.spec].map((spec) => spec?.decisionStrategy);
    // A later commit that takes the change back leaves nothing to approve.
    const waits = authors.merges.slice(first).every((merge) => {
      const declared = merge.rollouts[rollout];
      if (!declared || declared.removed) return false;
      const regroups = !groupings.some((grouping) => isDeepStrictEqual(grouping, specAt(merge).decisionStrategy));
      // A refused rollout keeps its gates, so its commit waits at none.
      const refused =
        merge.broken || (merge === git.latest?.merge && git.latest.rollouts.get(rollout)?.edition !== declared.edition);
      return regroups || (!refused && losesGate(old, declared.edition));
    });
    if (waits && !isApprovedAfter(records, old))
      return finding(
        'placement-waits-at-gate',
        `Placement ${name} was applied while its commit waits at a gate of ${rollout}.`,
      );
  }
  return undefined;
}
