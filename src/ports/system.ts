import type { RolloutKey } from '../core/model/spec.ts';

/** All waiting and all reading of the time goes through this, so that tests can run on virtual time. */
export interface Clock {
  now(): number;
  /** Resolves after `ms`, or as soon as `signal` aborts. Never rejects. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export type LogFields = Record<string, string | number | boolean | undefined>;

export interface Log {
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}

export function createLog(write: (level: keyof Log, message: string, fields: LogFields) => void): Log {
  return {
    info: (message, fields = {}) => write('info', message, fields),
    warn: (message, fields = {}) => write('warn', message, fields),
    error: (message, fields = {}) => write('error', message, fields),
  };
}

/** Starts a function without waiting for it. A dispatch may be lost or doubled; the tick makes up for the first. */
export interface Dispatcher {
  revise(): Promise<void>;
  advance(rollout: RolloutKey): Promise<void>;
}

/** A failure of an outside service, classed by what should happen next. Adapters throw nothing else for those. */
export class ServiceError extends Error {
  override readonly name = 'ServiceError';
  readonly service: 'github' | 'hub' | 'store' | 'notification';
  /** `retryable`: may work later as it is. `permanent`: will not until someone changes something. */
  readonly kind: 'retryable' | 'permanent';
  /** Epoch ms before which the service asked not to be called. */
  readonly retryAt: number | undefined;

  constructor(
    service: ServiceError['service'],
    kind: ServiceError['kind'],
    message: string,
    options: { cause?: unknown; retryAt?: number } = {},
  ) {
    super(message, { cause: options.cause });
    this.service = service;
    this.kind = kind;
    this.retryAt = options.retryAt;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
