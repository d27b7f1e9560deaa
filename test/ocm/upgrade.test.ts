// The released Rollwave writes the first works, and today's takes over its state.
import { describe, inject } from 'vitest';
import { ANNOTATION } from '../../src/core/works/spec.ts';
import { Policies } from '../agent/policies.ts';
import type { Cluster } from '../agent/rig.ts';
import { containerOf, incarnations, type Shop } from '../agent/shop.ts';
import { hasNothingExtra, plainObjects } from '../agent/stories/plain-updates.ts';
import { rollwave } from '../support/process.ts';
import type { OcmRig } from './rig.ts';
import { storiesOn } from './story.ts';

const story = storiesOn({ release: '394ca53' });
const upgrade = (shop: Shop) => (shop.rig as OcmRig).upgrade();
const generations = async (shop: Shop) =>
  (await Promise.all([shop.rig.works('canary'), shop.rig.works('production')]))
    .flat()
    .map(({ metadata }) => metadata.generation);
const asksForApproval = (shop: Shop) =>
  shop.rig.until('it asks for approval', async () => (await shop.rig.view('web'))?.gates[0]?.kind === 'upgrade');

// That release cannot write a Deployment to a 1.1 hub.
describe.skipIf(inject('ocm').version === '1.1')('after an upgrade', () => {
  story('nothing is written until one approval, and then what leaves Git leaves the cluster', async (shop, expect) => {
    await shop.release(plainObjects(shop, true));
    const versions = await shop.rig.canary.record(shop.web(''));
    await upgrade(shop);
    await asksForApproval(shop);
    await shop.rig.wait(3_000);
    expect(await generations(shop)).toEqual([1, 1]);
    expect(await shop.approve('upgrade')).toMatchObject({ kind: 'rollout', status: 'Succeeded' });
    // No pod is restarted for it.
    expect(new Set(versions.map(({ spec }) => JSON.stringify(spec.template))).size).toBe(1);
    await shop.release(plainObjects(shop, false));
    await hasNothingExtra(shop, expect);
  });

  story('a policy keeps what it made through the new defaults, and through a rename', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const [kept, dropped] = [shop.configMap('kept'), shop.configMap('dropped')];
    const other = policies.pruning('other', [shop.configMap('other')], 'DeleteAll');
    await policies.release({ one: [policies.pruning('first', [kept, dropped]), other] });
    const survive = await policies.watch(kept, shop.configMap('other'));
    await upgrade(shop);
    await asksForApproval(shop);
    await policies.release({ one: [policies.pruning('renamed', [kept]), other] });
    await shop.rig.until('what left Git is pruned', async () => !(await shop.rig.production.get(dropped)));
    expect(await survive()).toBe(true);
    expect(await policies.standing()).toEqual({ one: ['canary', 'production'] });
  });

  story('approve --all-upgrades brings the defaults to the clusters', async (shop, expect) => {
    const { commit } = (await shop.release([shop.web('v1')])).change;
    await upgrade(shop);
    await asksForApproval(shop);
    const marks = (get: Cluster['get']) => get(shop.web('')).then(({ metadata }) => metadata.annotations);
    expect(await marks((ref) => shop.rig.canary.get(ref))).not.toHaveProperty([ANNOTATION.hash]);
    const { url } = (shop.rig as OcmRig).sandbox;
    expect(await rollwave(['approve', '--all-upgrades', '--url', url])).toMatchObject({ code: 0 });
    await shop.succeeds(commit);
    await shop.holds(async (get) => expect(await marks(get)).toHaveProperty([ANNOTATION.hash]));
  });

  story('a run that was left open finishes first, with no extra write', async (shop, expect) => {
    await shop.release([shop.web('v1')]);
    const [{ rolloutStrategy }] = shop.document().spec.placementRefs;
    const placementRefs = [
      { name: 'stores', rolloutStrategy: { ...rolloutStrategy, requireApproval: ['production'] } },
    ];
    await shop.merge([shop.web('v2')], { placementRefs });
    await shop.rig.until('the canary has passed', async () => (await shop.rig.view('web'))?.gates[0]?.kind === 'group');
    await upgrade(shop);
    await shop.rig.wait(5_000);
    await shop.rig.command('web', 'approve', 'production');
    await asksForApproval(shop);
    expect(await generations(shop)).toEqual([2, 2]);
    await shop.holds(async (get) => expect(containerOf(await get(shop.web(''))).image).toBe('shop/web:v2'));
  });

  story('a variable that stayed behind an autoscaler goes, and the replicas stay', async (shop, expect) => {
    await shop.release([shop.web('v1', { env: ['OLD'] })]);
    await shop.release([shop.web('v1', { env: ['OLD'] }), shop.autoscaler()]);
    await shop.onBoth((cluster) => cluster.scale(shop.web(''), 4));
    await shop.release([shop.web('v2'), shop.autoscaler()]);
    const versions = await shop.rig.canary.record(shop.web(''));
    expect(containerOf(versions[0]).env).toHaveLength(1);
    await upgrade(shop);
    await shop.approve('upgrade');
    await shop.holds(async (get) => expect(containerOf(await get(shop.web('')))).not.toHaveProperty('env'));
    expect([...new Set(versions.map(({ spec }) => spec.replicas))]).toEqual([4]);
  });

  story(
    'a rollback ends on the stored works, less their Job, and nothing of the failed release',
    async (shop, expect) => {
      const jobs = await shop.rig.canary.record(shop.job('migrate'));
      await shop.release([...plainObjects(shop, false), shop.job('migrate')]);
      const [stored] = await shop.rig.works('canary');
      await upgrade(shop);
      const [namespace, web, ...rest] = plainObjects(shop, true);
      await shop.rollsBack([
        namespace,
        shop.web('v2-bad', { env: ['KEPT', 'EXTRA'], metadata: web.metadata }),
        ...rest,
      ]);
      await hasNothingExtra(shop, expect);
      const [{ spec }] = await shop.rig.works('canary');
      expect(spec.workload.manifests).toEqual(stored.spec.workload.manifests.filter(({ kind }) => kind !== 'Job'));
      expect(incarnations(jobs)).toBe(1);
    },
  );

  story('an abort restores the image that the agent would skip for its own hash', async (shop, expect) => {
    shop.failureStrategy = undefined;
    await shop.release([shop.web('v1', { replicas: 2 }), shop.autoscaler()]);
    expect(await shop.ended(await shop.merge([shop.web('v2-bad', { replicas: 2 })]))).toMatchObject({
      phase: 'halted',
    });
    await upgrade(shop);
    await asksForApproval(shop);
    await shop.rig.command('web', 'abort');
    await shop.rig.until('it is rolled back', async () => (await shop.rig.view('web'))?.run?.status === 'Succeeded');
    await shop.holds(async (get) => expect(containerOf(await get(shop.web(''))).image).toBe('shop/web:v1'));
  });
});
