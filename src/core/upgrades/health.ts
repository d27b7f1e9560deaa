import type { Health } from '../model/observation.ts';
import type { ClassState } from './classes.ts';
import { type Condition, type Conditions, describeCondition, findCondition } from './conditions.ts';
import { type Part, replicaTrouble, terminalFailure, unreadyPart } from './parts.ts';

/**
 * Several controllers answer a move one after another, over separate watches, and some do not say which generation they
 * have seen. A cluster can look ready in between, and only time tells.
 */
const SETTLE_MS = 10_000;

interface Totals {
  desiredReplicas?: number;
  replicas?: number;
  readyReplicas?: number;
  upToDateReplicas?: number;
}

export interface ClusterReport {
  version: 'v1beta1' | 'v1beta2';
  generation: number;
  paused: boolean;
  status: {
    observedGeneration?: number;
    conditions?: Conditions;
    /** The later releases that serve v1beta1 put the next version's conditions here. */
    v1beta2?: { conditions?: Conditions } | null;
    /** Only v1beta1 has these two. */
    failureReason?: string;
    failureMessage?: string;
    /** Only v1beta2 has these two. */
    controlPlane?: Totals;
    workers?: Totals;
  };
}

interface Requirement {
  type: string;
  wanted: 'True' | 'False';
  found: Condition | undefined;
}

const TOPOLOGY = 'TopologyReconciled';
const CONDITIONS = [TOPOLOGY, 'RollingOut', 'Available'];
/** These are the reasons of v1beta2 and of v1beta1. */
const FAILED_REASONS = ['ReconcileFailed', 'TopologyReconcileFailed'];

const progressing = (code: string, reason: string): Health => ({ state: 'progressing', code, reason });

function requirementsOf({ version, status }: ClusterReport): Requirement[] {
  const among = (conditions: Conditions, ...types: string[]): Requirement[] =>
    types.map((type) => ({
      type,
      wanted: type === 'RollingOut' ? 'False' : 'True',
      found: findCondition(conditions, type),
    }));
  if (version === 'v1beta2') return among(status.conditions, ...CONDITIONS);
  const newer = among(status.v1beta2?.conditions, ...CONDITIONS).filter(({ found }) => found);
  // The topology controller does not write `status.observedGeneration`, so its newer condition dates its older one better.
  const topologySeen = findCondition(status.v1beta2?.conditions, TOPOLOGY)?.observedGeneration;
  const dated = status.conditions?.map((each) => ({
    ...each,
    observedGeneration: (each.type === TOPOLOGY ? topologySeen : undefined) ?? status.observedGeneration,
  }));
  return [...among(dated, TOPOLOGY, 'Ready'), ...newer];
}

/** A condition about an earlier generation describes the old class, so it counts neither for nor against the cluster. */
function currentRequirements(report: ClusterReport): Requirement[] {
  return requirementsOf(report).map(({ found, ...rest }) => ({
    ...rest,
    found: found?.observedGeneration === report.generation ? found : undefined,
  }));
}

/** The Cluster's totals stand in for the objects that are not read, such as Machines that belong to no group. */
function partsFromTotals({ status }: ClusterReport, parts: readonly Part[]): Part[] {
  const judge = (role: Part['role'], title: string, totals: Totals = {}): Part[] => {
    if (parts.some((part) => (part.role === 'controlPlane') === (role === 'controlPlane'))) return [];
    const { desiredReplicas: desired, replicas: current, readyReplicas: ready, upToDateReplicas: upToDate } = totals;
    const trouble = replicaTrouble({ desired, current, ready, upToDate });
    return trouble ? [unreadyPart(role, title, trouble)] : [];
  };
  return [
    ...judge('controlPlane', 'The control plane', status.controlPlane),
    ...judge('machineDeployment', 'The workers', status.workers),
  ];
}

function awaited(requirements: readonly Requirement[], generation: number): Health | undefined {
  for (const { wanted, found } of requirements) {
    if (found && found.status !== wanted) return progressing('Upgrading', describeCondition(found));
  }
  const missing = requirements.filter(({ found }) => !found).map(({ type }) => type);
  if (missing.length === 0) return undefined;
  return progressing(
    'AwaitingController',
    `Cluster API has yet to report ${[...new Set(missing)].join(', ')} for generation ${generation}. If this lasts, check its controller.`,
  );
}

/** `parts` are the cluster's control plane and groups of workers, and `ownClass` is the class that it has now. */
export function upgradeHealth(report: ClusterReport, parts: readonly Part[] = [], ownClass?: ClassState): Health {
  const { version, generation, status } = report;
  const requirements = currentRequirements(report);
  const topology = requirements.flatMap(({ type, found }) => (type === TOPOLOGY ? [found] : []));
  const failed = topology.find((found) => found?.status === 'False' && FAILED_REASONS.includes(found.reason ?? ''));
  // Cluster API reports a failure on every cluster of an unreconciled class, but has not touched any of them.
  if (failed && ownClass?.problem && !ownClass.reconciled) return progressing('AwaitingClass', ownClass.problem);
  if (failed) return { state: 'failed', code: 'ReconcileFailed', reason: describeCondition(failed) };
  if (report.paused)
    return progressing('Paused', 'It is paused, so Cluster API does not act on its class. Unpause it.');

  const all = [...parts, ...partsFromTotals(report, parts)].map(({ health }) => health);
  // Until the topology controller has answered, the parts are still those of the old class.
  const broken = topology.every(Boolean)
    ? (all.find(({ state }) => state === 'failed') ?? terminalFailure('The Cluster', status))
    : undefined;
  const unready = broken ?? awaited(requirements, generation) ?? all.find(({ state }) => state !== 'healthy');
  if (unready) return unready;
  const dated = version === 'v1beta2' || findCondition(status.v1beta2?.conditions, TOPOLOGY);
  return dated && parts.length === 0 ? { state: 'healthy' } : { state: 'healthy', settleMs: SETTLE_MS };
}
