import { createHash } from 'node:crypto';
import { handle } from 'hono/aws-lambda';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { FLEET_STATES } from '../../src/core/fleet/standing.ts';
import { CLUSTER_STATES } from '../../src/core/model/cluster-entry.ts';
import type { ApiOptions } from '../../src/web/options.ts';
import { ASSETS } from '../../src/web/page/assets.ts';
import { gate } from '../report/views.ts';
import { revisionOf, seedIndex, seedRollout } from '../requests/desk.ts';
import { startOAuth } from './oauth-stand-in.ts';
import { CHANGE, failing, HOSTILE, ROLLOUT, seedFleet, seedHostile } from './seed-fleet.ts';
import { serveDesk } from './serve-desk.ts';

const PAGE = `/rollouts/${ROLLOUT}`;
const local = () => serveDesk({ access: 'loopback' });
const textAt = async ({ app }: ReturnType<typeof serveDesk>, path: string) => (await app.request(path)).text();

let oauth: Awaited<ReturnType<typeof startOAuth>>;
beforeAll(async () => {
  oauth = await startOAuth();
});
afterAll(() => oauth.close());

/** A deployment, and a browser's cookie jar for it. */
function visitor(options: Partial<ApiOptions> = {}, login = 'observer') {
  const desk = serveDesk({ signIn: oauth.signIn(), ...options });
  const jar = new Map<string, string>();
  async function open(url: string, init: RequestInit = {}) {
    const cookie = [...jar].map((pair) => pair.join('=')).join('; ');
    const response = await desk.app.request(url, { ...init, headers: { cookie, ...init.headers } });
    for (const line of response.headers.getSetCookie()) {
      const [, name = '', value] = /^([^=]+)=([^;]*)/.exec(line) ?? [];
      if (value) jar.set(name, value);
      else jar.delete(name);
    }
    return response;
  }
  async function authorise(next = '/') {
    oauth.site.login = login;
    const start = await open(`/auth/sign-in?${new URLSearchParams({ next })}`);
    return (await fetch(start.headers.get('location') ?? '', { redirect: 'manual' })).headers.get('location') ?? '';
  }
  return { ...desk, jar, open, authorise, signIn: async (next?: string) => open(await authorise(next)) };
}

