import { Policies } from '../agent/policies.ts';
import { reasonsOf } from '../agent/shop.ts';
import { policyStories } from '../agent/stories/all.ts';
import { namespace } from './objects.ts';
import { storiesOn } from './story.ts';

// The controller evaluates a busy template again only after 5 s, and the usual sweep comes only every 30 s.
const story = storiesOn({ graceMs: 12_000, tuning: { driftScanMs: 5_000 } });

policyStories(story);

story('a template that is evaluated seldom has until its next evaluation', async (shop, expect) => {
  const policies = await Policies.on(shop);
  const late = namespace(`${shop.name}-late`);
  const quota = { ...shop.configMap('quota'), metadata: { name: 'quota', namespace: late.metadata.name } };
  const evaluationInterval = { compliant: '10m', noncompliant: '30s' };
  const commit = await policies.merge({ slow: [policies.template('slow', [quota], { evaluationInterval })] });
  await shop.rig.until('it waits', async () => /only every 30s/.test(reasonsOf((await shop.rig.view('web'))?.run)));
  await shop.onBoth((cluster) => cluster.create(late));
  await shop.succeeds(commit);
  expect(await shop.rig.canary.get(quota)).toBeDefined();
});

story("an OperatorPolicy's reason quotes the controller", async (shop, expect) => {
  const policies = await Policies.on(shop);
  const subscription = { name: 'demo', namespace: shop.name, channel: 'stable', chanel: 'x' };
  await policies.merge({
    operator: [
      {
        apiVersion: 'policy.open-cluster-management.io/v1beta1',
        kind: 'OperatorPolicy',
        metadata: { name: shop.name },
        spec: { remediationAction: 'enforce', complianceType: 'musthave', upgradeApproval: 'None', subscription },
      },
    ],
  });
  await shop.rig.until('it says why', async () =>
    /unknown field "chanel"/.test(reasonsOf((await shop.rig.view('web'))?.run)),
  );
  expect((await policies.standing()).operator).toEqual([expect.stringMatching(/^canary: OperatorPolicy .*"chanel"/)]);
});

const rawTemplate = (policies: Policies, name: string, prefix: string) =>
  policies.template(name, [], {
    pruneObjectBehavior: 'DeleteIfCreated',
    'object-templates': undefined,
    'object-templates-raw': `
{{- range $n := list "a" "b" }}
- complianceType: musthave
  objectDefinition:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: ${prefix}-{{ $n }}
      namespace: ${policies.shop.name}
{{- end }}`,
  });

story('a raw template prunes nothing when it is renamed, and what it made when it is removed', async (shop, expect) => {
  const policies = await Policies.on(shop);
  await policies.release({ one: [rawTemplate(policies, 'first', 'kept'), rawTemplate(policies, 'other', 'dropped')] });
  const survive = await policies.watch(shop.configMap('kept-a'), shop.configMap('kept-b'));
  expect(await shop.rig.canary.get(shop.configMap('dropped-a'))).toBeDefined();
  await policies.release({ one: [rawTemplate(policies, 'renamed', 'kept')] });
  await shop.rig.until(
    'the others are pruned',
    async () => !(await shop.rig.production.get(shop.configMap('dropped-a'))),
  );
  expect(await survive()).toBe(true);
});

for (const pruneObjectBehavior of ['None', 'DeleteAll']) {
  story(
    `a rollback of a wider namespaceSelector with ${pruneObjectBehavior} accounts for each namespace`,
    async (shop, expect) => {
      const policies = await Policies.on(shop);
      const inside = (suffix: string) => ({
        ...shop.configMap('marker'),
        metadata: { name: 'marker', namespace: shop.name + suffix },
      });
      for (const object of [namespace(`${shop.name}-new`), namespace(`${shop.name}-old`), inside('-old')])
        await shop.onBoth((cluster) => cluster.create(object));
      const selecting = (pattern: string) =>
        policies.template('marker', [{ ...inside(''), metadata: { name: 'marker' } }], {
          namespaceSelector: { include: [pattern] },
          pruneObjectBehavior,
        });
      await policies.release({ one: [selecting(shop.name)] });
      const survive = await policies.watch(inside(''), inside('-old'));
      const { message } = await policies.rollsBack({ one: [selecting(`${shop.name}*`), policies.broken()] });
      const left = pruneObjectBehavior === 'None';
      expect(message.match(/kubectl delete .*-new/g) ?? []).toHaveLength(left ? 1 : 0);
      expect([await survive(), !!(await shop.rig.canary.get(inside('-new')))]).toEqual([true, left]);
    },
  );
}
