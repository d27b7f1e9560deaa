import { plural, someNames } from '../base/prose.ts';
import { isOneWay } from '../model/spec.ts';
import { dropped } from './objects.ts';
import type { RolloutPlan, Warning } from './plan.ts';
import { changeOf, heldRevisions, offStable, type RolloutChange, startsRun } from './rollout-change.ts';
import { type Diff, type Renderings, variantsOf } from './variants.ts';
import { warningsFor } from './warnings.ts';
import { describeStrategy, type Schedule, scheduleOf } from './waves.ts';

function schedule({ before, after, fleet, view, editedPlacements, freeze, now }: RolloutChange): Schedule {
  if (!fleet) return { waves: [], holds: [] };
  // A withdrawal goes through the waves that a run of the last revision would.
  const desired = { ...after, revision: after.revision ?? before?.revision ?? null };
  const { waves, holds } = scheduleOf(desired, fleet, { freeze, now });
  // What the hub lacks today, the merged Placement may bring.
  const unknown = waves.length === 0 && editedPlacements.length > 0;
  return { waves, holds: [...(view?.paused ? [`Paused by ${view.paused.by}.`] : []), ...(unknown ? [] : holds)] };
}

function wavesNote({ fleet, editedPlacements }: RolloutChange, { waves }: Schedule): string | false {
  if (!fleet) return 'The waves are unknown, because the hub was not read.';
  if (editedPlacements.length === 0) return false;
  const names = editedPlacements.join(', ');
  return waves.length > 0
    ? `These are today's waves. The hub schedules Placement ${names} anew after the merge, so they may differ.`
    : `The waves are unknown until the hub has scheduled Placement ${names}, after the merge.`;
}

/** A run writes only to clusters that lack its revision, and a pending one does not list its clusters yet. */
function writesNothing(subject: RolloutChange): boolean {
  const { view } = subject;
  const settled = view?.run?.phase !== 'pending' && heldRevisions(view).length === 0;
  return changeOf(subject) === 'revert' && settled && offStable(view).length === 0;
}

function revertNote(subject: RolloutChange): string | false {
  if (changeOf(subject) !== 'revert') return false;
  if (writesNothing(subject)) return 'Every cluster is on this revision already, so nothing is written.';
  const names = offStable(subject.view).map(({ name }) => name);
  return `Only clusters that are not on stable are written${names.length > 0 ? `, now ${someNames(names)}` : ''}.`;
}

function runNote(subject: RolloutChange): string | false {
  const { view, after } = subject;
  const change = changeOf(subject);
  if (!startsRun(change)) {
    const start = isOneWay(after.spec) ? 'a run starts only for clusters that the targets gain' : 'no run starts';
    return `The revision stays the same, so ${start}. A run under way follows the new settings. Any waves below are those of the next run.`;
  }
  if (change === 'removed') {
    return isOneWay(after.spec)
      ? 'Its clusters keep the class that they have.'
      : 'Nothing is withdrawn until someone approves it.';
  }
  const queued = view?.run?.phase === 'running' && after.spec.onNewRevision === 'Queue';
  return queued && `It is queued behind run ${view.run?.number}.`;
}

function missingValues({ at }: RolloutChange, { problems }: Renderings): Warning[] {
  const message = `It will fail on ${plural(problems.length, 'cluster')}. ${problems[0]}`;
  return problems.length > 0 ? [{ code: 'MissingValue', message, at }] : [];
}

export function planRollout(
  subject: RolloutChange,
  renderings: Renderings,
  diff: Diff,
): Omit<RolloutPlan, 'dryRunPassed'> {
  const { rollout, against, after, from, held, to, fleet } = subject;
  const change = changeOf(subject);
  const planned = writesNothing(subject) ? { waves: [], holds: [] } : schedule(subject);
  const runs = startsRun(change);
  const hasOverrides = to?.content.target === 'works' && !!to.content.overrides?.length;
  const notes = [
    runNote(subject),
    revertNote(subject),
    !writesNothing(subject) && wavesNote(subject, planned),
    runs &&
      renderings.unfilled &&
      'The clusters get too many different values to list, so variables are shown as written.',
    runs &&
      hasOverrides &&
      renderings.groups[0]?.clusters.length === 0 &&
      'No cluster is known, so overrides are not applied below.',
    ...[...(fleet?.placements.values() ?? [])].flatMap((view) => (view.ready && view.notes) || []),
  ];
  return {
    rollout,
    change,
    against,
    strategy: after.spec.placements.map(describeStrategy),
    ...planned,
    variants: runs && to ? variantsOf(renderings.groups, diff) : [],
    ...(runs ? dropped([from, ...held], to) : { deleted: [], orphaned: [] }),
    warnings: [...missingValues(subject, renderings), ...warningsFor(subject)],
    notes: notes.filter((note) => note !== false),
  };
}
