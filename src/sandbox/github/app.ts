import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { refuse } from '../../web/failure.ts';
import { timestamp } from '../hub/objects.ts';
import { issueToken, loginOf, verifyApp } from './accounts.ts';
import { checkRoutes } from './check-routes.ts';
import { downloadRoutes, gitReadRoutes, gitWriteRoutes } from './git-routes.ts';
import type { PullRequests } from './pull-requests.ts';
import { pullRoutes } from './pull-routes.ts';
import { repositoryShape, userShape } from './shapes.ts';
import {
  APP_ID,
  APP_LOGIN,
  type AppPermission,
  type Env,
  found,
  LOCAL_LOGIN,
  OWNER,
  type Permission,
  REPO,
  type Site,
} from './site.ts';

const TOKEN_LIFE_MS = 3_600_000;
const REPO_PATH = `/repos/${OWNER}/${REPO}`;
const NOT_FOR_APP = 'Resource not accessible by integration';
const NOT_ON_ALLOW_LIST = `Although you appear to have the correct authorization credentials, the \`${OWNER}\` organization has an IP allow list enabled, and your IP address is not permitted to access this resource.`;

const NEEDS: Record<AppPermission, RegExp> = {
  checks: /\/check-runs/,
  contents: /\/(git|compare|tarball)\/|\/commits$/,
  members: /^\/orgs\//,
  pull_requests: /\/(pulls|issues)\b/,
  statuses: /\/statuses\//,
};

function roleOf(site: Site, login: string): Permission {
  return site.permissions.get(login.toLowerCase()) ?? 'none';
}

function levelOf(site: Site, login: string): Permission {
  const role = roleOf(site, login);
  if (role === 'none' && site.isPublic) return 'read';
  return role === 'maintain' ? 'write' : role === 'triage' ? 'read' : role;
}

function tokenOf(c: Context): string {
  return /^(?:bearer|token) (.+)$/i.exec(c.req.header('authorization') ?? '')?.[1] ?? '';
}

function observe({ counts, onRequest, save }: Site): MiddlewareHandler {
  return async (c, next) => {
    const { method, path } = c.req;
    const { pathname, search } = new URL(c.req.url);
    onRequest?.({ method, url: pathname + search, body: method === 'GET' ? '' : await c.req.text() });
    const isWrite = method !== 'GET' && path.startsWith('/repos/');
    counts.requests++;
    if (isWrite) counts.writes++;
    else if (path.includes('/git/blobs/')) counts.blobReads++;
    else if (path.includes('/git/trees/')) counts.treeReads++;
    await next();
    if (c.res.status === 304) counts.notModified++;
    if (isWrite && c.res.ok) save();
  };
}

function misbehave({ faults, clock }: Site): MiddlewareHandler {
  return async (c, next) => {
    if (faults.outage) refuse(503, 'Service Unavailable');
    const { origin, pathname, search } = new URL(c.req.url);
    if (faults.failing?.url.test(pathname + search)) refuse(faults.failing.status, 'Server Error');
    if (faults.ipAllowList) refuse(403, NOT_ON_ALLOW_LIST);
    const former = `/repos/${faults.formerName}`;
    if (`${pathname}/`.startsWith(`${former}/`))
      return c.redirect(
        origin + REPO_PATH + pathname.slice(former.length) + search,
        c.req.method === 'GET' ? 301 : 307,
      );
    const { kind, until = 0 } = faults.rateLimit ?? {};
    if (clock.now() >= until) return next();
    if (kind === 'secondary') {
      const wait = { 'retry-after': `${Math.ceil((until - clock.now()) / 1000)}` };
      return c.json({ message: 'You have exceeded a secondary rate limit.' }, 429, wait);
    }
    const quota = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${Math.ceil(until / 1000)}` };
    return c.json({ message: 'API rate limit exceeded.' }, 403, quota);
  };
}

function authorise(site: Site): MiddlewareHandler<Env> {
  return (c, next) => {
    const login = loginOf(site, tokenOf(c));
    const { appNotInstalled, withheld } = site.faults;
    if (login === APP_LOGIN) {
      if (appNotInstalled) refuse(401, 'Bad credentials');
      if (withheld && NEEDS[withheld].test(c.req.path)) refuse(403, NOT_FOR_APP);
    } else if (c.req.path.startsWith('/repos/')) {
      const permission = levelOf(site, login);
      const needsWrite = c.req.method !== 'GET' && !NEEDS.pull_requests.test(c.req.path);
      // GitHub does not admit that a private repository exists.
      if (permission === 'none' || (permission === 'read' && needsWrite)) refuse(404, 'Not Found');
    }
    c.set('login', login);
    return next();
  };
}

function installationRoutes(site: Site): Hono<Env> {
  async function requireInstalled(c: Context, matches: boolean): Promise<void> {
    await verifyApp(tokenOf(c));
    if (!matches || site.faults.appNotInstalled) refuse(404, 'Not Found');
  }
  return new Hono<Env>()
    .get('/repos/:owner/:repo/installation', async (c) => {
      await requireInstalled(c, c.req.path === `${REPO_PATH}/installation`);
      return c.json({ id: site.installationId, app_id: APP_ID });
    })
    .post('/app/installations/:id/access_tokens', async (c) => {
      await requireInstalled(c, Number(c.req.param('id')) === site.installationId);
      const expiresAt = site.clock.now() + TOKEN_LIFE_MS;
      return c.json({ token: issueToken(site, APP_LOGIN, expiresAt), expires_at: timestamp(expiresAt) }, 201);
    });
}

export function createApp(site: Site, pulls: PullRequests): Hono<Env> {
  return new Hono<Env>()
    .onError((error, c) => c.json({ message: error.message }, error instanceof HTTPException ? error.status : 500))
    .notFound((c) => c.json({ message: 'Not Found' }, 404))
    .route('/', downloadRoutes(site))
    .use(observe(site), misbehave(site))
    .route('/', installationRoutes(site))
    .use(authorise(site))
    .get('/user', (c) => (c.var.login === APP_LOGIN ? refuse(403, NOT_FOR_APP) : c.json(userShape(c.var.login))))
    .get('/orgs/:org/teams/:team/memberships/:login', (c) => {
      const { org, team, login } = c.req.param();
      const state = login === LOCAL_LOGIN ? 'active' : site.memberships.get(`${org}/${team}/${login}`.toLowerCase());
      return c.json({ role: 'member', state: found(state) });
    })
    .get(REPO_PATH, (c) => c.json(repositoryShape(site)))
    .get(`${REPO_PATH}/collaborators/:login/permission`, (c) =>
      c.json({ permission: levelOf(site, c.req.param('login')) }),
    )
    .get(`${REPO_PATH}/collaborators/:login`, (c) =>
      roleOf(site, c.req.param('login')) === 'none' ? refuse(404, 'Not Found') : c.body(null, 204),
    )
    .route(REPO_PATH, gitReadRoutes(site))
    .route(REPO_PATH, gitWriteRoutes(site))
    .route(REPO_PATH, checkRoutes(site))
    .route(REPO_PATH, pullRoutes(site, pulls));
}
