import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Upgrade } from '../../src/core/model/spec.ts';
import { type ClusterReport, upgradeHealth } from '../../src/core/upgrades/health.ts';
import { upgradeHash } from '../../src/core/upgrades/targets.ts';
import { createHub } from '../../src/hub/hub.ts';
import { JSON_PATCH, pathOf } from '../../src/hub/kube/objects.ts';
import type { HubRequest, HubResponse } from '../../src/hub/kube/transport.ts';
import { PLACEMENTS } from '../../src/hub/works/resources.ts';
import { readFleet } from '../../src/sandbox/fleet-file/read.ts';
import type { SimulatedCluster } from '../../src/sandbox/hub/cluster-api.ts';
import { RESOURCES } from '../../src/sandbox/hub/objects.ts';
import { SandboxHub } from '../../src/sandbox/hub/sandbox-hub.ts';
import { startSimulatedHub } from '../../src/sandbox/simulated-hub.ts';
import { VirtualClock } from '../support/virtual-clock.ts';
import { openUpgrade } from './capi-target.ts';
import { quietLog } from './rollout.ts';

const saying = (words: string) => expect.stringContaining(words);
const namespace = 'fleet';

describe('the health of a cluster at generation 2', () => {
  /** Each condition is `Type=Status`, then perhaps `/Reason`, then perhaps `@generation`. */
  const conditions = (text: string) =>
    text.split(' ').map((word) => {
      const [, type = '', status = '', reason, generation = 2] = /^(\w+)=(\w+)(?:\/(\w+))?(?:@(\d))?$/.exec(word) ?? [];
      return { type, status, reason, observedGeneration: Number(generation) };
    });
  const verdict = (version: ClusterReport['version'], status: ClusterReport['status'], paused = false) => {
    const health = upgradeHealth({ version, generation: 2, paused, status });
    return health.state === 'healthy' ? 'healthy' : `${health.state} ${health.code}`;
  };
  const READY = 'TopologyReconciled=True Available=True RollingOut=False';

  it.each([
    [READY, 'healthy'],
    ['TopologyReconciled=True@1 Available=True RollingOut=False', 'progressing AwaitingController'],
    ['TopologyReconciled=True Available=True RollingOut=False@1', 'progressing AwaitingController'],
    ['TopologyReconciled=True Available=True', 'progressing AwaitingController'],
    ['TopologyReconciled=True Available=True RollingOut=Unknown', 'progressing Upgrading'],
    ['TopologyReconciled=True Available=False RollingOut=False', 'progressing Upgrading'],
    ['TopologyReconciled=False/ClusterUpgrading Available=True RollingOut=False', 'progressing Upgrading'],
    ['TopologyReconciled=False/ReconcileFailed Available=True RollingOut=False', 'failed ReconcileFailed'],
    ['TopologyReconciled=False/ReconcileFailed@1 Available=True RollingOut=False', 'progressing AwaitingController'],
  ])('in v1beta2, %s is %s', (text, expected) => {
    expect(verdict('v1beta2', { observedGeneration: 2, conditions: conditions(text) })).toBe(expected);
  });

  it.each([
    ['TopologyReconciled=True Ready=True', 2, 'healthy'],
    ['TopologyReconciled=True Ready=True', 1, 'progressing AwaitingController'],
    ['TopologyReconciled=True Ready=True', undefined, 'progressing AwaitingController'],
    ['Ready=True', 2, 'progressing AwaitingController'],
    ['TopologyReconciled=True Ready=False', 2, 'progressing Upgrading'],
    ['TopologyReconciled=False/ReconcileFailed Ready=True', 2, 'failed ReconcileFailed'],
    ['TopologyReconciled=False/TopologyReconcileFailed Ready=True', 2, 'failed ReconcileFailed'],
    ['TopologyReconciled=False/TopologyReconcileFailed Ready=True', 1, 'progressing AwaitingController'],
  ])('in v1beta1, %s at generation %s is %s', (text, observedGeneration, expected) => {
    expect(verdict('v1beta1', { observedGeneration, conditions: conditions(text) })).toBe(expected);
  });

  it('is not healthy in v1beta1 while the newer conditions say that machines are rolling out', () => {
    const status = { observedGeneration: 2, conditions: conditions('TopologyReconciled=True Ready=True') };
    const v1beta2 = { conditions: conditions('RollingOut=True') };
    expect(verdict('v1beta1', { ...status, v1beta2 })).toBe('progressing Upgrading');
  });

  it.each([
    ['False/TopologyReconcileFailed', 'TopologyReconciled=False/ReconcileFailed@1', 'progressing AwaitingController'],
    ['True', 'TopologyReconciled=True@1', 'progressing AwaitingController'],
    ['True', 'TopologyReconciled=True Available=False', 'progressing Upgrading'],
    ['True', READY, 'healthy'],
  ])('in v1beta1, TopologyReconciled=%s beside the newer %s is %s', (older, newer, expected) => {
    const status = { observedGeneration: 2, conditions: conditions(`TopologyReconciled=${older} Ready=True`) };
    expect(verdict('v1beta1', { ...status, v1beta2: { conditions: conditions(newer) } })).toBe(expected);
  });

  it("has failed with v1beta1's failureMessage, and must settle where nothing dates its topology", () => {
    const status = { observedGeneration: 2, conditions: conditions('TopologyReconciled=True Ready=True') };
    expect(verdict('v1beta1', { ...status, failureMessage: 'no quota' })).toBe('failed TerminalFailure');
    const health = upgradeHealth({ version: 'v1beta1', generation: 2, paused: false, status });
    expect(health).toEqual({ state: 'healthy', settleMs: 10_000 });
  });

  it.each([
    [{ controlPlane: {}, workers: {} }, 'healthy'],
    [{ workers: { desiredReplicas: 2, replicas: 2, readyReplicas: 2 } }, 'healthy'],
    [{ workers: { desiredReplicas: 2, replicas: 2, readyReplicas: 1 } }, 'progressing Upgrading'],
    [
      { controlPlane: { desiredReplicas: 3, replicas: 3, readyReplicas: 3, upToDateReplicas: 2 } },
      'progressing Upgrading',
    ],
  ])('with no object to read, the totals %j are %s', (totals, expected) => {
    expect(verdict('v1beta2', { conditions: conditions(READY), ...totals })).toBe(expected);
  });

  it('is not healthy while paused', () => {
    expect(verdict('v1beta2', { conditions: conditions(READY) }, true)).toBe('progressing Paused');
  });
});

