import { Policies } from '../policies.ts';
import { type Define, reasonsOf } from '../shop.ts';

export function policyAuditStories(story: Define) {
  story('an audit halts with its finding and the setting that lets it through', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const run = await shop.ended(
      await policies.merge({ audit: [policies.audit('audit', [shop.configMap('settings')])] }),
    );
    expect(run.phase).toBe('halted');
    expect(reasonsOf(run)).toContain(`configmaps [settings] not found in namespace ${shop.name}`);
    expect(reasonsOf(run)).toContain('successWhen: Evaluated');
  });

  story(
    'an audit that passes once evaluated shows its findings, also when they change after the run',
    async (shop, expect) => {
      const policies = await Policies.on(shop);
      const settings = shop.configMap('settings');
      await shop.rig.production.create(settings);
      const set = {
        audit: [policies.audit('audit', [settings])],
        fix: [policies.template('fix', [shop.configMap('fix')])],
      };
      const run = await policies.release(set, { successWhen: 'Evaluated' });
      const cause = `ConfigurationPolicy ${shop.name}-audit: configmaps [settings] not found in namespace ${shop.name}`;
      expect(reasonsOf(run)).toBe(`NonCompliant: ${cause}`);
      expect(await policies.standing()).toEqual({
        audit: ['production', `canary: ${cause}`],
        fix: ['canary', 'production'],
      });
      expect(await shop.rig.canary.get(settings)).toBeUndefined();

      await shop.rig.canary.create(settings);
      await shop.rig.production.delete(settings);
      const swapped = ['canary', `production: ${cause}`].join();
      await shop.rig.until('the findings swap', async () => (await policies.standing()).audit.join() === swapped);
    },
  );

  story('an enforced template has to be Compliant, whatever successWhen says', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const run = await shop.ended(await policies.merge({ bad: [policies.broken()] }, { successWhen: 'Evaluated' }));
    expect([run.phase, reasonsOf(run)]).toEqual(['halted', expect.stringMatching(/NonCompliant.*no-such-namespace/)]);
    expect(reasonsOf(run)).not.toContain('successWhen');
  });

  story('a finding about a Secret names it', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const secret = shop.object('v1', 'Secret', 'key', { stringData: { password: 'hunter2' } });
    await policies.release({ audit: [policies.audit('audit', [secret])] }, { successWhen: 'Evaluated' });
    expect((await policies.standing()).audit[0]).toContain('secrets [key] not found');
    expect(JSON.stringify(await shop.rig.view('web'))).not.toContain('hunter2');
  });

  story('two teams cannot give a cluster different templates of one name', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const [ours, theirs] = [shop.configMap('ours'), shop.configMap('theirs')];
    await policies.release({ one: [policies.template('baseline', [ours])] });
    const versions = await shop.rig.canary.record(theirs);
    // Their Placement differs in Git, so only the hub shows that it selects the same clusters.
    const placement = shop.placement();
    const other = {
      ...placement,
      metadata: { ...placement.metadata, name: 'others' },
      spec: { ...placement.spec, numberOfClusters: 2 },
    };
    const set = policies.files({ two: [policies.template('baseline', [theirs])] }, {}, 'other')['rollouts/other.yaml'];
    await shop.rig.merge({
      'rollouts/others.json': other,
      'rollouts/other.yaml': String(set).replace('"stores"', '"others"'),
    });
    const run = await shop.rig.until('their run halts', async () => {
      const { run } = (await shop.rig.view('other')) ?? {};
      return run?.phase === 'halted' ? run : undefined;
    });
    expect(reasonsOf(run)).toMatch(/web gives this cluster ConfigurationPolicy .*baseline with other content/);
    await shop.rig.resync();
    expect(versions).toEqual([]);
  });
}
