import type { RolloutKey } from '../../core/model/spec.ts';
import type { Ports } from '../../ports/index.ts';
import { nothingReported, type Reported } from '../../ports/reported.ts';
import { checkJobs, doubtDuePosts, settle } from './check-jobs.ts';
import { type CommentContext, commentJobs, owesRow } from './comment-jobs.ts';
import { answerJobs, noticeJobs, revertJobs } from './event-jobs.ts';
import type { Job, SavedView } from './job.ts';
import { PostQueue } from './post-queue.ts';
import { frozenRuns, type WantedCheck, wantedChecks } from './wanted-checks.ts';

export type ReporterPorts = Pick<Ports, 'github' | 'notifiers' | 'clock' | 'log' | 'tuning'> &
  Pick<CommentContext, 'store'>;

export interface ReporterHooks {
  /** Asked before every call. False while the lease is short of time. */
  allowed(): boolean;
  /** `reported` has changed, and should be saved. */
  onChange(): void;
}

/** Keeps GitHub and the notifiers told about one rollout, beside the loop that drives it. */
export interface Reporter {
  /** Takes the state that the last worker left, whose checks may exist on GitHub although `reported` lacks them. */
  inherit(shown: SavedView): void;
  /** Takes the latest saved state and returns at once. Posting goes on in the background, from the newest state. */
  show(shown: SavedView): void;
  /** A copy, safe to save while posting goes on. */
  readonly reported: Reported;
  /** Every check of this run, shown in `ended`, is posted as concluded, and its pull request has been told. */
  concluded(run: number): boolean;
  /** When something unposted can next be tried; undefined when all is posted. */
  dueAt(): number | undefined;
  /** Posts what it can until `byTime` without waiting out a backoff, then stops for good. Never throws. */
  finish(byTime: number): Promise<void>;
}

export function createReporter(
  ports: ReporterPorts,
  rollout: RolloutKey,
  reported: Reported | undefined,
  hooks: ReporterHooks,
): Reporter {
  return new BackgroundReporter(ports, rollout, resume(reported, ports), hooks);
}

const GITHUB_LANE = 'github';

function notifierLane(name: string): string {
  return `notifier:${name}`;
}

/** A notifier that is new starts at the present, and one that is gone leaves nothing behind. */
function resume(saved: Reported | undefined, { notifiers }: ReporterPorts): Reported {
  const reported = { ...nothingReported(), ...structuredClone(saved) };
  const lanes = [GITHUB_LANE, ...notifiers.map(({ name }) => notifierLane(name))];
  const isCurrent = (slot: string): boolean => lanes.some((lane) => slot === lane || slot.startsWith(`${lane}|`));
  return {
    ...reported,
    told: Object.fromEntries(notifiers.map(({ name }) => [name, reported.told[name] ?? reported.seen])),
    backoffs: Object.fromEntries(Object.entries(reported.backoffs).filter(([slot]) => isCurrent(slot))),
  };
}

class BackgroundReporter implements Reporter {
  readonly #context: ReporterPorts & { reported: Reported };
  readonly #hooks: ReporterHooks;
  /** One for each service, so that a dead notifier delays nothing else. */
  readonly #lanes: PostQueue[];
  #shown: SavedView | undefined;
  /** Rendered at most once for each state, and only when needed. */
  #wanted: WantedCheck[] | undefined;
  #finished = false;

  constructor(ports: ReporterPorts, rollout: RolloutKey, reported: Reported, hooks: ReporterHooks) {
    const { store, github, notifiers, clock, log, tuning } = ports;
    this.#context = { store, github, notifiers, clock, log, tuning, reported };
    this.#hooks = hooks;
    const lane = (name: string, jobs: (shown: SavedView) => Job[]): PostQueue =>
      new PostQueue({
        name,
        rollout,
        clock,
        log,
        backoffs: reported.backoffs,
        jobs: () => (this.#shown ? jobs(this.#shown) : []),
        allowed: () => hooks.allowed(),
        onChange: () => this.#changed(),
      });
    this.#lanes = [
      lane(GITHUB_LANE, (shown) => this.#githubJobs(shown)),
      ...notifiers.map((each) => lane(notifierLane(each.name), ({ view }) => noticeJobs(view, each, this.#context))),
    ];
  }

  get reported(): Reported {
    return structuredClone(this.#context.reported);
  }

  inherit(shown: SavedView): void {
    doubtDuePosts(wantedChecks(shown, this.#context.reported, this.#context.tuning.publicUrl), this.#context);
  }

  show(shown: SavedView): void {
    if (this.#finished) return;
    this.#shown = { ...shown, ended: [...shown.ended] };
    this.#wanted = undefined;
    const { reported } = this.#context;
    reported.seen = Math.max(reported.seen, shown.view.events.at(-1)?.id ?? 0);
    for (const lane of this.#lanes) lane.wake();
  }

  concluded(run: number): boolean {
    const { reported } = this.#context;
    return reported.concluded.includes(run) && !(this.#shown && owesRow(this.#shown, reported, run));
  }

  dueAt(): number | undefined {
    const times = this.#lanes.flatMap((lane) => lane.dueAt() ?? []);
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  async finish(byTime: number): Promise<void> {
    const { clock } = this.#context;
    const timer = new AbortController();
    if (!this.#finished && byTime > clock.now()) {
      const drained = Promise.all(this.#lanes.map((lane) => lane.drain()));
      await Promise.race([drained, clock.sleep(byTime - clock.now(), timer.signal)]);
    }
    timer.abort();
    this.#finished = true;
    for (const lane of this.#lanes) lane.stop();
  }

  #changed(): void {
    if (this.#shown) this.#settle(this.#shown);
    this.#hooks.onChange();
  }

  #render(shown: SavedView): WantedCheck[] {
    this.#wanted ??= wantedChecks(shown, this.#context.reported, this.#context.tuning.publicUrl);
    return this.#wanted;
  }

  #settle(shown: SavedView): boolean {
    const frozen = frozenRuns(shown).map(({ number }) => number);
    const concluded = settle(this.#render(shown), frozen, this.#context.reported);
    if (concluded) this.#wanted = undefined;
    return concluded;
  }

  #githubJobs(shown: SavedView): Job[] {
    const { github, clock, reported } = this.#context;
    if (!this.#finished && this.#settle(shown)) this.#hooks.onChange();
    return [
      ...checkJobs(this.#render(shown), { checks: github.checks, clock, reported }),
      ...commentJobs(shown, this.#context),
      ...answerJobs(shown.view, this.#context),
      ...revertJobs(shown, this.#context, () => {
        this.#wanted = undefined;
      }),
    ];
  }
}
