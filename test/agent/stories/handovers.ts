// Two works can own one object, and the agent deletes it with the last. These stories watch every version of each object.
import { FILES } from '../../support/story.ts';
import { type Define, incarnations, MANIFESTS, type Shop } from '../shop.ts';

/** The files of a second rollout, `store`. */
function store(shop: Shop, items: object[], spec?: object) {
  const document = shop.document(spec);
  return {
    'rollouts/store/rollout.json': { ...document, metadata: { ...document.metadata, name: 'store' } },
    'rollouts/store/manifests/all.json': { apiVersion: 'v1', kind: 'List', items },
  };
}

/** Gives a check that no cluster has deleted, replaced or changed the generation of any of these objects since. */
async function watch(shop: Shop, manifests, expect) {
  const recorded = (await shop.onBoth((cluster) => Promise.all(manifests.map((one) => cluster.record(one))))).flat();
  return async () => {
    await shop.rig.resync();
    for (const versions of recorded) {
      const { kind, metadata } = versions[0];
      expect([kind, incarnations(versions), versions.includes(undefined)]).toEqual([kind, 1, false]);
      expect([kind, versions.at(-1).metadata.generation]).toEqual([kind, metadata.generation]);
    }
  };
}

const ownersOf = (object) => (object.metadata.ownerReferences ?? []).map(({ name }) => name.split('.').at(-1));

const storeEnds = (shop: Shop, kind: string, commit: string) =>
  shop.rig.until(`the ${kind} of store succeeds`, async () => {
    const run = (await shop.rig.view('store'))?.run;
    return run?.kind === kind && run.status === 'Succeeded' && run.change.commit === commit;
  });

export function handoverStories(story: Define) {
  story('a rename keeps every uid, although the withdrawal is approved at once', async (shop, expect) => {
    const [web, webhook] = [shop.web('v1'), shop.webhook()];
    const objects = [
      shop.namespace(),
      shop.configMap('settings'),
      web,
      shop.job('migrate'),
      webhook,
      shop.definition(),
      shop.widget(),
    ];
    const spec = { grantAgent: true };
    await shop.release(objects, spec);
    const unchanged = await watch(shop, objects, expect);
    const commit = await shop.rig.merge({ [FILES.rollout]: null, [MANIFESTS]: null, ...store(shop, objects, spec) });
    expect((await shop.approve('withdrawal')).status).toBe('Succeeded');
    await storeEnds(shop, 'rollout', commit);
    await unchanged();
    await shop.holds(async (get) => {
      expect(ownersOf(await get(web))).toEqual(['store']);
      expect((await get(webhook)).webhooks).toHaveLength(1);
    });
  });

  for (const type of ['ServerSideApply', 'Update']) {
    story(`a move under ${type} keeps every uid, also while the receiver is rolled back`, async (shop, expect) => {
      const [web, settings, own] = [shop.web('v1'), shop.configMap('settings'), shop.configMap('own')];
      const manifestConfigs = [
        ['apps', 'deployments'],
        ['', 'configmaps'],
      ].map(([group, resource]) => ({
        resourceIdentifier: { group, resource, namespace: shop.name, name: '*' },
        updateStrategy: { type },
      }));
      const spec = type === 'Update' ? { manifestWorkTemplate: { manifestConfigs } } : {};
      const base = [shop.namespace(), own];
      const first = await shop.rig.merge({ ...shop.files([web, settings], spec), ...store(shop, base) });
      await shop.succeeds(first);
      await storeEnds(shop, 'rollout', first);
      const unchanged = await watch(shop, [web, settings], expect);

      const bad = { ...shop.web('bad'), metadata: { ...web.metadata, name: 'other' } };
      const failing = await shop.rig.merge({ ...shop.files([]), ...store(shop, [...base, web, settings, bad], spec) });
      await storeEnds(shop, 'rollback', failing);
      await unchanged();
      await shop.holds(async (get) => expect(ownersOf(await get(web))).toEqual(['web']));

      await shop.rig.merge(store(shop, [...base, web, settings], spec));
      await shop.succeeds(failing);
      await unchanged();
      await shop.holds(async (get) =>
        expect([await get(web), await get(settings)].map(ownersOf)).toEqual([['store'], ['store']]),
      );
    });
  }
}
