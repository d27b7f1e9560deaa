import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { openTable } from '../../src/app/open-table.ts';
import { credentialsFor, Unavailable } from '../../src/cli/connection.ts';
import { runCli } from '../../src/cli/program.ts';
import { watch } from '../../src/cli/read.ts';
import { directorySource } from '../../src/config/files/directory-source.ts';
import { loadConfig } from '../../src/config/load.ts';
import type { Gate } from '../../src/core/model/hold.ts';
import type { RevisionRecord } from '../../src/core/view/types.ts';
import { DEFAULT_TUNING } from '../../src/ports/tuning.ts';
import { startSandboxDynamo } from '../../src/sandbox/dynamodb.ts';
import { gate } from '../report/views.ts';
import { revisionOf, seedIndex, seedRollout } from '../requests/desk.ts';
import { VirtualClock } from '../support/virtual-clock.ts';
import { serveDesk } from '../web/serve-desk.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function capture() {
  const lines: string[] = [];
  for (const stream of ['log', 'error'] as const)
    vi.spyOn(console, stream).mockImplementation((line) => void lines.push(line));
  return lines;
}

async function rollwave(...args: string[]) {
  const lines = capture();
  return { code: await runCli(args), text: lines.join('\n') };
}

const said = (code: number, text: string) => ({ code, text: expect.stringContaining(text) });

async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/** The API on a port. In the engine's place, something accepts commands for run 3 and refuses the rest. */
async function running(...names: string[]) {
  const desk = serveDesk();
  const change = await desk.merge();
  for (const name of names) await seedRollout(desk.store, name, change, { run: 3 });
  desk.dispatcher.advance = async ([rollout]) => {
    const events = (await desk.inbox(rollout)).map(({ run, argument, ...command }, i) => ({
      ...{ id: i + 1, at: 0, type: 'command' as const, message: `${command.action} of run ${run}: ${argument}` },
      command: { ...command, accepted: run === 3 },
    }));
    await seedRollout(desk.store, rollout, change, { run: 3, cursor: { events } });
  };
  const server = await listen(getRequestListener(desk.app.fetch, { overrideGlobalObjects: false }));
  vi.stubEnv('ROLLWAVE_URL', server.url);
  vi.stubEnv('GITHUB_TOKEN', desk.github.userToken('on-call'));
  vi.stubEnv('GH_TOKEN', undefined);
  return { ...desk, change, server };
}

