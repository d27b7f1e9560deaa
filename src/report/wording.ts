import { createHash } from 'node:crypto';
import { groupBy } from '../core/base/group-by.ts';
import { formatTime } from '../core/base/prose.ts';
import { CLUSTER_STATES, type ClusterState } from '../core/model/cluster-entry.ts';
import type { Notice } from '../core/model/hold.ts';
import type { Proof } from '../core/model/proof.ts';
import type { Change } from '../core/model/revision.ts';
import type { RolloutKey } from '../core/model/spec.ts';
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

export function rolloutPath(rollout: RolloutKey): string {
  return `/rollouts/${rollout.split('/').map(encodeURIComponent).join('/')}`;
}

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
