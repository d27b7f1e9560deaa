import type { Config } from '../../config/load.ts';
import { loadConfig } from '../../config/load.ts';
import type { FoundRevision } from '../../core/engine/index.ts';
import type { Cursor } from '../../core/model/cursor.ts';
import type { Desired } from '../../core/model/desired.ts';
import { isOneWay, type RolloutSpec, rolloutKey } from '../../core/model/spec.ts';
import type { Ports } from '../../ports/index.ts';
import { ServiceError } from '../../ports/system.ts';

type TracePorts = Pick<Ports, 'hub' | 'github' | 'store' | 'tuning'>;

/** Finds the revisions that works carry again in Git, reading each commit once. */
export class RevisionFinder {
  readonly #ports: TracePorts;
  readonly #configs = new Map<string, Promise<Config>>();
  #commits: Promise<Map<string, Set<string>>> | undefined;

  constructor(ports: TracePorts) {
    this.#ports = ports;
  }

  /** The revisions that are on the hub, in the cursor's history or asked for by Git, oldest first. */
  async find({ rollout, history }: Cursor, desired: Desired, onHub: ReadonlySet<string>): Promise<FoundRevision[]> {
    const asked = desired.revision === null ? [] : [{ ...desired, hash: desired.revision }];
    const found = new Map<string, FoundRevision>();
    for (const { hash, change, files, steps } of [...asked, ...history]) {
      const stored = (await this.#ports.store.getRevision(rollout, hash)) !== undefined;
      found.set(hash, { hash, change, files, steps, stored });
    }
    for (const hash of isOneWay(desired.spec) ? [] : onHub) {
      const traced = await this.#trace(desired.spec, hash);
      // Without files its commit is gone, and what the table knows of it is better.
      if (traced.files.length > 0 || !found.has(hash)) found.set(hash, traced);
    }
    return [...found.values()].sort((a, b) => a.change.at - b.change.at);
  }

  async #trace(spec: RolloutSpec, hash: string): Promise<FoundRevision> {
    const { hub, github, store } = this.#ports;
    const rollout = rolloutKey(spec);
    this.#commits ??= hub.takeover.commits();
    const commits = [...((await this.#commits).get(hash) ?? [])];
    for (const commit of commits) {
      try {
        const loaded = (await this.#config(commit)).rollouts.get(rollout);
        const built = await loaded?.revision();
        // An adoption's revision is the live set's, and can be made again for as long as that is on the hub.
        const revision = built?.hash === hash ? built : built && (await hub.takeover.replicaSet(spec, built)).adoptable;
        if (!loaded || revision?.hash !== hash) continue;
        await store.putRevision(rollout, revision);
        const { files, steps } = loaded;
        return { hash, change: await github.repo.describe(commit), files, steps, stored: true };
      } catch (error) {
        // A commit that a force push took away is gone for good. An outage is no reason to give up on one.
        if (!(error instanceof ServiceError && error.service === 'github' && error.kind === 'permanent')) throw error;
      }
    }
    const change = { commit: commits[0] ?? '', title: 'A commit that is no longer in Git', at: 0 };
    return { hash, change, files: [], stored: (await store.getRevision(rollout, hash)) !== undefined };
  }

  #config(commit: string): Promise<Config> {
    const { root, workManifestBytes, featureGates } = this.#ports.tuning;
    const config =
      this.#configs.get(commit) ??
      loadConfig(this.#ports.github.repo.source(commit), { root, workManifestBytes, featureGates, merged: true });
    this.#configs.set(commit, config);
    return config;
  }
}
