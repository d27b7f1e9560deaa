import { formatTime, plural } from '../core/base/prose.ts';
import { CLUSTER_STATES } from '../core/model/cluster-entry.ts';
import type { Gate } from '../core/model/hold.ts';
import { doneIn } from '../core/view/run.ts';
import type { HoldView, RunView, WavePhase, WaveView } from '../core/view/types.ts';
import { type Check, isUnfinished } from '../ports/github.ts';
import { aroundTable, clusterTable, gateSection, holdSection, titleText } from './markdown.ts';
import {
  type ButtonAction,
  buttons,
  canRetry,
  checkIdentity,
  holdPhase,
  isOpen,
  type RenderedCheck,
  type RunContext,
} from './rendered-check.ts';
import { failures, holdText, isFailing, tally } from './wording.ts';

/** Each check costs up to two writes, or three with a gate, out of some 500 an hour. */
const WAVE_CHECKS = 30;

/** The last waves of a long run are shown as one. */
export interface ShownWave extends WaveView {
  label: string;
  members: string[];
}

export function shownWaves({ waves }: RunView): ShownWave[] {
  const own = waves.length > WAVE_CHECKS ? waves.slice(0, WAVE_CHECKS - 1) : waves;
  const shown = own.map((wave) => ({ ...wave, label: `wave ${wave.number}: ${wave.name}`, members: [wave.id] }));
  const [first, ...rest] = waves.slice(own.length);
  return first ? [...shown, fold(first, rest)] : shown;
}

function fold(first: WaveView, rest: WaveView[]): ShownWave {
  const tail = [first, ...rest];
  const counts = { ...first.counts };
  for (const wave of rest)
    for (const state of [...CLUSTER_STATES, 'total'] as const) counts[state] += wave.counts[state];
  return {
    id: 'later-waves',
    number: first.number,
    name: 'later waves',
    label: `waves ${first.number} and later`,
    members: tail.map(({ id }) => id),
    mandatory: false,
    phase: foldedPhase(new Set(tail.map(({ phase }) => (phase === 'skipped' ? 'passed' : phase)))),
    holds: tail.find(isUnderway)?.holds ?? [],
    counts,
    clusters: tail.flatMap(({ clusters }) => clusters),
  };
}

function foldedPhase(phases: ReadonlySet<WavePhase>): WavePhase {
  const [only] = phases;
  if (only && phases.size === 1) return only;
  if (phases.has('failed')) return 'failed';
  return phases.has('running') || phases.has('waiting') ? 'running' : 'cancelled';
}

export function isUnderway({ phase }: WaveView): boolean {
  return phase === 'waiting' || phase === 'running';
}

export function waveChecks(run: RunView, context: RunContext): RenderedCheck[] {
  const waves = shownWaves(run);
  // Only the wave at the front repeats the run's holds, or one pause would rewrite every check.
  const front = waves.find(({ phase }) => phase === 'running') ?? waves.find(isUnderway);
  return waves.map((wave) => {
    const live = isOpen(run, context) && isUnderway(wave);
    const gates = live ? (context.gates ?? []).filter((gate) => wave.members.some((id) => id === gate.wave)) : [];
    const holds = live ? [...(wave === front ? run.holds : []), ...wave.holds] : [];
    const others = holds.filter(({ kind }) => kind !== 'approval' || gates.length === 0);
    return waveCheck(run, wave, { gates, holds: others }, context);
  });
}

interface Waits {
  gates: Gate[];
  holds: HoldView[];
}

function waveCheck(run: RunView, wave: ShownWave, waits: Waits, context: RunContext): RenderedCheck {
  const [gate] = waits.gates;
  const [state, headline] = gate
    ? (['action_required', 'Waiting for approval'] as const)
    : stateAndHeadline(run, wave, context);
  const [hold] = waits.holds;
  const failing = wave.clusters.filter(isFailing).slice(0, 5);
  const names = failing.length > 0 ? ` (${failing.map(({ name }) => name).join(', ')})` : '';
  const actions: ButtonAction[] = gate ? ['approve', 'abort'] : state === 'failure' && canRetry(run) ? ['retry'] : [];
  const id = { rollout: run.rollout, run: gate?.run ?? run.number, wave: wave.id, gate: gate?.id };
  const lead = `**${headline}.** ${plural(wave.counts.total, 'cluster')}: ${tally(wave.counts)}.`;
  const before = [lead, gateSection(waits.gates, run.rollout), holdSection(waits.holds)];
  const failed = failures(wave.counts);
  const unreached = state === 'queued' ? wave.holds.length === 0 : state === 'skipped' && wave.phase !== 'skipped';
  return {
    key: `wave:${wave.id}`,
    // The run's check lists every wave, and names the failures that were tolerated.
    onlyIfPosted: unreached || isCarriedOver(wave),
    alert: wave.phase === 'failed' ? wave.phase : undefined,
    brief: `${hold && !gate ? `Held (${hold.kind})` : headline}: ${tally(wave.counts)}`,
    phase: [
      waits.gates.map(({ id }) => id),
      holdPhase(waits.holds),
      isUnfinished(state)
        ? failed > 0
        : [failed, wave.counts.deferred, doneIn(wave.counts) === wave.counts.total, actions],
    ],
    check: {
      commit: run.change.commit,
      ...checkIdentity(id, context.publicUrl, wave.label),
      state,
      title: titleText(hold && !gate ? `Held: ${holdText(hold)}` : `${headline}: ${tally(wave.counts)}${names}`),
      summary: aroundTable(before, clusterTable(wave), [facts(wave)]),
      ...buttons(actions),
    },
  };
}

function isCarriedOver({ phase, counts }: WaveView): boolean {
  return phase === 'passed' && counts.unchanged > 0 && counts.unchanged + counts.pinned === counts.total;
}

function stateAndHeadline(run: RunView, wave: WaveView, context: RunContext): [Check['state'], string] {
  if (wave.phase === 'failed') return ['failure', 'Failed'];
  if (wave.phase === 'skipped') return ['skipped', 'Skipped, as its group has no cluster'];
  if (isCarriedOver(wave)) return ['success', 'Nothing changes here'];
  if (wave.phase === 'passed') {
    return failures(wave.counts) > 0 ? ['failure', 'Passed with tolerated failures'] : ['success', 'Passed'];
  }
  if (isUnderway(wave) && isOpen(run, context)) {
    return wave.phase === 'running' ? ['in_progress', 'Running'] : ['queued', 'Waiting'];
  }
  if (isUnderway(wave) && run.phase === 'completed') return ['neutral', 'Catching up'];
  if (wave.phase === 'waiting' || wave.phase === 'notReached') return ['skipped', 'Not reached'];
  return ['cancelled', run.phase === 'superseded' ? 'Superseded' : 'Cancelled'];
}

function facts({ mandatory, standsIn, startedAt, endedAt }: WaveView): string {
  const sentences = [
    mandatory && 'This wave is mandatory: it tolerates no failure.',
    standsIn && 'No mandatory group changes, so this wave takes their place: it tolerates no failure.',
    startedAt !== undefined && `Started ${formatTime(startedAt)}.`,
    endedAt !== undefined && `Ended ${formatTime(endedAt)}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}