describe('reading', () => {
  it('status shows rollouts and config problems, as text and as JSON', async () => {
    const { store, change } = await running('apps/shop');
    await seedIndex(
      store,
      change,
      ['apps/shop'],
      [{ file: 'a.yaml', line: 3, cause: 'Bad\u001b[2J.', fix: 'Mend it.' }],
    );
    const { code, text } = await rollwave('status');
    expect([code, text]).toEqual([0, expect.stringMatching(/apps\/shop[\s\S]*a\.yaml:3: Bad.*Mend it/)]);
    expect(text).not.toContain('\u001b');
    expect(Object.keys(JSON.parse((await rollwave('status', '--json')).text))).toEqual([
      'observedAt',
      'stale',
      'commit',
      'problems',
      'rollouts',
      'clusters',
      'promotions',
    ]);
    expect(JSON.parse((await rollwave('status', 'apps/shop', '--json')).text).run.number).toBe(3);
  });

  it('does not let a mistyped rollout pass for one without failing clusters, or without records', async () => {
    await running('apps/shop');
    expect(await rollwave('clusters', '--rollout', 'apps/shpo', '--state', 'failing')).toEqual(
      said(1, 'named like "apps/shpo"'),
    );
    expect(await rollwave('audit', 'apps/shpo')).toEqual(said(0, 'Check that each name is whole'));
  });

  it('escapes in JSON what a terminal would act on, and means the same', async () => {
    const { store, change } = await running();
    const title = '\u009b2J\u202e';
    const history = [
      { number: 1, hash: 'hash1', change: { ...change, title }, files: [], outcome: 'completed', run: 1 },
    ];
    await seedRollout(store, 'apps/shop', change, { cursor: { history } });
    await store.putRevision('apps/shop', revisionOf('hash1', []));
    for (const words of [['status', 'apps/shop'], ['history'], ['diff', '1', '1']]) {
      const { text } = await rollwave(...words, '--json');
      expect(text).not.toMatch(/[\u009b\u202e]/);
      expect(JSON.stringify(JSON.parse(text))).toContain(title);
    }
  });

  it('says what to do about a wrong name, no token, another server and no server', async () => {
    const { server } = await running('apps/a', 'apps/b');
    expect(await rollwave('status', 'shop')).toEqual(said(2, 'Write NAMESPACE/NAME'));
    expect(await rollwave('status', 'apps/gone')).toEqual(said(1, 'no rollout apps/gone'));
    expect(await rollwave('history')).toEqual(said(2, 'name one: apps/a, apps/b'));
    vi.stubEnv('GITHUB_TOKEN', undefined);
    expect(await rollwave('status')).toEqual(said(1, 'GITHUB_TOKEN'));
    const other = await listen((_, response) => response.end('<html>'));
    expect(await rollwave('status', '--url', other.url)).toEqual(said(1, 'not as Rollwave does'));
    server.close();
    expect(await rollwave('status')).toEqual(said(1, 'Start "rollwave dev"'));
  });

  it('gives a token only to https and to loopback', () => {
    const headers = (url: string) => credentialsFor(new URL(url), { GH_TOKEN: 't' });
    expect([headers('https://example.test'), headers('http://[::1]:1')]).toEqual(
      Array(2).fill({ authorization: 'Bearer t' }),
    );
    expect(() => headers('http://localhost.example.test')).toThrow('unencrypted');
  });

  it('gives the default address no token, whatever the shell holds', async () => {
    const fetched = vi.spyOn(globalThis, 'fetch').mockImplementation(async () => Response.json({ rollouts: [] }));
    vi.stubEnv('GITHUB_TOKEN', 'first-token');
    vi.stubEnv('GH_TOKEN', 'second-token');
    for (const unset of [undefined, '']) {
      vi.stubEnv('ROLLWAVE_URL', unset);
      expect(await rollwave('pause', '--all')).toEqual(said(0, 'no rollout to pause'));
    }
    await rollwave('pause', '--all', '--url', 'http://127.0.0.1:8787');
    const sent = fetched.mock.calls.map(([, init]) => new Headers(init?.headers).get('authorization'));
    expect(sent).toEqual([null, null, 'Bearer first-token']);
  });

  it('follows no redirect', async () => {
    await running();
    const reached: unknown[] = [];
    const next = await listen((request, response) => response.end(void reached.push(request.url)));
    const { url } = await listen((_, response) => response.writeHead(307, { location: next.url }).end());
    expect([await rollwave('status', '--url', url), reached]).toEqual([said(1, 'answered 307'), []]);
  });

  it('history and diff need no name when there is one rollout', async () => {
    const { store, change } = await running();
    const history = [2, 1].map((number) => ({
      number,
      hash: `hash${number}`,
      ...(number === 2 && { replaces: 'hash1' }),
      change,
      files: [],
      outcome: 'completed' as const,
      run: number,
    }));
    await seedRollout(store, 'apps/shop', change, { cursor: { history } });
    for (const { number, hash } of history) {
      await store.putRevision(
        'apps/shop',
        revisionOf(hash, [{ kind: 'Deployment', metadata: { name: 'shop' }, spec: { replicas: number } }]),
      );
    }
    expect(await rollwave('history')).toEqual(said(0, change.title));
    expect(JSON.parse((await rollwave('history', '--json')).text).history).toEqual(history);
    expect(await rollwave('diff', '1', '2')).toEqual(said(0, '-  replicas: 1\n+  replicas: 2'));
    expect(await rollwave('diff', 'apps/shop', '2')).toEqual(await rollwave('diff', '1', '2'));
    expect(await rollwave('diff', 'apps/shop', '1')).toEqual(said(1, 'It replaced no stable revision'));
    expect(await rollwave('diff', 'apps/shop')).toEqual(said(2, 'one or two revisions'));
  });

  it('a watch prints changes only, and rides out an outage', async () => {
    const [clock, lines] = [new VirtualClock(), capture()];
    const down = new Unavailable('Down.');
    const frames = ['one', 'one', down, down, 'two', new Error('Token expired.')];
    const draw = async () => {
      const frame = frames.shift();
      if (typeof frame !== 'string') throw frame;
      return frame;
    };
    await expect(clock.run(watch(draw, { clock, inPlace: false }))).rejects.toThrow('Token expired.');
    expect(lines).toEqual(['one', 'rollwave: Down. Trying again.', 'two']);
  });
});

