import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../src/core/base/json.ts';
import type { FleetView } from '../../src/core/model/observation.ts';
import type { Override, Revision, WorksContent } from '../../src/core/model/revision.ts';
import type { LabelSelector } from '../../src/core/model/spec.ts';
import { refusedFields } from '../../src/core/plan/immutable/built-in.ts';
import { refusedEdits } from '../../src/core/plan/immutable/refused-edits.ts';
import { AMONG, EDITS } from './edits.ts';

it.each(EDITS)('names the refused fields of %s', (_, { before, after, refused }) => {
  expect(refusedFields(before, after, AMONG)).toEqual(refused);
  expect(refusedFields(before, structuredClone(before), AMONG)).toEqual([]);
});

it('takes manifests of any shape, and says nothing of a kind that it has no definition for', () => {
  for (const [, { before }] of EDITS) {
    for (const junk of [null, 'text', 7n, [null, []], { containers: 'a', template: [1], versions: [2] }]) {
      const broken = { ...before, spec: junk, data: junk };
      expect(() => [refusedFields(before, broken, AMONG), refusedFields(broken, before, AMONG)]).not.toThrow();
    }
  }
  const custom = EDITS.filter(([, { before }]) => before.kind === 'Database');
  expect(custom.flatMap(([, { before, after }]) => refusedFields(before, after))).toEqual([]);
});

describe('the refused edits of a rollout', () => {
  const secret = (type: string, more: JsonObject = {}) => ({
    ...{ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'shop', name: 'login' }, type },
    ...more,
  });
  const revision = (manifest: JsonObject, content: Partial<WorksContent> = {}, work: JsonObject = {}): Revision => ({
    hash: '',
    content: {
      target: 'works',
      parts: [{ name: '', spec: { workload: { manifests: [manifest] }, ...work } }],
      ...content,
    },
  });
  const typed = (type: string, clusterSelector: LabelSelector): Override => ({
    clusterSelector,
    patches: [{ target: { kind: 'Secret', name: 'login' }, patch: { type } }],
  });
  const patched = (...overrides: Override[]) => revision(secret('a'), { overrides });
  const fleetOf = (regions: Record<string, string>) =>
    ({
      placements: new Map([['stores', { ready: true, groups: [{ clusters: Object.keys(regions) }] }]]),
      clusters: new Map(Object.entries(regions).map(([name, region]) => [name, { labels: { region }, claims: {} }])),
    }) as unknown as FleetView;
  const fleet = fleetOf({ lab: 'eu', 'us-1': 'us', 'us-2': 'us' });
  const said = (from: Revision | undefined, to: Revision, known?: FleetView, held: Revision[] = []) =>
    refusedEdits({ from, held, to, fleet: known }, () => true).join('\n');
  const us = { matchLabels: { region: 'us' } };

  it("name the object, the field, the outcome and the fix, and no Secret's value", () => {
    const sealed = (password: string) => revision(secret('a', { immutable: true, stringData: { password } }));
    expect(said(sealed('hunter2'), sealed('hunter3'))).toBe(
      "Secret shop/login changes data, which Kubernetes does not allow once it exists. The first wave will fail with the cluster's refusal. Give it a new name.",
    );
    expect(said(undefined, sealed('hunter3'))).toBe('');
  });

  it('include what an override does to some clusters, when it comes, goes or reaches further', () => {
    const everywhere = { matchExpressions: [{ key: 'region', operator: 'Exists' as const }] };
    for (const [from, to] of [
      [patched(), patched(typed('b', us))],
      [patched(typed('b', us)), patched()],
      [patched(typed('b', us)), patched(typed('c', us))],
    ]) {
      expect(said(from, to, fleet)).toContain('only some clusters (us-1, us-2)');
      expect(said(from, to)).toContain('such as one labelled region=us');
      expect(said(from, to, fleetOf({ lab: 'eu' }))).toBe('');
    }
    expect(said(patched(typed('b', us)), patched(typed('b', everywhere)), fleet)).toContain('(lab)');
    expect(said(patched(typed('b', us)), patched(typed('b', everywhere)))).toContain('labelled region)');
  });

  it('find, without a fleet, an edit that takes two labels or is one of many overrides', () => {
    const [big, notUs] = [
      typed('c', { matchLabels: { size: 'big' } }),
      typed('b', { matchExpressions: [{ key: 'region', operator: 'NotIn', values: ['us'] }] }),
    ];
    expect(said(patched(typed('b', us), big), patched(big, typed('b', us)))).toContain('region=us, size=big');
    expect(said(patched(), patched(notUs))).toContain('none of the labels');
    const many = Array.from({ length: 40 }, (_, i) => typed('a', { matchLabels: { [`key${i}`]: 'yes' } }));
    expect(said(patched(...many), patched(...many, typed('b', us)))).toContain('region=us');
  });

  it('leave out an edit that overrides hide from every cluster', () => {
    const to = revision(secret('b'), { overrides: [typed('a', {})] });
    expect([said(patched(), to), said(patched(), to, fleet)]).toEqual(['', '']);
  });

  it("use each cluster's variables", () => {
    const to = revision(secret(`$\{cluster.labels.region}`), { substitute: true });
    expect(said(revision(secret('us')), to, fleet)).toContain('(lab)');
    expect(said(revision(secret('us')), to, fleetOf({ 'us-1': 'us' }))).toBe('');
  });

  it('count what a halted run created, but not an edit of it that was refused', () => {
    const [a, b] = [revision(secret('a')), revision(secret('b'))];
    expect(said(undefined, a, fleet, [b])).toContain('changes type');
    expect(said(a, a, fleet, [b])).toBe('');
  });

  it('leave out what the agent does not send', () => {
    const resourceIdentifier = { resource: 'secrets', namespace: 'shop', name: '*' };
    const under = (updateStrategy: JsonObject) =>
      said(patched(), revision(secret('b'), {}, { manifestConfigs: [{ resourceIdentifier, updateStrategy }] }));
    const ignoring = (path: string) => ({
      type: 'ServerSideApply',
      serverSideApply: { ignoreFields: [{ condition: 'OnSpokePresent', jsonPaths: [path] }] },
    });
    expect([{ type: 'CreateOnly' }, { type: 'ReadOnly' }, ignoring('.type')].map(under)).toEqual(['', '', '']);
    expect(under(ignoring('.data'))).toContain('changes type');
  });
});
