import type { ClusterEntry } from '../../../src/core/model/cluster-entry.ts';
import type { Cursor } from '../../../src/core/model/cursor.ts';
import { compareSequences, formatSequence, parseSequence } from '../../../src/core/model/sequence.ts';
import { MARK } from '../../../src/hub/works/marks.ts';
import type { Checks } from '../../../src/ports/github.ts';
import type { AcceptedWrite } from '../../../src/sandbox/hub/api-server.ts';
import type { StoredObject } from '../../../src/sandbox/hub/objects.ts';
import { type Blob, unzip } from '../../../src/store/chunks.ts';
import { ROLLOUTS } from '../../../src/store/cursors.ts';
import { decodeState, type Head } from '../../../src/store/lease.ts';
import { REPO } from '../../../src/store/repo-index.ts';
import type { Item, Table } from '../../../src/store/table.ts';
import { tagOf } from '../../support/config-files.ts';
import { memoryTable } from '../../support/memory-table.ts';
import type { Services } from '../deployment.ts';
import { type Cluster, copyOf, parseWorkName } from '../fleet.ts';
import type { Invocation } from '../invocation.ts';
import { nameOf, partsOf } from '../repo.ts';
import { Accepted } from './accepted.ts';
import { judgeUnchanged } from './carry-over.ts';
import { finding } from './checks.ts';
import { countOutcomes } from './coverage.ts';
import { unjustCursor, unjustIntent } from './cursors.ts';
import { type Commit, editionOf, type Facts, imagesSince, type Records } from './facts.ts';
import { type Intent, Life } from './life.ts';
import { noteApprovedLosses } from './losses.ts';
import { Objects } from './objects.ts';
import { placementPastGate } from './weakening.ts';

const sequenceOf = ({ metadata }: StoredObject) => parseSequence(metadata.annotations?.[MARK.sequence]) ?? [0, 0];

/** Watches all that lands in the table, on the hub and on GitHub, and judges each write as it does. */
export class Oracle {
  readonly table = memoryTable();
  readonly services: Services;
  readonly git: Accepted;
  readonly lives = new Map<string, Life>();
  /** Checks, as `<commit> <name>`, on which a post landed after one that was sent later. GitHub has no fence. */
  readonly overtaken = new Set<string>();
  readonly #postSentAt = new Map<string, number>();
  readonly #records: Records;
  readonly #objects: Objects;
  readonly #chunks = new Map<string, Item>();
  #indexBlob: string | undefined;

  constructor(facts: Facts) {
    this.git = new Accepted(facts);
    this.#records = { ...facts, git: this.git, lives: this.lives };
    this.#objects = new Objects(this.#records);
    facts.fleet.hub.onWrite((write) => {
      if (write.kind === 'ManifestWork') this.#workWritten(write);
      if (write.kind === 'Placement') this.#placementWritten(write);
    });
    this.services = {
      hub: facts.fleet.hub.transport,
      table: (invocation) => this.#watchedTable(invocation),
      github: (invocation) => ({ ...facts.github, checks: this.#watchedChecks(invocation) }),
    };
  }

  lifeOf(name: string) {
    const life = this.lives.get(name) ?? new Life(name);
    this.lives.set(name, life);
    return life;
  }

  #watchedChecks(invocation: Invocation): Checks {
    const { github, stage } = this.#records;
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
    const { get, query, range, put, swap, remove, due } = this.table;
    return {
      ...{ get, query, range, remove, due },
      put: (item) => {
        if (item.bytes) this.#chunks.set(item.writer, item);
        return put(item);
      },
      swap: async (item, expected) => {
        const landed = await swap(item, expected);
        if (landed && item.pk === ROLLOUTS) this.#headWritten(item, invocation);
        if (landed && item.pk === REPO && item.sk === 'index') this.#indexWritten(item);
        return landed;
      },
    };
  }

  #indexWritten(item: Item) {
    const { blob } = JSON.parse(item.data ?? '') as { blob: Blob };
    const chunk = blob.id === this.#indexBlob ? undefined : this.#chunks.get(blob.id);
    if (!chunk?.bytes) return;
    this.#indexBlob = blob.id;
    const old = this.git.latest;
    for (const life of this.lives.values()) this.#objects.noteOwed(life);
    this.git.take(JSON.parse(unzip(chunk, chunk.bytes)));
    if (this.git.latest !== old) this.#objects.releaseUnwanted();
  }

