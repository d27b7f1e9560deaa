import type { Hub } from '../ports/hub.ts';
import type { Clock, Log } from '../ports/system.ts';
import { UpgradeTarget } from './capi/upgrade-target.ts';
import { HubApi } from './kube/api.ts';
import type { Transport } from './kube/transport.ts';
import { clusterNews } from './works/clusters.ts';
import { applyPlacement, readPlacements } from './works/placements.ts';
import { planQueries } from './works/plan-queries.ts';
import { readHealth, surveyPlacements, takeover, workNews } from './works/survey.ts';
import { surveyWorks } from './works/sweep.ts';
import { openWorkTarget, sharedFleet } from './works/target.ts';

export function createHub({ transport, clock, log }: { transport: Transport; clock: Clock; log: Log }): Hub {
  const api = new HubApi(transport, clock);
  const context = { api, clock, log };
  const shared = sharedFleet(context);
  return {
    open: (options) =>
      options.spec.upgrade
        ? new UpgradeTarget(context, options.spec.upgrade, options)
        : openWorkTarget(context, shared, options),
    applyPlacement: (placement, current) => applyPlacement(api, placement, current),
    takeover: takeover(context),
    planQueries: planQueries(api),
    surveyPlacements: () => surveyPlacements(api),
    readPlacements: (namespace) => readPlacements(api, namespace),
    surveyWorks: (resume) => surveyWorks(api, resume),
    clusterNews: (position) => clusterNews(context, position),
    workNews: (position) => workNews(context, position),
    readHealth: (spec, work) => readHealth(context, spec, work),
  };
}
