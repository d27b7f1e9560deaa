import type { ClusterPin, GroupPlace } from '../../model/cluster-entry.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Hold } from '../../model/hold.ts';
import { authorsOf, type Change } from '../../model/revision.ts';
import type { Group, Run } from '../../model/run.ts';
import {
  approvalHold,
  clusterGateId,
  groupGateId,
  groupKey,
  isBehindGate,
  isLetThrough,
  stableGateId,
} from '../../waves/gates.ts';
import { groupLabel } from '../../waves/run-waves.ts';
import type { Draft } from '../draft.ts';
import { revisionName } from '../runs/history.ts';

type GateOwner = Pick<Cursor, 'rollout' | 'spec'>;

/** Says why another rollout has a say over a cluster. */
export const claimOf = ({ upgrade }: GateOwner['spec']): string =>
  upgrade ? 'selected these clusters before' : 'has these objects now';

/**
 * Finds the gates that bind a cluster apart from its wave's own: that of the group which the decisions have it in now,
 * and those of rollouts that hand objects over. An approval is for one group and one revision.
 */
export class ClusterGates {
  readonly #draft: Draft;
  readonly #forStable: boolean;
  readonly #known = new Map<string, Hold | undefined>();

  /** With `forStable`, the cluster is to get the stable revision outside a run. */
  constructor(draft: Draft, forStable: boolean) {
    this.#draft = draft;
    this.#forStable = forStable;
  }

  /** `owner` is the rollout that has the group. A revision that a pin names needs an approval of its own. */
  holdOn(owner: GateOwner, place: GroupPlace, pin?: ClusterPin): Hold | undefined {
    if (!isBehindGate(owner.spec, place)) return undefined;
    const pinned = pin?.revision === this.#draft.cursor.stable ? undefined : pin?.revision;
    const name = `${owner.rollout} ${place.placement} ${place.name} ${pinned}`;
    if (!this.#known.has(name)) this.#known.set(name, this.#find(owner, place, pinned));
    return this.#known.get(name);
  }

  #find(owner: GateOwner, place: GroupPlace, pinned: string | undefined): Hold | undefined {
    const { cursor, input } = this.#draft;
    const { run, stable, approvals } = cursor;
    if (!run) return undefined;
    const key = groupKey(owner.rollout, place) + (pinned ? `-${pinned.slice(0, 7)}` : '');
    if ((this.#forStable || run.revision === stable) && approvals.includes(stableGateId(key))) return undefined;
    const isOwn = owner.rollout === cursor.rollout;
    const id = this.#forStable ? stableGateId(key) : gateInRun(run, key, isOwn ? groupsNamed(run, place) : []);
    if (!id) return undefined;

    const group = groupLabel(place);
    const subject = isOwn ? `Group "${group}"` : `Group "${group}" of ${owner.rollout}, which ${claimOf(owner.spec)},`;
    const reason = this.#forStable
      ? `${subject} was not approved for ${revisionName(cursor, pinned ?? stable)}, so its ${pinned ? 'pinned' : 'late'} clusters wait for approval.`
      : `${subject} waits for approval.`;
    const { approvers, preventSelfApproval } = owner.spec;
    const inherited = isOwn ? {} : { approvers, inherited: { preventSelfApproval } };
    const origin = pinned ? { change: input.desired?.specChange } : this.#forStable && mergesBehindStable(this.#draft);
    return approvalHold(cursor, run, { id, kind: 'group', reason, group, ...inherited, ...origin });
  }
}

function groupsNamed({ groups }: Run, place: GroupPlace): Group[] {
  return groups.filter(
    ({ placement, name, catchUp }) => !catchUp && placement === place.placement && name === place.name,
  );
}

/** Gives the id of the gate, unless it has been approved. If the run has `groups` of that name, they share one gate. */
function gateInRun(run: Run, key: string, groups: readonly Group[]): string | undefined {
  if (run.approvals.includes(clusterGateId(key)) || groups.some((group) => isLetThrough(run, group))) return undefined;
  return groups[0] ? groupGateId(run, groups[0]) : clusterGateId(key);
}

/** Either the release or a later edit of the placements has brought the cluster here. The later merge gets the check. */
function mergesBehindStable({ cursor, input }: Draft): { change?: Change; authors: string[] } {
  const released = cursor.history.find(({ hash }) => hash === cursor.stable)?.change;
  const edited = input.desired?.selectionChange;
  const change = edited && edited.at >= (released?.at ?? 0) ? edited : released;
  return { change, authors: released ? authorsOf(released) : [] };
}
