import type { Rival } from '../../core/observation.ts';
import type { Revision } from '../../core/revision.ts';

export interface FoundSet extends Pick<Rival, 'clusters' | 'difference'> {
  /** The revision that would take its objects over. It is made only when the set is compared with one. */
  adoptable?: Revision;
}

/** Reads works that the table does not account for. Both methods throw `ServiceError`. */
export interface Takeover {
  /** The works of OCM's own controller for a set of this name; with a revision, also how they differ from it. */
  replicaSet(name: { namespace: string; name: string }, revision?: Revision): Promise<FoundSet>;
  /** By revision, the commits that Rollwave's works say it came from. */
  commits(): Promise<Map<string, Set<string>>>;
}
