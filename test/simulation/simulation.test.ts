import { expect, test } from 'vitest';
import { catchRemoval, describeFailure, runBatch, seedsFrom, totals } from './batch.ts';
import type { Check } from './oracle/checks.ts';
import type { Sabotage } from './sabotage.ts';
import { REMOVALS, sourceWithout } from './safeguards.ts';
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

test.for(Object.entries(REMOVALS))('can take out the safeguard that %s guards', async ([, removal]) => {
  await expect(sourceWithout(removal)).resolves.not.toMatch(removal.code);
});

// `npm run simulate:safeguards` does this for every check, which takes too long for each commit.
test.for<Check>(['object-survives-move', 'placement-waits-at-gate'])(
  'notices when %s is unguarded',
  { timeout: TIMEOUT_MS },
  async (check) => {
    expect(await catchRemoval(check, { seeds: seedsFrom(1, SEEDS) })).toBeDefined();
  },
);
