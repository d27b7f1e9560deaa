import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { Policies } from '../agent/policies.ts';
import { Shop } from '../agent/shop.ts';
import { rollwave } from '../support/process.ts';
import { namespace } from './objects.ts';
import { startRig } from './rig.ts';

const CLUSTERS = ['canary', 'production'] as const;

// OCM's policy framework does not run here, so the test writes and deletes its copies of the template.
test('a live Policy that is taken over as the guide says loses nothing, and one that is only deleted does', async (context) => {
  const { expect } = context;
  const rig = await startRig(context, { tuning: { driftScanMs: 5_000 } });
  const policies = await Policies.on(new Shop(rig));
  const [tenants, other] = [namespace(`${rig.name}-tenants`), policies.shop.configMap('other')];
  const [careful, careless] = [policies.pruning('tenants', [tenants]), policies.pruning('other', [other])];
  const liveOn = (cluster: string, template) => ({
    ...template,
    metadata: { ...template.metadata, namespace: cluster },
  });
  for (const cluster of CLUSTERS) {
    for (const object of [namespace(cluster), liveOn(cluster, careful), liveOn(cluster, careless)])
      await rig[cluster].create(object);
    await rig.until(
      'the live policies make their objects',
      async () => (await rig[cluster].get(tenants)) && rig[cluster].get(other),
    );
  }
  const [tenantsSurvive, otherSurvives] = [await policies.watch(tenants), await policies.watch(other)];

  const guide = readFileSync(join(import.meta.dirname, '../../docs/guides/policy-takeover.md'), 'utf8');
  const check = String(/```yaml\n([^`]*)```/.exec(guide)?.[1])
    .replaceAll('governance', rig.hubNamespace)
    .replace('name: fleet', 'name: stores')
    .replace('tenant-namespace', careful.metadata.name);
  const inform = (cluster: (typeof CLUSTERS)[number]) =>
    rig[cluster].patch(liveOn(cluster, careful), { spec: { remediationAction: 'inform' } });
  await inform('canary');
  const files = { ...policies.files({ tenants: [careful, careless] }), 'rollouts/takeover-check.yaml': check };
  await policies.shop.succeeds(rig.merge(files));
  const standing = async () => (await policies.standing('takeover-check'))['takeover-check']?.join() ?? '';
  await rig.until('the check names the cluster that is behind', async () =>
    /^canary,production: .*not as specified/.test(await standing()),
  );
  await inform('production');
  await rig.until('the check is Compliant everywhere', async () => (await standing()) === 'canary,production');

  for (const cluster of CLUSTERS) {
    for (const copy of [careful, careless].map((template) => liveOn(cluster, template))) {
      await rig[cluster].delete(copy);
      await rig.until("OCM's copy is gone", async () => !(await rig[cluster].get(copy)));
    }
  }
  expect([await tenantsSurvive(), await otherSurvives()]).toEqual([true, false]);
});

const folder = process.env.OCM_POLICY_FOLDER ?? '';
if (!folder) console.warn('OCM_POLICY_FOLDER is not set, so no published policies are rolled out.');

test.runIf(folder)('published policies, with only a set and a binding added, roll out as an audit', async (context) => {
  const { expect } = context;
  const rig = await startRig(context, { defaultNamespace: true });
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => /\.(yaml|md)$/.test(name));
  const files = Object.fromEntries(names.map((name) => [`rollouts/${name}`, readFileSync(join(folder, name), 'utf8')]));
  const published = Object.entries(files)
    .flatMap(([name, text]) => (name.endsWith('.yaml') ? parseAllDocuments(text).map((it) => it.toJS()) : []))
    .filter((document) => document?.kind === 'Policy' && !/"kind":"CertificatePolicy"/.test(JSON.stringify(document)))
    .map(({ metadata }) => metadata.name);
  const shop = new Shop(rig);
  const policies = await Policies.on(shop);
  const set = policies.files({}, { policies: published, successWhen: 'Evaluated', grantAgent: true });
  await shop.succeeds(rig.merge({ ...files, ...set }));

  const status = (...more: string[]) =>
    rollwave(['status', `${rig.hubNamespace}/web`, '--url', rig.sandbox.url, ...more]);
  const found = JSON.parse((await status('--json')).stdout).policies;
  expect(found.map(({ name }) => name)).toEqual(published.toSorted());
  for (const { counts } of found) expect(counts.compliant + counts.nonCompliant).toBe(2);
  const causes = found.flatMap(({ nonCompliant }) => nonCompliant.map(({ cause }) => cause));
  expect(causes).not.toEqual([]);
  const { stdout } = await status();
  for (const cause of causes) expect(stdout).toContain(cause);
  console.info(stdout);
});
