import { type JsonObject, objectsAt, textAt } from '../../core/base/json.ts';
import { guardOf } from '../../core/works/defaults/old-objects.ts';
import { healthyStatus, REPORTED } from '../../core/works/health/status-schema.ts';
import { CRD, configsFor, groupKind, identifyManifest, type ManifestId } from '../../core/works/manifest.ts';
import { POLICY_GROUP } from '../../core/works/policies/template.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import { INSPECTED } from '../../core/works/transition/probe.ts';
import type { Cluster } from './cluster.ts';
import { runRule } from './condition-rule.ts';
import { encode, faultOf, timestamp } from './objects.ts';
import type { Applied } from './work-agent.ts';

/** A `silent` agent does not answer, and with `rejected` the cluster refuses the manifests. */
export type Behaviour = 'healthy' | 'progressing' | 'degraded' | 'rejected' | 'silent';

export const AGENT_FINALIZER = 'cluster.open-cluster-management.io/manifest-work-cleanup';

/** A work is degraded when the tag of any image contains "bad". */
export function defaultBehaviour(_cluster: string, work: { spec?: unknown }): Behaviour {
  return /"image":"[^"]*:[^"/]*bad[^"/]*"/.test(encode(work.spec)) ? 'degraded' : 'healthy';
}

export const REJECTION = 'the simulated cluster rejects it';

type Condition = { type: string; status: string; reason: string; message: string };

const condition = (type: string, holds: boolean, reason: string, message = ''): Condition => ({
  type,
  status: holds ? 'True' : 'False',
  reason,
  message: message || `Manifest is ${holds ? '' : 'not '}${type}`,
});

export interface ApplyOutcome {
  cluster: Cluster;
  applied: readonly Applied[];
  /** Controllers have given the objects their status, so every rule is run on it. */
  controlled?: boolean;
}

/** Unless the cluster is `controlled`, these kinds have no status, so their health is whatever the `Behaviour` says. */
const hasSimulatedHealth = (id: ManifestId): boolean =>
  id.group === 'apps' || id.group === 'batch' || groupKind(id) === CRD;

function ruleConditions(
  spec: JsonObject,
  id: ManifestId,
  behaviour: Behaviour,
  { cluster, controlled }: Partial<ApplyOutcome> = {},
): Condition[] {
  const rules = configsFor(spec, id).map((config) => objectsAt(config, 'conditionRules'));
  const object = cluster?.read(id);
  // The one condition that the agent knows well is Complete, which Rollwave refuses. For any other it reports nothing.
  const run = (rules.find(({ length }) => length > 0) ?? []).filter(({ type }) => type !== 'WellKnownConditions');
  return run.map((rule) => {
    const type = textAt(rule, 'condition');
    const guard = object && guardOf(rule);
    const old = guard && runRule({ celExpressions: [guard] }, object).holds;
    const hasStatus =
      id.group === POLICY_GROUP ? behaviour === 'healthy' : controlled || (cluster?.strict && !hasSimulatedHealth(id));
    if (object && (old || type === INSPECTED || hasStatus)) {
      const { holds, reason, message } = runRule(rule, object);
      return condition(type, holds, reason, message);
    }
    const well = type === 'Degraded' ? behaviour !== 'degraded' : behaviour === 'healthy';
    const holds = type === REPORTED || well === (healthyStatus(type) === 'True');
    return condition(type, holds, 'ConditionRuleEvaluated');
  });
}

function availability({ id, error }: Applied, cluster: Cluster | undefined): Condition {
  const fault = id ? faultOf(() => cluster?.authorize('get', id)) : 'Resource meta is incomplete';
  if (fault) return { type: 'Available', status: 'Unknown', reason: 'FetchingResourceFailed', message: fault };
  const there = cluster && id ? !!cluster.find(id) : !error;
  return condition('Available', there, there ? 'ResourceAvailable' : 'ResourceNotAvailable');
}

/**
 * Gives the status that OCM's work agent would write on a ManifestWork. As with the real one, `progressing` and `degraded`
 * show only through condition rules: a work that has none looks healthy once it is applied. Without `outcome`, every
 * object is taken to be just as its manifest says.
 */
export function agentStatus(
  work: { metadata: { generation?: number }; spec?: unknown },
  behaviour: Exclude<Behaviour, 'silent'>,
  now: number,
  outcome?: ApplyOutcome,
): JsonObject {
  const spec = work.spec as JsonObject;
  const lastTransitionTime = timestamp(now);
  const current = (it: Condition): JsonObject => ({
    ...it,
    lastTransitionTime,
    observedGeneration: work.metadata.generation,
  });
  const whole = manifestsOf(spec);
  const manifests = whole.map((manifest, ordinal) => {
    const guess = identifyManifest(manifest, whole);
    const result = outcome?.applied[ordinal] ?? { id: guess, error: behaviour === 'rejected' ? REJECTION : undefined };
    const { id, error } = result;
    const available = availability(result, outcome?.cluster);
    const version = textAt(manifest, 'apiVersion').split('/').pop();
    return {
      resourceMeta: { ...(id ?? { ...guess, resource: '' }), version, ordinal },
      applied: condition('Applied', !error, error ? 'AppliedManifestFailed' : 'AppliedManifestComplete', error),
      available,
      rules: id && available.status === 'True' ? ruleConditions(spec, id, behaviour, outcome) : [],
    };
  });
  const aggregate = new Map<string, Condition>();
  for (const each of manifests.flatMap(({ applied, available, rules }) => [applied, available, ...rules])) {
    const decisive = each.type === 'Progressing' ? 'True' : 'False';
    if (aggregate.get(each.type)?.status !== decisive) aggregate.set(each.type, { ...each, reason: 'Aggregated' });
  }
  return {
    conditions: [...aggregate.values()].map(current),
    resourceStatus: {
      manifests: manifests.map(({ resourceMeta, applied, available, rules }) => ({
        resourceMeta,
        conditions: [current(applied), { ...available, lastTransitionTime }, ...rules.map(current)],
      })),
    },
  };
}
