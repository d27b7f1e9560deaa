import type { Cursor, Run } from '../model/cursor.ts';
import type { Desired } from '../model/desired.ts';
import type { Hold } from '../view/types.ts';
import type { Draft } from './step.ts';

const GATE = 'upgrade';

/** The revisions that stand for the workload that Git asks for: its own, and those that clusters have until an approval. */
export function revisionsAskedFor({ adopted }: Cursor, { revision, rebuiltFrom = [] }: Desired): (string | null)[] {
  const asked = [revision, ...rebuiltFrom];
  return adopted && asked.includes(adopted.inGit) ? [...asked, adopted.asFound] : asked;
}

/** Why a run that no merge has asked for changes the clusters, if it is one. */
function causeOf({ requested, adopted, stable, history }: Cursor, run: Run): string | undefined {
  if (run.kind !== 'rollout' || run.revision === stable || run.revision !== requested?.revision) return undefined;
  if (adopted?.inGit === run.revision && adopted.asFound === stable)
    return "The adopted ManifestWorkReplicaSet has yet to get Rollwave's safe defaults, which change its works.";
  const { rebuiltFrom } = requested;
  // A rollout that has never run has nothing on any cluster for an upgrade to change.
  const earlier = history.find(({ hash }) => rebuiltFrom?.includes(hash));
  if (!rebuiltFrom || (!earlier && stable === undefined)) return undefined;
  const failed = earlier?.outcome === 'halted' || earlier?.outcome === 'rolledBack';
  return `This version of Rollwave builds the unchanged files into other works; see "rollwave diff" and the changelog.${failed ? ' The last run of these files failed, and this would try them again.' : ''}`;
}

export function awaitsUpgrade(cursor: Cursor, run: Run): boolean {
  return run.phase === 'pending' && !run.approvals.includes(GATE) && causeOf(cursor, run) !== undefined;
}

/** Asks for the one approval that such a run needs before it begins. */
export function upgradeHold(step: Draft, run: Run): Hold | undefined {
  const reason = awaitsUpgrade(step.cursor, run) && causeOf(step.cursor, run);
  if (!reason) return undefined;
  step.raiseGate(run, { id: GATE, kind: 'upgrade', reason });
  return { kind: 'approval', reason: `${reason} That needs an approval.` };
}
