import { someNames } from '../base/prose.ts';
import type { Hold } from './hold.ts';
import { type Health, HOOK_FAILED } from './observation.ts';
import type { Sequence } from './sequence.ts';
import type { Pin } from './spec.ts';
import type { Verdict } from './verdict.ts';

/** The worst state comes first, since clusters are listed in this order. */
export const CLUSTER_STATES = [
  'failed',
  'timedOut',
  'progressing',
  /** The cluster is healthy, and waits for its plugin or metric gates. */
  'validating',
  'soaking',
  /** The cluster is offline, so the run does not wait for it. */
  'deferred',
  'waiting',
  /** The cluster gets the revision, but the run does not wait for it. */
  'ignored',
  'skipped',
  'pinned',
  'succeeded',
  /** The cluster has passed with what the revision gives it, so the run carries it over. */
  'unchanged',
] as const;
export type ClusterState = (typeof CLUSTER_STATES)[number];

export interface GroupPlace {
  readonly placement: string;
  readonly index: number;
  readonly name: string;
}

export const NO_PLACE: GroupPlace = { placement: '', index: 0, name: '' };

/** With `afterEdit`, a merge may be why the decisions lack the cluster, so it loses its work only once `approved`. */
export type Presence =
  | { readonly is: 'selected' }
  | { readonly is: 'offline'; readonly afterEdit?: true }
  | { readonly is: 'left'; readonly since: number; readonly afterEdit?: true; readonly approved?: true };

/** What a cluster is meant to have. An assignment is saved before it is written. */
export interface Assignment {
  /** Null means that the cluster's work is to be deleted. */
  readonly revision: string | null;
  readonly sequence: Sequence;
  /** The hub has been seen to hold this assignment. */
  readonly confirmed: boolean;
  readonly drift?: 'edited' | 'deleted';
  /** Some steps have yet to be written. With `mixed`, the cluster still has steps of another revision. */
  readonly steps?: 'unfinished' | 'mixed';
  /** The cluster has used up the attempts of its placement's `pace`, and is not written again. */
  readonly givenUp?: true;
  /** The cluster's labels or claims have changed since the write, so the same revision now gives it something else. */
  readonly outdated?: true;
  /** A late cluster got the assignment at this time, and has yet to be healthy for a whole soak. */
  readonly catchingUpSince?: number;
  /** The works of this earlier write have the revision's spec already, and only their marks have yet to be changed. */
  readonly carriedFrom?: Sequence;
}

/** The pin that binds a cluster now. Its `revision` is a whole hash. */
export type ClusterPin = Readonly<Pick<Pin, 'reason' | 'until' | 'revision'>>;

/** This is why a revision is written to a cluster. */
export type Purpose = 'rollout' | 'rollback' | 'repair';

/** What has been seen of a cluster since its assignment. A new assignment drops all of it. */
export interface Evidence {
  readonly health: Health;
  /** When the cluster became healthy or began to fail. The soak and the grace period run from here. */
  readonly since?: number;
  /** The cluster was healthy for a whole soak, and its validators agreed. */
  readonly passed: boolean;
  /** Only a `final` pass lets the cluster through. */
  readonly verdict?: Pick<Verdict, 'result' | 'text'> & { final: boolean };
  /** What the agent could not remove, with the commands that do. Leftovers fail the run, but not the cluster. */
  readonly leftovers?: string;
  /** The cluster has not been healthy since this time. It is not set while a release is still on its way to being ready. */
  readonly unwellSince?: number;
  /** That has lasted long enough to need a person. It is `untold` until an event has announced it. */
  readonly failing?: 'untold' | 'told';
  /** When the cluster last became healthy after failing. */
  readonly recoveredAt?: number;
}

/** A recovery knows that a cluster has passed, and leaves its health to the next decision. */
export const RECOVERED: Evidence = { passed: true, health: { state: 'progressing', code: 'Recovered', reason: '' } };

/** One cluster's line in the ledger. Entries are replaced, never changed. */
export interface ClusterEntry {
  /** The group that the decisions last had the cluster in. */
  readonly place: GroupPlace;
  /** The cluster was in this named group when its next write became due, so that group still binds the write. */
  readonly formerPlace?: GroupPlace;
  readonly presence: Presence;
  readonly assignment?: Assignment;
  /** The last revision that the cluster was seen to apply. It is what an offline cluster still has after a new assignment. */
  readonly running?: string;
  /** The cluster has since begun to apply this revision, and may have some of it. */
  readonly partly?: string;
  readonly evidence?: Evidence;
  /**
   * `group` is a position in the current run's `groups`. The cluster's deadline runs from `startedAt`, or from
   * `stuckSince` if its turn has come and a hold that cannot end by itself keeps it from starting.
   */
  readonly inRun?: { readonly group: number; readonly startedAt?: number; readonly stuckSince?: number };
  readonly state: ClusterState;
  /** The cluster gets the stable revision, or the one that its pin names, as soon as nothing holds it. */
  readonly needsStable: boolean;
  /** A hold that binds this cluster alone. */
  readonly hold?: Hold;
  readonly skippedBy?: string;
  readonly pin?: ClusterPin;
  /** The cluster's works had the current run's spec before that run reached it, so the run writes nothing to it. */
  readonly sameSpec?: true;
  /** It has the same spec and has passed with it, so the run does not even start it. */
  readonly carriedOver?: true;
}

