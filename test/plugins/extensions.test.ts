import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import { createServer as createHttpsServer } from 'node:https';
import type { AddressInfo, Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { build } from 'esbuild';
import protobuf from 'protobufjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { descriptor } from '#generated/plugin-proto';
import { handlersOf } from '../../src/plugins/hooks.ts';
import { type RolloutPlugin, servePlugin, Unavailable } from '../../src/plugins/plugin.ts';
import { parseExtensions, registeredNames } from '../../src/plugins/registry.ts';
import { PACKAGE, SERVICE } from '../../src/plugins/service.ts';
import { OutageError } from '../../src/ports/extensions.ts';
import { about, gateOn, open, scope, signal } from './calls.ts';
import { certificate } from './certificates.ts';

const tls = await certificate();
const status = (clusterName: string, rolloutStatus = 'x') => ({ clusterName, rolloutStatus });
const result = {
  applied: [status('a')],
  toRollout: [status('b')],
  timedOut: [status('c')],
  removed: [status('d')],
  placementTotalClusters: 3,
};
const call = { ...scope, cluster: 'b', result };

async function listen(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function client(entry: object, create?: Parameters<typeof open>[1]) {
  const plugin = open({ plugins: [{ name: 'smoke', ...entry }] }, create).plugin('smoke');
  if (!plugin) throw new Error('The plugin is not registered.');
  return plugin;
}

async function served(hooks: Partial<RolloutPlugin>, entry: object = { caBundle: tls.cert }, own = tls) {
  const running = await servePlugin({ name: 'smoke', version: '1', ...hooks }, { port: 0, tls: own });
  onTestFinished(() => running.close());
  return client({ endpoint: `127.0.0.1:${running.port}`, ...entry });
}

describe('the registry', () => {
  it('reads YAML and JSON, and a CA bundle as text or base64', () => {
    const caBundle = Buffer.from(tls.cert).toString('base64');
    const registry = parseExtensions(`plugins: [{ name: a, endpoint: "a.example.com:443", caBundle: ${caBundle} }]`);
    expect(registry.plugins[0]?.caBundle).toBe(tls.cert);
    expect(registeredNames(registry)).toEqual({ plugins: ['a'], prometheus: [] });
    expect(parseExtensions(JSON.stringify(registry))).toEqual(registry);
    expect(parseExtensions('')).toEqual({ plugins: [], prometheus: [] });
  });

  it.each([
    ['plugins: [{ name: a, endpoint: "https://SECRET.example.com" }]', 'plugins[0].endpoint: Give host:port'],
    ['plugins: [{ name: a, endpoint: "a.example.com:1", insecure: true }]', 'Only a plugin on loopback'],
    ['plugins: [{ name: a, endpoint: "localhost:1", caBundle: SECRET }]', 'Give PEM certificates'],
    ['plugins: [{ name: a, endpoint: "localhost:1" }, { name: a, endpoint: "localhost:2" }]', 'plugins[1].name'],
    ['prometheus: [{ name: a, url: "https://u:SECRET@a.example.com" }]', 'without a user name'],
    ['prometheus: [{ name: a, url: "http://a.example.com", bearerToken: SECRET }]', 'Use https'],
    ['prometheus: [{ name: a, url: "http://localhost", bearerToken:SECRET }]', 'Unknown field (not shown)'],
    ['prometheus: [{ name: a, url: "http://localhost", token: SECRET }]', 'Unknown field "token"'],
    ['prometheus:\n  - bearerToken: "SECRET', 'see line 2'],
    ['prometheus:\n  - bearerToken: *SECRET', 'alias'],
    ['SECRET', 'top level'],
  ])('refuses %j without repeating a value', (text, message) => {
    expect(() => parseExtensions(text)).toThrow(message);
    expect(() => parseExtensions(text)).not.toThrow('SECRET');
  });
});

describe('the wire format', () => {
  const hex = (...parts: string[]) => parts.join('').replaceAll(' ', '');
  const text = (value: string) => Buffer.from(value).toString('hex');

  it('is the published one, byte for byte, against a bare HTTP/2 server', async () => {
    const replies: Record<string, string> = {
      Initialize: '0a01 73 1201 31 1a06 0801 1001 1801',
      BeginAbort: '',
      ValidateRolloutCompletion: `0802 1202 ${text('no')}`,
      ValidateAbortCompletion: '0803 1a03 0a01 74',
      MutateManifestWork: `0a13 1211 ${text('{"spec":{"a":10}}')}`,
    };
    const requests: Record<string, string> = {};
    const server = createHttp2Server(async (request, response) => {
      const method = request.url.replace(
        '/io.openclustermanagement.sdkgo.plugin.proto.v1alpha1.RolloutPluginService/',
        '',
      );
      requests[method] = (await buffer(request)).subarray(5).toString('hex');
      const reply = Buffer.from(hex(replies[method] ?? 'ff'), 'hex');
      response.setHeader('content-type', 'application/grpc');
      response.addTrailers({ 'grpc-status': '0' });
      response.end(Buffer.concat([Buffer.from([0, 0, 0, 0, reply.length]), reply]));
    });
    const plugin = client({ endpoint: await listen(server), insecure: true });

    await plugin.begin({ ...call, rollback: true }, signal);
    expect(await plugin.mutate({ ...call, rollback: true }, {}, signal)).toEqual({ spec: { a: 10 } });
    expect(await plugin.validate(about('b'), signal)).toEqual({ result: 'failed', text: 'Plugin smoke failed it: no' });
    expect((await plugin.validate({ ...about('b'), rollback: true }, signal)).result).toBe('pending');

    const metadata = '0c 0a0172 120170 1a016e 220162';
    const lists = '22 0a06 0a0161 120178 1206 0a0162 120178 1a06 0a0163 120178 2206 0a0164 120178 3003';
    const typeMeta = `0a32 0a22 ${text('work.open-cluster-management.io/v1')} 120c ${text('ManifestWork')}`;
    const work = `4a ${typeMeta} 1202 ${text('{}')} 2210 ${text('application/json')}`;
    expect(requests).toEqual({
      Initialize: hex('0a06', text('v1.3.0')),
      BeginAbort: hex('0a', metadata, '12', lists),
      MutateManifestWork: hex('0802 12', metadata, '22', work, '1a', lists),
      ValidateRolloutCompletion: hex('0a', metadata),
      ValidateAbortCompletion: hex('0a', metadata),
    });
  });

  it('is that of the .proto which is shipped', () => {
    const proto = protobuf.loadSync('examples/plugin/rollout-plugin.proto');
    expect(descriptor).toEqual(JSON.parse(JSON.stringify(proto)));
    const methods = Object.keys(proto.lookupService(`${PACKAGE}.RolloutPluginService`).methods);
    expect(Object.keys(SERVICE)).toEqual(methods);
    expect(Object.keys(handlersOf({ name: 'smoke', version: '1' }))).toEqual(methods);
  });
});

describe('a plugin over TLS', () => {
  it('gets each hook with its context, and large integers unrounded', async () => {
    const seen: object[] = [];
    const note = (context: object) => void seen.push(context);
    const plugin = await served({ rollout: { begin: note }, abort: { progress: note }, mutate: (work) => work });
    await plugin.begin(call, signal);
    await plugin.progress({ ...scope, rollback: true, result }, signal);
    expect(seen).toMatchObject([{ namespace: 'n', name: 'r', placement: 'p', cluster: 'b', result }, { result }]);
    const work = { spec: { id: 9007199254740993n } };
    expect(await plugin.mutate(call, work, signal)).toEqual(work);
    expect((await plugin.validate(about('b'), signal)).result).toBe('passed');
  });

  it('is refused with another CA, no CA, or another name', async () => {
    const begin = vi.fn();
    const named = await certificate('plugin.test');
    const plugins = [
      await served({ rollout: { begin } }, { caBundle: named.cert }),
      await served({ rollout: { begin } }, {}),
      await served({ rollout: { begin } }, { caBundle: named.cert }, named),
    ];
    for (const plugin of plugins)
      await expect(plugin.begin(call, signal)).rejects.toThrow(/smoke is down.*certificate/);
    expect(begin).not.toHaveBeenCalled();
    await (await served({ rollout: { begin } }, { caBundle: named.cert, serverName: 'plugin.test' }, named)).begin(
      call,
      signal,
    );
    expect(begin).toHaveBeenCalledOnce();
  });

  it('is tried three times while UNAVAILABLE, and once for any other error', async () => {
    const begin = vi.fn().mockRejectedValueOnce(new Unavailable('warming up'));
    const plugin = await served({ rollout: { begin } });
    await plugin.begin(call, signal);
    expect(begin).toHaveBeenCalledTimes(2);
    begin.mockClear().mockRejectedValue(new Unavailable('busy'));
    await expect(plugin.begin(call, signal)).rejects.toThrow(OutageError);
    expect(begin).toHaveBeenCalledTimes(3);
    begin.mockClear().mockRejectedValue(new Error('no\nquota'));
    await expect(plugin.begin(call, signal)).rejects.toThrow(
      'Plugin smoke failed in BeginRollout (INTERNAL: no quota).',
    );
    expect(begin).toHaveBeenCalledOnce();
  });

  it('gets 32 hooks at a time, and sees them cancelled', async () => {
    const signals: AbortSignal[] = [];
    const begin = async (context: { signal: AbortSignal }) => {
      signals.push(context.signal);
      await once(context.signal, 'abort');
    };
    const plugin = await served({ rollout: { begin } });
    const cancels = Array.from({ length: 40 }, () => new AbortController());
    const calls = Promise.allSettled(cancels.map((cancel) => plugin.begin(call, cancel.signal)));
    await expect.poll(() => signals.length, { timeout: 10_000 }).toBe(32);
    await plugin.validate(about('b'), signal);
    expect(signals).toHaveLength(32);
    for (const cancel of cancels) cancel.abort();
    expect((await calls).filter(({ status }) => status === 'rejected')).toHaveLength(40);
    await expect.poll(() => signals.every(({ aborted }) => aborted), { timeout: 10_000 }).toBe(true);
  });

  it('passes nothing when it claims no capability, gives no result, or returns no work', async () => {
    await expect((await served({})).validate(about('b'), signal)).rejects.toThrow('claims no capability');
    const careless = await served({ rollout: { validate: () => ({}) as never }, mutate: () => undefined as never });
    expect((await careless.validate(about('b'), signal)).result).toBe('unknown');
    await expect(careless.mutate(call, { spec: {} }, signal)).rejects.toThrow('does not hold a ManifestWork');
  });

  it('runs the example, with both sides bundled as for Lambda', async () => {
    const outdir = await mkdtemp(join(tmpdir(), 'rollwave-bundle-'));
    onTestFinished(() => rm(outdir, { recursive: true }));
    await build({
      entryPoints: { client: 'src/plugins/extensions.ts', example: 'examples/plugin/smoke-test.js' },
      alias: { 'rollwave/plugin': resolve('src/plugins/plugin.ts') },
      banner: { js: "import{createRequire as r}from'node:module';const require=r(import.meta.url);" },
      outExtension: { '.js': '.mjs' },
      ...{ outdir, bundle: true, splitting: true, format: 'esm', platform: 'node', logLevel: 'error' },
    });
    const fleet = await listen(
      createHttpServer(({ url }, response) => response.writeHead(url === '/a' ? 200 : 500).end()),
    );
    const { smokeTest } = await import(join(outdir, 'example.mjs'));
    const { createExtensions } = await import(join(outdir, 'client.mjs'));
    const running = await servePlugin(
      smokeTest((cluster: string) => `http://${fleet}/${cluster}`),
      { port: 0, tls },
    );
    onTestFinished(() => running.close());
    const plugin = client({ endpoint: `127.0.0.1:${running.port}`, caBundle: tls.cert }, createExtensions);
    const work = await plugin.mutate(call, { spec: { workload: { manifests: [{ metadata: {} }] } } }, signal);
    expect(JSON.stringify(work)).toContain('"example.com/position":"cluster 2 of 3"');
    expect((await plugin.validate(about('a'), signal)).result).toBe('passed');
    expect(await plugin.validate(about('b'), signal)).toEqual({
      result: 'failed',
      text: expect.stringContaining('gave 500'),
    });
  });
});

describe('a Prometheus over TLS', () => {
  const scalar = { status: 'success', data: { resultType: 'scalar', result: [0, '1'] } };
  const serve = async (code: number, body: object, seen: unknown[] = []) => {
    const server = createHttpsServer(tls, ({ url, headers }, response) => {
      seen.push([url, headers.authorization]);
      response.writeHead(code, { location: '/elsewhere' }).end(JSON.stringify(body));
    });
    return { url: `https://${await listen(server)}/prom/`, caBundle: tls.cert, bearerToken: 'SECRET' };
  };

  it('gets the token, and only if its certificate is trusted', async () => {
    const seen: unknown[] = [];
    const entry = await serve(200, scalar, seen);
    expect(await gateOn({ ...entry, caBundle: (await certificate()).cert })('1')).toMatch(
      /^unknown.*is down.*certificate/,
    );
    expect(await gateOn(entry)('1')).toMatch(/^passed/);
    expect(seen).toEqual([['/prom/api/v1/query', 'Bearer SECRET']]);
  });

  it.each([
    [200, { ...scalar, warnings: ['a store is missing'] }, 'may be incomplete (a store is missing)'],
    [200, { hello: 1 }, 'HTTP 200 without a query result'],
    [302, scalar, 'gave an error'],
    [401, { status: 'error', error: 'bad token SECRET' }, '(bad token ***)'],
    [503, {}, 'is down (HTTP 503)'],
  ])('is unknown on %i %j', async (code, body, text) => {
    const said = await gateOn(await serve(code, body))('1');
    expect(said).toMatch(/^unknown/);
    expect(said).toContain(text);
  });
});
