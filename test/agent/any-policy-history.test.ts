// Random histories of policies on the sandbox's controller: releases that replace each other, fail or are aborted, with
// crashes and offline clusters, while objects move between templates and templates between policies.
import { expect, test } from 'vitest';
import { Dice } from '../simulation/dice.ts';
import { Policies, type PolicySpecs } from './policies.ts';
import { sandboxRig } from './sandbox-rig.ts';
import { Shop } from './shop.ts';

const SEEDS = Number(process.env.HISTORY_SEEDS ?? 30);
const LASTING = ['a', 'b', 'c'];

/** Every release wants the lasting objects. Only a bad one has `theirs`, which was on the clusters before any release. */
function randomRelease(policies: Policies, dice: Dice, bad: boolean): PolicySpecs {
  const { shop } = policies;
  const objects = [...LASTING, ...['x', 'y', ...(bad ? ['theirs'] : [])].filter(() => dice.chance(0.6))];
  const homes = objects.map(() => dice.pick(['one', 'two', 'three']));
  const specs: PolicySpecs = bad ? { [dice.pick(['p', 'r'])]: [policies.broken()] } : {};
  for (const name of new Set(homes)) {
    const own = objects.filter((_, at) => homes[at] === name).map((object) => shop.configMap(object));
    const template = policies.pruning(name, own, dice.pick(['None', 'DeleteIfCreated', 'DeleteAll', 'DeleteAll']));
    const policy = dice.pick(['p', 'p', 'q']);
    specs[policy] = [...(specs[policy] ?? []), template];
  }
  return specs;
}

test.each(Array.from({ length: SEEDS }, (_, at) => at + 1))(
  'the history of seed %i prunes nothing that must stay',
  async (seed) => {
    const dice = new Dice(seed);
    const rig = sandboxRig();
    const shop = new Shop(rig);
    const policies = await Policies.on(shop);
    await shop.onBoth((cluster) => cluster.create(shop.configMap('theirs')));
    await policies.release(randomRelease(policies, dice, false));
    const survive = await policies.watch(...[...LASTING, 'theirs'].map((name) => shop.configMap(name)));
    for (let releases = 0; releases < 4; releases++) {
      await policies.merge(randomRelease(policies, dice, dice.chance(0.5)));
      await rig.wait(dice.pick([100, 1_200, 2_200, 3_200, 5_200, 60_000]));
      if (dice.chance(0.2)) rig.story.crash();
      if (dice.chance(0.25)) await rig.setOffline(dice.pick(['canary', 'production']), dice.chance(0.6));
      if (dice.chance(0.3)) await rig.command('web', 'abort').catch(() => undefined);
      await rig.wait(dice.pick([0, 1_200, 90_000]));
    }
    for (const cluster of ['canary', 'production'] as const) await rig.setOffline(cluster, false);

    const all = [...LASTING, 'x', 'y', 'theirs'].map((name) => shop.configMap(name));
    await policies.release({ last: [policies.template('last', all)] });
    expect(await survive()).toBe(true);
    expect(await policies.standing()).toEqual({ last: ['canary', 'production'] });
  },
);
