// What leaves a revision leaves the cluster, unless it holds data. What cannot leave is named.

import { FILES } from '../../support/story.ts';
import type { Loose } from '../rig.ts';
import { type Define, incarnations, MANIFESTS, reasonsOf, type Shop } from '../shop.ts';

const isEmptied = (configuration: Loose) => !configuration?.webhooks?.length;
const roleOf = (shop: Shop) =>
  shop.clusterWide('rbac.authorization.k8s.io/v1', 'ClusterRole', {
    metadata: { name: `rollwave:${shop.rig.hubNamespace}.web` },
  });

export function removalStories(story: Define) {
  for (const how of ['dropped', 'withdrawn']) {
    story(
      `an object that is orphaned and then ${how} stays on a cluster that missed the orphaning`,
      async (shop, expect) => {
        const [kept, other] = [shop.configMap('kept'), shop.configMap('other')];
        const orphaningRules = [{ group: '', resource: 'configmaps', namespace: shop.name, name: 'kept' }];
        await shop.release([kept, other]);
        await shop.rig.command('web', 'pause');
        const orphaning = await shop.merge([kept, other], {
          manifestWorkTemplate: { deleteOption: { selectivelyOrphans: { orphaningRules } } },
        });
        await shop.rig.until(
          'its run waits',
          async () => (await shop.rig.view('web'))?.run?.change.commit === orphaning,
        );
        const last = await (how === 'dropped'
          ? shop.merge([])
          : shop.rig.merge({ [FILES.rollout]: null, [MANIFESTS]: null }));
        await shop.rig.until('it is replaced', async () => (await shop.rig.view('web'))?.run?.change.commit === last);
        await shop.rig.command('web', 'resume');
        await (how === 'dropped' ? shop.succeeds(last) : shop.approve('withdrawal'));
        await shop.rig.until('the other is gone', async () =>
          (await shop.onBoth((cluster) => cluster.get(other))).every((it) => !it),
        );
        await shop.holds(async (get) => expect((await get(kept))?.data).toEqual(kept.data));
      },
    );
  }

  for (const [what, reason] of [
    ['unknown', /CRD/],
    ['forbidden', /grantAgent/],
  ] as const) {
    story(`a rollback removes what came with a kind that was ${what}`, async (shop, expect) => {
      if (what === 'forbidden') await shop.onBoth((cluster) => cluster.create(shop.definition()));
      await shop.release([shop.web('v1')]);
      const added = shop.web('v1', { name: 'added' });
      const versions = await shop.rig.canary.record(added);
      expect(await shop.rollsBack([shop.web('v1'), added, shop.widget()])).toMatch(reason);
      expect(incarnations(versions)).toBe(1);
      await shop.holds(async (get) => expect(await get(added)).toBeUndefined());
    });
  }

  story(
    'a rollback empties a webhook before it removes the server, and the agent goes on deleting',
    async (shop, expect) => {
      await shop.release([shop.configMap('settings')]);
      const [webhooks, servers] = await Promise.all(
        [shop.webhook(), shop.web('')].map((it) => shop.rig.canary.record(it)),
      );
      await shop.rollsBack([shop.configMap('settings'), shop.webhook(), shop.web('v1-bad')]);
      expect([isEmptied(webhooks[0]), incarnations(servers)]).toEqual([false, 1]);
      await shop.holds(async (get) =>
        expect([isEmptied(await get(shop.webhook())), await get(shop.web(''))]).toEqual([true, undefined]),
      );

      await shop.release([shop.configMap('settings'), shop.configMap('later')]);
      await shop.release([shop.configMap('settings', { colour: 'blue' })]);
      await shop.holds(async (get) => expect(await get(shop.configMap('later'))).toBeUndefined());
    },
  );

  story("a step's server outlasts the webhook of another step", async (shop, expect) => {
    const base = [shop.namespace(), shop.configMap('settings')];
    await shop.succeeds(shop.mergeSteps({ server: [...base, shop.web('v1')], hook: [shop.webhook()] }));
    const commit = await shop.mergeSteps({ server: base });
    await shop.rig.until('the server is gone', async () => !(await shop.rig.canary.get(shop.web(''))));
    expect(isEmptied(await shop.rig.canary.get(shop.webhook()))).toBe(true);
    await shop.succeeds(commit);
    expect(await shop.rig.works('canary')).toHaveLength(1);
  });

  story('a webhook that is to be kept is emptied only if its server goes', async (shop, expect) => {
    const kept = shop.webhook({}, { annotations: { 'helm.sh/resource-policy': 'keep' } });
    await shop.release([shop.configMap('settings')]);
    await shop.rollsBack([shop.configMap('settings'), kept, shop.service(), shop.web('bad')]);
    expect(isEmptied(await shop.rig.canary.get(kept))).toBe(true);
    await shop.release([kept, shop.service(), shop.web('v1')]);
    await shop.release([shop.service(), shop.web('v2')]);
    await shop.holds(async (get) => expect((await get(kept)).webhooks).toHaveLength(1));
  });

  story('a withdrawal empties its webhook, keeps its data, and ends', async (shop, expect) => {
    await shop.release([shop.webhook(), shop.web('v1')]);
    expect(await shop.withdraw()).toMatchObject({ kind: 'withdrawal', status: 'Succeeded' });
    expect(await shop.rig.works('production')).toEqual([]);
    await shop.holds(async (get) => {
      expect([isEmptied(await get(shop.webhook())), await get(shop.web(''))]).toEqual([true, undefined]);
      expect((await get(shop.namespace())).metadata.deletionTimestamp).toBeUndefined();
    });
  });

  story('what holds data stays when it leaves Git', async (shop, expect) => {
    const kept = [
      shop.definition(),
      shop.object('v1', 'Secret', 'key', { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } }),
      shop.object('v1', 'ConfigMap', 'argo', {
        metadata: { annotations: { 'argocd.argoproj.io/sync-options': 'Prune=false' } },
      }),
      shop.configMap('ruled'),
    ];
    const orphaningRules = [{ resource: 'configmaps', namespace: shop.name, name: 'ruled' }];
    const spec = { manifestWorkTemplate: { deleteOption: { selectivelyOrphans: { orphaningRules } } } };
    await shop.release([...kept, shop.configMap('dropped')], spec);
    await shop.release([shop.configMap('other')], spec);
    await shop.holds(async (get) => {
      expect((await Promise.all(kept.map(get))).map((object) => object?.kind)).toEqual(kept.map(({ kind }) => kind));
      expect(await get(shop.configMap('dropped'))).toBeUndefined();
    });
  });

  story(
    "a CRD's label that the agent cannot remove fails the run and no cluster, until it is gone",
    async (shop, expect) => {
      await shop.release([shop.definition({ metadata: { labels: { old: 'yes' } } })]);
      const commit = await shop.merge([shop.definition()]);
      const run = await shop.ended(commit);
      expect(run).toMatchObject({ phase: 'completed', status: 'Failed', counts: { succeeded: 2 } });
      expect(run.message).toContain(
        `kubectl label customresourcedefinition.apiextensions.k8s.io widgets.${shop.group} old-`,
      );
      await shop.onBoth((cluster) => cluster.patch(shop.definition(), { metadata: { labels: { old: null } } }));
      await shop.rig.command('web', 'retry');
      await shop.succeeds(commit);
    },
  );

  story(
    'an object that the agent may not delete is named, and does not keep it from deleting others',
    async (shop, expect) => {
      await shop.allow('widgets', ['get', 'list', 'watch', 'create', 'update', 'patch']);
      await shop.release([shop.definition(), shop.widget()]);
      const run = await shop.ended(await shop.merge([shop.definition(), shop.configMap('later')]));
      expect(run).toMatchObject({ phase: 'completed', status: 'Failed', counts: { succeeded: 2 } });
      expect(reasonsOf(run)).toContain(`kubectl delete widget.${shop.group} one -n ${shop.name}`);

      const later = await shop.ended(await shop.merge([shop.definition()]));
      expect(later.message).toContain('kubectl delete widget');
      await shop.holds(async (get) => expect(await get(shop.configMap('later'))).toBeUndefined());
    },
  );

  story('grantAgent ships the least role first, and a kind leaves it after its last object', async (shop, expect) => {
    const spec = { grantAgent: true };
    const finalized = shop.widget({ metadata: { finalizers: ['example.com/hold'] } });
    const gadget = shop.widget({}, 'Gadget');
    const definitions = [shop.definition(), shop.definition({ kind: 'Gadget', plural: 'gadgets' })];
    const resources = async () =>
      (await shop.rig.canary.get(roleOf(shop)))?.rules.flatMap((rule: Loose) => rule.resources).sort();
    await shop.release([...definitions, finalized, gadget, shop.web('v1')], spec);
    expect(await resources()).toEqual(['customresourcedefinitions', 'gadgets', 'widgets']);

    const commit = await shop.merge([...definitions, gadget], spec);
    for (const cluster of [shop.rig.canary, shop.rig.production]) {
      await shop.rig.until(
        'it is being deleted',
        async () => (await cluster.get(finalized)).metadata.deletionTimestamp,
      );
      await shop.rig.wait(3_000);
      // Its operator, which has to finalize it, is still there too.
      expect(await cluster.get(shop.web(''))).toBeDefined();
      expect(JSON.stringify((await cluster.get(roleOf(shop))).rules)).toContain('widgets');
      await cluster.patch(finalized, { metadata: { finalizers: null } });
    }
    await shop.succeeds(commit);
    expect(await resources()).toEqual(['customresourcedefinitions', 'gadgets']);

    expect(await shop.withdraw()).toMatchObject({ status: 'Succeeded' });
    await shop.holds(async (get) =>
      expect(await Promise.all([gadget, roleOf(shop), shop.web('')].map(get))).toEqual([
        undefined,
        undefined,
        undefined,
      ]),
    );
  });

  story(
    'a rollback of the release that brought grantAgent removes its objects, and then the role',
    async (shop, expect) => {
      await shop.release([shop.definition(), shop.web('v1')]);
      const versions = await shop.rig.canary.record(shop.widget());
      const labelled = shop.definition({ metadata: { labels: { added: 'yes' } } });
      await shop.rollsBack([labelled, shop.widget(), shop.web('v2-bad')], { grantAgent: true });
      expect(incarnations(versions)).toBe(1);
      await shop.holds(async (get) => {
        expect([await get(shop.widget()), await get(roleOf(shop))]).toEqual([undefined, undefined]);
        expect((await get(labelled)).metadata.labels?.added).toBeUndefined();
      });
    },
  );

  story(
    'an object that a finalizer holds for good is a leftover, and its kind stays in the role',
    async (shop, expect) => {
      shop.deadline = '45s';
      const finalized = shop.widget({ metadata: { finalizers: ['example.com/hold'] } });
      await shop.release([shop.definition(), finalized], { grantAgent: true });
      const run = await shop.ended(await shop.merge([shop.definition()], { grantAgent: true }));
      expect(run).toMatchObject({ phase: 'completed', status: 'Failed', counts: { succeeded: 2 } });
      expect(run.message).toMatch(/Widget .*one is left, as a finalizer holds it.*kubectl patch/);
      expect(JSON.stringify((await shop.rig.canary.get(roleOf(shop))).rules)).toContain('widgets');
      await shop.onBoth((cluster) => cluster.patch(finalized, { metadata: { finalizers: null } }));
    },
  );

  for (const [owned, template] of [
    ['that the work owns', { deleteOption: { propagationPolicy: 'Foreground' } }],
    ['that is orphaned', {}],
  ] as const) {
    story(`a CRD ${owned} moves to another step`, async (shop, expect) => {
      const [one, two] = [shop.configMap('one'), shop.configMap('two')];
      await shop.succeeds(shop.mergeSteps({ a: [shop.namespace(), one, shop.definition()], b: [two] }, {}, template));
      const versions = await shop.rig.canary.record(shop.definition());
      await shop.succeeds(
        shop.mergeSteps({ a: [shop.namespace(), one], b: [two, shop.definition({ status: true })] }, {}, template),
      );
      await shop.holds(async (get) =>
        expect((await get(shop.definition())).spec.versions[0].subresources).toBeDefined(),
      );
      expect(versions.every((version) => version && !version.metadata.deletionTimestamp)).toBe(true);
    });
  }

  story(
    'a cluster that was offline through a rollback loses the webhook and its server when it returns',
    async (shop, expect) => {
      shop.failureStrategy = undefined;
      await shop.release([shop.configMap('settings')]);
      const commit = await shop.merge([
        shop.configMap('settings', { colour: 'red' }),
        shop.webhook(),
        shop.web('v1-bad'),
      ]);
      expect(await shop.ended(commit)).toMatchObject({ phase: 'halted' });
      await shop.rig.setOffline('canary', true);
      await shop.rig.command('web', 'abort');
      await shop.rig.until('the rollback ends', async () => (await shop.rig.view('web'))?.run?.phase === 'completed');
      await shop.rig.setOffline('canary', false);
      await shop.rig.until('the server is gone', async () => !(await shop.rig.canary.get(shop.web(''))), 600_000);
      await shop.holds(async (get) => {
        expect(isEmptied(await get(shop.webhook()))).toBe(true);
        expect((await get(shop.configMap('settings'))).data).toEqual({ colour: 'green' });
      });
    },
    { alone: true },
  );
}
