import { LIMITS } from '../base/limits.ts';
import { plural, someNames } from '../base/prose.ts';
import {
  CLUSTER_STATES,
  type ClusterEntry,
  hasLeft,
  hasPassed,
  healthySince,
  isFailure,
  isStarted,
  lacksTimeZone,
  revisionOf,
  troubleOf,
} from '../model/cluster-entry.ts';
import { type Cursor, clustersWhere } from '../model/cursor.ts';
import { HOLD_KINDS, type Hold } from '../model/hold.ts';
import { isOpen, membersOf, type Run } from '../model/run.ts';
import { describePin } from '../pins/pins.ts';
import { type Clocks, clocksOf, groupsOf, type Wave, wavesOf } from '../waves/run-waves.ts';
import type { ClusterView, Counts, HoldView, RunStatus, RunView, WavePhase, WaveView } from './types.ts';

const RANK = new Map(CLUSTER_STATES.map((state, rank) => [state, rank]));

function worstFirst(a: ClusterView, b: ClusterView): number {
  return (RANK.get(a.state) ?? 0) - (RANK.get(b.state) ?? 0) || (a.name < b.name ? -1 : 1);
}

export const noClusters = (): Counts =>
  ({ ...Object.fromEntries(CLUSTER_STATES.map((state) => [state, 0])), total: 0 }) as Counts;

function count(clusters: readonly ClusterView[]): Counts {
  const counts = { ...noClusters(), total: clusters.length };
  for (const { state } of clusters) counts[state] += 1;
  return counts;
}

const whyStillFailed = (entry: ClusterEntry): string =>
  isStarted(entry)
    ? 'Healthy now, but it has not passed yet.'
    : 'It could not be started in time, and has yet to catch up.';

function reasonFor(entry: ClusterEntry): string | undefined {
  const { state, evidence } = entry;
  if (state === 'succeeded')
    return evidence?.leftovers ?? (evidence?.health.state === 'healthy' ? evidence.health.note : undefined);
  if (state === 'skipped') return `Skipped by ${entry.skippedBy}.`;
  if (state === 'unchanged' || state === 'pinned') return undefined;
  if (state === 'deferred' && lacksTimeZone(entry)) return entry.hold?.reason;
  if (state === 'deferred') return 'Offline, so it is not waited for. It catches up when it returns.';
  if (hasLeft(entry)) return 'It has left the Placement.';
  if (state === 'waiting') return entry.hold?.reason;
  const trouble = troubleOf(entry) ?? (isFailure(entry) ? whyStillFailed(entry) : undefined);
  return entry.assignment?.givenUp ? `Given up on after repeated failures. ${trouble}` : trouble;
}

/** No run judges a pinned cluster, so its own line has to say if it is not where it should be, or is failing. */
function pinProgress(entry: ClusterEntry): string[] {
  const { state, pin, evidence } = entry;
  if (state !== 'pinned') return [];
  if (pin?.revision && pin.revision !== revisionOf(entry)) return ['It has yet to get that revision.'];
  return evidence?.health.state === 'failed' ? [`It is failing: ${evidence.health.reason}`] : [];
}

/** Counts the clusters that have what the run wants of them. */
export const doneIn = ({ succeeded, unchanged }: Counts): number => succeeded + unchanged;

const changingIn = ({ total, unchanged, pinned }: Counts): number => total - unchanged - pinned;

function clusterView(name: string, entry: ClusterEntry, clocks: Clocks | undefined): ClusterView {
  const { state } = entry;
  const view: ClusterView = { name, state, revision: revisionOf(entry) };
  const { pin } = entry;
  const reason = pin
    ? [describePin(pin), ...pinProgress(entry), reasonFor(entry) ?? []].flat().join(' ')
    : reasonFor(entry);
  if (reason !== undefined) view.reason = reason;
  if (pin) view.pin = pin;
  if (!clocks || hasPassed(entry)) return view;
  const soakEnd = (healthySince(entry) ?? Infinity) + clocks.soakMs;
  const deadline = (entry.inRun?.startedAt ?? Infinity) + clocks.deadlineMs;
  const until = state === 'soaking' ? soakEnd : state === 'progressing' || state === 'validating' ? deadline : Infinity;
  if (until < Infinity) view.until = until;
  return view;
}

