import type { Cursor } from '../../model/cursor.ts';
import type { Desired } from '../../model/desired.ts';
import type { Hold } from '../../model/hold.ts';
import type { Run } from '../../model/run.ts';
import { approvalHold } from '../../waves/gates.ts';

const GATE = 'upgrade';

/** An earlier Rollwave or an adoption may have delivered the workload in Git under another revision, which counts too. */
export function revisionsAskedFor(
  { adopted }: Cursor,
  { revision, rebuiltFrom = [] }: Pick<Desired, 'revision' | 'rebuiltFrom'>,
): (string | null)[] {
  const asked = [revision, ...rebuiltFrom];
  return adopted && asked.includes(adopted.inGit) ? [...asked, adopted.asFound] : asked;
}

function whyUnasked({ requested, adopted, stable, history }: Cursor, { revision }: Run): string | undefined {
  if (revision === null || revision === stable || revision !== requested?.revision) return undefined;
  if (adopted?.inGit === revision && adopted.asFound === stable)
    return "The adopted ManifestWorkReplicaSet has yet to get Rollwave's safe defaults, which change its works.";
  const { rebuiltFrom } = requested;
  // A rollout that has never run has nothing on any cluster for an upgrade to change.
  const earlier = history.find(({ hash }) => rebuiltFrom?.includes(hash));
  if (!rebuiltFrom || (!earlier && stable === undefined)) return undefined;
  const failed = earlier?.outcome === 'halted' || earlier?.outcome === 'rolledBack';
  return `This version of Rollwave, Helm or Kustomize builds the unchanged files into other works; see "rollwave diff" and the changelog.${failed ? ' The last run of these files failed, and this would try them again.' : ''}`;
}

/** A run that no merge has asked for needs one approval before it begins. */
export function rollwaveUpgradeHold(cursor: Cursor, run: Run): Hold | undefined {
  const reason = run.phase === 'pending' && !run.approvals.includes(GATE) && whyUnasked(cursor, run);
  if (!reason) return undefined;
  return approvalHold(cursor, run, { id: GATE, kind: 'upgrade', reason }, `${reason} That needs an approval.`);
}
