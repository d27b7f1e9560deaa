import type { Clock, Log } from '../ports/system.ts';

export interface AppCredentials {
  appId: number | string;
  /** PEM. */
  privateKey: string;
  /** Looked up from the repository when left out. */
  installationId?: number;
}

export interface GitHubOptions {
  /** `owner/name`. */
  repository: string;
  branch: string;
  /** `https://api.github.com` by default. On GitHub Enterprise Server, `https://HOST/api/v3`. */
  baseUrl?: string;
  /** An App posts check runs; a plain token posts commit statuses. */
  auth: AppCredentials | { token: string };
  clock: Clock;
  log: Log;
  /** GitHub asks for a second between writes, which is the default. */
  writeSpacingMs?: number;
  timeoutMs?: number;
  fetch?: typeof fetch;
}
