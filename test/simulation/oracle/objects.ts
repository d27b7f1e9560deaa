import { type Cluster, copyOf, groupUnder, NEVER, parseWorkName } from '../fleet.ts';
import { clashOf, objectsOf, partsOf, placementDocument, placementsOf, type Workload } from '../repo.ts';
import type { State } from './accepted.ts';
import { finding } from './checks.ts';
import { awaySpans, editionOf, type Records, STALE_VIEW_MS } from './facts.ts';
import type { Intent, Life } from './life.ts';
import { mayBeOnRevision } from './pins.ts';

/** The rollouts that Git wants to give this object to this cluster. Being offline changes nothing about that. */
function wanting({ rollouts, merge }: State, cluster: Cluster, object: string) {
  const selects = (placement: string) =>
    groupUnder(placementDocument(merge.layout, placement).spec, cluster) !== undefined;
  return (
    [...rollouts]
      .filter(
        ([, { workload, edition }]) => workload && object in objectsOf(workload) && placementsOf(edition).some(selects),
      )
      // A pin may ask for a revision that lacks one of the steps.
      .filter(([, { workload, edition }]) => object === workload?.app || !mayBeOnRevision(edition, cluster))
      .map(([name]) => name)
  );
}

/**
 * Invariant 7. The clusters' objects are those of the sandbox's agents. An object is owed to a cluster from when a
 * rollout is at rest there with it, until Git stops wanting it there. Before that, a rollback may rightly take it away.
 */
export class Objects {
  readonly #records: Records;
  /** By cluster and object, the rollout that was last at rest with it. */
  readonly #owed = new Map<Cluster, Map<string, string>>();
  /** By `<cluster> <work>`, the intent behind its last write. */
  readonly #causes = new Map<string, Intent | undefined>();

  constructor(records: Records) {
    this.#records = records;
    records.fleet.onDeleted = (cluster, object, work) => this.#deleted(cluster, object, work);
    // A cluster that is relabelled out of a rollout loses its objects by the membership rule, not by a change in Git.
    records.fleet.onMoved = (cluster) => {
      const owed = this.#owed.get(cluster) ?? new Map<string, string>();
      if (awaySpans(cluster, records.authors.editions).at(-1)?.to === NEVER) owed.clear();
      this.releaseUnwanted();
    };
  }

  /** Call this when the rollout may have come to rest, and before Git's state changes. */
  noteOwed({ name, cursor, tags }: Life) {
    const { git, fleet, authors, stage } = this.#records;
    const asked = git.latest?.rollouts.get(name);
    const { workload } = asked ?? {};
    if (!git.latest || !asked || !workload || !cursor || cursor.queued || cursor.run?.phase !== 'completed') return;
    const taken = cursor.requested?.change.commit === asked.commit && editionOf(authors, cursor.spec) === asked.edition;
    if (!taken || tags.get(cursor.stable) !== workload.tag) return;
    for (const cluster of fleet.clusters.values()) {
      const { works } = copyOf(cluster, name);
      const applied = partsOf(workload.tag).every((part) => {
        const work = works.get(part);
        return work?.tag === workload.tag && work.answer === 'healthy';
      });
      const leaving = awaySpans(cluster, [asked.edition]).some(({ to }) => to > stage.time.now() - 2 * STALE_VIEW_MS);
      if (!applied || leaving || cursor.ledger.get(cluster.name)?.assignment?.revision !== cursor.stable) continue;
      const owed = this.#owed.get(cluster) ?? new Map<string, string>();
      this.#owed.set(cluster, owed);
      for (const object of Object.keys(objectsOf(workload))) {
        if (owed.get(object) === name || !wanting(git.latest, cluster, object).includes(name)) continue;
        if (owed.has(object) && !wanting(git.latest, cluster, object).includes(owed.get(object) ?? ''))
          stage.note('object handed over', `${object} on ${cluster.name} to ${name}`);
        owed.set(object, name);
      }
    }
  }

  releaseUnwanted() {
    const state = this.#records.git.latest;
    if (!state) return;
    for (const [cluster, owed] of this.#owed)
      for (const object of owed.keys()) if (wanting(state, cluster, object).length === 0) owed.delete(object);
  }

  written(cluster: Cluster, work: string, cause: Intent | undefined) {
    this.#causes.set(`${cluster.name} ${work}`, cause);
  }

  /** For a write that brings a cluster a new revision. */
  clashingWrite(cluster: Cluster, rollout: string, tag: string) {
    const { git, authors, stage, lives } = this.#records;
    if (!git.clashed) return undefined;
    const long = stage.time.now() - STALE_VIEW_MS;
    const assignedAt = lives.get(rollout)?.assignedAt.get(cluster.name) ?? 0;
    // A worker decides on a write long before it lands, if it is frozen in between.
    const states = git.since(assignedAt - 1_000) ?? [];
    const isAsked = (name: string, wanted: string) =>
      states.length > 0 && states.every(({ rollouts }) => rollouts.get(name)?.workload?.tag === wanted);
    for (const [other, { works, reports }] of cluster.copies) {
      const held = (works.get('') ?? works.get('base'))?.tag;
      if (other === rollout || !held || !isAsked(rollout, tag) || !isAsked(other, held)) continue;
      const object = clashOf(authors.workloads.get(tag) as Workload, authors.workloads.get(held) as Workload);
      const since = reports.get(held)?.firstHealthyAt ?? NEVER;
      // A cluster that passes from one rollout's Placement to another's gets the new content before the old work goes.
      const stays = object && states.every((state) => wanting(state, cluster, object).includes(other));
      if (stays && since < Math.min(long, assignedAt - STALE_VIEW_MS))
        return finding(
          'clash-not-written',
          `${cluster.name} got ${object} from ${rollout}, and has another from ${other}.`,
        );
    }
    return undefined;
  }

  #deleted(cluster: Cluster, object: string, work: string) {
    const { stage, git } = this.#records;
    const { rollout } = parseWorkName(work);
    stage.note('object deleted', `${object} on ${cluster.name}, by ${work}`, rollout);
    if (!git.latest || !this.#owed.get(cluster)?.delete(object)) return;
    const cause = this.#causes.get(`${cluster.name} ${work}`);
    const [check, how] = cause?.restores
      ? (['object-survives-rollback', 'a rollback'] as const)
      : cause?.tag
        ? (['object-survives-move', `the revision ${cause.tag}`] as const)
        : (['object-survives-withdrawal', 'the deletion of the work'] as const);
    const wanted = `Git has wanted it there throughout, now from ${wanting(git.latest, cluster, object).join(' and ')}`;
    stage.fail(finding(check, `${cluster.name} lost ${object} to ${how} of ${rollout}. ${wanted}.`));
  }
}
