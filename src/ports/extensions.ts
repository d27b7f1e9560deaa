import type { JsonObject } from '../core/base/json.ts';
import type { Analysis } from '../core/model/spec.ts';
import type { Verdict } from '../core/model/verdict.ts';
import type { ClusterValues } from '../core/works/cluster-variables.ts';

/** The part of a run that a call is about. */
export interface Scope {
  namespace: string;
  name: string;
  placement: string;
  rollback: boolean;
}

export interface ClusterStatus {
  clusterName: string;
  /** `ToApply`, `Progressing`, `Validating`, `Succeeded`, `Failed`, `TimeOut` or `Skip`. */
  rolloutStatus: string;
}

/** Where a placement's clusters stand. Each is in one list. It is encoded once, so never change one. */
export interface RolloutResult {
  applied: ClusterStatus[];
  toRollout: ClusterStatus[];
  timedOut: ClusterStatus[];
  removed: ClusterStatus[];
  placementTotalClusters: number;
}

export interface Question extends Scope {
  cluster: ClusterValues;
  /** An answer obtained before this time, epoch ms, will not do. */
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

/** A hook that the plugin's capabilities leave out does nothing, and passes. Errors are as for a `Validator`. */
export interface Plugin extends Validator {
  begin(call: HookCall, signal: AbortSignal): Promise<void>;
  mutate(call: HookCall, work: JsonObject, signal: AbortSignal): Promise<JsonObject>;
  progress(call: HookCall, signal: AbortSignal): Promise<void>;
}

/** What the operator has registered; undefined for any other name. Opening one makes no call. */
export interface Extensions {
  plugin(name: string): Plugin | undefined;
  metricGate(analysis: Analysis): Validator | undefined;
  close(): void;
}

/** The extension could not be reached or did not answer in time, as opposed to answering with an error. */
export class OutageError extends Error {
  override readonly name = 'OutageError';
}
