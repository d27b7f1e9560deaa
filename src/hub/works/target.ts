import { isDeepStrictEqual } from 'node:util';
import type { ClusterFacts, Observation, PlacementView } from '../../core/model/observation.ts';
import { placementKeys } from '../../core/model/spec.ts';
import { type DecisionFacts, type PlacementFacts, selectClusters, withOffline } from '../../core/works/selection.ts';
import type { Target, TargetOptions } from '../../ports/hub.ts';
import { messageOf } from '../../ports/system.ts';
import { type HubContext, Informer } from '../kube/informer.ts';
import { probeCall } from '../kube/list.ts';
import { SharedInformers } from '../kube/shared-informers.ts';
import { ALL_CLUSTERS } from './clusters.ts';
import { Deliverer } from './deliver.ts';
import { WorkIndex } from './index-by-cluster.ts';
import { otherRolloutsReader } from './other-rollouts.ts';
import { WriteOutcomes } from './outcomes.ts';
import { decisionsOf, placementsOf } from './placements.ts';
import { workReader } from './record.ts';
import { PLACEMENTS } from './resources.ts';
import { WorkWriter } from './writer.ts';

/** Recomputes when `version` moves, and keeps the old result's identity when the new one is equal. */
function memoised<T>(version: () => number, compute: () => T): () => T {
  let last: { version: number; value: T } | undefined;
  return (): T => {
    if (last?.version !== version()) {
      const value = compute();
      last = { version: version(), value: last && isDeepStrictEqual(last.value, value) ? last.value : value };
    }
    return last.value;
  };
}

/** Rollouts differ only in their works, so they share their view of the fleet. */
export interface SharedFleet {
  clusters: SharedInformers<ClusterFacts>;
  placements: SharedInformers<PlacementFacts>;
  decisions: SharedInformers<DecisionFacts>;
}

export function sharedFleet(context: HubContext): SharedFleet {
  return {
    clusters: new SharedInformers(context),
    placements: new SharedInformers(context),
    decisions: new SharedInformers(context),
  };
}

/** This target delivers ManifestWorks to the clusters that Placements select. */
export function openWorkTarget(context: HubContext, shared: SharedFleet, options: TargetOptions): Target {
  const { spec, placementHashes } = options;
  let reported: string | undefined;
  // While one informer is down, changes in the others do not alter what `observe` says.
  const changed = (): void => {
    const before = reported;
    reported = problem();
    if (reported === undefined || reported !== before) options.onChange();
  };
  const index = new WorkIndex(context.clock, changed);
  const read = workReader(spec, context.clock);
  const works = new Informer(context, index.collection(spec, read), changed);
  const scope = placementKeys(spec).sort().join();
  const subscriptions = [
    shared.placements.subscribe(scope, placementsOf(spec), changed),
    shared.decisions.subscribe(scope, decisionsOf(spec), changed),
    shared.clusters.subscribe('', ALL_CLUSTERS, changed),
  ] as const;
  const [{ informer: placements }, { informer: decisions }, { informer: clusters }] = subscriptions;
  // A rollout that another only depends on is opened without placements, and an empty `in ()` is no valid selector.
  const informers = [
    ...(options.selectionOnly ? [] : [works]),
    ...(spec.placements.length > 0 ? [placements, decisions] : []),
    clusters,
  ];
  const writer = new WorkWriter(context.api, spec, works, read);
  const outcomes = new WriteOutcomes(context.api, spec, index, clusters);
  const readOthers = otherRolloutsReader(context.api, spec, context.clock);
  const deliverer = new Deliverer({ spec, index, clusters, writer, readOthers, outcomes, clock: context.clock });
  const problem = (): string | undefined => informers.find((informer) => informer.problem)?.problem;
  reported = problem();

  const scheduleVersion = (): number => placements.cache.changes + decisions.cache.changes;
  const selections = memoised(scheduleVersion, () =>
    spec.placements.map(({ name }) => {
      const placement = placements.cache.values.get(name);
      const view = selectClusters({
        key: `${spec.namespace}/${name}`,
        placement,
        decisions: [...decisions.cache.values.values()].filter((decision) => decision.placement === name),
        wantedHash: Object.hasOwn(placementHashes, name) ? placementHashes[name] : undefined,
      });
      return { name, placement, view };
    }),
  );
  const views = memoised(
    () => scheduleVersion() + clusters.cache.changes,
    () =>
      new Map<string, PlacementView>(
        selections().map(({ name, placement, view }) => [
          name,
          view.ready && placement ? withOffline(view, placement, clusters.cache.values) : view,
        ]),
      ),
  );

  const probe = async (): Promise<void> => {
    try {
      await context.api.sendOrThrow(probeCall(PLACEMENTS, spec.namespace));
    } catch (error) {
      for (const informer of informers) informer.interrupt(messageOf(error));
    }
  };

  let joined = false;
  return {
    async refresh(): Promise<void> {
      // A worker is often woken for a change that the tick has seen, and another's watch may have died before that.
      const joining = !joined;
      joined = true;
      if (joining) await Promise.all(informers.map((informer) => informer.listUnlessRecent()));
      else await (problem() ? Promise.all(informers.map((informer) => informer.sync())) : probe());
    },
    async rereadMembers(): Promise<void> {
      await Promise.all(informers.filter((informer) => informer !== works).map((informer) => informer.relist()));
    },
    observe(): Observation {
      const reason = problem();
      if (reason) return { reachable: false, reason };
      return {
        reachable: true,
        placements: views(),
        clusters: clusters.cache.values,
        deliveries: index.deliveries(clusters.cache),
        changesWithTime: index.hasTimers,
      };
    },
    hasSpecOf: (cluster, revision) => deliverer.hasSpecOf(cluster, revision),
    write: (write) => deliverer.write(write),
    remove: (write) => deliverer.remove(write),
    close(): void {
      works.close();
      index.close();
      for (const { release } of subscriptions) release();
    },
  };
}
