import pLimit from 'p-limit';
import type { Config } from '../../config/load.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import { type RolloutKey, type RolloutSpec, rolloutKey } from '../../core/model/spec.ts';
import { type DeliveredObject, deletedObjects, objectsOf } from '../../core/plan/objects.ts';
import {
  heldRevisions,
  knownClusters,
  type OverlappingRollout,
  type RolloutChange,
} from '../../core/plan/rollout-change.ts';
import type { Scope } from '../../core/plan/scope.ts';
import { toleratesUnreachable } from '../../core/plan/warnings.ts';
import type { RolloutView } from '../../core/view/types.ts';
import { describeManifest } from '../../core/works/manifest.ts';
import type { HubQuestions } from './hub-questions.ts';

const READ_CONCURRENCY = 16;
const MAX_OVERLAPS = 10;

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

export async function objectsByRollout(context: Context): Promise<Map<RolloutKey, Set<string>>> {
  const owned = await pLimit(READ_CONCURRENCY).map(
    Object.entries(context.scope.after.rollouts),
    async ([rollout, { revision }]): Promise<[RolloutKey, Set<string>]> => [
      rollout,
      new Set(objectsOf(await revisionOf(context, rollout, revision)).keys()),
    ],
  );
  return new Map(owned);
}

function overlapsWith(
  { deployed }: Context,
  own: RolloutKey,
  delivered: Map<string, DeliveredObject>,
  owners: Map<RolloutKey, Set<string>>,
): Promise<OverlappingRollout[]> {
  const overlaps = [...owners].flatMap(([rollout, keys]) => {
    const objects = [...delivered].filter(([key]) => keys.has(key)).map(([, { id }]) => describeManifest(id));
    return rollout !== own && objects.length > 0 ? [{ rollout, objects }] : [];
  });
  return Promise.all(
    overlaps
      .slice(0, MAX_OVERLAPS)
      .map(async (overlap) => ({ ...overlap, clusters: knownClusters(await deployed?.view(overlap.rollout)) })),
  );
}

async function intolerantPlacements(
  { scope, hub }: Context,
  { namespace, placements, upgrade }: RolloutSpec,
): Promise<string[]> {
  const intolerant: string[] = [];
  for (const { name } of upgrade ? [] : placements) {
    const inGit = scope.after.placements[rolloutKey({ namespace, name })];
    const spec = inGit
      ? (inGit.object.spec ?? {})
      : await hub.query('the tolerations of Placements that are not in Git', (it) => it.placementSpec(namespace, name));
    if (spec !== undefined && !toleratesUnreachable(spec)) intolerant.push(name);
  }
  return intolerant;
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

export async function gatherChange(
  context: Context,
  rollout: RolloutKey,
  owners: Map<RolloutKey, Set<string>>,
): Promise<RolloutChange> {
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
  return {
    rollout,
    before: scope.before.rollouts[rollout],
    after,
    at: loaded && { file: loaded.files[0] ?? '', line: loaded.line },
    against,
    from,
    held,
    to,
    editedPlacements: spec.placements.map(({ name }) => name).filter((name) => edited.includes(name)),
    view,
    fleet: await hub.fleet(spec),
    intolerant: await intolerantPlacements(context, spec),
    liveReplicaSet:
      !spec.upgrade && !!(await hub.query('live ManifestWorkReplicaSets', (it) => it.hasReplicaSet(spec))),
    overlapping: await overlapsWith(context, rollout, objectsOf(to), owners),
    takenOverBy: await overlapsWith(context, rollout, deletedObjects([from, ...held], to), owners),
    freeze: scope.after.freeze,
    now,
  };
}
