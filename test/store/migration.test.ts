// What the stories in format-1-moments.test.ts cannot see from outside: that the migration drops no stored value, and
// when the table changes to format 2.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { failingSince, healthySince } from '../../src/core/model/cluster-entry.ts';
import { rolloutSummary } from '../../src/core/view/rollout.ts';
import { World } from '../support/world.ts';

const FOLDER = new URL('../fixtures/format-1/', import.meta.url);

describe.each(readdirSync(FOLDER))('%s', (file) => {
  const saved = JSON.parse(readFileSync(new URL(file, FOLDER), 'utf8'));
  const cursors = saved.table
    .filter(({ pk, data }) => pk === 'rollouts' && JSON.parse(data).blob)
    .map(({ data }) => saved.table.find(({ writer }) => writer === JSON.parse(data).blob.id))
    .map(({ bytes }) => JSON.parse(gunzipSync(Buffer.from(bytes, 'base64')).toString()).cursor);

  test("keeps each cluster's clocks and steps, and what is known of the Placements", async () => {
    const { store } = new World({}, saved);
    expect(cursors).not.toEqual([]);
    for (const old of cursors) {
      const { ledger, placements, run } = (await store.readRollout(old.rollout)).cursor;
      expect(
        [...ledger].map(([name, entry]) => [name, entry.assignment?.steps, healthySince(entry), failingSince(entry)]),
      ).toEqual(old.ledger.map(([name, entry]) => [name, entry.steps, entry.healthySince, entry.failingSince]));
      expect(placements).toEqual(old.placements);
      expect(run.placements).toEqual(old.run.kind === 'rollback' ? [] : old.run.placements);
    }
  });

  test('reads the same state after a lease that saved nothing, and after one that stored format 2', async () => {
    // By this time every lease in the fixture has run out.
    const { store, table } = new World({}, { ...saved, now: saved.now + 60_000 });
    const [{ rollout }] = cursors;
    const formats = async () => (await table.query(`chunks#cursor#${rollout}`)).map(({ format }) => format);
    const migrated = await store.readRollout(rollout);

    await (await store.acquire(rollout, 45_000)).release(undefined);
    expect((await table.get({ pk: 'rollouts', sk: rollout })).format).toBe(2);
    expect(await formats()).toEqual([1]);
    expect(await store.readRollout(rollout)).toEqual(migrated);

    const lease = await store.acquire(rollout, 45_000);
    await lease.save(lease.state, rolloutSummary(lease.state.cursor));
    await lease.release(undefined);
    expect(await formats()).toEqual([2]);
    expect(await store.readRollout(rollout)).toEqual(migrated);
  });
});
