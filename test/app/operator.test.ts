import { createHmac, generateKeyPairSync } from 'node:crypto';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { startServer } from '../../src/app/server.ts';
import { readSettings, SETTINGS_MAX_AGE_MS } from '../../src/app/settings.ts';
import { diagnose } from '../../src/doctor/doctor.ts';
import { checkExtensions } from '../../src/doctor/extension-checks.ts';
import { checkGitHub } from '../../src/doctor/github-checks.ts';
import { checkHub } from '../../src/doctor/hub-checks.ts';
import { checkTable } from '../../src/doctor/table-checks.ts';
import { CLUSTERS, WORKS } from '../../src/hub/works/resources.ts';
import { writeTickNote } from '../../src/pipeline/fleet/notes.ts';
import { servePlugin } from '../../src/plugins/plugin.ts';
import { systemClock } from '../../src/ports/system-clock.ts';
import { kubeconfigText } from '../../src/sandbox/hub/listen.ts';
import { APP_EVENTS, APP_PERMISSIONS, registrationUrl } from '../../src/setup/app-manifest.ts';
import { type SecretStore, secretsInFolder, secretsInSsm } from '../../src/setup/secret-store.ts';
import { startSetup } from '../../src/setup/setup-page.ts';
import { KEY, rig } from '../store/rig.ts';
import { memoryTable } from '../support/memory-table.ts';
import { createOpenApiChecker } from '../support/openapi.ts';
import { VirtualClock } from '../support/virtual-clock.ts';
import { awsEnvironment, serveOnLoopback, ssmAnswer } from './loopback.ts';

const PUBLIC_URL = 'https://rollwave.example.com';
const pem = String(
  generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ type: 'pkcs1', format: 'pem' }),
);
const permissions = Object.fromEntries(Object.entries(APP_PERMISSIONS).map(([name, { level }]) => [name, level]));
const system = { clock: systemClock, log: { info() {}, warn() {}, error() {} } };
const source = (env: Record<string, string>) => ({
  env: { ROLLWAVE_REPOSITORY: 'acme/fleet', ROLLWAVE_TABLE: 'table', ...env },
  getParameters: async () => new Map(),
});

/** Answers from a table of paths: 404 for the rest, and once only for a manifest's code. */
async function answering(routes: Record<string, unknown>) {
  const openApi = createOpenApiChecker();
  const left = { ...routes };
  const server = await serveOnLoopback(({ method = '', url = '' }, body) => {
    openApi.onRequest({ method, url, body: body.toString() });
    const path = decodeURIComponent(url.split('?')[0]);
    const answer = left[path];
    if (path.startsWith('/app-manifests/')) delete left[path];
    return answer ? { body: answer } : { status: 404, body: { message: 'Not Found' } };
  });
  onTestFinished(server.close);
  return { url: server.url, problems: openApi.problems };
}