export type Member = [name: string, entry: ClusterEntry];

export const SELECTED: Presence = { is: 'selected' };

/** Every entry has every key, in one order, because V8 reads a large ledger much faster when its objects are alike. */
export function newEntry(place: GroupPlace, rest: Partial<ClusterEntry> = {}): ClusterEntry {
  const { presence = SELECTED, state = 'waiting', needsStable = false } = rest;
  const { formerPlace, assignment, running, partly, evidence, inRun, hold, skippedBy, pin, sameSpec, carriedOver } =
    rest;
  return {
    place,
    formerPlace,
    presence,
    assignment,
    running,
    partly,
    evidence,
    inRun,
    state,
    needsStable,
    hold,
    skippedBy,
    pin,
    sameSpec,
    carriedOver,
  };
}

export const revisionOf = ({ assignment }: ClusterEntry): string | null => assignment?.revision ?? null;
export const isSelected = ({ presence }: ClusterEntry): boolean => presence.is === 'selected';
export const hasLeft = ({ presence }: ClusterEntry): boolean => presence.is === 'left';
export const isStarted = ({ inRun }: ClusterEntry): boolean => inRun?.startedAt !== undefined;
export const hasPassed = ({ evidence }: ClusterEntry): boolean => evidence?.passed === true;
export const isFailure = ({ state }: ClusterEntry): boolean => state === 'failed' || state === 'timedOut';

/** The run has nothing more to do on such a cluster, or to learn of it. */
export function isThrough({ state }: ClusterEntry): boolean {
  return state === 'succeeded' || state === 'unchanged' || state === 'pinned' || state === 'skipped';
}

/** Gives what the cluster is to have outside a release. A pin without a revision asks for nothing. */
export function revisionBetweenRuns({ pin }: ClusterEntry, stable: string | undefined): string | undefined {
  return pin ? pin.revision : stable;
}

/** A window binds the cluster in its own time, and the cluster does not say which that is. */
export const lacksTimeZone = ({ hold }: ClusterEntry): boolean => hold?.cause === 'timeZone' && !hold.onlyCatchUp;

export function isUnderway({ state }: ClusterEntry): boolean {
  return state === 'progressing' || state === 'validating' || state === 'soaking';
}

export function healthySince({ evidence }: ClusterEntry): number | undefined {
  return evidence?.health.state === 'healthy' ? evidence.since : undefined;
}

export function failingSince({ evidence }: ClusterEntry): number | undefined {
  return evidence?.health.state === 'failed' ? evidence.since : undefined;
}

/** Whether the cluster has this revision or is getting it, so that assigning it again would write nothing. */
export function isOnRevision(entry: ClusterEntry, revision: string | null): boolean {
  if (revisionOf(entry) !== revision) return false;
  const { assignment, evidence } = entry;
  const flawed = assignment?.drift || assignment?.givenUp || assignment?.outdated || evidence?.leftovers;
  return !flawed && !hasCode(entry, HOOK_FAILED);
}

/** All of the cluster's assignment has been written, and a new one would mend nothing. */
export function isSettled(entry: ClusterEntry): boolean {
  const { assignment, evidence } = entry;
  if (!assignment?.revision || !assignment.confirmed || (assignment.steps && !assignment.carriedFrom)) return false;
  return !assignment.drift && !assignment.givenUp && !evidence?.leftovers && !hasCode(entry, HOOK_FAILED);
}

function hasCode({ evidence }: ClusterEntry, code: string): boolean {
  return evidence !== undefined && evidence.health.state !== 'healthy' && evidence.health.code === code;
}

/** The hub is not taking the cluster's write. That is not the cluster's fault, so its deadline does not run. */
export const isStalled = (entry: ClusterEntry): boolean => hasCode(entry, 'HubUnavailable');
export const wasOffline = (entry: ClusterEntry): boolean => hasCode(entry, 'Offline');
export const isRefused = (entry: ClusterEntry): boolean => hasCode(entry, 'WriteRefused');

/** Whether the run has a write for this cluster that may yet land. No run waits for a skipped cluster's write. */
export function awaitsWrite(entry: ClusterEntry): boolean {
  const settled = entry.assignment?.confirmed || isRefused(entry) || hasCode(entry, 'BeingDeleted');
  return isStarted(entry) && !entry.skippedBy && !settled;
}

/** Why a cluster has not passed, if there is more to say than its state. */
export function troubleOf({ evidence, inRun, hold }: ClusterEntry): string | undefined {
  if (inRun?.stuckSince !== undefined) return hold?.reason;
  if (evidence?.verdict && evidence.verdict.result !== 'passed') return evidence.verdict.text;
  return evidence && evidence.health.state !== 'healthy' ? evidence.health.reason : undefined;
}

/** The first cluster's reason comes before the other names, so that it is not what gets cut to fit. */
export function describeFailing(members: readonly Member[]): string {
  const [name, entry] = members.reduce((first, each) => (each[0] < first[0] ? each : first));
  const others = members.flatMap(([each]) => (each === name ? [] : each));
  const reason = (troubleOf(entry) ?? 'It has yet to pass.').replace(/[^.!?]$/, '$&.');
  return `Failing on ${name}: ${reason}${others.length > 0 ? ` Also failing: ${someNames(others)}.` : ''}`;
}
