import { someNames } from '../../base/prose.ts';
import { awaitsWrite, revisionOf } from '../../model/cluster-entry.ts';
import { clustersWhere } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import type { Group, Run } from '../../model/run.ts';
import { placementNames } from '../../model/spec.ts';
import { targetOf } from '../../model/target.ts';
import { describePin } from '../../pins/pins.ts';
import { approvalHold } from '../../waves/gates.ts';
import type { Draft } from '../draft.ts';
import type { FleetObserved } from '../stages.ts';
import { fixWaves, type KindRules, type Outcome, placementInRun } from './kind-rules.ts';
import { isWrittenButOffline } from './rollback.ts';

export const WITHDRAWAL_GATE = 'withdrawal';

/** The waves of a withdrawal come from the ledger, because its Placements may be gone by now. */
function begin(draft: Draft, run: Run, { view }: FleetObserved): Outcome {
  const { ledger, spec } = draft.cursor;
  if (!targetOf(spec).canDelete) for (const cluster of ledger.keys()) draft.put(cluster, undefined);
  const names = placementNames(spec);
  const groups = new Map<string, Group>();
  for (const [cluster, entry] of ledger) {
    if (revisionOf(entry) === null) continue;
    const place = names.includes(entry.place.placement)
      ? entry.place
      : { ...entry.place, placement: names.at(-1) ?? '' };
    draft.update(cluster, entry, { place });
    const key = `${place.placement}/${place.index}/${place.name}`;
    groups.set(key, { ...place, size: (groups.get(key)?.size ?? 0) + 1, holds: [] });
  }
  run.groups = [...groups.values()].sort((a, b) => a.index - b.index);
  run.placements = spec.placements.map((placement) => {
    const selection = view.placements.get(placement.name);
    return { ...placement, groupSize: selection?.ready ? selection.groupSize : undefined };
  });
  return { events: [fixWaves(draft, run, (entry) => revisionOf(entry) !== null, 'Withdrawing, once approved, from')] };
}

export function withdrawalHold({ cursor, input }: Draft): Hold | undefined {
  const { run } = cursor;
  if (!run || run.groups.length === 0) return undefined;
  if (input.desired?.revision && cursor.requested?.revision === null)
    return { cause: 'approval', reason: 'Git has the rollout again, in a commit that waits for an approver.' };
  if (run.approvals.includes(WITHDRAWAL_GATE)) return undefined;
  const receivers = Object.entries(input.neighbourhood?.rollouts ?? {}).flatMap(([key, { received }]) =>
    received?.some(({ from }) => from === cursor.rollout) ? key : [],
  );
  const what =
    receivers.length > 0 ? `only what ${someNames(receivers)} does not take over` : 'its workload from every cluster';
  const reason = `The rollout was removed in Git, and withdrawing it deletes ${what}.`;
  return approvalHold(
    cursor,
    run,
    { id: WITHDRAWAL_GATE, kind: 'withdrawal', reason },
    `${reason} That needs an approval.`,
  );
}

function finish({ cursor }: Draft, _run: Run, holds: readonly Hold[]): Outcome {
  const held = holds.some(({ cause }) => cause === 'approval' || cause === 'regression');
  if (held || [...cursor.ledger.values()].some(awaitsWrite)) return {};
  const kept = clustersWhere(cursor, (entry) => revisionOf(entry) !== null && !entry.skippedBy);
  if (kept.length === 0) return { events: [{ type: 'finish' }] };
  const { pin, hold } = cursor.ledger.get(kept.toSorted()[0] ?? '') ?? {};
  const why = pin
    ? `${describePin(pin)} To end the pin, put the rollout back without it.`
    : (hold?.reason ?? 'They follow once nothing holds them.');
  return {
    hold: {
      cause: 'handover',
      reason: `The workload is still on ${someNames(kept)}. ${why} To leave it there, skip them.`,
    },
  };
}

export const withdrawal: KindRules = {
  provesRevision: false,
  begin,
  placementOf: placementInRun,
  // An offline cluster cannot hand its objects over, and must not keep the later waves from doing so.
  isDeferred: (entry, offline) => isWrittenButOffline(entry, offline) || (offline && entry.hold?.cause === 'handover'),
  validators: { plugin: false, metricGates: false, passesWithoutAnswer: false },
  finish,
};