describe('the status page', () => {
  it('shows that an upgrade waits, and how to approve it', async () => {
    const desk = local();
    const gates = [gate({ id: 'upgrade', kind: 'upgrade', reason: 'Rollwave has new defaults.' })];
    await seedRollout(desk.store, ROLLOUT, CHANGE, { cursor: { gates } });
    expect(await textAt(desk, PAGE)).toMatch(
      /Rollwave has new defaults\.[\s\S]*(Approve on GitHub|approve \S+ upgrade)/,
    );
  });

  it('lists config problems, then what needs a person, then the rest', async () => {
    const desk = local();
    await seedIndex(desk.store, CHANGE, ['apps/a'], [{ file: 'rollouts/x.yaml', line: 3, cause: 'Bad.', fix: 'Fix.' }]);
    await seedRollout(desk.store, 'apps/y', CHANGE, { summary: { concern: { cause: 'approval', reason: 'Waits.' } } });
    const named = [...(await textAt(desk, '/')).matchAll(/>(apps\/\w|rollouts\/x.yaml:3|needs approval)</g)];
    expect(named.map(([, text]) => text)).toEqual(['rollouts/x.yaml:3', 'apps/y', 'needs approval', 'apps/a']);
  });

  it('answers 304 as time passes, until the rollout changes', async () => {
    const { app, store, clock } = local();
    await seedFleet(store, { size: 6 });
    const headers = { 'if-none-match': (await app.request(PAGE)).headers.get('etag') ?? '' };
    await clock.advance(60_000);
    const same = await app.request(PAGE, { headers });
    expect([same.status, same.headers.get('x-rollwave-now')]).toEqual([304, String(clock.now())]);
    await seedFleet(store, { size: 6, entry: () => failing('Crashed.') });
    expect((await app.request(PAGE, { headers })).status).toBe(200);
  });

  it.each([...new Set([...CLUSTER_STATES, ...FLEET_STATES])])(
    'has a colour and a mark for a cluster that is %s',
    (state) => {
      for (const variable of ['tone', 'mark']) {
        expect(ASSETS.style.body).toMatch(new RegExp(`\\[data-state=${state}\\][^{}]*\\{[^}]*--${variable}:`));
      }
    },
  );

  it('escapes hostile text, and allows no script but its own', async () => {
    const { app, store } = local();
    await seedHostile(store);
    await seedIndex(store, CHANGE, [], [{ file: HOSTILE, line: 1, cause: HOSTILE, fix: HOSTILE }]);
    for (const path of [
      '/',
      '/?q=store-1',
      PAGE,
      '/clusters/store-1',
      `/clusters?name=${encodeURIComponent(HOSTILE)}`,
    ]) {
      const response = await app.request(path);
      const body = await response.text();
      expect(body).toContain('&lt;img src=x');
      expect(body).not.toMatch(/<img src=x|<script>|\u202e/);
      expect(response.headers.get('content-security-policy')).toMatch(/default-src 'none';.*script-src 'self';/);
    }
  });

  it("shows which of a Secret's keys changed, and no value", async () => {
    const desk = local();
    const history = [2, 1].map((number) => {
      const [hash, replaces] = [number, number - 1].map((each) => `${each}`.repeat(20));
      return { number, hash, replaces, change: CHANGE, files: [], outcome: 'completed' as const, run: 1 };
    });
    for (const { number, hash } of history) {
      const secret = { kind: 'Secret', metadata: { name: 'db' }, stringData: { password: `hunter${number}` } };
      await desk.store.putRevision(ROLLOUT, revisionOf(hash, [secret]));
    }
    await seedFleet(desk.store, { size: 3, cursor: { history } });
    expect(await textAt(desk, PAGE)).toContain(`${PAGE}/diff?from=1&amp;to=2`);
    const body = await textAt(desk, `${PAGE}/diff?from=1&to=2`);
    expect(body).toContain('password: (hidden, changed)');
    expect(body).not.toContain('hunter');
  });

  it.each([
    [undefined, 'https://github.com'],
    ['https://api.acme.ghe.com', 'https://acme.ghe.com'],
    ['https://api.example.com/api/v3/', 'https://api.example.com'],
  ])('links to the GitHub whose API is at %s', async (githubUrl, site) => {
    const { store, signIn, open } = visitor({ githubUrl });
    await seedFleet(store, { size: 3 });
    await signIn();
    const body = await (await open(PAGE)).text();
    for (const place of ['pull/7', `commit/${CHANGE.commit}/checks`]) {
      expect(body).toContain(`href="${site}/codertocat/hello-world/${place}"`);
    }
  });

  it('on loopback links to no GitHub, and answers under no other name', async () => {
    const desk = local();
    await seedFleet(desk.store, { size: 3 });
    expect(await textAt(desk, PAGE)).not.toContain('href="http');
    expect((await desk.app.request(PAGE, { headers: { host: 'rebound.example' } })).status).toBe(403);
  });

  it("fits Lambda's 6 MB at 10,000 failing clusters, compressed or not, and keeps the counts", async () => {
    const { app, store } = local();
    const noise = (at: number) => createHash('shake256', { outputLength: 150 }).update(`${at}`).digest('base64');
    await seedFleet(store, { size: 10_000, entry: (at) => failing(noise(at) + '語"'.repeat(100)) });
    const invoke = (rawPath: string, headers = {}) =>
      handle(app)({
        ...{ version: '2.0', routeKey: '', rawPath, rawQueryString: '', headers, body: null, isBase64Encoded: false },
        requestContext: { domainName: 'localhost', http: { method: 'GET' } },
      } as never);
    const [json, page] = [await invoke(`/api${PAGE}`), await invoke(PAGE, { 'accept-encoding': 'gzip' })];
    expect([json.statusCode, page.statusCode, page.isBase64Encoded]).toEqual([200, 200, true]);
    for (const result of [json, page]) expect(Buffer.byteLength(JSON.stringify(result))).toBeLessThan(6e6);
    const { run } = JSON.parse(json.body);
    expect([run.counts.failed, run.waves[0].clusters[0].reason.length]).toEqual([10_000, 400]);
  });
});

