// The policy controller deletes what a template lets go of, whoever else wants it and whatever it was before.
import { Policies } from '../policies.ts';
import type { Loose } from '../rig.ts';
import type { Define, Shop } from '../shop.ts';

const namespaceOf = (shop: Shop, suffix: string) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name: `${shop.name}-${suffix}` },
});

const isGone = (shop: Shop, object: Loose) =>
  shop.rig.until(`${object.metadata.name} is pruned`, async () =>
    (await shop.onBoth((cluster) => cluster.get(object))).every((found) => !found),
  );

export function policyPruningStories(story: Define) {
  for (const where of ['a new policy', 'an existing template']) {
    story(`a rollback prunes what ${where} made, and not the namespace that it only labelled`, async (shop, expect) => {
      const policies = await Policies.on(shop);
      const [base, made, data] = ['base', 'made', 'data'].map((name) => shop.configMap(name));
      await shop.onBoth((cluster) => cluster.create(data));
      await policies.release({ base: [policies.pruning('base', [base], 'DeleteAll')] });
      const survive = await policies.watch(shop.namespace(), data, base);
      const added = [shop.namespace({ audited: 'done' }), made];
      const versions = await shop.rig.canary.record(made);
      const run = await policies.rollsBack({
        base: [policies.pruning('base', where === 'a new policy' ? [base] : [base, ...added], 'DeleteAll')],
        ...(where === 'a new policy' && { label: [policies.pruning('label', added, 'DeleteAll')] }),
        bad: [policies.broken()],
      });
      await isGone(shop, made);
      expect([versions.length > 0, await survive()]).toEqual([true, true]);
      expect(run.status).toBe('Failed');
      expect(run.message).toContain(`kubectl label namespace ${shop.name} audited-`);
      expect(run.message).not.toContain('kubectl delete');
    });
  }

  const changes: Record<string, (policies: Policies, kept: Loose) => Record<string, Loose[]>> = {
    'its template is renamed': (policies, kept) => ({ one: [policies.pruning('renamed', [kept])] }),
    'its template and its policy are renamed': (policies, kept) => ({ two: [policies.pruning('renamed', [kept])] }),
    'it moves to another template': (policies, kept) => ({
      one: [policies.pruning('first', [policies.shop.configMap('new')]), policies.pruning('second', [kept])],
    }),
    'it moves while its template moves to another policy': (policies, kept) => ({
      one: [policies.pruning('second', [kept])],
      two: [policies.pruning('first', [policies.shop.configMap('new')])],
    }),
  };
  for (const [how, change] of Object.entries(changes)) {
    story(`a namespace that a policy made survives when ${how}, and what left Git is pruned`, async (shop, expect) => {
      const policies = await Policies.on(shop);
      const [kept, dropped] = [namespaceOf(shop, 'team'), shop.configMap('dropped')];
      await policies.release({ one: [policies.pruning('first', [kept, dropped])] });
      const survives = await policies.watch(kept);
      await policies.release(change(policies, kept));
      await isGone(shop, dropped);
      await shop.holds(async (get) => expect(await get(kept)).toBeDefined());
      expect(await survives()).toBe(true);
    });
  }

  story(
    'an object survives a rename that is rolled back, and is pruned by its first template later',
    async (shop, expect) => {
      const policies = await Policies.on(shop);
      const [base, kept] = [shop.configMap('base'), shop.configMap('kept')];
      await policies.release({ one: [policies.pruning('first', [base, kept], 'DeleteAll')] });
      const survive = await policies.watch(base, kept);
      const renamed = policies.pruning('renamed', [base, kept], 'DeleteAll');
      expect((await policies.rollsBack({ one: [renamed, policies.broken()] })).status).toBe('Succeeded');
      expect(await survive()).toBe(true);
      await policies.release({ one: [policies.pruning('first', [base], 'DeleteAll')] });
      await isGone(shop, kept);
    },
  );

  story('an object survives a new API version in its template', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const { spec, ...autoscaler } = shop.autoscaler();
    const at = (apiVersion: string) => [policies.pruning('scale', [{ ...autoscaler, apiVersion, spec }], 'DeleteAll')];
    await policies.release({ one: at('autoscaling/v1') });
    const survives = await policies.watch(autoscaler);
    await policies.release({ one: at('autoscaling/v2') });
    expect(await survives()).toBe(true);
  });

  for (const receiver of ['another set', 'a rollout of manifests']) {
    story(`an object that moves to ${receiver} is not pruned`, async (shop, expect) => {
      const policies = await Policies.on(shop);
      const [base, moved, dropped] = ['base', 'moved', 'dropped'].map((name) => shop.configMap(name));
      const kept = { base: [policies.template('base', [base])] };
      await policies.release({ ...kept, old: [policies.pruning('old', [moved, dropped])] });
      const survives = await policies.watch(moved);
      const { metadata, spec, ...rollout } = shop.document({ manifests: undefined });
      const manifestWorkTemplate = { workload: { manifests: [moved] } };
      const other = { ...rollout, metadata: { ...metadata, name: 'other' }, spec: { ...spec, manifestWorkTemplate } };
      const files =
        receiver === 'another set'
          ? policies.files({ new: [policies.pruning('new', [moved])] }, {}, 'other')
          : { 'rollouts/other.json': other };
      await shop.succeeds(shop.rig.merge({ ...policies.files(kept), ...files }));
      await isGone(shop, dropped);
      expect(await survives()).toBe(true);
    });
  }

  story('a template that moves to another set stays as it is, with what it made', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const made = shop.configMap('made');
    const [base, moved] = [[policies.template('base', [shop.configMap('base')])], [policies.pruning('moved', [made])]];
    await policies.release({ base, moved });
    const survives = await policies.watch(made);
    const versions = await shop.rig.canary.record(policies.onCluster(moved[0]));
    await shop.succeeds(shop.rig.merge({ ...policies.files({ base }), ...policies.files({ moved }, {}, 'other') }));
    expect(new Set(versions.map((it) => it?.spec.pruneObjectBehavior))).toEqual(new Set(['DeleteIfCreated']));
    expect(await survives()).toBe(true);
  });

  story('an object that leaves a template as pruning is turned on stays', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const [base, dropped] = [shop.configMap('base'), shop.configMap('dropped')];
    await policies.release({ one: [policies.template('one', [base, dropped])] });
    const survives = await policies.watch(dropped);
    const pruning = policies.pruning('one', [base], 'DeleteAll');
    await policies.release({ one: [pruning] });
    expect(await survives()).toBe(true);
    expect((await shop.rig.canary.get(policies.onCluster(pruning))).spec.pruneObjectBehavior).toBe('DeleteAll');
  });

  story('a withdrawal prunes as its templates say', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const [pruned, kept] = [shop.configMap('pruned'), shop.configMap('kept')];
    await policies.release({ one: [policies.pruning('pruned', [pruned]), policies.template('kept', [kept])] });
    const survives = await policies.watch(kept);
    await shop.rig.merge({ 'rollouts/web.yaml': null });
    await shop.approve('withdrawal');
    await isGone(shop, pruned);
    expect(await survives()).toBe(true);
  });

  story('a revert of a halted release prunes only what that created', async (shop, expect) => {
    const policies = await Policies.on(shop);
    shop.failureStrategy = undefined;
    const [theirs, made] = [shop.configMap('theirs'), shop.configMap('made')];
    await shop.onBoth((cluster) => cluster.create(theirs));
    const stable = { base: [policies.template('base', [shop.configMap('base')])] };
    await policies.release(stable);
    const survives = await policies.watch(theirs);
    const added = policies.pruning('added', [theirs, made, policies.impossible()], 'DeleteAll');
    expect((await shop.ended(await policies.merge({ ...stable, added: [added] }))).phase).toBe('halted');
    expect(await shop.rig.canary.get(made)).toBeDefined();
    await policies.release(stable);
    await isGone(shop, made);
    expect(await survives()).toBe(true);
  });

  story(
    'a cluster that missed the release which turned pruning off keeps the objects when the template goes',
    async (shop, expect) => {
      const policies = await Policies.on(shop);
      const made = shop.configMap('made');
      const base = [policies.template('base', [shop.configMap('base')])];
      const old = policies.pruning('old', [made]);
      await policies.release({ base, old: [old] });
      const survives = await policies.watch(made);
      await shop.rig.setOffline('production', true);
      await policies.merge({ base, old: [policies.pruning('old', [made], 'None')] });
      const onCanary = () => shop.rig.canary.get(policies.onCluster(old));
      await shop.rig.until('the canary has it', async () => (await onCanary()).spec.pruneObjectBehavior === 'None');
      const commit = await policies.merge({ base });
      await shop.rig.until('the canary has dropped it', async () => !(await onCanary()));
      await shop.rig.setOffline('production', false);
      await shop.succeeds(commit);
      await isGone(shop, policies.onCluster(old));
      expect(await survives()).toBe(true);
    },
    { alone: true },
  );
}
