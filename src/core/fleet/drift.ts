import { digestOf } from '../base/digest.ts';
import { deliveryLine, type Sequence } from '../model/sequence.ts';
import type { RolloutKey } from '../model/spec.ts';
import type { RolloutSummary } from '../view/types.ts';

/** What the metadata of one rollout's works on one cluster says. */
export interface WorkMark {
  rollout: RolloutKey;
  cluster: string;
  sequence: Sequence;
  /** Someone else has edited a work, it is being deleted, or a step is missing or left over. */
  disturbed: boolean;
  /** The works were rendered from the cluster's labels or claims. */
  varies: boolean;
  /** This changes with the status of any of the works too. */
  version: string;
}

/** Digests of the marks of one rollout that a sweep has read so far. */
export type Tally = {
  deliveries: number;
  versions: number;
  disturbed: number;
  varies: boolean;
};

const NO_WORKS: Tally = { deliveries: 0, versions: 0, disturbed: 0, varies: false };

export function tallied(tally: Tally | undefined, mark: WorkMark): Tally {
  const { deliveries, versions, disturbed, varies } = tally ?? NO_WORKS;
  const version = digestOf([mark.version]);
  return {
    deliveries: deliveries + digestOf([deliveryLine(mark)]),
    versions: versions + version,
    disturbed: disturbed + (mark.disturbed ? version : 0),
    varies: varies || mark.varies,
  };
}

export interface SweepFacts {
  /** What the sweep before this one found for the rollout. */
  foundBefore: number | undefined;
  /** A digest of every cluster's labels and claims. */
  labels: string;
  /** The rollout has no timer and no worker. */
  idle: boolean;
}

/**
 * Says whether a sweep wakes a rollout: its works have drifted, may be for other labels, or may tell of a change in
 * compliance. A rollout that is not idle can know of its drift and be unable to end it, as with half-written steps on an
 * offline cluster, so it is woken only when what is `found` changes. Drift is an event, so the same drift after a repair
 * is a new finding.
 */
export function judgeSweep(
  { digest, kind, nonCompliant, lastEvent, readsLabels }: RolloutSummary,
  tally: Tally = NO_WORKS,
  { foundBefore, labels, idle }: SweepFacts,
): { wake: boolean; found: number | undefined } {
  const drifted = tally.disturbed > 0 || String(tally.deliveries) !== digest;
  const findings = [
    ...(drifted ? [`drift ${tally.disturbed} ${tally.deliveries} ${digest} ${lastEvent}`] : []),
    ...(tally.varies || readsLabels ? [`labels ${labels}`] : []),
    ...(kind.startsWith('Policy') || nonCompliant !== undefined ? [`status ${tally.versions}`] : []),
  ];
  const found = findings.length > 0 ? digestOf(findings) : undefined;
  return { wake: (drifted && idle) || (found !== undefined && found !== foundBefore), found };
}

/** The digests of a rollout's statuses in the sweep before the last, and in the last. */
export type StatusesSeen = [older: number, last: number];

/**
 * Where the tick's watch has `missed` changes, a sweep wakes the rollouts whose statuses have changed. The last sweep may
 * have read a change just before the watch missed it, so the comparison is with the one before.
 */
export function compareStatuses(
  seen: StatusesSeen | undefined,
  { versions }: Tally = NO_WORKS,
  missed: boolean,
): { wake: boolean; seen: StatusesSeen } {
  const [older, last = 0] = seen ?? [];
  return { wake: missed && older !== versions && versions !== 0, seen: [missed ? versions : last, versions] };
}
