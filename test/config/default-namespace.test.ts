import { Ajv } from 'ajv';
import { describe, expect, it } from 'vitest';
import { anyKindSchema } from '../../src/config/json-schema.ts';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { freeze } from '../support/config-files.ts';
import { binding, policy, policySet, withoutNamespace } from './policies.ts';
import { configMap, lines, load, MANIFEST, OWN, PLACEMENT, REPLICA_SET, rollout } from './repo.ts';

const inline = {
  manifests: [],
  manifestWorkTemplate: {
    workload: { manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }] },
  },
};
const WEB = { [OWN]: rollout({ grantAgent: true }) };
const STORES = { 'rollouts/placement.yaml': PLACEMENT };
const SET = { ...policySet('set', ['p'], { grantAgent: true }), ...binding('set') };
const NAMED = {
  ...WEB,
  ...STORES,
  ...SET,
  ...policy('p'),
  'rollouts/old.yaml': rollout(inline, { name: 'old', ...REPLICA_SET }),
};
const WORKLOAD = { [MANIFEST]: configMap() };
const BARE = { ...withoutNamespace(NAMED), ...WORKLOAD };

const outcome = (config) => ({
  problems: lines(config),
  rollouts: [...config.rollouts].map(([key, { hash, spec }]) => [key, hash, spec]),
  placements: config.placements.map(({ object, hash }) => [object, hash]),
});
const keys = ({ rollouts }) => [...rollouts.keys()].sort();

describe('the default namespace', () => {
  it('gives the same rollouts and Placements as writing it in every document', async () => {
    const config = await load(BARE, { namespace: 'apps' });
    expect(keys(config)).toEqual(['apps/old', 'apps/set', 'apps/web']);
    expect(outcome(config)).toEqual(outcome(await load({ ...NAMED, ...WORKLOAD })));
  });

  it('applies to an upgrade group, and leaves a Freeze as it is', async () => {
    const upgrade = (await exampleFiles('cluster-upgrade'))['rollouts/upgrade.yaml'];
    const files = {
      ...withoutNamespace({ 'rollouts/upgrade.json': upgrade }),
      'rollouts/freeze.json': JSON.stringify({ ...freeze(), metadata: { name: 'freeze' } }),
    };
    const config = await load(files, { namespace: 'fleet', featureGates: { ClusterUpgradeGroup: true } });
    expect([lines(config), keys(config), config.freeze]).toEqual([[], [expect.stringMatching(/^fleet\//)], []]);
  });

  it.each(['null', '""'])('stands in for "namespace: %s"', async (written) => {
    const files = { ...WORKLOAD, [OWN]: rollout().replace('namespace: apps', `namespace: ${written}`) };
    expect(keys(await load(files, { namespace: 'other' }))).toEqual(['other/web']);
  });

  it('gives way to the one that a document names', async () => {
    expect(keys(await load({ ...WEB, ...WORKLOAD }, { namespace: 'other' }))).toEqual(['apps/web']);
  });

  it('does not reach a manifest', async () => {
    const files = { ...WEB, ...withoutNamespace(WORKLOAD) };
    expect(lines(await load(files, { namespace: 'apps' }))).toEqual([expect.stringContaining('has no namespace')]);
  });

  it('is named in the error for a missing namespace', async () => {
    expect(lines(await load(withoutNamespace(policy('p'))))).toEqual([
      expect.stringMatching(/Policy-p.json:4: metadata.namespace is missing.*--namespace.*ROLLWAVE_NAMESPACE/),
    ]);
  });

  it('takes effect although the memo knows the files', async () => {
    const { memo } = await load(BARE);
    expect(keys(await load(BARE, { memo, namespace: 'apps' }))).toEqual(['apps/old', 'apps/set', 'apps/web']);
  });

  it('lets an editor accept a document without a namespace', () => {
    const fits = new Ajv({ strictTypes: false }).compile(anyKindSchema());
    expect(Object.values(withoutNamespace(NAMED)).filter((text) => !fits(JSON.parse(text)))).toEqual([]);
  });
});

describe('another default namespace', () => {
  const after = async (files, ...namespaces) => {
    let config = await load(files, { namespace: 'apps' });
    for (const namespace of namespaces) config = await load(files, { memo: config.memo, namespace });
    return config;
  };

  it.each([[['other']], [['other', 'other']], [[undefined, 'other']]])('renames nothing: %j', async (namespaces) => {
    const config = await after(BARE, ...namespaces);
    expect([keys(config), config.placements]).toEqual([[], []]);
    expect(config.problems).toContainEqual({
      file: OWN,
      line: 1,
      rollout: 'apps/web',
      cause: '"web" names no namespace, and the default has changed from apps to other.',
      fix: expect.stringContaining('back to apps'),
    });
  });

  it('holds a rollout that names its namespace, if its Placement does not', async () => {
    const config = await after({ ...WEB, ...WORKLOAD, ...withoutNamespace(STORES) }, 'other');
    expect([keys(config), config.placements]).toEqual([[], []]);
  });

  it('holds a set whose policies would leave its namespace', async () => {
    const config = await after({ ...SET, ...withoutNamespace(policy('p')) }, 'other');
    expect([keys(config), lines(config)]).toEqual([[], [expect.stringContaining('There is no Policy apps/p')]]);
  });

  it('is no problem once it is set back', async () => {
    expect(outcome(await after(BARE, 'other', 'apps'))).toEqual(outcome(await after(BARE)));
  });

  it('moves a set, with its untouched policies, when the set and its binding say so', async () => {
    const policies = withoutNamespace(policy('p'));
    const { memo } = await after({ ...policies, ...withoutNamespace(SET) }, 'other');
    const moved = Object.entries(SET).map(([path, text]) => [path, text.replace('"apps"', '"other"')]);
    const config = await load({ ...policies, ...Object.fromEntries(moved) }, { memo, namespace: 'other' });
    expect([keys(config), lines(config)]).toEqual([['other/set'], []]);
  });
});
