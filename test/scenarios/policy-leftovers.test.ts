import { describe, expect, it } from 'vitest';
import { Policies } from '../agent/policies.ts';
import { sandboxRig } from '../agent/sandbox-rig.ts';
import { reasonsOf, Shop } from '../agent/shop.ts';
import { progressive } from '../support/config-files.ts';

async function start() {
  const rig = sandboxRig();
  const shop = new Shop(rig);
  const policies = await Policies.on(shop);
  const [settings, made] = [shop.configMap('settings'), shop.configMap('made')];
  return { rig, shop, policies, settings, made, base: [policies.template('base', [settings])] };
}

describe('an object that leaves its template as pruning is turned off stays', () => {
  it('on a cluster that has a halted release', async () => {
    const { shop, policies, settings, made } = await start();
    shop.failureStrategy = undefined;
    const one = [policies.pruning('one', [settings, made])];
    await policies.release({ one });
    const survives = await policies.watch(made);
    await shop.ended(await policies.merge({ one, bad: [policies.broken()] }));
    await policies.release({ one: [policies.pruning('one', [settings], 'None')] });
    expect(await survives()).toBe(true);
  });

  it('on a cluster that gets only the next release, which turns pruning on again', async () => {
    const { rig, policies, settings, made } = await start();
    const spec = { rolloutStrategy: progressive({ maxConcurrency: 1, minSuccessTime: '1m' }) };
    await policies.release({ one: [policies.pruning('one', [settings, made])] }, spec);
    const survives = await policies.watch(made);
    await policies.merge({ one: [policies.pruning('one', [settings], 'None')] }, spec);
    await rig.wait(20_000);
    await policies.release({ one: [policies.pruning('one', [settings])] }, spec);
    expect(await survives()).toBe(true);
  });
});

describe('what a failed policy has made is named', () => {
  it.each(['rollback', 'rollout'])('by the %s that follows the release which replaced it', async (kind) => {
    const { rig, shop, policies, made, base } = await start();
    await policies.release({ base });
    await policies.merge({ base, lock: [policies.template('lock', [made, policies.impossible()])] });
    await rig.wait(12_000);
    const next = kind === 'rollback' ? policies.broken('lock') : policies.template('lock', [shop.configMap('fixed')]);
    const run = await shop.ended(await policies.merge({ base, lock: [next] }));
    expect(run).toMatchObject({ kind, status: 'Failed', message: expect.stringContaining('delete configmap made') });
  });

  it('but not what stable made, and the next release only stops enforcing', async () => {
    const { rig, policies, settings, made } = await start();
    const one = [policies.template('one', [settings, made])];
    await policies.release({ one });
    await policies.merge({ one, bad: [policies.broken()] });
    await rig.wait(12_000);
    expect((await policies.release({ one: [policies.template('one', [settings])] })).status).toBe('Succeeded');
  });

  it.each([
    ['that the report has no room for', 90, /NetworkPolicy \*\/deny-all/],
    ['in each namespace', 3, /kubectl delete networkpolicy\S* deny-all -n tenant-102/],
  ])('among objects %s', async (_, count, named) => {
    const { shop, policies, settings } = await start();
    for (let at = 100; at < 100 + count; at++)
      await shop.onBoth((cluster) =>
        cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: `tenant-${at}` } }),
      );
    const denyAll = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', spec: { policyTypes: ['Ingress'] } };
    const [old, added] = [
      { ...settings, metadata: { name: 'tenant-settings' } },
      { ...denyAll, metadata: { name: 'deny-all' } },
    ];
    const selecting = (...objects) => [
      policies.template('one', objects, { namespaceSelector: { include: ['tenant-*'] } }),
    ];
    await policies.release({ one: selecting(old) });
    const { status, message } = await policies.rollsBack({ one: selecting(old, added), bad: [policies.broken()] });
    expect([status, message]).toEqual(['Failed', expect.stringMatching(named)]);
    expect(message).not.toContain('tenant-settings');
  });

  it('only once if the agent may not read its kind, and so could never see it go', async () => {
    const { policies, base } = await start();
    await policies.release({ base });
    const storage = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'fast' } };
    const run = await policies.rollsBack({
      base,
      new: [policies.template('new', [storage])],
      bad: [policies.broken()],
    });
    expect(run.message).toContain('kubectl delete storageclass.storage.k8s.io fast');
    await policies.release({ base });
  });

  it('until another set enforces it', async () => {
    const { rig, policies, made, base } = await start();
    await policies.release({ base });
    const run = await policies.rollsBack({ base, new: [policies.template('new', [made])], bad: [policies.broken()] });
    expect(run.status).toBe('Failed');
    await policies.shop.succeeds(
      rig.merge({
        ...policies.files({ base }),
        ...policies.files({ theirs: [policies.template('theirs', [made])] }, {}, 'other'),
      }),
    );
  });
});

it('a field that may have been there before the failed release fails no later revision', async () => {
  const { shop, policies, base } = await start();
  await shop.onBoth((cluster) => cluster.create(shop.configMap('db', { host: 'db.prod', level: 'info' })));
  await policies.release({ base });
  const db = [policies.template('db', [shop.configMap('db', { host: 'db.prod', level: 'debug' })])];
  expect((await policies.rollsBack({ base, db, bad: [policies.broken()] })).message).toContain(
    'If it was not there before',
  );
  await policies.release({ base: [policies.template('base', [shop.configMap('settings', { v: '2' })])] });
});

it('a rollback fails where the release has delivered a policy by dropping its dependency, until that work is deleted', async () => {
  const { rig, shop, policies, settings, made } = await start();
  await rig.canary.create(settings);
  const lockdown = [policies.pruning('lockdown', [made])];
  const dependencies = [{ kind: 'Policy', name: 'eligible', compliance: 'Compliant' }];
  const stable = {
    eligible: [policies.audit('eligible', [settings])],
    lockdown: { templates: lockdown, dependencies },
  };
  const spec = { rolloutStrategy: progressive({ maxConcurrency: 2, maxFailures: 1 }, { failureStrategy: 'AbortAll' }) };
  await shop.ended(await policies.merge(stable, spec));
  const run = await policies.rollsBack({ ...stable, lockdown, bad: [policies.broken()] }, spec);
  expect([run.status, run.counts.failed]).toEqual(['Failed', 1]);
  expect(reasonsOf(run)).toContain('Step lockdown: The failed release gave the cluster this policy');

  rig.story.hub.delete('ManifestWork', 'production', 'apps.web.lockdown');
  await rig.until('the rollback succeeds', async () => (await rig.view('web'))?.run?.status === 'Succeeded', 900_000);
  expect(await rig.production.get(made)).toBeUndefined();
});
