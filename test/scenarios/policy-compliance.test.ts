import { describe, expect, it } from 'vitest';
import { renderOverview, renderRollout } from '../../src/report/terminal.ts';
import { policySection } from '../../src/web/page/policies.ts';
import { Policies } from '../agent/policies.ts';
import { sandboxRig } from '../agent/sandbox-rig.ts';
import { reasonsOf, Shop } from '../agent/shop.ts';
import { progressive } from '../support/config-files.ts';

async function start() {
  const rig = sandboxRig();
  const shop = new Shop(rig);
  return { rig, shop, policies: await Policies.on(shop), settings: shop.configMap('settings') };
}

const dependsOn = (name: string) => ({ dependencies: [{ kind: 'Policy', name, compliance: 'Compliant' }] });

describe('a NonCompliant template', () => {
  it.each([
    ['45s', 70, 'completed'],
    ['45s', 85, 'halted'],
    ['watch', 40, 'halted'],
    ['never', 40, 'halted'],
  ])('with the interval %s that complies after %i s leaves the run %s', async (noncompliant, seconds, phase) => {
    const { rig, shop, policies } = await start();
    const slow = policies.template('slow', [policies.impossible()], { evaluationInterval: { noncompliant } });
    const commit = await policies.merge({ slow: [slow] });
    await rig.wait(seconds * 1_000);
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'no-such-namespace' } };
    await shop.onBoth((cluster) => cluster.create(namespace));
    expect((await shop.ended(commit)).phase).toBe(phase);
  });

  it('withholds a policy that depends on it, also under successWhen: Evaluated', async () => {
    const { rig, shop, policies, settings } = await start();
    const lockdown = {
      templates: [policies.template('lockdown', [shop.configMap('lockdown')])],
      ...dependsOn('audit'),
    };
    const set = { audit: [policies.audit('audit', [settings])], lockdown };
    const run = await shop.ended(await policies.merge(set, { successWhen: 'Evaluated' }));
    expect([run.phase, await rig.canary.get(shop.configMap('lockdown'))]).toEqual(['halted', undefined]);
    expect(reasonsOf(run)).toContain('Another policy depends on it');
  });

  it('does not withhold the next policy of an ordered audit', async () => {
    const { policies, settings } = await start();
    const set = { first: [policies.audit('first', [settings])], second: [policies.audit('second', [settings])] };
    await policies.release(set, { successWhen: 'Evaluated', orderPolicies: true });
    expect(Object.keys(await policies.standing())).toEqual(['first', 'second']);
  });

  it('in another set keeps a rollback from giving a cluster the stable revision that it never had', async () => {
    const { rig, shop, policies, settings } = await start();
    shop.deadline = '1m';
    const lockdown = shop.configMap('lockdown');
    const rolloutStrategy = progressive(
      { maxConcurrency: 1, maxFailures: 1, progressDeadline: '1m' },
      { failureStrategy: 'AbortAll' },
    );
    const base = [policies.template('base', [shop.configMap('base')])];
    await rig.canary.create(settings);
    await rig.merge(policies.files({ audit: [policies.audit('audit', [settings])] }, { rolloutStrategy }, 'audits'));
    await policies.release({ base }, { rolloutStrategy });
    const stable = {
      base,
      lockdown: { templates: [policies.template('lockdown', [lockdown])], ...dependsOn('audit') },
    };
    expect((await shop.ended(await policies.merge(stable, { rolloutStrategy }))).message).toContain(
      'Failed on production',
    );

    const commit = await policies.merge({ ...stable, base: [policies.broken('base')] }, { rolloutStrategy });
    await rig.wait(10_000);
    await rig.command('web', 'abort');
    expect(await shop.ended(commit)).toMatchObject({ kind: 'rollback', status: 'Succeeded' });
    await rig.wait(900_000);
    expect(await rig.production.get(lockdown)).toBeUndefined();
    await rig.production.create(settings);
    await rig.until('production catches up', () => rig.production.get(lockdown), 900_000);
  });
});

describe('compliance', () => {
  it('shows within ten minutes when it changes long after the run, and wakes nothing while it does not', async () => {
    const { rig, shop, policies, settings } = await start();
    await shop.onBoth((cluster) => cluster.create(settings));
    await policies.release({ audit: [policies.audit('audit', [settings])] });
    await rig.wait(3_600_000);
    const epoch = async () => JSON.stringify(rig.story.table.dump().filter(({ pk }) => pk === 'rollouts'));
    const idle = await epoch();
    await rig.wait(3_600_000);
    expect(await epoch()).toBe(idle);

    await rig.canary.delete(settings);
    await rig.wait(600_000);
    const view = await rig.story.view('apps/web');
    const cause = 'ConfigurationPolicy shop-audit: configmaps [settings] not found in namespace shop';
    expect(view.policies).toEqual([
      {
        name: 'audit',
        counts: { compliant: 1, nonCompliant: 1, unknown: 0 },
        compliant: ['production'],
        nonCompliant: [{ cluster: 'canary', cause }],
        unknown: [],
      },
    ]);
    expect(renderRollout(await rig.story.get('/api/rollouts/apps/web'), { now: 0 })).toContain(
      `NonCompliant on canary: ${cause}\n  Compliant on production`,
    );
    expect(renderOverview(await rig.story.get('/api/rollouts'))).toContain('1 NonCompliant');
    expect((await rig.story.get('/api/clusters/canary')).rollouts).toMatchObject([
      { states: ['failing', 'nonCompliant'], violations: [{ policy: 'audit', cause }] },
    ]);
  });

  it('is on the status page, where a cause stays text', async () => {
    const { rig, shop, policies } = await start();
    await policies.release({ audit: [policies.audit('audit', [shop.configMap('<b>')])] }, { successWhen: 'Evaluated' });
    const section = String(await policySection(await rig.story.view('apps/web')));
    expect(section).toMatch(/2 NonCompliant.*canary, production.*configmaps \[&lt;b&gt;\] not found/s);
  });

  it('is unknown on a cluster whose agent has not answered', async () => {
    const { rig, policies, settings } = await start();
    rig.story.behave('canary', 'silent');
    await policies.merge({ fix: [policies.template('fix', [settings])] });
    await rig.wait(20_000);
    expect((await rig.view('web'))?.policies).toMatchObject([{ name: 'fix', compliant: [], unknown: ['canary'] }]);
  });

  it('is unknown on a cluster that is offline, and is gone after a withdrawal', async () => {
    const { rig, shop, policies, settings } = await start();
    await policies.release({ fix: [policies.template('fix', [settings])] });
    await rig.setOffline('production', true);
    await rig.wait(600_000);
    expect((await rig.view('web'))?.policies).toMatchObject([{ compliant: ['canary'], unknown: ['production'] }]);
    await rig.setOffline('production', false);
    await rig.merge({ 'rollouts/web.yaml': null });
    await shop.approve('withdrawal');
    expect((await rig.view('web'))?.policies).toBeUndefined();
  });
});
