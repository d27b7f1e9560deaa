import { EMPTY_OUTBOX, withNewBatches } from '../../core/audit/records.ts';
import {
  awaitsDecision,
  type FoundRevision,
  needsRecovery,
  recoverCursor,
  selectedWaves,
} from '../../core/engine/index.ts';
import { emptyCursor } from '../../core/model/cursor.ts';
import type { Desired, RepoIndex } from '../../core/model/desired.ts';
import type { FleetView } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { rolloutKey } from '../../core/model/spec.ts';
import { targetOf } from '../../core/model/target.ts';
import { rolloutSummary } from '../../core/view/rollout.ts';
import type { Target } from '../../ports/hub.ts';
import type { Ports } from '../../ports/index.ts';
import { nothingReported } from '../../ports/reported.ts';
import type { Lease, Store } from '../../ports/store.ts';
import { messageOf } from '../../ports/system.ts';
import { RenewingLease } from '../advance/renewing-lease.ts';
import { indexHead } from '../revise/revise.ts';
import { RevisionFinder } from './revision-finder.ts';

export type RecoverPorts = Omit<Ports, 'notifiers' | 'dispatcher'>;

export interface RecoverOptions {
  /** By default every rollout is recovered. */
  rollout?: RolloutKey;
  stable?: string;
  dryRun?: boolean;
}

export interface Recovery {
  rollout: RolloutKey;
  /** `intact` means that the table already accounted for the hub, and `failed` that it still does not. */
  outcome: 'recovered' | 'intact' | 'failed';
  message: string;
}

/** A worker that finds the table behind the hub leaves within its minute of lingering. */
const LEASE_WAIT_MS = 150_000;

async function waitForLease({ store, clock, tuning }: RecoverPorts, rollout: RolloutKey): Promise<Lease> {
  for (const limit = clock.now() + LEASE_WAIT_MS; clock.now() < limit; await clock.sleep(1_000)) {
    const lease = await store.acquire(rollout, tuning.leaseMs);
    if (lease) return lease;
  }
  throw new Error('A worker is keeping its lease. Try again in a few minutes.');
}

/** Cluster API clusters carry no marks, so those on Git's class count as having Git's revision. */
async function readFleet(target: Target, { spec, revision }: Desired): Promise<FleetView> {
  await target.refresh();
  let fleet = target.observe();
  if (fleet.reachable && !targetOf(spec).fenced) {
    const selected = selectedWaves(spec, fleet).flat();
    fleet = target.observe(new Map(selected.map((name) => [name, { assignment: { revision, sequence: [0, 1] } }])));
  }
  if (!fleet.reachable) throw new Error(fleet.reason);
  return { ...fleet, deliveries: new Map(fleet.deliveries) };
}

function chosenStable(start: string, revisions: readonly FoundRevision[]): string {
  const [match, another] = revisions.filter(({ hash, stored }) => stored && hash.startsWith(start));
  if (match && !another) return match.hash;
  const choices = revisions.filter(({ stored }) => stored).map(({ hash }) => hash);
  throw new Error(`--stable "${start}" does not name one stored revision. Choose among: ${choices.join(', ')}.`);
}

async function rebuild(
  ports: RecoverPorts,
  finder: RevisionFinder,
  desired: Desired,
  target: Target,
  options: RecoverOptions,
): Promise<string> {
  const { store, hub, clock } = ports;
  const rollout = rolloutKey(desired.spec);
  const lease = options.dryRun ? undefined : new RenewingLease(ports, await waitForLease(ports, rollout));
  try {
    const state = lease ? lease.state : await store.readRollout(rollout);
    const before = state?.cursor ?? emptyCursor(desired.spec, clock.now());
    const fleet = await readFleet(target, desired);
    const onHub = new Set([...fleet.deliveries.values()].map(({ revision }) => revision));
    const found = await finder.find(before, desired, onHub);
    const stable = options.stable && chosenStable(options.stable, found);
    const revisions = found.filter(({ hash }) => onHub.has(hash) || hash === stable || hash === before.stable);
    const hasLiveReplicaSet =
      !desired.spec.upgrade && (await hub.takeover.replicaSet(desired.spec)).clusters.length > 0;
    const findings = {
      now: clock.now(),
      epoch: lease?.epoch ?? 0,
      desired,
      fleet,
      revisions,
      stable,
      hasLiveReplicaSet,
    };
    const { cursor, message } = recoverCursor(before, findings);
    const audit = withNewBatches(state?.audit ?? EMPTY_OUTBOX, before, cursor, findings.now);
    await lease?.save({ reported: nothingReported(), ...state, cursor, audit }, rolloutSummary(cursor));
    return message;
  } finally {
    await lease?.release(clock.now());
  }
}

