import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { contentHash } from '../../src/core/base/json.ts';
import { withSecretText } from '../../src/core/works/defaults/finish.ts';
import { withSafeDefaults } from '../../src/core/works/defaults/safe-defaults.ts';
import { configsFor, identifyAll } from '../../src/core/works/manifest.ts';
import { withDefaultsAfterMutation } from '../../src/core/works/mutation/defaults.ts';
import { faultInSpec } from '../../src/core/works/mutation/faults.ts';
import { isAsSent, settingsOf } from '../../src/core/works/mutation/settings.ts';
import { manifestsOf } from '../../src/core/works/spec.ts';
import { patchBetween, withPatch } from '../../src/hub/works/spec-patch.ts';
import type { Loose, Rig } from '../agent/rig.ts';
import { Shop } from '../agent/shop.ts';
import { adding, asGoWrites, filledIn, withManifests } from './mutations.ts';

const shop = new Shop({ name: 'shop' } as Rig);
const plain = <T>(value: T): T => JSON.parse(JSON.stringify(value));
const built = (manifests: Loose[], rest: object = {}) => withSafeDefaults(plain({ workload: { manifests }, ...rest }));
const mutated = (spec: Loose, mutate: (work: Loose) => Loose) =>
  withDefaultsAfterMutation(spec, plain(asGoWrites(mutate({ spec: plain(withSecretText(spec)) })).spec), []);
const comparable = (spec: Loose) => ({ ...settingsOf(spec), manifests: manifestsOf(spec) });

const webs = (count: number) => Array.from({ length: count }, (_, at) => shop.web('v1', { name: `web-${at}` }));
const web = shop.web('v1', { replicas: 3 });
const balancer = { ...shop.service(), spec: { ...shop.service().spec, type: 'LoadBalancer' } };
const secret = shop.object('v1', 'Secret', 'db', { stringData: { host: 'db' } });
const job = shop.job('migrate', { ttlSecondsAfterFinished: 60 });
const deployments = (name: string) => ({ group: 'apps', resource: 'deployments', namespace: 'shop', name });
const ready = [{ condition: 'Ready', type: 'CEL', celExpressions: ['true'] }];
const ruled = (name: string) => ({
  manifestConfigs: [{ resourceIdentifier: deployments(name), conditionRules: ready }],
});

describe('a mutation gets the defaults that an author would', () => {
  const everything = [shop.namespace(), secret, job, web, shop.autoscaler(), shop.claim(), shop.definition(), balancer];
  const cases: Record<string, [before: Loose[], after: Loose[], template?: object]> = {
    'changes nothing': [everything, everything],
    'adds a workload': [[web], [web, ...webs(1)]],
    'adds what must come first, and holds data': [[web], [web, shop.claim(), shop.namespace()]],
    'adds a Job with a time to live, and a Secret': [[web], [web, job, secret]],
    'adds a CRD and its resource': [[web], [web, shop.widget(), shop.definition()]],
    'adds an autoscaler': [[web], [web, shop.autoscaler()]],
    'removes an autoscaler': [[web, shop.autoscaler()], [web]],
    'makes a Service a load balancer': [[shop.service()], [balancer]],
    'makes a load balancer a plain Service': [[balancer], [shop.service()]],
    'adds to the objects of a shared entry': [webs(6), webs(7)],
    'adds the object that makes an entry shared': [webs(5), webs(6)],
    'removes from the objects of a shared entry': [webs(6), webs(2)],
    'removes all the objects of a shared entry': [[secret, ...webs(6)], [secret]],
    'renames a workload': [[web], webs(1)],
    "adds an object under the author's wildcard": [webs(1), webs(2), ruled('*')],
    "changes an object that has the author's rules": [[web], [shop.web('v2')], ruled('web')],
    "keeps the count under the author's strategy": [
      [web, shop.autoscaler()],
      [web, shop.autoscaler(), secret],
      {
        manifestConfigs: [
          {
            resourceIdentifier: deployments('web'),
            updateStrategy: { type: 'ServerSideApply', serverSideApply: { force: true } },
          },
        ],
      },
    ],
  };

  it.each(Object.entries(cases))('when it %s', (_, [before, after, template]) => {
    const { manifests } = withSecretText(built(before, template)).workload as Loose;
    const given = new Map(identifyAll(manifests).map(({ key, manifest }) => [key, manifest]));
    const returned = identifyAll(after).map(
      ({ key, manifest }) => (before.includes(manifest) && given.get(key)) || manifest,
    );
    const result = mutated(built(before, template), (work) => withManifests(work, () => returned));
    expect(comparable(result)).toEqual(comparable(built(after, template)));
  });

  it.each(['web', '*'])("and the plugin's own entry for %s wins, although it comes last", (name) => {
    const own = { resourceIdentifier: deployments(name), conditionRules: ready, updateStrategy: { type: 'Update' } };
    const result = mutated(built([web]), ({ spec }) => ({
      spec: { ...spec, manifestConfigs: [...spec.manifestConfigs, own] },
    }));
    expect(comparable(result)).toEqual(comparable(built([web], { manifestConfigs: [own] })));
  });

  it('even if it drops all the rules and annotations', () => {
    const spec = built(everything);
    const bare = (manifest: Loose) => ({ ...manifest, metadata: { ...manifest.metadata, annotations: null } });
    const result = mutated(spec, (work) => ({
      spec: { workload: { manifests: work.spec.workload.manifests.map(bare) } },
    }));
    expect(comparable(result)).toEqual(comparable(spec));
  });

  it("and loses the author's rule for an object that it removes", () => {
    const result = mutated(built([secret, web], ruled('web')), (work) => withManifests(work, (all) => all.slice(0, 1)));
    expect(comparable(result)).toEqual(comparable(built([secret])));
  });

  it('when it renames objects wherever the work names them', () => {
    const inNamespace = (name: string) => {
      const own = new Shop({ name } as Rig);
      return built([own.namespace(), own.web('v1', { replicas: 3 }), own.autoscaler()]);
    };
    const result = mutated(inNamespace('PLACEHOLDER'), (work) => filledIn(work, 'canary'));
    expect(comparable(result)).toEqual(comparable(inNamespace('canary')));
  });

  it('and a copy of a workload is guarded by a hash of its own', () => {
    const result = mutated(built([web]), (work) => {
      const [original] = work.spec.workload.manifests;
      return adding(work, { ...original, metadata: { ...original.metadata, name: 'copy' } });
    });
    const guards = identifyAll(manifestsOf(result)).map(({ id, manifest }: Loose) => [
      manifest.metadata.annotations['rollwave.dev/hash'],
      /'([0-9a-f]{12})'/.exec(JSON.stringify(configsFor(result, id)))?.[1],
    ]);
    expect(guards.map(([hash]) => [hash, hash])).toEqual(guards);
    expect(new Set(guards.flat()).size).toBe(2);
  });

  it('unless it asks for everything to be deleted with the work', () => {
    const result = mutated(built([shop.claim()]), ({ spec }) => ({
      spec: { ...spec, deleteOption: { ...spec.deleteOption, propagationPolicy: 'Foreground' } },
    }));
    expect(result.deleteOption).toEqual({ propagationPolicy: 'Foreground' });
  });
});

