import type { RepoIndex } from '../../../src/core/model/desired.ts';
import {
  clashOf,
  type Deny,
  type Edition,
  type Merge,
  nameOf,
  objectsOf,
  placementsOf,
  type Workload,
} from '../repo.ts';
import { finding } from './checks.ts';
import { editionOf, type Facts } from './facts.ts';

export interface Asked {
  /** Missing once the rollout is removed. */
  workload: Workload | undefined;
  edition: Edition;
  /** The merge that asked for the workload. */
  commit: string;
}

/** What Git asks for at one commit. A rollout whose files are refused keeps what it had. */
export interface State {
  at: number;
  merge: Merge;
  refused: boolean;
  rollouts: Map<string, Asked>;
}

export interface Handover {
  giver: string;
  receiver: string;
  object: string;
  /** What Git asked of the giver before. */
  was: Asked;
  /** The state that brought it. */
  state: State;
}

const contentOf = (asked: Asked | undefined, object: string) => asked?.workload && objectsOf(asked.workload)[object];
const meet = (one: Edition, other: Edition) => placementsOf(one).some((name) => placementsOf(other).includes(name));

function handoversBetween(old: State, state: State): Handover[] {
  const has = ({ rollouts }: State, name: string, object: string) =>
    contentOf(rollouts.get(name), object) !== undefined;
  return [...old.rollouts].flatMap(([giver, was]) =>
    Object.keys(was.workload ? objectsOf(was.workload) : {})
      .filter((object) => !has(state, giver, object))
      .flatMap((object) =>
        [...state.rollouts.keys()]
          .filter((receiver) => has(state, receiver, object) && !has(old, receiver, object))
          .map((receiver) => ({ giver, receiver, object, was, state })),
      ),
  );
}

/** The states of Git that the repo index has held. The index says only which commits count; the authors say the rest. */
export class Accepted {
  readonly states: State[] = [];
  readonly handovers: Handover[] = [];
  /** Whether Git has ever asked two rollouts for one object with different content. */
  clashed = false;
  readonly #facts: Facts;

  constructor(facts: Facts) {
    this.#facts = facts;
  }

  get latest() {
    return this.states.at(-1);
  }

  /** Every state that was the latest at some time since then. */
  since(time: number) {
    const first = this.states.findLastIndex(({ at }) => at <= time);
    return first < 0 ? undefined : this.states.slice(first);
  }

  /** The freeze, if no worker can have a view without it. */
  freezeSince(time: number): Deny | undefined {
    const freeze = this.latest?.merge.freeze;
    return this.since(time)?.every(({ merge }) => merge.freeze === freeze) ? freeze : undefined;
  }

  /** Whether the giver has dropped an object that the receiver has had since, by whatever way it got there. */
  handsOver(giver: string, receiver: string) {
    return this.states.some((state, at) => {
      const { workload } = state.rollouts.get(receiver) ?? {};
      const wasDropped = (object: string) =>
        contentOf(state.rollouts.get(giver), object) === undefined &&
        this.states.slice(0, at).some(({ rollouts }) => contentOf(rollouts.get(giver), object) !== undefined);
      return Object.keys(workload ? objectsOf(workload) : {}).some(wasDropped);
    });
  }

  take(index: RepoIndex) {
    const { authors, stage } = this.#facts;
    const mergeAt = (commit: string) => authors.merges[authors.orderOf(commit)] as Merge;
    const rollouts = new Map<string, Asked>();
    for (const [key, { revision, change, spec }] of Object.entries(index.rollouts)) {
      const workload = revision === null ? undefined : mergeAt(change.commit).rollouts[nameOf(key)]?.workload;
      rollouts.set(nameOf(key), { workload, edition: editionOf(authors, spec), commit: change.commit });
    }
    const { problems } = index.result;
    const state = { at: stage.time.now(), merge: mergeAt(index.commit), refused: problems.length > 0, rollouts };
    const old = this.latest;
    const summary = (of: State) =>
      [...of.rollouts].map(([name, { workload }]) => `${name}=${workload?.tag ?? 'removed'}`);
    if (old?.merge === state.merge && summary(old).join() === summary(state).join()) return;
    this.states.push(state);
    stage.log(`index: #${state.merge.pullRequest} ${summary(state).join(' ')} ${problems.map(({ cause }) => cause)}`);
    const handovers = old ? handoversBetween(old, state) : [];
    this.handovers.push(...handovers);
    // Merges that are read together may add up to such a change without any of them being one.
    const single = old && !old.refused && authors.orderOf(index.commit) === authors.orderOf(old.merge.commit) + 1;
    const violation = (single && this.#unsafeMove(handovers)) || this.#clash(state);
    if (violation) stage.fail(violation);
  }

  #unsafeMove(all: Handover[]) {
    const moves = all.filter(({ was, state, receiver }) =>
      meet(was.edition, (state.rollouts.get(receiver) as Asked).edition),
    );
    for (const { giver, receiver, object, was, state } of moves) {
      if (contentOf(was, object) !== contentOf(state.rollouts.get(receiver), object))
        return finding(
          'changed-move-refused',
          `${object} moves from ${giver} to ${receiver} and changes in one merge.`,
        );
      if (moves.some((other) => other.giver === receiver && other.receiver === giver))
        return finding('circular-move-refused', `${giver} and ${receiver} give each other objects in one merge.`);
    }
    return undefined;
  }

  #clash({ rollouts, merge }: State) {
    const isAtHead = (name: string, { workload, edition }: Asked) => {
      const declared = merge.rollouts[name];
      return !declared?.removed && declared?.workload === workload && declared?.edition === edition;
    };
    for (const [name, one] of rollouts) {
      for (const [otherName, other] of rollouts) {
        const object = name < otherName && one.workload && other.workload && clashOf(one.workload, other.workload);
        if (!object) continue;
        this.clashed = true;
        if (!merge.broken && meet(one.edition, other.edition) && isAtHead(name, one) && isAtHead(otherName, other))
          return finding(
            'clash-refused',
            `${name} and ${otherName} give one Placement ${object} with different content.`,
          );
      }
    }
    return undefined;
  }
}
