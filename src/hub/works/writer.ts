import { isDeepStrictEqual } from 'node:util';
import { compareSequences } from '../../core/model/sequence.ts';
import type { RolloutSpec } from '../../core/model/spec.ts';
import { AWAITING_AGENT, DELETING } from '../../core/works/health/work-health.ts';
import type { HeldSteps } from '../../core/works/steps.ts';
import type { Write } from '../../ports/hub.ts';
import type { ServiceError } from '../../ports/system.ts';
import {
  type Call,
  contended,
  type HubApi,
  isAbsent,
  parseAnswer,
  Refusal,
  StaleWriteError,
  succeeded,
} from '../kube/api.ts';
import type { Informer } from '../kube/informer.ts';
import { listAll } from '../kube/list.ts';
import {
  ACCEPT_METADATA,
  type HubObject,
  JSON_PATCH,
  type Metadata,
  objectSchema,
  WRITE_QUERY,
} from '../kube/objects.ts';
import { workKey, worksQuery } from './index-by-cluster.ts';
import { MARK, rolloutLabel, workName } from './marks.ts';
import { type WorkReader, type WorkRecord, workRecord } from './record.ts';
import {
  createBody,
  fenceOf,
  markingBody,
  type PreparedWork,
  patchBody,
  prepare,
  refusesScrapeType,
  type Stamp,
  safeReason,
  withoutScrapeType,
} from './requests.ts';
import { WORKS } from './resources.ts';

/** Each lost race costs a round. */
export const MAX_ROUNDS = 6;

export interface Slot {
  step: string;
  held: WorkRecord | undefined;
  /** The change is safe only for the spec in `held`, so `put` throws `WorkChangedError` if it finds another. */
  requireUnchanged?: boolean;
  /** The work has something to note, so it is composed afresh even if it has the wanted spec. */
  recompose?: boolean;
}

export interface ReadWork {
  record: WorkRecord;
  object: HubObject;
}

export class WorkChangedError extends Error {
  readonly step: string;

  constructor(step: string) {
    super();
    this.step = step;
  }
}

const sameSpec = (a: WorkRecord | undefined, b: WorkRecord | undefined): boolean =>
  a?.uid === b?.uid && a?.generation === b?.generation;

function holdsSpec(held: WorkRecord, { revision, sequence }: Stamp, wanted: PreparedWork): boolean {
  const { work, specHash, otherMutation } = wanted;
  if (held.edited || held.release || held.phase || held.ready || otherMutation || specHash === '') return false;
  // The work's memory may call for a write under a new assignment, such as another check for leftovers.
  if (held.specMarks.includes(MARK.memory) && compareSequences(held.sequence, sequence) !== 0) return false;
  const { [MARK.inputs]: inputs = held.inputs } = work.metadata.annotations;
  return (held.revision === revision && held.inputs === inputs) || held.specHash === specHash;
}

/** Gives the work to write over `held`, which may be an interim one on the way to `wanted`. */
type Compose = (held: WorkRecord | undefined, wanted: PreparedWork) => Promise<PreparedWork>;

/** Each write is for a single work, and throws `StaleWriteError` where the hub holds a later sequence. */
export class WorkWriter {
  readonly #api: HubApi;
  readonly #spec: RolloutSpec;
  readonly #works: Informer<WorkRecord>;
  readonly #read: WorkReader;
  #hubLacksScrapeType = false;

  constructor(api: HubApi, spec: RolloutSpec, works: Informer<WorkRecord>, read: WorkReader) {
    this.#read = read;
    this.#api = api;
    this.#spec = spec;
    this.#works = works;
  }

