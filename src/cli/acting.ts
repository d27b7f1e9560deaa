import type { AuditEvent } from '../core/model/event.ts';
import type { Person } from '../sandbox/rehearsal-routes.ts';
import { type ApiCall, apiCaller, NotServed } from './connection.ts';
import { CliFailure } from './failure.ts';

export interface ActingOptions {
  as?: string;
  team?: string[];
  readOnly?: boolean;
}

export function personOf({ as: login, team = [], readOnly = false }: ActingOptions): Person | undefined {
  const bare = (name: string): string => name.replace(/^@/, '');
  if (login !== undefined) return { login: bare(login), teams: team.map(bare), canWrite: !readOnly };
  if (team.length === 0 && !readOnly) return undefined;
  throw new CliFailure('--team and --read-only describe a user, so name one too, as in --as alice.', 2);
}

/** Calls the routes that only `dev` has. They need no token, so none is sent. */
export function devCaller(url: string | undefined, notDev: string): ApiCall {
  const call = apiCaller(url, 'api/dev', {});
  return <T>(path: string, requiredField: keyof T & string, body?: object): Promise<T> =>
    call<T>(path, requiredField, body).catch((error: unknown) =>
      Promise.reject(error instanceof NotServed ? new CliFailure(notDev, 2) : error),
    );
}

/** Gives the header of a token that `dev`'s stand-in for GitHub has issued to this person. */
export async function signInAs(url: string | undefined, person: Person): Promise<Record<string, string>> {
  const call = devCaller(url, '--as works only with "rollwave dev". A deployment goes by your GitHub token.');
  const { token } = await call<{ token: string }>('/tokens', 'token', person);
  return { authorization: `Bearer ${token}` };
}

/** Tells the user of `dev`, who was refused as an approver, what to type to be one. */
export function howToApprove({ command }: AuditEvent): string | undefined {
  if (!command?.approvers || command.actor.login !== 'local') return undefined;
  const approver = command.approvers.find((each) => each !== command.actor.login) ?? 'reviewer';
  const who = approver.includes('/') ? `reviewer --team ${approver}` : approver;
  return `To rehearse that, run the command again with --as ${who}`;
}
