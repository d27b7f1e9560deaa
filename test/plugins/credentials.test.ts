import { createPrivateKey } from 'node:crypto';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { environmentProblems } from '../../infra/environment.ts';
import { resources } from '../../infra/resources.ts';
import { checkExtensions } from '../../src/doctor/extension-checks.ts';
import { CredentialsError } from '../../src/plugins/credential-errors.ts';
import { createExtensions } from '../../src/plugins/extensions.ts';
import { type RolloutPlugin, type ServeOptions, servePlugin } from '../../src/plugins/plugin.ts';
import { parseExtensions } from '../../src/plugins/registry.ts';
import { serveOnLoopback } from '../app/loopback.ts';
import { canaryFirst, perGroup } from '../support/config-files.ts';
import { about, gateOn, open, signal } from './calls.ts';
import { certificate, clientCertificate } from './certificates.ts';
import { ExtendedStory } from './extended-story.ts';

const TOKEN = 'SECRET-0123456789';
const [tls, ca] = [await certificate(), await certificate('ca.test')];
const ours = await clientCertificate(ca);
const expired = await clientCertificate(ca, 'rollwave', new Date('2020-01-02T00:00:00Z'));
const neighbours = await clientCertificate(ca, 'billing');
const strangers = await clientCertificate(await certificate('another-ca.test'));
const demandingBoth = { bearerToken: TOKEN, tls: { ...tls, clientCa: ca.cert, clientName: 'rollwave' } };

const registryOf = (registry: object) => parseExtensions(JSON.stringify(registry));

async function serve(options: Partial<ServeOptions>, hooks: Partial<RolloutPlugin> = {}) {
  const validate = vi.fn(() => ({ result: 'succeeded' as const }));
  const plugin = { name: 'smoke', version: '1', rollout: { validate }, ...hooks };
  const { port, close } = await servePlugin(plugin, { port: 0, ...options });
  onTestFinished(close);
  const trust = options.tls ? { caBundle: tls.cert } : { insecure: true };
  const registry = (credentials: object) => ({
    plugins: [{ name: 'smoke', endpoint: `127.0.0.1:${port}`, ...trust, ...credentials }],
  });
  const logged: unknown[] = [];
  const note = (...line: unknown[]) => void logged.push(line);
  const logging: typeof createExtensions = (entries, { clock }) =>
    createExtensions(entries, { clock, log: { info: note, warn: note, error: note } });
  return {
    validate,
    logged,
    /** Gives the answer's text, or the message of the error that came in its place. */
    ask: (credentials: object) =>
      open(registry(credentials), logging)
        .plugin('smoke')
        ?.validate(about('a'), signal)
        .then(
          ({ text }) => text,
          ({ message }) => message,
        ),
    doctor: async (credentials: object) => (await checkExtensions(registryOf(registry(credentials))))[0],
  };
}

describe('a plugin that demands a token and a client certificate', () => {
  it('lets Rollwave in with both, and doctor says when the certificate ends', async () => {
    const { ask, doctor } = await serve(demandingBoth);
    const credentials = { ...ours, clientKey: Buffer.from(ours.clientKey).toString('base64'), bearerToken: TOKEN };
    expect(await ask(credentials)).toBe('Plugin smoke passed it.');
    expect(await doctor(credentials)).toMatchObject({
      state: 'ok',
      detail: expect.stringMatching(/^It answers as smoke 1\. The clientCertificate is valid until \d{4}-/),
    });
  });

  const bearerToken = TOKEN;
  it.each([
    ['no token', ours, 'has no bearer token', 'give it a bearerToken'],
    ['a wrong token', { ...ours, bearerToken: `${TOKEN}0` }, 'bearer token is wrong', 'give it a bearerToken'],
    ['a part of the token', { ...ours, bearerToken: 'SECRET' }, 'bearer token is wrong', 'give it a bearerToken'],
    ['no certificate', { bearerToken }, 'TLS alert: certificate required', 'a clientCertificate and a clientKey'],
    ["another CA's certificate", { ...strangers, bearerToken }, 'hung up', 'from a CA that it trusts'],
    ['an expired certificate', { ...expired, bearerToken }, 'hung up', 'which expired at 2020-01-02'],
    ["another client's certificate", { ...neighbours, bearerToken }, 'for another name', 'or clientCertificate'],
  ])('refuses %s, and the check and doctor give the cause and the fix', async (_, credentials, cause, fix) => {
    const { ask, doctor, validate, logged } = await serve(demandingBoth);
    const [reason, finding] = [await ask(credentials), await doctor(credentials)];
    expect(reason).toMatch(new RegExp(`^Plugin smoke .*refuse. Rollwave's credentials\\. .*${fix}.*${cause}`));
    expect(finding).toMatchObject({
      state: 'failed',
      detail: expect.stringContaining(cause),
      fix: expect.stringContaining(fix),
    });
    expect(validate).not.toHaveBeenCalled();
    expect(logged).not.toEqual([]);
    expect(JSON.stringify([reason, finding, logged])).not.toMatch(/SECRET|PRIVATE/);
  });
});

