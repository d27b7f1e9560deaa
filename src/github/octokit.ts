import { retry } from '@octokit/plugin-retry';
import { Octokit } from '@octokit/rest';
import type { Clock } from '../ports/system.ts';
import type { GitHubOptions } from './options.ts';
import { timedFetch } from './timed-fetch.ts';

const WRITE_SPACING_MS = 1000;
/** GitHub itself ends a request after ten seconds. */
const TIMEOUT_MS = 12_000;

const Client = Octokit.plugin(retry);
const ignore = (): void => {};

/** Octokit's throttling plugin would do this too, but on real time, and with over 10 ms of timers for each read. */
function spaceWrites(octokit: Octokit, clock: Clock, spacingMs: number): void {
  let freeAt = 0;
  octokit.hook.before('request', async ({ method, url }) => {
    if (method === 'GET' || url.endsWith('/access_tokens')) return;
    const waitMs = Math.max(0, freeAt - clock.now());
    freeAt = clock.now() + waitMs + spacingMs;
    if (waitMs > 0) await clock.sleep(waitMs);
  });
}

/** The client has no credentials of its own, tries a failed request once more, and never waits out a rate limit. */
export function createOctokit(options: GitHubOptions): Octokit {
  const { clock, writeSpacingMs = WRITE_SPACING_MS, timeoutMs = TIMEOUT_MS } = options;
  const octokit = new Client({
    baseUrl: (options.baseUrl ?? 'https://api.github.com').replace(/\/+$/, ''),
    userAgent: 'rollwave',
    request: { fetch: timedFetch(timeoutMs, options.fetch) },
    // Octokit would print every 304 and expected 404 as an error.
    log: { debug: ignore, info: ignore, error: ignore, warn: (message: string) => options.log.warn(message) },
    retry: {
      retries: 1,
      retryAfterBaseValue: writeSpacingMs,
      doNotRetry: [400, 401, 403, 404, 409, 410, 422, 429, 451],
    },
  });
  spaceWrites(octokit, clock, writeSpacingMs);
  return octokit;
}
