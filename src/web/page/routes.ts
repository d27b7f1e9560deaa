import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { compress } from 'hono/compress';
import { secureHeaders } from 'hono/secure-headers';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { auditQuery } from '../../pipeline/fleet/queries.ts';
import { readFleet } from '../../pipeline/fleet/read.ts';
import { readAudit } from '../../pipeline/fleet/read-audit.ts';
import { digest } from '../../report/wording.ts';
import type { SignedIn } from '../authenticate.ts';
import { explainFailure, refuse } from '../failure.ts';
import { renderToFit } from '../fit.ts';
import { clusterOf, exportResponse } from '../fleet-routes.ts';
import { faultsOf } from '../input.ts';
import { type ApiOptions, readerOf } from '../options.ts';
import { diffOf, rolloutAt, statusOf } from '../read-routes.ts';
import { ASSETS } from './assets.ts';
import { auditPage } from './audit-page.ts';
import { clusterPage } from './cluster-page.ts';
import { diffPage } from './diff-page.ts';
import { failurePage, setUpPage, signInPage } from './error-pages.ts';
import type { Address } from './filters.ts';
import { fleetPage } from './fleet-page.ts';
import { type Page, renderPage } from './layout.ts';
import { repoLinks, type Site } from './links.ts';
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

/** A page does not contain the current time, so its ETag changes only when what it shows does. */
function send(c: Context, body: string, now: number): Response {
  const tag = `W/"${digest(body)}"`;
  c.header('ETag', tag);
  c.header('X-Rollwave-Now', String(now));
  return c.req.header('if-none-match') === tag ? c.body(null, 304) : c.html(body);
}

export function pageRoutes(options: ApiOptions, signedIn: MiddlewareHandler<SignedIn>): Hono<SignedIn> {
  const { clock, signIn, access, repository, branch } = options;
  const reader = readerOf(options);
  const links = repoLinks(reader.repoUrl);
  const render = (c: Context<SignedIn>, page: Page): string =>
    renderPage(page, { repository, branch, links, login: c.get('login'), pollMs: POLL_MS[access], path: c.req.path });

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

  const app = new Hono<SignedIn>({ strict: false }).use(HEADERS, compress());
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

  const addressOf = (c: Context): Address => ({ path: new URL(c.req.url).pathname, query: c.req.query() });
  const siteOf = (c: Context): Site => ({ links, origin: new URL(options.publicUrl || c.req.url).origin });
  const live = (c: Context<SignedIn>, page: Page): Response => send(c, render(c, page), clock.now());

  app.get('/', signedIn, async (c) => live(c, overviewPage(await readFleet(reader), addressOf(c), siteOf(c))));
  app.get('/clusters', signedIn, async (c) => live(c, fleetPage(await readFleet(reader), addressOf(c), siteOf(c))));
  app.get('/clusters/:name', signedIn, async (c) =>
    live(c, clusterPage(await clusterOf(reader, c.req.param('name')), siteOf(c))),
  );
  app.get('/rollouts/:namespace/:name', signedIn, async (c) => {
    const status = await statusOf(reader, rolloutAt(c.req.param()));
    const address = addressOf(c);
    const body = renderToFit(status, (fitted) => render(c, rolloutPage(fitted, address, siteOf(c))));
    return send(c, body, clock.now());
  });
  app.get('/rollouts/:namespace/:name/diff', signedIn, async (c) => {
    const status = await statusOf(reader, rolloutAt(c.req.param()));
    return c.html(render(c, diffPage(await diffOf(reader, status, c.req.query()), status.history, links)));
  });
  app.get('/audit', signedIn, async (c) => {
    const { data, error } = auditQuery.safeParse(c.req.query());
    return c.html(
      render(c, auditPage(error ? faultsOf(error) : await readAudit(reader, data), addressOf(c), siteOf(c))),
    );
  });
  app.get('/audit/export', signedIn, (c) => exportResponse(reader, c.req.query()));

  app.notFound((c) => errorPage(c, 404, 'There is nothing at this address.'));
  return app.onError((error, c) => {
    const { status, message } = explainFailure(error, c.req, options.log);
    return errorPage(c, status, message);
  });
}
