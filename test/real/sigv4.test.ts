import { execFile } from 'node:child_process';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, vi } from 'vitest';
import { checkExtensions } from '../../src/doctor/extension-checks.ts';
import { type Answer, awsEnvironment, forward, serveOnLoopback } from '../app/loopback.ts';
import { gateOn } from '../plugins/calls.ts';
import { FOLDER, python } from './independent/python.ts';
import { startPrometheus } from './prometheus-server.ts';

const region = 'eu-west-1';
const roleArn = 'arn:aws:iam::444455556666:role/reader';
const WORKSPACE = '/workspaces/ws-1a2b';
/** Made-up credentials, by their access key's id. */
const KEYS = {
  OWN: { secret: 'dummy', token: 'SECRET/own+session=' },
  ASSUMED: { secret: 'another-dummy', token: 'SECRET/assumed+session=' },
};

let interpreter: string;
let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
let workspace: Awaited<ReturnType<typeof serveOnLoopback>>;
let sts: typeof workspace;
let url: string;
let admitted: string[];
let assumed: Record<string, string>[];
let sessionMs: number;

const denied = (message: string): Answer => ({ status: 403, body: { message } });

/** Passes a query on to Prometheus only if botocore arrives at the same signature. */
async function admit(request: IncomingMessage, body: Buffer): Promise<Answer> {
  const { method, headers } = request;
  const form = /^AWS4-HMAC-SHA256 Credential=(\w+)\/(\S+), SignedHeaders=(\S+), Signature=(\w+)$/;
  const [, key, scope, names, signature] = form.exec(headers.authorization ?? '') ?? [];
  if (!key) return denied('Missing Authentication Token');
  const { secret, token } = KEYS[key];
  if (headers['x-amz-security-token'] !== token)
    return denied(`The token ${headers['x-amz-security-token']} is invalid.`);
  const signed = Object.fromEntries(names.split(';').map((name) => [name, headers[name]]));
  expect(Object.keys(signed)).toEqual(expect.arrayContaining(['host', 'x-amz-date', 'x-amz-security-token']));
  const given = { method, url: workspace.url + request.url, headers: signed, body: String(body), secret, region };
  const { stdout } = await promisify(execFile)(interpreter, [join(FOLDER, 'signature.py'), JSON.stringify(given)]);
  if (stdout.trim() !== signature || scope !== `${headers['x-amz-date'].slice(0, 8)}/${region}/aps/aws4_request`) {
    return denied(`The signature does not match.\n\nThe request was ${JSON.stringify(signed)}`);
  }
  admitted.push(key);
  request.url = request.url.slice(request.url.indexOf('/api/v1/'));
  return forward(prometheus.url, request, body);
}

function assume(request: IncomingMessage, body: Buffer): Answer {
  const input = Object.fromEntries(new URLSearchParams(String(body)));
  assumed.push({ ...input, by: /Credential=(\w+)\/\d+\/([\w-]+)/.exec(request.headers.authorization).slice(1).join() });
  const headers = { 'content-type': 'text/xml' };
  if (input.RoleArn !== roleArn) {
    const error = '<Code>AccessDenied</Code><Message>not authorized to perform: sts:AssumeRole</Message>';
    return { status: 403, headers, body: `<ErrorResponse><Error>${error}</Error></ErrorResponse>` };
  }
  const session = `<AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>${KEYS.ASSUMED.secret}</SecretAccessKey>
    <SessionToken>${KEYS.ASSUMED.token}</SessionToken>
    <Expiration>${new Date(Date.now() + sessionMs).toISOString()}</Expiration>`;
  const result = `<AssumeRoleResult><Credentials>${session}</Credentials></AssumeRoleResult>`;
  return { headers, body: `<AssumeRoleResponse>${result}</AssumeRoleResponse>` };
}

beforeAll(async () => {
  interpreter = await python();
  prometheus = await startPrometheus('examples/metric-gate/prometheus.yml');
  [workspace, sts] = [await serveOnLoopback(admit), await serveOnLoopback(assume)];
  url = `${workspace.url}${WORKSPACE}/`;
});

afterAll(async () => {
  workspace?.close();
  sts?.close();
  await prometheus?.stop();
});

