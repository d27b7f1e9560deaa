import { HTTPException } from 'hono/http-exception';
import { type Log, messageOf, ServiceError } from '../ports/system.ts';

const SERVICE_NAMES: Record<ServiceError['service'], string> = {
  github: 'GitHub',
  hub: 'the hub',
  store: 'its table',
  notification: 'a notification address',
};

export function refuse(status: HTTPException['status'], message: string): never {
  throw new HTTPException(status, { message });
}

export function explainFailure(
  error: unknown,
  { method, path }: { method: string; path: string },
  log: Log,
): Pick<HTTPException, 'status' | 'message'> {
  if (error instanceof HTTPException) return error;
  // The cause can name a table, a role or a host, and the caller may be anyone: it goes to the log alone.
  log.error('A request failed', { method, path, error: messageOf(error) });
  if (error instanceof ServiceError) {
    return { status: 503, message: `Rollwave cannot use ${SERVICE_NAMES[error.service]} now. Its log says why.` };
  }
  return { status: 500, message: 'Rollwave failed to handle this request. Its log says why.' };
}
