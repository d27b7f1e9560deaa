// A public add-on's published manifests. They are not in this repo: OCM_ADDON_FROM and OCM_ADDON_TO name two releases.
import { readFileSync } from 'node:fs';
import { describe } from 'vitest';
import { parseAllDocuments } from 'yaml';
import type { Cluster, Loose } from '../agent/rig.ts';
import { base64 } from '../agent/shop.ts';
import { certificate } from '../plugins/certificates.ts';
import { FILES } from '../support/story.ts';
import { storiesOn } from './story.ts';

const paths = [process.env.OCM_ADDON_FROM, process.env.OCM_ADDON_TO];
if (!paths.every(Boolean)) console.warn('OCM_ADDON_FROM and OCM_ADDON_TO are not set, so no add-on is tested.');

const read = (path = ''): Loose[] =>
  parseAllDocuments(readFileSync(path, 'utf8')).flatMap((document) => document.toJS() ?? []);
const nameOf = ({ kind, metadata }: Loose) => `${kind}/${metadata.name}`;

/** A release that changes every object, adds one, and has an image that cannot be pulled. */
function broken(manifests: Loose[]): Loose[] {
  const changed = structuredClone(manifests);
  for (const { kind, metadata, spec } of changed) {
    metadata.labels = { ...metadata.labels, broken: 'yes' };
    if (kind !== 'Deployment') continue;
    spec.progressDeadlineSeconds = 3;
    const [container] = spec.template.spec.containers;
    Object.assign(container, { image: 'add-on:bad', env: [...(container.env ?? []), { name: 'BROKEN', value: '1' }] });
  }
  const { namespace } = changed.find(({ kind }) => kind === 'Deployment').metadata;
  return [...changed, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'broken', namespace } }];
}

/** Plays the add-on's controller, which makes a certificate and puts its CA wherever the API server needs one. */
async function inject(cluster: Cluster, manifests: Loose[], caBundle: string) {
  for (const manifest of manifests) {
    const { webhooks } = await cluster.get(manifest);
    const patches = [
      manifest.kind === 'Secret' && !manifest.data && { data: { 'ca.crt': caBundle } },
      manifest.spec?.conversion?.webhook && { spec: { conversion: { webhook: { clientConfig: { caBundle } } } } },
      webhooks && {
        webhooks: webhooks.map((hook: Loose) => ({ ...hook, clientConfig: { ...hook.clientConfig, caBundle } })),
      },
    ];
    for (const patch of patches.filter(Boolean)) await cluster.patch(manifest, patch, 'cert-rotator');
  }
}

/** Without what each cluster counts or assigns for itself. */
function comparable(object: Loose) {
  if (!object) return undefined;
  const { metadata, status, ...content } = object;
  const {
    'deployment.kubernetes.io/revision': _,
    'deprecated.daemonset.template.generation': __,
    ...annotations
  } = metadata.annotations ?? {};
  const assigned = object.kind === 'Service' && { spec: { ...content.spec, clusterIP: '', clusterIPs: [] } };
  return { labels: metadata.labels, annotations, owners: metadata.ownerReferences?.length, ...content, ...assigned };
}

describe.runIf(paths.every(Boolean))('a public add-on', () => {
  storiesOn()(
    'is installed, upgraded, broken and rolled back, and is then as a fresh install',
    async (shop, expect) => {
      const [from, to] = paths.map(read);
      const { canary, production } = shop.rig;
      const caBundle = base64((await certificate()).cert);
      const everywhere = shop.placement();
      const predicates = [{ requiredClusterSelector: { labelSelector: { matchLabels: { group: 'canary' } } } }];
      shop.placement = () => ({ ...everywhere, spec: { ...everywhere.spec, predicates } });
      const spec = { grantAgent: true };

      await shop.release(from, spec);
      await inject(canary, from, caBundle);
      await shop.release(to, spec);
      expect(await shop.rollsBack(broken(to), spec)).toMatch(/ProgressDeadlineExceeded/);

      // A newcomer gets the stable revision, on a cluster that has never had the add-on.
      await shop.rig.merge({ [FILES.placement]: everywhere });
      await shop.rig.until('production has it', async () =>
        (await Promise.all(to.map((it) => production.get(it)))).every(Boolean),
      );
      await inject(production, to, caBundle);
      // What an earlier release had and is orphaned stays, by design.
      const all = [
        ...from.filter(({ kind }) => !['Namespace', 'CustomResourceDefinition'].includes(kind)),
        ...broken(to),
      ];
      const state = async (cluster: Cluster) =>
        Object.fromEntries(await Promise.all(all.map(async (it) => [nameOf(it), comparable(await cluster.get(it))])));
      expect(await state(canary)).toEqual(await state(production));
      await shop.rig.resync();
      expect(await state(canary)).toEqual(await state(production));
      expect(JSON.stringify(await state(canary))).toContain(caBundle);
    },
  );
});
