import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { type RunningPlugin, servePlugin, Unavailable } from '../../src/plugins/plugin.ts';
import { about, open, scope, signal } from '../plugins/calls.ts';
import { certificate, clientCertificate } from '../plugins/certificates.ts';
import { FOLDER, python } from './independent/python.ts';
import { ensureConda } from './servers/conda.ts';

const SERVICE = 'io.openclustermanagement.sdkgo.plugin.proto.v1alpha1.RolloutPluginService';
const TOKEN = 'SECRET-0123456789';
const [tls, ca] = [await certificate(), await certificate('ca.test')];
const identities = {
  ours: await clientCertificate(ca),
  neighbours: await clientCertificate(ca, 'billing'),
  strangers: await clientCertificate(await certificate('another-ca.test')),
};

/** The same facts twice: as Rollwave's code has them, and by the protocol's field names. No two values are equal. */
const result = {
  applied: [
    { clusterName: 'a', rolloutStatus: 'Succeeded' },
    { clusterName: 'b', rolloutStatus: 'Validating' },
  ],
  toRollout: [{ clusterName: 'c', rolloutStatus: 'ToApply' }],
  timedOut: [{ clusterName: 'd', rolloutStatus: 'TimeOut' }],
  removed: [{ clusterName: 'e', rolloutStatus: 'Skip' }],
  placementTotalClusters: 300,
};
const rollout_result = {
  applied: [
    { cluster_name: 'a', rollout_status: 'Succeeded' },
    { cluster_name: 'b', rollout_status: 'Validating' },
  ],
  to_rollout: [{ cluster_name: 'c', rollout_status: 'ToApply' }],
  timed_out: [{ cluster_name: 'd', rollout_status: 'TimeOut' }],
  removed: [{ cluster_name: 'e', rollout_status: 'Skip' }],
  placement_total_clusters: 300,
};
const ofRun = { mwrs_name: scope.name, placement_name: scope.placement, namespace: scope.namespace };
const ofCluster = (cluster_name: string) => ({ ...ofRun, cluster_name });
const work = { spec: { note: 'größer' } };
const packed = (content: object) => ({
  typeMeta: { apiVersion: 'work.open-cluster-management.io/v1', kind: 'ManifestWork' },
  raw: Buffer.from(JSON.stringify(content)).toString('base64'),
  contentType: 'application/json',
});

describe("grpcurl against Rollwave's plugin server", () => {
  let folder: string;
  let program: string;
  let server: RunningPlugin;
  let seen: [string, object][];

  beforeAll(async () => {
    program = (await ensureConda({ grpcurl: 'grpcurl' })).grpcurl;
    folder = await mkdtemp(join(tmpdir(), 'rollwave-wire-'));
    await writeFile(join(folder, 'server.crt'), tls.cert);
    for (const [name, { clientCertificate, clientKey }] of Object.entries(identities)) {
      await writeFile(join(folder, `${name}.pem`), `${clientCertificate}\n${clientKey}`);
    }
    const hooks = (kind: string) => ({
      begin: (context: object) => void seen.push([`${kind}.begin`, context]),
      progress: (context: object) => void seen.push([`${kind}.progress`, context]),
      validate({ cluster }: { cluster: string }) {
        if (cluster === 'busy') throw new Unavailable('warming up');
        return { result: cluster as 'failed', text: `${kind} geprüft` };
      },
    });
    server = await servePlugin(
      {
        name: 'smoke',
        version: '1.2',
        rollout: hooks('rollout'),
        abort: hooks('abort'),
        mutate(given, context) {
          seen.push(['mutate', context]);
          return { ...given, spec: { ...given.spec, seenBy: 'node' } };
        },
      },
      { port: 0, bearerToken: TOKEN, tls: { ...tls, clientCa: ca.cert, clientName: 'rollwave' } },
    );
  });
  beforeEach(() => {
    seen = [];
  });
  afterAll(async () => {
    await server?.close();
    await rm(folder, { recursive: true, force: true });
  });

  async function grpcurl(method: string, request: object, { token = TOKEN, identity = 'ours' } = {}) {
    const flags = [
      ...['-import-path', FOLDER, '-proto', 'ocm_plugin.proto', '-cacert', 'server.crt', '-connect-timeout', '5'],
      ...(identity ? ['-cert', `${identity}.pem`, '-key', `${identity}.pem`] : []),
      ...(token ? ['-H', `authorization: Bearer ${token}`] : []),
      ...['-d', JSON.stringify(request), `127.0.0.1:${server.port}`, `${SERVICE}/${method}`],
    ];
    const { stdout } = await promisify(execFile)(program, flags, { cwd: folder, env: {} }).catch(({ stderr }) => {
      throw new Error(stderr);
    });
    return JSON.parse(stdout);
  }

  const context = { namespace: scope.namespace, name: scope.name, placement: scope.placement, result };

  it('reads the answer to Initialize', async () => {
    expect(await grpcurl('Initialize', { ocm_version: 'v1.3.0' })).toEqual({
      name: 'smoke',
      version: '1.2',
      capabilities: { rollout: true, abort: true, mutateManifestwork: true },
    });
  });

  it.each([
    ['BeginRollout', 'rollout.begin', ofCluster('c'), { cluster: 'c' }],
    ['BeginAbort', 'abort.begin', ofCluster('c'), { cluster: 'c' }],
    ['ProgressRollout', 'rollout.progress', ofRun, {}],
    ['ProgressAbort', 'abort.progress', ofRun, {}],
  ])('has %s reach %s with every field', async (method, hook, metadata, cluster) => {
    expect(await grpcurl(method, { metadata, rollout_result })).toEqual({});
    expect(seen).toMatchObject([[hook, { ...context, ...cluster }]]);
  });

  it.each([
    ['ValidateRolloutCompletion', 'rollout'],
    ['ValidateAbortCompletion', 'abort'],
  ])('reads each result of %s', async (method, kind) => {
    for (const cluster of ['succeeded', 'failed', 'inProgress']) {
      const answer = await grpcurl(method, { metadata: ofCluster(cluster) });
      expect(answer).toEqual({ result: cluster.toUpperCase(), textData: `${kind} geprüft` });
    }
    await expect(grpcurl(method, { metadata: ofCluster('busy') })).rejects.toThrow(/Unavailable\s+Message: warming up/);
  });

  it.each([
    ['ROLLOUT', false],
    ['ABORT', true],
  ])('has a work mutated in state %s', async (rollout_state, rollback) => {
    const request = { rollout_state, metadata: ofCluster('c'), rollout_result, manifestwork: packed(work) };
    const manifestwork = packed({ spec: { ...work.spec, seenBy: 'node' } });
    expect(await grpcurl('MutateManifestWork', request)).toEqual({ manifestwork });
    expect(seen).toMatchObject([['mutate', { ...context, cluster: 'c', rollback }]]);
  });

  it.each([
    ...['Initialize', 'MutateManifestWork', 'BeginRollout', 'BeginAbort', 'ProgressRollout', 'ProgressAbort'],
    ...['ValidateRolloutCompletion', 'ValidateAbortCompletion'],
  ])('is refused %s without the token', async (method) => {
    await expect(grpcurl(method, {}, { token: '' })).rejects.toThrow(/Unauthenticated\s+.*has no bearer token/);
  });

  it.each([
    ['a wrong token', { token: `${TOKEN}0` }, /Unauthenticated\s+.*token is wrong/],
    ["another client's certificate", { identity: 'neighbours' }, /Unauthenticated\s+.*for another name/],
    ["another CA's certificate", { identity: 'strangers' }, /Failed to dial/],
    ['no certificate', { identity: '' }, /Failed to dial/],
  ])('reaches no hook with %s', async (_, credentials, refusal) => {
    await expect(grpcurl('BeginRollout', { metadata: ofCluster('c') }, credentials)).rejects.toThrow(refusal);
    expect(seen).toEqual([]);
  });
});

