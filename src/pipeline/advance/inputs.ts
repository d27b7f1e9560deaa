import type { PendingWrite } from '../../core/engine/index.ts';
import { type IndexFreshness, type Input, mayBeStale, revisionsToCompare, staleHold } from '../../core/engine/index.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { Desired, RepoIndex } from '../../core/model/desired.ts';
import { HOLD_KINDS } from '../../core/model/hold.ts';
import type { LiveReplicaSet } from '../../core/model/observation.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import { isWantedElsewhere, objectsKeptByOthers } from '../../core/ownership/keepers.ts';
import { objectsInOthersReleases, objectsToOrphan } from '../../core/ownership/orphans.ts';
import { asPromoted, newestProven } from '../../core/promotion/proof.ts';
import type { Write } from '../../ports/hub.ts';
import type { Ports } from '../../ports/index.ts';
import { messageOf } from '../../ports/system.ts';
import type { InboxAndIndex } from './inbox-poller.ts';
import { Neighbours } from './neighbours.ts';
import { UpstreamReader } from './promotion.ts';
import type { Revisions } from './revisions.ts';
import { SpecComparison } from './spec-comparison.ts';
import type { TargetSession } from './target-session.ts';

type InputPorts = Pick<Ports, 'hub' | 'store' | 'github' | 'clock' | 'log' | 'tuning'>;
type OutsideInput = Omit<Input, 'now' | 'epoch' | 'attempts' | 'verdicts'>;

const REPLICA_SET_MAX_AGE_MS = 10_000;
const DEPENDENCY_MAX_AGE_MS = 2_000;
const HEAD_MAX_AGE_MS = 10_000;
/** The loop waits for the branch head, and must go on when GitHub hangs. */
const HEAD_TIMEOUT_MS = 3_000;

export class Inputs {
  readonly #ports: InputPorts;
  readonly #target: TargetSession;
  readonly #revisions: Revisions;
  readonly #neighbours: Neighbours;
  readonly #upstream: UpstreamReader;
  readonly #specs: SpecComparison;
  #replicaSet: LiveReplicaSet | undefined;
  #replicaSetReadAt = Number.NEGATIVE_INFINITY;
  /** An outdated cursor can only keep a cluster waiting, since the hub has to agree with the cursor. */
  readonly #dependencies = new Map<RolloutKey, Cursor>();
  #dependenciesReadAt = Number.NEGATIVE_INFINITY;
  #head: { commit: string | undefined; indexCommit: string | undefined; readAt: number } | undefined;
  #freshness: IndexFreshness | undefined;
  #tableTrusted = false;

  constructor(ports: InputPorts, target: TargetSession, revisions: Revisions, onChange: () => void) {
    this.#ports = ports;
    this.#target = target;
    this.#revisions = revisions;
    this.#neighbours = new Neighbours(ports, revisions, onChange);
    this.#upstream = new UpstreamReader(ports);
    this.#specs = new SpecComparison(target, revisions);
  }

