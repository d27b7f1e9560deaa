import type { StrategyType } from '../../src/core/model/spec.ts';
import { asFiles, deployment, placement } from '../support/config-files.ts';
import type { MemoryGitHub } from '../support/memory-github.ts';
import type { Stage } from './stage.ts';

export const ROLLOUT = 'apps/web';
export const GROUPS = ['canary', 'east', 'west'];
export const APPROVER = 'release-manager';

/** One placement's strategy, in the oracle's own terms. Times are in ms. */
export interface Terms {
  placement: string;
  type: StrategyType;
  canaryFirst: boolean;
  soak: number;
  deadline: number;
  maxFailures: number | '50%';
  maxConcurrency: number;
  abortAll: boolean;
  gated: string[];
  defers: boolean;
}

/** All of the rollout's document but its workload. */
export interface Edition {
  number: number;
  mergedAt: number;
  terms: Terms[];
  queue: boolean;
  deny?: { from: number; to: number; groups?: readonly string[] };
}

/** The whole repo at one commit. A tag stands for a revision, and says whether it is bad and whether it has steps. */
interface Tree {
  tag: string;
  edition: Edition;
  tolerant: boolean;
  groupSize: number | '100%';
  removed: boolean;
  broken?: 'rollout' | 'other';
}
export type Merge = Tree & { commit: string; pullRequest: number; at: number };

/** The names of a revision's works after the rollout's own, in the order in which they are written. */
export const partsOf = (tag: string) => (tag.includes('steps') ? ['base', 'app'] : ['']);

function strategyOf({ type, canaryFirst, soak, deadline, maxFailures, maxConcurrency, ...added }: Terms) {
  const mandatoryDecisionGroups = canaryFirst ? [{ groupName: 'canary' }] : [];
  const block = {
    progressDeadline: `${deadline}ms`,
    ...(type !== 'All' && { minSuccessTime: `${soak}ms`, maxFailures, mandatoryDecisionGroups }),
    ...(type === 'Progressive' && { maxConcurrency }),
  };
  return {
    type,
    [type.replace(/^./, (first) => first.toLowerCase())]: block,
    failureStrategy: added.abortAll ? 'AbortAll' : 'Halt',
    requireApproval: added.gated,
    offline: added.defers ? 'Defer' : 'Wait',
  };
}

/** The people who merge. They keep a record of what each commit asked for. */
export class Authors {
  readonly merges: Merge[] = [];
  readonly editions: Edition[] = [];
  readonly placements: string[];
  readonly approvers: string[];
  readonly #stage: Stage;
  readonly #github: MemoryGitHub;
  readonly #onMerge: (commit: string) => void;
  readonly #historyLimit: number;
  #tree: Tree;

  constructor(stage: Stage, github: MemoryGitHub, onMerge: (commit: string) => void) {
    const { dice } = stage;
    this.#stage = stage;
    this.#github = github;
    this.#onMerge = onMerge;
    this.placements = dice.chance(0.25) ? ['stores', 'edge'] : ['stores'];
    this.approvers = dice.chance(0.5) ? [APPROVER] : [];
    this.#historyLimit = dice.chance(0.1) ? 1 : 10;
    const edition = this.#edition(dice.chance(0.75));
    this.#tree = { tag: 'v0', edition, tolerant: dice.chance(0.7), groupSize: '100%', removed: false };
  }

  get head() {
    return this.#tree;
  }

  release(kind: 'good' | 'bad') {
    const steps = this.#stage.dice.chance(partsOf(this.#tree.tag).length > 1 ? 0.6 : 0.15);
    if (steps) this.#stage.note('merge: steps');
    const tag = `v${this.merges.length + 1}${kind === 'bad' ? '-bad' : ''}${steps ? '-steps' : ''}`;
    this.#merge(kind, { tag, removed: false });
  }

  revert() {
    this.#merge('revert', { tag: this.#stage.dice.pick(this.merges.slice(-4)).tag, removed: false });
  }

  editStrategy() {
    this.#merge('strategy', { edition: this.#edition(false) });
  }