describe('commands', () => {
  it("go to the current run and print the engine's answer; a refusal exits 1", async () => {
    await running('apps/shop');
    expect(await rollwave('skip', 'store-7')).toEqual({ code: 0, text: 'apps/shop: skip of run 3: store-7' });
    expect(await rollwave('abort', 'apps/shop', 'ci/cd is down')).toEqual(said(0, 'abort of run 3: ci/cd is down'));
    expect(await rollwave('retry', '--run', '2')).toEqual(said(1, 'Refused. retry of run 2'));
    expect(await rollwave('expedite', 'apps/shop')).toEqual(said(2, 'needs a reason'));
  });

  it('pause --all reaches every rollout, and fails if it misses one', async () => {
    const { store, change, inbox } = await running('apps/a', 'apps/b');
    expect(await rollwave('pause', '--all', 'apps/a')).toEqual(said(2, '--all takes neither'));
    await seedIndex(store, change, ['apps/a', 'apps/b', 'apps/new']);
    expect(await rollwave('pause', '--all', 'incident')).toEqual(said(1, '1 of 3 did not pause'));
    expect([await inbox('apps/a'), await inbox('apps/b')]).toMatchObject(
      Array(2).fill([{ action: 'pause', argument: 'incident' }]),
    );
  });

  it.each([
    [['resume', '--all', 'cart'], 'Did you mean apps/cart?'],
    [['pause', '--all', 'except', 'apps/shop'], 'Did you mean apps/shop?'],
    [['abort', 'apps/shop', 'apps/cart'], 'Did you mean apps/cart?'],
    [['abort', 'apps/shop', '4'], 'number of a run'],
    [['abort', 'apps/shop', 'help'], 'request for help'],
    [['abort', 'apps/shop', '—run', '4'], 'looks like an option'],
    [['abort', 'cart'], 'name one'],
  ])('%j is questioned, and sends nothing', async (words, question) => {
    const { inbox } = await running('apps/shop', 'apps/cart');
    expect(await rollwave(...words)).toEqual(said(2, question));
    expect([await inbox('apps/shop'), await inbox('apps/cart')]).toEqual([[], []]);
  });

  it('take a quoted phrase as a reason, and go to a queued run by its number', async () => {
    const { inbox } = await running('apps/shop', 'apps/cart');
    await rollwave('abort', 'apps/shop', 'it breaks cart', '--run', '4');
    await rollwave('retry', 'apps/shop', '--run', '4');
    expect(await inbox('apps/shop')).toMatchObject([
      { action: 'abort', run: 4, argument: 'it breaks cart' },
      { action: 'retry', run: 4 },
    ]);
  });

  it("with --table need no GitHub, and carry the sender's AWS identity", async () => {
    const { change, server } = await running();
    server.close();
    const dynamo = await startSandboxDynamo();
    onTestFinished(dynamo.close);
    const login = 'arn:aws:sts::123456789012:assumed-role/on-call/night';
    const identity = `<GetCallerIdentityResult><Arn>${login}</Arn></GetCallerIdentityResult>`;
    const sts = await listen((_, response) =>
      response.end(`<GetCallerIdentityResponse>${identity}</GetCallerIdentityResponse>`),
    );
    const settings = {
      ...{
        ENDPOINT_URL_DYNAMODB: dynamo.endpoint,
        ENDPOINT_URL_STS: sts.url,
        IGNORE_CONFIGURED_ENDPOINT_URLS: 'false',
      },
      ...{ ACCESS_KEY_ID: 'test', SECRET_ACCESS_KEY: 'test', SESSION_TOKEN: undefined, PROFILE: undefined },
      ...{ REGION: 'us-east-1', DEFAULTS_MODE: 'standard', EC2_METADATA_DISABLED: 'true' },
    };
    for (const [name, value] of Object.entries(settings)) vi.stubEnv(`AWS_${name}`, value);
    const store = openTable(dynamo);
    await seedRollout(store, 'apps/shop', change, { run: 3 });

    const table = ['--table', dynamo.tableName];
    expect(await rollwave('status', ...table)).toEqual(said(0, 'apps/shop'));
    expect(await rollwave('pause', '--all', '--timeout', '0', ...table)).toEqual(said(0, 'Sent pause'));
    await rollwave('abort', '--timeout', '0', ...table);
    const { commands } = await store.readInbox('apps/shop');
    expect(commands.map(({ action, run }) => [action, run])).toEqual([
      ['pause', undefined],
      ['abort', 3],
    ]);
    expect(commands[0]?.actor).toMatchObject({ login, via: 'table' });
    expect((await store.due()).rollouts).toMatchObject([{ rollout: 'apps/shop' }]);
    expect(await rollwave('status', '--table', 'missing')).toEqual(said(1, 'Cannot use the table missing'));
  });
});