describe('setup', () => {
  const created = {
    id: 7,
    html_url: 'https://github.example.com/apps/rollwave',
    pem,
    client_id: 'Iv1.abc',
    client_secret: 'client-hunter2',
    webhook_secret: 'hook-hunter2',
  };

  async function ssm() {
    const state = { parameters: new Map<string, string>(), refusing: false };
    const server = await serveOnLoopback((request, body) =>
      state.refusing
        ? { status: 400, body: { __type: 'ExpiredTokenException', message: 'The token has expired' } }
        : ssmAnswer(state.parameters, String(request.headers['x-amz-target']).split('.')[1], JSON.parse(String(body))),
    );
    onTestFinished(server.close);
    const credentials = { accessKeyId: 'test', secretAccessKey: 'dummy' };
    return Object.assign(state, {
      secrets: secretsInSsm('/rollwave/prod', { endpoint: server.url, region: 'us-east-1', credentials }),
    });
  }

  async function begin(secrets: SecretStore, replace = false) {
    const github = await answering({ '/app-manifests/c0de/conversions': created });
    const problems: string[] = [];
    const options = {
      name: 'a "name" <b>',
      organisation: 'acme',
      publicUrl: PUBLIC_URL,
      githubUrl: github.url,
      port: 0,
    };
    const page = await startSetup({ ...options, secrets, replace, onProblem: (message) => problems.push(message) });
    onTestFinished(page.close);
    const { origin, searchParams } = new URL(page.url);
    const comeBack = (code = 'c0de', state = searchParams.get('state')) =>
      fetch(`${origin}/created?code=${code}&state=${state}`, { redirect: 'manual' });
    return { github, page, origin, problems, comeBack };
  }

  it('offers the manifest, and stores what a deployment reads', async () => {
    const { secrets, parameters } = await ssm();
    const { github, page, origin, comeBack } = await begin(secrets);
    const form = await (await fetch(page.url)).text();
    expect(form).toContain(`action="${github.url}/organizations/acme/settings/apps/new${new URL(page.url).search}"`);
    expect(form).not.toContain('<b>');
    expect(JSON.parse(/name="manifest" value="([^"]*)"/.exec(form)?.[1].replaceAll('&quot;', '"') ?? '')).toMatchObject(
      {
        hook_attributes: { url: `${PUBLIC_URL}/webhook` },
        callback_urls: [`${PUBLIC_URL}/auth/callback`],
        redirect_url: `${origin}/created`,
        default_permissions: { checks: 'write', contents: 'write', pull_requests: 'write' },
        default_events: expect.arrayContaining(['push', 'pull_request', 'merge_group']),
      },
    );

    const installUrl = `${created.html_url}/installations/new`;
    expect((await comeBack()).headers.get('location')).toBe(installUrl);
    expect(await page.done).toEqual({ appId: 7, installUrl, hasWebhookSecret: true });
    expect(github.problems()).toEqual([]);
    const stored = { ...source({ ROLLWAVE_SECRETS_PATH: '/rollwave/prod' }), getParameters: async () => parameters };
    expect(await readSettings(stored, ['github', 'webhookSecrets', 'signIn'])).toMatchObject({
      github: { auth: { appId: 7, privateKey: pem.trim() } },
      webhookSecrets: ['hook-hunter2'],
      signIn: { clientId: 'Iv1.abc', clientSecret: 'client-hunter2' },
    });
    await expect(begin(secrets)).rejects.toThrow('Add --replace');
    await begin(secrets, true);
  });

  it('refuses a wrong state or code, and keeps the secrets while SSM fails', async () => {
    const store = await ssm();
    const { origin, problems, comeBack } = await begin(store.secrets);
    expect([(await fetch(origin)).status, (await comeBack('c0de', 'other')).status]).toEqual([403, 403]);
    expect(await (await comeBack('other')).text()).toContain('does not know this code');
    store.refusing = true;
    expect(await (await comeBack()).text()).toContain('then reload the page');
    await expect(begin(store.secrets)).rejects.toThrow('No App was created');
    store.refusing = false;
    expect((await comeBack()).status).toBe(303);
    expect(store.parameters.get('/rollwave/prod/github-private-key')).toBe(pem);
    expect(problems.join()).not.toMatch(/hunter2|PRIVATE|c0de/);
  });

  it('writes private files that serve reads', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'rollwave-setup-'));
    onTestFinished(() => rm(folder, { recursive: true }));
    await (await begin(await secretsInFolder(folder))).comeBack();
    expect((await stat(join(folder, 'github-private-key'))).mode & 0o777).toBe(0o600);
    const read = (dir: string) => readSettings(source({ ROLLWAVE_SECRETS_DIR: dir }), ['webhookSecrets']);
    expect((await read(folder)).webhookSecrets).toEqual(['hook-hunter2']);
    await expect(read(join(folder, 'unmounted'))).rejects.toThrow('ROLLWAVE_SECRETS_DIR: the files under');
  });

  it.each([
    [undefined, 'acme', 'https://github.com/organizations/acme/settings/apps/new'],
    ['https://api.example.com/api/v3', undefined, 'https://api.example.com/settings/apps/new'],
    ['https://api.acme.ghe.com', undefined, 'https://acme.ghe.com/settings/apps/new'],
  ])('finds the page that registers Apps for the API at %s', (api, organisation, page) => {
    expect(registrationUrl(api, organisation)).toBe(page);
  });
});

