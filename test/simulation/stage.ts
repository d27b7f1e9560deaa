import { Dice } from './dice.ts';
import { checkOf } from './oracle/checks.ts';
import { Timeline } from './timeline.ts';

/** Faults that strike single calls, each with its usual probability. */
const CALL_FAULTS = {
  crash: 0.002,
  'crash at a write': 0.02,
  freeze: 0.001,
  'freeze with a write under way': 0.1,
  'clock skew': 0.5,
  'slow call': 0.01,
  'lost webhook': 0.2,
  'doubled webhook': 0.2,
  'delayed webhook': 0.2,
  'lost dispatch': 0.2,
  'doubled dispatch': 0.2,
  'delayed dispatch': 0.2,
  'hub write lands but fails': 0.08,
  'table write lands but fails': 0.02,
  'github write lands but fails': 0.08,
  'write lands after it failed': 0.015,
  'hub throttles': 0.02,
  'table throttles': 0.005,
  'github throttles': 0.03,
  'stale due index': 0.3,
  'one watch stalls': 0.1,
};
export type CallFault = keyof typeof CALL_FAULTS;

/** What else must happen in any fair sample of seeds, or the simulation proves less than it says. */
const HAPPENINGS = [
  ...['hub outage', 'table outage', 'github outage', 'watches dropped', 'watches expired', 'watches stalled'],
  ...['cluster offline', 'cluster flaps', 'cluster joins', 'cluster leaves', 'cluster regrouped', 'hub refuses writes'],
  ...['merge: good', 'merge: bad', 'merge: revert', 'merge: strategy', 'merge: placement', 'merge: broken file'],
  ...['merge: removal', 'merge: steps', 'command refused'],
  ...['approve', 'pause', 'resume', 'abort', 'retry', 'skip', 'expedite'].map((action) => `accepted: ${action}`),
  ...['completed', 'halted', 'rolledBack', 'superseded'].map((phase) => `run ${phase}`),
  ...['run queued', 'withdrawal completed', 'cluster deferred', 'cluster timed out', 'failure tolerated'],
  ...['takeover', 'intent restamped', 'write fenced off', 'work deleted', 'catch-up', 'later step written'],
  ...['approval', 'window', 'regression', 'hub', 'placement'].map((kind) => `hold: ${kind}`),
  'concurrency at its limit',
  ...['plain', 'reshaped', 'shared', 'retail', 'promoted'].map((world) => `world: ${world}`),
  ...[
    ...['group renamed', 'groups swapped', 'selector', 'placement added', 'placement dropped', 'gates removed'],
    ...['window', 'gate', 'freeze', 'dependency', 'rename', 'move', 'move back', 'split', 'rollouts merged'],
    ...['object shared', 'object dropped', 'object edited', 'clash', 'changed move', 'circular move'],
  ].map((kind) => `merge: ${kind}`),
  ...['slow drain', 'most clusters offline', 'new clusters fail', 'object deleted', 'object handed over'],
  ...['receiver stopped', 'withdrawal approved early', 'run stopped with one queued', 'abort of a queued run'],
  ...['group', 'fleetChange', 'weakenedGate', 'withdrawal'].map((kind) => `gate: ${kind}`),
  ...['start behind a dependency', 'regrouped in mid-run', 'window with a selector'],
  ...['both', 'hotfix', 'pin', 'wrong pin', 'unpin', 'local window', 'promoteFrom removed'].map(
    (kind) => `merge: ${kind}`,
  ),
  ...['commit promoted', 'promoted behind the head', 'cluster relabelled', 'cluster carried over', 'marks written'],
  ...['wave stands in', 'gate passed over', 'run for pins', 'pinned revision assigned', 'pin kept through a rollback'],
  ...['zone missing or wrong', 'start in local time', 'wave rolled back', 'other waves rolled back', 'work edited'],
];
export const EXPECTED = [...Object.keys(CALL_FAULTS), ...HAPPENINGS];

export const MAX_SKEW_MS = 2_000;

/**
 * `plain` has one rollout whose groups stay as they are. `reshaped` adds regrouping, freezes and drains, on more
 * clusters. `shared` has all that with several rollouts, and costs the most. `retail` adds hotfixes, pins, local time
 * and `AbortWave` to `plain`, and `promoted` puts a staging rollout ahead of that.
 */
export const WORLDS = ['plain', 'reshaped', 'shared', 'retail', 'promoted'] as const;
const TENTHS: Record<World, number> = { plain: 3, reshaped: 2, shared: 2, retail: 2, promoted: 1 };
export type World = (typeof WORLDS)[number];

export interface Setting {
  /** Left out, the seed chooses. */
  world?: World;
  /** The named checks whose findings are only counted. */
  except?: readonly string[];
}

/** What the parts of one simulation share: time, chance, the record of what happened, and the verdict. */
export class Stage {
  readonly time = new Timeline();
  readonly dice: Dice;
  readonly world: World;
  readonly counts: Record<string, number> = {};
  readonly trace: string[] = [];
  violation: string | undefined;
  /** Faults are injected only while this is set. */
  stormy = false;
  readonly #rates = new Map<string, number>();
  readonly #except: readonly string[];

  constructor(seed: number, { world, except = [] }: Setting) {
    this.dice = new Dice(seed);
    const drawn = this.dice.pick(WORLDS.flatMap((each) => Array<World>(TENTHS[each]).fill(each)));
    this.world = world ?? drawn;
    this.#except = except;
    this.note(`world: ${this.world}`);
    // Each seed leaves some faults out and turns others up: with all of them always on, no run would get far.
    for (const [fault, rate] of Object.entries(CALL_FAULTS))
      this.#rates.set(fault, rate * this.dice.pick([0, 0, 1, 3]));
  }

  get hasSeveralRollouts() {
    return this.world === 'shared' || this.world === 'promoted';
  }

  get isRetail() {
    return this.world === 'retail' || this.world === 'promoted';
  }

  strikes(fault: CallFault, detail?: string) {
    const struck = this.stormy && this.dice.chance(this.#rates.get(fault) ?? 0);
    if (struck) this.note(fault, detail);
    return struck;
  }

  /** In the trace, a line that concerns one rollout starts with its name in brackets. */
  note(what: string, detail = '', rollout?: string) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
    this.log(`${rollout ? `[${rollout}] ` : ''}${what} ${detail}`);
  }

  log(line: string) {
    this.trace.push(`${(this.time.now() - this.time.start) / 1000} ${line}`);
  }

  fail(finding: string, rollout?: string) {
    const violation = rollout && this.hasSeveralRollouts ? `${finding} [${rollout}]` : finding;
    const check = checkOf(violation);
    if (this.#except.includes(check)) return this.note(`let pass: ${check}`, violation);
    this.violation ??= violation;
    this.log(`VIOLATION ${violation}`);
  }

  run(ms: number) {
    return this.time.advance(ms, () => this.violation !== undefined);
  }
}