async function world(clusters: Record<string, Partial<SimulatedCluster>> = { a: {} }, targets?: Upgrade['targets']) {
  const clock = new VirtualClock();
  const hub = new SandboxHub({ clock });
  for (const name of ['old', 'new', 'newer']) hub.clusterApi.addClass({ namespace, name });
  for (const [name, rest] of Object.entries(clusters))
    hub.clusterApi.addCluster({ namespace, name, classRef: { name: 'old' }, ...rest });
  const hooks: { intercept?: (request: HubRequest) => HubResponse | undefined } = {};
  const request = async (sent: HubRequest) => hooks.intercept?.(sent) ?? hub.transport.request(sent);
  const adapter = createHub({ transport: { ...hub.transport, request }, clock, log: quietLog });
  const upgrade = openUpgrade(adapter, namespace, targets);
  await upgrade.target.refresh();
  const topology = () => hub.get('Cluster', namespace, 'a')?.spec?.topology;
  /** Someone else moves cluster `a` through these classes while the next patch is on its way. */
  const overtake = (...names: string[]) => {
    hooks.intercept = ({ method }) => {
      for (const name of method === 'PATCH' ? names.splice(0) : [])
        hub.edit('Cluster', namespace, 'a', (copy) => Object.assign(copy.spec?.topology ?? {}, { classRef: { name } }));
      return undefined;
    };
  };
  return { ...upgrade, clock, hub, hooks, topology, overtake };
}