describe('doctor', () => {
  const INSTALLATION = '/repos/acme/fleet/installation';
  const healthy = {
    '/app': { permissions, events: APP_EVENTS },
    [INSTALLATION]: { id: 1, permissions, events: APP_EVENTS },
    '/app/hook/config': { url: `${PUBLIC_URL}/webhook`, secret: '********' },
    '/app/hook/deliveries': [{ status_code: 202 }],
  };

  async function findingsWith(routes: Record<string, unknown>) {
    const github = await answering({ ...healthy, ...routes });
    const env = {
      ROLLWAVE_GITHUB_URL: github.url,
      ROLLWAVE_GITHUB_APP_ID: '7',
      ROLLWAVE_GITHUB_PRIVATE_KEY: pem,
      ROLLWAVE_PUBLIC_URL: PUBLIC_URL,
    };
    const findings = await checkGitHub(await readSettings(source(env), ['github']), system);
    expect(github.problems()).toEqual([]);
    return findings;
  }

  async function appFaults(routes: Record<string, unknown>) {
    return (await findingsWith(routes))
      .filter(({ check, state }) => ['app', 'installation', 'webhook'].includes(check) && state !== 'ok')
      .map(({ check, detail }) => `${check}: ${detail}`);
  }

  it.each([
    ['nothing', {}, []],
    [
      'a weak App',
      {
        '/app': { permissions: { ...permissions, checks: 'read' }, events: ['push', 'pull_request', 'issue_comment'] },
      },
      ['app: It lacks checks: write (to post checks), the merge_group event.'],
    ],
    ['no installation', { [INSTALLATION]: undefined }, ['installation: The App is not installed on acme/fleet.']],
    [
      'permissions not yet accepted',
      { [INSTALLATION]: { id: 1, permissions: { ...permissions, issues: undefined }, events: APP_EVENTS } },
      [expect.stringMatching(/^installation: It lacks issues: write/)],
    ],
    [
      'a webhook elsewhere',
      { '/app/hook/config': { url: 'https://old.example.com/webhook' } },
      ['webhook: GitHub delivers to https://old.example.com/webhook.'],
    ],
    [
      'a refused delivery',
      { '/app/hook/deliveries': [{ status_code: 401 }] },
      [expect.stringMatching(/^webhook: .* got 401/)],
    ],
    [
      'nothing in deliveries that failed during setup',
      { '/app/hook/deliveries': ['installation', 'ping'].map((event) => ({ event, status_code: 503 })) },
      [],
    ],
    [
      'a failed push behind a delivery of setup',
      {
        '/app/hook/deliveries': [
          { event: 'installation_repositories', status_code: 0 },
          { event: 'push', status_code: 502 },
        ],
      },
      [expect.stringMatching(/^webhook: .* got 502/)],
    ],
  ])('finds %s on GitHub', async (_, routes, faults) => {
    expect(await appFaults(routes)).toEqual(faults);
  });

  it.each([
    ['Organization', ['contractor'], false, 'does not let contractor sign in'],
    ['User', ['acme', 'friend'], false, 'does not let friend sign in'],
    ['Organization', [], false, 'no collaborator from outside'],
    ['Organization', ['contractor'], true, 'every reader of the repo can sign in'],
  ])('says who cannot sign in to the App of a %s with %j (public: %s)', async (type, logins, isPublic, detail) => {
    const findings = await findingsWith({
      '/app': { slug: 'rollwave', owner: { login: 'acme', type }, permissions, events: APP_EVENTS },
      '/apps/rollwave': isPublic && {},
      '/app/installations/1/access_tokens': { token: 'ghs_1', expires_at: '2100-01-01T00:00:00Z' },
      '/repos/acme/fleet': { id: 1, full_name: 'acme/fleet', private: true },
      '/repos/acme/fleet/git/ref/heads/main': { object: { sha: 'a'.repeat(40) } },
      '/repos/acme/fleet/collaborators': logins.map((login) => ({ login })),
    });
    expect(findings).toContainEqual({ check: 'sign-in', state: 'ok', detail: expect.stringContaining(detail) });
  });

  it('finds a silent tick and a rollout that nothing takes up', async () => {
    const { store, clock } = rig(memoryTable());
    const states = async () => (await checkTable({ store, clock }, 'table')).map(({ state }) => state);
    expect(await states()).toEqual(['ok', 'failed', 'ok']);
    await writeTickNote(store, { at: clock.now() });
    await store.wake(KEY);
    expect(await states()).toEqual(['ok', 'ok', 'ok']);
    await clock.advance(300_000);
    expect(await states()).toEqual(['ok', 'failed', 'failed']);
  });

  it("finds a cluster without OCM's or Cluster API's kinds", async () => {
    const cluster = await answering({ '/apis': { groups: [] } });
    const env = {
      ROLLWAVE_KUBECONFIG: kubeconfigText({ server: cluster.url }, { token: 'token' }),
      ROLLWAVE_FEATURE_GATES: 'ClusterUpgradeGroup=true',
    };
    expect(await checkHub(await readSettings(source(env), ['hub']), systemClock)).toMatchObject([
      { check: 'hub', state: 'ok' },
      { check: 'hub-expiry', state: 'ok' },
      { check: 'crds', detail: expect.stringMatching(/not serve manifestworks.*cluster\.x-k8s\.io/) },
      { check: 'ocm-version', state: 'skipped' },
      { check: 'rbac', state: 'failed' },
      {
        check: 'rbac-cluster-api',
        detail: expect.stringMatching(/clusterclasses.*machinepools.*kind in controlplane/),
      },
    ]);
  });

  const RULES = ['conditionRules'];
  it.each([
    [['updateStrategy'], ['version'], 'failed', /is older than 1\.0\./],
    [RULES, ['version'], 'failed', /is 1\.0\./],
    [RULES, ['managedNamespaces'], 'ok', /is 1\.1\..*poll, every 10 to 19 s/],
    [[...RULES, 'feedbackScrapeType'], undefined, 'ok', /is 1\.2 or later\. Rollwave/],
    [RULES, undefined, 'skipped', /is 1\.0 or 1\.1\. The hub answered 403/],
    [undefined, ['managedNamespaces'], 'ok', /is 1\.1 or later/],
    [undefined, undefined, 'skipped', /cannot be told\. The hub answered 403/],
  ])("tells OCM's version from a work with %j and a cluster with %j", async (config, status, state, detail) => {
    const object = (properties: object) => ({ properties });
    const having = (names: string[]) => object(Object.fromEntries(names.map((name) => [name, {}])));
    const document = (group: string, kind: string, fields: object) => ({
      components: { schemas: { it: { ...object(fields), 'x-kubernetes-group-version-kind': [{ group, kind }] } } },
    });
    const routes: Record<string, unknown> = {
      '/apis': { groups: [] },
      [`/openapi/v3/apis/${WORKS.group}/v1`]:
        config && document(WORKS.group, WORKS.kind, { spec: object({ manifestConfigs: { items: having(config) } }) }),
      [`/openapi/v3/apis/${CLUSTERS.group}/v1`]:
        status && document(CLUSTERS.group, CLUSTERS.kind, { status: having(status) }),
    };
    const hub = await serveOnLoopback(({ url = '' }) => {
      const body = routes[url.split('?')[0]];
      return body ? { body } : { status: 403 };
    });
    onTestFinished(hub.close);
    const env = { ROLLWAVE_KUBECONFIG: kubeconfigText({ server: hub.url }, { token: 'token' }) };
    const findings = await checkHub(await readSettings(source(env), ['hub']), systemClock);
    const finding = findings.find(({ check }) => check === 'ocm-version');
    expect(finding).toMatchObject({ state, detail: expect.stringMatching(detail) });
    expect(finding?.detail).toContain("needs OCM 1.1 or later, on the hub and in each cluster's agent");
  });

  it('states the least version of OCM without a hub that it can use', async () => {
    const server = await serveOnLoopback(() => ({ status: 401 }));
    onTestFinished(server.close);
    for (const [name, value] of Object.entries(awsEnvironment(server.url))) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const rejected = { ROLLWAVE_KUBECONFIG: kubeconfigText({ server: server.url }, { token: 'token' }) };
    for (const env of [{}, rejected]) {
      expect(await diagnose(source({ ROLLWAVE_GITHUB_URL: server.url, ...env }), system)).toContainEqual({
        ...{ check: 'ocm-version', state: 'skipped' },
        detail: expect.stringContaining('OCM 1.1 or later'),
      });
    }
  });

  it('tells the plugins and Prometheus servers that answer from those that do not', async () => {
    const plugin = await servePlugin({ name: 'smoke', version: '1.2' }, { port: 0 });
    onTestFinished(() => plugin.close());
    const { url } = await answering({ '/api/v1/query': { status: 'success', data: { resultType: 'scalar' } } });
    const findings = await checkExtensions({
      plugins: [
        { name: 'up', endpoint: `127.0.0.1:${plugin.port}`, insecure: true },
        { name: 'not-grpc', endpoint: new URL(url).host, insecure: true },
      ],
      prometheus: [
        { name: 'up', url },
        { name: 'wrong-path', url: `${url}/graph` },
      ],
    });
    expect(findings.map(({ state }) => state)).toEqual(['ok', 'failed', 'ok', 'failed']);
    expect(findings[0].detail).toBe('It answers as smoke 1.2.');
  });
});

