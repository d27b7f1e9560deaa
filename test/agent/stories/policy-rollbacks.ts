import { progressive } from '../../support/config-files.ts';
import { Policies } from '../policies.ts';
import { type Define, reasonsOf } from '../shop.ts';

const POD_SECURITY = 'pod-security.kubernetes.io/enforce';

export function policyRollbackStories(story: Define) {
  story('a rollback names what a policy leaves enforced, until someone removes it', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const denyAll = shop.object('networking.k8s.io/v1', 'NetworkPolicy', 'deny-all', {
      spec: { podSelector: {}, policyTypes: ['Ingress'] },
    });
    const stable = { tenants: [policies.template('tenants', [shop.namespace({ team: 'a' })])] };
    await policies.release(stable);
    const locked = [shop.namespace({ team: 'b', [POD_SECURITY]: 'restricted' }), denyAll, policies.impossible()];
    const run = await policies.rollsBack({ tenants: [policies.template('tenants', locked)] });
    const label = `kubectl label namespace ${shop.name} ${POD_SECURITY}-`;
    const object = `kubectl delete networkpolicy.networking.k8s.io deny-all -n ${shop.name}`;
    expect(run.status).toBe('Failed');
    expect(run.message.match(/kubectl [^;]*[^; ]/g)?.sort()).toEqual([object, label]);
    expect((await shop.rig.canary.get(shop.namespace())).metadata.labels.team).toBe('a');

    await shop.rig.canary.delete(denyAll);
    const reverted = await shop.ended(await policies.merge(stable));
    expect([reverted.status, reverted.message.match(/kubectl .*/g)]).toEqual(['Failed', [label]]);
    await shop.rig.canary.patch(shop.namespace(), { metadata: { labels: { [POD_SECURITY]: null } } });
    await shop.rig.command('web', 'retry');
    await shop.rig.until('the run succeeds', async () => (await shop.rig.view('web'))?.run?.status === 'Succeeded');
  });

  story('a rollback names what a policy that it removes has made or deleted', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const [made, banned, theirs] = ['made', 'banned', 'theirs'].map((name) => shop.configMap(name));
    for (const object of [banned, theirs]) await shop.onBoth((cluster) => cluster.create(object));
    const base = [policies.template('base', [shop.configMap('base')])];
    await policies.release({ base });
    const entries = [made, theirs, { complianceType: 'mustnothave', objectDefinition: banned }, policies.impossible()];
    const { status, message } = await policies.rollsBack({ base, new: [policies.template('new', entries)] });
    expect(status).toBe('Failed');
    expect(message).toContain(`kubectl delete configmap made -n ${shop.name}`);
    expect(message).toContain(`ConfigMap ${shop.name}/banned is missing`);
    expect(message).not.toMatch(/theirs|no-such-namespace/);
    expect(await shop.rig.works('canary')).toHaveLength(1);
  });

  story('a rollback does not give a cluster the policy that a dependency withholds', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const [eligible, lockdown] = [shop.configMap('eligible'), shop.configMap('lockdown')];
    await shop.rig.canary.create(eligible);
    const versions = await shop.rig.production.record(lockdown);
    const dependencies = [{ kind: 'Policy', name: 'is-eligible', compliance: 'Compliant' }];
    const stable = {
      'is-eligible': [policies.audit('is-eligible', [eligible])],
      lockdown: { templates: [policies.template('lockdown', [lockdown])], dependencies },
      other: [policies.template('other', [shop.configMap('other')])],
    };
    const block = { maxConcurrency: 2, maxFailures: 1, progressDeadline: shop.deadline };
    const spec = { rolloutStrategy: progressive(block, { failureStrategy: 'AbortAll' }) };
    expect((await shop.ended(await policies.merge(stable, spec))).message).toContain('Failed on production');
    const run = await policies.rollsBack({ ...stable, other: [policies.broken('other')] }, spec);
    expect([run.status, run.counts.succeeded]).toEqual(['Succeeded', 2]);
    await shop.rig.resync();
    expect([versions, !!(await shop.rig.canary.get(lockdown))]).toEqual([[], true]);

    await shop.rig.production.create(eligible);
    await shop.rig.until('production gets it once it is eligible', () => shop.rig.production.get(lockdown));
    expect((await shop.rig.view('web'))?.events.filter(({ type }) => type === 'drift')).toEqual([]);
  });

  story('a finding does not fail the rollback of a release that it stopped', async (shop, expect) => {
    const policies = await Policies.on(shop);
    const settings = shop.configMap('settings');
    await shop.onBoth((cluster) => cluster.create(settings));
    const set = (k: string) => ({
      audit: [policies.audit('audit', [settings])],
      fix: [policies.template('fix', [shop.configMap('fix', { k })])],
    });
    await policies.release(set('1'));
    await shop.rig.canary.delete(settings);
    await shop.rig.until('the finding shows', async () =>
      /canary: .*not found/.test((await policies.standing()).audit.join()),
    );
    const run = await policies.rollsBack(set('2'));
    expect([run.status, (await shop.rig.canary.get(shop.configMap('fix'))).data]).toEqual(['Succeeded', { k: '1' }]);
    expect(reasonsOf(run)).toMatch(/NonCompliant.*\[settings\] not found/);

    await policies.release(set('3'), { successWhen: 'Evaluated' });
    await shop.holds(async (get) => expect((await get(shop.configMap('fix'))).data).toEqual({ k: '3' }));
  });
}
