import type { Hub } from '../ports/hub.ts';
import type { Clock, Log } from '../ports/system.ts';
import { UpgradeTarget } from './capi/upgrade-target.ts';
import { HubApi } from './kube/api.ts';
import type { Transport } from './kube/transport.ts';
import { sharedClusters, surveyClusters } from './works/clusters.ts';
import { applyPlacement } from './works/placements.ts';
import { planQueries } from './works/plan-queries.ts';
import { surveyPlacements, surveyWorks, takeover } from './works/survey.ts';
import { openWorkTarget } from './works/target.ts';

export function createHub({ transport, clock, log }: { transport: Transport; clock: Clock; log: Log }): Hub {
  const api = new HubApi(transport, clock);
  const context = { api, clock, log };
  const clusters = sharedClusters(context);
  return {
    open: (options) =>
      options.spec.upgrade
        ? new UpgradeTarget(context, options.spec.upgrade, options)
        : openWorkTarget(context, clusters, options),
    applyPlacement: (placement, current) => applyPlacement(api, placement, current),
    takeover: takeover(api),
    planQueries: planQueries(api),
    surveyPlacements: () => surveyPlacements(api),
    surveyWorks: () => surveyWorks(api),
    surveyClusters: () => surveyClusters(api),
  };
}
