// A Job runs once on a cluster.
import { type Define, incarnations } from '../shop.ts';

export function jobStories(story: Define) {
  story('a Job stays done through its time to live, a resync and the next release', async (shop, expect) => {
    const job = shop.job('migrate', { ttlSecondsAfterFinished: 0 });
    const versions = await shop.rig.canary.record(job);
    await shop.release([job, shop.web('v1')]);
    await shop.rig.until(
      'it has expired',
      async () => !(await shop.onBoth((cluster) => cluster.get(job))).some(Boolean),
    );
    await shop.rig.resync();
    await shop.release([job, shop.web('v2')]);
    await shop.holds(async (get) => expect(await get(job)).toBeUndefined());
    expect(incarnations(versions)).toBe(1);
  });

  for (const alone of [false, true])
    story(
      `a rollback removes a failed Job that took a completed one's name${alone ? ', alone in its step' : ''}`,
      async (shop, expect) => {
        const merge = (tag: string) => {
          const job = shop.job('migrate', { backoffLimit: 0 }, tag);
          return alone
            ? shop.mergeSteps({ base: [shop.namespace()], migrate: [job] })
            : shop.merge([shop.namespace(), job]);
        };
        await shop.succeeds(merge('v1'));
        await shop.onBoth((cluster) => cluster.delete(shop.job('migrate')));
        await shop.succeeds(merge('v2-bad'), 'rollback');
        await shop.rig.until('the failed Job is gone', async () => !(await shop.rig.canary.get(shop.job('migrate'))));
        await shop.succeeds(merge('v3'));
        await shop.holds(async (get) => expect(JSON.stringify((await get(shop.job('migrate'))).spec)).toContain(':v3'));
      },
    );

  story(
    'a completed Job that someone deletes does not come back, though it is all that its step has',
    async (shop, expect) => {
      const steps = (tag: string) => ({
        base: [shop.namespace()],
        migrate: [shop.job('migrate')],
        app: [shop.web(tag)],
      });
      await shop.succeeds(shop.mergeSteps(steps('v1')));
      await shop.onBoth((cluster) => cluster.delete(shop.job('migrate')));
      await shop.rig.resync();
      await shop.succeeds(shop.mergeSteps(steps('v2')));
      await shop.holds(async (get) => expect(await get(shop.job('migrate'))).toBeUndefined());
    },
  );

  story("a rollback does not run stable's Job again", async (shop, expect) => {
    const [first, second] = [shop.job('migrate-1'), shop.job('migrate-2')];
    const versions = await shop.rig.canary.record(first);
    await shop.release([first, shop.web('v1')]);
    await shop.rollsBack([second, shop.web('v2-bad')]);
    await shop.holds(async (get) => expect(await get(second)).toBeUndefined());
    expect(incarnations(versions)).toBe(1);
  });

  story('nor does it when the Job had a step of its own', async (shop, expect) => {
    const steps = (job: string, tag: string) => ({
      base: [shop.namespace()],
      [job]: [shop.job(job)],
      app: [shop.web(tag)],
    });
    const versions = await shop.rig.canary.record(shop.job('one'));
    await shop.succeeds(shop.mergeSteps(steps('one', 'v1')));
    const commit = await shop.mergeSteps(steps('two', 'v2'));
    await shop.rig.until('the first Job is gone', () => versions.includes(undefined));
    await shop.succeeds(commit);
    await shop.succeeds(shop.mergeSteps(steps('one', 'v1')));
    await shop.rig.resync();
    expect(incarnations(versions)).toBe(1);
  });

  story("an edit of a completed Job fails the canary with the cluster's refusal", async (shop, expect) => {
    await shop.release([shop.job('migrate')]);
    expect(await shop.rollsBack([shop.job('migrate', {}, 'v2')])).toMatch(/Job .*migrate was not applied.*immutable/s);
  });

  story("so does an edit of a Deployment's selector", async (shop, expect) => {
    await shop.release([shop.web('v1')]);
    const { spec } = shop.web('v1', { name: 'other' });
    expect(await shop.rollsBack([{ ...shop.web('v1'), spec }])).toMatch(/Deployment .*web was not applied.*immutable/s);
  });
}
