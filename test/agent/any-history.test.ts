// Whatever came before, and wherever it was cut short, a release that succeeds leaves what a fresh install would.
import { expect, test } from 'vitest';
import { Dice } from '../simulation/dice.ts';
import type { Loose } from './rig.ts';
import { sandboxRig } from './sandbox-rig.ts';
import { incarnations, Shop } from './shop.ts';
import { plainObjects } from './stories/plain-updates.ts';

const SEEDS = Number(process.env.HISTORY_SEEDS ?? 30);

function randomWorkload(shop: Shop, dice: Dice, tag: string) {
  const maybe = <T>(value: T) => (dice.chance(0.5) ? value : undefined);
  const [namespace, , ...rest] = plainObjects(shop, true).map(
    (more, at) => maybe(more) ?? plainObjects(shop, false)[at],
  );
  const web = shop.web(tag, {
    env: maybe(['A', 'B']),
    replicas: maybe(3),
    metadata: { labels: maybe({ extra: 'yes' }) },
  });
  const optional = [shop.autoscaler(), shop.webhook(), shop.widget(), shop.job('migrate'), shop.configMap('optional')];
  const objects = [web, ...rest, ...optional.filter(() => dice.chance(0.5))];
  const steps: Record<string, Loose[]> = { base: [namespace, shop.definition()], one: [], two: [] };
  for (const object of objects) steps[dice.pick(['base', 'one', 'two'])].push(object);
  const used = Object.fromEntries(Object.entries(steps).filter(([, manifests]) => manifests.length > 0));
  const spec = { grantAgent: objects.some(({ kind }) => kind === 'Widget') || dice.chance(0.3) };
  const stepped = dice.chance(0.4);
  return (to: Shop) => (stepped ? to.mergeSteps(used, spec) : to.merge(Object.values(steps).flat(), spec));
}

async function stateOf(shop: Shop, name: 'canary' | 'production') {
  const role = shop.clusterWide('rbac.authorization.k8s.io/v1', 'ClusterRole', {
    metadata: { name: 'rollwave:apps.web' },
  });
  const refs = [...plainObjects(shop, false), shop.autoscaler(), shop.widget(), shop.configMap('optional'), role];
  const objects = await Promise.all(refs.map((ref) => shop.rig[name].get(ref)));
  const scaled = objects.some((object) => object?.kind === 'HorizontalPodAutoscaler');
  const comparable = ({ metadata: { labels, annotations, ownerReferences }, ...content }: Loose) => ({
    ...content,
    labels: { ...labels },
    annotations: { ...annotations },
    owners: ownerReferences,
    ...(scaled && content.kind === 'Deployment' && { spec: { ...content.spec, replicas: 'any' } }),
  });
  const webhooks = (await shop.rig[name].get(shop.webhook()))?.webhooks;
  return { objects: objects.map((object) => object && comparable(object)), webhooks };
}

/** Five releases, each cut short at some point. It ends with both clusters online. */
async function randomHistory(dice: Dice) {
  const rig = sandboxRig();
  const shop = new Shop(rig);
  shop.deadline = '10m';
  if (dice.chance(0.4)) await shop.adopt(plainObjects(shop, true));
  else await shop.succeeds(randomWorkload(shop, dice, 'v0')(shop));
  const lasting = await Promise.all(plainObjects(shop, false).map((ref) => rig.canary.record(ref)));

  for (let turn = 1; turn <= 5; turn++) {
    await randomWorkload(shop, dice, dice.chance(0.3) ? `v${turn}-bad` : `v${turn}`)(shop);
    await rig.wait(dice.pick([100, 1_200, 2_200, 3_200, 5_200, 60_000]));
    if (dice.chance(0.2)) rig.story.crash();
    if (dice.chance(0.2)) await rig.setOffline(dice.pick(['canary', 'production']), dice.chance(0.6));
    if (dice.chance(0.25)) await rig.command('web', 'abort').catch(() => undefined);
    await rig.wait(dice.pick([0, 1_200, 90_000]));
  }
  for (const cluster of ['canary', 'production'] as const) await rig.setOffline(cluster, false);
  return { shop, lasting };
}

const seeds = Array.from({ length: SEEDS }, (_, seed) => seed + 1);

test.each(seeds)('a release after the history of seed %i', async (seed) => {
  const dice = new Dice(seed);
  const { shop, lasting } = await randomHistory(dice);
  const last = randomWorkload(shop, dice, 'last');
  await shop.succeeds(last(shop));

  const fresh = new Shop(sandboxRig());
  await fresh.succeeds(last(fresh));
  for (const cluster of ['canary', 'production'] as const)
    expect(await stateOf(shop, cluster)).toEqual(await stateOf(fresh, cluster));
  expect(lasting.map(incarnations)).toEqual(lasting.map(() => 1));
});

test.each(seeds)('a withdrawal after the history of seed %i', async (seed) => {
  const { shop } = await randomHistory(new Dice(seed));
  expect(await shop.withdraw()).toMatchObject({ status: 'Succeeded' });
  for (const cluster of ['canary', 'production'] as const) {
    const { objects, webhooks } = await stateOf(shop, cluster);
    expect(objects.flatMap((object) => object?.kind ?? [])).toEqual(['Namespace']);
    expect(webhooks ?? []).toEqual([]);
  }
});