describe('signing in', () => {
  it('returns a reader to the page they asked for, with a cookie that holds no token', async () => {
    const { store, open, signIn, logged } = visitor();
    await seedFleet(store, { size: 3 });
    const before = await open(PAGE);
    expect(before.status).toBe(401);
    expect(await before.text()).not.toMatch(/store-0|hello-world/);
    const done = await signIn(PAGE);
    expect(done.headers.get('location')).toBe(PAGE);
    const cookie = done.headers.getSetCookie().find((line) => line.startsWith('__Host-rollwave-session='));
    expect(cookie).toMatch(/HttpOnly; Secure; SameSite=Lax/);
    expect(`${cookie} ${logged}`).not.toContain('ghu_');
    expect(await (await open(PAGE)).text()).toContain('store-0');
    expect((await open(`/api${PAGE}`)).status).toBe(200);
  });

  it.each([
    '/?q=store-17',
    '/clusters?labels=region%3Deu&state=failing',
    '/clusters/store-1',
    `${PAGE}?q=a+b`,
    '/audit',
  ])('keeps the shared address %s', async (next) =>
    expect((await visitor().signIn(next)).headers.get('location')).toBe(next),
  );

  it.each(['/clusters', '/clusters/store-1', '/audit', '/audit/export?format=csv', '/api/clusters', '/api/audit'])(
    'is asked for at %s',
    async (path) => expect((await visitor().open(path)).status).toBe(401),
  );

  it.each(['https://example.com', '//example.com', '/\\example.com', '/rollouts/../..//example.com'])(
    'does not go on to %s',
    async (next) => expect((await visitor().signIn(next)).headers.get('location')).toBe('/'),
  );

  it("refuses another browser's callback, a late one, and a used code", async () => {
    const [one, other] = [visitor(), visitor()];
    const foreign = await other.authorise();
    expect((await one.open(foreign)).status).toBe(400);
    const own = await one.authorise();
    expect((await one.open(foreign)).status).toBe(400);
    const replayed = visitor();
    for (const [name, value] of one.jar) replayed.jar.set(name, value);
    expect([(await one.open(own)).status, (await replayed.open(own)).status]).toEqual([303, 400]);
    await other.clock.advance(600_000);
    expect((await other.open(foreign)).status).toBe(400);
  });

  it('gives no session to someone who cannot read the repo', async () => {
    const { signIn, jar } = visitor({}, 'outsider');
    expect([(await signIn()).status, jar.size]).toEqual([403, 0]);
  });

  it('ends within three minutes of losing access, after eight hours, and on signing out', async () => {
    const { signIn, open, github, clock } = visitor();
    const status = async () => (await open('/')).status;
    await signIn();
    expect(await status()).toBe(200);
    github.setPermission('observer', 'none');
    await clock.advance(180_000);
    expect(await status()).toBe(403);
    github.setPermission('observer', 'read');
    await clock.advance(8 * 3_600_000);
    expect(await status()).toBe(401);
    await signIn();
    await open('/auth/sign-out', { method: 'POST', headers: { 'sec-fetch-site': 'cross-site' } });
    expect(await status()).toBe(200);
    await open('/auth/sign-out', { method: 'POST' });
    expect(await status()).toBe(401);
  });

  it('survives a rotation of the secret, but no edit of the cookie', async () => {
    const secrets = ['old'];
    const { signIn, open, jar } = visitor({ signIn: oauth.signIn(secrets) });
    await signIn();
    secrets.unshift('new');
    expect((await open('/')).status).toBe(200);
    for (const [name, value] of jar) jar.set(name, value.replace('observer', 'on-call'));
    expect((await open('/')).status).toBe(401);
  });

  it('never lets a cookie authorise a command', async () => {
    const { store, signIn, open, inbox } = visitor({}, 'on-call');
    await seedFleet(store, { size: 3 });
    expect((await signIn()).status).toBe(303);
    const response = await open(`/api${PAGE}/commands`, { method: 'POST', body: '{"action":"abort","run":1}' });
    expect([response.status, await inbox(ROLLOUT)]).toEqual([401, []]);
  });

  it('logs a wrong client secret without quoting it', async () => {
    const { signIn, logged } = visitor({ signIn: oauth.signIn(undefined, 'mistyped') });
    expect((await signIn()).status).toBe(503);
    expect(logged.join()).toContain('incorrect_client_credentials');
    expect(logged.join()).not.toContain('mistyped');
  });

  it('says how to set it up where it is not', async () => {
    const response = await serveDesk({ publicUrl: 'https://rollwave.example.com/' }).app.request('/');
    expect(response.status).toBe(401);
    expect(await response.text()).toContain('https://rollwave.example.com/auth/callback');
  });
});