it('has serve take up a rotated secret, and be ready only while the table answers', async () => {
  let status = 400;
  const table = await serveOnLoopback(() => ({ status, body: {} }));
  onTestFinished(table.close);
  for (const [name, value] of Object.entries(awsEnvironment(table.url))) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const settings = source({
    ROLLWAVE_GITHUB_URL: table.url,
    ROLLWAVE_GITHUB_TOKEN: 'token',
    ROLLWAVE_KUBECONFIG: kubeconfigText({ server: table.url }, { token: 'token' }),
    ROLLWAVE_WEBHOOK_SECRET: 'old',
  });
  const clock = new VirtualClock();
  const addresses = { host: '127.0.0.1', port: 0, metricsPort: 0 };
  const server = await startServer({
    ...addresses,
    ...system,
    clock,
    source: settings,
    mode: 'manifestwork-rollout',
    workers: 1,
    tickMs: 10_000,
  });
  onTestFinished(server.close);
  const ready = async () => {
    await clock.advance(1_000);
    return (await fetch(`${server.url}/readyz`)).ok;
  };
  const accepts = async (secret: string) => {
    const body = JSON.stringify({ ref: 'refs/heads/other', repository: { full_name: 'acme/fleet' } });
    const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
    const headers = { 'x-github-event': 'push', 'x-hub-signature-256': signature };
    return (await fetch(`${server.url}/webhook`, { method: 'POST', headers, body })).ok;
  };
  expect([await ready(), await accepts('old'), await accepts('new')]).toEqual([false, true, false]);

  Object.assign(settings.env, { ROLLWAVE_WEBHOOK_SECRET: 'new' });
  await clock.advance(SETTINGS_MAX_AGE_MS);
  expect([await accepts('old'), await accepts('new')]).toEqual([false, true]);
  status = 200;
  await expect.poll(ready, { timeout: 10_000 }).toBe(true);
});