function wavePhase(run: Run, wave: Wave, counts: Counts): WavePhase {
  const groups = groupsOf(run, wave);
  if (groups.some((group) => group.outcome === 'failed')) return 'failed';
  if (run.phase === 'completed' || groups.every((group) => group.outcome === 'passed')) {
    if (counts.total === 0 && groups.every(({ empty }) => empty)) return 'skipped';
    // The catch-up wave and a rollback have no budget within which a failure would be tolerated.
    const strict = run.kind === 'rollback' || groups.some((group) => group.catchUp);
    if (strict && counts.failed + counts.timedOut > 0) return 'failed';
    return strict && counts.waiting > 0 && run.kind === 'rollout' ? 'waiting' : 'passed';
  }
  const started = groups.some((group) => group.startedAt !== undefined);
  if (isOpen(run)) return started ? 'running' : 'waiting';
  return started ? 'cancelled' : 'notReached';
}

function holdView({ cause, reason, until }: Hold): HoldView {
  return { kind: HOLD_KINDS[cause], reason, ...(until !== undefined && { until }) };
}

function distinct(holds: readonly Hold[]): HoldView[] {
  return [...new Map(holds.map((hold) => [hold.reason, holdView(hold)])).values()];
}

function waveViews(cursor: Cursor, run: Run): WaveView[] {
  const members = membersOf(run, run === cursor.run ? cursor.ledger : new Map());
  const clocks = clocksOf(run);
  return wavesOf(run).map((wave, at): WaveView => {
    const groups = groupsOf(run, wave);
    const clusters = wave.groups
      .flatMap((position) =>
        (members[position] ?? []).map(([name, entry]) => clusterView(name, entry, clocks[position])),
      )
      .sort(worstFirst);
    const counts = count(clusters);
    const starts = groups.flatMap((group) => group.startedAt ?? []);
    const ends = groups.flatMap((group) => group.endedAt ?? []);
    return {
      id: wave.id,
      number: at + 1,
      name: wave.name,
      mandatory: wave.mandatory,
      ...(groups.some(({ standsIn }) => standsIn) && { standsIn: true }),
      phase: wavePhase(run, wave, counts),
      holds: isOpen(run) ? distinct(groups.flatMap((group) => group.holds)) : [],
      counts,
      clusters,
      ...(starts.length > 0 && { startedAt: Math.min(...starts) }),
      ...(ends.length === groups.length && { endedAt: Math.max(...ends) }),
    };
  });
}

function statusOf(run: Run, counts: Counts, leftovers: string | undefined): RunStatus {
  if (isOpen(run)) return 'Progressing';
  if (run.phase === 'superseded') return 'Superseded';
  return run.phase === 'completed' && counts.failed + counts.timedOut === 0 && !leftovers ? 'Succeeded' : 'Failed';
}

/** Names the run's clusters that keep something which the revision lacks, and what the first of them keeps. */
function leftoversIn(cursor: Cursor, run: Run): string | undefined {
  if (run !== cursor.run || run.phase !== 'completed') return undefined;
  const names = clustersWhere(cursor, ({ evidence, state }) => evidence?.leftovers && state === 'succeeded').sort();
  const [first = ''] = names;
  const example = cursor.ledger.get(first)?.evidence?.leftovers;
  return example && `Not everything could be removed from ${someNames(names)}. On ${first}: ${example}`;
}

