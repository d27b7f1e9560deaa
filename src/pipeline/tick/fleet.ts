import { groupBy } from '../../core/base/group-by.ts';
import { addSuspects } from '../../core/fleet/health-news.ts';
import { membersDiffer } from '../../core/fleet/interest.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import { placementKeys, placementNames, type RolloutKey } from '../../core/model/spec.ts';
import type { PlacementSurvey } from '../../ports/hub.ts';
import type { Ports } from '../../ports/index.ts';
import type { Due } from '../../ports/store.ts';
import { wakeRollouts } from '../dispatch.ts';
import type { FleetSeen } from '../fleet/notes.ts';
import { followClusters } from './clusters.ts';
import { readInterests } from './interests.ts';

type FleetPorts = Pick<Ports, 'hub' | 'store' | 'dispatcher' | 'clock' | 'log'>;

export interface FleetLook {
  index: RepoIndex;
  version: number;
  due: Due;
  placements: PlacementSurvey;
}

export interface FleetWatched {
  seen: FleetSeen;
  woke: boolean;
}

/** A rollout with news that may mean nothing to it. */
interface Doubtful {
  rollout: RolloutKey;
  namespace: string;
  placements: readonly string[];
  /** Its decisions or some cluster have changed. */
  fleetChanged: boolean;
  /** Its works or the repo have changed. */
  runChanged: boolean;
}

/** Finds the rollouts that have no `Interest`, or whose news touches it. */
async function concernedBy(
  { hub, store }: FleetPorts,
  news: readonly Doubtful[],
  clusters: { changed: ReadonlySet<string>; offline: ReadonlySet<string> },
): Promise<RolloutKey[]> {
  if (news.length === 0) return [];
  const summaries = await store.listSummaries();
  const digests = new Map(summaries.map(({ rollout, interest }) => [rollout, interest]));
  const isCertain = ({ rollout, runChanged }: Doubtful): boolean => {
    const interest = digests.get(rollout);
    return !interest || (interest.inRun && runChanged);
  };
  const concerned = news.filter(isCertain);
  const compared = news.filter((each) => each.fleetChanged && !isCertain(each));
  const interests = await readInterests(store, summaries, new Set(compared.map(({ rollout }) => rollout)));
  for (const [namespace, alike] of groupBy(compared, (each) => each.namespace)) {
    const views = await hub.readPlacements(namespace);
    const isTouched = ({ rollout, placements }: Doubtful): boolean => {
      const interest = interests.get(rollout);
      if (!interest || interest.awaited.some((cluster) => clusters.changed.has(cluster))) return true;
      return membersDiffer(interest.members, placements, views, clusters.offline);
    };
    concerned.push(...alike.filter(isTouched));
  }
  return concerned.map(({ rollout }) => rollout);
}

/** Watches the Placements, the clusters and the works once for everyone, and wakes only the rollouts that they concern. */
export async function watchFleet(
  ports: FleetPorts,
  look: FleetLook,
  last: FleetSeen | undefined,
): Promise<FleetWatched> {
  const { index, version, due } = look;
  const timed = new Set(due.timed);
  const [clusters, { works, position }] = await Promise.all([
    followClusters(ports, last?.clusters),
    ports.hub.workNews(last?.works),
  ]);
  const working = new Set([...due.leased, ...due.rollouts.map(({ rollout }) => rollout)]);
  const placements: FleetSeen['placements'] = {};
  const [woken, postponed, doubtful]: [RolloutKey[], RolloutKey[], Doubtful[]] = [[], [], []];
  const waited = new Set(last?.postponed);
  // The index forgets a withdrawn rollout, which may still wait for a cluster that was offline.
  for (const rollout of new Set([...Object.keys(index.rollouts), ...timed, ...working])) {
    const desired = index.rollouts[rollout];
    const spec = desired?.revision === null ? undefined : desired?.spec;
    const keys = spec ? placementKeys(spec) : [];
    for (const key of keys) {
      const { specVersion = '', decisionsVersion = '' } = look.placements.get(key) ?? {};
      placements[key] = { specVersion, decisionsVersion };
    }
    const hasNew = (part: 'specVersion' | 'decisionsVersion'): boolean =>
      keys.some((key) => placements[key]?.[part] !== last?.placements[key]?.[part]);
    const waits = working.has(rollout) || timed.has(rollout);
    const fleetChanged = hasNew('decisionsVersion') || (clusters.changed.size > 0 && (keys.length > 0 || waits));
    const worksChanged = works?.has(rollout) ?? true;
    const runChanged = waits && (worksChanged || version !== last?.index);
    const certain = hasNew('specVersion') || waited.has(rollout);
    if (!certain && !fleetChanged && !runChanged) continue;
    const [namespace = ''] = rollout.split('/');
    const names = spec ? placementNames(spec) : [];
    if (working.has(rollout)) postponed.push(rollout);
    else if (certain) woken.push(rollout);
    else doubtful.push({ rollout, namespace, placements: names, fleetChanged, runChanged });
  }
  const offline = new Set(clusters.seen.offline);
  woken.push(...(await concernedBy(ports, doubtful, { ...clusters, offline })));
  await wakeRollouts(ports, woken);
  const now = ports.clock.now();
  const seenTo = new Set([...woken, ...postponed]);
  const isUnseen = ([rollout]: [RolloutKey, unknown]): boolean => !seenTo.has(rollout) && rollout in index.rollouts;
  const known = Object.fromEntries(Object.entries(last?.suspects ?? {}).filter(isUnseen));
  const seen = {
    index: version,
    placements,
    clusters: clusters.seen,
    works: position,
    missedAt: last && !works ? now : last?.missedAt,
    suspects: addSuspects(known, new Map([...(works ?? [])].filter(isUnseen)), now),
    postponed,
  };
  return { seen, woke: woken.length > 0 };
}
