import { randomBytes } from 'node:crypto';
import { type Context, Hono } from 'hono';
import type { SignIn } from '../../ports/github.ts';
import { requireReader } from '../authenticate.ts';
import { refuse } from '../failure.ts';
import type { ApiOptions } from '../options.ts';
import { sessionCookie, signedCookie } from '../signed-cookie.ts';

/** GitHub keeps a code for this long. */
const ATTEMPT_MS = 600_000;
const OWN_PAGE = /^\/(?:(?:rollouts|clusters|audit)(?:\/[a-z0-9][a-z0-9.-]*){0,3})?(?:\?[\w=&%+*.,:!()~/-]*)?$/;

/** Allows only our own pages, or a link could lead through signing in to any site. */
function ownPage(path: string | undefined): string {
  return path !== undefined && path.length <= 1_024 && OWN_PAGE.test(path) ? path : '/';
}

export function callbackUrl(c: Context, { publicUrl }: ApiOptions): string {
  return new URL('/auth/callback', publicUrl || c.req.url).href;
}

export function signInRoutes(options: ApiOptions, signIn: SignIn): Hono {
  const session = sessionCookie(options);
  const attempt = signedCookie(options, 'rollwave-sign-in', ATTEMPT_MS);

  async function finish(c: Context): Promise<Response> {
    const [state, next] = (await attempt.read(c))?.split(' ') ?? [];
    // Without this check, someone could make another person's browser finish a sign-in that they started.
    if (state === undefined || state !== c.req.query('state')) {
      refuse(400, 'This sign-in has expired, or did not start in this browser.');
    }
    attempt.clear(c);
    const code = c.req.query('code');
    const login = code ? await signIn.loginFor(code, callbackUrl(c, options)) : undefined;
    if (login === undefined) refuse(400, 'GitHub did not confirm this sign-in.');
    await session.write(c, await requireReader(login, options));
    options.log.info('Signed in', { login });
    return c.redirect(ownPage(next), 303);
  }

  return new Hono()
    .get('/sign-in', async (c) => {
      const state = randomBytes(24).toString('base64url');
      await attempt.write(c, `${state} ${ownPage(c.req.query('next'))}`);
      return c.redirect(await signIn.authorizeUrl(state, callbackUrl(c, options)), 303);
    })
    .get('/callback', finish)
    .post('/sign-out', (c) => {
      if ((c.req.header('sec-fetch-site') ?? 'same-origin') !== 'same-origin') {
        refuse(403, 'Another site cannot sign you out.');
      }
      session.clear(c);
      return c.redirect('/', 303);
    });
}
