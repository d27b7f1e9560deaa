import type { JsonObject } from '../core/base/json.ts';
import type { RolloutResult } from '../ports/extensions.ts';
import {
  type HookRequest,
  type Method,
  packWork,
  RESULT,
  type Request,
  type Response,
  ROLLOUT_STATE,
  unpackWork,
} from './protocol.ts';

export interface Context {
  namespace: string;
  /** This is the rollout's name. */
  name: string;
  placement: string;
  /** Aborts when the caller has stopped waiting. */
  signal: AbortSignal;
}

export type ClusterContext = Context & { cluster: string };
export type WithResult<Base extends Context> = Base & { result: RolloutResult };

export interface Validation {
  /** After `inProgress`, Rollwave asks again every few seconds until the cluster's deadline. */
  result: 'succeeded' | 'failed' | 'inProgress';
  /** The wave's check shows this text. */
  text?: string;
}

export interface Manifest extends JsonObject {
  apiVersion: string;
  kind: string;
  metadata: JsonObject & { name: string; labels?: Record<string, string>; annotations?: Record<string, string> };
}

export interface ManifestWork extends Manifest {
  spec: JsonObject & { workload: JsonObject & { manifests: Manifest[] } };
}

type Awaitable<T> = T | Promise<T>;

export interface Hooks {
  /** Runs before a cluster is written. */
  begin?(context: WithResult<ClusterContext>): Awaitable<void>;
  /** Runs when the run's status changes. */
  progress?(context: WithResult<Context>): Awaitable<void>;
  /** Runs once a cluster is healthy. */
  validate?(context: ClusterContext): Awaitable<Validation>;
}

/** Rollwave may call any hook again for the same cluster. The plugin's capabilities follow from what it defines. */
export interface RolloutPlugin {
  name: string;
  version: string;
  rollout?: Hooks;
  /** These hooks run in a rollback. */
  abort?: Hooks;
  /** Runs after `begin`, and returns the work to write. A rollback calls it only if no earlier answer is stored. */
  mutate?(work: ManifestWork, context: WithResult<ClusterContext> & { rollback: boolean }): Awaitable<ManifestWork>;
}

export type Handlers = { [M in Method]: (request: Request<M>, signal: AbortSignal) => Promise<Response<M>> };

const NO_RESULT: RolloutResult = { applied: [], toRollout: [], timedOut: [], removed: [], placementTotalClusters: 0 };

function contextOf({ metadata, rolloutResult }: HookRequest, signal: AbortSignal): WithResult<ClusterContext> {
  if (!metadata) throw new Error('The request has no metadata.');
  const { namespace, mwrsName, placementName, clusterName = '' } = metadata;
  const result = rolloutResult ?? NO_RESULT;
  return { namespace, name: mwrsName, placement: placementName, cluster: clusterName, result, signal };
}

function notification(hooks: Hooks | undefined, hook: 'begin' | 'progress'): Handlers['BeginRollout'] {
  return async (request, signal) => {
    await hooks?.[hook]?.(contextOf(request, signal));
    return {};
  };
}

function validation(hooks: Hooks | undefined): Handlers['ValidateRolloutCompletion'] {
  return async (request, signal) => {
    if (!hooks?.validate) return { result: RESULT.succeeded };
    const { result, text } = await hooks.validate(contextOf(request, signal));
    return { result: RESULT[result], textData: text };
  };
}

export function handlersOf(plugin: RolloutPlugin): Handlers {
  const { name, version, rollout, abort } = plugin;
  const capabilities = { rollout: !!rollout, abort: !!abort, mutateManifestwork: !!plugin.mutate };
  return {
    Initialize: async () => ({ name, version, capabilities }),
    BeginRollout: notification(rollout, 'begin'),
    ProgressRollout: notification(rollout, 'progress'),
    ValidateRolloutCompletion: validation(rollout),
    BeginAbort: notification(abort, 'begin'),
    ProgressAbort: notification(abort, 'progress'),
    ValidateAbortCompletion: validation(abort),
    async MutateManifestWork(request, signal) {
      if (!plugin.mutate) return { manifestwork: request.manifestwork };
      const work = unpackWork(request.manifestwork) as ManifestWork;
      const rollback = request.rolloutState === ROLLOUT_STATE.abort;
      return { manifestwork: packWork(await plugin.mutate(work, { ...contextOf(request, signal), rollback })) };
    },
  };
}
