// A cluster that a revision does not change keeps its objects as they are, and a pin takes one back and forth.
import { hook } from '../hooks.ts';
import { containerOf, type Define, type Shop } from '../shop.ts';

const onProduction = (replicas: number) => ({
  overrides: [
    {
      clusterSelector: { matchLabels: { group: 'production' } },
      patches: [{ target: { kind: 'Deployment', name: 'web' }, patch: { spec: { replicas } } }],
    },
  ],
});

const worksOn = async ({ rig }: Shop, cluster: 'canary' | 'production') =>
  (await rig.works(cluster)).map(({ metadata: { name, uid, generation } }) => ({ name, uid, generation }));

export function carryOverStories(story: Define) {
  story(
    'a fix for one cluster writes no spec and runs no hook on the other, which can still be rolled back',
    async (shop, expect) => {
      const { rig } = shop;
      const chart = (tag: string) => [shop.web(tag), hook(shop.job('notify'), 'post-install,post-upgrade')];
      await shop.release(chart('v1'));
      const [works, versions] = [await worksOn(shop, 'canary'), await rig.canary.record(shop.web('v1'))];
      const fix = await shop.release(chart('v1'), onProduction(3));
      expect(fix.counts).toMatchObject({ succeeded: 1, unchanged: 1 });
      await rig.until("the canary's works bear the new name", async () =>
        (await rig.works('canary')).every(({ metadata }) => metadata.labels['rollwave.dev/revision'] === fix.revision),
      );
      await rig.resync();
      expect(await worksOn(shop, 'canary')).toEqual(works);
      expect(new Set(versions.map(({ metadata }) => `${metadata.uid} ${metadata.generation}`)).size).toBe(1);
      expect((await rig.production.get(shop.web('v1'))).spec.replicas).toBe(3);
      expect((await rig.view('web'))?.events.filter(({ type }) => type === 'drift')).toEqual([]);

      await shop.rollsBack(chart('v2-bad'), onProduction(3));
      await shop.holds(async (get) => expect(containerOf(await get(shop.web('v1'))).image).toMatch(/:v1$/));
    },
  );

  story(
    'a pin takes one cluster to an earlier revision, objects and all, and its end brings it back',
    async (shop, expect) => {
      const { production, canary } = shop.rig;
      const v2 = [shop.web('v2', { env: ['NEW'] }), shop.configMap('new')];
      const { revision } = await shop.release([shop.web('v1')]);
      await shop.release(v2);
      const state = async (cluster: typeof canary) => {
        const { image, env = [] } = containerOf(await cluster.get(shop.web('v1')));
        return [image, env.length, !!(await cluster.get(shop.configMap('new')))];
      };
      await shop.release(v2, { pins: [{ clusters: ['production'], reason: 'Old scanners', revision }] });
      expect([await state(canary), await state(production)]).toEqual([
        ['shop/web:v2', 1, true],
        ['shop/web:v1', 0, false],
      ]);
      await shop.release(v2);
      expect(await state(production)).toEqual(['shop/web:v2', 1, true]);
    },
  );
}
