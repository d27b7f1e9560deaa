import { someNames } from '../../base/prose.ts';
import {
  failingSince,
  hasLeft,
  healthySince,
  isFailure,
  isStalled,
  isStarted,
  isUnderway,
  type Member,
  revisionOf,
} from '../../model/cluster-entry.ts';
import type { Hold } from '../../model/hold.ts';
import type { FleetView } from '../../model/observation.ts';
import { placementOfGroup, type RunPlacement } from '../../model/run.ts';
import {
  concurrencyOf,
  DEFAULT_CONCURRENCY,
  isMandatory,
  type Rules,
  resolveAmount,
  rulesOf,
} from '../../waves/strategy.ts';
import type { Draft } from '../draft.ts';
import { isIgnored } from '../judge/ignored.ts';

type Standing = 'underway' | 'failing' | 'through' | 'uncounted';

/** A run judges the late clusters that it has started. The others got stable beside a run of another revision. */
function standingOf(draft: Draft, view: FleetView, [name, entry]: Member, rules: Rules): Standing {
  if (isStarted(entry)) {
    if (entry.state === 'succeeded') return 'through';
    return isFailure(entry) ? 'failing' : isUnderway(entry) ? 'underway' : 'uncounted';
  }
  const [healthy, failing] = [healthySince(entry), failingSince(entry)];
  if (healthy !== undefined) return draft.isDueElseWakeAt(healthy + rules.soakMs) ? 'through' : 'underway';
  if (entry.skippedBy) return 'uncounted';
  if (failing !== undefined && draft.isDueElseWakeAt(failing + draft.input.graceMs)) return 'failing';
  if (view.clusters.get(name)?.offline) return 'uncounted';
  const deadline = (entry.assignment?.catchingUpSince ?? draft.now) + rules.deadlineMs;
  return !isStalled(entry) && draft.isDueElseWakeAt(deadline) ? 'failing' : 'underway';
}

export function noteCatchingUp(draft: Draft, name: string): void {
  const entry = draft.cursor.ledger.get(name);
  if (entry) draft.updateAssignment(name, entry, { catchingUpSince: draft.now });
}

/** Once a late cluster is through, its later troubles say nothing about catching up. */
export function noteCaughtUp(draft: Draft, view: FleetView): void {
  const { ledger, spec } = draft.cursor;
  for (const member of ledger) {
    const [name, entry] = member;
    const placement = entry.assignment?.catchingUpSince !== undefined && placementOfGroup(spec, entry.place);
    if (
      placement &&
      (entry.state === 'ignored' || standingOf(draft, view, member, rulesOf(placement.strategy)) === 'through')
    )
      draft.updateAssignment(name, entry, { catchingUpSince: undefined });
  }
}

/**
 * Chooses which of a placement's `due` late clusters get `revision` now. No more are in flight than its strategy
 * allows, and none starts while more are failing than it tolerates.
 */
export function paceLateClusters(
  draft: Draft,
  view: FleetView,
  { placement, revision }: { placement: RunPlacement; revision: string | null },
  due: readonly Member[],
): { start: Member[]; stopped?: Hold } {
  if (due.length === 0) return { start: [] };
  const rules = rulesOf(placement.strategy);
  const members = [...draft.cursor.ledger].filter(
    ([, entry]) => entry.place.placement === placement.name && !hasLeft(entry),
  );
  const late = members
    .filter(
      ([, entry]) =>
        entry.assignment?.catchingUpSince !== undefined && revisionOf(entry) === (entry.pin?.revision ?? revision),
    )
    .filter(([name]) => !isIgnored(placement, view, name));
  const standings = late.map((member) => standingOf(draft, view, member, rules));
  const failing = late.flatMap(([name], at) => (standings[at] === 'failing' ? name : []));
  if (failing.length > resolveAmount(rules.maxFailures, members.length)) {
    const reason = `Catching up has stopped, because it is failing on ${someNames(failing)}. Mend or skip them, or merge a fix.`;
    return { start: [], stopped: { cause: 'lateFailures', reason } };
  }

  const isFirst = ([, { place }]: Member): boolean => isMandatory(rules, place);
  const concurrency =
    rules.type === 'Progressive' ? concurrencyOf(rules, placement.groupSize, members.length) : DEFAULT_CONCURRENCY;
  const limit = Math.max(1, resolveAmount(concurrency, members.filter((member) => !isFirst(member)).length));
  const free = limit - standings.filter((standing) => standing === 'underway').length;
  if (free <= 0) return { start: [] };
  const inOrder = (a: Member, b: Member): number =>
    Number(isFirst(b)) - Number(isFirst(a)) || a[1].place.index - b[1].place.index || (a[0] < b[0] ? -1 : 1);
  return { start: due.toSorted(inOrder).slice(0, free) };
}