  async refresh(cursor: Cursor, { inbox, index }: InboxAndIndex, timerEnded: boolean): Promise<void> {
    const desired = index?.rollouts[cursor.rollout];
    await this.#upstream.refresh(cursor, desired);
    const upstream = this.#upstream.current(desired);
    await Promise.all([
      this.#refreshReplicaSet(
        cursor,
        desired && (newestProven(cursor, desired, upstream)?.desired ?? asPromoted(cursor, desired)),
      ),
      this.#target.refresh(timerEnded),
      this.#refreshDependencies(cursor),
    ]);
    await this.#target.confirmDepartures(cursor.ledger);
    await this.#neighbours.refresh(cursor, index, () => this.#target.observe(cursor.ledger));
    const view = this.#target.observe(cursor.ledger);
    if (view.reachable) await this.#revisions.loadInputs(cursor.rollout, view);
    const compared = revisionsToCompare(cursor, { desired, upstream, commands: inbox.commands });
    await this.#specs.load(cursor.rollout, compared, () => this.#target.observe(cursor.ledger));
    this.#freshness = await this.#checkTable(cursor, index);
  }

  refreshAt(cursor: Cursor, index: RepoIndex | undefined): number {
    const others = [
      this.#dependenciesDueAt(cursor),
      this.#neighbours.dueAt(cursor, index),
      this.#upstream.dueAt(cursor),
    ];
    return Math.min(this.#target.refreshAt, ...others);
  }

  /** The rollout waits for something of another that nobody would wake it for. */
  mustPoll(cursor: Cursor, index: RepoIndex | undefined): boolean {
    return this.#neighbours.inheritsHolds(cursor, index) || this.#upstream.failed;
  }

  close(): void {
    this.#neighbours.close();
  }

  /** The result is valid only until the next await. */
  current(cursor: Cursor, { inbox, index }: InboxAndIndex): OutsideInput {
    const { graceMs, featureGates } = this.#ports.tuning;
    const observation = this.#target.observe(cursor.ledger);
    const outdated = observation.reachable ? this.#revisions.outdated(observation) : undefined;
    return {
      graceMs,
      featureGates,
      desired: index?.rollouts[cursor.rollout],
      freeze: index?.freeze ?? [],
      placementErrors: index?.placementErrors ?? {},
      placementsInGit: index?.placements,
      waitingPlacements: index?.waitingPlacements,
      commands: inbox.commands,
      liveReplicaSet: mayMeetReplicaSet(cursor) ? this.#replicaSet : undefined,
      indexFreshness: this.#freshness,
      observation,
      outdated,
      ...this.#specs.current(observation, outdated),
      upstream: this.#upstream.current(index?.rollouts[cursor.rollout]),
      neighbourhood: this.#neighbours.current(index),
      dependencies: this.#target.dependencies(index, this.#dependencies),
    };
  }

  /** Says which objects must stay on the cluster if this write drops them, and which are no leftovers. */
  wantedByOthers(
    cursor: Cursor,
    index: RepoIndex | undefined,
    { cluster, rollback }: PendingWrite,
  ): Pick<Write, 'orphans' | 'isWantedElsewhere'> {
    const neighbourhood = this.#neighbours.current(index);
    const rollouts = index?.rollouts ?? {};
    const orphans = new Set([
      ...objectsToOrphan(rollouts, cursor.rollout, rollback),
      ...(neighbourhood ? objectsKeptByOthers(cursor, neighbourhood, cluster) : []),
      ...(neighbourhood ? objectsInOthersReleases(neighbourhood, cluster) : []),
    ]);
    return { orphans, isWantedElsewhere: (key) => isWantedElsewhere(rollouts, cursor.spec, key) };
  }

  async #refreshReplicaSet(cursor: Cursor, desired: Desired | undefined): Promise<void> {
    if (!mayMeetReplicaSet(cursor)) return;
    const { hub, store, clock } = this.#ports;
    const { rollout, spec, adoption } = cursor;
    const last = this.#replicaSet;
    // Git may move on during an adoption, but stable is what has to cover the old set's objects.
    const revision = (adoption ? cursor.stable : desired?.revision) ?? null;
    if (last?.revision === revision && clock.now() - this.#replicaSetReadAt < REPLICA_SET_MAX_AGE_MS) return;
    try {
      // Most rollouts have no live set, so the revision is loaded only once there is reason to expect one.
      const expected = adoption || last?.clusters.length || cursor.gates.some(({ kind }) => kind === 'adoption');
      let content = expected && revision !== null ? await store.getRevision(rollout, revision) : undefined;
      let found = await hub.takeover.replicaSet(spec, content);
      if (!content && revision !== null && found.clusters.length > 0) {
        content = await store.getRevision(rollout, revision);
        if (!content) throw new Error(`Revision ${revision} is missing from the table.`);
        found = await hub.takeover.replicaSet(spec, content);
      }
      const { adoptable, ...set } = found;
      const adoptNext = adoptable && !set.difference && !adoption;
      if (adoptNext && adoptable.hash !== last?.asFound) await store.putRevision(rollout, adoptable);
      this.#replicaSet = { revision, ...set, ...(adoptNext && { asFound: adoptable.hash }) };
      this.#replicaSetReadAt = clock.now();
    } catch (error) {
      this.#replicaSet = { revision, clusters: [], unreadable: messageOf(error) };
    }
  }

  #dependenciesDueAt({ spec, ledger }: Cursor): number {
    const waiting =
      spec.dependsOn?.length &&
      [...ledger.values()].some(({ hold }) => hold && HOLD_KINDS[hold.cause] === 'dependency');
    return waiting ? this.#dependenciesReadAt + DEPENDENCY_MAX_AGE_MS : Number.POSITIVE_INFINITY;
  }

  async #refreshDependencies(cursor: Cursor): Promise<void> {
    const { store, clock, log } = this.#ports;
    if (clock.now() < this.#dependenciesDueAt(cursor)) return;
    const read = async (key: RolloutKey): Promise<void> => {
      try {
        const state = await store.readRollout(key);
        if (state) this.#dependencies.set(key, state.cursor);
      } catch (error) {
        log.warn('Could not read a dependency', { dependency: key, error: messageOf(error) });
      }
    };
    await Promise.all((cursor.spec.dependsOn ?? []).map(read));
    this.#dependenciesReadAt = clock.now();
  }

  /**
   * Compares the index with the branch head if the table may come from a backup. Nobody replaces a table during a
   * lease, so after the table has passed once, every change that this worker sees is drift.
   */
  async #checkTable(cursor: Cursor, index: RepoIndex | undefined): Promise<IndexFreshness | undefined> {
    if (this.#tableTrusted) return undefined;
    const before = this.#target.observe(cursor.ledger);
    // The hub may be back by the time of the decision, and the engine must then know that nothing was checked.
    if (!before.reachable) return 'unknown';
    const freshness = mayBeStale(cursor, before) ? await this.#compareWithHead(cursor, index) : undefined;
    const after = this.#target.observe(cursor.ledger);
    this.#tableTrusted = after.reachable && !staleHold(cursor, after, freshness);
    return freshness;
  }

  async #compareWithHead({ rollout }: Cursor, index: RepoIndex | undefined): Promise<IndexFreshness> {
    const { clock } = this.#ports;
    if (!this.#head || this.#head.indexCommit !== index?.commit || clock.now() - this.#head.readAt >= HEAD_MAX_AGE_MS)
      this.#head = { commit: await readHead(this.#ports), indexCommit: index?.commit, readAt: clock.now() };
    const { commit } = this.#head;
    if (commit === undefined) return 'unknown';
    if (commit !== index?.commit) return 'behind';
    return index.result.kept.some((kept) => kept.rollout === rollout) ? 'unknown' : 'current';
  }
}

/** A live ManifestWorkReplicaSet matters before the rollout's first write, and while the rollout adopts the set. */
function mayMeetReplicaSet({ stable, run, spec, adoption }: Cursor): boolean {
  return !!adoption || (stable === undefined && run?.phase !== 'running' && !spec.upgrade);
}

async function readHead({ github, clock, log }: InputPorts): Promise<string | undefined> {
  const done = new AbortController();
  try {
    return await Promise.race([github.repo.head(), clock.sleep(HEAD_TIMEOUT_MS, done.signal).then(() => undefined)]);
  } catch (error) {
    log.warn('Could not read the branch head', { error: messageOf(error) });
    return undefined;
  } finally {
    done.abort();
  }
}
