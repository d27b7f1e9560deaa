import { createHmac } from 'node:crypto';
import { createRequire } from 'node:module';
import type { WebhookDefinition } from '@octokit/webhooks-examples';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LIMITS } from '../../src/core/base/limits.ts';
import { ServiceError } from '../../src/ports/system.ts';
import { diffRevisions } from '../../src/report/revision-diff.ts';
import { revisionOf, seedIndex, seedRollout } from '../requests/desk.ts';
import { SECRET, serveDesk } from './serve-desk.ts';

type Desk = ReturnType<typeof serveDesk>;

const EXAMPLES: WebhookDefinition[] = createRequire(import.meta.url)('@octokit/webhooks-examples');
const examplesOf = (event: string) => EXAMPLES.find(({ name }) => name === event)?.examples ?? [];
const repository = { full_name: 'Codertocat/Hello-World' };
const example = (event: string, action?: string): Record<string, object> =>
  JSON.parse(JSON.stringify({ ...examplesOf(event).find((it) => Reflect.get(it, 'action') === action), repository }));
const push = { ...example('push'), ref: 'refs/heads/master', deleted: false };
const sign = (body: string | Uint8Array) => `sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`;

function comment(body: string, type = 'User') {
  const event = example('issue_comment', 'created');
  const user = { login: 'on-call', type };
  return { ...event, issue: { ...event.issue, pull_request: {} }, comment: { ...event.comment, body, user } };
}

type Post = (desk: Desk, body: string | Uint8Array, headers: Record<string, string>) => Response | Promise<Response>;

const DOORS: Record<string, Post> = {
  'in the app': ({ app }, body, headers) => app.request('/webhook', { method: 'POST', body, headers }),
  'on Lambda': async ({ onLambda }, body, headers) => {
    // A function URL encodes whatever it does not take for text.
    const isBase64Encoded = typeof body !== 'string' || !body.startsWith('{');
    const answer = await onLambda({
      rawPath: '/webhook',
      requestContext: { http: { method: 'POST' } },
      headers,
      body: isBase64Encoded ? Buffer.from(body).toString('base64') : body,
      isBase64Encoded,
    });
    return new Response(answer.body, { status: answer.statusCode, headers: answer.headers });
  },
};

