import { plural, someNames } from '../base/prose.ts';
import { describeObjects } from '../ownership/objects.ts';
import { hookRunBy } from '../works/layout/step-names.ts';
import { describeManifest, identifyManifest } from '../works/manifest.ts';
import { allManifests } from '../works/spec.ts';
import { eachVariant } from '../works/variants.ts';
import { changeByGroup } from './cluster-groups.ts';
import { droppedObjects, worksOf } from './objects.ts';
import type { RolloutPlan, Warning } from './plan.ts';
import { objectsOfPolicies } from './policies.ts';
import type { Reach } from './reach.ts';
import { reachNotes, reachOf } from './reach.ts';
import { changeOf, heldRevisions, offStable, type RolloutChange, startsRun } from './rollout-change.ts';
import { type Diff, type Renderings, variantsOf } from './variants.ts';
import { warningsFor } from './warnings.ts';
import { describeStrategy, type Schedule, scheduleOf } from './waves.ts';

function schedule(
  { before, after, fleet, view, editedPlacements, freeze, now }: RolloutChange,
  reach: Reach | undefined,
): Schedule {
  if (!fleet) return { waves: [], holds: [] };
  // A withdrawal goes through the waves that a run of the last revision would.
  const desired = { ...after, revision: after.revision ?? before?.revision ?? null };
  const { waves, holds } = scheduleOf(desired, fleet, { freeze, now }, reach);
  // The hub has not seen the edited Placement yet, so a hold that comes from today's Placement may not apply.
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

/**
 * A run writes only to clusters that lack its revision. A pending run does not list its clusters yet, so it may write.
 */
function writesNothing(change: RolloutChange): boolean {
  const { view } = change;
  const settled = view?.run?.phase !== 'pending' && heldRevisions(view).length === 0;
  return changeOf(change) === 'revert' && settled && offStable(view).length === 0;
}

function revertNote(change: RolloutChange): string | false {
  if (changeOf(change) !== 'revert') return false;
  if (writesNothing(change)) return 'Every cluster is on this revision already, so nothing is written.';
  const names = offStable(change.view).map(({ name }) => name);
  return `Only clusters that are not on stable are written${names.length > 0 ? `, now ${someNames(names)}` : ''}.`;
}

function runNote(change: RolloutChange): string | false {
  const { view, after } = change;
  const kind = changeOf(change);
  if (kind === 'pins')
    return 'The revision stays the same. A cluster whose pin changes what it gets goes through its gate and its windows.';
  if (!startsRun(kind)) {
    const start = after.spec.upgrade ? 'a run starts only for clusters that the targets gain' : 'no run starts';
    return `The revision stays the same, so ${start}. A run under way follows the new settings. Any waves below are those of the next run.`;
  }
  if (kind === 'removed') {
    return after.spec.upgrade
      ? 'Its clusters keep the class that they have.'
      : 'Nothing is withdrawn until someone approves it.';
  }
  const { promoteFrom } = after.spec;
  if (promoteFrom && kind !== 'revert')
    return change.upstreamChanges
      ? `It starts once this commit has passed in ${promoteFrom}.`
      : `${promoteFrom} does not change in this merge, so this starts as soon as that is stable, and is not tried there.`;
  const queued = view?.run?.phase === 'running' && after.spec.onNewRevision === 'Queue';
  return queued && `It is queued behind run ${view.run?.number}.`;
}

function missingValues({ at }: RolloutChange, { problems }: Renderings): Warning[] {
  const message = `It will fail on ${plural(problems.length, 'cluster')}. ${problems[0]}`;
  return problems.length > 0 ? [{ code: 'MissingValue', message, at }] : [];
}

function lostObjects(change: RolloutChange): Pick<RolloutPlan, 'deleted' | 'orphaned'> {
  const handedOver = change.handovers.flatMap(({ objects }) => objects);
  const lists = changeByGroup(change).flatMap((group) => [
    droppedObjects([group.from, ...group.held], group.to, handedOver),
    objectsOfPolicies(group),
  ]);
  const all = (list: 'deleted' | 'orphaned'): string[] => [...new Set(lists.flatMap((each) => each[list]))];
  return { deleted: all('deleted'), orphaned: all('orphaned') };
}

function hookNote({ to }: RolloutChange): string[] {
  const works = worksOf(to);
  const steps = works ? eachVariant(works).flatMap(({ parts }) => parts) : [];
  return (['install', 'upgrade'] as const).flatMap((event) => {
    const running = steps.filter(({ name, hookOn }) => hookRunBy(name) && hookOn?.includes(event));
    const names = new Set(allManifests(running).map((manifest) => describeManifest(identifyManifest(manifest))));
    const clusters = event === 'install' ? 'A cluster that has no revision yet' : 'A cluster whose objects change';
    return names.size > 0 ? `${clusters} runs these ${event} hooks: ${someNames([...names], 10)}.` : [];
  });
}

export function planRollout(
  change: RolloutChange,
  renderings: Renderings,
  diff: Diff,
): Omit<RolloutPlan, 'dryRunPassed'> {
  const { rollout, against, after, to, fleet, handovers } = change;
  const kind = changeOf(change);
  const idle = writesNothing(change);
  const reach = reachOf(change);
  const planned = idle ? { waves: [], holds: [] } : schedule(change, reach);
  const runs = startsRun(kind);
  const notes = [
    runNote(change),
    revertNote(change),
    ...reachNotes(change, kind === 'revert' ? undefined : reach),
    ...handovers.map(
      ({ to: receiver, objects }) =>
        `${receiver} takes over ${describeObjects(objects)}. This rollout lets go once that is stable, and deletes only on clusters that it does not select.`,
    ),
    ...(after.received ?? []).flatMap(({ from: giver, stable }) =>
      stable ? [] : `It takes objects over from ${giver}, whose gates, windows and pause also bind this run.`,
    ),
    ...(runs && !idle ? hookNote(change) : []),
    ...(runs ? (change.notes ?? []) : []),
    !idle && wavesNote(change, planned),
    runs &&
      renderings.unfilled &&
      'The clusters get too many different values to list, so variables are shown as written.',
    runs &&
      !!worksOf(to)?.overrides?.length &&
      renderings.groups[0]?.clusters.length === 0 &&
      'No cluster is known, so overrides are not applied below.',
    ...[...(fleet?.placements.values() ?? [])].flatMap((view) => (view.ready && view.notes) || []),
  ];
  return {
    rollout,
    change: kind,
    ...(reach && {
      clusters: { changed: reach.changed.length, unchanged: reach.unchanged.length, pinned: reach.pinned.length },
    }),
    against,
    strategy: after.spec.placements.map(describeStrategy),
    ...planned,
    variants: runs && to ? variantsOf(renderings.groups, diff) : [],
    ...(runs ? lostObjects(change) : { deleted: [], orphaned: [] }),
    warnings: [...missingValues(change, renderings), ...warningsFor(change)],
    notes: notes.filter((note) => note !== false),
  };
}
