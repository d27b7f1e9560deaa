import { digestOf } from '../base/digest.ts';
import { groupBy } from '../base/group-by.ts';
import { someNames } from '../base/prose.ts';
import { interestDigests, interestOf, readsLabels } from '../fleet/interest.ts';
import type { ClusterEntry, ClusterPin } from '../model/cluster-entry.ts';
import { describeFailing, hasLeft, isFailure, revisionOf } from '../model/cluster-entry.ts';
import type { PolicyStanding } from '../model/compliance.ts';
import type { Cursor } from '../model/cursor.ts';
import { clustersWhere, healsDrift } from '../model/cursor.ts';
import { isOpen } from '../model/run.ts';
import { deliveryLine } from '../model/sequence.ts';
import { targetOf } from '../model/target.ts';
import { describePin } from '../pins/pins.ts';
import { ADOPTION_NOTES, briefly, concernsOf } from './concerns.ts';
import { mostUrgentFirst } from './next-steps.ts';
import { isNotable, runView, withClusters } from './run.ts';
import type { PolicyView, RolloutSummary, RolloutView } from './types.ts';

function pinsOf({ ledger }: Cursor): RolloutView['pins'] {
  const pinned: { name: string; pin: ClusterPin }[] = [];
  for (const [name, { pin }] of ledger) if (pin) pinned.push({ name, pin });
  const alike = groupBy(pinned, ({ pin }) => `${pin.revision} ${pin.until} ${pin.reason}`);
  return [...alike.values()].map((same) => ({ ...same[0].pin, clusters: same.map(({ name }) => name).sort() }));
}

function notesOf(cursor: Cursor, pins: RolloutView['pins']): string[] {
  const note = (lead: string, test: (entry: ClusterEntry) => boolean): string[] => {
    const names = clustersWhere(cursor, test);
    return names.length > 0 ? [`${lead}: ${someNames(names)}.`] : [];
  };
  const isPastStable = (entry: ClusterEntry): boolean =>
    !entry.pin && !entry.needsStable && ![null, cursor.stable].includes(revisionOf(entry));
  const open = cursor.run !== undefined && isOpen(cursor.run);
  const failing = [...cursor.ledger].filter(([, entry]) => entry.evidence?.failing && !isFailure(entry));
  const repair = healsDrift(cursor) ? 'to be restored' : 'and left so';
  return [
    ...(open ? [] : [cursor.blocked, cursor.fleetHold].flatMap((hold) => hold?.reason ?? [])),
    ...(cursor.adoption ? [ADOPTION_NOTES[cursor.adoption]] : []),
    ...cursor.notes,
    ...(cursor.run?.groups ?? []).flatMap(({ empty, name, placement }) =>
      empty ? `Group "${name}" of Placement ${placement} had no cluster when the run began.` : [],
    ),
    ...note(`Changed on the hub by someone else, ${repair}`, (entry) => entry.assignment?.drift !== undefined),
    ...note(
      'Yet to get the stable revision',
      (entry) => entry.needsStable && !entry.pin && cursor.stable !== undefined,
    ),
    ...(failing.length > 0 ? [describeFailing(failing)] : []),
    ...(cursor.run?.onlyWave
      ? note('Outside the wave that was rolled back, and not on the stable revision', isPastStable)
      : []),
    ...note(targetOf(cursor.spec).wording.left, hasLeft),
    ...pins.map((pin) => `${someNames(pin.clusters)}: ${describePin(pin)}`),
  ];
}

function policyView({ spec }: Cursor, { policy, compliant, violations, unknown }: PolicyStanding): PolicyView {
  const nonCompliant = violations
    .flatMap(({ cause, clusters }) => clusters.map((cluster) => ({ cluster, cause })))
    .sort((a, b) => (a.cluster < b.cluster ? -1 : 1));
  const counts = { compliant: compliant.length, nonCompliant: nonCompliant.length, unknown: unknown.length };
  return { name: policy || spec.name, counts, compliant, nonCompliant, unknown };
}

export function rolloutView(cursor: Cursor): RolloutView {
  const undone = cursor.ended.find(({ number }) => number === cursor.run?.undoes);
  const stopped = cursor.ended.find(({ number }) => number === cursor.run?.number);
  const asEnded = stopped ? withClusters(stopped, isNotable) : cursor.completed;
  const pins = pinsOf(cursor);
  return {
    rollout: cursor.rollout,
    kind: cursor.spec.kind,
    ...(cursor.stable !== undefined && { stable: cursor.stable }),
    ...(cursor.adoption && { adoption: cursor.adoption }),
    ...(cursor.paused && { paused: cursor.paused }),
    ...(cursor.run && { run: runView(cursor, cursor.run) }),
    ...(cursor.queued && { queued: runView(cursor, cursor.queued) }),
    ...(asEnded && { asEnded }),
    ...(undone && { undone }),
    gates: cursor.gates,
    notices: cursor.notices ?? [],
    pins,
    ...(cursor.policies && { policies: cursor.policies.map((each) => policyView(cursor, each)) }),
    notes: notesOf(cursor, pins),
    history: cursor.history,
    events: cursor.events,
  };
}

export function rolloutSummary(cursor: Cursor, view: RolloutView = rolloutView(cursor)): RolloutSummary {
  const { run, queued, gates } = view;
  const { requested } = cursor;
  const targets = [
    ...[run, queued].flatMap((each) => (each ? [{ run: each.number, change: each.change }] : [])),
    ...(requested?.abortedRun ? [{ run: requested.abortedRun, change: requested.change }] : []),
    ...gates.filter(({ change }) => change.commit !== run?.change.commit),
  ];
  const held: string[] = [];
  for (const [cluster, { assignment }] of cursor.ledger)
    if (assignment?.revision) held.push(deliveryLine({ cluster, sequence: assignment.sequence }));
  const interest = interestOf(cursor);
  const violating = view.policies?.flatMap(({ nonCompliant }) => nonCompliant.map(({ cluster }) => cluster));
  const [concern] = mostUrgentFirst(concernsOf(cursor, view));
  return {
    rollout: view.rollout,
    kind: view.kind,
    paused: view.paused !== undefined,
    awaitingApproval: gates.length > 0,
    withdrawn: run?.kind === 'withdrawal' && run.phase === 'completed' && !queued,
    ...(run && {
      run: {
        number: run.number,
        kind: run.kind,
        revision: run.revision,
        revisionNumber: run.revisionNumber,
        change: run.change,
        phase: run.phase,
        status: run.status,
        message: run.message,
        counts: run.counts,
        wavesPassed: run.waves.filter(({ phase }) => phase === 'passed' || phase === 'skipped').length,
        waves: run.waves.length,
      },
    }),
    commandable: targets.map(({ run, change }) => ({ run, commit: change.commit, pullRequest: change.pullRequest })),
    approverTeams: [...new Set([cursor.spec, ...gates].flatMap(({ approvers }) => approvers))].filter((approver) =>
      approver.includes('/'),
    ),
    digest: String(digestOf(held)),
    lastEvent: cursor.counters.event,
    ...(interest && { interest: interestDigests(interest) }),
    ...(concern && { concern: briefly(concern) }),
    ...(cursor.upstreamMark !== undefined && { upstreamMark: cursor.upstreamMark }),
    ...(readsLabels(cursor) && { readsLabels: true }),
    ...(violating && { nonCompliant: new Set(violating).size }),
  };
}
