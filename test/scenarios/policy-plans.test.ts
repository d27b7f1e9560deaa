import { describe, expect, it } from 'vitest';
import { Policies, type PolicySpecs } from '../agent/policies.ts';
import { sandboxRig } from '../agent/sandbox-rig.ts';
import { Shop } from '../agent/shop.ts';
import { asFiles } from '../support/config-files.ts';

async function reviewing(stable: (policies: Policies) => PolicySpecs) {
  const rig = sandboxRig();
  const policies = await Policies.on(new Shop(rig));
  await policies.release(stable(policies));
  const planFor = async (files: object) => {
    const { number, head } = rig.story.github.openPullRequest({ files: asFiles({ ...files }), author: 'developer' });
    await rig.story.webhook('pull_request', { action: 'opened', number, pull_request: { base: { ref: 'main' } } });
    await rig.wait(10_000);
    const { summary, text } = rig.story.check('plan', { commit: head });
    return `${summary}\n${text}`.replaceAll('\\', '');
  };
  return { policies, shop: policies.shop, planFor };
}

describe('the plan of a change to policies', () => {
  const stable = (policies: Policies) => {
    const [made, moved, kept] = ['made', 'moved', 'kept'].map((name) => policies.shop.configMap(name));
    return {
      base: [policies.template('base', [kept])],
      one: [policies.pruning('one', [made, moved]), policies.pruning('two', [policies.shop.namespace()], 'DeleteAll')],
    };
  };

  it('lists what is pruned and what is left, and not what another template still wants', async () => {
    const { policies, shop, planFor } = await reviewing(stable);
    const plan = await planFor(policies.files({ base: [policies.template('base', [shop.configMap('moved')])] }));
    expect(plan).toContain('ConfigMap shop/made, pruned by ConfigurationPolicy shop-one if it made it');
    expect(plan).toContain('Namespace shop, pruned by ConfigurationPolicy shop-two even if it was there before');
    expect(plan).toContain('ConfigMap shop/kept, which ConfigurationPolicy shop-base enforced');
    expect(plan).not.toContain('ConfigMap shop/moved,');
  });

  it('lists nothing as pruned for a rename, or for a move to another set', async () => {
    const { policies, planFor } = await reviewing(stable);
    const { base, one } = stable(policies);
    const renamed = one.map((template) => ({ ...template, metadata: { name: `${template.metadata.name}-new` } }));
    for (const files of [
      policies.files({ base, one: renamed }),
      { ...policies.files({ base }), ...policies.files({ other: renamed }, {}, 'other') },
    ]) {
      const plan = await planFor(files);
      expect(plan).toContain('ConfigurationPolicy open-cluster-management-policies/shop-one');
      expect(plan).not.toMatch(/pruned by|enforced`|NotUndone/);
    }
  });

  it('lists what a template prunes on the clusters where an override enforces it', async () => {
    const { policies, shop, planFor } = await reviewing(stable);
    const patch = {
      target: { kind: 'ConfigurationPolicy', name: 'shop-one' },
      patch: { spec: { remediationAction: 'enforce' } },
    };
    const overrides = [{ clusterSelector: { matchLabels: { group: 'production' } }, patches: [patch] }];
    const spec = { successWhen: 'Evaluated', overrides };
    const having = (...names: string[]) => ({
      one: [
        policies.template(
          'one',
          names.map((name) => shop.configMap(name)),
          { remediationAction: 'inform', pruneObjectBehavior: 'DeleteAll' },
        ),
      ],
    });
    await policies.release(having('a', 'b'), spec);
    expect(await planFor(policies.files(having('a'), spec))).toContain('ConfigMap shop/b, pruned by');
  });

  it('warns of what a rollback would leave, and not of what it restores or prunes', async () => {
    const { policies, shop, planFor } = await reviewing(stable);
    const { one } = stable(policies);
    const [changed, added] = [shop.configMap('kept', { colour: 'red' }), shop.configMap('added')];
    const left = [changed, added, shop.namespace({ locked: 'yes' })];
    const warning = /NotUndone.*/.exec(await planFor(policies.files({ one, base: [policies.template('base', left)] })));
    expect(warning?.[0]).toContain('leave to you: ConfigMap shop/added, the label locked of Namespace shop.');
    const undone = policies.files({ one, base: [policies.pruning('base', [changed, added])] });
    expect(await planFor(undone)).not.toContain('NotUndone');
  });
});
