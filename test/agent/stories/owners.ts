// The agent creates an object and then makes the work its owner, in two writes. It deletes only what the work owns.
import { type Define, incarnations, reasonsOf, type Shop } from '../shop.ts';

/** It has no server, so the story's Deployments can be created but not given an owner. */
function refusingUpdates(shop: Shop) {
  const webhook = shop.webhook();
  Object.assign(webhook.webhooks[0], {
    timeoutSeconds: 1,
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': shop.name } },
    rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['deployments'] }],
  });
  return webhook;
}

export function ownerStories(story: Define) {
  for (const where of ['its work', 'an earlier step', 'a later step']) {
    story(`a rollback removes an object that a webhook in ${where} left without an owner`, async (shop, expect) => {
      const [webhook, web] = [refusingUpdates(shop), shop.web('v1')];
      const base = [shop.namespace(), shop.configMap('settings')];
      const other = [shop.configMap('other')];
      await shop.succeeds(shop.mergeSteps({ one: base, two: other }));
      // It is there from the start, so that the outcome does not depend on which write wins a race.
      await shop.rig.canary.create(webhook);
      const versions = await shop.rig.canary.record(web);
      const steps = {
        'its work': { one: [...base, web, webhook], two: other },
        'an earlier step': { one: [...base, webhook], two: [...other, web] },
        'a later step': { one: [...base, web], two: [...other, webhook] },
      }[where];
      await shop.succeeds(shop.mergeSteps(steps, { ordered: where === 'an earlier step' }), 'rollback');
      expect([incarnations(versions), versions[0].metadata.ownerReferences ?? []]).toEqual([1, []]);
      await shop.holds(async (get) => expect(await get(web)).toBeUndefined());
    });
  }

  for (const removed of ['webhook', 'object']) {
    story(
      `a rollback that cannot own an object says why, until someone deletes the ${removed}`,
      async (shop, expect) => {
        const [webhook, web] = [refusingUpdates(shop), shop.web('v1')];
        await shop.release([shop.configMap('settings')]);
        await shop.rig.canary.create(webhook);
        const commit = await shop.merge([shop.configMap('settings'), web]);
        await shop.rig.until('the rollback quotes the refusal', async () => {
          const run = (await shop.rig.view('web'))?.run;
          return run?.kind === 'rollback' && /failed calling webhook/.test(reasonsOf(run));
        });
        await shop.rig.canary.delete(removed === 'webhook' ? webhook : web);
        await shop.rig.resync();
        await shop.rig.until('the rollback succeeds', async () => (await shop.ended(commit)).status === 'Succeeded');
        await shop.holds(async (get) => expect(await get(web)).toBeUndefined());
      },
    );
  }

  story("a rollback leaves someone else's object, which the release failed to change", async (shop, expect) => {
    const theirs = shop.web('theirs');
    theirs.spec.selector = { matchLabels: { team: 'other' } };
    theirs.spec.template.metadata = { labels: { team: 'other' } };
    await shop.release([shop.configMap('settings')]);
    await shop.rig.canary.create(theirs);
    const { uid } = (await shop.rig.canary.get(theirs)).metadata;
    expect(await shop.rollsBack([shop.configMap('settings'), shop.web('v1')])).toMatch(/immutable/);
    await shop.rig.resync();
    expect((await shop.rig.canary.get(theirs)).metadata.uid).toBe(uid);
  });
}
