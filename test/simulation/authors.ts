import type { StrategyType } from '../../src/core/model/spec.ts';
import type { MemoryGitHub } from '../support/memory-github.ts';
import {
  APPROVER,
  type Deny,
  type Edition,
  filesOf,
  GROUPS,
  liveIn,
  type Merge,
  PLACEMENTS,
  partsOf,
  placementsOf,
  type Rollout,
  STAGING,
  type Terms,
  type Tree,
  type Workload,
} from './repo.ts';
import type { Stage } from './stage.ts';

const TYPES = ['All', 'Progressive', 'Progressive', 'ProgressivePerGroup', 'ProgressivePerGroup', 'ManualPerGroup'];

/** The people who merge. They keep a record of what each commit asked for. */
export class Authors {
  readonly merges: Merge[] = [];
  readonly editions: Edition[] = [];
  /** By tag. */
  readonly workloads = new Map<string, Workload>();
  /** Whether some merge has moved or shared an object, after which Rollwave may have cause to refuse a commit. */
  entangled = false;
  readonly #stage: Stage;
  readonly #github: MemoryGitHub;
  readonly #onMerge: (commit: string) => void;
  #tree: Tree;
  #files: string[] = [];

  constructor(stage: Stage, github: MemoryGitHub, onMerge: (commit: string) => void) {
    const { dice, world } = stage;
    this.#stage = stage;
    this.#github = github;
    this.#onMerge = onMerge;
    const placements = world !== 'plain' || dice.chance(0.25) ? PLACEMENTS : ['stores'];
    const groups = GROUPS.map((name) => ({ name, label: name }));
    const layout = { placements, tolerant: dice.chance(0.7), groupSize: '100%' as const, groups };
    this.#tree = { rollouts: {}, layout, historyLimit: dice.chance(0.1) ? 1 : 10 };
    const plain = stage.hasSeveralRollouts || stage.isRetail || dice.chance(0.75);
    const names = world === 'shared' ? ['web', 'db', 'jobs'].slice(0, dice.pick([2, 2, 2, 3])) : ['web'];
    for (const name of names) {
      const maps = world === 'shared' ? { [`${name}-a`]: 0, [`${name}-b`]: 0 } : {};
      const choices = [['stores'], ['stores'], ['stores'], stage.isRetail ? ['stores'] : ['edge'], PLACEMENTS];
      const own = world === 'plain' ? placements : dice.pick(choices);
      this.#tree.rollouts[name] = this.newRollout(name, this.workload(name, maps), own, plain);
    }
    if (world !== 'promoted') return;
    const web = this.rollout('web');
    this.#tree.rollouts.web = { ...web, edition: this.edition({ ...web.edition, promoteFrom: STAGING }) };
    this.#tree.rollouts[STAGING] = this.newRollout(STAGING, this.workload(STAGING, {}), ['edge'], true);
  }

  get head() {
    return this.#tree;
  }

