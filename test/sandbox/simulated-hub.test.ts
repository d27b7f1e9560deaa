import { describe, expect, it, onTestFinished } from 'vitest';
import { healthRulesFor } from '../../src/core/works/health/rules.ts';
import { judgeWork } from '../../src/core/works/health/work-health.ts';
import { identifyManifest } from '../../src/core/works/manifest.ts';
import { startSimulatedHub } from '../../src/sandbox/simulated-hub.ts';
import { VirtualClock } from '../support/virtual-clock.ts';
import { fleetOf, managed } from './fleet.ts';

const SET = 'cluster.open-cluster-management.io/clusterset';

async function start(items: object[]) {
  const clock = new VirtualClock();
  const warnings: string[] = [];
  const warn = (message: string) => void warnings.push(message);
  const { hub, close, setFleet } = await startSimulatedHub({ clock, fleet: fleetOf(items), warn });
  onTestFinished(close);
  const decisions = (name: string) =>
    hub.list('PlacementDecision').filter(({ metadata }) => metadata.name.startsWith(`${name}-`));
  const groups = (name = 'p') => decisions(name).map(({ status }) => status.decisions.map((it) => it.clusterName));
  return {
    ...{ hub, clock, warnings, groups },
    edit: (next: object[]) => setFleet(fleetOf(next)),
    condition: () => hub.get('Placement', 'apps', 'p').status.conditions[0],
    place(spec: object, name = 'p') {
      hub.create({ kind: 'Placement', metadata: { namespace: 'apps', name }, spec });
      return groups(name).flat();
    },
    /** Delivers the manifests with their generated rules, or with `own`, and gives a way to read their health. */
    deliver(manifests: object[], own?: object[], name = 'web') {
      const manifestConfigs = manifests.map((manifest) => {
        const { kind: _, ...resourceIdentifier } = identifyManifest(manifest);
        return { resourceIdentifier, conditionRules: own ?? healthRulesFor([manifest], manifests) };
      });
      const metadata = { namespace: 'a', name, annotations: { 'rollwave.dev/rollout': `apps/${name}` } };
      hub.create({ kind: 'ManifestWork', metadata, spec: { workload: { manifests }, manifestConfigs } });
      hub.reevaluate();
      const timing = { now: clock.now(), silenceMs: 30_000, removalMs: 0 };
      return () => judgeWork(hub.get('ManifestWork', 'a', name), timing).health;
    },
  };
}