describe('approve --all-upgrades', () => {
  /** In the engine's place, something answers only once `expected` commands are in, and refuses `apps/guarded`. */
  async function waitingAt(gates: Record<string, Gate['kind'][]>, expected: number) {
    const desk = await running();
    const { store, change } = desk;
    for (const [name, kinds] of Object.entries(gates)) {
      const waiting = kinds.map((kind) => gate({ id: kind, kind, run: 3, change }));
      const summary = { awaitingApproval: kinds.length > 0 };
      await seedRollout(store, name, change, { run: 3, cursor: { gates: waiting }, summary });
    }
    const sent: string[] = [];
    desk.dispatcher.advance = async ([rollout]) => {
      if (sent.push(rollout) !== expected) return;
      for (const name of sent) {
        const events = (await desk.inbox(name)).map((command) => ({
          ...{ id: 1, at: 0, type: 'command' as const, message: 'Answered.' },
          command: { ...command, accepted: name !== 'apps/guarded' },
        }));
        await seedRollout(store, name, change, { run: 3, cursor: { events } });
      }
    };
    return { ...desk, sent };
  }
  const approveAll = (...more: string[]) => rollwave('approve', '--all-upgrades', ...more);

  it('approves that gate and no other, and carries on past a refusal', async () => {
    const { inbox, sent } = await waitingAt(
      {
        'apps/both': ['fleetChange', 'upgrade'],
        'apps/guarded': ['upgrade'],
        'apps/group': ['group'],
        'apps/idle': [],
      },
      2,
    );
    expect(await rollwave('status', 'apps/both')).toEqual(said(0, 'rollwave approve --all-upgrades'));
    const { code, text } = await approveAll();
    expect([code, text.split('\n').sort()]).toEqual([
      1,
      ['apps/both: Answered.', 'apps/guarded: Refused. Answered.', 'rollwave: 1 of 2 did not approve.'],
    ]);
    expect(await inbox('apps/both')).toMatchObject([
      { action: 'approve', run: 3, argument: 'upgrade', actor: { login: 'on-call', via: 'cli' } },
    ]);
    expect(await approveAll()).toEqual(said(0, 'No rollout is waiting'));
    expect(sent.sort()).toEqual(['apps/both', 'apps/guarded']);
  });

  it('sends hundreds of approvals before it has one answer', async () => {
    await waitingAt(Object.fromEntries(Array.from({ length: 400 }, (_, i) => [`apps/r${i}`, ['upgrade']])), 400);
    const { code, text } = await approveAll();
    expect([code, new Set(text.match(/^apps\/r\d+: Answered\.$/gm)).size]).toEqual([0, 400]);
  });

  it('names a rollout that it cannot read, and approves the rest', async () => {
    const { app } = await waitingAt({ 'apps/a': ['upgrade'], 'apps/b': ['upgrade'] }, 1);
    const serve = getRequestListener(app.fetch, { overrideGlobalObjects: false });
    const { url } = await listen((request, response) =>
      request.url?.endsWith('/apps/a') ? response.writeHead(502).end() : serve(request, response),
    );
    const { code, text } = await approveAll('--url', url);
    expect([code, text]).toEqual([1, expect.stringMatching(/apps\/a: .*answered 502[\s\S]*apps\/b: Answered/)]);
  });

  it('sends nothing for someone without standing, or on wrong usage', async () => {
    const { github, sent } = await waitingAt({ 'apps/a': ['upgrade'], 'apps/b': ['upgrade'] }, 2);
    for (const more of [['apps/a'], ['europe'], ['--run', '3']]) {
      expect(await approveAll(...more)).toEqual(said(2, '--all-upgrades takes no'));
    }
    expect(await rollwave('approve')).toEqual(said(2, 'name one'));
    vi.stubEnv('GITHUB_TOKEN', github.userToken('observer'));
    expect(await approveAll()).toEqual(said(1, '2 of 2 did not approve'));
    expect(sent).toEqual([]);
  });
});

const ROLLOUT = `apiVersion: rollwave.dev/v1alpha1
kind: ManifestWorkRollout
metadata: { name: shop, namespace: apps }
spec:
  manifests: [./manifests]
  placementRefs: [{ name: stores }]
`;
const configMap = (name: string, version: number) =>
  `{ apiVersion: v1, kind: ConfigMap, metadata: { name: ${name}, namespace: shop }, data: { version: v${version} } }\n`;
