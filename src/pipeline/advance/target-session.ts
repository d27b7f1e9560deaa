import { type Dependency, type PendingWrite, purposeOf } from '../../core/engine/index.ts';
import { type Cursor, unprovenRevisions } from '../../core/model/cursor.ts';
import type { RepoIndex } from '../../core/model/desired.ts';
import type { Observation } from '../../core/model/observation.ts';
import type { Revision } from '../../core/model/revision.ts';
import { placementNames, type RolloutKey, type RolloutSpec, rolloutKey } from '../../core/model/spec.ts';
import { placementHashes } from '../../core/repo-index/waiting-placements.ts';
import type { Assignments, Target, Write, WriteOutcome } from '../../ports/hub.ts';
import type { Ports } from '../../ports/index.ts';
import type { WriteOptions } from './extensions/write-hooks.ts';
import type { Revisions } from './revisions.ts';

/** A dead watch looks like a quiet fleet, so the hub has to answer a request this often. */
const REFRESH_MS = 10_000;
/** A soak or a deadline ends only if the hub has answered this recently. */
const FRESH_MS = 1_000;
const RETRY_MS = 2_000;

/** Keeps a rollout's target open for its current placements, and makes sure that its watches are alive. */
export class TargetSession {
  readonly #ports: Pick<Ports, 'hub' | 'clock'>;
  readonly #onChange: () => void;
  readonly #revisions: Revisions;
  #open: { target: Target; dependencies: Map<RolloutKey, Target>; spec: RolloutSpec; scope: string } | undefined;
  #refreshedAt = Number.NEGATIVE_INFINITY;
  /** The departures for which the hub has already been read afresh, as the time when each cluster left. */
  readonly #departures = new Map<string, number>();

  constructor(ports: Pick<Ports, 'hub' | 'clock'>, revisions: Revisions, onChange: () => void) {
    this.#ports = ports;
    this.#revisions = revisions;
    this.#onChange = onChange;
  }

  covers(spec: RolloutSpec, index: RepoIndex | undefined): boolean {
    return this.#open?.scope === scopeOf(spec, index);
  }

  open(spec: RolloutSpec, index: RepoIndex | undefined): void {
    const { hub } = this.#ports;
    const onChange = this.#onChange;
    const target = hub.open({ spec, placementHashes: placementHashes(spec, index), onChange });
    const dependencies = new Map(
      dependenciesOf(spec, index).map((other) => [
        rolloutKey(other),
        hub.open({ spec: { ...other, placements: [] }, placementHashes: {}, onChange }),
      ]),
    );
    // The old targets close last, so that the caches which they share with the new ones stay warm.
    this.close();
    this.#open = { target, dependencies, spec, scope: scopeOf(spec, index) };
    this.#refreshedAt = Number.NEGATIVE_INFINITY;
  }

  get refreshAt(): number {
    return this.#refreshedAt + (this.observe().reachable ? REFRESH_MS : RETRY_MS);
  }

  async refresh(timerEnded: boolean): Promise<void> {
    const { clock } = this.#ports;
    if (clock.now() < (timerEnded ? this.#refreshedAt + FRESH_MS : this.refreshAt)) return;
    await Promise.all(this.#targets().map((target) => target.refresh()));
    this.#refreshedAt = clock.now();
  }

  /**
   * Decisions and clusters come over separate watches. If one stalls, a cluster that only went offline looks as if it
   * had left, and would lose its work. So the hub is read afresh after every departure.
   */
  async confirmDepartures(ledger: Cursor['ledger']): Promise<void> {
    let unchecked = false;
    for (const [name, { presence, assignment }] of ledger) {
      if (presence.is !== 'left' || !assignment?.revision || this.#departures.get(name) === presence.since) continue;
      this.#departures.set(name, presence.since);
      unchecked = true;
    }
    if (unchecked) await this.#open?.target.rereadMembers?.();
  }

  dependencies(index: RepoIndex | undefined, cursors: ReadonlyMap<RolloutKey, Cursor>): Map<RolloutKey, Dependency> {
    const found = new Map<RolloutKey, Dependency>();
    for (const [key, target] of this.#open?.dependencies ?? []) {
      const [desired, cursor] = [index?.rollouts[key], cursors.get(key)];
      if (desired && cursor) found.set(key, { desired, cursor, observation: target.observe(cursor.ledger) });
    }
    return found;
  }

  observe(assignments?: Assignments): Observation {
    return this.#open?.target.observe(assignments) ?? { reachable: false, reason: 'The hub has not been read yet.' };
  }

  hasSpecOf(cluster: string, revision: Revision): boolean {
    return !!this.#open?.target.hasSpecOf?.(cluster, revision);
  }

  async perform(
    cursor: Cursor,
    write: PendingWrite,
    others: Pick<Write, 'orphans' | 'isWantedElsewhere'>,
    options: WriteOptions,
  ): Promise<WriteOutcome> {
    if (!this.#open) return { kind: 'stale' };
    const { target, spec } = this.#open;
    const { cluster, sequence, revision: hash } = write;
    const common = { cluster, sequence, ...others, unproven: unprovenRevisions(cursor, hash) };
    if (hash === null) return target.remove({ ...common, ...options });
    const revision = await this.#revisions.load(rolloutKey(spec), hash);
    const { atOnce, noFurtherStep, passed, carriedFrom } = write;
    const how = { atOnce, noFurtherStep, passed, carriedFrom, purpose: purposeOf(write) };
    const commit = cursor.history.find((record) => record.hash === hash)?.change.commit ?? '';
    const stable =
      cursor.policies && cursor.stable ? await this.#revisions.load(rolloutKey(spec), cursor.stable) : undefined;
    if (revision) return target.write({ ...common, ...options, revision, commit, stable, ...how });
    const reason = `Revision ${hash} is missing from the table. Merge a change to the workload.`;
    return { kind: 'unavailable', reason };
  }

  close(): void {
    for (const target of this.#targets()) target.close();
    this.#open = undefined;
  }

  #targets(): Target[] {
    return this.#open ? [this.#open.target, ...this.#open.dependencies.values()] : [];
  }
}

function dependenciesOf(spec: RolloutSpec, index: RepoIndex | undefined): RolloutSpec[] {
  return (spec.dependsOn ?? []).flatMap((key) => index?.rollouts[key]?.spec ?? []);
}

function scopeOf(spec: RolloutSpec, index: RepoIndex | undefined): string {
  const names = placementNames(spec);
  return JSON.stringify([
    names,
    placementHashes(spec, index),
    spec.upgrade,
    dependenciesOf(spec, index).map(rolloutKey),
  ]);
}