function completedMessage(run: Run, clusters: readonly ClusterView[], counts: Counts, leftovers = ''): string {
  const done = run.forPins
    ? 'Moved'
    : { rollout: 'Rolled out to', rollback: 'Restored', withdrawal: 'Withdrawn from' }[run.kind];
  const changed = changingIn(counts);
  const others = (['unchanged', 'pinned'] as const).flatMap((state) =>
    counts[state] > 0 ? `${counts[state]} ${state}` : [],
  );
  const rest = others.length > 0 ? `; ${others.join(', ')}` : '';
  const failed = clusters.filter(({ state }) => state === 'failed' || state === 'timedOut').map(({ name }) => name);
  const late = counts.deferred + counts.waiting + counts.progressing + counts.validating + counts.soaking;
  return [
    `${done} ${counts.succeeded === changed ? '' : `${counts.succeeded} of `}${plural(changed, 'cluster')}${rest}.`,
    ...(run.onlyWave ? ['The other waves keep what they have: abort restores them too, and retry tries again.'] : []),
    ...(failed.length > 0 ? [`Failed on ${someNames(failed)}.`] : []),
    ...(late > 0 ? [`${late} still to catch up.`] : []),
    ...(leftovers ? [leftovers] : []),
  ].join(' ');
}

function openMessage(run: Run, holds: readonly HoldView[], waves: readonly WaveView[], counts: Counts): string {
  const wave = waves.find(({ phase }) => phase === 'running') ?? waves.find(({ phase }) => phase === 'waiting');
  const hold = holds[0] ?? wave?.holds[0];
  if (!wave) return hold?.reason ?? 'Starting.';
  const progress =
    run.kind === 'rollback'
      ? `Rolling back: ${counts.succeeded} of ${plural(counts.total, 'cluster')} restored.`
      : `Wave ${wave.number} of ${waves.length} (${wave.name}): ${wave.counts.succeeded} of ${changingIn(wave.counts)} done.`;
  return hold ? `${progress} ${hold.reason}` : progress;
}

export function runView(cursor: Cursor, run: Run): RunView {
  const waves = waveViews(cursor, run);
  const clusters = waves.flatMap((wave) => wave.clusters);
  const counts = count(clusters);
  const holds = isOpen(run) ? [...(cursor.blocked ? [cursor.blocked] : []), ...run.holds].map(holdView) : [];
  const revisionNumber = cursor.history.find(({ hash }) => hash === run.revision)?.number;
  const leftovers = leftoversIn(cursor, run);
  const ended = run.phase === 'completed' ? completedMessage(run, clusters, counts, leftovers) : (run.reason ?? '');
  return {
    rollout: cursor.rollout,
    number: run.number,
    kind: run.kind,
    revision: run.revision,
    ...(revisionNumber !== undefined && { revisionNumber }),
    change: run.change,
    ...(run.undoes !== undefined && { undoes: run.undoes }),
    ...(run.onlyWave && { onlyWave: run.onlyWave.name }),
    ...(run.forPins && { forPins: true }),
    ...(run.proof && { proof: run.proof }),
    phase: run.phase,
    status: statusOf(run, counts, leftovers),
    message: isOpen(run) ? openMessage(run, holds, waves, counts) : ended,
    holds,
    waves,
    counts,
    createdAt: run.createdAt,
    ...(run.endedAt !== undefined && { endedAt: run.endedAt }),
  };
}

/** The record of a run lists these clusters. Its counts tell of the others. */
export const isNotable = ({ state, reason }: ClusterView): boolean =>
  reason !== undefined || !['succeeded', 'unchanged', 'waiting'].includes(state);

/** Gives a view that is small enough to store, with the worst of the clusters that `keep` accepts. */
export function withClusters(view: RunView, keep: (cluster: ClusterView) => boolean): RunView {
  const waves = view.waves.map((wave) => ({
    ...wave,
    clusters: wave.clusters.filter(keep).slice(0, LIMITS.clustersPerEndedWave),
  }));
  return { ...view, waves };
}
