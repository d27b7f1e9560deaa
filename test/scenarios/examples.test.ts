// The examples as `rollwave dev` runs them, on virtual time. Only the wires to a plugin and to Prometheus are in memory.
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { smokeTest } from '../../examples/plugin/smoke-test.js';
import { type Connectors, createExtensions } from '../../src/plugins/extensions.ts';
import { handlersOf } from '../../src/plugins/hooks.ts';
import { parseExtensions, registeredNames } from '../../src/plugins/registry.ts';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { DEFAULT_FLEET } from '../../src/sandbox/fleet.ts';
import { Story } from '../support/story.ts';

type Rule = { record: string; expr: string; labels: Record<string, string> };

/** What a Prometheus with the example's recording rules has under a selector. */
function samples(rulesFile: string, query: string) {
  const rules: Rule[] = parse(rulesFile).groups[0].rules;
  return rules
    .filter(({ record, labels }) => query === `${record}{region="${labels.region}", ring="${labels.ring}"}`)
    .map(({ expr, labels }) => ({ metric: labels, value: [0, /\((.*)\)/.exec(expr)?.[1]] }));
}

async function runExample(example: string) {
  const files = await exampleFiles(example);
  const registry = parseExtensions(files['extensions.yaml'] ?? '{}');
  const plugin = handlersOf(smokeTest((cluster: string) => `http://127.0.0.1:1/${cluster}`));
  const connect: Connectors = {
    plugin: () => ({ call: (method, request, signal) => plugin[method](request, signal), disconnect() {} }),
    prometheus: () => ({
      async query(query) {
        const data = { resultType: 'vector', result: samples(files['made-up-metrics.yml'], query) };
        return { status: 200, body: JSON.stringify({ status: 'success', data }) };
      },
      disconnect() {},
    }),
  };
  class Example extends Story {
    override portsFor(invocation: Parameters<Story['portsFor']>[0]) {
      const ports = super.portsFor(invocation);
      return { ...ports, extensions: createExtensions(registry, ports, connect) };
    }
  }
  const tuning = { registered: registeredNames(registry), featureGates: { ClusterUpgradeGroup: true } };
  const story = new Example({ groups: {}, strategy: {}, tuning });
  for (const { name, labels } of DEFAULT_FLEET.managed) story.hub.addCluster(name, labels);
  for (const each of DEFAULT_FLEET.classes) story.hub.clusterApi.addClass(each);
  for (const each of DEFAULT_FLEET.clusters) story.hub.clusterApi.addCluster(each);
  await story.merge(files);
  await story.wait('3m');
  return story;
}

test.each([
  ['starter', 'apps/hello', 30],
  ['metric-gate', 'apps/checkout', 10],
])('%s rolls out', async (example, rollout, works) => {
  const story = await runExample(example);
  expect((await story.view(rollout)).run).toMatchObject({ status: 'Succeeded' });
  expect(story.hub.list('ManifestWork')).toHaveLength(works);
});

test('plugin smoke-tests each cluster and stamps its position', async () => {
  const asked = vi.spyOn(globalThis, 'fetch').mockImplementation(async () => new Response());
  onTestFinished(() => asked.mockRestore());
  const story = await runExample('plugin');
  expect((await story.view('apps/checkout')).run).toMatchObject({ status: 'Succeeded' });
  expect(new Set(asked.mock.calls.map(([url]) => url)).size).toBe(10);
  const stamps = JSON.stringify(story.hub.list('ManifestWork')).match(/cluster \d+ of \d+/g);
  expect(new Set(stamps)).toEqual(new Set(Array.from({ length: 10 }, (_, at) => `cluster ${at + 1} of 10`)));
});

test('cluster-upgrade moves all but the frozen cluster and the one without a topology', async () => {
  const story = await runExample('cluster-upgrade');
  expect((await story.view('clusters/standard')).run).toMatchObject({ status: 'Succeeded' });
  const left = story.hub.list('Cluster').filter(({ spec }) => !JSON.stringify(spec).includes('standard-v2'));
  expect(left.map(({ metadata }) => metadata.name).sort()).toEqual(['legacy', 'production-05']);
});