describe('the Cluster API target', () => {
  it('groups clusters by the first target that matches, and notes those that cannot take part', async () => {
    const labels = { env: 'prod' };
    const target = (name: string, rest: object) => ({ name, doNotDeploy: false, ...rest });
    const { selection, hub, clock } = await world(
      {
        ...Object.fromEntries(['first', 'kept', 'b', 'a', 'leaving'].map((name) => [name, { labels }])),
        plain: { labels, classRef: undefined },
        resting: { labels, paused: true },
        halfway: { labels, paused: true, classRef: { name: 'new' } },
        unmatched: {},
      },
      [
        target('typo', { clusterName: 'frist' }),
        target('canary', { clusterName: 'first' }),
        target('frozen', { clusterName: 'kept', doNotDeploy: true }),
        target('prod', { clusterSelector: { matchLabels: labels } }),
      ],
    );
    hub.edit('Cluster', namespace, 'leaving', ({ metadata }) => Object.assign(metadata, { finalizers: ['held'] }));
    hub.delete('Cluster', namespace, 'leaving');
    await clock.advance(0);
    expect(selection()).toMatchObject({
      groups: [
        { name: 'canary', clusters: ['first'] },
        { name: 'prod', clusters: ['a', 'b', 'halfway'] },
      ],
      notes: [expect.stringMatching(/no spec.topology.*: plain\./), saying('unpaused: resting.'), saying('frist')],
    });
  });

  it('reports a delivery only for a cluster that has the class assigned to it', async () => {
    const { view, move, target, clock } = await world({ a: {}, b: {}, c: { classRef: { name: 'new' } } });
    expect(await move('a')).toEqual({ kind: 'done' });
    expect([...view('a', 'b').deliveries]).toMatchObject([
      ['a', { revision: upgradeHash('new'), sequence: [1, 1], health: { code: 'AwaitingController' } }],
    ]);
    await clock.advance(1_000);
    expect(view('a').deliveries.get('a')?.health).toEqual({ state: 'healthy' });
    expect(target.observe()).toMatchObject({ deliveries: new Map() });
  });

  it('takes a class of the same name in another namespace for another class', async () => {
    const { view, move, topology } = await world({ a: { classRef: { name: 'new', namespace: 'shared' } } });
    expect(view('a').deliveries.size).toBe(0);
    await move('a');
    expect(topology()).toEqual({ classRef: { name: 'new' }, version: 'v1.33.1' });
  });

  it.each([[['newer']], [['newer', 'old']]])('does not land late, after moves to %j', async (moves) => {
    const { move, topology, overtake } = await world();
    overtake(...moves);
    expect(await move('a')).toEqual({ kind: 'stale' });
    expect(topology()).toMatchObject({ classRef: { name: moves.at(-1) } });
  });

  it('is done when its own earlier try landed', async () => {
    const { move, overtake } = await world();
    overtake('new');
    expect(await move('a')).toEqual({ kind: 'done' });
  });

  it('writes nothing without the lease, without the class, or to remove', async () => {
    const { move, target, hub } = await world();
    const before = hub.list('Cluster');
    expect(await move('a', 'new', () => false)).toEqual({ kind: 'stale' });
    hub.delete('ClusterClass', namespace, 'new');
    expect(await move('a')).toEqual({
      kind: 'unavailable',
      reason: saying('ClusterClass fleet/new is not on the hub'),
    });
    expect(await target.remove({ cluster: 'a', sequence: [9, 9], allowed: () => true })).toEqual({ kind: 'done' });
    expect(hub.list('Cluster')).toEqual(before);
  });

  it('does not move a cluster to a class that was paused since the watch last spoke', async () => {
    const { move, hub, topology } = await world();
    hub.stallWatches();
    hub.edit('ClusterClass', namespace, 'new', ({ metadata }) => {
      metadata.annotations = { 'cluster.x-k8s.io/paused': '' };
    });
    expect(await move('a')).toEqual({ kind: 'unavailable', reason: saying('ClusterClass fleet/new is paused') });
    expect(topology()).toMatchObject({ classRef: { name: 'old' } });
  });

  it('does not move a cluster that its targets no longer select', async () => {
    const { move, topology } = await world({ a: {} }, [{ name: 'other', clusterName: 'b', doNotDeploy: false }]);
    expect(await move('a')).toEqual({ kind: 'stale' });
    expect(topology()).toMatchObject({ classRef: { name: 'old' } });
  });

  it("tells a webhook's refusal from a missing permission", async () => {
    const { move, hub, hooks } = await world();
    hub.clusterApi.addClass({ namespace, name: 'new', infrastructure: 'AWSClusterTemplate' });
    expect(await move('a')).toEqual({ kind: 'refused', reason: saying('not compatible') });
    const invalid = { status: 422, headers: {}, body: JSON.stringify({ message: 'variable "region" is required' }) };
    hooks.intercept = ({ method }) => (method === 'PATCH' ? invalid : undefined);
    expect(await move('a')).toEqual({ kind: 'refused', reason: saying('"region" is required') });
    hooks.intercept = undefined;
    hub.deny('patch', 'Cluster');
    expect(await move('a')).toEqual({ kind: 'unavailable', reason: saying('infra/hub-rbac-cluster-api.yaml') });
  });

  it('says that the hub is away, and follows it again when it is back', async () => {
    const { target, hub, clock, selection } = await world();
    hub.setOutage(true);
    await clock.run(target.refresh());
    expect(target.observe()).toEqual({ reachable: false, reason: saying('unreachable') });
    hub.setOutage(false);
    hub.clusterApi.addCluster({ namespace, name: 'b', classRef: { name: 'old' } });
    await clock.run(target.refresh());
    expect(selection()).toMatchObject({ groups: [{ clusters: ['a', 'b'] }] });
  });
});

