import { randomUUID } from 'node:crypto';
import { isLoopback } from '../core/base/loopback.ts';
import type { Action } from '../core/model/command.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { Query } from '../core/view/paths.ts';
import { withQuery } from '../core/view/paths.ts';
import type { Overview, RolloutStatus } from '../core/view/status.ts';
import type { AuditPage } from '../pipeline/fleet/read-audit.ts';
import type { ClusterAnswer, ClusterList } from '../pipeline/fleet/read-clusters.ts';
import { messageOf } from '../ports/system.ts';
import { plainText } from '../report/text.ts';
import type { DiffResponse } from '../web/read-routes.ts';
import { CliFailure } from './failure.ts';
import { DEV_URL } from './options.ts';

/** A connection reaches a running Rollwave through its API, or straight through its table. */
export interface Connection {
  /** The status page's address, if that is known. */
  readonly pageUrl?: string;
  list(): Promise<Overview>;
  view(rollout: RolloutKey): Promise<RolloutStatus>;
  clusters(query: Query): Promise<ClusterList>;
  cluster(name: string): Promise<ClusterAnswer>;
  audit(query: Query): Promise<AuditPage>;
  /** Returns the id under which the engine answers. */
  send(rollout: RolloutKey, command: { action: Action; run?: number; argument?: string }): Promise<string>;
}

/** The same request may work later, so a command that polls carries on. */
export class Unavailable extends CliFailure {}

const TIMEOUT_MS = 30_000;

const givenUrl = (url: string | undefined): string | undefined => url ?? (process.env.ROLLWAVE_URL || undefined);

function baseUrl(text: string): URL {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    const message = `--url or ROLLWAVE_URL must be an http or https address without a password, as in ${DEV_URL}.`;
    throw new CliFailure(message, 2);
  }
  return new URL(url.pathname.replace(/\/*$/, '/'), url.origin);
}

/** Gives the header that signs a request in. A token is never sent where others on the network could read it. */
export function credentialsFor(base: URL, env: NodeJS.ProcessEnv): Record<string, string> {
  const token = (env.GITHUB_TOKEN || env.GH_TOKEN)?.trim();
  if (!token) return {};
  if (base.protocol !== 'https:' && !isLoopback(base)) {
    throw new CliFailure(`Your GitHub token would go to ${base.host} unencrypted. Use an https address.`, 2);
  }
  // fetch would quote the token in its own error.
  if (!/^[!-~]+$/.test(token)) throw new CliFailure('GITHUB_TOKEN or GH_TOKEN holds characters that no token has.', 2);
  return { authorization: `Bearer ${token}` };
}

function unreachable(base: URL, error: unknown): Unavailable {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const why = (cause as NodeJS.ErrnoException).code === 'ECONNREFUSED' ? 'nothing listens there' : messageOf(cause);
  const fix = isLoopback(base) ? 'Start "rollwave dev", or give' : 'Check the network, and';
  return new Unavailable(`Cannot reach Rollwave at ${base.href}: ${why}. ${fix} the address in --url or ROLLWAVE_URL.`);
}

function objectFrom(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

/** `requiredField` tells an answer of Rollwave from that of whatever else may listen there. */
export type ApiCall = <T>(path: string, requiredField: keyof T & string, body?: object) => Promise<T>;

/** The server has no such route or object, or wants a sign-in. */
export class NotServed extends CliFailure {}

/** Calls the routes under `prefix`. `credentials` are headers that take the place of the user's token. */
export function apiCaller(url: string | undefined, prefix: string, credentials?: Record<string, string>): ApiCall {
  const given = givenUrl(url);
  const base = baseUrl(given ?? DEV_URL);
  // Any program of any user may listen at the default address, and `dev` needs no token.
  const signIn = credentials ?? (given === undefined ? {} : credentialsFor(base, process.env));
  const headers = { ...signIn, 'content-type': 'application/json' };

  return async <T>(path: string, requiredField: keyof T & string, body?: object): Promise<T> => {
    const init: RequestInit = { headers, redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) };
    const { status, text } = await fetch(
      new URL(prefix + path, base),
      body ? { ...init, method: 'POST', body: JSON.stringify(body) } : init,
    )
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch((error: unknown) => Promise.reject(unreachable(base, error)));
    const answer = objectFrom(text);
    if (status < 300 && requiredField in answer) return answer as T;
    const message =
      typeof answer.error === 'string'
        ? plainText(answer.error)
        : `${base.href} answered ${status}, and not as Rollwave does. Check --url or ROLLWAVE_URL.`;
    if (status === 401 || status === 404) throw new NotServed(message);
    throw status >= 500 || status === 429 ? new Unavailable(message) : new CliFailure(message, status === 400 ? 2 : 1);
  };
}

export function apiConnection(
  url: string | undefined,
  credentials?: Record<string, string>,
): Connection & { diff(rollout: RolloutKey, from: string | undefined, to: string): Promise<DiffResponse> } {
  const call = apiCaller(url, 'api/rollouts', credentials);
  const callApi = apiCaller(url, 'api', credentials);
  return {
    pageUrl: baseUrl(givenUrl(url) ?? DEV_URL).href.slice(0, -1),
    clusters: (query) => callApi(withQuery('/clusters', query), 'clusters'),
    cluster: (name) => callApi(`/clusters/${encodeURIComponent(name)}`, 'rollouts'),
    audit: (query) => callApi(withQuery('/audit', query), 'records'),
    list: () => call('', 'rollouts'),
    view: (rollout) => call(`/${rollout}`, 'history'),
    diff: (rollout, from, to) => call(withQuery(`/${rollout}/diff`, { from, to }), 'resources'),
    async send(rollout, command): Promise<string> {
      const body = { ...command, id: randomUUID() };
      const post = (): Promise<{ id: string }> => call(`/${rollout}/commands`, 'id', body);
      // The id makes a second try safe when only the reply was lost.
      const { id } = await post().catch((error: unknown) =>
        error instanceof Unavailable ? post() : Promise.reject(error),
      );
      return id;
    },
  };
}