async function recoverOne(
  ports: RecoverPorts,
  finder: RevisionFinder,
  desired: Desired,
  options: RecoverOptions,
): Promise<Recovery> {
  const rollout = rolloutKey(desired.spec);
  const { stable } = options;
  const target = ports.hub.open({ spec: desired.spec, placementHashes: {}, onChange: () => undefined });
  try {
    if (stable && !targetOf(desired.spec).canRollBack)
      throw new Error('An upgrade never returns to stable, so --stable does not apply. Leave it out.');
    // Read the hub first. A worker saves before it writes, so a healthy cursor read afterwards is never behind it.
    const fleet = await readFleet(target, desired);
    const cursor = (await ports.store.readRollout(rollout))?.cursor;
    const corrects = stable && !cursor?.stable?.startsWith(stable);
    if (needsRecovery(cursor, desired, fleet) || (corrects && cursor && awaitsDecision(cursor)))
      return { rollout, outcome: 'recovered', message: await rebuild(ports, finder, desired, target, options) };
    const message = 'The table accounts for all that is on the hub.';
    if (!corrects) return { rollout, outcome: 'intact', message };
    throw new Error(
      `${message} --stable was not applied: it only changes a run that a recovery has left halted. To go back, merge that revision's files.`,
    );
  } catch (error) {
    return { rollout, outcome: 'failed', message: messageOf(error) };
  } finally {
    target.close();
  }
}

/** Rebuilds the cursors that are behind the hub, from its works and the commits that they name. It writes no work. */
export async function recover(given: RecoverPorts, options: RecoverOptions = {}): Promise<Recovery[]> {
  const ports = options.dryRun ? { ...given, store: dryRunStore(given.store) } : given;
  while (!(await indexHead(ports)));
  const rollouts = (await ports.store.readIndex()).index?.rollouts ?? {};
  const onHub = new Set<string>();
  for await (const { marks } of ports.hub.surveyWorks()) for (const { rollout } of marks) onHub.add(rollout);
  const upgrades = Object.entries(rollouts).flatMap(([key, { spec, revision }]) =>
    !targetOf(spec).fenced && revision !== null ? [key] : [],
  );
  const finder = new RevisionFinder(ports);
  const results: Recovery[] = [];
  for (const rollout of options.rollout ? [options.rollout] : [...new Set([...onHub, ...upgrades])].sort()) {
    const desired = rollouts[rollout];
    const message =
      'Git has no valid rollout of this name, so its works are left alone. Restore it in Git and recover again.';
    results.push(desired ? await recoverOne(ports, finder, desired, options) : { rollout, outcome: 'failed', message });
  }
  return results;
}

/** Keeps the index and the revisions of a dry run in memory, and drops its notes. */
function dryRunStore(store: Store): Store {
  const revisions = new Map<string, Revision>();
  let committed: { version: number; index: RepoIndex } | undefined;
  return {
    ...store,
    readIndex: async () => committed ?? store.readIndex(),
    async commitIndex(version, index): Promise<boolean> {
      committed = { version: version + 1, index };
      return true;
    },
    getRevision: async (rollout, hash) => revisions.get(`${rollout} ${hash}`) ?? store.getRevision(rollout, hash),
    putRevision: async (rollout, revision) => void revisions.set(`${rollout} ${revision.hash}`, revision),
    writeNote: async () => undefined,
  };
}
