import type { Column, FleetIndex } from '../fleet/fleet-index.ts';
import { standingAt } from '../fleet/fleet-index.ts';
import type { RepoIndex } from '../model/desired.ts';
import type { Change } from '../model/revision.ts';
import type { RolloutKey } from '../model/spec.ts';

const CHANGES_SHOWN = 5;

/** Where one change stands in one rollout. */
export interface Stage {
  rollout: RolloutKey;
  /** A change is `superseded` if a later one has gone out in its place. */
  state: 'waiting' | 'rollingOut' | 'passed' | 'stopped' | 'superseded';
  /** What keeps a change that is rolling out from going on, such as `needs approval`. */
  held?: string;
  /** This many of the rollout's clusters run the change's revision now. */
  running: number;
  total: number;
}

/** A chain of rollouts that `promoteFrom` links, and how far each of its latest changes has come, the newest first. */
export interface Promotion {
  rollouts: RolloutKey[];
  changes: { change: Change; stages: Stage[] }[];
}

/** The label of each rollout's next step. */
type Waits = ReadonlyMap<RolloutKey, string | undefined>;

const STATES = {
  queued: 'waiting',
  pending: 'rollingOut',
  running: 'rollingOut',
  completed: 'passed',
  halted: 'stopped',
  rolledBack: 'stopped',
  superseded: 'superseded',
} as const;

/** A revert gives a revision again, so one revision's record can stand for two changes. It is the newer one's if that has reached the rollout. */
function stageOf(
  rollout: RolloutKey,
  column: Column | undefined,
  revision: string | undefined,
  { newer, isLast }: { newer: readonly (string | undefined)[]; isLast: boolean },
): Stage {
  const record = column?.revisions.find(({ hash }) => hash === revision);
  const standings = column ? [...column.cells].flatMap((_, at) => standingAt(column, at) ?? []) : [];
  const none = { rollout, running: 0, total: standings.length };
  const ofOlder = record?.proven ? 'passed' : 'superseded';
  if (newer.includes(revision)) return { ...none, state: ofOlder };
  const state = !record ? 'waiting' : record.outcome === 'superseded' ? ofOlder : STATES[record.outcome];
  const passedEarlier = state === 'passed' && isLast && !record?.stable && newer.length === 0;
  if (passedEarlier) return { ...none, state: 'waiting' };
  const running = standings.filter((standing) => standing.running === revision).length;
  // A rollout never goes back to an older commit.
  return { ...none, running, state: state === 'waiting' && newer.length > 0 ? 'superseded' : state };
}

function chainTo(last: RolloutKey, { rollouts }: RepoIndex): RolloutKey[] {
  const chain = [last];
  for (
    let from = rollouts[last]?.spec.promoteFrom;
    from && !chain.includes(from);
    from = rollouts[from]?.spec.promoteFrom
  )
    chain.unshift(from);
  return chain;
}

function promotionTo(last: RolloutKey, repo: RepoIndex, { columns }: FleetIndex, waits: Waits): Promotion {
  const rollouts = chainTo(last, repo);
  const candidates = new Map(repo.rollouts[last]?.candidates?.map((each) => [each.change.commit, each]));
  /** For each rollout, these are the revisions of the newer changes that have reached it. */
  const reached = new Map<RolloutKey, (string | undefined)[]>();
  const changes = [...candidates.values()]
    .reverse()
    .slice(0, CHANGES_SHOWN)
    .map(({ change, revision: own, upstream }) => {
      let revision: string | undefined = own;
      const stages = rollouts.toReversed().map((rollout): Stage => {
        const newer = reached.get(rollout) ?? [];
        const stage = stageOf(rollout, columns[rollout], revision, { newer, isLast: rollout === last });
        if (stage.state !== 'waiting') reached.set(rollout, [...newer, revision]);
        const earlier = repo.rollouts[rollout]?.candidates?.findLast((each) => each.revision === revision);
        revision = rollout === last ? upstream : earlier?.upstream;
        return stage.state === 'rollingOut' ? { ...stage, held: waits.get(rollout) } : stage;
      });
      return { change, stages: stages.reverse() };
    });
  return { rollouts, changes };
}

export function promotionsOf(repo: RepoIndex | undefined, fleet: FleetIndex, waits: Waits): Promotion[] {
  const promoted = Object.entries(repo?.rollouts ?? {}).filter(
    ([, { spec, revision }]) => spec.promoteFrom && revision,
  );
  const earlierStages = new Set(promoted.map(([, { spec }]) => spec.promoteFrom));
  const ends = promoted.map(([rollout]) => rollout).filter((rollout) => !earlierStages.has(rollout));
  return repo ? ends.sort().map((last) => promotionTo(last, repo, fleet, waits)) : [];
}
