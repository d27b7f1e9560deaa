import { describe, expect, it } from 'vitest';
import { WindowHolds } from '../../src/core/engine/admit/window-holds.ts';
import { Draft } from '../../src/core/engine/draft.ts';
import type { Input } from '../../src/core/engine/input.ts';
import type { Window } from '../../src/core/model/spec.ts';
import { onV1 } from '../support/story.ts';

describe('a deny window with a clusterSelector', () => {
  it('holds a cluster whose labels have not been seen, but not one that is known to lack the label', async () => {
    const story = await onV1({ groups: { prod: ['a'] }, strategy: {} });
    const { store } = story.portsFor({ name: 'test', killed: false });
    const cursor = (await story.clock.run(store.readRollout(story.key)))?.cursor;
    const entry = cursor?.ledger.get('a');
    if (!cursor || !entry) throw new Error('The cluster is not in the ledger.');
    const now = story.clock.now();
    const window: Window = {
      kind: 'Deny',
      timeZone: 'UTC',
      to: now + 3_600_000,
      clusterSelector: { matchLabels: { region: 'eu' } },
    };
    const holds = new WindowHolds(new Draft(cursor, { now, epoch: 1 } as Input), cursor.spec, [window]);
    const heldUntil = (labels?: Record<string, string>) =>
      holds.onCluster(entry, labels && { offline: false, labels, claims: {} })?.until;

    expect([heldUntil(undefined), heldUntil({ region: 'eu' })]).toEqual([window.to, window.to]);
    expect([heldUntil({}), heldUntil({ region: 'us' })]).toEqual([undefined, undefined]);
  });
});