  /** Creates or updates the work, and reads the hub only if the slot is out of date. */
  async put(write: Stamp, slot: Slot, wanted: PreparedWork, compose?: Compose): Promise<WorkRecord> {
    const { cluster, sequence } = write;
    const { name } = wanted.work.metadata;
    let { held } = slot;
    let final: PreparedWork | undefined;
    // A write that leaves the spec as it was makes no new generation, so the annotated one must then be corrected.
    let correctAt: number | undefined;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const order = held ? compareSequences(held.sequence, sequence) : -1;
      if (order > 0 || held?.deleting) throw new StaleWriteError();
      const specHeld =
        !!held &&
        (correctAt === undefined ? !slot.recompose && holdsSpec(held, write, wanted) : held.generation === correctAt);
      if (held && specHeld && order === 0 && !held.edited) return held;
      if (!specHeld) final = compose ? await compose(held, wanted) : wanted;

      const prepared = this.#forThisHub(final ?? wanted);
      const common = { resource: WORKS, namespace: cluster, query: WRITE_QUERY, accept: ACCEPT_METADATA };
      const request = held
        ? ({ verb: 'patch', name, contentType: JSON_PATCH, body: patchBody(prepared, write, held, !specHeld) } as const)
        : ({ verb: 'create', body: createBody(prepared, write) } as const);
      const call: Call = { ...common, ...request, allowed: () => write.allowed() };
      const response = await this.#api.send(call);
      if (succeeded(response)) {
        held = this.#learnWritten(cluster, parseAnswer(response.body, objectSchema).metadata, held);
        if (!held.edited) return held;
        correctAt = held.generation;
        continue;
      }
      if (prepared === final && refusesScrapeType(response.body)) {
        this.#hubLacksScrapeType = true;
        continue;
      }
      const fault = async (): Promise<ServiceError> => {
        const error = await this.#api.fault(call, response);
        return Object.assign(error, { message: safeReason(error.message, prepared.work) });
      };
      const raced = response.status === 409 || (held && (response.status === 422 || isAbsent(response)));
      if (!raced) throw await fault();
      const found = await this.#fetch(cluster, { ...slot, held });
      if (found === 'foreign') {
        throw new Refusal(
          `ManifestWork ${cluster}/${name} exists and is not Rollwave's. Delete it, or rename the rollout.`,
        );
      }
      const fresh = found?.record;
      // A failed test and an invalid work both give 422. If all that was tested still holds, the work is invalid.
      const unchanged =
        held && fresh && fresh.hasLabels === held.hasLabels && isDeepStrictEqual(fenceOf(held), fenceOf(fresh));
      if (response.status === 422 && unchanged) throw await fault();
      if (slot.requireUnchanged) throw new WorkChangedError(slot.step);
      held = fresh;
    }
    throw contended(`ManifestWork ${cluster}/${name}`);
  }

  /** Changes only the marks of a work. If it is no longer as `held` has it, the next attempt starts from a fresh read. */
  async mark(write: Stamp, held: WorkRecord, inputs: string | undefined): Promise<void> {
    const { cluster } = write;
    const call: Call = {
      verb: 'patch',
      resource: WORKS,
      namespace: cluster,
      name: workName(this.#spec, held.step),
      query: WRITE_QUERY,
      accept: ACCEPT_METADATA,
      contentType: JSON_PATCH,
      body: markingBody(write, held, inputs),
      allowed: () => write.allowed(),
    };
    const response = await this.#api.sendOrThrow(call, (it) => it.status === 409 || it.status === 422 || isAbsent(it));
    if (succeeded(response)) this.#learnWritten(cluster, parseAnswer(response.body, objectSchema).metadata, held);
    else {
      await this.#fetch(cluster, { step: held.step, held });
      throw new StaleWriteError();
    }
  }

  /** The deletion is safe only for the spec in `judged`, so this throws `WorkChangedError` if it finds another. */
  async delete(write: Write, judged: WorkRecord): Promise<void> {
    const { cluster, sequence } = write;
    const { step } = judged;
    const allowed = (): boolean => write.allowed();
    const name = workName(this.#spec, step);
    let held: WorkRecord | undefined = judged;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      if (held && compareSequences(held.sequence, sequence) > 0) throw new StaleWriteError();
      if (!held || held.deleting) return;
      if (!sameSpec(held, judged)) throw new WorkChangedError(step);
      const preconditions = { uid: held.uid, resourceVersion: held.resourceVersion };
      const body = JSON.stringify({ apiVersion: 'v1', kind: 'DeleteOptions', preconditions });
      const call: Call = { verb: 'delete', resource: WORKS, namespace: cluster, name, body, allowed };
      const response = await this.#api.sendOrThrow(call, (it) => it.status === 409 || isAbsent(it));
      if (succeeded(response)) {
        // The answer is the work while a finalizer holds it, and otherwise a Status.
        const lingering = parseAnswer(response.body, objectSchema.nullable().catch(null))?.metadata;
        if (lingering?.deletionTimestamp) this.#learn(cluster, workRecord(this.#spec, lingering, DELETING));
        else this.#learnGone(cluster, held);
        return;
      }
      const found = await this.#fetch(cluster, { step, held });
      held = found === 'foreign' ? undefined : found?.record;
    }
    throw contended(`ManifestWork ${cluster}/${name}`);
  }

  async #fetch(cluster: string, { step, held }: Slot): Promise<ReadWork | 'foreign' | undefined> {
    const object = await this.#api.get({ resource: WORKS, namespace: cluster, name: workName(this.#spec, step) });
    if (held && object?.metadata.uid !== held.uid) this.#learnGone(cluster, held);
    return object && (this.#learnRead(cluster, object) ?? 'foreign');
  }

  async readUnchanged(cluster: string, held: WorkRecord): Promise<ReadWork> {
    const found = await this.#fetch(cluster, { step: held.step, held });
    if (typeof found !== 'object' || !sameSpec(found.record, held) || found.record.fence !== held.fence)
      throw new WorkChangedError(held.step);
    return found;
  }

  /**
   * Reads the cluster's works afresh. Known and `sought` steps are also read by name, in case they lost their label.
   */
  async list(cluster: string, cached: HeldSteps<WorkRecord>, sought: Iterable<string>): Promise<Map<string, ReadWork>> {
    const known = new Map(cached);
    const listing = { resource: WORKS, namespace: cluster, query: worksQuery(this.#spec) };
    const { items } = await listAll(this.#api, { ...listing, project: (object) => this.#learnRead(cluster, object) });
    const works = new Map(items.map((work) => [work.record.step, work]));
    for (const step of new Set([...known.keys(), ...sought])) {
      const work = works.get(step) ?? (await this.#fetch(cluster, { step, held: known.get(step) }));
      if (work && work !== 'foreign') works.set(step, work);
    }
    return works;
  }

  #forThisHub(prepared: PreparedWork): PreparedWork {
    if (!this.#hubLacksScrapeType) return prepared;
    const { work, specHash } = prepared;
    return { ...prepared, ...prepare({ ...work, spec: withoutScrapeType(work.spec) }, specHash) };
  }

  #learnRead(cluster: string, object: HubObject): ReadWork | undefined {
    const record = this.#read(object);
    // The watch would never update or drop a work that is outside its label selector.
    if (record && object.metadata.labels?.[MARK.rollout] === rolloutLabel(this.#spec)) this.#learn(cluster, record);
    return record && { record, object };
  }

  /** The reply is metadata only. Health carries over only while the generation is the one that it was judged on. */
  #learnWritten(cluster: string, metadata: Metadata, before: WorkRecord | undefined): WorkRecord {
    const record = workRecord(this.#spec, metadata, AWAITING_AGENT);
    const cached = this.#works.cache.values.get(workKey(cluster, record.step));
    const judged = [cached, before].find((known) => sameSpec(known, record) && known?.phase === record.phase);
    if (!judged) return this.#learn(cluster, record);
    const { health, rollbackHealth, policies, later } = judged;
    return this.#learn(cluster, { ...record, health, rollbackHealth, policies, later });
  }

  #learn(cluster: string, record: WorkRecord): WorkRecord {
    const { step, uid, resourceVersion } = record;
    this.#works.cache.learn({ key: workKey(cluster, step), uid, version: BigInt(resourceVersion), value: record });
    this.#works.notify();
    return record;
  }

  #learnGone(cluster: string, { step, uid }: WorkRecord): void {
    this.#works.cache.learnGone(workKey(cluster, step), uid);
    this.#works.notify();
  }
}
