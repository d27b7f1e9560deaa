import { chunked } from '../../core/base/chunked.ts';
import type { JsonObject } from '../../core/base/json.ts';
import { DECISION_LABEL, DECISIONS } from '../../hub/works/resources.ts';
import { apiVersionOf, type NewObject, timestamp } from './objects.ts';

const CLUSTERS_PER_DECISION = 100;

export interface GroupDraft {
  name: string;
  clusters: readonly string[];
}

/** Gives the PlacementDecisions and the Placement's status that OCM's controller writes for these groups. */
export function decisionsFor(
  placement: { namespace?: string; name: string },
  groups: readonly GroupDraft[],
  since: number,
  whyNone = 'NoManagedClusterMatched',
): { decisions: NewObject[]; status: JsonObject } {
  const decisions: NewObject[] = [];
  const decisionGroups = (groups.length > 0 ? groups : [{ name: '', clusters: [] }]).map((group, index) => {
    const labels = {
      [DECISION_LABEL.placement]: placement.name,
      [DECISION_LABEL.groupIndex]: String(index),
      [DECISION_LABEL.groupName]: group.name,
    };
    const names = (group.clusters.length > 0 ? chunked(group.clusters, CLUSTERS_PER_DECISION) : [[]]).map(
      (clusters) => {
        const name = `${placement.name}-decision-${decisions.length + 1}`;
        decisions.push({
          apiVersion: apiVersionOf(DECISIONS),
          kind: 'PlacementDecision',
          metadata: { namespace: placement.namespace, name, labels },
          status: { decisions: clusters.map((clusterName) => ({ clusterName, reason: '' })) },
        });
        return name;
      },
    );
    return {
      decisionGroupIndex: index,
      decisionGroupName: group.name,
      decisions: names,
      clusterCount: group.clusters.length,
    };
  });
  const count = groups.reduce((sum, { clusters }) => sum + clusters.length, 0);
  const satisfied =
    count > 0 ? { status: 'True', reason: 'AllDecisionsScheduled' } : { status: 'False', reason: whyNone };
  const conditions = [{ type: 'PlacementSatisfied', ...satisfied, message: '', lastTransitionTime: timestamp(since) }];
  return { decisions, status: { numberOfSelectedClusters: count, decisionGroups, conditions } };
}
