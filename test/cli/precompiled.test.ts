import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it, vi } from 'vitest';
import { offlineScript } from '../../src/cli/precompiled.ts';
import { runCli } from '../../src/cli/program.ts';
import { scratchDir } from '../github/stand-in.ts';
import { CLI, rollwave } from '../support/process.ts';

async function fromModules(args: string[]) {
  const spies = (['log', 'error'] as const).map((stream) => vi.spyOn(console, stream).mockReturnValue());
  const code = await runCli(args);
  const [stdout, stderr] = spies.map(({ mock }) => mock.calls.map(([line]) => `${line}\n`).join(''));
  for (const spy of spies) spy.mockRestore();
  return { code, stdout, stderr };
}

it('builds a code cache that this Node accepts', () => {
  expect(offlineScript().cachedDataRejected).toBe(false);
});

it.each(['storefront', 'ordered-steps', 'policy-set'])('renders the %s example as the modules do', async (name) => {
  const args = ['render', join(import.meta.dirname, '../../examples', name)];
  const built = await rollwave(args);
  expect(built.stdout).toContain('kind: ManifestWork');
  expect(built).toEqual(await fromModules(args));
});

it('words problems as the modules do', async () => {
  const dir = scratchDir();
  writeFileSync(join(dir, 'broken.yaml'), 'a: [\n');
  writeFileSync(
    join(dir, 'rollout.yaml'),
    'apiVersion: rollwave.dev/v1alpha1\nkind: ManifestWorkRollout\nmetadata: { name: É }\nspec: { placementRefs: 3, stpes: [] }',
  );
  const args = ['validate', dir, '--root', '.'];
  const built = await rollwave(args);
  expect(built.code).toBe(1);
  expect(built).toEqual(await fromModules(args));
});

it('ends quietly when its reader closes the pipe', async () => {
  const child = spawn(process.execPath, [CLI, 'render', '--help']);
  child.stdout.destroy();
  expect(await Promise.all([text(child.stderr), once(child, 'exit')])).toEqual(['', [141, null]]);
});
