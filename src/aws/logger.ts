import { Logger } from '@aws-lambda-powertools/logger';
import { createLog, type Log } from '../ports/system.ts';

export interface InvocationLog extends Log {
  /** Puts the request id, among others, on every line that follows. */
  enter(context: Parameters<Logger['addContext']>[0]): void;
}

export function powertoolsLog(): InvocationLog {
  const logger = new Logger({ serviceName: 'rollwave' });
  return {
    enter: (context): void => logger.addContext(context),
    ...createLog((level, message, fields) => logger[level](message, fields)),
  };
}
