// Follows docs/guides/on-call.md under the built `rollwave dev`.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { read } from '../docs/pages.ts';
import { guideReader } from './guide-reader.ts';

test('the guide for the person on call gives the output that it shows', async () => {
  const reader = await guideReader();
  await reader.follow(read('docs/guides/on-call.md'), { async command() {}, async output() {} });
  const rows = readFileSync(reader.path('../deliveries.csv'), 'utf8').trimEnd().split('\r\n');
  expect(rows.filter((row) => row.includes('"applied"'))).toHaveLength(3);
});
