import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../src/core/base/json.ts';
import { diffRevisions } from '../../src/report/revision-diff.ts';

const VALUES = { password: 'hunter2' };
const SECRET = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' } };
const wrapper = (spec: JsonObject) => ({
  apiVersion: 'example.com/v1',
  kind: 'Wrapper',
  metadata: { name: 'w' },
  spec,
});

function shown(manifest: JsonObject, ...specs: JsonObject[]) {
  const overrides = specs.map((spec) => ({
    clusterSelector: {},
    patches: [{ target: { kind: 'Wrapper', name: 'w' }, patch: { spec } }],
  }));
  const parts = [{ name: '', spec: { workload: { manifests: [manifest] } } }];
  return diffRevisions(undefined, { hash: 'a', content: { target: 'works', parts, overrides } })
    .map(({ patch }) => patch)
    .join('\n');
}

describe('a diff hides the values of a Secret', () => {
  it.each([
    ['in a mistyped field', { ...SECRET, stringdata: VALUES }],
    ['indented too little', { ...SECRET, stringData: null, ...VALUES }],
    ['indented too far', { ...SECRET, metadata: { name: 'db', stringData: VALUES } }],
    ['of a mistyped kind', { ...SECRET, kind: 'secret', stringData: VALUES }],
    ['mistyped inside a string', wrapper({ raw: 'kind: Secret\nstringdata:\n  password: hunter2' })],
  ])('%s', (_, manifest) => {
    expect(shown(manifest)).toContain('(hidden)');
    expect(shown(manifest)).not.toContain('hunter2');
  });

  it.each<[string, JsonObject, ...JsonObject[]]>([
    ['inside another object', { manifest: SECRET }, { manifest: { stringData: VALUES } }],
    ['in a named list', { all: [{ name: 'a', of: SECRET }] }, { all: [{ name: 'a', of: { data: VALUES } }] }],
    ['that another override adds', {}, { manifest: SECRET }, { manifest: { data: VALUES } }],
  ])('in an override of one %s', (_, spec, ...patches) => {
    expect(shown(wrapper(spec), ...patches)).toContain('password: (hidden)');
    expect(shown(wrapper(spec), ...patches)).not.toContain('hunter2');
  });

  it('and shows its type, a reference to it, and what is beside it', () => {
    const all = [
      { name: 'a', of: { ...SECRET, type: 'Opaque' } },
      { name: 'b', of: { kind: 'ConfigMap' } },
    ];
    const text = shown(wrapper({ all, ref: { kind: 'Secret', name: 'tls' } }), {
      all: [{ name: 'b', of: { data: { colour: 'red' } } }],
    });
    expect(text).toMatch(/type: Opaque[\s\S]*name: tls[\s\S]*colour: red/);
  });
});
