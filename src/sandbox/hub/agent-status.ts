import type { JsonObject } from '../../core/base/json.ts';
import { objectsAt, textAt } from '../../core/base/json.ts';
import { guardOf } from '../../core/works/defaults/old-objects.ts';
import { healthyStatus, REPORTED } from '../../core/works/health/status-schema.ts';
import { CRD, configsFor, groupKind, identifyManifest, type ManifestId } from '../../core/works/manifest.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import { INSPECTED } from '../../core/works/transition/probe.ts';
import type { Cluster } from './cluster.ts';
import { runRule } from './condition-rules.ts';
import { ApiFault, encode, timestamp } from './objects.ts';
import type { Applied } from './work-agent.ts';

/** `silent`: the agent does not answer. `rejected`: the cluster refuses the manifests. */
export type Behaviour = 'healthy' | 'progressing' | 'degraded' | 'rejected' | 'silent';

export const AGENT_FINALIZER = 'cluster.open-cluster-management.io/manifest-work-cleanup';

/** Degraded when the tag of any image contains "bad". */
export function defaultBehaviour(_cluster: string, work: { spec?: unknown }): Behaviour {
  return /"image":"[^"]*:[^"/]*bad[^"/]*"/.test(encode(work.spec)) ? 'degraded' : 'healthy';
}

export const REJECTION = 'the simulated cluster rejects it';

type Finding = { type: string; status: string; reason: string; message: string };

const finding = (type: string, holds: boolean, reason: string, message = ''): Finding => ({
  type,
  status: holds ? 'True' : 'False',
  reason,
  message: message || `Manifest is ${holds ? '' : 'not '}${type}`,
});

/** A cluster, and what the agent's last apply of the work came to there. */
export interface Evidence {
  cluster: Cluster;
  applied: readonly Applied[];
}

/** No controller gives these a status here, so their health is whatever the `Behaviour` says. */
const isPlayed = (id: ManifestId): boolean => id.group === 'apps' || id.group === 'batch' || groupKind(id) === CRD;

function ruleFindings(spec: JsonObject, id: ManifestId, behaviour: Behaviour, cluster: Cluster | undefined): Finding[] {
  const rules = configsFor(spec, id).map((config) => objectsAt(config, 'conditionRules'));
  const object = cluster?.read(id);
  return (rules.find(({ length }) => length > 0) ?? []).map((rule) => {
    const type = textAt(rule, 'condition');
    const guard = object && guardOf(rule);
    const old = guard && runRule({ celExpressions: [guard] }, object).holds;
    if (object && (old || type === INSPECTED || (cluster?.strict && !isPlayed(id)))) {
      const { holds, reason, message } = runRule(rule, object);
      return finding(type, holds, reason, message);
    }
    const well = type === 'Degraded' ? behaviour !== 'degraded' : behaviour === 'healthy';
    const holds = type === REPORTED || well === (healthyStatus(type) === 'True');
    return finding(type, holds, 'ConditionRuleEvaluated');
  });
}

function availability({ id, error }: Applied, cluster: Cluster | undefined): Finding {
  const unknown = { type: 'Available', status: 'Unknown', reason: 'FetchingResourceFailed' };
  if (!id) return { ...unknown, message: 'Resource meta is incomplete' };
  try {
    cluster?.authorize('get', id);
  } catch (fault) {
    if (fault instanceof ApiFault) return { ...unknown, message: fault.message };
    throw fault;
  }
  const there = cluster ? !!cluster.find(id) : !error;
  return finding('Available', there, there ? 'ResourceAvailable' : 'ResourceNotAvailable');
}

/**
 * The status that OCM's work agent would give a ManifestWork. As with the real one, `progressing` and `degraded`
 * show only through condition rules: a work that has none looks healthy once it is applied. Without `evidence`, every
 * object is taken to be just as its manifest says.
 */
export function agentStatus(
  work: { metadata: { generation?: number }; spec?: unknown },
  behaviour: Exclude<Behaviour, 'silent'>,
  now: number,
  evidence?: Evidence,
): JsonObject {
  const spec = work.spec as JsonObject;
  const lastTransitionTime = timestamp(now);
  const current = (it: Finding): JsonObject => ({
    ...it,
    lastTransitionTime,
    observedGeneration: work.metadata.generation,
  });
  const whole = manifestsOf(spec);
  const manifests = whole.map((manifest, ordinal) => {
    const guess = identifyManifest(manifest, whole);
    const result = evidence?.applied[ordinal] ?? { id: guess, error: behaviour === 'rejected' ? REJECTION : undefined };
    const { id, error } = result;
    const available = availability(result, evidence?.cluster);
    const version = textAt(manifest, 'apiVersion').split('/').pop();
    return {
      resourceMeta: { ...(id ?? { ...guess, resource: '' }), version, ordinal },
      applied: finding('Applied', !error, error ? 'AppliedManifestFailed' : 'AppliedManifestComplete', error),
      available,
      rules: id && available.status === 'True' ? ruleFindings(spec, id, behaviour, evidence?.cluster) : [],
    };
  });
  const aggregate = new Map<string, Finding>();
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