const [MAIN, EXTRA] = ['rollouts/manifests/main.yaml', 'rollouts/manifests/[extra].yaml'];

/** Three merged revisions, of which the last adds a file. */
async function checkout(last: RevisionRecord['outcome'], rebuilt = false) {
  const { store } = await running();
  const dir = mkdtempSync(join(tmpdir(), 'rollwave-undo-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const identity = [
    '-c',
    'user.name=developer',
    '-c',
    'user.email=developer@example.test',
    '-c',
    'commit.gpgsign=false',
  ];
  const git = (...args: string[]) =>
    execFileSync('git', ['-C', dir, ...identity, ...args], { encoding: 'utf8' }).trim();
  const write = (file: string, text: string) => {
    mkdirSync(dirname(join(dir, file)), { recursive: true });
    writeFileSync(join(dir, file), text);
  };
  git('init', '-q');
  write('rollouts/shop.yaml', ROLLOUT);
  const history: RevisionRecord[] = [];
  for (const number of [1, 2, 3]) {
    write(MAIN, configMap('main', number));
    write('README.md', `Version ${number}`);
    if (number === 3) write(EXTRA, configMap('extra', number));
    git('add', '.');
    git('commit', '-qm', `Version ${number}`);
    const { hash = '', files = [] } =
      (await loadConfig(directorySource(dir), DEFAULT_TUNING)).rollouts.get('apps/shop') ?? {};
    const change = { commit: git('rev-parse', 'HEAD'), title: `Version ${number}`, at: 0 };
    history.unshift({ number, hash, files, change, outcome: number === 3 ? last : 'completed', run: number });
  }
  const [third, second] = history as [RevisionRecord, RevisionRecord];
  const stable = last === 'completed' ? third.hash : second.hash;
  const common = {
    change: third.change,
    phase: 'completed' as const,
    createdAt: 0,
    placements: [],
    groups: [],
    holds: [],
    approvals: [],
  };
  const run =
    last === 'completed'
      ? { ...common, number: 3, kind: 'rollout' as const, revision: stable }
      : { ...common, number: 4, kind: 'rollback' as const, revision: stable, undoes: 3 };
  if (rebuilt) history[0] = { ...third, rebuiltFrom: [history[1].hash] };
  await seedRollout(store, 'apps/shop', third.change, { cursor: { history, stable, run } });
  const undo = (...args: string[]) => rollwave('undo', '--dir', join(dir, 'rollouts'), ...args);
  return { dir, git, write, undo, third, read: (file: string) => readFileSync(join(dir, file), 'utf8') };
}

describe('undo', () => {
  it.each(['rolledBack', 'completed'] as const)(
    'after a %s run restores the last good files, and commits nothing',
    async (last) => {
      const { dir, git, undo, read, third } = await checkout(last);
      const result = await undo();
      expect(result).toEqual(said(0, 'Restored apps/shop to revision 2'));
      expect(result.text).not.toContain('Warning');
      expect([read(MAIN), existsSync(join(dir, EXTRA)), read('README.md')]).toEqual([
        configMap('main', 2),
        false,
        'Version 3',
      ]);
      expect(git('rev-parse', 'HEAD')).toBe(third.change.commit);
    },
  );

  it('passes over the revision that an earlier Rollwave built from the same files', async () => {
    const { undo } = await checkout('completed', true);
    expect(await undo()).toEqual(said(0, 'Restored apps/shop to revision 1'));
  });

  it('goes to a chosen revision, and warns of what else that takes back', async () => {
    const { git, write, undo, read } = await checkout('completed');
    write('rollouts/shop.yaml', `${ROLLOUT}  revisionHistoryLimit: 3\n---\n${ROLLOUT.replace('shop', 'twin')}`);
    git('commit', '-qam', 'Add a twin');
    expect(await undo('--to', '9')).toEqual(said(1, 'holds: 3, 2, 1'));
    expect((await undo('--to', '1')).text).toMatch(/strategy or gates go back[\s\S]*also change apps\/twin/);
    expect(read(MAIN)).toBe(configMap('main', 1));
  });

  it.each([MAIN, 'rollouts/manifests/draft.yaml'])('changes nothing while %s holds uncommitted work', async (file) => {
    const { dir, write, undo, read } = await checkout('rolledBack');
    write(file, configMap('draft', 9));
    expect(await undo()).toEqual(said(1, `uncommitted changes: ${file}`));
    expect([read(file), existsSync(join(dir, EXTRA))]).toEqual([configMap('draft', 9), true]);
  });
});
