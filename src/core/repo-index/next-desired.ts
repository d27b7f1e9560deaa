import { contentHash, valueAt } from '../base/json.ts';
import type { Desired, OwnedObjects, PlacementDocument, RepoIndex } from '../model/desired.ts';
import { authorsOf, BUILDER_VERSION, type Change } from '../model/revision.ts';
import { placementKeys, type RolloutKey, type RolloutSpec } from '../model/spec.ts';
import { orphanedAfter } from '../ownership/orphans.ts';
import { hasGates, weakening } from '../waves/gates.ts';

type Placements = RepoIndex['placements'];

export interface ValidRollout {
  spec: RolloutSpec;
  hash: string;
  /** The rollout's document comes first, and starts at `line`. */
  files: string[];
  line: number;
  steps: string[];
  objects: OwnedObjects;
  places?: Desired['places'];
  /** These say what the revision leaves out or changes of its sources. */
  notes?: string[];
  /** The `Renderer` with this id rendered its charts and overlays. */
  renderer?: string;
  /** This is a hash of the files that it was built from. */
  inputs?: string;
}

export interface RepoAtMerge {
  change: Change;
  rollouts: ReadonlyMap<RolloutKey, ValidRollout>;
  placements: Placements;
  formerPlacements: Placements;
  /** Some file has a problem, so a rollout that is not listed may be hidden in it. */
  hasProblems: boolean;
  /** These rollouts keep what they had, although their own files are in order. */
  refused?: ReadonlySet<RolloutKey>;
  /** The commit descends from the one before, which is not so after a force push. */
  linear: boolean;
  /** These rollouts have the same workload as before, but this version builds it into another revision. */
  rebuilt?: ReadonlySet<RolloutKey>;
}

const documentsOf = (spec: RolloutSpec, placements: Placements): (PlacementDocument | undefined)[] =>
  placementKeys(spec).map((key) => placements[key]);

/** A cluster belongs to the last placement that selects it, so any field of a later placement can change its group. */
function groupingOf(spec: RolloutSpec, placements: Placements): string {
  // A `doNotDeploy` target moves no cluster past a gate, and must not wait for an approver while the run goes on.
  if (spec.upgrade) return contentHash(spec.upgrade.targets.filter(({ doNotDeploy }) => !doNotDeploy));
  const [first, ...later] = documentsOf(spec, placements).map((document) => document?.object);
  return contentHash([valueAt(first, 'spec', 'decisionStrategy') ?? null, ...later.map((each) => each?.spec ?? null)]);
}

/** Covers everything in Git that decides which clusters the rollout has. */
function selectionOf(spec: RolloutSpec, placements: Placements): string {
  return JSON.stringify(
    spec.upgrade?.targets ?? [placementKeys(spec), documentsOf(spec, placements).map((it) => it?.hash)],
  );
}

type Delivery = Pick<
  Desired,
  'spec' | 'grouping' | 'specChange' | 'newDefaults' | 'selectionChange' | 'weakenedBy' | 'heldPlacements'
>;

function deliveryAfter(old: Desired | undefined, spec: RolloutSpec, repo: RepoAtMerge): Delivery {
  const { change, placements, formerPlacements } = repo;
  const grouping = groupingOf(spec, placements);
  if (!old) return { spec, grouping, specChange: change };
  const regrouped = old.grouping !== grouping;
  const edited = regrouped || contentHash(old.spec) !== contentHash(spec);
  const reselected = selectionOf(old.spec, formerPlacements) !== selectionOf(spec, placements);
  const weakeners = edited && (regrouped || weakening(old.spec, spec)) ? authorsOf(change) : [];
  const waits = old.heldPlacements || weakening(old.spec, spec) || (regrouped && hasGates(old.spec));
  const used = [...(old.heldPlacements ?? []), ...placementKeys(old.spec), ...placementKeys(spec)];
  const newDefaults = edited ? old.builder !== BUILDER_VERSION : old.newDefaults;
  const selectionChange = reselected ? change : old.selectionChange;
  const weakenedNow = Object.fromEntries(weakeners.map((login) => [login, change.commit]));
  const weakenedBy = weakeners.length > 0 ? { ...old.weakenedBy, ...weakenedNow } : old.weakenedBy;
  return {
    spec,
    grouping,
    specChange: edited && old.source?.commit !== change.commit ? change : old.specChange,
    ...(newDefaults && { newDefaults }),
    ...(waits && !spec.upgrade && { heldPlacements: [...new Set(used)] }),
    ...(selectionChange && { selectionChange }),
    ...(weakenedBy && { weakenedBy }),
  };
}

