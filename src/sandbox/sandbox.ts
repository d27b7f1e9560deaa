import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { openTools } from '../app/open-tools.ts';
import { Runner } from '../app/runner.ts';
import { createGitHub } from '../github/github.ts';
import { createHub } from '../hub/hub.ts';
import { httpTransport, loadKubeconfig } from '../hub/kube/http-transport.ts';
import { recover } from '../pipeline/recover/recover.ts';
import { createExtensions } from '../plugins/extensions.ts';
import { type Registry, registeredNames } from '../plugins/registry.ts';
import type { Ports } from '../ports/index.ts';
import type { Log } from '../ports/system.ts';
import { systemClock as clock } from '../ports/system-clock.ts';
import { DEFAULT_TUNING, type Tuning } from '../ports/tuning.ts';
import { createStore } from '../store/store.ts';
import type { Table } from '../store/table.ts';
import { createApi } from '../web/api.ts';
import { listen } from '../web/listen.ts';
import type { SandboxDynamo } from './dynamodb.ts';
import { DEFAULT_FLEET, type Fleet } from './fleet.ts';
import { type SandboxGitHub, type SandboxGitHubOptions, startSandboxGitHub } from './github/github.ts';
import type { SandboxHub } from './hub/sandbox-hub.ts';
import { createMemoryTable } from './memory-table.ts';
import { rehearsalRoutes } from './rehearsal-routes.ts';
import { Replies } from './replies.ts';

/** A process that ticks every second and pays for no invocation can afford to look more often. */
const LOCAL_TUNING: Partial<Tuning> = {
  openRecheckMs: 2_000,
  idleRecheckMs: 5_000,
  driftScanMs: 30_000,
  healthRecheckMs: 2_000,
  saveIntervalMs: 2_000,
  inboxPollMs: 1_000,
};

/**
 * The stand-in has no rate limits, and knows a token at once. Posts still take turns, five times as fast as a deployment's,
 * so that with many rollouts the checks skip to their latest state and leave the CPU to the hub's writes.
 */
const LOCAL_GITHUB = { writeSpacingMs: 200, newTokenMs: 0 };

export interface SandboxOptions {
  repoDir: string;
  log: Log;
  /** 0 picks a free port. */
  port: number;
  /** This names a real hub. Without it, a hub is simulated with `fleet`. */
  kubeconfigFile?: string;
  fleet?: Fleet;
  agentDelayMs?: number | ((cluster: string) => number);
  stateDir?: string;
  tuning?: Partial<Tuning>;
  /** This table replaces the built-in one, and is left open. */
  dynamo?: Pick<SandboxDynamo, 'client' | 'tableName'>;
  /** `token` posts commit statuses, as a deployment without a GitHub App does. */
  auth?: 'app' | 'token';
  registry?: Registry;
  /** Helm and Kustomize are looked for in these folders instead of PATH. */
  programPath?: string;
  /** Rebuild from the hub whatever the table lacks, before anything runs. */
  recover?: boolean;
  /** Each commit on the branch counts as a merged pull request, so that it can take comments. */
  commitsArePullRequests?: boolean;
  onGitHubRequest?: SandboxGitHubOptions['onRequest'];
}

export interface Sandbox {
  url: string;
  ports: Omit<Ports, 'dispatcher'>;
  github: SandboxGitHub;
  hub?: SandboxHub;
  /** This is set if the hub is simulated. */
  setFleet?(fleet: Fleet): void;
  close(): Promise<void>;
}

type Closer = () => Promise<void> | void;

/** A table that need not outlive the process is kept in memory, which spares it DynamoDB's client and protocol. */
async function openTable({ dynamo, stateDir }: SandboxOptions, closers: Closer[]): Promise<Table> {
  if (!dynamo && !stateDir) return createMemoryTable();
  const { dynamoTable } = await import('../store/dynamo-table.ts');
  if (dynamo) return dynamoTable(dynamo);
  const started = await (await import('./dynamodb.ts')).startSandboxDynamo({ stateDir });
  closers.push(started.close);
  return dynamoTable(started);
}

