import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { TEMPLATE_SCHEMAS } from '../../src/config/kinds/policy-template.ts';
import { renderForCluster } from '../../src/core/works/cluster-render.ts';
import { fixturePath, haveFixtures } from '../support/fixtures.ts';
import { binding, policy, policySet, template } from './policies.ts';
import { lines, load, MANIFEST, repo } from './repo.ts';

const config = (spec) => template('t', spec);
const operator = (spec) => template('t', spec, 'OperatorPolicy');
const marker = (data) => ({
  'object-templates': [{ complianceType: 'musthave', objectDefinition: { kind: 'ConfigMap', data } }],
});
const inSet = (one, spec = {}, own = {}) => ({
  ...policy('p', { 'policy-templates': [one], ...own }),
  ...policySet('set', ['p'], spec),
  ...binding('set'),
});
const alone = (one, spec = {}) => ({
  ...policy('p', { 'policy-templates': [one], ...spec }),
  ...binding('p', { kind: 'Policy' }),
});
const override = (spec, target = { kind: 'ConfigurationPolicy', name: 't' }) => ({
  clusterSelector: { matchLabels: { region: 'asia' } },
  patches: [{ target, patch: { spec } }],
});

/** Each problem as `file: cause fix`, after the text of the line that it points at. */
async function problems(files) {
  const { problems } = await load(files);
  return problems.map(
    ({ file, line, cause, fix }) => `${files[file].split('\n')[line - 1].trim()} | ${file}: ${cause} ${fix}`,
  );
}

describe("a template's fields", () => {
  it.each([
    [
      config({ namespaceSelector: { excludes: ['kube-*'] } }),
      /^"excludes".*unknown field "excludes". Did you mean "exclude"\?/,
    ],
    [config({ severity: 'hihg' }), /^"severity".*cannot be "hihg". Did you mean "high"\?/],
    [config({ namespaceSelector: { include: 'default' } }), /^"include".*It must be a list/],
    [config({ evaluationInterval: { compliant: '1d' } }), /Write a duration/],
    [config({ 'object-templates': [{ objectDefinition: {} }] }), /\[0\].complianceType is missing/],
    [config({ 'object-templates': null }), /neither object-templates nor object-templates-raw/],
    [config({ 'object-templates-raw': '[]' }), /^"object-templates-raw".*has both/],
    [{ objectDefinition: { ...config().objectDefinition, severity: 'low' } }, /unknown field "severity"/],
    [operator({ removalBehavior: { subscription: 'Keep' } }), /Did you mean "subscriptions"\?/],
    [operator({ upgradeApproval: undefined }), /spec.upgradeApproval is missing. Use one of: None, Automatic/],
    [
      { objectDefinition: { ...operator().objectDefinition, apiVersion: 'policy.open-cluster-management.io/v1' } },
      /Write "apiVersion: .*v1beta1"/,
    ],
  ])('are checked in a policy and in a plain rollout: %#', async (one, problem) => {
    const manifest = { ...one.objectDefinition, metadata: { name: 't', namespace: 'policies' } };
    for (const files of [inSet(one), repo({ [MANIFEST]: JSON.stringify(manifest, null, 2) })])
      expect(await problems(files)).toEqual([expect.stringMatching(problem)]);
  });

  it.each([
    operator({ subscription: { name: 'demo', chanel: 'x' }, operatorGroup: { anything: 1 } }),
    config(marker({ anything: [1] })),
    config({ severity: null, remediationAction: 'InformOnly' }),
  ])('may be anything where the CRD says nothing: %#', async (one) => {
    expect(await problems(inSet(one))).toEqual([]);
  });

  it('may hold a variable in place of a word, if it is filled in', async () => {
    const one = config({ remediationAction: `\${cluster.labels.mode:-inform}` });
    expect(await problems(inSet(one, { substitute: true }))).toEqual([]);
    expect(await problems(inSet(one, { substitute: false }))).toEqual([expect.stringContaining('cannot be')]);
  });

  it.each([
    [
      [{ severity: 'low' }, { severity: 'hihg' }, { severity: 'high' }],
      /^"severity": "hihg" \| rollouts\/PolicySet-set/,
    ],
    [[{ namespaceSelector: { excludes: [] } }], /^"excludes".*PolicySet-set.*Did you mean "exclude"/],
    [[{ 'object-templates-raw': '[]' }], /PolicySet-set.*has both/],
    [[{ 'object-templates': null, 'object-templates-raw': '[]' }, { 'object-templates': [] }], /has both/],
  ])('are checked as the overrides leave them: %j', async (patches, problem) => {
    const files = inSet(config(), { overrides: patches.map((spec) => override(spec)) });
    expect(await problems(files)).toEqual([expect.stringMatching(problem)]);
  });
});

/** Lists what a JSON Schema allows at each path. A field with a default need not be given. */
function fieldsOf(schema, path = 'spec') {
  const { type, properties, items, additionalProperties, required = [], minLength } = schema;
  const enums = [schema, ...(schema.allOf ?? [])].flatMap((part) => (part.enum ? [part.enum] : []));
  const own = {
    type,
    minLength,
    values: enums[0]?.filter((value) => enums.every((each) => each.includes(value))).sort(),
    required: required.filter((name) => properties[name].default === undefined).sort(),
    hasPattern: 'pattern' in schema,
    valueType: additionalProperties?.type,
  };
  const inner = [...Object.entries(properties ?? {}), ...(items ? [['*', items]] : [])];
  return Object.assign({ [path]: own }, ...inner.map(([name, field]) => fieldsOf(field, `${path}.${name}`)));
}

