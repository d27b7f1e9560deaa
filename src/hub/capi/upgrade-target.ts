import type { Delivery, Observation, PlacementView } from '../../core/model/observation.ts';
import type { Upgrade } from '../../core/model/spec.ts';
import { isTargeted } from '../../core/ownership/claims.ts';
import type { ClassState } from '../../core/upgrades/classes.ts';
import { upgradeHealth } from '../../core/upgrades/health.ts';
import { localClass, selectTargets, UPGRADE_PLACEMENT, upgradeHash } from '../../core/upgrades/targets.ts';
import type { Assignments, RevisionWrite, Target, TargetOptions, WriteOutcome } from '../../ports/hub.ts';
import { messageOf, ServiceError } from '../../ports/system.ts';
import { Refusal, StaleWriteError } from '../kube/api.ts';
import { type HubContext, Informer } from '../kube/informer.ts';
import { type ClusterRecord, classesOf, clustersOf } from './cluster-record.ts';
import { type ClusterScope, moveCluster } from './move-cluster.ts';
import { PartWatches } from './part-watches.ts';
import { type ApiVersion, servedVersion } from './versions.ts';

interface Connection extends ClusterScope {
  classes: Informer<ClassState>;
  parts: PartWatches;
  selected?: { changes: number; placements: ReadonlyMap<string, PlacementView> };
}

/** Clusters carry no mark, so one holds a revision exactly when it has that revision's class. */
function revisionsOf(clusters: ReadonlyMap<string, ClusterRecord>): Map<string, string> {
  const revisions = new Map<string, string>();
  const hashes = new Map<string, string>();
  for (const [name, cluster] of clusters) {
    const className = localClass(cluster);
    if (!className) continue;
    const hash = hashes.get(className) ?? upgradeHash(className);
    hashes.set(className, hash);
    revisions.set(name, hash);
  }
  return revisions;
}

function unusableRevisionsOf(classes: ReadonlyMap<string, ClassState>): Map<string, string> {
  return new Map([...classes].flatMap(([name, { problem }]) => (problem ? [[upgradeHash(name), problem]] : [])));
}

function deliveriesOf(
  { clusters, classes, parts }: Connection,
  revisions: ReadonlyMap<string, string>,
  assignments: Assignments,
): Map<string, Delivery> {
  const deliveries = new Map<string, Delivery>();
  for (const [name, { assignment }] of assignments) {
    const cluster = clusters.cache.values.get(name);
    const revision = revisions.get(name);
    if (cluster && assignment && revision === assignment.revision)
      deliveries.set(name, {
        revision,
        sequence: assignment.sequence,
        health: upgradeHealth(
          cluster.report,
          parts.of(name, cluster),
          classes.cache.values.get(cluster.class?.name ?? ''),
        ),
        edited: false,
        deleting: cluster.deleting,
      });
  }
  return deliveries;
}

/** This target moves the Cluster API clusters of the rollout's namespace to a ClusterClass. */
export class UpgradeTarget implements Target {
  readonly #context: HubContext;
  readonly #upgrade: Upgrade;
  readonly #options: TargetOptions;
  #connection: Connection | undefined;
  #disconnectedReason = 'The hub has not been read yet.';
  #closed = false;

  constructor(context: HubContext, upgrade: Upgrade, options: TargetOptions) {
    this.#context = context;
    this.#upgrade = upgrade;
    this.#options = options;
  }

  async refresh(): Promise<void> {
    try {
      const version = await servedVersion(this.#context.api, this.#options.spec.namespace, this.#connection?.version);
      if (this.#closed) return;
      const { clusters, classes, parts, upgrade } = this.#connect(version);
      await Promise.all([clusters.sync(), classes.sync()]);
      await parts.sync(
        [...clusters.cache.values].flatMap(([name, cluster]) =>
          cluster.class && isTargeted(upgrade, name, cluster.labels) ? cluster : [],
        ),
      );
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      const changed = this.#connection !== undefined || this.#disconnectedReason !== error.message;
      this.#disconnect(error.message);
      if (changed && !this.#closed) this.#options.onChange();
    }
  }

  observe(assignments: Assignments = new Map()): Observation {
    const connection = this.#connection;
    const reason = this.#problem();
    if (reason || !connection) return { reachable: false, reason: reason ?? this.#disconnectedReason };
    const clusters = connection.clusters.cache.values;
    const placements = this.#placements(connection);
    const observedRevisions = revisionsOf(clusters);
    return {
      reachable: true,
      placements,
      clusters,
      observedRevisions,
      unusableRevisions: unusableRevisionsOf(connection.classes.cache.values),
      deliveries: deliveriesOf(connection, observedRevisions, assignments),
    };
  }

  async write(write: RevisionWrite): Promise<WriteOutcome> {
    const { hash, content } = write.revision;
    if (content.target !== 'clusterClass')
      return { kind: 'refused', reason: `Revision ${hash} names no ClusterClass.` };
    const reason = this.#problem();
    if (reason || !this.#connection) return { kind: 'unavailable', reason: reason ?? this.#disconnectedReason };
    try {
      return await moveCluster(this.#connection, write, content.className);
    } catch (error) {
      if (error instanceof StaleWriteError) return { kind: 'stale' };
      if (!(error instanceof ServiceError)) throw error;
      return { kind: error instanceof Refusal ? 'refused' : 'unavailable', reason: messageOf(error) };
    }
  }

  /** A Cluster is never deleted, and there is nothing of Rollwave's on it to take away. */
  async remove(): Promise<WriteOutcome> {
    return { kind: 'done' };
  }

  close(): void {
    this.#closed = true;
    this.#disconnect('The view of the hub is closed.');
  }

  #problem(): string | undefined {
    const { clusters, classes, parts } = this.#connection ?? {};
    return clusters?.problem ?? classes?.problem ?? parts?.problem;
  }

  #connect(version: ApiVersion): Connection {
    if (this.#connection?.version === version) return this.#connection;
    this.#disconnect(this.#disconnectedReason);
    const { spec, onChange } = this.#options;
    const { namespace } = spec;
    this.#connection = {
      api: this.#context.api,
      version,
      namespace,
      upgrade: this.#upgrade,
      clusters: new Informer(this.#context, clustersOf(version, namespace), onChange),
      classes: new Informer(this.#context, classesOf(version, namespace), onChange),
      parts: new PartWatches(this.#context, version, namespace, onChange),
    };
    return this.#connection;
  }

  #disconnect(reason: string): void {
    this.#connection?.clusters.close();
    this.#connection?.classes.close();
    this.#connection?.parts.close();
    this.#connection = undefined;
    this.#disconnectedReason = reason;
  }

  #placements(connection: Connection): ReadonlyMap<string, PlacementView> {
    const { namespace, upgrade, clusters, classes } = connection;
    const changes = clusters.cache.changes + classes.cache.changes;
    if (connection.selected?.changes !== changes) {
      const classExists = classes.cache.values.get(upgrade.className)?.deleting === false;
      const view = selectTargets({ namespace, upgrade, classExists, clusters: clusters.cache.values });
      connection.selected = { changes, placements: new Map([[UPGRADE_PLACEMENT, view]]) };
    }
    return connection.selected.placements;
  }
}
