import type { Command } from '../model/command.ts';
import type { Cursor } from '../model/cursor.ts';
import type { Desired, PlacementDocument, PlacementWait } from '../model/desired.ts';
import type { LiveReplicaSet, Observation, WriteOutcome } from '../model/observation.ts';
import type { Sequence } from '../model/sequence.ts';
import type { RolloutKey, Window } from '../model/spec.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Neighbourhood } from '../ownership/neighbours.ts';
import type { Upstream } from '../promotion/proof.ts';

export interface Input {
  now: number;
  epoch: number;
  graceMs: number;
  featureGates?: Readonly<Record<string, boolean>>;
  /** This is missing when the repo index no longer lists the rollout. */
  desired: Desired | undefined;
  freeze: readonly Window[];
  /** The keys are `<namespace>/<name>`, and each value says why that Placement from Git could not be applied. */
  placementErrors: Readonly<Record<string, string>>;
  placementsInGit?: Readonly<Record<string, PlacementDocument>>;
  waitingPlacements?: Readonly<Record<string, PlacementWait>>;
  commands: readonly Command[];
  observation: Observation;
  attempts: ReadonlyMap<string, Attempt>;
  /** These clusters' works were written for other labels or claims than they have now. */
  outdated?: ReadonlySet<string>;
  /** Whether a cluster's works are whole and have the spec that one of the `revisionsToCompare` gives it now. */
  hasSpecOf?(cluster: string, revision: string): boolean;
  /** Whether two of those revisions give a cluster the same spec. */
  isSameIn?(cluster: string, from: string, to: string): boolean;
  /** The rollout in `promoteFrom`. It is missing until it has been read, and when no commit waits for it. */
  upstream?: Upstream;
  verdicts?: ReadonlyMap<string, Verdict>;
  /** This is missing when there was no need to look for one. */
  liveReplicaSet?: LiveReplicaSet;
  /** This is missing when there was no reason to doubt the table. */
  indexFreshness?: IndexFreshness;
  dependencies?: ReadonlyMap<RolloutKey, Dependency>;
  /** This is missing when the repo has no other rollout. */
  neighbourhood?: Neighbourhood;
}

export interface Attempt {
  sequence: Sequence;
  outcome: WriteOutcome;
  refusals: number;
}

/**
 * The index is `current` if it has the rollout as the branch head does. It is `unknown` when GitHub does not answer, or when
 * the index only kept the rollout because the head has a broken file or came by a force push.
 */
export type IndexFreshness = 'current' | 'behind' | 'unknown';

export interface Dependency {
  desired: Desired;
  cursor: Cursor;
  observation: Observation;
}
