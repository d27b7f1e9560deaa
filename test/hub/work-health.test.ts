import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { LIMITS } from '../../src/core/base/limits.ts';
import { applyFailure, HEALTH_CODES } from '../../src/core/works/health/reasons.ts';
import { judgeWork } from '../../src/core/works/health/work-health.ts';
import { agentStatus } from '../../src/sandbox/hub/agent-status.ts';
import { fixturePath, haveFixtures } from '../support/fixtures.ts';

const timing = { now: 0, silenceMs: 30_000, removalMs: 120_000 };
const workHealth = (work: unknown) => judgeWork(work, timing).health;

const rules = (name: string, ...conditions: string[]) => ({
  resourceIdentifier: { resource: 'configmaps', namespace: '*', name },
  conditionRules: conditions.map((condition) => ({ condition })),
});

/** A healthy work, except that the conditions of its manifest are changed as given, or with null removed. */
function healthOf(
  changes: Record<string, object | null>,
  manifestConfigs = [rules('w*', 'Progressing', 'Ready')],
  kind = 'ConfigMap',
  body: object = {},
) {
  const manifests = [{ apiVersion: 'v1', kind, metadata: { namespace: 'shop', name: 'web' }, ...body }];
  const work = { metadata: { generation: 2 }, spec: { workload: { manifests }, manifestConfigs } };
  const status = agentStatus(work, 'healthy', 0) as {
    resourceStatus: { manifests: { conditions: { type: string }[] }[] };
  };
  const [report] = status.resourceStatus.manifests;
  report.conditions = report.conditions.flatMap((it) =>
    changes[it.type] === null ? [] : { ...it, ...changes[it.type] },
  );
  return workHealth({ ...work, status });
}

it.runIf(haveFixtures('the recorded agent statuses'))('judges every status recorded from the real agent', () => {
  const file = JSON.parse(readFileSync(fixturePath('fixtures', 'agent-status.json'), 'utf8'));
  const cases: { id: string; truth: string; work: unknown }[] = file.cases ?? file;
  expect(cases).toHaveLength(14);
  expect(cases.map(({ id, work }) => [id, workHealth(work).state])).toEqual(cases.map(({ id, truth }) => [id, truth]));
});

it.each([
  ['AwaitingAgent', { Applied: { observedGeneration: 1 } }],
  ['NotAvailable', { Available: { status: 'False' } }],
  ['ConditionMissing', { Progressing: null }],
  ['ConditionMissing', { Progressing: { observedGeneration: 1 } }],
  ['ConditionNotMet', { Progressing: { status: 'Unknown' } }],
  ['ConditionNotMet', { Ready: { status: 'False' } }],
  ['RuleError', { Progressing: { reason: 'ConditionRuleExpressionError' } }],
  ['Forbidden', { Applied: { status: 'False', message: 'configmaps is forbidden: User "agent" cannot create' } }],
  ['UnknownKind', { Applied: { status: 'False', message: 'the server doesn\'t have a resource type "Widget"' } }],
  ['NamespaceMissing', { Applied: { status: 'False', message: 'namespaces "shop" not found' } }],
])("finds %s behind the work's own healthy conditions: %j", (code, changes) => {
  expect(healthOf(changes)).toMatchObject({ code });
});

it('expects only the first matching rules, and distrusts rules that match nothing', () => {
  expect(healthOf({}, [rules('web'), rules('*', 'Progressing'), rules('web', 'Ready')])).toEqual({ state: 'healthy' });
  expect(healthOf({}, [rules('api', 'Progressing')])).toMatchObject({ code: 'RuleMatchesNothing' });
});

it('cuts a long message but keeps the resource and the fix', () => {
  const health = healthOf({ Applied: { status: 'False', message: `no matches for kind ${'x'.repeat(2000)}` } });
  expect(health).toMatchObject({ reason: expect.stringMatching(/^ConfigMap shop\/web .*…"\. Install its CRD/) });
  expect('reason' in health && health.reason.length).toBeLessThanOrEqual(LIMITS.reasonChars);
});

it('quotes nothing that is said of a Secret', () => {
  const health = healthOf({ Applied: { status: 'False', message: 'Invalid value: hunter2' } }, [], 'Secret');
  expect(health).toMatchObject({ code: 'ApplyFailed', reason: expect.not.stringContaining('hunter2') });
});

it('quotes no message that holds a Secret', () => {
  const message = `denied: ${JSON.stringify({ raw: 'kind: Secret\nstringData:\n  password: hunter2\n' })}`;
  expect(healthOf({ Applied: { status: 'False', message } })).toMatchObject({
    reason: expect.stringMatching(/not applied\. Read the agent's message/),
  });
});

it.each([
  [false, { objects: [{ kind: 'Secret', stringData: { password: 'hunter2' } }] }],
  [false, { raw: 'kind: Secret\nstringData:\n  password: hunter2\n' }],
  [true, { certificateRefs: [{ kind: 'Secret', name: 'tls' }] }],
])('quotes what is said of a manifest only if it carries no Secret: %s for %j', (quoted, spec) => {
  const manifest = {
    apiVersion: 'example.com/v1',
    kind: 'Wrapper',
    metadata: { namespace: 'shop', name: 'web' },
    spec,
  };
  const applied = { type: 'Applied', status: 'False', reason: '', message: 'Invalid value: hunter2' };
  expect(JSON.stringify(applyFailure(manifest, applied)).includes('hunter2')).toBe(quoted);
});

it.each([
  { spec: { objects: [{ kind: 'secret', stringdata: { password: 'hunter2' } }] } },
  { metadata: { name: 'web', annotations: { copy: '{"kind":"Secret","stringData":{"password":"hunter2"}}' } } },
])('finds the Secret that a manifest carries in a work as the hub has it: %j', (body) => {
  const health = healthOf({ Applied: { status: 'False', message: 'Invalid value: hunter2' } }, [], 'Wrapper', body);
  expect(health).toMatchObject({ code: 'ApplyFailed', reason: expect.not.stringContaining('hunter2') });
});

it('never calls an unreadable work healthy', () => {
  expect(workHealth({ metadata: { generation: 1 }, spec: {} })).toMatchObject({ code: 'Unreadable' });
});

it('has a line in the manual for every reason code', () => {
  const manual = readFileSync(new URL('../../docs/reference/health-rules.md', import.meta.url), 'utf8');
  expect(
    Object.entries(HEALTH_CODES).filter(([code, state]) => !manual.includes(`| \`${code}\` | ${state} |`)),
  ).toEqual([]);
});
