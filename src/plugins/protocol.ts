import { isJsonObject, type JsonObject, parseJson, stringifyJson } from '../core/base/json.ts';
import type { RolloutResult } from '../ports/extensions.ts';

/** Rollwave writes the API of this OCM release. */
export const OCM_VERSION = 'v1.3.0';

export interface Metadata {
  mwrsName: string;
  placementName: string;
  namespace: string;
  clusterName?: string;
}

export interface Capabilities {
  rollout: boolean;
  abort: boolean;
  mutateManifestwork: boolean;
}

export interface Unknown {
  typeMeta?: { apiVersion: string; kind: string } | null;
  raw: Uint8Array;
  contentType?: string;
}

export const RESULT = { succeeded: 1, failed: 2, inProgress: 3 } as const;
export const ROLLOUT_STATE = { rollout: 1, abort: 2 } as const;

/** A message that the other side left out decodes as null. */
export interface HookRequest {
  metadata: Metadata | null;
  rolloutResult?: RolloutResult;
}

type Notification = [HookRequest, object];
type Validation = [HookRequest, { result: number; textData?: string }];

interface Exchanges {
  Initialize: [{ ocmVersion: string }, { name: string; version: string; capabilities: Capabilities | null }];
  BeginRollout: Notification;
  ProgressRollout: Notification;
  ValidateRolloutCompletion: Validation;
  BeginAbort: Notification;
  ProgressAbort: Notification;
  ValidateAbortCompletion: Validation;
  MutateManifestWork: [
    HookRequest & { rolloutState: number; manifestwork: Unknown | null },
    { manifestwork: Unknown | null },
  ];
}

export type Method = keyof Exchanges;
export type Request<M extends Method> = Exchanges[M][0];
export type Response<M extends Method> = Exchanges[M][1];

/** A call throws `OutageError` for UNAVAILABLE, and is never retried. */
export interface PluginConnection {
  call<M extends Method>(method: M, request: Request<M>, signal: AbortSignal): Promise<Response<M>>;
  disconnect(): void;
}

export function packWork(work: object): Unknown {
  return {
    typeMeta: { apiVersion: 'work.open-cluster-management.io/v1', kind: 'ManifestWork' },
    raw: Buffer.from(stringifyJson(work)),
    contentType: 'application/json',
  };
}

export function unpackWork(packed: Unknown | null): JsonObject {
  try {
    const work = parseJson(Buffer.from(packed?.raw ?? []).toString());
    if (isJsonObject(work) && isJsonObject(work.spec)) return work;
  } catch {
    // The parser's message quotes the text, which may be a Secret.
  }
  throw new Error('manifestwork.raw does not hold a ManifestWork as plain JSON');
}
