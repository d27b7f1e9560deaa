import { chmodSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startSandboxDynamo } from '../../src/sandbox/dynamodb.ts';
import { exampleFiles } from '../../src/sandbox/example.ts';
import { scratchRepo } from '../../src/sandbox/scratch-repo.ts';
import { scratchDir } from '../github/stand-in.ts';
import { eventually } from '../support/eventually.ts';
import { startDev } from '../support/process.ts';

const modeOf = (path: string) => (statSync(path).mode & 0o7777).toString(8);

test('dev closes an open state folder and all of its state, whatever the umask, and leaves other files alone', async () => {
  const repo = await scratchRepo();
  onTestFinished(repo.close);
  await repo.commit(await exampleFiles('starter'));
  const state = scratchDir();
  mkdirSync(join(state, 'table'));
  for (const file of ['table/earlier', 'notes.txt']) writeFileSync(join(state, file), '');
  for (const path of ['', 'table', 'table/earlier', 'notes.txt']) chmodSync(join(state, path), 0o755);

  const dev = await startDev(
    ['--repo', repo.dir, '--state', state],
    ['--import', 'data:text/javascript,process.umask(0)'],
  );
  try {
    await eventually(() => readdirSync(state)).toEqual(
      expect.arrayContaining(['github.json', 'hub.json', 'simulated.kubeconfig']),
    );
  } finally {
    await dev.stop();
  }
  const open = ['', ...readdirSync(state, { recursive: true, encoding: 'utf8' })].filter(
    (path) => modeOf(join(state, path)) !== (statSync(join(state, path)).isDirectory() ? '700' : '600'),
  );
  expect(open).toEqual(['notes.txt']);
});

test('a folder that all users share is refused, and stays as it is', async () => {
  const stateDir = scratchDir();
  chmodSync(stateDir, 0o1777);
  await expect(startSandboxDynamo({ stateDir })).rejects.toThrow('a folder of your own');
  expect(modeOf(stateDir)).toBe('1777');
});

test("the table's port answers only to who knows its whole address", async () => {
  const { endpoint, close } = await startSandboxDynamo();
  onTestFinished(close);
  const headers = {
    'content-type': 'application/x-amz-json-1.0',
    'x-amz-target': 'DynamoDB_20120810.ListTables',
    'x-amz-date': '20260101T000000Z',
    authorization: 'AWS4-HMAC-SHA256 Credential=a, SignedHeaders=b, Signature=c',
  };
  const status = async (url: string) => (await fetch(url, { method: 'POST', headers, body: '{}' })).status;
  expect([await status(new URL(endpoint).origin), await status(endpoint)]).toEqual([403, 200]);
});
