import { createHash } from 'node:crypto';
import type { Context, MiddlewareHandler } from 'hono';
import { isLoopback } from '../core/base/loopback.ts';
import { refuse } from './failure.ts';
import type { ApiOptions } from './options.ts';
import { sessionCookie } from './signed-cookie.ts';

/** `login` is a GitHub user who can read the config repo. It is missing only on loopback, for its own user. */
export interface SignedIn {
  Variables: { login: string | undefined };
}

/** A watcher asks every second, and each check costs two of GitHub's requests. */
const READER_REMEMBERED_MS = 60_000;
/** A page stays open all day, and is checked at the cost of the App's own rate limit. */
const SESSION_REMEMBERED_MS = 180_000;
const READERS_REMEMBERED = 1_000;

/** Any web page can make a browser call loopback: directly, or under its own name by rebinding that in DNS. */
function refuseOtherSites(c: Context): void {
  const host = c.req.header('host') ?? new URL(c.req.url).host;
  const own = URL.parse(`http://${host}`);
  const origin = c.req.header('origin');
  if (own && isLoopback(own) && (origin === undefined || origin === own.origin)) return;
  refuse(403, 'This server has no sign-in, so it answers only at 127.0.0.1 or localhost, and to no other site.');
}

function bearerToken(c: Context): string | undefined {
  const header = c.req.header('authorization');
  if (header === undefined) return undefined;
  const token = /^(?:bearer|token) +([!-~]{1,4096})$/i.exec(header)?.[1];
  if (!token) refuse(401, 'The Authorization header must be "Bearer <GitHub token>".');
  return token;
}

export async function requireReader(login: string, { people, repository }: ApiOptions): Promise<string> {
  if ((await people.access(login, [])).canRead) return login;
  refuse(403, `${login} needs read access to ${repository}, as a collaborator if it is public.`);
}

async function readerOf(token: string, options: ApiOptions): Promise<string> {
  const { people, access } = options;
  const login = await people.identify(token);
  if (login === undefined) {
    refuse(
      401,
      access === 'loopback'
        ? 'The local GitHub does not know this token. Send none (unset GITHUB_TOKEN and GH_TOKEN) to act as "local".'
        : 'GitHub rejects this token. It may have expired.',
    );
  }
  return requireReader(login, options);
}

/** Only this middleware decides who is asking. */
export function authenticate(options: ApiOptions): MiddlewareHandler<SignedIn> {
  const { access, clock } = options;
  const session = sessionCookie(options);
  const readers = new Map<string, { login: string; until: number }>();

  async function remembered(credential: string, ms: number, check: () => Promise<string>): Promise<string> {
    const key = createHash('sha256').update(credential).digest('hex');
    const known = readers.get(key);
    if (known && clock.now() < known.until) return known.login;
    const login = await check();
    if (readers.size >= READERS_REMEMBERED) readers.clear();
    readers.set(key, { login, until: clock.now() + ms });
    return login;
  }

  async function loginOf(c: Context): Promise<string | undefined> {
    const reads = c.req.method === 'GET' || c.req.method === 'HEAD';
    if (access === 'loopback') refuseOtherSites(c);
    // A shell often holds a token for the real GitHub, which the local one would reject.
    if (access === 'loopback' && reads) return undefined;
    const token = bearerToken(c);
    if (token !== undefined) {
      const check = (): Promise<string> => readerOf(token, options);
      return reads ? remembered(`token ${token}`, READER_REMEMBERED_MS, check) : check();
    }
    if (access === 'loopback') return undefined;
    // A browser sends its cookies on requests that other sites start, so a cookie never authorises a command.
    const login = reads ? await session.read(c) : undefined;
    if (login) return remembered(`session ${login}`, SESSION_REMEMBERED_MS, () => requireReader(login, options));
    refuse(
      401,
      'Send a GitHub token that can read the config repo. The command line sends GITHUB_TOKEN to the address in --url or ROLLWAVE_URL.',
    );
  }

  return async (c, next): Promise<void> => {
    c.header('Cache-Control', 'no-store');
    c.set('login', await loginOf(c));
    await next();
  };
}