  /** The rollouts that Git has or, if it has none, the last one that it had. */
  get names() {
    const live = liveIn(this.#tree).map(([name]) => name);
    return live.length > 0 ? live : Object.keys(this.#tree.rollouts).slice(-1);
  }

  anyName() {
    return this.#stage.dice.pick(this.names);
  }

  rollout(name: string) {
    return this.#tree.rollouts[name] as Rollout;
  }

  orderOf(commit: string) {
    return this.merges.findIndex((merge) => merge.commit === commit);
  }

  /** Returns the name of the rollout. */
  release(kind: 'good' | 'bad', name = this.anyName()) {
    this.merge(kind, { [name]: { workload: this.next(name, kind), removed: false } });
    return name;
  }

  revert(name = this.anyName()) {
    const earlier = this.merges.slice(-4).flatMap(({ rollouts }) => rollouts[name]?.workload ?? []);
    this.merge('revert', { [name]: { workload: this.#stage.dice.pick(earlier), removed: false } });
  }

  editStrategy(names = [this.anyName()]) {
    const edit = (name: string) => {
      const { edition } = this.rollout(name);
      return [name, { edition: this.#drawEdition(name, placementsOf(edition), false, edition) }];
    };
    this.merge('strategy', Object.fromEntries(names.map(edit)));
  }

  edit(kind: string, name: string, changes: Partial<Edition>) {
    this.merge(kind, { [name]: { edition: this.edition({ ...this.rollout(name).edition, ...changes }) } });
  }

  editPlacement() {
    const { dice } = this.#stage;
    const layout = { ...this.#tree.layout, tolerant: dice.chance(0.7), groupSize: dice.pick([1, 2, '100%']) };
    this.merge('placement', {}, { layout });
  }

  breakFile() {
    this.merge('broken file', {}, { broken: this.#stage.dice.pick([this.anyName(), 'other']) });
  }

  mend() {
    if (this.#tree.broken) this.merge('mend', {}, { broken: undefined });
  }

  remove(name = this.anyName()) {
    this.merge('removal', { [name]: { removed: true } });
  }

  newRollout(name: string, workload: Workload, placements: readonly string[], plain: boolean): Rollout {
    // A name keeps its approvers for good, so that who may approve does not depend on the time.
    const approvers = this.#tree.rollouts[name]?.approvers ?? (this.#stage.dice.chance(0.5) ? [APPROVER] : []);
    return { workload, edition: this.#drawEdition(name, placements, plain), approvers, removed: false };
  }

  /** A new workload, for the merge that comes next. */
  workload(app: string, maps: Workload['maps'], suffix = '') {
    const workload: Workload = { tag: `${app}-v${this.merges.length + 1}${suffix}`, app, maps };
    this.workloads.set(workload.tag, workload);
    return workload;
  }

  /** The rollout's next release. */
  next(name: string, kind: 'good' | 'bad', maps = this.rollout(name).workload.maps) {
    const { tag, app } = this.rollout(name).workload;
    const steps = this.#stage.dice.chance(partsOf(tag).length > 1 ? 0.6 : 0.15);
    if (steps) this.#stage.note('merge: steps');
    return this.workload(app, maps, `${kind === 'bad' ? '-bad' : ''}${steps ? '-steps' : ''}`);
  }

  /** Numbers an edition, for the merge that comes next. */
  edition(content: Omit<Edition, 'number' | 'order' | 'mergedAt'>): Edition {
    const edition = { ...content, number: this.editions.length, order: this.merges.length };
    this.editions.push({ ...edition, mergedAt: this.#stage.time.now() });
    return this.editions.at(-1) as Edition;
  }

  drawTerms(placement: string, plain: boolean): Terms {
    const { dice, world } = this.#stage;
    const type = plain ? 'All' : (dice.pick(TYPES) as StrategyType);
    return {
      placement,
      type,
      canaryFirst: type !== 'All' && placement === 'stores' && dice.chance(0.7),
      soak: type === 'All' ? 0 : dice.pick([0, 0, 6_000, 15_000]),
      deadline: dice.pick([12_000, 25_000, 60_000]),
      maxFailures: type === 'All' ? 0 : dice.pick([0, 1, '50%']),
      maxConcurrency: dice.between(1, 3),
      onFailure: this.#stage.isRetail && dice.chance(0.4) ? 'AbortWave' : dice.chance(0.6) ? 'AbortAll' : 'Halt',
      gated: !plain && dice.chance(world === 'plain' ? 0.25 : 0.4) ? [dice.pick(this.#tree.layout.groups).name] : [],
      defers: dice.chance(0.4),
    };
  }

  drawDeny(startsWithin: number, lasts: [number, number]): Deny {
    const { dice, time, world } = this.#stage;
    const from = time.now() + dice.between(0, startsWithin) * 1000;
    const groups = dice.pick([undefined, this.#tree.layout.groups.slice(1, 2).map(({ name }) => name)]);
    const zone = world !== 'plain' && !groups && dice.chance(0.5) ? 'north' : undefined;
    if (zone) this.#stage.note('window with a selector');
    return { from, to: from + dice.between(...lasts) * 1000, groups, zone };
  }

  #drawEdition(rollout: string, placements: readonly string[], plain: boolean, old?: Edition) {
    const { dice } = this.#stage;
    const terms = placements.map((placement) => this.drawTerms(placement, plain));
    const deny = !plain && dice.chance(0.25) ? this.drawDeny(60, [20, 80]) : undefined;
    const { groups } = this.#tree.layout;
    return this.edition({ dependsOn: [], ...old, rollout, terms, queue: dice.chance(0.3), deny, groups });
  }

  /** Whoever removes a rollout also takes it out of the others' `dependsOn` and `promoteFrom`. */
  #withoutRemovedDependencies(tree: Tree) {
    for (const [name, rollout] of liveIn(tree)) {
      const dependsOn = rollout.edition.dependsOn.filter((other) => !tree.rollouts[other]?.removed);
      const promoteFrom = tree.rollouts[STAGING]?.removed ? undefined : rollout.edition.promoteFrom;
      if (dependsOn.length < rollout.edition.dependsOn.length || promoteFrom !== rollout.edition.promoteFrom)
        tree.rollouts[name] = { ...rollout, edition: this.edition({ ...rollout.edition, dependsOn, promoteFrom }) };
    }
    return tree;
  }

  merge(kind: string, changes: Record<string, Partial<Rollout>>, rest: Partial<Tree> = {}) {
    const stage = this.#stage;
    const before = this.merges.at(-1)?.rollouts ?? {};
    const edited = Object.entries(changes).map(([name, change]) => [name, { ...this.rollout(name), ...change }]);
    const rollouts = { ...this.#tree.rollouts, ...Object.fromEntries(edited) };
    const tree = this.#withoutRemovedDependencies({ ...this.#tree, ...rest, rollouts });
    const files = filesOf(tree);
    const deleted = Object.fromEntries(this.#files.map((path) => [path, null]));
    const merged = this.#github.merge({ files: { ...deleted, ...files } });
    this.#tree = tree;
    this.#files = Object.keys(files);
    this.merges.push({ ...tree, ...merged, at: stage.time.now() });
    const shown = this.merges.length === 1 ? { layout: tree.layout } : rest;
    stage.note(`merge: ${kind}`, `#${merged.pullRequest} ${Object.keys(shown).length > 0 ? this.#show(shown) : ''}`);
    for (const [name, { workload, edition, removed, approvers }] of Object.entries(tree.rollouts)) {
      const old = before[name];
      const { number, rollout, order, mergedAt, groups, ...fields } = edition;
      if (removed !== (old?.removed ?? false)) stage.log(`[${name}] Git ${removed ? 'removes it' : 'has it again'}`);
      if (workload !== old?.workload)
        stage.log(`[${name}] Git asks for ${workload.tag} ${this.#show(workload.hotfix ?? workload.maps)}`);
      if (edition !== old?.edition)
        stage.log(`[${name}] Git has edition ${number} ${this.#show({ ...fields, approvers })}`);
    }
    this.#onMerge(merged.commit);
  }

  /** Times are shown as the trace shows them. */
  #show(value: object) {
    const { start } = this.#stage.time;
    const text = JSON.stringify(value, (key, it) => (['from', 'to', 'until'].includes(key) ? (it - start) / 1000 : it));
    return text.replaceAll('"', '');
  }
}
