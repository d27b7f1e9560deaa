import { createHash } from 'node:crypto';
import { groupBy } from '../core/base/group-by.ts';
import { formatTime, someNames } from '../core/base/prose.ts';
import { FLEET_STATES, type FleetState, type Standing } from '../core/fleet/standing.ts';
import { CLUSTER_STATES, type ClusterState } from '../core/model/cluster-entry.ts';
import type { Notice } from '../core/model/hold.ts';
import type { Proof } from '../core/model/proof.ts';
import type { Change } from '../core/model/revision.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { Age, StateCounts } from '../core/view/clusters.ts';
import { rolloutPath } from '../core/view/paths.ts';
import type { Stage } from '../core/view/promotions.ts';
import type { RolloutStatus } from '../core/view/status.ts';
import type { Counts, HoldView, PolicyView, RunView, WavePhase } from '../core/view/types.ts';

export const STATE_WORDS: Readonly<Record<ClusterState, string>> = {
  failed: 'failed',
  timedOut: 'timed out',
  progressing: 'progressing',
  validating: 'validating',
  soaking: 'soaking',
  deferred: 'deferred',
  waiting: 'waiting',
  ignored: 'not waited for',
  skipped: 'skipped',
  pinned: 'pinned',
  succeeded: 'succeeded',
  unchanged: 'unchanged',
};

export const FLEET_WORDS: Readonly<Record<FleetState, string>> = {
  failing: 'failing',
  nonCompliant: 'NonCompliant',
  leftovers: 'objects left behind',
  offline: 'offline',
  behind: 'behind',
  ahead: 'ahead of stable',
  drifted: 'changed on the hub',
  pinned: 'pinned',
  progressing: 'progressing',
  waiting: 'waiting',
  healthy: 'healthy',
};

export const STAGE_WORDS: Readonly<Record<Stage['state'], string>> = {
  waiting: 'waiting',
  rollingOut: 'rolling out',
  passed: 'passed',
  stopped: 'stopped',
  superseded: 'superseded',
};

export const WAVE_WORDS: Readonly<Record<WavePhase, string>> = {
  waiting: 'waiting',
  running: 'running',
  passed: 'passed',
  skipped: 'skipped',
  failed: 'failed',
  cancelled: 'cancelled',
  notReached: 'not reached',
};

export function isFailing({ state }: { state: ClusterState }): boolean {
  return state === 'failed' || state === 'timedOut';
}

export function failures(counts: Counts): number {
  return counts.failed + counts.timedOut;
}

export function tally(counts: Counts): string {
  const present = CLUSTER_STATES.filter((state) => counts[state] > 0);
  return present.map((state) => `${counts[state]} ${STATE_WORDS[state]}`).join(', ') || 'no clusters';
}

export const statesText = (states: readonly FleetState[]): string =>
  states.map((state) => FLEET_WORDS[state]).join(', ') || 'no rollouts';

/** Says what a cluster has, given how to name a revision. */
export function runsText(
  { running, partly }: Pick<Standing, 'running' | 'partly'>,
  nameOf: (hash: string) => string,
): string {
  if (!partly) return running ? nameOf(running) : 'nothing';
  return running ? `${nameOf(running)}, and maybe part of ${nameOf(partly)}` : `maybe part of ${nameOf(partly)}`;
}

export function fleetTally(counts: StateCounts): string {
  return (
    FLEET_STATES.flatMap((state) => (counts[state] ? `${counts[state]} ${FLEET_WORDS[state]}` : [])).join(', ') ||
    'no clusters'
  );
}

/** The counts of an open run do not tell of these states. */
export const STATES_BESIDE_RUN: readonly FleetState[] = ['failing', 'nonCompliant', 'offline', 'pinned'];

export function besideRun(counts: StateCounts): string[] {
  return STATES_BESIDE_RUN.flatMap((state) => (counts[state] ? `${counts[state]} ${FLEET_WORDS[state]}` : []));
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Says what a view lacks, if anything. */
export function ageWarnings({ observedAt, stale, outdated }: Age): string[] {
  const since = observedAt === null ? 'yet' : `since ${formatTime(observedAt)}`;
  return [
    ...(stale
      ? [`Rollwave has not looked at the hub ${since}, so clusters may have failed or gone offline unseen.`]
      : []),
    ...(outdated ? [`The latest changes of ${someNames(outdated, 3)} are not included yet.`] : []),
  ];
}

/** Leaves out the notes that a next step repeats. */
export function notesBeside({ notes, nextSteps }: Pick<RolloutStatus, 'notes' | 'nextSteps'>): string[] {
  return notes.filter((note) => !nextSteps.some(({ reason }) => reason === note));
}

/** A copied command has to reach the same Rollwave, whatever the reader's shell has in ROLLWAVE_URL. */
export function withConnection(command: string, flags: string | undefined): string {
  return flags && /^rollwave (?!validate|doctor|recover)/.test(command) ? `${command} ${flags}` : command;
}

export function holdText({ reason, until }: HoldView): string {
  return until === undefined ? reason : `${reason} (until ${formatTime(until)})`;
}

export function shortHash(hash: string): string {
  return hash.slice(0, 7);
}

/** Gives `revision 4 (3fa9c1e)` or `rollback to revision 3 (77b02d4)`, for example. */
export function runSubject(
  run: Pick<RunView, 'kind' | 'revision' | 'revisionNumber' | 'onlyWave' | 'forPins'>,
): string {
  if (run.revision === null) return run.kind === 'rollback' ? 'rollback' : 'withdrawal';
  const hash = shortHash(run.revision);
  const revision = run.revisionNumber === undefined ? `revision ${hash}` : `revision ${run.revisionNumber} (${hash})`;
  if (run.kind === 'rollback') return `rollback ${run.onlyWave ? `of wave ${run.onlyWave} ` : ''}to ${revision}`;
  return run.forPins ? `changed pins on ${revision}` : revision;
}

/** Gives `3fa9c1e Raise the replicas (#12) by release-manager`, for example, without escaping it. */
export function changeLine({ commit, title, pullRequest, author }: Change): string {
  const number = pullRequest === undefined || title.endsWith(`(#${pullRequest})`) ? '' : ` (#${pullRequest})`;
  return `${shortHash(commit)} ${title}${number}${author ? ` by ${author}` : ''}`;
}

export function proofText({ rollout, run, commit }: Proof): string {
  return `run ${run} of ${rollout}, for commit ${shortHash(commit)}`;
}

export const NOTICE_WORDS: Readonly<Record<Notice['kind'], string>> = {
  promotion: 'Waiting for promotion',
  pins: 'A pin is wrong',
};

export function rolloutUrl(publicUrl: string | undefined, rollout: RolloutKey): string | undefined {
  return publicUrl ? publicUrl.replace(/\/+$/, '') + rolloutPath(rollout) : undefined;
}

export function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 12);
}

/** Cuts an ASCII name to `length`. Names that differ only past the cut stay different. */
export function shortName(name: string, length: number): string {
  return name.length <= length ? name : `${name.slice(0, length - 13)}-${digest(name)}`;
}

/** Puts the clusters with the same cause together, the commonest cause first. */
export function violationsOf({ nonCompliant }: PolicyView): { cause: string; clusters: string[] }[] {
  return [...groupBy(nonCompliant, ({ cause }) => cause)]
    .map(([cause, alike]) => ({ cause, clusters: alike.map(({ cluster }) => cluster) }))
    .sort((a, b) => b.clusters.length - a.clusters.length);
}