describe("Rollwave's client against a server in Python", () => {
  let child: ReturnType<typeof spawn>;
  let lines: AsyncIterator<string>;
  let endpoint: string;

  beforeAll(async () => {
    const options = JSON.stringify({ ...tls, clientCa: ca.cert, token: TOKEN });
    child = spawn(await python(), ['-B', 'plugin_server.py', options], { cwd: FOLDER, env: {} });
    const errors = text(child.stderr);
    lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    const { value: port } = await lines.next();
    if (!port) throw new Error(`The server did not start:\n${await errors}`);
    endpoint = `127.0.0.1:${port}`;
  });
  afterAll(async () => {
    if (child?.exitCode === null) await Promise.all([once(child, 'exit'), child.stdin.end()]);
  });

  const client = (credentials: object) =>
    open({ plugins: [{ name: 'py', endpoint, caBundle: tls.cert, ...credentials }] }).plugin('py');

  async function expectDecoded(method: string, request: object) {
    expect(JSON.parse((await lines.next()).value)).toEqual({ method, caller: ['rollwave'], request });
  }

  it.each([
    ['Rollout', false, 'ROLLOUT'],
    ['Abort', true, 'ABORT'],
  ])('is understood in every %s hook, and understands the answers', async (kind, rollback, rollout_state) => {
    const plugin = client({ ...identities.ours, bearerToken: TOKEN });
    const call = { ...scope, rollback, result };

    await plugin.begin({ ...call, cluster: 'c' }, signal);
    await expectDecoded('Initialize', { ocm_version: 'v1.3.0' });
    await expectDecoded(`Begin${kind}`, { metadata: ofCluster('c'), rollout_result });

    await plugin.progress(call, signal);
    await expectDecoded(`Progress${kind}`, { metadata: ofRun, rollout_result });

    const mutated = await plugin.mutate({ ...call, cluster: 'c' }, work, signal);
    expect(mutated).toEqual({ spec: { ...work.spec, seenBy: 'python' } });
    const manifestwork = packed(work);
    await expectDecoded('MutateManifestWork', {
      rollout_state,
      metadata: ofCluster('c'),
      rollout_result,
      manifestwork,
    });

    const answers = { SUCCEEDED: 'passed', FAILED: 'failed', INPROGRESS: 'pending', RESULT_UNSPECIFIED: 'unknown' };
    for (const [cluster, expected] of Object.entries(answers)) {
      const answer = await plugin.validate({ ...about(cluster), rollback }, signal);
      expect(answer).toEqual({ result: expected, text: expect.stringMatching(rollback ? /^[^:]*\.$/ : /: geprüft$/) });
      await expectDecoded(`Validate${kind}Completion`, { metadata: ofCluster(cluster) });
    }
  });

  it.each([
    ['a wrong token', { ...identities.ours, bearerToken: 'wrong' }, /bearerToken.*UNAUTHENTICATED: who are you/],
    ['no certificate', { bearerToken: TOKEN }, /give it a clientCertificate and a clientKey/],
    ["another CA's certificate", { ...identities.strangers, bearerToken: TOKEN }, /from a CA that it trusts/],
  ])('gets no verdict with %s, and gives the fix', async (_, credentials, fix) => {
    const asked = client(credentials).validate(about('SUCCEEDED'), signal);
    await expect(asked).rejects.toThrow(/refuse. Rollwave's credentials/);
    await expect(asked).rejects.toThrow(fix);
  });
});
