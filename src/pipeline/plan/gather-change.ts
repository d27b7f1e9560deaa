import type { Config } from '../../config/load.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { FleetView } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import { placementNames, type RolloutKey, type RolloutSpec, sharePlacement } from '../../core/model/spec.ts';
import { keepersOf } from '../../core/ownership/keepers.ts';
import { pinnedRevision } from '../../core/pins/pins.ts';
import { heldRevisions, mayBeSelected, type RolloutChange } from '../../core/plan/rollout-change.ts';
import type { Scope } from '../../core/plan/scope.ts';
import type { RolloutView } from '../../core/view/types.ts';
import type { HubQuestions } from './hub-questions.ts';

export interface Deployed {
  index?: RepoIndex;
  view(rollout: RolloutKey): Promise<RolloutView | undefined>;
  revision(rollout: RolloutKey, hash: string): Promise<Revision | undefined>;
}

export interface Context {
  scope: Scope;
  base: Config;
  merged: Config;
  deployed: Deployed | undefined;
  hub: HubQuestions;
  now: number;
}

/** The stored copy comes first: it has the defaults that the clusters really got, and costs GitHub nothing. */
async function revisionOf(
  { base, merged, deployed }: Context,
  rollout: RolloutKey,
  hash: string | null | undefined,
): Promise<Revision | undefined> {
  if (!hash) return undefined;
  const inGit = [merged, base].map(({ rollouts }) => rollouts.get(rollout)).find((loaded) => loaded?.hash === hash);
  return (await deployed?.revision(rollout, hash)) ?? inGit?.revision();
}

/** Gives the clusters that a rollout may have after the merge, unless one of its Placements cannot be read. */
function clustersAfter(scope: Scope, spec: RolloutSpec, fleet: FleetView | undefined): string[] | undefined {
  if (!fleet) return undefined;
  const lists = placementNames(spec).map((name) => {
    const edited = scope.placements.find((each) => each.name === name && each.namespace === spec.namespace);
    const view = fleet.placements.get(name);
    return edited
      ? mayBeSelected(edited, fleet)
      : view?.ready
        ? view.groups.flatMap(({ clusters }) => clusters)
        : undefined;
  });
  return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
}

async function unmetDependencies(
  { scope, hub }: Context,
  spec: RolloutSpec,
  fleet: FleetView | undefined,
): Promise<RolloutKey[]> {
  const own = new Set(spec.dependsOn && clustersAfter(scope, spec, fleet));
  const unmet: RolloutKey[] = [];
  for (const key of own.size > 0 ? (spec.dependsOn ?? []) : []) {
    const other = scope.after.rollouts[key]?.spec;
    const theirs = other && clustersAfter(scope, other, await hub.fleet(other));
    if (theirs && !theirs.some((name) => own.has(name))) unmet.push(key);
  }
  return unmet;
}

async function baseline(
  context: Context,
  rollout: RolloutKey,
  view: RolloutView | undefined,
): Promise<Pick<RolloutChange, 'against' | 'from'>> {
  const stable = await revisionOf(context, rollout, view?.stable);
  if (stable) return { against: 'stable', from: stable };
  const from = await revisionOf(context, rollout, context.scope.before.rollouts[rollout]?.revision);
  return { against: from ? 'base' : 'nothing', from };
}

function keptElsewhere({ before, after: { rollouts } }: Scope, rollout: RolloutKey, spec: RolloutSpec): string[] {
  const meets = (other: RolloutSpec | undefined): boolean => !!other && sharePlacement(spec, other);
  return [before.rollouts, rollouts]
    .flatMap((side) => [...keepersOf(rollouts, side[rollout]?.objects ?? {})])
    .flatMap(([other, keys]) => (other !== rollout && meets(rollouts[other]?.spec) ? keys : []));
}

export async function gatherChange(context: Context, rollout: RolloutKey): Promise<RolloutChange> {
  const { scope, merged, deployed, hub, now } = context;
  const after = scope.after.rollouts[rollout];
  if (!after) throw new Error(`${rollout} changed, and is not in the index.`);
  const { spec } = after;
  const loaded = merged.rollouts.get(rollout);
  const view = await deployed?.view(rollout);
  const to = await revisionOf(context, rollout, after.revision);
  const { against, from } = await baseline(context, rollout, view);
  const others = await Promise.all(heldRevisions(view).map((hash) => revisionOf(context, rollout, hash)));
  const held = others.filter((revision) => revision !== undefined);
  const edited = scope.placements.filter(({ namespace }) => namespace === spec.namespace).map(({ name }) => name);
  const named = (spec.pins ?? []).map((pin) => revisionOf(context, rollout, pinnedRevision(pin, view?.history ?? [])));
  const pinned = (await Promise.all(named)).filter((revision) => revision !== undefined);
  const hasPins = spec.pins ?? scope.before.rollouts[rollout]?.spec.pins;
  const fleet = await hub.fleet(
    spec,
    [to, hasPins && from, ...pinned].filter((revision) => revision !== undefined),
  );
  const [upstreamBefore, upstream] = [scope.before, scope.after].map(
    ({ rollouts }) => rollouts[spec.promoteFrom ?? '']?.revision,
  );
  return {
    rollout,
    before: scope.before.rollouts[rollout],
    after,
    at: loaded && { file: loaded.files[0] ?? '', line: loaded.line },
    against,
    from,
    held,
    to,
    notes: loaded?.notes,
    editedPlacements: placementNames(spec).filter((name) => edited.includes(name)),
    view,
    fleet,
    withSpec: fleet?.withSpec ?? new Map(),
    pinned,
    upstreamChanges: upstreamBefore !== upstream,
    liveReplicaSet:
      !spec.upgrade && !!(await hub.query('live ManifestWorkReplicaSets', (it) => it.hasReplicaSet(spec))),
    handovers: Object.entries(scope.after.rollouts).flatMap(([to, { received = [] }]) =>
      received.flatMap(({ from: giver, objects }) => (giver === rollout ? { to, objects } : [])),
    ),
    keptElsewhere: keptElsewhere(scope, rollout, spec),
    unmetDependencies: await unmetDependencies(context, spec, fleet),
    freeze: scope.after.freeze,
    now,
  };
}
