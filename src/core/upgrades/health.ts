import type { Health } from '../model/observation.ts';

export interface ClusterCondition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
}

export interface ClusterReport {
  version: 'v1beta1' | 'v1beta2';
  generation: number;
  paused: boolean;
  status: {
    observedGeneration?: number;
    conditions?: readonly ClusterCondition[] | null;
    /** The later releases that serve v1beta1 put the next version's conditions here. */
    v1beta2?: { conditions?: readonly ClusterCondition[] | null } | null;
  };
}

interface Requirement {
  type: string;
  wanted: 'True' | 'False';
  found: ClusterCondition | undefined;
}

const TOPOLOGY = 'TopologyReconciled';

function requirementsOf({ version, status }: ClusterReport): Requirement[] {
  const among = (conditions: readonly ClusterCondition[] | null | undefined, ...types: string[]): Requirement[] =>
    types.map((type) => ({
      type,
      wanted: type === 'RollingOut' ? 'False' : 'True',
      found: conditions?.find((condition) => condition.type === type),
    }));
  if (version === 'v1beta2') return among(status.conditions, TOPOLOGY, 'RollingOut', 'Available');
  const dated = status.conditions?.map((each) => ({ ...each, observedGeneration: status.observedGeneration }));
  // Ready can stay true while machines are replaced, and only the newer conditions tell.
  const newer = among(status.v1beta2?.conditions, TOPOLOGY, 'RollingOut').filter(({ found }) => found);
  return [...among(dated, TOPOLOGY, 'Ready'), ...newer];
}

function describe({ type, status, reason, message }: ClusterCondition): string {
  return `${type} is ${status}${reason ? ` (${reason})` : ''}${message ? `: ${message}` : '.'}`;
}

/**
 * A condition about an earlier generation describes the old class, so it counts neither for nor against the cluster.
 */
export function upgradeHealth(report: ClusterReport): Health {
  const progressing = (code: string, reason: string): Health => ({ state: 'progressing', code, reason });
  const requirements = requirementsOf(report).map(({ found, ...rest }) => ({
    ...rest,
    found: found?.observedGeneration === report.generation ? found : undefined,
  }));
  for (const { type, found } of requirements) {
    if (type === TOPOLOGY && found?.status === 'False' && found.reason === 'ReconcileFailed')
      return { state: 'failed', code: 'ReconcileFailed', reason: describe(found) };
  }
  if (report.paused)
    return progressing('Paused', 'It is paused, so Cluster API does not act on its class. Unpause it.');
  for (const { wanted, found } of requirements) {
    if (found && found.status !== wanted) return progressing('Upgrading', describe(found));
  }
  const missing = requirements.filter(({ found }) => !found).map(({ type }) => type);
  if (missing.length === 0) return { state: 'healthy' };
  return progressing(
    'AwaitingController',
    `Cluster API has yet to report ${[...new Set(missing)].join(', ')} for generation ${report.generation}. If this lasts, check its controller.`,
  );
}
