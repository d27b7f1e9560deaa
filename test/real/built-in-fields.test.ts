import { afterAll, beforeAll, expect, it } from 'vitest';
import { builtInFaults } from '../../src/config/workload/built-in-fields.ts';
import { stringifyJson } from '../../src/core/base/json.ts';
import { identifyManifest } from '../../src/core/works/manifest.ts';
import { ACCEPTED, REFUSED, VALID } from '../config/built-in-samples.ts';
import { startKube } from './servers/kube.ts';

let kube: Awaited<ReturnType<typeof startKube>>;

beforeAll(async () => {
  kube = await startKube();
  await kube.admin.call('POST', '/api/v1/namespaces/default/serviceaccounts', { metadata: { name: 'default' } });
});
afterAll(() => kube?.stop());

/** Sends it as the work agent would, with a server-side apply or else a create, and stores nothing. */
async function takes(manifest, serverSideApply: boolean) {
  const { resource, namespace, name } = identifyManifest(manifest);
  const root = manifest.apiVersion === 'v1' ? '/api/v1' : `/apis/${manifest.apiVersion}`;
  const all = `${root}${namespace && `/namespaces/${namespace}`}/${resource}`;
  const { status } = await kube.admin.transport.request({
    method: serverSideApply ? 'PATCH' : 'POST',
    path: `${serverSideApply ? `${all}/${name}` : all}?fieldManager=work-agent&dryRun=All`,
    headers: { 'content-type': serverSideApply ? 'application/apply-patch+yaml' : 'application/json' },
    body: stringifyJson(manifest),
  });
  return status === 201;
}

it.each([...ACCEPTED, ...REFUSED])('the loader and the server agree on %s', async (_, manifest) => {
  for (const apply of [true, false])
    expect(await takes(manifest, apply)).toBe(builtInFaults(manifest, apply).length === 0);
});

/** Gives every copy of `value` in which one value, at any depth, is replaced by one of each type. */
function* edited(value) {
  yield* ['1', 1, 1.5, true, [], ['a'], {}, { a: 'b' }];
  if (typeof value !== 'object') return;
  for (const [key, inner] of Object.entries(value))
    for (const other of edited(inner)) yield Object.assign(structuredClone(value), { [key]: other });
}

it.each(VALID)(
  'the server refuses whatever the loader refuses in a $kind',
  async ({ apiVersion, kind, metadata, ...rest }) => {
    const manifests = Object.keys(rest).flatMap((field) =>
      [...edited(rest[field])].map((value) => ({ apiVersion, kind, metadata, ...rest, [field]: value })),
    );
    const taken = [];
    let asked = 0;
    for (const manifest of manifests) {
      for (const apply of [true, false]) {
        const [fault] = builtInFaults(manifest, apply);
        if (!fault) continue;
        asked++;
        if (await takes(manifest, apply))
          taken.push(
            `${apply ? 'apply' : 'create'}: ${fault.cause} ${JSON.stringify(fault.path.reduce((at, key) => at[key], manifest))}`,
          );
      }
    }
    expect(asked).toBeGreaterThan(0);
    expect(taken).toEqual([]);
  },
);