it.each([
  [{}, 'spec.workload is missing'],
  [{ workload: { manifests: [] } }, 'spec.workload.manifests is empty'],
  [{ workload: { manifests: [web, null] } }, 'spec.workload.manifests[1] is missing, or is not an object'],
  [{ workload: { manifests: [{ ...web, kind: undefined }] } }, 'spec.workload.manifests[0].kind is missing'],
  [{ workload: { manifests: [{ ...web, metadata: { name: 'web' } }] } }, 'of kind Deployment, has no namespace'],
  [{ workload: { manifests: [web, secret, web] } }, 'is the same object as manifests[0]'],
  [{ workload: { manifests: [web] }, manifestConfigs: {} }, 'spec.manifestConfigs is missing, or is not a list'],
  [{ workload: { manifests: [web] }, deleteOption: { ttlSecondsAfterFinished: 0 } }, 'no further revision'],
])('names the fault in an invalid spec (%#)', (spec, fault) => {
  expect(faultInSpec(spec, [])).toContain(fault);
});

it("does not take the hub's own defaults for a mutation", () => {
  const config = { resourceIdentifier: deployments('web'), conditionRules: ready };
  const sent = plain({ workload: { manifests: [web] }, manifestConfigs: [config], deleteOption: {} });
  const onHub = {
    ...sent,
    manifestConfigs: [{ ...config, feedbackScrapeType: 'Poll' }],
    deleteOption: { propagationPolicy: 'Foreground' },
  };
  expect(isAsSent(onHub, sent)).toBe(true);
  expect(isAsSent({ ...onHub, deleteOption: { propagationPolicy: 'Orphan' } }, sent)).toBe(false);
  expect(isAsSent({ ...onHub, workload: { manifests: [plain(shop.web('v1'))] } }, sent)).toBe(false);
});

describe('a stored patch', () => {
  it('gives back any spec, and leaves the original alone', () => {
    const key = fc.constantFrom('name', 'a/b', '~', '', 'constructor', 'prototype', 'items');
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(null, 1, 'x', 'y', 'z', 2n ** 60n),
        fc.array(tie('value'), { maxLength: 5 }),
        fc.array(fc.record({ name: fc.constantFrom('x', 'y', 'z'), items: tie('value') }, { noNullPrototype: true })),
        fc.dictionary(key, tie('value'), { maxKeys: 3, noNullPrototype: true }),
      ),
    }));
    const restores = fc.property(value, value, (a, b) => {
      const [from, to]: Loose[] = [{ workload: a }, { workload: b }];
      const expected = [to, from].map(contentHash);
      expect([withPatch(from, patchBetween(from, to)), from].map(contentHash)).toEqual(expected);
    });
    fc.assert(restores, { numRuns: 500, seed: 1 });
  });

  it('holds only what changed in a large work', () => {
    const maps = Array.from({ length: 500 }, (_, at) => shop.configMap(`map-${at}`, { text: 'x'.repeat(500) }));
    const spec = built(maps);
    const result = mutated(spec, (work) => {
      work.spec.workload.manifests[250].data.endpoint = 'db.canary';
      return adding(work, shop.namespace());
    });
    expect(JSON.stringify(patchBetween(spec, result)).length).toBeLessThan(1_500);
  });
});
