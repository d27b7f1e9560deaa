import { type Conditions, describeCondition, findCondition } from './conditions.ts';

export const PAUSED_ANNOTATION = 'cluster.x-k8s.io/paused';

export interface ClassReport {
  namespace: string;
  name: string;
  generation: number;
  paused: boolean;
  deleting: boolean;
  status: { observedGeneration?: number; conditions?: Conditions };
}

export interface ClassState {
  deleting: boolean;
  /** Cluster API acts on the clusters of this class. It does so for a paused class too, until that is edited. */
  reconciled: boolean;
  /** Why no cluster may be moved to the class, and the fix. */
  problem?: string;
}

export function missingClass(namespace: string, className: string): string {
  return `ClusterClass ${namespace}/${className} is not on the hub. Create it there, or correct spec.className.`;
}

/** This is the test of Cluster API's own webhook, which only warns when it fails, and then skips its other checks. */
function whyUnreconciled({ generation, status }: ClassReport): string | undefined {
  const variables =
    findCondition(status.conditions, 'VariablesReady') ?? findCondition(status.conditions, 'VariablesReconciled');
  if (variables && variables.status !== 'True') return describeCondition(variables);
  if (variables && status.observedGeneration === generation) return undefined;
  return `Cluster API has yet to accept its generation ${generation}.`;
}

export function classState(report: ClassReport): ClassState {
  const { namespace, name, paused, deleting } = report;
  const why = whyUnreconciled(report);
  const state = { deleting, reconciled: !why };
  const subject = `ClusterClass ${namespace}/${name}`;
  if (deleting) return { ...state, problem: missingClass(namespace, name) };
  if (paused) return { ...state, problem: `${subject} is paused. Remove its annotation ${PAUSED_ANNOTATION}.` };
  if (!why) return state;
  const fix = "Check its templates, its variables and the log of Cluster API's controller.";
  return { ...state, problem: `${subject} is not reconciled. ${fix} ${why}` };
}