describe('the simulated hub selects', () => {
  const on = (platform: string) => ({ status: { clusterClaims: [{ name: 'platform', value: platform }] } });
  const aws = { claimSelector: { matchExpressions: [{ key: 'platform', operator: 'In', values: ['AWS'] }] } };
  const cel = (text: string) => ({
    predicates: [{ requiredClusterSelector: { celSelector: { celExpressions: [text] } } }],
  });
  const FLEET = [
    managed('a', { [SET]: 'shops' }, on('GCP')),
    managed('b', { [SET]: 'banks' }, on('AWS')),
    managed('c', { size: 'big' }, { status: { version: { kubernetes: 'v1.33.0' } } }),
  ];
  const binding = (clusterSet: string, namespace = 'apps') => ({
    kind: 'ManagedClusterSetBinding',
    metadata: { name: clusterSet, namespace },
    spec: { clusterSet },
  });

  it.each([
    ['by claim', { predicates: [{ requiredClusterSelector: aws }] }, ['b']],
    ['by CEL', cel('managedCluster.status.?version.kubernetes.orValue("") == "v1.33.0"'), ['c']],
    ['by set', { clusterSets: ['shops'] }, ['a']],
    ['the default set', { clusterSets: ['default', 'banks'] }, ['b', 'c']],
    ['the global set', { clusterSets: ['global'] }, ['a', 'b', 'c']],
  ])('%s', async (_, spec, expected) => {
    const { place, warnings } = await start(FLEET);
    expect([place(spec), warnings]).toEqual([expected, []]);
  });

  it('groups by claim', async () => {
    const { place, groups } = await start(FLEET);
    place({
      decisionStrategy: { groupStrategy: { decisionGroups: [{ groupName: 'aws', groupClusterSelector: aws }] } },
    });
    expect(groups()).toEqual([['b'], ['a', 'c']]);
  });

  it('only from the sets that are bound to the namespace, once the file binds any', async () => {
    const clusterSelector = { selectorType: 'LabelSelector', labelSelector: { matchLabels: { size: 'big' } } };
    const big = { kind: 'ManagedClusterSet', metadata: { name: 'big' }, spec: { clusterSelector } };
    const { place, edit, groups, condition } = await start([...FLEET, big, binding('big'), binding('shops')]);
    expect(place({ clusterSets: ['big', 'banks'] })).toEqual(['c']);
    expect(place({}, 'any')).toEqual(['a', 'c']);
    edit([...FLEET, binding('shops')]);
    expect([groups(), condition().reason]).toEqual([[[]], 'NoIntersection']);
    edit([...FLEET, binding('banks', 'other')]);
    expect(condition().reason).toBe('NoManagedClusterSetBindings');
  });

  const tainted = (effect: string) => [managed('a', {}, { spec: { taints: [{ key: 'k', value: 'v', effect }] } })];

  it.each([
    ['NoSelect', [], false],
    ['PreferNoSelect', [], true],
    ['NoSelectIfNew', [], false],
    ['NoSelect', [{ key: 'k' }], false],
    ['NoSelect', [{ key: 'k', value: 'v' }], true],
    ['NoSelect', [{ key: 'k', operator: 'Equal', value: 'other' }], false],
    ['NoSelect', [{ key: 'other', operator: 'Exists' }], false],
    ['NoSelect', [{ operator: 'Exists' }], true],
    ['NoSelect', [{ key: 'k', operator: 'Exists', effect: 'NoSelectIfNew' }], false],
  ])('under the taint %s and the tolerations %j: %s', async (effect, tolerations, selected) => {
    expect((await start(tainted(effect))).place({ tolerations })).toEqual(selected ? ['a'] : []);
  });

  it('a cluster that it already had, despite NoSelectIfNew', async () => {
    const { place, edit, groups } = await start([managed('a')]);
    place({});
    edit(tainted('NoSelectIfNew'));
    expect([groups(), place({}, 'later')]).toEqual([[['a']], []]);
  });

  it('an offline cluster until its toleration runs out, which another edit does not put off', async () => {
    const offline = managed('a', {}, { simulate: { offline: true } });
    const { place, edit, groups, clock } = await start([offline]);
    expect(place({ tolerations: [{ operator: 'Exists', tolerationSeconds: 60 }] })).toEqual(['a']);
    await clock.advance(59_000);
    edit([offline, managed('b')]);
    expect(groups()).toEqual([['a', 'b']]);
    await clock.advance(1_000);
    expect(groups()).toEqual([['b']]);
  });

  it('the same clusters when another joins, and others for a second Placement', async () => {
    const { place, edit, groups } = await start([managed('b'), managed('c')]);
    expect([place({ numberOfClusters: 1 }), place({ numberOfClusters: 1 }, 'second')]).toEqual([['b'], ['c']]);
    edit([managed('a'), managed('b'), managed('c')]);
    expect(groups()).toEqual([['b']]);
  });

  it.each([
    [{ tolerations: [{ value: 'v' }] }, /operator must be Exists/],
    [cel('managedCluster.('), /celExpressions/],
  ])('nothing for the misconfigured %j', async (spec, message) => {
    const { place, condition } = await start(FLEET);
    expect(place(spec)).toEqual([]);
    expect(condition()).toMatchObject({ type: 'PlacementMisconfigured', message: expect.stringMatching(message) });
  });

  it('and says once what it does not honour', async () => {
    const { place, edit, groups, warnings } = await start(FLEET);
    place({ prioritizerPolicy: { mode: 'Exact' }, ...cel('managedCluster.scores("load").size() > 0') });
    edit(FLEET.slice(1));
    expect(groups()).toEqual([[]]);
    expect(warnings).toEqual([
      expect.stringMatching(/^Placement apps\/p: .* does not honour spec.prioritizerPolicy/),
      expect.stringMatching(/celSelector .*scores.*dev lacks/),
    ]);
  });
});