describe('a plugin', () => {
  it('may demand only a certificate', async () => {
    const { ask } = await serve({ tls: { ...tls, clientCa: Buffer.from(ca.cert) } });
    expect(await ask(neighbours)).toContain('passed');
    expect(await ask({})).toContain('refused');
  });

  it('may demand only a token, and takes the old and the new one during a rotation', async () => {
    const { ask } = await serve({ bearerToken: [`${TOKEN}-old`, `${TOKEN}-new\n`] });
    expect(await ask({ bearerToken: `${TOKEN}-old` })).toContain('passed');
    expect(await ask({ bearerToken: `${TOKEN}-new` })).toContain('passed');
    expect(await ask({ bearerToken: TOKEN })).toContain('refused');
  });

  it('cannot get the token into a check, a log or doctor by repeating it', async () => {
    const validate = vi
      .fn()
      .mockResolvedValueOnce({ result: 'failed', text: `saw ${TOKEN}` })
      .mockRejectedValueOnce(new Error(`${'x'.repeat(390)}${TOKEN}`));
    const { ask, doctor, logged } = await serve({}, { version: TOKEN, rollout: { validate } });
    const credentials = { bearerToken: TOKEN };
    expect(await ask(credentials)).toBe('Plugin smoke failed it: saw ***');
    expect(await ask(credentials)).toMatch(/x\*\*\*\)\.$/);
    expect((await doctor(credentials))?.detail).toBe('It answers as smoke ***.');
    expect(logged).toContainEqual(['Initialized a plugin', { plugin: 'smoke', version: '***' }]);
  });

  it.each([
    ['a token from an unset variable', { bearerToken: undefined }, /undefined.*\n.*bearerToken/],
    ['an empty token', { bearerToken: '' }, /at least 16/],
    ['a short token', { bearerToken: 'SECRET' }, /at least 16/],
    ['an empty list of tokens', { bearerToken: [] }, /at least one token/],
    ['a misspelt option', { token: TOKEN }, /Unrecognized key: "token"/],
    ['a CA from an unset variable', { tls: { ...tls, clientCa: undefined } }, /undefined.*\n.*tls.clientCa/],
    ['a path in place of the CA', { tls: { ...tls, clientCa: 'ca.crt' } }, /Give PEM certificates/],
    ['a misspelt TLS option', { tls: { ...tls, ca: ca.cert } }, /Unrecognized key: "ca"/],
    ['a name without a CA', { tls: { ...tls, clientName: 'rollwave' } }, /Give a clientCa too/],
  ])('does not start, open to all, with %s', async (_, options, message) => {
    await expect(serve(options)).rejects.toThrow(message);
    await expect(serve(options)).rejects.not.toThrow(/SECRET|PRIVATE/);
  });
});

describe('the registry', () => {
  const plugin = (fields: object) => ({ plugins: [{ name: 'a', endpoint: 'a.example.com:443', ...fields }] });
  const server = (fields: object) => ({ prometheus: [{ name: 'a', url: 'https://a.example.com', ...fields }] });
  const region = 'eu-west-1';
  const locked = createPrivateKey(ours.clientKey).export({
    type: 'pkcs8',
    format: 'pem',
    cipher: 'aes-256-cbc',
    passphrase: 'SECRET',
  });

  it.each([
    ['Only a plugin on loopback', plugin({ insecure: true, bearerToken: TOKEN })],
    ['clientCertificate would be ignored', plugin({ endpoint: 'localhost:1', insecure: true, ...ours })],
    ['bearerToken: Give the token alone', plugin({ bearerToken: `Bearer ${TOKEN}` })],
    ['Give both clientCertificate and clientKey', plugin({ clientKey: ours.clientKey })],
    ['Give both clientCertificate and clientKey', plugin({ clientCertificate: ours.clientCertificate })],
    ['clientKey: This is not the key', plugin({ ...ours, clientKey: strangers.clientKey })],
    ['clientKey: Give a PEM key without a passphrase', plugin({ ...ours, clientKey: locked })],
    ['clientCertificate: Give PEM certificates', plugin({ ...ours, clientCertificate: ours.clientKey })],
    ['url: Use https', server({ url: 'http://a.example.com', sigv4: { region } })],
    ['but not both', server({ sigv4: { region }, bearerToken: TOKEN })],
    ['sigv4.region', server({ sigv4: {} })],
    ["sigv4.roleArn: Give a role's ARN", server({ sigv4: { region, roleArn: 'SECRET' } })],
    ['Give a roleArn, or remove it', server({ sigv4: { region, externalId: 'SECRET' } })],
  ])('says "%s" without repeating a value', (message, registry) => {
    expect(() => registryOf(registry)).toThrow(message);
    expect(() => registryOf(registry)).not.toThrow(/SECRET|BEGIN/);
  });
});

