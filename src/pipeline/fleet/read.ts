import { emptyCursor } from '../../core/model/cursor.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { type Age, type Fleet, FleetLookup, listClusters } from '../../core/view/clusters.ts';
import { nextStep, nextSteps, type Repo, refusalOf } from '../../core/view/next-steps.ts';
import { type Promotion, promotionsOf } from '../../core/view/promotions.ts';
import { type Overview, type RolloutStatus, rolloutStatus } from '../../core/view/status.ts';
import type { Concern, RolloutSummary } from '../../core/view/types.ts';
import type { Store } from '../../ports/store.ts';
import type { Clock } from '../../ports/system.ts';
import { noSuchRollout } from '../commands/parse.ts';
import { freshIndex } from './fleet-index.ts';
import { knownClusters, readLabelsNote, readTickNote, type TickNote } from './notes.ts';

/** So that a view takes a fixed number of reads, it reads at most this many cursors that the tick has yet to index. */
const CURSORS_READ = 3;
/** Three ticks in a row have failed by then. */
const STALE_MS = 200_000;
/** These say nothing of the change that is rolling out. */
const ABOUT_A_LATER_CHANGE: readonly Concern['cause'][] = ['promotion', 'stuckPromotion', 'queue'];

/** Every view is read from the table alone. `repoUrl` is the config repo's page on GitHub. */
export interface Reader {
  store: Store;
  clock: Clock;
  repoUrl?: string;
}

export interface FleetRead extends Fleet {
  age: Age;
  repo: Repo;
  summaries: RolloutSummary[];
}

function ageOf(
  { hubSeenAt, indexed }: TickNote,
  repo: RepoIndex | undefined,
  now: number,
  outdated: RolloutKey[] = [],
): Age {
  const observedAt =
    hubSeenAt === undefined ? null : Math.min(hubSeenAt, (outdated.length > 0 && indexed?.at) || hubSeenAt);
  // The tick begins to look at the hub once the config repo has been read.
  const stale = !!repo && now - (observedAt ?? repo.result.change.at) > STALE_MS;
  return { observedAt, stale, ...(outdated.length > 0 && { outdated }) };
}

export async function readFleet({ store, clock, repoUrl }: Reader): Promise<FleetRead> {
  const [{ index, summaries, stale }, note, labels, { index: repo }] = await Promise.all([
    freshIndex(store, clock, (read) => read < CURSORS_READ),
    readTickNote(store),
    readLabelsNote(store),
    store.readIndex(),
  ]);
  return {
    index,
    summaries,
    known: knownClusters(labels, note.fleet?.clusters),
    age: ageOf(note, repo, clock.now(), [...stale].sort()),
    repo: { index: repo, url: repoUrl },
  };
}

function unstarted(rollout: RolloutKey, kind: string): RolloutSummary {
  const idle = { paused: false, awaitingApproval: false, withdrawn: false };
  return { rollout, kind, ...idle, commandable: [], approverTeams: [], digest: '' };
}

export function promotionsIn({ summaries, repo, index }: FleetRead): Promotion[] {
  const waits = summaries.map(({ rollout, concern }) => {
    const holdsRun = concern && !ABOUT_A_LATER_CHANGE.includes(concern.cause);
    return [rollout, holdsRun ? nextStep(concern, rollout, repo).label : undefined] as const;
  });
  return promotionsOf(repo.index, index, new Map(waits));
}

export function overviewOf(fleet: FleetRead): Overview {
  const { summaries, repo, age } = fleet;
  const started = new Set(summaries.map(({ rollout }) => rollout));
  const waiting = Object.entries(repo.index?.rollouts ?? {})
    .filter(([rollout, { revision }]) => revision !== null && !started.has(rollout))
    .map(([rollout, { spec }]) => unstarted(rollout, spec.kind));
  const lookup = new FleetLookup(fleet);
  const rollouts = [...summaries, ...waiting].map(({ concern, ...summary }) => ({
    ...summary,
    nextStep: nextSteps(concern ? [concern] : [], summary.rollout, repo)[0],
    now: lookup.countsOf(summary.rollout),
  }));
  return {
    ...age,
    commit: repo.index?.commit ?? null,
    problems: repo.index?.result.problems ?? [],
    rollouts: rollouts.sort((a, b) => (a.rollout < b.rollout ? -1 : 1)),
    clusters: listClusters(fleet, {}).counts,
    promotions: promotionsIn(fleet),
  };
}

/** Gives a sentence instead if there is no such rollout. */
export async function readStatus(
  { store, clock, repoUrl }: Reader,
  rollout: RolloutKey,
): Promise<RolloutStatus | string> {
  const [state, { index }, note] = await Promise.all([
    store.readRollout(rollout),
    store.readIndex(),
    readTickNote(store),
  ]);
  const desired = index?.rollouts[rollout];
  const cursor = state?.cursor ?? (desired && emptyCursor(desired.spec, clock.now()));
  const [refusal] = refusalOf(rollout, index);
  if (!cursor) return refusal ? `${rollout} has never run. ${refusal.reason}` : noSuchRollout(rollout);
  const offline = new Set(note.fleet?.clusters.offline);
  return rolloutStatus(cursor, offline, { index, url: repoUrl }, ageOf(note, index, clock.now()));
}