describe('the stand-in', () => {
  it('answers a dry run as it would the write, and keeps nothing of it', async () => {
    const { hub } = await world();
    const before = hub.snapshot();
    const send = async (method: HubRequest['method'], address: Parameters<typeof pathOf>[0], body: object) => {
      const headers = { 'content-type': method === 'PATCH' ? JSON_PATCH : 'application/json' };
      const path = pathOf(address, { dryRun: 'All' });
      return (await hub.transport.request({ method, path, headers, body: JSON.stringify(body) })).status;
    };
    const placement = { apiVersion: `${PLACEMENTS.group}/v1beta1`, kind: 'Placement', metadata: { name: 'p' } };
    const placements = { resource: PLACEMENTS, namespace: 'apps' };
    const cluster = { resource: RESOURCES.Cluster, namespace, name: 'a' };
    expect(await send('POST', placements, { ...placement, spec: {} })).toBe(201);
    expect(await send('POST', placements, { ...placement, spec: { typo: 1 } })).toBe(400);
    expect(await send('PATCH', cluster, [{ op: 'add', path: '/spec/paused', value: true }])).toBe(200);
    expect(await send('DELETE', cluster, {})).toBe(200);
    expect(hub.snapshot()).toBe(before);
  });

  it('takes claims, classes and clusters from a fleet file, and a restart keeps the class that each reached', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'rollwave-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const clusterClaims = [{ name: 'platform', value: 'AWS' }];
    const items = [
      { kind: 'ManagedCluster', metadata: { name: 'edge' }, status: { clusterClaims } },
      { kind: 'ClusterClass', metadata: { namespace, name: 'new' } },
      { kind: 'Cluster', metadata: { namespace, name: 'a' }, spec: { topology: { class: 'old' } } },
    ];
    writeFileSync(join(folder, 'fleet.json'), JSON.stringify({ items }));
    const clock = new VirtualClock();
    const options = { clock, fleet: await readFleet(join(folder, 'fleet.json')), stateFile: join(folder, 'hub.json') };
    const first = await startSimulatedHub(options);
    const upgrade = openUpgrade(createHub({ transport: first.hub.transport, clock, log: quietLog }), namespace);
    await upgrade.target.refresh();
    await upgrade.move('a');
    upgrade.target.close();
    await first.close();

    const { hub, close } = await startSimulatedHub(options);
    onTestFinished(close);
    hub.setOffline('edge');
    expect(hub.get('ManagedCluster', undefined, 'edge')?.status).toMatchObject({ clusterClaims });
    expect(hub.list('Cluster')).toMatchObject([
      { spec: { topology: { classRef: { name: 'new' } } }, status: { observedGeneration: 2 } },
    ]);
  });
});
