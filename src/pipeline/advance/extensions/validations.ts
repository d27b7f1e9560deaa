import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { pendingValidations } from '../../../core/engine/index.ts';
import type { Cursor } from '../../../core/model/cursor.ts';
import type { FleetView, Observation } from '../../../core/model/observation.ts';
import type { Analysis } from '../../../core/model/spec.ts';
import type { PendingValidation, Verdict } from '../../../core/model/verdict.ts';
import type { Answer, Question } from '../../../ports/extensions.ts';
import { type Clock, messageOf } from '../../../ports/system.ts';
import { NEVER } from '../pacing.ts';
import type { ExtensionLookup } from './lookup.ts';

const PLUGIN_POLL_MS = 5_000;
/** This is about one scrape interval, so asking more often would read the same samples. */
const METRIC_POLL_MS = 15_000;
const CLUSTERS_AT_ONCE = 32;
const WORST_FIRST: readonly Answer['result'][] = ['failed', 'unknown', 'pending', 'passed'];

interface Poll {
  /** When the key changes, the cluster's earlier answers no longer count. */
  key: string;
  pending: PendingValidation;
  run: number | undefined;
  cancel: AbortController;
  dueAt: number;
  pluginPassed?: Answer;
}

function combine(answers: Answer[]): Answer {
  const result = WORST_FIRST.find((each) => answers.some((answer) => answer.result === each)) ?? 'unknown';
  const texts = answers.flatMap((answer) => (answer.result === result && answer.text) || []);
  return { result, text: texts.join(' ') };
}

/** Asks the plugin and the metric gates about each cluster that waits for a verdict, beside the worker's loop. */
export class Validations {
  readonly #clock: Clock;
  readonly #lookup: ExtensionLookup;
  readonly #onChange: () => void;
  readonly #limit = pLimit(CLUSTERS_AT_ONCE);
  readonly #verdicts = new Map<string, Verdict>();
  #polls = new Map<string, Poll>();
  #asking = 0;
  #unread = false;

  constructor(clock: Clock, lookup: ExtensionLookup, onChange: () => void) {
    this.#clock = clock;
    this.#lookup = lookup;
    this.#onChange = onChange;
  }

  /** A question is out, or its answer has yet to reach a decision. */
  get busy(): boolean {
    return this.#asking > 0 || this.#unread;
  }

  takeVerdicts(): ReadonlyMap<string, Verdict> {
    this.#unread = false;
    return this.#verdicts;
  }

  /** Starts the polls that are due, and returns when the next one is. */
  sync(cursor: Cursor, observation: Observation): number {
    this.#replacePolls(cursor);
    if (!observation.reachable) return NEVER;
    const now = this.#clock.now();
    let next = NEVER;
    for (const poll of this.#polls.values()) {
      if (poll.dueAt <= now) void this.#ask(poll, questionOf(cursor, observation, poll.pending, now));
      next = Math.min(next, poll.dueAt);
    }
    return next;
  }

  cancel(): void {
    for (const { cancel } of this.#polls.values()) cancel.abort();
  }

  #replacePolls(cursor: Cursor): void {
    const run = cursor.run?.number;
    const polls = new Map<string, Poll>();
    for (const pending of pendingValidations(cursor)) {
      const key = JSON.stringify([run, pending]);
      const known = this.#polls.get(pending.cluster);
      polls.set(
        pending.cluster,
        known?.key === key ? known : { key, pending, run, cancel: sharedAbortController(), dueAt: 0 },
      );
    }
    for (const [cluster, poll] of this.#polls) {
      if (polls.get(cluster) === poll) continue;
      poll.cancel.abort();
      this.#verdicts.delete(cluster);
    }
    this.#polls = polls;
  }

  async #ask(poll: Poll, question: Question): Promise<void> {
    const { cluster, soakEndsAt } = poll.pending;
    const { askedAt } = question;
    poll.dueAt = NEVER;
    this.#asking++;
    const answers = await this.#limit(() => (poll.cancel.signal.aborted ? [] : this.#answers(poll, question)));
    this.#asking--;
    let changed = false;
    if (!poll.cancel.signal.aborted) {
      const verdict = { ...combine(answers), askedAt };
      changed =
        verdict.result !== this.#verdicts.get(cluster)?.result ||
        (verdict.result === 'passed' && askedAt >= soakEndsAt);
      this.#verdicts.set(cluster, verdict);
      this.#unread = true;
      poll.dueAt = Math.min(this.#nextPollAt(poll), askedAt < soakEndsAt ? soakEndsAt : NEVER);
    }
    // Answers that have not changed wake the worker once, after the last of them.
    if (changed || this.#asking === 0) this.#onChange();
  }

  /** Polls fall on a grid, so that a wave's clusters share one decision and, where they can, one query. */
  #nextPollAt({ pending, pluginPassed }: Poll): number {
    const interval = pending.plugin && !pluginPassed ? PLUGIN_POLL_MS : METRIC_POLL_MS;
    return Math.ceil(this.#clock.now() / interval + 0.5) * interval;
  }

  #answers(poll: Poll, question: Question): Promise<Answer[]> {
    const { plugin, analysis } = poll.pending;
    const asked = [
      ...(plugin ? [this.#askPlugin(poll, plugin, question)] : []),
      ...analysis.map((each) => this.#askMetric(poll, each, question)),
    ];
    const unknown = (error: unknown): Answer => ({ result: 'unknown', text: messageOf(error) });
    return Promise.all(asked.map((answer) => answer.catch(unknown)));
  }

  async #askMetric({ pending, cancel }: Poll, analysis: Analysis, question: Question): Promise<Answer> {
    const early = question.askedAt < pending.since + (analysis.initialDelayMs ?? 0);
    if (early) return { result: 'pending', text: `Metric ${analysis.name} is waiting out its initialDelay.` };
    return this.#lookup.metricGate(analysis).validate(question, cancel.signal);
  }

  async #askPlugin(poll: Poll, name: string, question: Question): Promise<Answer> {
    if (poll.pluginPassed) return poll.pluginPassed;
    const answer = await this.#lookup.withPlugin(name, question.rollback ? poll.run : undefined, (plugin) =>
      plugin.validate(question, poll.cancel.signal),
    );
    if (answer.result === 'passed') poll.pluginPassed = answer;
    return answer;
  }
}

/** Each of a cluster's metric gates adds a listener, and Node would warn of so many. */
function sharedAbortController(): AbortController {
  const cancel = new AbortController();
  setMaxListeners(0, cancel.signal);
  return cancel;
}

function questionOf({ spec }: Cursor, fleet: FleetView, pending: PendingValidation, askedAt: number): Question {
  const { cluster: name, placement, rollback } = pending;
  const { labels = {}, claims = {} } = fleet.clusters.get(name) ?? {};
  return {
    namespace: spec.namespace,
    name: spec.name,
    placement,
    rollback,
    cluster: { name, labels, claims },
    askedAt,
  };
}