describe('a Prometheus that repeats the token', () => {
  const bearerToken = 'SECRET"<token>';
  const data = { resultType: 'scalar', result: [0, '1'] };

  it.each([
    [403, { error: `not ${bearerToken}` }, 'no access to Prometheus fleet. In the extensions, give it a bearerToken'],
    [400, { status: 'error', error: `not ${bearerToken}` }, 'gave an error'],
    [200, { status: 'success', data, warnings: [`not ${bearerToken}`] }, 'may be incomplete'],
  ])('with status %i does not get it into the check', async (status, body, text) => {
    const { url, close } = await serveOnLoopback(() => ({ status, body }));
    onTestFinished(close);
    const said = await gateOn({ url, bearerToken })('1');
    expect(said).toMatch(/^unknown.*\(not \*\*\*\)\.$/);
    expect(said).toContain(text);
  });
});

describe('a rollout whose credentials are refused', () => {
  const refuse = () => Promise.reject(new CredentialsError('who are you?', 'Give it a token'));
  const storyWith = (gate: object) =>
    ExtendedStory.onV1({
      groups: { canary: ['a'], prod: ['b'] },
      strategy: perGroup({ ...canaryFirst, progressDeadline: '5m' }, { failureStrategy: 'AbortAll', ...gate }),
    });

  it('by a plugin writes nothing, holds past the deadline with the fix, and goes on once they are right', async () => {
    const story = await storyWith({ plugin: 'smoke' });
    story.plugin = { rollout: { begin: refuse } };
    await story.release('v2');
    await story.wait('8m');
    expect(story.writes).toEqual([]);
    expect(story.said('wave 1: canary')).toContain("refused Rollwave's credentials. Give it a token (who are you?).");
    story.plugin = { rollout: {} };
    await story.wait('2m');
    expect(story.writes).toEqual(['a=v2', 'b=v2']);
  });

  it.each([
    ['a plugin', { plugin: 'smoke' }],
    ['Prometheus', { analysis: { name: 'errors', prometheus: 'fleet', query: 'errors', max: 1 } }],
  ])('by %s during validation neither passes nor fails the cluster', async (_, gate) => {
    const story = await storyWith(gate);
    Object.assign(story, { plugin: { rollout: { validate: refuse } }, metric: refuse });
    await story.release('v2');
    await story.wait('3m');
    expect((await story.run()).waves[0]?.clusters[0]).toMatchObject({
      state: 'validating',
      reason: expect.stringContaining('Give it a token (who are you?).'),
    });
    Object.assign(story, { plugin: { rollout: {} }, metric: () => ['0'] });
    await story.wait('3m');
    expect(story.writes).toEqual(['a=v2', 'b=v2']);
    expect((await story.run()).status).toBe('Succeeded');
  });
});

describe("the functions' roles", () => {
  const workspaces = ['eu-west-1', 'us-east-1'].map((region) => `arn:aws:aps:${region}:111122223333:workspace/ws-1a`);
  const role = 'arn:aws:iam::444455556666:role/metrics/reader';
  const env = { ROLLWAVE_PROMETHEUS_WORKSPACE_ARNS: workspaces.join(', '), ROLLWAVE_PROMETHEUS_ROLE_ARNS: role };
  const grants = (variables: Record<string, string>) =>
    Object.entries(resources(variables).Resources).flatMap(([id, { Properties }]) =>
      (Properties?.Policies?.[0].PolicyDocument.Statement ?? [])
        .filter(({ Action }) => /^(aps|sts):/.test(Action[0]))
        .map(({ Action, Resource }) => [id, Action, Resource]),
    );

  it('let only advance query, and only the workspaces and roles that are listed', () => {
    expect(environmentProblems(env, { deploying: false })).toEqual([]);
    expect(grants(env)).toEqual([
      ['AdvanceRole', ['aps:QueryMetrics'], workspaces],
      ['AdvanceRole', ['sts:AssumeRole'], [role]],
    ]);
    expect(grants({})).toEqual([]);
  });

  it.each([
    ['ROLLWAVE_PROMETHEUS_WORKSPACE_ARNS', 'ws-1a'],
    ['ROLLWAVE_PROMETHEUS_WORKSPACE_ARNS', `${workspaces[0]},arn:aws:aps:eu-west-1:111122223333:workspace/*`],
    ['ROLLWAVE_PROMETHEUS_ROLE_ARNS', 'arn:aws:iam::444455556666:role/*'],
  ])('are not deployed with %s=%s', (variable, value) => {
    expect(environmentProblems({ [variable]: value }, { deploying: false })).toEqual([
      expect.stringContaining(`${variable} must be whole ARNs`),
    ]);
  });
});
