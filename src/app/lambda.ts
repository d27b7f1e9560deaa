import { lambdaFunctions } from '../aws/lambda-dispatcher.ts';
import { type InvocationLog, powertoolsLog } from '../aws/logger.ts';
import { ssmParameters, waitingItsTurn } from '../aws/parameters.ts';
import { spreadingDispatcher } from '../pipeline/spread.ts';
import type { Ports } from '../ports/index.ts';
import { systemClock } from '../ports/system-clock.ts';
import { openTable } from './open-table.ts';
import { fromSettings, readSettings, type Settings } from './settings.ts';
import type { Part } from './variables.ts';

export type LambdaContext = Parameters<InvocationLog['enter']>[0];
export type AwsPorts = Pick<Ports, 'store' | 'dispatcher' | 'clock' | 'log' | 'tuning'>;

/** Calls `build` with a function's settings and AWS ports, and keeps the result while the function is warm. */
export function onLambda<P extends Part, T>(
  parts: readonly (P | 'functionPrefix')[],
  build: (settings: Settings<P | 'functionPrefix'>, ports: AwsPorts) => T | Promise<T>,
): (context: LambdaContext) => Promise<T> {
  const system = { clock: systemClock, log: powertoolsLog() };
  const get = ssmParameters();
  const current = fromSettings(
    system,
    // A warm function has settings to go on with, and must not keep a webhook waiting for newer ones.
    (first) => readSettings({ env: process.env, getParameters: first ? waitingItsTurn(get, systemClock) : get }, parts),
    (settings) => {
      const store = openTable({ tableName: settings.tableName });
      const functions = lambdaFunctions({ prefix: settings.functionPrefix });
      const dispatcher = spreadingDispatcher(functions, store, systemClock);
      return build(settings, { ...system, store, dispatcher, tuning: settings.tuning });
    },
  );
  return (context: LambdaContext): Promise<T> => {
    system.log.enter(context);
    return current();
  };
}
