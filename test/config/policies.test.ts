import { describe, expect, it } from 'vitest';
import { binding, policy, policySet, template } from './policies.ts';
import { lines, load, repo } from './repo.ts';

const needs = (name, kind = 'Policy') => [{ kind, name, compliance: 'Compliant' }];
const bound = (name, policies, spec = {}, how = {}) => ({ ...policySet(name, policies, spec), ...binding(name, how) });
const base = (...more) => Object.assign(policy('p'), policy('q'), policy('r'), bound('set', ['q', 'p', 'r']), ...more);

/** For each rollout, its parts as `name<dependency`, then the rollouts that it waits for. */
async function shape(files, options = {}) {
  const config = await load(files, options);
  const entries = [...config.rollouts].map(async ([key, { spec, revision }]) => {
    const parts = (await revision()).content.parts.map(({ name, dependsOn = [] }) => [name, ...dependsOn].join('<'));
    return [key, [...parts, ...(spec.dependsOn ?? [])]];
  });
  return {
    ...Object.fromEntries(await Promise.all(entries)),
    ...(lines(config).length > 0 && { problems: lines(config) }),
  };
}

describe('policies', () => {
  it('join the order of their set with their own dependencies, and pass over a disabled one', async () => {
    const files = base(
      policySet('set', ['q', 'off', 'p', 'r'], { orderPolicies: true }),
      policy('off', { disabled: true }),
      policy('r', { 'policy-templates': [{ ...template('r'), extraDependencies: needs('q', 'ConfigurationPolicy') }] }),
    );
    expect(await shape(files)).toEqual({ 'apps/set': ['q', 'p<q', 'r<p<q'] });
  });

  it('roll out alone when bound outside any set, and not at all when unbound', async () => {
    const files = base(policy('idle'), policy('own', { dependencies: needs('p') }), binding('own', { kind: 'Policy' }));
    expect(await shape(files)).toEqual({ 'apps/set': ['p', 'q', 'r'], 'apps/own': ['', 'apps/set'] });
  });

  it('are delivered once, however many sets and bindings hold them', async () => {
    const files = base(policy('s'), bound('two', ['p', 's']), binding('p', { kind: 'Policy' }));
    expect(await shape(files)).toEqual({ 'apps/set': ['p', 'q', 'r'], 'apps/two': ['s', 'apps/set'] });
  });

  it('are delivered by the set that orders them', async () => {
    const files = base(policy('s'), bound('two', ['s', 'p'], { orderPolicies: true }));
    expect(await shape(files)).toEqual({ 'apps/set': ['q', 'r', 'apps/two'], 'apps/two': ['s', 'p<s'] });
  });

  it('keep the order of a set that does not deliver them', async () => {
    const ordered = { orderPolicies: true };
    const files = base(policySet('set', ['q', 'p', 'r'], ordered), policy('s'), bound('two', ['s', 'p'], ordered));
    expect(await shape(files)).toEqual({ 'apps/set': ['q', 'p<q', 'r<p', 'apps/two'], 'apps/two': ['s'] });
  });

  it("override their templates' remediationAction, but never informonly", async () => {
    const templates = [template('p'), template('watch', { remediationAction: 'InformOnly' })];
    const config = await load(base(policy('p', { remediationAction: 'Enforce', 'policy-templates': templates })));
    const [{ spec }] = (await config.rollouts.get('apps/set').revision()).content.parts;
    expect(spec.workload.manifests).toMatchObject([
      { metadata: { namespace: 'open-cluster-management-policies' }, spec: { remediationAction: 'enforce' } },
      { spec: { remediationAction: 'inform' } },
    ]);
  });

  it.each([
    [undefined, ['p']],
    ['Evaluated', ['p', 'q', 'r']],
    ['Compliant', []],
  ])("mark their templates by the set's successWhen (%s), or else by their own", async (successWhen, marked) => {
    const files = base(
      policySet('set', ['p', 'q', 'r'], { successWhen }),
      policy('p', { successWhen: 'Evaluated' }),
      policy('q', { successWhen: 'Compliant' }),
    );
    const { parts } = (await (await load(files)).rollouts.get('apps/set').revision()).content;
    const marks = parts.flatMap(({ name, spec }) => {
      const mark = spec.workload.manifests[0].metadata.annotations?.['rollwave.dev/success-when'];
      return mark ? [[name, mark]] : [];
    });
    expect(marks).toEqual(marked.map((name) => [name, 'Evaluated']));
  });

  it("take the set's strategy, or else their own, on each bound Placement", async () => {
    const own = [policy('p', { rolloutStrategy: { type: 'Progressive' } }), binding('set', { placement: 'edge' })];
    const types = async (files) =>
      (await load(files)).rollouts
        .get('apps/set')
        .spec.placements.map(({ name, strategy }) => `${name} ${strategy.type}`);
    expect(await types(base(...own))).toEqual(['edge Progressive', 'stores Progressive']);
    const set = policySet('set', ['p'], { rolloutStrategy: { type: 'ManualPerGroup' } });
    expect(await types(base(...own, set))).toEqual(['edge ManualPerGroup', 'stores ManualPerGroup']);
  });

  it('make a new revision when one is edited or another set takes one, although the memo knows the set', async () => {
    const before = await load(base());
    for (const change of [policy('p', { remediationAction: 'enforce' }), bound('earlier', ['p'])]) {
      const after = await load(base(change), { memo: before.memo });
      expect(after.rollouts.get('apps/set').hash).not.toBe(before.rollouts.get('apps/set').hash);
    }
  });

  it.each([
    ['unreadable', { 'rollouts/PlacementBinding-set-edge.json': '{"apiVers' }],
    ['invalid', binding('set', { placement: 'edge', subjects: [] })],
    [
      'mistyped',
      binding('set', {
        placement: 'edge',
        subjects: [{ apiGroup: 'policy.open-cluster-management.io', kind: 'PolicySet', name: 'ste' }],
      }),
    ],
  ])('lose no Placement to an %s binding, and other sets go on', async (_, broken) => {
    const files = base(binding('set', { placement: 'edge' }), policy('s'), bound('two', ['s']));
    let { memo } = await load(files);
    for (let merges = 0; merges < 2; merges++) {
      const config = await load({ ...files, ...broken }, { memo });
      expect([...config.rollouts.keys()]).toEqual(['apps/two']);
      memo = config.memo;
    }
  });

  it("take another project's Policy for an object that nothing delivers", async () => {
    const kyverno = 'apiVersion: kyverno.io/v1\nkind: Policy\nmetadata: { name: a }\n';
    expect(await shape(repo({ 'rollouts/kyverno.yaml': kyverno }))).toEqual({
      'apps/web': [''],
      problems: [expect.stringContaining('No rollout delivers this "Policy"')],
    });
  });

  const only = (...templates) => policy('p', { 'policy-templates': templates });
  const strategy = (name, type) => policy(name, { rolloutStrategy: { type } });
  it.each([
    [
      'Policy-p.json:21: The policy uses the hub template',
      only(template('p', { raw: '{{hub .ManagedClusterName hub}}' })),
    ],
    ['kind "CertificatePolicy" is Compliant', only(template('p', {}, 'CertificatePolicy'))],
    ['the placements differ', bound('two', ['p'], {}, { placement: 'edge' })],
    ['also bound by itself to edge', binding('p', { kind: 'Policy', placement: 'edge' })],
    ['There is no Policy apps/pp. Did you mean "apps/p"?', policySet('set', ['pp'])],
    [
      'cycle: p → q → p',
      policySet('set', ['q', 'p'], { orderPolicies: true }),
      policy('q', { dependencies: needs('p') }),
    ],
    ['which no enabled, bound policy', policy('q', { dependencies: needs('p') }), policy('p', { disabled: true })],
    ['wait only for Compliant', policy('q', { dependencies: [{ ...needs('p')[0], compliance: 'NonCompliant' }] })],
    [
      'Split it into two',
      only(template('p'), { ...template('p2'), extraDependencies: needs('p', 'ConfigurationPolicy') }),
    ],
    ['different rollout strategies', strategy('p', 'Progressive'), strategy('q', 'All')],
    ['Selective enforcement', binding('set', { bindingOverrides: { remediationAction: 'enforce' } })],
    ['Selective enforcement', binding('set', { subFilter: 'restricted' })],
    [
      'Every cluster gets the whole set',
      policySet('set', ['p'], { exclusions: [{ policyName: 'p', clusterNames: ['a'] }] }),
    ],
    ['policies/q is also in', only(template('q'))],
    ['The name apps/set is also that of', policy('set'), binding('set', { kind: 'Policy', placement: 'edge' })],
  ])('are refused: %s', async (message, ...files) => {
    const { problems, ...rollouts } = await shape(base(...files));
    expect(problems.join('\n')).toContain(message);
    expect(rollouts).toEqual({});
  });
});
