import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { compress } from 'hono/compress';
import { secureHeaders } from 'hono/secure-headers';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { digest } from '../../report/wording.ts';
import type { SignedIn } from '../authenticate.ts';
import { explainFailure, refuse } from '../failure.ts';
import { renderToFit } from '../fit.ts';
import type { ApiOptions } from '../options.ts';
import { listRollouts } from '../read-rollouts.ts';
import { diffOf, rolloutAt, viewOf } from '../read-routes.ts';
import { ASSETS } from './assets.ts';
import { diffPage } from './diff-page.ts';
import { failurePage, setUpPage, signInPage } from './error-pages.ts';
import { type Page, renderPage } from './layout.ts';
import { repoLinks } from './links.ts';
import { overviewPage } from './overview-page.ts';
import { rolloutPage } from './rollout-page.ts';
import { callbackUrl, signInRoutes } from './sign-in-routes.ts';

/** A deployed page pays for an invocation and a read of the table each time. */
const POLL_MS = { loopback: 1_000, github: 5_000 };

const NONE = ["'none'"];
const SELF = ["'self'"];
const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    ...{ defaultSrc: NONE, baseUri: NONE, frameAncestors: NONE },
    ...{ scriptSrc: SELF, styleSrc: SELF, imgSrc: SELF, connectSrc: SELF, formAction: SELF },
  },
  xFrameOptions: 'DENY',
  // The default would bind every subdomain of a host name that belongs to the operator.
  strictTransportSecurity: false,
});

/** A page does not contain the current time, so its ETag changes only when the rollouts do. */
function send(c: Context, body: string, now: number): Response {
  const tag = `W/"${digest(body)}"`;
  c.header('ETag', tag);
  c.header('X-Rollwave-Now', String(now));
  return c.req.header('if-none-match') === tag ? c.body(null, 304) : c.html(body);
}

export function pageRoutes(options: ApiOptions, signedIn: MiddlewareHandler<SignedIn>): Hono<SignedIn> {
  const { store, clock, signIn, access, repository, branch } = options;
  const links = repoLinks(options);
  const render = (c: Context<SignedIn>, page: Page): string =>
    renderPage(page, { repository, branch, links, login: c.get('login'), pollMs: POLL_MS[access] });

  /** Anyone may get an error page, so its frame does not name the repo. */
  function errorPage(c: Context, status: ContentfulStatusCode, message: string): Response {
    c.header('Cache-Control', 'no-store');
    const { pathname, search } = new URL(c.req.url);
    if (status === 401) {
      return c.html(renderPage(signIn ? signInPage(pathname + search) : setUpPage(callbackUrl(c, options))), status);
    }
    const offerSignIn = signIn !== undefined && (status === 403 || pathname.startsWith('/auth/'));
    return c.html(renderPage(failurePage(status, message, offerSignIn)), status);
  }

  const app = new Hono<SignedIn>().use(HEADERS, compress());
  app.get('/assets/:file', (c) => {
    const asset = Object.values(ASSETS).find(({ path }) => path === c.req.path);
    if (!asset) refuse(404, 'This file belongs to another version of Rollwave.');
    return c.body(asset.body, 200, { 'Content-Type': asset.type, 'Cache-Control': 'max-age=31536000, immutable' });
  });
  app.use('/auth/*', async (c, next) => {
    c.header('Cache-Control', 'no-store');
    await next();
  });
  if (signIn) app.route('/auth', signInRoutes(options, signIn));

  app.get('/', signedIn, async (c) => send(c, render(c, overviewPage(await listRollouts(store), links)), clock.now()));
  app.get('/rollouts/:namespace/:name', signedIn, async (c) => {
    const view = await viewOf(options, rolloutAt(c.req.param()));
    const body = renderToFit(view, (fitted) => render(c, rolloutPage(fitted, links)));
    return send(c, body, clock.now());
  });
  app.get('/rollouts/:namespace/:name/diff', signedIn, async (c) => {
    const view = await viewOf(options, rolloutAt(c.req.param()));
    return c.html(render(c, diffPage(await diffOf(options, view, c.req.query()), view.history, links)));
  });

  app.notFound((c) => errorPage(c, 404, 'There is nothing at this address.'));
  return app.onError((error, c) => {
    const { status, message } = explainFailure(error, c.req, options.log);
    return errorPage(c, status, message);
  });
}
