// Objects that a plain update wrote first, as those of an adopted ManifestWorkReplicaSet are, come to equal Git too.
import type { Loose } from '../rig.ts';
import { base64, containerOf, type Define, incarnations, type Shop } from '../shop.ts';

/** With `more`, each object has something that a later release drops. */
export function plainObjects(shop: Shop, more: boolean) {
  const extra = more ? { extra: 'yes' } : {};
  const ports = [{ name: 'web', port: 80 }, ...(more ? [{ name: 'extra', port: 81 }] : [])];
  return [
    shop.namespace({ team: 'shop', ...extra }),
    shop.web('v1', { env: more ? ['KEPT', 'EXTRA'] : ['KEPT'], metadata: { labels: { kept: 'yes', ...extra } } }),
    shop.configMap('settings', { kept: 'yes', ...extra }),
    shop.object('v1', 'Secret', 'key', { stringData: { kept: 'yes', ...extra } }),
    shop.object('v1', 'ServiceAccount', 'web', more ? { automountServiceAccountToken: false } : {}),
    shop.object('v1', 'Service', 'web', { metadata: { annotations: extra }, spec: { ports } }),
  ];
}

export function hasNothingExtra(shop: Shop, expect: Loose) {
  return shop.holds(async (get) => {
    const objects = await Promise.all(plainObjects(shop, false).map(get));
    const content = objects.map(({ metadata: { labels, annotations }, status, ...rest }) => ({
      labels,
      annotations,
      rest,
    }));
    expect(JSON.stringify(content)).not.toMatch(/extra|automount/i);
    expect([containerOf(objects[1]).env, objects[2].data]).toEqual([[{ name: 'KEPT', value: '1' }], { kept: 'yes' }]);
  });
}

export function plainUpdateStories(story: Define) {
  story(
    'adopting a set with a Job, a claim and an autoscaler changes nothing, and the defaults wait',
    async (shop, expect) => {
      shop.deadline = '45s';
      const secret = shop.object('v1', 'Secret', 'certificate');
      const objects = [
        shop.namespace(),
        shop.job('migrate'),
        shop.claim(),
        secret,
        shop.web('v1', { replicas: 2 }),
        shop.autoscaler(),
      ];
      const commit = await shop.liveSet(objects);
      const data = { 'tls.crt': base64('certificate') };
      await shop.onBoth(async (cluster) => {
        await cluster.patch(shop.claim(), { spec: { volumeName: shop.name } }, 'binder');
        await cluster.create(shop.volume());
        await cluster.setStatus(shop.claim(), { phase: 'Bound' });
      });
      const jobs = await shop.rig.canary.record(shop.job('migrate'));
      await shop.takeOver(commit);
      // Only now, because the old set's own updates would undo them.
      await shop.onBoth((cluster) =>
        Promise.all([cluster.scale(shop.web(''), 4), cluster.patch(secret, { data }, 'injector')]),
      );
      const versions = await shop.rig.canary.record(shop.web(''));
      await shop.holds(async (get) =>
        expect(JSON.stringify(await Promise.all(objects.map(get)))).not.toContain('rollwave.dev'),
      );

      expect(await shop.approve('upgrade')).toMatchObject({ kind: 'rollout', status: 'Succeeded' });
      await shop.holds(async (get) => expect((await get(secret)).data).toEqual(data));
      expect([...new Set(versions.map(({ spec }) => spec.replicas))]).toEqual([4]);
      expect(incarnations(jobs)).toBe(1);
    },
  );

  story('what leaves Git leaves adopted objects, once they have the defaults', async (shop, expect) => {
    await shop.adopt(plainObjects(shop, true));
    await shop.approve('upgrade');
    const data = { 'tls.crt': base64('certificate') };
    await shop.rig.canary.patch(plainObjects(shop, true)[3], { data }, 'injector');
    await shop.release(plainObjects(shop, false));
    await hasNothingExtra(shop, expect);
    expect((await shop.rig.canary.get(plainObjects(shop, true)[3])).data).toMatchObject(data);
  });

  story(
    'and in the merge that first brings the defaults, which needs no approval and keeps the data',
    async (shop, expect) => {
      await shop.adopt([...plainObjects(shop, true), shop.definition(), shop.claim()]);
      await shop.release(plainObjects(shop, false));
      await hasNothingExtra(shop, expect);
      await shop.holds(async (get) => {
        for (const object of await Promise.all([shop.definition(), shop.claim()].map(get)))
          expect([object.metadata.deletionTimestamp, object.metadata.ownerReferences ?? []]).toEqual([undefined, []]);
      });
    },
  );

  story('a rollback to an adopted revision removes what the failed release added', async (shop, expect) => {
    await shop.adopt(plainObjects(shop, false));
    const [namespace, web, ...rest] = plainObjects(shop, true);
    const bad = shop.web('v2-bad', { env: ['KEPT', 'EXTRA'], metadata: { labels: web.metadata.labels } });
    await shop.rollsBack([namespace, bad, ...rest]);
    await hasNothingExtra(shop, expect);
    await shop.holds(async (get) => expect(containerOf(await get(web)).image).toBe('shop/web:v1'));
  });

  story('a Pod Security label from a plain update is named as a leftover', async (shop, expect) => {
    await shop.adopt([shop.namespace({ 'pod-security.kubernetes.io/enforce': 'privileged', other: 'yes' })]);
    const run = await shop.ended(await shop.merge([shop.namespace()]));
    expect(run).toMatchObject({ phase: 'completed', status: 'Failed', counts: { succeeded: 2 } });
    expect(run.message).toContain(`kubectl label namespace ${shop.name} pod-security.kubernetes.io/enforce-`);
    await shop.holds(async (get) => expect((await get(shop.namespace())).metadata.labels).not.toHaveProperty('other'));
  });
}
