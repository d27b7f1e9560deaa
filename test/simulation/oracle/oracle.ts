import type { Cursor } from '../../../src/core/model/cursor.ts';
import { compareSequences, formatSequence, parseSequence, type Sequence } from '../../../src/core/model/sequence.ts';
import { MARK } from '../../../src/hub/works/marks.ts';
import type { Checks } from '../../../src/ports/github.ts';
import type { AcceptedWrite } from '../../../src/sandbox/hub/api-server.ts';
import type { StoredObject } from '../../../src/sandbox/hub/objects.ts';
import { unzip } from '../../../src/store/chunks.ts';
import { ROLLOUTS } from '../../../src/store/cursors.ts';
import { decodeState, type Head } from '../../../src/store/lease.ts';
import type { Item, Table } from '../../../src/store/table.ts';
import { tagOf } from '../../support/config-files.ts';
import { memoryTable } from '../../support/memory-table.ts';
import { type Edition, partsOf } from '../authors.ts';
import type { Services } from '../deployment.ts';
import { type Cluster, partOf } from '../fleet.ts';
import type { Invocation } from '../invocation.ts';
import { countOutcomes } from './coverage.ts';
import { unjustCursor, unjustIntent } from './cursors.ts';
import type { Commit, Facts } from './facts.ts';

interface Intent {
  cluster: string;
  sequence: Sequence;
  /** Missing for a deletion. */
  tag: string | undefined;
  restores: boolean;
}

const sequenceOf = ({ metadata }: StoredObject) => parseSequence(metadata.annotations?.[MARK.sequence]) ?? [0, 0];

/** Watches all that lands in the table, on the hub and on GitHub, and judges each write as it does. */
export class Oracle {
  readonly table = memoryTable();
  readonly services: Services;
  /** The last one that the table accepted. */
  cursor: Cursor | undefined;
  readonly tags = new Map<string | null | undefined, string>();
  /** Checks, as `<commit> <name>`, on which a post landed after one that was sent later. GitHub has no fence. */
  readonly overtaken = new Set<string>();
  readonly #postSentAt = new Map<string, number>();
  readonly #facts: Facts;
  readonly #intents = new Map<string, Intent>();
  readonly #assignedAt = new Map<string, number>();
  readonly #firstEdition = new Map<number, number>();
  readonly #chunks = new Map<string, Item>();
  #head: Head = { epoch: 0 };

