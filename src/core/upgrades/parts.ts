import type { Health } from '../model/observation.ts';
import { type Conditions, describeCondition } from './conditions.ts';

/** A Cluster's conditions leave out much of what these objects report, so each is judged by itself. */
export type PartRole = 'controlPlane' | 'machinePool' | 'machineDeployment';

/** A count is missing where the object's API does not have it. */
export interface Replicas {
  desired?: number;
  current?: number;
  ready?: number;
  upToDate?: number;
}

export interface PartReport {
  role: PartRole;
  /** The object's kind and name. */
  title: string;
  generation: number;
  deleting: boolean;
  /** The cloud's own autoscaler sizes the pool, so `spec.replicas` may say anything. */
  scaledOutside: boolean;
  spec: { replicas?: number; version?: string };
  status?: {
    observedGeneration?: number;
    conditions?: Conditions;
    phase?: string;
    ready?: boolean;
    version?: string;
    failureReason?: string;
    failureMessage?: string;
    replicas?: number;
    readyReplicas?: number;
    updatedReplicas?: number;
    upToDateReplicas?: number;
    deprecated?: { v1beta1?: { conditions?: Conditions; readyReplicas?: number } };
  };
}

export interface Part {
  role: PartRole;
  health: Health;
}

type Status = NonNullable<PartReport['status']>;

/** Providers have their own words for a change, such as `EKSControlPlaneUpdating` and `ROSAControlPlaneUpgrading`. */
const CHANGING = /(RollingOut|Updating|Upgrading)$/;
/** A pool is `Scaling` whenever an outside autoscaler has given it another size than its spec. */
const STEADY_PHASES = ['Running', 'Scaling'];

export function replicaTrouble({ desired, current = 0, ready = 0, upToDate = current }: Replicas): string | undefined {
  if (desired === undefined) return undefined;
  if (upToDate < current) return `${upToDate} of ${current} replicas are up to date.`;
  if (ready < desired) return `${ready} of ${desired} replicas are ready.`;
  return current > desired ? `It has ${current} replicas, and wants ${desired}.` : undefined;
}

function replicasOf({ role, spec, scaledOutside }: PartReport, status: Status): Replicas {
  const { replicas: current = 0, readyReplicas = 0, upToDateReplicas, updatedReplicas } = status;
  // In v1beta2 a pool without Machines calls every replica ready, and only its deprecated count looks at the nodes.
  const byNodes = role === 'machinePool' ? status.deprecated?.v1beta1 : undefined;
  const ready = byNodes ? Math.min(readyReplicas, byNodes.readyReplicas ?? 0) : readyReplicas;
  if (scaledOutside) return { desired: current, current, ready };
  return { desired: spec.replicas, current, ready, upToDate: upToDateReplicas ?? updatedReplicas };
}

function conditionTrouble({ role }: PartReport, { conditions, deprecated }: Status): string | undefined {
  // A MachineDeployment's counts say all that its Ready and Available do.
  const required = role === 'machineDeployment' ? [] : ['Ready', 'Available'];
  const unmet = [...(conditions ?? []), ...(deprecated?.v1beta1?.conditions ?? [])].find(({ type, status }) =>
    CHANGING.test(type) ? status === 'True' : required.includes(type) && status !== 'True',
  );
  return unmet && describeCondition(unmet);
}

/** A managed control plane may run a later version than its spec, and may leave out the patch number. */
function versionTrouble(wanted = '', running = ''): string | undefined {
  const [to = [], from = []] = [wanted, running].map((text) =>
    /\d+(\.\d+){1,2}/.exec(text)?.[0].split('.').map(Number),
  );
  const gap = to.map((number, place) => number - (from[place] ?? number)).find(Boolean) ?? 0;
  return gap > 0 ? `It runs ${running}, and wants ${wanted}.` : undefined;
}

function troubleOf(report: PartReport, status: Status): string | undefined {
  const { phase = 'unknown' } = status;
  return (
    conditionTrouble(report, status) ??
    replicaTrouble(replicasOf(report, status)) ??
    versionTrouble(report.spec.version, status.version) ??
    (report.role === 'machinePool' && !STEADY_PHASES.includes(phase) ? `Its phase is ${phase}.` : undefined) ??
    (status.ready === false ? 'Its status.ready is false.' : undefined)
  );
}

export function unreadyPart(role: PartRole, title: string, trouble: string): Part {
  return { role, health: { state: 'progressing', code: 'Upgrading', reason: `${title}: ${trouble}` } };
}

export function judgePart(report: PartReport): Part {
  const { role, title, generation, status } = report;
  if (report.deleting) return unreadyPart(role, title, 'It is being deleted.');
  // Some control planes, such as AKS's, do not say which generation their status is about.
  const observed = status?.observedGeneration ?? (role === 'controlPlane' ? generation : undefined);
  if (!status || observed !== generation) {
    const reason = `${title} has no status for generation ${generation} yet. If this lasts, check its controller.`;
    return { role, health: { state: 'progressing', code: 'AwaitingController', reason } };
  }
  const failure = terminalFailure(title, status);
  if (failure) return { role, health: failure };
  const trouble = troubleOf(report, status);
  return trouble ? unreadyPart(role, title, trouble) : { role, health: { state: 'healthy' } };
}

/** In v1beta1 these fields mean that an object needs a person. v1beta2 has deprecated them, and never clears them. */
export function terminalFailure(
  title: string,
  { failureReason, failureMessage }: Pick<Status, 'failureReason' | 'failureMessage'>,
): Health | undefined {
  const text = failureMessage || failureReason;
  return text ? { state: 'failed', code: 'TerminalFailure', reason: `${title} has failed: ${text}` } : undefined;
}
