// Turns the sources that tsc cannot compile into the modules that src/generated.d.ts declares. They are modules and not
// files to read, so that they work unchanged in the package, the image, a Lambda bundle and the tests.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import protobuf from 'protobufjs';

const root = join(import.meta.dirname, '..');
const out = join(root, 'dist/src/generated');

async function bundle(entry) {
  const options = { bundle: true, minify: true, format: 'esm', target: 'es2023', write: false };
  const { outputFiles } = await build({ ...options, entryPoints: [join(root, entry)] });
  return outputFiles[0].text;
}

async function writeModule(name, values) {
  const lines = Object.entries(values).map(([key, value]) => `export const ${key} = ${JSON.stringify(value)};\n`);
  await writeFile(join(out, `${name}.js`), lines.join(''));
}

await mkdir(out, { recursive: true });
await writeModule('page', {
  script: await bundle('src/web/page/client/main.ts'),
  style: await bundle('src/web/page/style.css'),
});
await writeModule('plugin-proto', {
  descriptor: await protobuf.load(join(root, 'examples/plugin/rollout-plugin.proto')),
});