async function assemble(options: SandboxOptions, closers: Closer[]): Promise<Omit<Sandbox, 'close'>> {
  const { repoDir, log, stateDir, kubeconfigFile, commitsArePullRequests } = options;
  const keep = async <T extends { close: Closer }>(starting: Promise<T> | T): Promise<T> => {
    const started = await starting;
    closers.push(() => started.close());
    return started;
  };
  const stateFile = (name: string): string | undefined => stateDir && join(stateDir, name);

  // The table comes first, because it locks the state folder.
  const table = await openTable(options, closers);
  const site = await keep(
    startSandboxGitHub({
      repoDir,
      clock,
      stateFile: stateFile('github.json'),
      onRequest: options.onGitHubRequest,
      commitsArePullRequests,
    }),
  );
  const { fleet = DEFAULT_FLEET, agentDelayMs } = options;
  const simulated = kubeconfigFile
    ? undefined
    : await keep(
        (await import('./simulated-hub.ts')).startSimulatedHub({
          clock,
          fleet,
          agentDelayMs,
          stateFile: stateFile('hub.json'),
          kubeconfigFile: stateFile('simulated.kubeconfig'),
          warn: (message) => log.warn(message),
        }),
      );
  const transport = await keep(
    httpTransport(loadKubeconfig(simulated ? { text: simulated.kubeconfig } : { file: kubeconfigFile ?? '' })),
  );

  const { repository, branch } = site;
  const auth = options.auth === 'token' ? { token: site.token } : site.app;
  const { registry = { plugins: [], prometheus: [] } } = options;
  const tuning = { ...DEFAULT_TUNING, ...LOCAL_TUNING, registered: registeredNames(registry), ...options.tuning };
  const replies = new Replies(createStore({ table, clock, newId: randomUUID, soleProcess: true }), site);
  const { store } = replies;
  const ports = {
    store,
    hub: createHub({ transport, clock, log }),
    github: {
      ...createGitHub({ repository, branch, baseUrl: site.url, auth, clock, log, ...LOCAL_GITHUB }),
      quota: undefined,
    },
    notifiers: [],
    extensions: await keep(createExtensions(registry, { clock, log })),
    tools: openTools({ registered: registry.chartHosts, anyHost: true, store }, options.programPath),
    clock,
    log,
    tuning,
  };
  for (const { rollout, outcome, message } of options.recover ? await recover(ports) : []) {
    log[outcome === 'failed' ? 'error' : 'info'](message, { rollout });
  }
  const runner = new Runner(ports);
  const secret = randomBytes(32).toString('hex');
  let ready = false;
  const api = createApi({
    ...ports,
    dispatcher: runner,
    people: ports.github.people,
    repository,
    branch,
    webhookSecrets: [secret],
    access: 'loopback',
    ready: () => ready,
  });
  // The API's own guard, which turns other sites away, covers everything under /api.
  api.route('/api/dev', rehearsalRoutes(site, replies));
  const { url } = await keep(listen(api, { host: '127.0.0.1', port: options.port }));
  tuning.publicUrl = url;
  site.deliverTo(`${url}/webhook`, secret);
  // Whatever happened on the hub while nothing was running has left no signal in the table.
  for (const { rollout } of await ports.store.listSummaries()) await ports.store.wake(rollout);
  await ports.github.repo.head();
  closers.push(() => runner.stop());
  runner.start();
  ready = true;
  return { url, ports, github: site, hub: simulated?.hub, setFleet: simulated?.setFleet };
}

/** Runs the whole pipeline in one process. GitHub, the table and, unless one is given, the hub are stand-ins. */
export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  const closers: Closer[] = [];
  const close = async (): Promise<void> => {
    for (const closer of closers.splice(0).reverse()) await closer();
  };
  try {
    return { ...(await assemble(options, closers)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
