import type { AuditEvent } from '../core/model/event.ts';
import type { Gate, Notice } from '../core/model/hold.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { RunView } from '../core/view/types.ts';
import type { Check } from '../ports/github.ts';
import type { PostedCheck } from '../ports/reported.ts';
import { answerSection, gateSection, prose, titleText } from './markdown.ts';
import { buttons, checkIdentity, type RenderedCheck } from './rendered-check.ts';
import { NOTICE_WORDS } from './wording.ts';

const GATE_NAMES: Readonly<Record<Gate['kind'], string>> = {
  group: 'group',
  fleetChange: 'fleet change',
  weakenedGate: 'weakened gate',
  withdrawal: 'withdrawal',
  adoption: 'adoption',
  upgrade: 'upgrade',
};

/** A gate that belongs to no wave gets a check of its own. */
export function gateCheck(rollout: RolloutKey, gate: Gate, publicUrl?: string): RenderedCheck {
  return {
    key: `gate:${gate.id}`,
    brief: 'Waiting for approval',
    phase: [gate.run, gate.approvers, gate.reason],
    check: {
      commit: gate.change.commit,
      ...checkIdentity(
        { rollout, run: gate.run, gate: gate.id },
        publicUrl,
        ['approval:', GATE_NAMES[gate.kind], gate.group].filter(Boolean).join(' '),
      ),
      state: 'action_required',
      title: titleText(`Waiting for approval: ${gate.reason}`),
      summary: gateSection([gate], rollout),
      ...buttons(['approve']),
    },
  };
}

const noticeKey = (kind: Notice['kind']): string => `notice:${kind}`;

/** A merge that has started no run gets a check that says why. */
export function noticeCheck(rollout: RolloutKey, { kind, change, reason }: Notice, publicUrl?: string): RenderedCheck {
  return {
    key: noticeKey(kind),
    brief: NOTICE_WORDS[kind],
    phase: reason,
    check: {
      commit: change.commit,
      ...checkIdentity({ rollout, run: 0 }, publicUrl, kind),
      externalId: `${kind}:${rollout}`,
      state: kind === 'pins' ? 'action_required' : 'queued',
      title: titleText(reason),
      summary: `**${NOTICE_WORDS[kind]}.** ${prose(reason, 3_000)}`,
    },
  };
}

/** A halted run's check stays as it ended, so later answers, such as a refused Retry, need another check. */
export function lateAnswersCheck(run: RunView, answers: readonly AuditEvent[], publicUrl?: string): RenderedCheck {
  const latest = answers.at(-1);
  return {
    key: `answers:${run.number}`,
    brief: `The latest command was ${latest?.command?.accepted ? 'accepted' : 'refused'}`,
    phase: latest?.id,
    alert: latest?.id,
    milestone: latest?.id ?? 0,
    check: {
      commit: run.change.commit,
      ...checkIdentity({ rollout: run.rollout, run: run.number }, publicUrl, 'commands'),
      state: 'neutral',
      title: titleText(latest?.message ?? ''),
      summary: answerSection(answers),
    },
  };
}

const CLOSINGS = {
  run: ['cancelled', 'No longer planned', 'The strategy changed, or a newer run took over.'],
  gate: ['neutral', 'No longer waiting for approval', 'It was approved, or is no longer needed.'],
  promotion: [
    'neutral',
    'No longer waiting for promotion',
    'This commit was promoted, or a later one has taken its place.',
  ],
  pins: ['neutral', 'No longer held by a pin', 'The pin was corrected or removed, or has ended.'],
} as const;

/** Concludes a check whose wave, gate, notice or run no longer exists. */
export function closingCheck(key: string, { commit, name, externalId, run }: PostedCheck): Check {
  const notice = (['promotion', 'pins'] as const).find((kind) => noticeKey(kind) === key);
  const [state, title, summary] = CLOSINGS[notice ?? (run === undefined ? 'gate' : 'run')];
  return { commit, name, externalId, state, title, summary, buttons: [] };
}
