import { expect, test } from 'vitest';
import { describeFailure, runBatch, seedsFrom, totals } from './batch.ts';
import type { Sabotage } from './sabotage.ts';
import { EXPECTED } from './stage.ts';

const SEEDS = 300;
const TIMEOUT_MS = 600_000;

test(
  `keeps the eight invariants through ${SEEDS} storms that hold every fault, and replays a seed exactly`,
  async () => {
    const replayed = seedsFrom(1, 5);
    const outcomes = await runBatch({ seeds: [...seedsFrom(1, SEEDS), ...replayed] });
    expect(outcomes.filter(({ violation }) => violation).map((outcome) => describeFailure(outcome))).toEqual([]);

    const counts = totals(outcomes);
    expect(EXPECTED.filter((what) => !counts[what])).toEqual([]);
    const digests = outcomes.map(({ digest }) => digest);
    expect(new Set(digests).size).toBe(SEEDS);
    expect(digests.slice(SEEDS)).toEqual(digests.slice(0, replayed.length));
  },
  TIMEOUT_MS,
);

test.for<[Sabotage, RegExp]>([
  ['fence', /^Invariant 4: .* over the newer/],
  ['saved-intent', /no saved intent asks for/],
  ['generation-check', /^Invariant 1: .* (was started|became stable) although/],
])('catches a pipeline without its %s', { timeout: TIMEOUT_MS }, async ([sabotage, symptom]) => {
  const caught = ({ violation = '' }) => symptom.test(violation);
  const outcomes = await runBatch({ seeds: seedsFrom(1, SEEDS), sabotage, onOutcome: caught });
  expect(outcomes.map(({ violation }) => violation)).toContainEqual(expect.stringMatching(symptom));
});
