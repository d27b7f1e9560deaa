import { groupBy } from '../base/group-by.ts';
import { contentHash } from '../base/json.ts';
import {
  type ConfigResult,
  type Desired,
  mayHideSomething,
  type PlacementDocument,
  type Problem,
  type RepoIndex,
} from '../model/desired.ts';
import { BUILDER_VERSION, type Change } from '../model/revision.ts';
import { type RolloutKey, rolloutKey, type Window } from '../model/spec.ts';
import { targetOf } from '../model/target.ts';
import { copiesAfter, formerlyReceivedAfter, handoversAfter } from '../ownership/moves.ts';
import { type Commit, ownershipRefusals } from '../ownership/refusals.ts';
import { predecessorsAfter } from '../upgrades/predecessors.ts';
import { nextDesired, type RepoAtMerge, type ValidRollout } from './next-desired.ts';
import { type Postponed, postponedAfter, postponedMerges } from './postponed.ts';
import { withPlacementEdits } from './waiting-placements.ts';

/** This many config checks are kept, to be posted after a GitHub outage. */
const UNPOSTED_RESULTS = 20;

export interface EarlierMerge {
  change: Change;
  rollouts: ReadonlyMap<RolloutKey, ValidRollout>;
  placements: readonly PlacementDocument[];
  problems: Problem[];
  postponed?: Postponed;
}

export interface Merge extends EarlierMerge {
  /** These merges came after the index's commit, and the newest is first. They only tell who made each change. */
  earlier?: readonly EarlierMerge[];
  mentioned?: Commit['mentioned'];
  /** This is undefined when the Freeze may be hidden in a broken file. */
  freeze: Window[] | undefined;
  freezePlaces?: RepoIndex['freezePlaces'];
  /** The commit is known to descend from the index's commit, which is not so after a force push. */
  linear: boolean;
  /** These removed rollouts are gone from every cluster, and can be forgotten. */
  withdrawn: ReadonlySet<RolloutKey>;
  rebuilt?: RepoAtMerge['rebuilt'];
  /** These rollouts have received or copied objects or clusters, and the revision that the index asks of them has become stable. */
  stableReceivers?: ReadonlySet<RolloutKey>;
}

const LOST_IN_FORCE_PUSH =
  'It vanished in a force push, or in commits that GitHub could not trace, which is no deletion. To remove it, merge it back and then delete it.';
const UNREADABLE = 'It stays as it is while a file that may declare it, or take its objects over, has a problem.';

function reposAt(merges: readonly EarlierMerge[], before: RepoIndex['placements'], linear: boolean): RepoAtMerge[] {
  const repos: RepoAtMerge[] = [];
  for (const { change, rollouts, problems, placements: declared } of merges) {
    const formerPlacements = repos.at(-1)?.placements ?? before;
    const hasProblems = problems.some(mayHideSomething);
    const placements = {
      ...(hasProblems && formerPlacements),
      ...Object.fromEntries(declared.map((placement) => [rolloutKey(placement), placement])),
    };
    repos.push({ change, rollouts, placements, formerPlacements, hasProblems, linear });
  }
  return repos;
}

/** Works and Cluster API clusters cannot share a ledger, and nothing would remove the works. */
function refuseChangesOfTarget(before: RepoIndex['rollouts'], merge: Merge): Merge {
  const rollouts = new Map(merge.rollouts);
  const problems = [...merge.problems];
  for (const [rollout, { spec, files, line }] of merge.rollouts) {
    const old = before[rollout]?.spec;
    if (!old || targetOf(old) === targetOf(spec) || merge.withdrawn.has(rollout)) continue;
    const cause = `${rollout} is a ${old.kind}, and cannot become a ${spec.kind}.`;
    const fix = 'Give it another name, or remove the old one first and let it be withdrawn.';
    problems.push({ file: files[0] ?? '', line, cause, fix, rollout });
    rollouts.delete(rollout);
  }
  return { ...merge, rollouts, problems };
}

function resultOf(merge: Merge, before: RepoIndex['rollouts'], after: RepoIndex['rollouts']): ConfigResult {
  const result: ConfigResult = { change: merge.change, problems: merge.problems, changed: [], removed: [], kept: [] };
  for (const [rollout, { spec, revision, lostInForcePush }] of Object.entries(after)) {
    const old: Desired | undefined = before[rollout];
    if (merge.rollouts.has(rollout)) {
      if (old?.revision !== revision || contentHash(old.spec) !== contentHash(spec)) result.changed.push(rollout);
    } else if (revision !== null)
      result.kept.push({ rollout, reason: lostInForcePush ? LOST_IN_FORCE_PUSH : UNREADABLE });
    else if (old?.revision !== null) result.removed.push(rollout);
  }
  return result;
}