describe.runIf(haveFixtures('the comparison with the policy CRDs'))("the policy controller's CRD", () => {
  it.each(['configurationpolicies', 'operatorpolicies'])('of %s has the fields that are checked', (plural) => {
    const { group, names, versions } = parse(readFileSync(fixturePath('policy-crds', `${plural}.yaml`), 'utf8')).spec;
    const ours = z.toJSONSchema(TEMPLATE_SCHEMAS.get(names.kind)).properties;
    expect(versions.map(({ name }) => `${group}/${name}`)).toEqual([ours.apiVersion.const]);
    expect(fieldsOf(ours.spec)).toEqual(fieldsOf(versions[0].schema.openAPIV3Schema.properties.spec));
  });
});

describe.each([
  ['PolicySet', inSet],
  ['Policy', alone],
])('a %s', (owner, filesOf) => {
  const contentOf = async (files) => {
    const loaded = await load(files);
    expect(lines(loaded)).toEqual([]);
    return (await [...loaded.rollouts.values()][0].revision()).content;
  };
  const templateOn = (content, labels) =>
    renderForCluster(content, content.parts[0], { name: 'store-1', labels, claims: {} }).spec.workload.manifests[0];

  it('fills in variables, and leaves managed cluster templates to the cluster', async () => {
    const managed = '{{ $id := fromClusterClaim "id.k8s.io" }}{{ $id }}';
    const content = await contentOf(
      filesOf(config(marker({ name: `\${cluster.name}`, managed })), { substitute: true }),
    );
    expect(templateOn(content, {}).spec).toMatchObject(marker({ name: 'store-1', managed }));
  });

  it('must say whether a variable is meant', async () => {
    expect(await problems(filesOf(config(marker({ name: `\${cluster.name}` }))))).toEqual([
      expect.stringContaining('Add "substitute: true"'),
    ]);
  });

  it('patches a template on the clusters that an override selects', async () => {
    const content = await contentOf(filesOf(config(), { overrides: [override({ remediationAction: 'enforce' })] }));
    const actions = ['asia', 'europe'].map((region) => templateOn(content, { region }).spec.remediationAction);
    expect(actions).toEqual(['enforce', 'inform']);
  });

  it('says what a patch can name', async () => {
    expect(await problems(filesOf(config(), { overrides: [override({}, { kind: 'Policy', name: 'p' })] }))).toEqual([
      expect.stringContaining('A patch cannot name a Policy'),
    ]);
  });

  it("ships the agent's role ahead of its templates", async () => {
    const [role, first] = (await contentOf(filesOf(config(), { grantAgent: true }))).parts;
    expect(role.spec.workload.manifests).toMatchObject([{ rules: [{ resources: ['configurationpolicies'] }] }]);
    expect(first.dependsOn).toEqual([role.name]);
  });

  it.each([
    [
      '{{hub .ManagedClusterName hub}}',
      `Write \${cluster.name} in its place, and add "substitute: true" to the ${owner}'s spec.`,
    ],
    ['{{hub- .ManagedClusterLabels.region -hub}}', `Write \${cluster.labels.region} in`],
    [
      '{{hub index .ManagedClusterLabels "example.com/zone" | default "a" hub}}',
      `Write \${cluster.labels.example.com/zone:-a} in`,
    ],
    ['{{hub .ManagedClusterName | upper hub}}', `Write {{ "\${cluster.name}" | upper }} in`],
    [
      '{{hub if eq .ManagedClusterLabels.env "prod" hub}}a{{hub end hub}}',
      `Write {{ if eq "\${cluster.labels.env}" "prod" }} in`,
    ],
    [
      '{{hub fromConfigMap "" "sites" (printf "%s-vlan" .ManagedClusterName) hub}}',
      'patches: [{ target: { kind: ConfigurationPolicy, name: t }, patch: { spec: { object-templates:',
    ],
    ['{{hub fromSecret "" "tls" "key" hub}}', 'Keep the value out of Git'],
    ['{{hub .PolicyMetadata.name hub}}', 'Write the value out'],
  ])('shows the equivalent of %s', async (text, fix) => {
    expect(await problems(filesOf(config(marker({ text }))))).toEqual([expect.stringContaining(fix)]);
  });

  it('refuses a hub template in a patch', async () => {
    const overrides = [override(marker({ text: '{{hub .ManagedClusterName hub}}' }))];
    expect(await problems(filesOf(config(), { overrides }))).toEqual([expect.stringMatching(/^"text".*hub template/)]);
  });
});

describe('options that would have no effect are refused:', () => {
  it.each([{ substitute: true }, { grantAgent: true }, { overrides: [override({})] }])(
    '%j on a policy in a set',
    async (own) => {
      expect(await problems(inSet(config(), {}, own))).toEqual([
        expect.stringContaining("Move it to the PolicySet's spec"),
      ]);
    },
  );

  it('an override of a policy that another set delivers', async () => {
    const files = { ...inSet(config()), ...policySet('two', ['p'], { overrides: [override({})] }), ...binding('two') };
    expect(await problems(files)).toEqual([expect.stringMatching(/PolicySet-two.*matches no manifest/)]);
  });
});
