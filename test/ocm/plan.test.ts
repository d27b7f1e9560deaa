// What the plan says before a merge, and what the clusters then do.
import type { Loose } from '../agent/rig.ts';
import type { Shop } from '../agent/shop.ts';
import type { OcmRig } from './rig.ts';
import { readList } from './rollwave.ts';
import { storiesOn } from './story.ts';

const story = storiesOn();
const plan = (shop: Shop, manifests: Loose[], spec?: object) => (shop.rig as OcmRig).plan(shop.files(manifests, spec));

story('the plan flags the edit that the canary then refuses, and no other', async (shop, expect) => {
  await shop.release([shop.web('v1')]);
  const ordinary = await plan(shop, [shop.web('v2')]);
  expect(ordinary).toEqual({ code: 0, text: expect.stringContaining('shop/web:v2') });
  expect(ordinary.text).not.toContain('ImmutableField');

  const edited = { ...shop.web('v1'), spec: shop.web('v1', { name: 'other' }).spec };
  expect((await plan(shop, [edited])).text).toMatch(/ImmutableField: Deployment .*web changes spec\.selector/);
  expect(await shop.rollsBack([edited])).toMatch(/spec\.selector.*immutable/s);
  await shop.holds(async (get) => expect((await get(edited)).spec.selector).toEqual(shop.web('v1').spec.selector));
});

story('the plan names a kind that the agent may not manage, until grantAgent is set', async (shop, expect) => {
  await shop.release([shop.definition()]);
  const manifests = [shop.definition(), shop.widget()];
  expect((await plan(shop, manifests)).text).toMatch(/AgentRights: .*widget.*grantAgent: true/i);
  expect(await shop.rollsBack(manifests)).toMatch(/forbidden/);
  expect(await shop.rig.canary.get(shop.widget())).toBeUndefined();

  const granted = await plan(shop, manifests, { grantAgent: true });
  expect(granted).toEqual({ code: 0, text: expect.not.stringContaining('AgentRights') });
  await shop.release(manifests, { grantAgent: true });
  await shop.holds(async (get) => expect(await get(shop.widget())).toBeDefined());
});

/** The plan must fail with this error. Merged anyway, the release must leave the clusters as they were. */
function refused(title: string, error: RegExp, change: (shop: Shop) => { added?: Loose[]; spec?: object }) {
  story(`${title} is an error before the merge, and reaches no cluster after it`, async (shop, expect) => {
    const { added = [], spec } = change(shop);
    await shop.release([shop.configMap('settings')]);
    const manifests = [shop.configMap('settings', { colour: 'blue' }), ...added];
    expect(await plan(shop, manifests, spec)).toEqual({ code: 1, text: expect.stringMatching(error) });

    await shop.merge(manifests, spec);
    const { url } = (shop.rig as OcmRig).sandbox;
    await shop.rig.until('the problem is reported', async () => {
      const { problems } = await readList({ url });
      return problems.some(({ cause, fix }: Loose) => error.test(`${cause} ${fix}`));
    });
    await shop.holds(async (get) => expect((await get(shop.configMap('settings'))).data.colour).toBe('green'));
  });
}

refused('an orphaning rule that matches no manifest', /orphaning rule .* matches no manifest/, (shop) => {
  const orphaningRules = [{ group: '', resource: 'configmap', namespace: shop.name, name: 'settings' }];
  const deleteOption = { propagationPolicy: 'SelectivelyOrphan', selectivelyOrphans: { orphaningRules } };
  return { spec: { manifestWorkTemplate: { deleteOption } } };
});

refused('a CRD whose injected CA the agent would wipe', /widgets\..*grantAgent: true/s, (shop) => {
  const clientConfig = { service: { namespace: shop.name, name: 'hook' } };
  const definition = shop.definition({
    metadata: { annotations: { 'cert-manager.io/inject-ca-from': 'shop/serving' } },
    conversion: { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } },
  });
  return { added: [definition] };
});