/** An index from another version of the builder, or another default namespace, does not count: the commit is read again. */
export function isIndexOf(index: RepoIndex | undefined, commit: string, namespace: string | undefined): boolean {
  return index?.commit === commit && index.builder === BUILDER_VERSION && index.namespace === namespace;
}

/** Something outside Git has kept a rollout from being rendered, so the same commit is worth reading again. */
export function awaitsRendering(index: RepoIndex | undefined): boolean {
  return !!index?.result.problems.some(({ temporary }) => temporary);
}

/** When a commit is read again, its check goes on naming what the earlier reading changed. */
function withEarlierReading(result: ConfigResult, previous: RepoIndex | undefined): ConfigResult {
  if (previous?.commit !== result.change.commit || !awaitsRendering(previous)) return result;
  const all = (list: 'changed' | 'removed'): RolloutKey[] => [...new Set([...previous.result[list], ...result[list]])];
  return { ...result, changed: all('changed'), removed: all('removed') };
}

/** Gives the index after a merge. Whatever is broken keeps its last good state, and never counts as deleted. */
export function nextIndex(previous: RepoIndex | undefined, read: Merge): RepoIndex {
  const { rollouts: before = {}, placements: formerPlacements = {}, waitingPlacements = {} } = previous ?? {};
  const { stableReceivers = new Set() } = read;
  const checked = refuseChangesOfTarget(before, read);
  const { refused, problems } = ownershipRefusals(before, checked, stableReceivers);
  const accepted = new Map([...checked.rollouts].filter(([key]) => !refused.has(key)));
  const merge = { ...checked, rollouts: accepted, problems: [...checked.problems, ...problems] };
  const [latest] = reposAt([merge], formerPlacements, merge.linear) as [RepoAtMerge];
  const whole = { ...latest, rebuilt: merge.rebuilt, refused };
  const oneByOne = reposAt([merge, ...(merge.earlier ?? [])].reverse(), formerPlacements, merge.linear);
  const rollouts: RepoIndex['rollouts'] = {};
  const remaining = Object.keys(before).filter((key) => !merge.withdrawn.has(key));
  for (const key of new Set([...merge.rollouts.keys(), ...remaining])) {
    const late = postponedMerges(key, previous?.postponed?.[key] ?? [], whole);
    const desired = nextDesired(key, before[key], { whole, oneByOne: [...late, ...oneByOne] });
    if (desired) rollouts[key] = desired;
  }
  const owners = { before, after: { ...rollouts }, stable: stableReceivers };
  const handovers = groupBy(handoversAfter(owners), ({ to }) => to);
  for (const [key, desired] of Object.entries(rollouts)) {
    const [received, copied] = [
      handovers.get(key)?.map(({ to, commit = desired.change.commit, ...handover }) => ({ ...handover, commit })),
      copiesAfter(key, owners),
    ];
    const formerlyReceived = formerlyReceivedAfter(key, owners);
    rollouts[key] = {
      ...desired,
      received,
      formerlyReceived: formerlyReceived.length > 0 ? formerlyReceived : undefined,
      copied: copied.length > 0 ? copied : undefined,
      predecessors: predecessorsAfter(key, owners),
    };
  }
  const own = resultOf(merge, before, rollouts);
  const result = withEarlierReading(own, previous);
  const { wake = [], apply = [], report = [] } = previous?.todo ?? {};
  return withPlacementEdits(
    { placements: formerPlacements, waitingPlacements },
    {
      commit: merge.change.commit,
      builder: BUILDER_VERSION,
      rollouts,
      placements: whole.placements,
      waitingPlacements,
      freeze: merge.freeze ?? previous?.freeze ?? [],
      freezePlaces: (merge.freeze ? merge : previous)?.freezePlaces,
      result,
      postponed: postponedAfter(previous?.postponed, merge, merge.earlier),
      todo: {
        wake: [...wake, ...own.changed, ...own.removed],
        apply,
        report: [...report, result].slice(-UNPOSTED_RESULTS),
      },
      placementErrors: {},
    },
  );
}
