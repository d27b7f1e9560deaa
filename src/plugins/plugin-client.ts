import pLimit from 'p-limit';
import type { JsonObject } from '../core/base/json.ts';
import {
  type Answer,
  type HookCall,
  OutageError,
  type Plugin,
  type Question,
  type Scope,
} from '../ports/extensions.ts';
import { type Clock, type Log, messageOf } from '../ports/system.ts';
import { unlessAborted, withTimeout } from '../ports/timeout.ts';
import { CredentialsError, HangUpError, withFix } from './credential-errors.ts';
import {
  CALL_MS,
  CONNECTION_MS,
  INITIALIZE_MS,
  OUTAGE_MS,
  outsideText,
  PLUGIN_CONCURRENCY,
  RETRY_AFTER_MS,
} from './limits.ts';
import {
  type Capabilities,
  type Metadata,
  type Method,
  OCM_VERSION,
  type PluginConnection,
  packWork,
  RESULT,
  type Request,
  type Response,
  ROLLOUT_STATE,
  unpackWork,
} from './protocol.ts';

const NEEDS: Record<Exclude<Method, 'Initialize'>, keyof Capabilities> = {
  BeginRollout: 'rollout',
  ProgressRollout: 'rollout',
  ValidateRolloutCompletion: 'rollout',
  BeginAbort: 'abort',
  ProgressAbort: 'abort',
  ValidateAbortCompletion: 'abort',
  MutateManifestWork: 'mutateManifestwork',
};

const ANSWERS: Record<number, Answer> = {
  [RESULT.succeeded]: { result: 'passed', text: 'passed it' },
  [RESULT.failed]: { result: 'failed', text: 'failed it' },
  [RESULT.inProgress]: { result: 'pending', text: 'is still at work' },
};

function metadataOf({ namespace, name, placement }: Scope, clusterName: string | undefined): Metadata {
  return { mwrsName: name, placementName: placement, namespace, clusterName };
}

function requestOf(call: HookCall): Request<'BeginRollout'> {
  return { metadata: metadataOf(call, call.cluster), rolloutResult: call.result };
}

interface PluginClientOptions {
  name: string;
  connection: PluginConnection;
  clock: Clock;
  log: Log;
  /** This signal ends the calls that several callers share. */
  closed: AbortSignal;
}

/** All rollouts in this process share one client for each plugin. */
export class PluginClient implements Plugin {
  readonly #options: PluginClientOptions;
  readonly #hooks = pLimit(PLUGIN_CONCURRENCY);
  readonly #validations = pLimit(PLUGIN_CONCURRENCY);
  /** Every call waits for Initialize, and fails with it until the failure expires. */
  #initialization: { capabilities: Promise<Capabilities>; until: number } | undefined;

  constructor(options: PluginClientOptions) {
    this.#options = options;
  }

  async begin(call: HookCall, signal: AbortSignal): Promise<void> {
    await this.#call(call.rollback ? 'BeginAbort' : 'BeginRollout', requestOf(call), signal);
  }

  async progress(call: HookCall, signal: AbortSignal): Promise<void> {
    await this.#call(call.rollback ? 'ProgressAbort' : 'ProgressRollout', requestOf(call), signal);
  }

  async mutate(call: HookCall, work: JsonObject, signal: AbortSignal): Promise<JsonObject> {
    const rolloutState = call.rollback ? ROLLOUT_STATE.abort : ROLLOUT_STATE.rollout;
    const request = { ...requestOf(call), rolloutState, manifestwork: packWork(work) };
    const response = await this.#call('MutateManifestWork', request, signal);
    try {
      return response ? unpackWork(response.manifestwork) : work;
    } catch (error) {
      throw this.#explain('MutateManifestWork', error);
    }
  }

  async validate(question: Question, signal: AbortSignal): Promise<Answer> {
    const method = question.rollback ? 'ValidateAbortCompletion' : 'ValidateRolloutCompletion';
    const response = await this.#call(method, { metadata: metadataOf(question, question.cluster.name) }, signal);
    if (!response) return { result: 'passed', text: '' };
    const { result, text } = ANSWERS[response.result] ?? { result: 'unknown', text: 'gave no result' };
    const said = outsideText(response.textData ?? '');
    return { result, text: `Plugin ${this.#options.name} ${text}${said ? `: ${said}` : '.'}` };
  }

  /** Returns undefined if the plugin does not have the hook. */
  #call<M extends keyof typeof NEEDS>(
    method: M,
    request: Request<M>,
    signal: AbortSignal,
  ): Promise<Response<M> | undefined> {
    const limit = method.startsWith('Validate') ? this.#validations : this.#hooks;
    const call = async (): Promise<Response<M> | undefined> => {
      signal.throwIfAborted();
      const capabilities = this.#capabilities();
      if (!(await unlessAborted(signal, capabilities))[NEEDS[method]]) return undefined;
      try {
        return await this.#callWithRetries(method, request, CALL_MS, signal);
      } catch (error) {
        // The next Initialize shows whether the plugin is down, or only this call went wrong.
        if (error instanceof OutageError && this.#initialization?.capabilities === capabilities)
          this.#initialization = undefined;
        throw this.#explain(method, error);
      }
    };
    return unlessAborted(signal, limit(call));
  }

  #capabilities(): Promise<Capabilities> {
    const { clock, log, name, connection, closed } = this.#options;
    if (this.#initialization && clock.now() < this.#initialization.until) return this.#initialization.capabilities;
    connection.disconnect();
    const capabilities = this.#callWithRetries('Initialize', { ocmVersion: OCM_VERSION }, INITIALIZE_MS, closed)
      .then(({ capabilities, version }): Capabilities => {
        // A plugin without capabilities would pass every cluster unseen.
        if (!capabilities || !Object.values(capabilities).includes(true)) throw new Error('it claims no capability');
        log.info('Initialized a plugin', { plugin: name, version: outsideText(version) });
        return capabilities;
      })
      .catch((error: unknown) => {
        initialization.until = clock.now() + OUTAGE_MS;
        log.warn('Could not initialize a plugin', { plugin: name, error: messageOf(error) });
        throw this.#explain('Initialize', error);
      });
    const initialization = { capabilities, until: clock.now() + CONNECTION_MS };
    this.#initialization = initialization;
    return capabilities;
  }

  #callWithRetries<M extends Method>(
    method: M,
    request: Request<M>,
    ms: number,
    outer: AbortSignal,
  ): Promise<Response<M>> {
    const { clock, connection } = this.#options;
    return withTimeout(clock, ms, outer, async (signal) => {
      for (const waitMs of RETRY_AFTER_MS) {
        try {
          return await connection.call(method, request, signal);
        } catch (error) {
          if (!(error instanceof OutageError)) throw error;
        }
        await clock.sleep(waitMs, signal);
        signal.throwIfAborted();
      }
      return connection.call(method, request, signal);
    });
  }

  #explain(method: Method, error: unknown): Error {
    const { name } = this.#options;
    if (error instanceof CredentialsError)
      return new Error(withFix(`Plugin ${name} refused Rollwave's credentials`, error));
    if (error instanceof HangUpError) {
      return new OutageError(withFix(`Plugin ${name} is down, or refuses Rollwave's credentials`, error));
    }
    return error instanceof OutageError
      ? new OutageError(`Plugin ${name} is down (${error.message}).`)
      : new Error(`Plugin ${name} failed in ${method} (${messageOf(error)}).`);
  }
}