  constructor(facts: Facts) {
    this.#facts = facts;
    facts.fleet.hub.onWrite((write) => write.kind === 'ManifestWork' && this.#written(write));
    this.services = {
      hub: facts.fleet.hub.transport,
      table: (invocation) => this.#watchedTable(invocation),
      github: (invocation) => ({ ...facts.github, checks: this.#watchedChecks(invocation) }),
    };
  }

  #watchedChecks(invocation: Invocation): Checks {
    const { github, stage } = this.#facts;
    return {
      ...github.checks,
      post: (check, handle) => {
        const key = `${check.commit} ${check.name}`;
        const sentAt = invocation.sentAt.get(check) ?? 0;
        const late = sentAt < (this.#postSentAt.get(key) ?? 0);
        if (late) this.overtaken.add(key);
        else this.#postSentAt.set(key, sentAt);
        stage.note(late ? 'post overtaken' : 'check posted', `${invocation.name} ${check.externalId} ${check.state}`);
        return github.checks.post(check, handle);
      },
    };
  }

  #watchedTable(invocation: Invocation): Table {
    const { get, query, put, swap, remove, due } = this.table;
    return {
      ...{ get, query, remove, due },
      put: (item) => {
        if (item.bytes) this.#chunks.set(item.writer, item);
        return put(item);
      },
      swap: async (item, expected) => {
        const landed = await swap(item, expected);
        if (landed && item.pk === ROLLOUTS) this.#headWritten(item, invocation);
        return landed;
      },
    };
  }

  #headWritten(item: Item, invocation: Invocation) {
    const [old, head] = [this.#head, JSON.parse(item.data ?? '') as Head];
    this.#head = head;
    if (head.epoch > old.epoch) this.#facts.stage.note(old.lease ? 'takeover' : 'lease taken', invocation.name);
    const chunk = head.blob?.id === old.blob?.id ? undefined : this.#chunks.get(head.blob?.id ?? '');
    const cursor = chunk?.bytes && decodeState({ format: chunk.format, text: unzip(chunk, chunk.bytes) }).cursor;
    if (cursor) this.#committed(cursor, invocation.sentAt.get(chunk) ?? 0);
  }

  #committed(cursor: Cursor, at: number) {
    const { authors, stage } = this.#facts;
    const [before, { run }] = [this.cursor, cursor];
    this.cursor = cursor;
    if (!run) return;
    const editionOf = ({ spec }: Cursor) => Number(spec.windows[0]?.reason);
    if (!this.#firstEdition.has(run.number)) this.#firstEdition.set(run.number, editionOf(before ?? cursor));
    const editions = authors.editions.slice(this.#firstEdition.get(run.number), editionOf(cursor) + 1);
    if (run.kind === 'rollout')
      this.tags.set(run.revision, authors.merges.find(({ commit }) => commit === run.change.commit)?.tag ?? '');
    const commit: Commit = {
      ...this.#facts,
      ...{ before, cursor, run, at, editions, edition: editions.at(-1) as Edition },
      ...{ tags: this.tags, tag: this.tags.get(run.revision) ?? '', assignedAt: this.#assignedAt },
    };
    countOutcomes(commit);
    const violations = this.#takeIntents(commit).map(([name, entry]) => unjustIntent(commit, name, entry));
    for (const violation of [...violations, unjustCursor(commit)]) if (violation) stage.fail(violation);
  }

  /** Returns the entries that are assigned something new, as opposed to the same under a higher sequence. */
  #takeIntents({ before, cursor, run, at, stage }: Commit) {
    return [...cursor.ledger].filter(([cluster, { assignment }]) => {
      if (!assignment) return false;
      const { sequence, revision } = assignment;
      if (this.#intents.has(`${cluster} ${formatSequence(sequence)}`)) return false;
      const intent = { cluster, sequence, tag: this.tags.get(revision), restores: run.kind === 'rollback' };
      this.#intents.set(`${cluster} ${formatSequence(sequence)}`, intent);
      const old = before?.ledger.get(cluster)?.assignment;
      if (old?.revision === revision) {
        stage.note('intent restamped', cluster);
        return false;
      }
      this.#assignedAt.set(cluster, at);
      return true;
    });
  }

  #written({ verb, namespace, before, after }: AcceptedWrite) {
    const { fleet, stage } = this.#facts;
    const cluster = fleet.clusters.get(namespace) as Cluster;
    const work = (verb === 'delete' ? before : after) as StoredObject;
    const tag = verb === 'delete' ? undefined : tagOf(work);
    stage.note(tag ? 'work written' : 'work deleted', `${namespace} ${work.metadata.name} ${tag} ${sequenceOf(work)}`);
    const violation = tag ? this.#unjustWrite(cluster, work, before) : this.#unjustDelete(cluster, work);
    if (violation) stage.fail(violation);
    if (!tag || work.metadata.generation !== before?.metadata.generation) fleet.written(cluster, partOf(work), tag);
  }

  #unjustWrite(cluster: Cluster, work: StoredObject, before: StoredObject | undefined) {
    const [tag = '', sequence] = [tagOf(work), sequenceOf(work)];
    const intent = this.#intents.get(`${cluster.name} ${formatSequence(sequence)}`);
    // A work that is letting go of resources for another step carries the new marks on its old workload.
    const releasing = work.metadata.annotations?.[MARK.releasing] && tagOf(before) === tag;
    if (intent && releasing) return undefined;
    if (intent?.tag !== tag) return `Invariant 1: ${cluster.name} got ${tag}, which no saved intent asks for.`;
    if (before && tagOf(before) !== tag && compareSequences(sequenceOf(before), sequence) > 0)
      return `Invariant 4: ${cluster.name} got ${tag} over the newer ${tagOf(before)}.`;
    const earlier = partsOf(tag)[partsOf(tag).indexOf(partOf(work)) - 1];
    if (earlier === undefined || intent.restores || tagOf(before) === tag) return undefined;
    this.#facts.stage.note('later step written');
    return cluster.healthyParts.has(`${earlier} ${tag}`)
      ? undefined
      : `Invariant 1: ${cluster.name} got a step of ${tag} before the step ahead of it was healthy.`;
  }

  #unjustDelete({ name }: Cluster, work: StoredObject) {
    const asked = [...this.#intents.values()].some(
      ({ cluster, sequence, tag }) =>
        cluster === name &&
        compareSequences(sequence, sequenceOf(work)) >= 0 &&
        (tag === undefined || !partsOf(tag).includes(partOf(work))),
    );
    return asked ? undefined : `Invariant 5: ${name} lost ${work.metadata.name}, which no saved intent asks for.`;
  }
}
