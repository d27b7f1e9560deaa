import type { ClusterValues } from '../core/base/cluster-variables.ts';
import type { JsonObject } from '../core/base/json.ts';
import type { Analysis } from '../core/model/spec.ts';
import type { Verdict } from '../core/model/verdict.ts';

export interface Scope {
  namespace: string;
  name: string;
  placement: string;
  rollback: boolean;
}

export interface ClusterStatus {
  clusterName: string;
  rolloutStatus: string;
}

/** Each cluster is in one list. The encoding of a result is cached, so never change a result. */
export interface RolloutResult {
  applied: ClusterStatus[];
  toRollout: ClusterStatus[];
  timedOut: ClusterStatus[];
  removed: ClusterStatus[];
  placementTotalClusters: number;
}

export interface Question extends Scope {
  cluster: ClusterValues;
  /** An answer from before this time, in epoch ms, does not count. */
  askedAt: number;
}

export type Answer = Pick<Verdict, 'result' | 'text'>;

/** Judges one healthy cluster. When it cannot, it throws an error whose message is fit for a check. */
export interface Validator {
  validate(question: Question, signal: AbortSignal): Promise<Answer>;
}

export interface HookCall extends Scope {
  cluster?: string;
  result: RolloutResult;
}

/** A hook that the plugin does not offer does nothing, and passes. Hooks throw as a `Validator` does. */
export interface Plugin extends Validator {
  begin(call: HookCall, signal: AbortSignal): Promise<void>;
  /** Returns `work` itself if the plugin has no such hook, which is how Rollwave knows that there is nothing to store. */
  mutate(call: HookCall, work: JsonObject, signal: AbortSignal): Promise<JsonObject>;
  progress(call: HookCall, signal: AbortSignal): Promise<void>;
}

/** A name that the operator has not registered gives undefined. Looking one up makes no call. */
export interface Extensions {
  plugin(name: string): Plugin | undefined;
  metricGate(analysis: Analysis): Validator | undefined;
  close(): void;
}

/** The extension could not be reached or did not answer in time, as opposed to answering with an error. */
export class OutageError extends Error {
  override readonly name = 'OutageError';
}
