import { describe, expect, it } from 'vitest';
import { mayBeSame } from '../../src/core/base/object-keys.ts';
import { templateState } from '../../src/core/works/health/policies.ts';
import { leftByTemplate } from '../../src/core/works/policies/leftovers.ts';
import { templateChange } from '../../src/core/works/policies/pruning.ts';
import { POLICY_REPORT, parseReport, reportRule } from '../../src/core/works/policies/report.ts';
import { END_MARK, mustExist, subjectsOf } from '../../src/core/works/policies/template.ts';
import { runRule } from '../../src/sandbox/hub/condition-rule.ts';

const template = (spec, kind = 'ConfigurationPolicy', status = undefined) => ({
  apiVersion: 'policy.open-cluster-management.io/v1',
  kind,
  metadata: { name: 'one', namespace: 'policies', generation: 1 },
  spec: { remediationAction: 'enforce', ...spec },
  ...(status && { status }),
});
const having = (object, complianceType = 'musthave') =>
  template({ 'object-templates': [{ complianceType, objectDefinition: object }] });
const object = (kind, fields = {}) => ({ apiVersion: 'v1', kind, metadata: { name: 'a', namespace: 'n' }, ...fields });

describe('the objects of a raw template', () => {
  const entry = (body) => `- complianceType: musthave\n  objectDefinition:\n${body.replace(/^/gm, '    ')}\n`;
  const top = 'apiVersion: v1\nkind: ConfigMap\nmetadata:';

  it.each([
    [entry(`${top}\n  labels:\n    name: label\n  name: "a"\n  namespace: n`), '/ConfigMap/n/a'],
    [entry(`${top}\n  name: a-{{ $x.name }}\n  namespace: '{{ .ns }}'`).replaceAll('\n', '\r\n'), '/ConfigMap/*/a-*'],
    [entry(`${top}\n{{- if $x }}\n  name: a\n{{- else }}\n  name: b\n{{- end }}\n  namespace: n`), '/ConfigMap/n/*'],
    [entry(`${top} { name: a, namespace: n }`), '/ConfigMap/*/*'],
    ['- objectDefinition: {{ $found | toRawJson }}', '*/*/*/*'],
    ['{{ fromConfigMap "a" "b" "c" }}', '*/*/*/*'],
  ])('are read from its lines, with a star for what they do not show: %j', (raw, key) => {
    expect(subjectsOf(template({ 'object-templates-raw': raw })).map((subject) => subject.key)).toEqual([key]);
  });
});

it.each([
  ['/ConfigMap/n/a', '/ConfigMap/n/a', true],
  ['/ConfigMap/n/a', '/ConfigMap/n/ab', false],
  ['/ConfigMap/n/a', '/Secret/n/a', false],
  ['/ConfigMap/*/a-*', '/ConfigMap/n/a-1', true],
  ['/ConfigMap/*/a-*', '/ConfigMap/n/b-1', false],
  ['/ConfigMap/n/a-*', '/ConfigMap/n/*-1', true],
  ['/ConfigMap/n/a-*', '/ConfigMap/n/b-*', false],
  ['x.io/Thing//a', 'x.io/Thing/n/a', true],
])('%s and %s may be one object: %s', (a, b, same) => {
  expect([mayBeSame(a, b), mayBeSame(b, a)]).toEqual([same, same]);
});

describe('going back to stable leaves', () => {
  const left = (stable, released) =>
    leftByTemplate(templateChange(released, [stable], [], { fromUnproven: true, toStable: true }), (subject) => [
      { ...subject, exists: mustExist(subject), created: false, written: true },
    ]).flatMap(([, { how, fields }]) => fields?.map(({ path, value }) => `${path.join('.')}=${value}`) ?? how);
  const raw = (type, k) =>
    template({
      'object-templates-raw': `- complianceType: ${type}\n  objectDefinition:\n    apiVersion: v1\n    kind: ConfigMap\n    data: { k: "${k}" }`,
    });
  const pod = (...containers) => object('Pod', { spec: { containers } });
  const data = (values, kind = 'ConfigMap') => object(kind, { data: values });

  it.each([
    ['no value that stable sets again', having(data({ k: '1' })), having(data({ k: '2' })), []],
    ['nothing of the same raw template', raw('musthave', 1), raw('musthave', 1), []],
    ['whatever an edited raw template changed', raw('musthave', 1), raw('musthave', 2), ['changed']],
    ['what a raw template deleted', template({}), raw('mustnothave', 1), ['deleted']],
    ['an object that was deleted and is made again', having(data({})), having(data({}), 'mustnothave'), ['remade']],
    ['a new key', having(data({ k: '1' })), having(data({ k: '1', new: 'x' })), ['data.new=x']],
    ['no key that mustonlyhave removes', having(data({ k: '1' }), 'mustonlyhave'), having(data({ new: 'x' })), []],
    ['what mustonlyhave removed', having(data({ k: '1' })), having(data({ k: '1' }), 'mustonlyhave'), ['changed']],
    [
      'no changed item of a named list',
      having(pod({ name: 'a', image: '1' })),
      having(pod({ name: 'a', image: '2' })),
      [],
    ],
    [
      'a new list item',
      having(pod({ name: 'a' })),
      having(pod({ name: 'a' }, { name: 'b' })),
      ['spec.containers=undefined'],
    ],
    [
      "a Secret's key, without its value",
      having(data({}, 'Secret')),
      having(data({ k: 'c2VjcmV0' }, 'Secret')),
      ['data.k=undefined'],
    ],
    ['a value that no rule may quote, without it', having(data({})), having(data({ k: "it's" })), ['data.k=undefined']],
  ])('%s', (_, stable, released, expected) => expect(left(stable, released)).toEqual(expected));
});