  editPlacement() {
    const { dice } = this.#stage;
    this.#merge('placement', { tolerant: dice.chance(0.7), groupSize: dice.pick([1, 2, '100%']) });
  }

  breakFile() {
    this.#merge('broken file', { broken: this.#stage.dice.pick(['rollout', 'other']) });
  }

  mend() {
    if (this.#tree.broken) this.#merge('mend', { broken: undefined });
  }

  remove() {
    this.#merge('removal', { removed: true });
  }

  #edition(plain: boolean) {
    const { dice, time } = this.#stage;
    const terms = this.placements.map((placement): Terms => {
      const types = [
        'All',
        'Progressive',
        'Progressive',
        'ProgressivePerGroup',
        'ProgressivePerGroup',
        'ManualPerGroup',
      ];
      const type = plain ? 'All' : (dice.pick(types) as StrategyType);
      return {
        placement,
        type,
        canaryFirst: type !== 'All' && placement === 'stores' && dice.chance(0.7),
        soak: type === 'All' ? 0 : dice.pick([0, 0, 6_000, 15_000]),
        deadline: dice.pick([12_000, 25_000, 60_000]),
        maxFailures: type === 'All' ? 0 : dice.pick([0, 1, '50%']),
        maxConcurrency: dice.between(1, 3),
        abortAll: dice.chance(0.6),
        gated: !plain && dice.chance(0.25) ? [dice.pick(GROUPS)] : [],
        defers: dice.chance(0.4),
      };
    });
    const from = time.now() + dice.between(0, 60) * 1000;
    const span = { from, to: from + dice.between(20, 80) * 1000, groups: dice.pick([undefined, ['east']]) };
    const deny = !plain && dice.chance(0.25) ? span : undefined;
    const edition = { number: this.editions.length, mergedAt: time.now(), terms, queue: dice.chance(0.3), deny };
    this.editions.push(edition);
    return edition;
  }

  #document({ tag, edition: { number, terms, queue, deny } }: Tree) {
    const steps = partsOf(tag).map((name) => ({ name, manifests: [`./${name || 'base'}.json`] }));
    const iso = (at: number) => new Date(at).toISOString();
    const spec = {
      ...(steps.length > 1 ? { steps, ordered: true } : { manifests: ['./base.json'] }),
      placementRefs: terms.map((each) => ({ name: each.placement, rolloutStrategy: strategyOf(each) })),
      onNewRevision: queue ? 'Queue' : 'Supersede',
      revisionHistoryLimit: this.#historyLimit,
      approvers: this.approvers,
      windows: [
        // Long past. It lets the oracle tell which edition a cursor goes by.
        { kind: 'Deny', to: iso(0), reason: String(number) },
        ...(deny ? [{ kind: 'Deny', from: iso(deny.from), to: iso(deny.to), groups: deny.groups }] : []),
      ],
    };
    const metadata = { name: 'web', namespace: 'apps' };
    return { apiVersion: 'rollwave.dev/v1alpha1', kind: 'ManifestWorkRollout', metadata, spec };
  }

  #merge(kind: string, changes: Partial<Tree>) {
    const tree = { ...this.#tree, ...changes };
    const { tag, tolerant, groupSize, removed, broken } = tree;
    const placements = this.placements.map((name) => [
      `rollouts/${name}.json`,
      placement(GROUPS, { name, tolerant, clustersPerDecisionGroup: groupSize }),
    ]);
    const files = asFiles({
      ...Object.fromEntries(placements),
      'rollouts/web/rollout.json': broken === 'rollout' ? '{ "kind": [' : removed ? null : this.#document(tree),
      'rollouts/web/base.json': removed ? null : deployment(tag),
      'rollouts/web/app.json': removed || partsOf(tag).length === 1 ? null : deployment(tag, 'app'),
      'rollouts/other.yaml': broken === 'other' ? 'kind: [' : null,
    });
    const merged = this.#github.merge({ files });
    this.#tree = tree;
    this.merges.push({ ...tree, ...merged, at: this.#stage.time.now() });
    this.#stage.note(`merge: ${kind}`, `#${merged.pullRequest} ${JSON.stringify(changes)}`);
    this.#onMerge(merged.commit);
  }
}