describe('the simulated agent', () => {
  const object = (apiVersion: string, kind: string, spec: object = {}, name = 'web') => ({
    ...{ apiVersion, kind, spec },
    metadata: { name, namespace: 'shop' },
  });
  const pods = (image = 'example/web:1') => ({ template: { spec: { containers: [{ name: 'web', image }] } } });
  const deployment = object('apps/v1', 'Deployment', { replicas: 3, ...pods() });
  const queue = object('example.com/v1', 'Queue');
  const failing = (fail: unknown) => [managed('a', {}, { simulate: { fail } })];
  const rule = (condition: string, text: string, more = {}) => [
    { condition, type: 'CEL', celExpressions: [text], ...more },
  ];

  it.each([
    ['Degraded', deployment],
    ['Progressing', object('apps/v1', 'StatefulSet', pods())],
    ['Progressing', object('apps/v1', 'DaemonSet', pods())],
    ['Progressing', object('apps/v1', 'ReplicaSet', pods())],
    ['Degraded', object('v1', 'Pod', pods().template.spec)],
    ['Degraded', object('batch/v1', 'Job', pods())],
    ['Degraded', object('argoproj.io/v1alpha1', 'Rollout', pods())],
    ['Degraded', queue],
    ['ApplyFailed', object('v1', 'ConfigMap')],
    ['ApplyFailed', object('v1', 'Service', { type: 'LoadBalancer' })],
    ['ApplyFailed', object('v1', 'PersistentVolumeClaim')],
    ['ApplyFailed', { ...object('apiregistration.k8s.io/v1', 'APIService'), metadata: { name: 'v1.example.com' } }],
  ])('reports %s on a failing cluster, and health once that is mended: %j', async (code, manifest) => {
    const { deliver, edit } = await start(failing(true));
    const health = deliver([manifest]);
    expect(health()).toMatchObject({ code });
    edit(failing(false));
    expect(health()).toEqual({ state: 'healthy' });
  });

  it('fails what is already applied, but no Job that has completed', async () => {
    const { deliver, edit } = await start(failing(false));
    const healths = [deliver([deployment]), deliver([object('batch/v1', 'Job', pods())], undefined, 'job')];
    edit(failing(true));
    expect(healths.map((health) => health().state)).toEqual(['failed', 'healthy']);
  });

  it.each([
    [{ image: 'example/web:1' }, 'failed'],
    [{ image: 'web:1' }, 'failed'],
    [{ image: '1' }, 'failed'],
    [{ image: 'web:*' }, 'failed'],
    [{ image: 'web:1.1' }, 'healthy'],
    [{ image: 'eb:1' }, 'healthy'],
    [{ rollout: 'apps/web' }, 'failed'],
    [{ rollout: 'apps/other', image: 'web:1' }, 'healthy'],
  ])('with fail: %j is %s', async (fail, state) => {
    expect((await start(failing(fail))).deliver([deployment])().state).toBe(state);
  });

  it('blames only the object that has the bad image', async () => {
    const cache = object('apps/v1', 'Deployment', pods('cache:bad'), 'cache');
    expect((await start(failing(false))).deliver([deployment, cache])().reason).toMatch(/^Deployment shop\/cache/);
  });

  it.each([
    ['holds', rule('Ready', 'object.status.readyReplicas == 3 && hasConditions(object.status)'), { state: 'healthy' }],
    [
      'never holds',
      rule('Ready', 'object.status.readyReplicas > 3', { message: 'Too few' }),
      { code: 'ConditionNotMet', reason: expect.stringContaining('Too few') },
    ],
    ['always fails it', rule('Degraded', 'true', { messageExpression: 'object.nothing' }), { code: 'Degraded' }],
    ['reads a missing field', rule('Progressing', 'object.status.redy < 1'), { code: 'RuleError' }],
    ['gives no truth value', rule('Progressing', 'object.status.replicas'), { code: 'RuleError' }],
    ['is not well known', [{ condition: 'Ready', type: 'WellKnownConditions' }], { code: 'ConditionMissing' }],
  ])("runs the work's own rule, which %s", async (_, rules, expected) => {
    expect((await start(failing(false))).deliver([deployment], rules)()).toMatchObject(expected);
  });

  it('waits for a paused Deployment and a suspended Job', async () => {
    const { deliver } = await start(failing(false));
    expect(deliver([object('apps/v1', 'Deployment', { paused: true })])().reason).toMatch(/paused/);
    expect(deliver([object('batch/v1', 'Job', { suspend: true })], undefined, 'job')().reason).toMatch(/suspended/);
  });

  it('gives a kind the status that the file describes', async () => {
    const { deliver, edit } = await start(failing(false));
    const health = deliver([queue], rule('Serving', 'object.status.?phase.orValue("") == "Serving"'));
    expect(health()).toMatchObject({ code: 'ConditionNotMet' });
    const spec = { kind: 'Queue', healthy: { phase: 'Serving' }, failing: { phase: 'Down' } };
    edit([...failing(false), { kind: 'SimulatedStatus', spec }]);
    expect(health()).toEqual({ state: 'healthy' });
    edit([...failing(true), { kind: 'SimulatedStatus', spec }]);
    expect(health()).toMatchObject({ code: 'ConditionNotMet' });
  });
});