function setEnvironment(variables: Record<string, string | undefined>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

beforeEach(() => {
  [admitted, assumed, sessionMs] = [[], [], 3_600_000];
  // No credentials of whoever runs the tests may be found, in a variable or in a file.
  for (const name of Object.keys(process.env)) if (/^AWS_(?!SDK_JS)/.test(name)) vi.stubEnv(name, undefined);
  setEnvironment({ AWS_CONFIG_FILE: '/dev/null', AWS_SHARED_CREDENTIALS_FILE: '/dev/null' });
  setEnvironment({ ...awsEnvironment(sts.url, 'OWN'), AWS_SESSION_TOKEN: KEYS.OWN.token });
});

afterEach(() => vi.unstubAllEnvs());

const doctor = async (entry: object) =>
  (await checkExtensions({ plugins: [], prometheus: [{ name: 'fleet', url, ...entry }] }))[0];

describe('a metric gate that signs', () => {
  it("has its signature confirmed by botocore, with the process's own credentials", async () => {
    const ask = gateOn({ url, sigv4: { region } });
    expect(await ask('label_replace(vector(1 + 1), "v", "a&b=c ü~*%", "", "")')).toMatch(/^failed: Metric m is 2,/);
    expect(await ask('1')).toMatch(/^passed/);
    expect([admitted, assumed]).toEqual([['OWN', 'OWN'], []]);
  });

  it('signs a path that needs escaping', async () => {
    expect(await gateOn({ url: `${workspace.url}/a proxy${WORKSPACE}`, sigv4: { region } })('1')).toMatch(/^passed/);
  });

  it('assumes a role once for many queries', async () => {
    const ask = gateOn({ url, sigv4: { region, roleArn, externalId: 'fleet-7' } });
    await Promise.all([ask('0'), ask('1')]);
    await ask('0.5');
    expect(admitted).toEqual(['ASSUMED', 'ASSUMED', 'ASSUMED']);
    expect(assumed).toMatchObject([
      {
        Action: 'AssumeRole',
        RoleArn: roleArn,
        RoleSessionName: 'rollwave',
        ExternalId: 'fleet-7',
        by: `OWN,${region}`,
      },
    ]);
  });

  it('assumes it again when the session is about to end', async () => {
    const ask = gateOn({ url, sigv4: { region, roleArn } });
    sessionMs = 120_000;
    await ask('0');
    const before = assumed.length;
    sessionMs = 3_600_000;
    await ask('1');
    await ask('0.5');
    expect(assumed).toHaveLength(before + 1);
    expect(admitted).toHaveLength(3);
  });

  it('passes doctor, which says whose credentials it tried', async () => {
    expect(await doctor({ sigv4: { region } })).toMatchObject({
      state: 'ok',
      detail: expect.stringContaining("this shell's AWS credentials"),
    });
  });

  const query = 'aps:QueryMetrics on the workspace, and check sigv4.region';
  const noKeys = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
  it.each([
    ['no sigv4', undefined, {}, 'Missing Authentication Token', 'or sigv4 if it is Amazon Managed Prometheus'],
    ['a wrong region', { region: 'us-east-1' }, {}, 'The signature does not match.)', query],
    ['a wrong secret key', { region }, { AWS_SECRET_ACCESS_KEY: 'wrong' }, 'The signature does not match.)', query],
    ['a stale session', { region }, { AWS_SESSION_TOKEN: 'SECRET/stale' }, 'The token *** is invalid.', query],
    ['no credentials', { region }, noKeys, 'Could not load credentials', 'Give the process AWS credentials'],
    ['a role that it may not assume', { region, roleArn: `${roleArn}2` }, {}, 'sts:AssumeRole', 'the role trusts it'],
  ])('gives no verdict with %s, and the check and doctor give the fix', async (_, sigv4, variables, cause, fix) => {
    setEnvironment(variables);
    const [said, finding] = [await gateOn({ url, sigv4 })('1'), await doctor({ sigv4 })];
    expect(said).toMatch(/^unknown: Metric m is unknown: Rollwave has no access to Prometheus fleet\./);
    for (const part of [cause, fix]) expect(said).toContain(part);
    expect(finding).toMatchObject({
      state: 'failed',
      detail: expect.stringContaining(cause),
      fix: expect.stringContaining(fix),
    });
    expect(JSON.stringify([said, finding])).not.toContain('SECRET');
    expect(admitted).toEqual([]);
  });
});