describe.each(Object.entries(DOORS))('the webhook %s', (_, post) => {
  function deliver(desk: Desk, event: string, payload: object | string, headers: Record<string, string> = {}) {
    const body = typeof payload === 'string' || payload instanceof Uint8Array ? payload : JSON.stringify(payload);
    const signed = { 'x-github-event': event, 'x-github-delivery': 'd1', 'x-hub-signature-256': sign(body) };
    return post(desk, body, { ...signed, ...headers });
  }

  it("takes the signature of GitHub's test vector, and then finds no JSON in it", async () => {
    const signature = 'sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17';
    const response = await deliver(serveDesk(), 'push', 'Hello, World!', { 'x-hub-signature-256': signature });
    expect([response.status, await response.json()]).toEqual([400, { error: 'The body is not JSON.' }]);
  });

  it.each(['', 'sha256=', sign('other'), `sha1=${'0'.repeat(40)}`])('does nothing for signature "%s"', async (bad) => {
    const desk = serveDesk();
    expect((await deliver(desk, 'push', push, { 'x-hub-signature-256': bad })).status).toBe(401);
    expect([await desk.store.listRequests(), desk.dispatched]).toEqual([[], []]);
  });

  it('refuses a body over the limit', async () => {
    expect((await deliver(serveDesk(), 'push', 'x'.repeat(LIMITS.webhookBytes + 1))).status).toBe(413);
  });

  it('records a push once, as JSON or as a form, and starts revise', async () => {
    const desk = serveDesk();
    const form = String(new URLSearchParams({ payload: JSON.stringify({ ...push, note: 'é & 🚀' }) }));
    expect((await deliver(desk, 'push', push)).status).toBe(202);
    expect((await deliver(desk, 'push', form, { 'content-type': 'application/x-www-form-urlencoded' })).status).toBe(
      202,
    );
    expect(await desk.store.listRequests()).toEqual([{ kind: 'push', id: 'push-d1', at: desk.clock.now() }]);
    expect(desk.dispatched).toEqual(['revise', 'revise']);
  });

  it('accepts when the dispatch fails, but not when the table does', async () => {
    const desk = serveDesk();
    desk.dispatcher.revise = () => Promise.reject(new Error('Throttled.'));
    expect((await deliver(desk, 'push', push)).status).toBe(202);
    expect((await desk.store.due()).revise).toBe(true);
    desk.store.recordRequest = () => Promise.reject(new ServiceError('store', 'retryable', 'arn:aws:private'));
    const response = await deliver(desk, 'push', push);
    expect([response.status, await response.text()]).toEqual([503, expect.not.stringContaining('arn:')]);
  });

  it.each([
    ['another repo', 'push', { ...push, repository: { full_name: 'acme/other' } }],
    ['a tag', 'push', { ...push, ref: 'refs/tags/master' }],
    ['a merge queue', 'push', { ...push, ref: 'refs/heads/gh-readonly-queue/master/pr-1-abc' }],
    ['a deleted branch', 'push', { ...push, deleted: true }],
    ['a bot', 'issue_comment', comment('/rollwave abort', 'Bot')],
    ['an edit that changes no text', 'issue_comment', { ...comment('/rollwave abort'), action: 'edited' }],
    ['a deleted comment', 'issue_comment', { ...comment('/rollwave abort'), action: 'deleted' }],
    ['a quoted command', 'issue_comment', comment('> /rollwave abort')],
    ['a longer word', 'issue_comment', comment('/rollwaves abort')],
  ])('ignores %s, and says why', async (_, event, payload) => {
    const desk = serveDesk();
    const response = await deliver(desk, event, payload);
    expect([response.status, await response.json()]).toEqual([200, { ignored: expect.any(String) }]);
    expect([await desk.store.listRequests(), desk.dispatched]).toEqual([[], []]);
  });

  const ours = (action: string) => {
    const event = example('check_run', action);
    return { ...event, check_run: { ...event.check_run, external_id: 'apps/shop?run=3' } };
  };
  it.each([
    [
      'issue_comment',
      comment(' /rollwave skip a\r\nIt is flooded.'),
      { kind: 'comment', text: 'skip a', pullRequest: 1 },
    ],
    ['check_run', ours('requested_action'), { kind: 'button', button: 'lgtm|26764', externalId: 'apps/shop?run=3' }],
    ['check_run', ours('rerequested'), { kind: 'button', button: 'retry' }],
    ['check_suite', example('check_suite', 'rerequested'), { kind: 'rerun', id: 'rerun-d1' }],
  ])('records a command from %s', async (event, payload, request) => {
    const desk = serveDesk();
    await deliver(desk, event, payload);
    expect(await desk.store.listRequests()).toMatchObject([request]);
  });

  it('answers 2xx to every example that GitHub publishes', async () => {
    const desk = serveDesk();
    const statuses = new Set();
    for (const { name, examples } of EXAMPLES) {
      for (const payload of examples) statuses.add((await deliver(desk, name, payload)).status);
    }
    expect(statuses).toEqual(new Set([200, 202]));
  });

  it('never fails on signed input, whatever it is', async () => {
    const desk = serveDesk();
    const valid = fc.constantFrom<[string, object]>(
      ['push', push],
      ['issue_comment', comment('/rollwave pause')],
      ['check_run', ours('requested_action')],
      ['check_suite', example('check_suite', 'rerequested')],
    );
    const field = fc.constantFrom(
      'action',
      'ref',
      'repository',
      'sender',
      'issue',
      'comment',
      'check_run',
      'check_suite',
    );
    const damage = fc.oneof(fc.uint8Array(), fc.json(), fc.string({ unit: 'binary' }), fc.tuple(field, fc.jsonValue()));
    const property = fc.asyncProperty(valid, damage, async ([event, payload], input) => {
      const response = await deliver(desk, event, Array.isArray(input) ? { ...payload, [input[0]]: input[1] } : input);
      expect([200, 202, 400, 401]).toContain(response.status);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

async function withShop(options: Parameters<typeof serveDesk>[0] = {}) {
  const desk = serveDesk(options);
  const change = await desk.merge();
  const record = (number: number, hash: string) => ({
    number,
    hash,
    change,
    files: [],
    outcome: 'completed' as const,
    run: number,
  });
  const history = [record(3, 'c0ffee'), record(2, 'beef02'), record(1, 'beef01')];
  await seedRollout(desk.store, 'apps/shop', change, { run: 3, approvers: ['release-manager'], cursor: { history } });
  await seedIndex(
    desk.store,
    change,
    ['apps/shop', 'apps/new'],
    [{ file: 'a.yaml', line: 3, cause: 'Bad.', fix: 'Mend it.' }],
  );
  const as = (login: string) => ({ authorization: `Bearer ${desk.github.userToken(login)}` });
  const get = (path: string, headers: Record<string, string> = as('observer')) =>
    desk.app.request(`/api/rollouts${path}`, { headers });
  const post = (body: object, headers: Record<string, string> = as('on-call'), rollout = 'apps/shop') =>
    desk.app.request(`/api/rollouts/${rollout}/commands`, { method: 'POST', body: JSON.stringify(body), headers });
  return { ...desk, change, as, get, post };
}

describe('the JSON API', () => {
  it('is healthy without sign-in, and ready only when told', async () => {
    const { app } = serveDesk({ ready: () => false });
    expect([(await app.request('/healthz')).status, (await app.request('/readyz')).status]).toEqual([200, 503]);
  });

  it('lists rollouts, also those not yet started, with the config problems', async () => {
    const { get, change } = await withShop();
    expect(await (await get('')).json()).toMatchObject({
      commit: change.commit,
      problems: [{ file: 'a.yaml', line: 3 }],
      rollouts: [{ rollout: 'apps/new' }, { rollout: 'apps/shop', run: { number: 3 } }],
    });
    expect(await (await get('/apps/shop')).json()).toMatchObject({ rollout: 'apps/shop', run: { number: 3 } });
    expect(await (await get('/apps/new')).json()).toMatchObject({ rollout: 'apps/new', history: [] });
    expect([(await get('/apps/gone')).status, (await get(`/apps/${'x'.repeat(3000)}`)).status]).toEqual([404, 404]);
  });

  it.each(['', '/apps/shop', '/apps/shop/diff?from=1&to=2'])('shows "%s" only to readers of the repo', async (path) => {
    const { get, as } = await withShop();
    const responses = [get(path, {}), get(path, { authorization: 'Bearer expired' }), get(path, as('outsider'))];
    expect((await Promise.all(responses)).map(({ status }) => status)).toEqual([401, 401, 403]);
  });

  it('lets lost access linger a minute for reads, and not at all for commands', async () => {
    const { get, post, as, github, clock } = await withShop();
    await get('', as('on-call'));
    github.setPermission('on-call', 'none');
    expect((await get('', as('on-call'))).status).toBe(200);
    expect((await post({ action: 'pause', run: 3 })).status).toBe(403);
    await clock.advance(60_000);
    expect((await get('', as('on-call'))).status).toBe(403);
  });

  it('delivers a command once for each sender and id', async () => {
    const { post, as, inbox, github, dispatched } = await withShop();
    github.setPermission('release-manager', 'read');
    const body = { action: 'approve', run: 3, id: 'one' };
    const { id } = (await (await post(body)).json()) as { id: string };
    await post(body);
    await post(body, as('release-manager'));
    expect((await post(body, as('observer'))).status).toBe(403);
    expect(await inbox('apps/shop')).toMatchObject([
      { id, action: 'approve', run: 3, replyTo: 1, actor: { login: 'on-call', via: 'cli', canWrite: true } },
      { actor: { login: 'release-manager', canWrite: false } },
    ]);
    expect(dispatched).toContain('apps/shop');
  });

  it.each([
    [{ action: 'pause' }, 'apps/shop', 400, 'run:'],
    [{ action: 'destroy', run: 3 }, 'apps/shop', 400, 'action:'],
    [{ action: 'pause', run: 3, actor: {} }, 'apps/shop', 400, 'actor'],
    [{ action: 'skip', run: 3 }, 'apps/shop', 400, 'one cluster'],
    [{ action: 'pause', run: 3 }, 'apps/gone', 404, 'no rollout apps/gone'],
    [{ action: 'pause', run: 3 }, 'apps/new', 409, 'no run yet'],
  ])('refuses %j for %s, saying why', async (body, rollout, status, error) => {
    const { post, as, inbox } = await withShop();
    const response = await post(body, as('on-call'), rollout);
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(error)]);
    expect(await inbox(rollout)).toEqual([]);
  });

  it("on loopback needs no sign-in, honours a token, and refuses other sites' pages", async () => {
    const { get, post, as, inbox } = await withShop({ access: 'loopback' });
    const pause = { action: 'pause', run: 3 };
    expect((await get('', { host: '127.0.0.1:8787', authorization: 'Bearer for-the-real-github' })).status).toBe(200);
    expect((await get('', { host: '127.0.0.1.example.test' })).status).toBe(403);
    expect((await post(pause, { origin: 'https://example.test' })).status).toBe(403);
    expect((await post(pause, as('observer'))).status).toBe(403);
    await post(pause, { host: 'localhost:8787', origin: 'http://localhost:8787' });
    expect(await inbox('apps/shop')).toMatchObject([{ actor: { login: 'local', canWrite: true } }]);
  });

  it('compares revisions by number or hash', async () => {
    const { get, store } = await withShop();
    const map = (color: string) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'theme' },
      data: { color },
    });
    await store.putRevision('apps/shop', revisionOf('beef01', [map('red')]));
    await store.putRevision('apps/shop', revisionOf('c0ffee', [map('blue')]));
    expect(await (await get('/apps/shop/diff?from=1&to=c0ff')).json()).toMatchObject({
      to: { number: 3 },
      resources: [{ resource: 'ConfigMap theme', patch: expect.stringContaining('-  color: red\n+  color: blue') }],
    });
    const queries = ['from=1', 'from=beef&to=3', 'from=9&to=3', 'from=2&to=3'];
    const responses = await Promise.all(queries.map((query) => get(`/apps/shop/diff?${query}`)));
    expect(responses.map(({ status }) => status)).toEqual([400, 400, 404, 404]);
  });
});

describe('a diff', () => {
  const object = (kind: string, name: string, rest = {}) => ({ apiVersion: 'v1', kind, metadata: { name }, ...rest });

  it('lists what was added, changed and removed, and keeps large integers', () => {
    const before = [object('A', 'same'), object('A', 'old'), object('A', 'big', { n: 9007199254740992n })];
    const after = [object('A', 'big', { n: 9007199254740993n }), object('A', 'same'), object('A', 'new')];
    expect(diffRevisions(revisionOf('1', before), revisionOf('2', after))).toMatchObject([
      { resource: 'A big', change: 'changed', patch: expect.stringContaining(': 9007199254740993') },
      { resource: 'A new', change: 'added', patch: expect.stringContaining('+  name: new') },
      { resource: 'A old', change: 'removed', patch: expect.stringContaining('-  name: old') },
    ]);
  });

  it("shows which of a Secret's keys changed, and no value, wherever it is kept", () => {
    const secret = (value: string) => ({
      ...object('Secret', 'db', { data: { password: value, user: 'TOPSECRET' }, stringData: { url: value } }),
      metadata: { name: 'db', annotations: { 'kubectl.kubernetes.io/last-applied-configuration': value } },
    });
    const revision = (value: string) =>
      revisionOf(value, [secret(value), object('Policy', 'p', { spec: [secret(value)] })]);
    const [one, two] = [revision('TOPSECRET1'), revision('TOPSECRET2')];
    const diffs = [diffRevisions(one, two), diffRevisions(undefined, two), diffRevisions(one, undefined)];
    expect(JSON.stringify(diffs)).not.toContain('TOPSECRET');
    expect(diffs.flat()).toHaveLength(6);
    expect(diffs[0]?.[0]?.patch).toContain('+  password: (hidden, changed)\n   user: (hidden)');
  });
});
