import { OVERDUE_MS } from '../app/overdue.ts';
import { plural, someNames } from '../core/base/prose.ts';
import { readTickNote } from '../pipeline/fleet/notes.ts';
import type { Ports } from '../ports/index.ts';
import { type Finding, failed, ok, runCheck, skipped } from './finding.ts';

/** This is three ticks of Lambda's schedule. */
const SILENT_MS = 180_000;

export async function checkTable(
  { store, clock }: Pick<Ports, 'store' | 'clock'>,
  tableName: string,
): Promise<Finding[]> {
  const fix = 'Deploy the stack, and check --stage or ROLLWAVE_TABLE, AWS_REGION and your AWS credentials.';
  const table = await runCheck('table', fix, async () => {
    const [{ index }] = await Promise.all([store.readIndex(), store.due()]);
    if (!index) return ok(`${tableName} is ready, and holds no commit yet.`);
    return ok(
      `${tableName} holds ${plural(Object.keys(index.rollouts).length, 'rollout')}, as of ${index.commit.slice(0, 7)}.`,
    );
  });
  if (table.state === 'failed') return [table, { check: 'tick', ...skipped('The table cannot be read.') }];

  const tick = runCheck('tick', fix, async () => {
    const { at } = await readTickNote(store);
    const age = `It last ran ${Math.max(0, Math.round((clock.now() - at) / 1000))} s ago.`;
    if (clock.now() - at < SILENT_MS) return ok(age);
    return failed(
      at === 0 ? 'It has never run.' : age,
      "After a first deployment, wait a minute. Else read the tick's log and see that its schedule is enabled; without Lambda, run serve in mode all or revisionset.",
    );
  });
  const workers = runCheck('workers', fix, async () => {
    const overdue = (await store.due()).rollouts.filter(({ since }) => clock.now() - since >= OVERDUE_MS);
    if (overdue.length === 0) return ok('No rollout is overdue.');
    return failed(
      `Nothing has taken up ${someNames(overdue.map(({ rollout }) => rollout))} for over five minutes.`,
      'Read the log of advance and look for throttling; without Lambda, run serve in mode all or manifestwork-rollout.',
    );
  });
  return Promise.all([table, tick, workers]);
}
