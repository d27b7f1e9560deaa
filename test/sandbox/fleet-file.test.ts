import { describe, expect, it } from 'vitest';
import { parseFleet } from '../../src/sandbox/fleet-file/read.ts';
import { fleetOf, managed } from './fleet.ts';

const parse = (text: string | Buffer) => parseFleet('fleet.yaml', Buffer.from(text));
const ONE = 'kind: ManagedCluster\nmetadata:\n  name: a\n  labels: { tz: America.New_York }\n';
const BOTH = `${ONE}---\n${ONE.replace('name: a', 'name: b')}`;

describe('the fleet file', () => {
  it.each([
    ['several documents', BOTH],
    ['a byte order mark and CRLF', `\uFEFF${BOTH.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\uFEFF${BOTH}`, 'utf16le')],
    [
      'a typed List with anchors and merges',
      'apiVersion: v1\nkind: ManagedClusterList\nitems:\n- metadata: &a { name: a, labels: { tz: America.New_York } }\n- metadata: { <<: *a, name: b }\n',
    ],
  ])('may have %s', (_, text) => {
    const { fleet, problems } = parse(text);
    expect(problems).toEqual([]);
    expect(fleet.managed).toMatchObject(['a', 'b'].map((name) => ({ name, labels: { tz: 'America.New_York' } })));
  });

  it.each([
    ['a mistyped field', `${ONE}simulate:\n  ofline: true\n`, 6, /unknown field "ofline"/, /"offline"/],
    ['a mistyped taint', `${ONE}spec:\n  taints:\n    - { key: a, effect: NoSchedule }\n`, 7, /effect/, /NoSelect/],
    ['claims in the wrong place', `${ONE}spec:\n  clusterClaims: []\n`, 6, /"clusterClaims"/, /taints/],
    ['a zone with a slash', ONE.replace('America.', 'America/'), 4, /labels.tz/, /America.New_York/],
    ['a label that is no text', ONE.replace('America.New_York', '7'), 4, /labels.tz/, /quotes/],
    ['another kind', `${ONE}---\nkind: ManagedClustr\n`, 6, /kind cannot be/, /"ManagedCluster"/],
    ['a name given twice', `${ONE}---\n${ONE}`, 6, /already given at line 1/, /Rename/],
    ['a rollout without its namespace', `${ONE}simulate: { fail: { rollout: web } }\n`, 5, /rollout/, /NAMESPACE/],
    ['bad syntax', `${ONE}\tspec: {}\n`, 5, /./, /./],
    ['no cluster', 'kind: List\nitems: []\n', 1, /no cluster/, /kubectl get/],
    ['nothing', '', 1, /blank/, /Restore/],
  ])('is refused with %s', (_, text, line, cause, fix) => {
    expect(parse(text).problems).toEqual([
      { file: 'fleet.yaml', line, cause: expect.stringMatching(cause), fix: expect.stringMatching(fix) },
    ]);
  });

  it('names each field that has no effect once', () => {
    const leased = BOTH.replaceAll('metadata:', 'spec: { leaseDurationSeconds: 60 }\nmetadata:');
    const capi = 'kind: Cluster\nmetadata: { name: c }\nspec:\n  topology: { class: old, version: v1.33.1 }\n';
    expect(parse(`${leased}---\n${capi}`).notes).toEqual([
      "fleet.yaml:2: The simulated hub does not act on a ManagedCluster's spec.leaseDurationSeconds.",
      "fleet.yaml:16: The simulated hub does not act on a Cluster's spec.topology.version.",
    ]);
  });

  it('keeps an exported cluster offline until it says otherwise', () => {
    const status = { conditions: [{ type: 'ManagedClusterConditionAvailable', status: 'Unknown' }] };
    const items = [
      managed('a'),
      managed('b', {}, { status }),
      managed('c', {}, { status, simulate: { offline: false } }),
    ];
    expect(fleetOf(items).managed.map(({ offline }) => offline)).toEqual([false, true, false]);
  });
});
