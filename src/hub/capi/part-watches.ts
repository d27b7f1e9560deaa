import { groupBy } from '../../core/base/group-by.ts';
import { type Part, type PartRole, unreadyPart } from '../../core/upgrades/parts.ts';
import { type HubContext, Informer } from '../kube/informer.ts';
import { probeCall } from '../kube/list.ts';
import type { Resource } from '../kube/objects.ts';
import type { ClusterRecord } from './cluster-record.ts';
import { discover, type GroupKind } from './discovery.ts';
import { type PartRecord, partsOf } from './part-record.ts';
import { type ApiVersion, RBAC_FILE } from './versions.ts';

interface Wanted {
  role: PartRole;
  /** Gives nothing if the hub does not serve the kind. */
  find(): Promise<Resource | undefined>;
}

const keyOf = ({ group, kind }: GroupKind): string => `${kind}.${group}`;

/**
 * Watches the control planes, MachinePools and MachineDeployments of one namespace. A kind that the hub does not serve
 * has no objects, and Cluster API itself fails a cluster that needs one.
 */
export class PartWatches {
  readonly #context: HubContext;
  readonly #version: ApiVersion;
  readonly #namespace: string;
  readonly #onChange: () => void;
  /** The value is null for a kind that the hub did not serve when it was last asked. */
  readonly #watches = new Map<string, Informer<PartRecord> | null>();
  #workers: Map<string | undefined, PartRecord[]> | undefined;
  #synced = false;
  #closed = false;

  constructor(context: HubContext, version: ApiVersion, namespace: string, onChange: () => void) {
    this.#context = context;
    this.#version = version;
    this.#namespace = namespace;
    this.#onChange = () => {
      this.#workers = undefined;
      onChange();
    };
  }

  get problem(): string | undefined {
    if (!this.#synced) return 'The hub has not been read yet.';
    return [...this.#watches.values()].find((watch) => watch?.problem)?.problem;
  }

  /** Watches only the kinds of control plane that these clusters have, so that others need no permission. */
  async sync(clusters: readonly ClusterRecord[]): Promise<void> {
    const wanted = this.#wanted(clusters);
    for (const [key, watch] of this.#watches) {
      if (wanted.has(key)) continue;
      watch?.close();
      this.#watches.delete(key);
    }
    await Promise.all([...wanted].map(([key, kind]) => this.#watch(key, kind)));
    this.#synced = true;
  }

  of(name: string, { controlPlane }: ClusterRecord): Part[] {
    const { machinePools, machineDeployments } = this.#version;
    this.#workers ??= groupBy(
      [machinePools, machineDeployments].flatMap((kind) => [
        ...(this.#watches.get(keyOf(kind))?.cache.values.values() ?? []),
      ]),
      ({ cluster }) => cluster,
    );
    const workers = this.#workers.get(name) ?? [];
    const watch = controlPlane ? this.#watches.get(keyOf(controlPlane)) : null;
    if (!controlPlane || watch === null) return workers;
    const title = `${controlPlane.kind} ${controlPlane.name}`;
    const found = watch?.cache.values.get(controlPlane.name);
    return [found ?? unreadyPart('controlPlane', title, 'It has not been found on the hub.'), ...workers];
  }

  close(): void {
    this.#closed = true;
    for (const watch of this.#watches.values()) watch?.close();
  }

  #wanted(clusters: readonly ClusterRecord[]): Map<string, Wanted> {
    const { machinePools, machineDeployments } = this.#version;
    const wanted = new Map<string, Wanted>([
      [keyOf(machinePools), { role: 'machinePool', find: () => this.#ifServed(machinePools) }],
      [keyOf(machineDeployments), { role: 'machineDeployment', find: () => this.#ifServed(machineDeployments) }],
    ]);
    for (const { controlPlane } of clusters) {
      if (controlPlane)
        wanted.set(keyOf(controlPlane), { role: 'controlPlane', find: () => this.#findControlPlanes(controlPlane) });
    }
    return wanted;
  }

  async #watch(key: string, { role, find }: Wanted): Promise<void> {
    const resource = this.#watches.get(key) ? undefined : await find();
    if (this.#closed) return;
    if (!this.#watches.get(key)) {
      const collection = resource && partsOf(role, resource, this.#namespace);
      this.#watches.set(key, collection ? new Informer(this.#context, collection, this.#onChange) : null);
    }
    await this.#watches.get(key)?.sync();
  }

  /** A missing permission is left for the watch to report, and to retry without listing the clusters again. */
  async #ifServed(resource: Resource): Promise<Resource | undefined> {
    const call = probeCall(resource, this.#namespace);
    const response = await this.#context.api.sendOrThrow(call, ({ status }) => status === 403 || status === 404);
    return response.status === 404 ? undefined : resource;
  }

  async #findControlPlanes(kind: GroupKind): Promise<Resource | undefined> {
    const resource = await discover(this.#context.api, kind);
    const rbacFile = `${RBAC_FILE} (add list and watch on this kind if the file lacks it)`;
    return resource && { ...resource, origin: { product: 'the provider', rbacFile } };
  }
}