type Workload = Pick<Desired, 'revision' | 'change' | 'files' | 'source' | 'replaced'>;

function workloadAfter(old: Desired | undefined, revision: string | null, files: string[], change: Change): Workload {
  const source = revision === null ? undefined : { commit: change.commit, files };
  const same = old?.revision === revision ? old : undefined;
  const replaced = same ? same.replaced : old?.revision && old.source && { revision: old.revision, ...old.source };
  return {
    revision,
    // The files go with the commit, so that the two together can always restore the revision.
    change: same?.change ?? change,
    files: same?.files ?? files,
    ...(source && { source }),
    ...(replaced && { replaced }),
  };
}

function rebuiltFromAfter(
  old: Desired | undefined,
  revision: string,
  rebuilt: boolean | undefined,
): string[] | undefined {
  if (old?.revision === revision) return old.rebuiltFrom;
  return rebuilt && old?.revision ? [...(old.rebuiltFrom ?? []), old.revision] : undefined;
}

const listed = (orphaned: string[]): Pick<Desired, 'orphaned'> => (orphaned.length > 0 ? { orphaned } : {});

/**
 * Gives what Git asks of a rollout after one merge. A broken rollout keeps its workload, and never counts as deleted.
 */
function desiredAfter(key: RolloutKey, old: Desired | undefined, repo: RepoAtMerge): Desired | undefined {
  const declared = repo.rollouts.get(key);
  if (declared) {
    const workload = workloadAfter(old, declared.hash, declared.files, repo.change);
    const { steps, objects, renderer, places } = declared;
    const rebuiltFrom = rebuiltFromAfter(old, declared.hash, repo.rebuilt?.has(key));
    return {
      ...deliveryAfter(old, declared.spec, repo),
      ...workload,
      objects,
      ...listed(orphanedAfter(old, objects)),
      builder: BUILDER_VERSION,
      ...(renderer && { renderer }),
      ...(places && { places }),
      ...(rebuiltFrom && { rebuiltFrom }),
      ...(steps.length > 0 && { steps }),
    };
  }
  if (!old || old.revision === null) return old;
  const lostInForcePush = old.lostInForcePush || !repo.linear;
  // The rollout's Placements go to the hub even when its own file is broken or gone.
  const delivery = deliveryAfter(old, old.spec, repo);
  if (!lostInForcePush && !repo.hasProblems && !repo.refused?.has(key))
    return {
      ...delivery,
      ...workloadAfter(old, null, old.files, repo.change),
      ...listed(orphanedAfter(old)),
      builder: old.builder,
    };
  return {
    ...old,
    ...delivery,
    refusedAt: old.refusedAt ?? repo.change.at,
    ...(lostInForcePush && { lostInForcePush }),
  };
}

/**
 * Only the last merge decides what is run. Replaying the merges one by one, oldest first, tells who made each change,
 * so that checks and the ban on self-approval apply as if each merge had been read by itself.
 */
export function nextDesired(
  key: RolloutKey,
  old: Desired | undefined,
  repos: { whole: RepoAtMerge; oneByOne: readonly RepoAtMerge[] },
): Desired | undefined {
  const next = desiredAfter(key, old, repos.whole);
  if (!next || repos.oneByOne.length < 2) return next;
  // A rollout that is kept in the end was never removed, so it follows the edits of its Placements in every merge.
  const merges = repos.oneByOne.map((repo) => (next.refusedAt === undefined ? repo : { ...repo, hasProblems: true }));
  const attributed = merges.reduce((known, repo) => desiredAfter(key, known, repo), old) ?? next;
  const revised = next.revision !== old?.revision && attributed.revision === next.revision;
  const replaced = attributed.replaced?.revision === old?.revision ? attributed.replaced : undefined;
  return {
    ...next,
    ...(revised && { change: attributed.change, files: attributed.files, ...(replaced && { replaced }) }),
    ...(next.specChange !== old?.specChange && { specChange: attributed.specChange }),
    ...(next.selectionChange !== old?.selectionChange &&
      attributed.selectionChange && { selectionChange: attributed.selectionChange }),
    ...(next.refusedAt !== undefined && { refusedAt: attributed.refusedAt ?? next.refusedAt }),
    ...listed(
      [...new Set([...(next.orphaned ?? []), ...(attributed.orphaned ?? [])])].filter((key) => !next.objects?.[key]),
    ),
    ...(attributed.weakenedBy && { weakenedBy: attributed.weakenedBy }),
  };
}