  #headWritten(item: Item, invocation: Invocation) {
    const life = this.lifeOf(nameOf(item.sk));
    const [old, head] = [life.head, JSON.parse(item.data ?? '') as Head];
    life.head = head;
    if (head.epoch > old.epoch)
      this.#records.stage.note(old.lease ? 'takeover' : 'lease taken', invocation.name, life.name);
    const chunk = head.blob?.id === old.blob?.id ? undefined : this.#chunks.get(head.blob?.id ?? '');
    const cursor = chunk?.bytes && decodeState({ format: chunk.format, text: unzip(chunk, chunk.bytes) }).cursor;
    if (cursor) this.#committed(life, cursor, invocation.sentAt.get(chunk) ?? 0);
  }

  #committed(life: Life, cursor: Cursor, at: number) {
    const { authors, stage, given } = this.#records;
    const [before, { run }] = [life.cursor, cursor];
    const edition = editionOf(authors, cursor.spec);
    life.note(cursor, edition, stage.time.now(), authors.orderOf(this.git.latest?.merge.commit ?? ''));
    if (!run) return;
    const first = life.firstEdition.get(run.number) ?? editionOf(authors, (before ?? cursor).spec).number;
    life.firstEdition.set(run.number, first);
    const editions = authors.editions.slice(first, edition.number + 1).filter(({ rollout }) => rollout === life.name);
    for (const { kind, revision, change, forPins } of [run, ...(cursor.queued ? [cursor.queued] : [])]) {
      const asked = authors.merges[authors.orderOf(change.commit)]?.rollouts[life.name];
      if (kind === 'rollout' && !forPins) life.tags.set(revision, asked?.workload.tag ?? '');
    }
    const commit: Commit = {
      ...this.#records,
      ...{ life, before, cursor, run, at, editions, edition, tag: life.tags.get(run.revision) ?? '' },
      commands: given().filter(({ rollout }) => rollout === life.name),
    };
    countOutcomes(commit);
    noteApprovedLosses(commit);
    const violations = this.#takeIntents(commit).map(([cluster, entry, intent]) =>
      judgeUnchanged(commit, cluster, intent, () => unjustIntent(commit, cluster.name, entry)),
    );
    for (const violation of [...violations, ...unjustCursor(commit)]) if (violation) stage.fail(violation, life.name);
    this.#objects.noteOwed(life);
  }

  /** Returns the entries that are assigned something new, as opposed to the same under a higher sequence. */
  #takeIntents({ life, before, cursor, run, at, stage, fleet, authors }: Commit) {
    return [...cursor.ledger].flatMap(([cluster, entry]): [Cluster, ClusterEntry, Intent][] => {
      if (!entry.assignment) return [];
      const { sequence, revision } = entry.assignment;
      if (life.intents.has(`${cluster} ${formatSequence(sequence)}`)) return [];
      const intent = { cluster, sequence, at, tag: life.tags.get(revision), restores: run.kind === 'rollback' };
      life.intents.set(`${cluster} ${formatSequence(sequence)}`, intent);
      const old = before?.ledger.get(cluster)?.assignment;
      // Under other labels the same revision is something new.
      const rendersAnew = old?.confirmed && authors.workloads.get(intent.tag ?? '')?.hotfix;
      if (old?.revision === revision && !rendersAnew) {
        stage.note('intent restamped', cluster, life.name);
        return [];
      }
      return [[fleet.clusters.get(cluster) as Cluster, entry, intent]];
    });
  }

  #placementWritten({ name, before, after }: AcceptedWrite) {
    if (!before || !after || before.metadata.generation === after.metadata.generation) return;
    this.#records.stage.note('Placement changed', name);
    const violation = placementPastGate(this.#records, before, after);
    if (violation) this.#records.stage.fail(violation);
  }

  #workWritten({ verb, namespace, name, before, after }: AcceptedWrite) {
    const { fleet, stage } = this.#records;
    const cluster = fleet.clusters.get(namespace) as Cluster;
    const life = this.lifeOf(parseWorkName(name).rollout);
    const work = (verb === 'delete' ? before : after) as StoredObject;
    const tag = verb === 'delete' ? undefined : tagOf(work);
    const onlyMarks = tag && work.metadata.generation === before?.metadata.generation;
    stage.note(
      onlyMarks ? 'marks written' : tag ? 'work written' : 'work deleted',
      `${namespace} ${name} ${tag ?? ''} ${sequenceOf(work)}`,
      life.name,
    );
    const intent = tag
      ? life.intents.get(`${namespace} ${formatSequence(sequenceOf(work))}`)
      : this.#intentToDelete(life, work);
    const unasked = `Invariant 5: ${namespace} lost ${name}, which no saved intent asks for.`;
    const violation = tag ? this.#unjustWrite(cluster, work, before, intent) : !intent && unasked;
    if (violation) stage.fail(violation, life.name);
    const { annotations = {} } = work.metadata;
    const altered = !!(annotations[MARK.phase] || annotations[MARK.releasing]);
    if (onlyMarks) {
      const held = copyOf(cluster, life.name).works.get(parseWorkName(name).part);
      if (held) held.altered = altered;
      return;
    }
    fleet.written(cluster, name, tag, altered);
    this.#objects.written(cluster, name, intent);
  }

  #unjustWrite(cluster: Cluster, work: StoredObject, before: StoredObject | undefined, intent: Intent | undefined) {
    const [tag = '', sequence] = [tagOf(work), sequenceOf(work)];
    const { rollout, part } = parseWorkName(work.metadata.name);
    // A work that is letting go of resources for another step carries the new marks on its old workload.
    const releasing = work.metadata.annotations?.[MARK.releasing] && tagOf(before) === tag;
    if (intent && releasing) return undefined;
    if (intent?.tag && work.metadata.generation === before?.metadata.generation) return undefined;
    if (!intent?.tag || !imagesSince(this.#records, cluster, intent.tag, intent.at).includes(tag))
      return `Invariant 1: ${cluster.name} got ${tag}, which no saved intent asks for.`;
    const repairs = tagOf(before) === tag && copyOf(cluster, rollout).works.get(part)?.altered;
    if (intent.ifSpecChanges && !repairs) return intent.ifSpecChanges;
    if (intent.keepsSpec && !repairs && tagOf(before) === tag)
      return finding('unchanged-left-alone', `${cluster.name} got another spec, although it had passed with ${tag}.`);
    if (before && tagOf(before) !== tag && compareSequences(sequenceOf(before), sequence) > 0)
      return `Invariant 4: ${cluster.name} got ${tag} over the newer ${tagOf(before)}.`;
    if (intent.restores || tagOf(before) === tag) return undefined;
    const earlier = partsOf(tag)[partsOf(tag).indexOf(part) - 1];
    if (earlier === undefined) return this.#objects.clashingWrite(cluster, rollout, tag);
    this.#records.stage.note('later step written', cluster.name, rollout);
    return copyOf(cluster, rollout).healthyParts.has(`${earlier} ${tag}`)
      ? undefined
      : `Invariant 1: ${cluster.name} got a step of ${tag} before the step ahead of it was healthy.`;
  }

  #intentToDelete({ intents }: Life, work: StoredObject) {
    const { namespace, name } = work.metadata;
    return [...intents.values()].findLast(
      ({ cluster, sequence, tag }) =>
        cluster === namespace &&
        compareSequences(sequence, sequenceOf(work)) >= 0 &&
        (tag === undefined || !partsOf(tag).includes(parseWorkName(name).part)),
    );
  }
}
