import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { type JsonObject, stringifyJson, textAt, valueAt } from '../../src/core/base/json.ts';
import { refusedFields } from '../../src/core/plan/immutable/built-in.ts';
import { AMONG, EDITS, NAMESPACE } from '../plan/edits.ts';
import { startKube } from './servers/kube.ts';

// It has a server of its own, because it leaves Nodes, classes and address ranges behind.
let kube: Awaited<ReturnType<typeof startKube>>;
const SOON = { timeout: 20_000 };

async function pathOf(manifest: JsonObject) {
  const root = manifest.apiVersion === 'v1' ? '/api/v1' : `/apis/${manifest.apiVersion}`;
  type Discovery = { resources: { name: string; kind: string; namespaced: boolean }[] };
  const { resources } = await kube.admin.call<Discovery>('GET', root);
  const served = resources.find(({ kind, name }) => kind === manifest.kind && !name.includes('/'));
  const namespace = served?.namespaced ? `/namespaces/${NAMESPACE}` : '';
  return `${root}${namespace}/${served?.name}/${textAt(manifest, 'metadata', 'name')}`;
}

async function apply(manifest: JsonObject) {
  const { status, body } = await kube.admin.transport.request({
    method: 'PATCH',
    path: `${await pathOf(manifest)}?fieldManager=work-agent&force=true`,
    headers: { 'content-type': 'application/apply-patch+yaml' },
    body: stringifyJson(manifest),
  });
  return { status, message: status < 300 ? '' : String(JSON.parse(body).message) };
}

/** Creates it, and leaves it as a cluster's controllers would. */
async function install(manifest: JsonObject) {
  expect(await apply(manifest)).toEqual({ status: 201, message: '' });
  const path = await pathOf(manifest);
  if (manifest.kind === 'CustomResourceDefinition') {
    const established = expect.objectContaining({ type: 'Established', status: 'True' });
    const conditions = async () => valueAt(await kube.admin.call<JsonObject>('GET', path), 'status', 'conditions');
    await vi.waitFor(async () => expect(await conditions()).toEqual(expect.arrayContaining([established])), SOON);
  }
  if (manifest.kind === 'PersistentVolumeClaim') {
    const capacity = valueAt(manifest, 'spec', 'resources', 'requests');
    const currentVolumeAttributesClassName = valueAt(manifest, 'spec', 'volumeAttributesClassName');
    const status = { phase: 'Bound', capacity, currentVolumeAttributesClassName };
    await kube.admin.call('PATCH', `${path}/status`, { status });
  }
}

beforeAll(async () => {
  kube = await startKube();
  await install({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
  await install({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default' } });
  for (const manifest of AMONG) await install(manifest);
});
afterAll(() => kube?.stop());

/** So that an edit which is merely invalid does not pass for one that is refused as a change. */
const AS_A_CHANGE =
  /immutable|forbidden|(may not|cannot|can ?not) (be )?(change|update)|failed rule|storedVersions|less than|'None'|in tandem|indicated by `ipFamilies/i;

it.each(EDITS)('flags an edit if and only if the server refuses it: %s', async (_, { before, after }) => {
  await install(before);
  const { status, message } = await apply(after);
  if (refusedFields(before, after, AMONG).length === 0)
    expect({ status, message }).toEqual({ status: 200, message: '' });
  else expect(message).toMatch(AS_A_CHANGE);
});