describe("a template's report", () => {
  const messageOf = (live) => runRule(reportRule(live.kind), live).message;
  const causeOf = (live) => templateState(live, [{ type: POLICY_REPORT, message: messageOf(live) }])?.cause;
  const operator = (...conditions) =>
    template({}, 'OperatorPolicy', {
      observedGeneration: 1,
      compliant: 'NonCompliant',
      conditions: [['Compliant', 'False'], ...conditions].map(([type, status]) => ({ type, status, message: type })),
    });
  const violating = (message) => ({
    lastEvaluatedGeneration: 1,
    compliant: 'NonCompliant',
    compliancyDetails: [{ Compliant: 'NonCompliant', conditions: [{ message }] }],
  });

  it("gives an OperatorPolicy's invalid spec alone, and otherwise each condition that is bad", () => {
    expect(causeOf(operator(['SubscriptionCompliant', 'False'], ['ValidPolicySpec', 'False']))).toBe('ValidPolicySpec');
    const conditions = [
      ['CatalogSourcesUnhealthy', 'True'],
      ['SubscriptionCompliant', 'False'],
      ['ValidPolicySpec', 'True'],
    ];
    expect(causeOf(operator(...conditions))).toBe('CatalogSourcesUnhealthy; SubscriptionCompliant');
    expect(causeOf(operator(['CatalogSourcesUnhealthy', 'False']))).toBe('Compliant');
  });

  it('is not quoted where it may hold the value of a Secret', () => {
    const secret = having(object('Secret', { stringData: { password: 'hunter2' } }));
    const refused = 'secrets [a] in namespace n is missing, and cannot be created, reason: Invalid value: "hunter2"';
    expect(causeOf({ ...secret, status: violating(refused) })).not.toContain('hunter2');
  });

  it('stays far below the size that the hub refuses, however many objects there are', () => {
    const relatedObjects = Array.from({ length: 3_000 }, (_, at) => ({
      object: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'quota', namespace: `team-${at}` } },
      properties: { createdByPolicy: true },
    }));
    const message = messageOf(template({}, undefined, { ...violating('x'.repeat(50_000)), relatedObjects }));
    expect(message.length).toBeLessThan(5_000);
    const report = parseReport(message, '');
    expect([report?.cut, report?.objects.every(({ created }) => created)]).toEqual([true, true]);
  });

  it('keeps the end of a message that quotes a whole template', () => {
    const message = `failed to resolve the template ${'- complianceType: musthave\n'.repeat(40)}: no such resource`;
    expect(causeOf(template({}, undefined, violating(message)))).toMatch(
      /^failed to resolve .{1,200}: no such resource$/,
    );
  });

  it('of an interim write says nothing until the controller lists its end mark', () => {
    const listing = (name) => {
      const relatedObjects = [{ object: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } } }];
      const live = template({ 'object-templates': [] }, undefined, { ...violating('missing'), relatedObjects });
      const marked = { ...live, metadata: { ...live.metadata, annotations: { 'rollwave.dev/hash': 'new' } } };
      return parseReport(runRule(reportRule(live.kind, true), marked).message, 'new')?.cause;
    };
    expect([`${END_MARK}old`, `${END_MARK}new`].map(listing)).toEqual([undefined, 'missing']);
  });

  it('says nothing about another version of the template', () => {
    const message = messageOf(template({}, undefined, violating('missing')));
    expect([parseReport(message, '')?.cause, parseReport(message, 'other-hash')]).toEqual(['missing', undefined]);
  });
});
