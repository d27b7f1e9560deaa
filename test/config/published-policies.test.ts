import { describe, expect, it } from 'vitest';
import { binding, policy, policySet, template } from './policies.ts';
import { lines, load, MANIFEST, repo } from './repo.ts';

const WORKING = { ...policy('p'), ...policySet('set', ['p']), ...binding('set') };
const outcome = async (files, options = {}) => {
  const config = await load(files, options);
  return { rollouts: [...config.rollouts.keys()], problems: lines(config) };
};
const FINE = { rollouts: ['apps/set'], problems: [] };

describe('what OCM accepts and a rollout cannot deliver', () => {
  const hub = template('q', { customMessage: { compliant: '{{hub .ManagedClusterName hub}}' } });
  it.each([
    ['kind "CertificatePolicy"', { 'policy-templates': [template('q', {}, 'CertificatePolicy')] }],
    ['Did you mean "ConfigurationPolicy"?', { 'policy-templates': [template('q', {}, 'ConfigurationPolcy')] }],
    ['uses the hub template', { 'policy-templates': [hub] }],
    ['hubTemplateOptions', { hubTemplateOptions: { serviceAccountName: 'reader' } }],
    ['has no templates', { 'policy-templates': [] }],
    ['to be Pending', { dependencies: [{ kind: 'Policy', name: 'p', compliance: 'Pending' }] }],
    [
      'the CertificatePolicy "c"',
      { dependencies: [{ kind: 'CertificatePolicy', name: 'c', compliance: 'Compliant' }] },
    ],
  ])('is a problem only once it is bound: %s', async (message, spec) => {
    const files = { ...WORKING, ...policy('q', spec) };
    expect(await outcome(files)).toEqual(FINE);
    expect(await outcome({ ...files, ...binding('q', { kind: 'Policy' }) })).toEqual({
      rollouts: ['apps/set'],
      problems: [expect.stringContaining(message)],
    });
  });

  it('includes a set of more than 100 enabled policies', async () => {
    const names = Array.from({ length: 101 }, (_, n) => `q${n}`);
    const files = Object.assign({}, WORKING, policySet('large', names), ...names.map((name) => policy(name)));
    expect(await outcome(files)).toEqual(FINE);
    const bound = { ...files, ...binding('large') };
    expect((await outcome(bound)).problems).toEqual([expect.stringContaining('Split it into several sets')]);
    expect((await outcome({ ...bound, ...policy('q0', { disabled: true }) })).problems).toEqual([]);
  });
});

describe('a binding to a PlacementRule', () => {
  const placementRef = { apiGroup: 'apps.open-cluster-management.io', kind: 'PlacementRule', name: 'dev' };
  const RULE = 'apiVersion: apps.open-cluster-management.io/v1\nkind: PlacementRule\nmetadata: { name: dev }\n';
  const toRule = (name, kind) => {
    const [text] = Object.values(binding(name, { kind, placement: 'dev', placementRef }));
    return { 'rollouts/rule.yaml': `${text}\n---\n${RULE}` };
  };

  it('gives way to a bound set that lists the policy', async () => {
    const config = await load({ ...WORKING, ...toRule('p', 'Policy') });
    expect(lines(config)).toEqual([]);
    expect(config.rollouts.get('apps/set').spec.placements.map(({ name }) => name)).toEqual(['stores']);
  });

  it.each([
    ['q', 'Policy'],
    ['set', 'PolicySet'],
  ])('is otherwise a problem: %s', async (name, kind) => {
    expect((await outcome({ ...WORKING, ...policy('q'), ...toRule(name, kind) })).problems).toEqual([
      expect.stringContaining(`The ${kind} apps/${name} is bound to a PlacementRule`),
    ]);
  });

  it('takes no Placement from a set that had it', async () => {
    const { memo } = await load({ ...WORKING, ...binding('set', { placement: 'dev' }) });
    expect((await outcome({ ...WORKING, ...toRule('set', 'PolicySet') }, { memo })).rollouts).toEqual([]);
  });
});

describe('a PolicyGenerator', () => {
  const GENERATOR = 'apiVersion: policy.open-cluster-management.io/v1\nkind: PolicyGenerator\npolicies: []\n';
  const ADVICE = /:1: Rollwave does not run a PolicyGenerator.*Commit its output: run `kustomize build/;

  it.each(['metadata: { name: mine }', ''])('is told to commit its output, and the sets go on: %s', async (more) => {
    const config = await load({ ...WORKING, 'rollouts/generator.yaml': GENERATOR + more });
    expect([[...config.rollouts.keys()], lines(config)]).toEqual([['apps/set'], [expect.stringMatching(ADVICE)]]);
    // It may have replaced committed policies, so nothing counts as deleted.
    expect(config.problems[0].hidesNothing).toBeUndefined();
  });

  it('is no manifest either', async () => {
    expect(lines(await load(repo({ [MANIFEST]: GENERATOR })))).toEqual([expect.stringMatching(ADVICE)]);
  });

  it('can stay beside its output if it is ignored', async () => {
    const files = { ...WORKING, 'rollouts/source/generator.yaml': GENERATOR, '.rollwaveignore': 'rollouts/source/\n' };
    expect(await outcome(files)).toEqual(FINE);
  });
});
