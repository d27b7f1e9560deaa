import { expect, it } from 'vitest';
import { lines, load, MANIFEST, repo } from './repo.ts';

const withKind = (kind: string, apiVersion = 'v1') =>
  load(repo({ [MANIFEST]: `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: { name: shop, namespace: shop }\n` }));

it.each([
  ['CONFIGMAP', 'Write "ConfigMap".'],
  ['Configmap', 'Write "ConfigMap".'],
  ['ConfigMap.', 'ASCII letters and digits'],
  ['ＣｏｎｆｉｇＭａｐ', 'ASCII letters and digits'],
])('refuses the kind %s at its line', async (kind, fix) => {
  const config = await withKind(kind);
  expect(lines(config)).toEqual([expect.stringContaining("app.yaml:2: No cluster would accept the manifest's kind.")]);
  expect(config.problems[0].fix).toContain(fix);
});

it("takes any spelling for another group's kind", async () => {
  expect((await withKind('configmap', 'example.com/v1')).problems).toEqual([]);
});
