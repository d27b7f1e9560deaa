import type { Action } from '../core/model/command.ts';
import type { AuditEvent } from '../core/model/event.ts';
import type { Gate } from '../core/model/hold.ts';
import type { HoldView, RunView } from '../core/view/types.ts';
import type { Check } from '../ports/github.ts';
import { type CheckId, formatCheckId } from './check-id.ts';
import { cutBytes, plainText } from './text.ts';
import { rolloutUrl, shortName } from './wording.ts';

export interface RenderedCheck {
  /** The key is unique within the run. Unlike the external id, it stays the same when a gate comes or goes. */
  key: string;
  check: Check;
  /** A public repo shows this in place of the check's text, so it has only fixed words and numbers. */
  brief: string;
  /** A change to this or to the check's state is posted at once. Any other change counts as progress. */
  phase: unknown;
  /** This rises with news that cannot flap, such as an answer or a passed wave. */
  milestone?: number;
  /** This is set while the check shows a failure or an answer. A change to it may use the budget's reserve. */
  alert?: unknown;
  /** The check is not worth creating, but one that exists is kept up to date. */
  onlyIfPosted?: boolean;
}

export interface RunContext {
  publicUrl?: string | undefined;
  /** The address of the config repo's page on GitHub. */
  repoUrl?: string | undefined;
  /** The run has ended or been replaced, so its checks conclude whatever it was doing. */
  ended?: boolean;
  paused?: boolean;
  gates?: readonly Gate[];
  answers?: readonly AuditEvent[];
  notes?: readonly string[];
  revertPullRequest?: number | undefined;
}

const BUTTONS = {
  approve: { label: 'Approve', description: 'Let this go ahead' },
  pause: { label: 'Pause', description: 'Start no more clusters' },
  resume: { label: 'Resume', description: 'Start clusters again' },
  abort: { label: 'Abort', description: 'End this run and roll back now' },
  retry: { label: 'Retry', description: 'Try this revision again' },
} satisfies Partial<Record<Action, { label: string; description: string }>>;

export type ButtonAction = keyof typeof BUTTONS;

export function buttons(actions: readonly ButtonAction[]): Pick<Check, 'buttons'> {
  return { buttons: actions.map((identifier) => ({ identifier, ...BUTTONS[identifier] })) };
}

/** The name stays within the 255 characters of a commit status's context, however long the rollout's name is. */
export function checkIdentity(
  id: CheckId,
  publicUrl?: string,
  label?: string,
): Pick<Check, 'name' | 'externalId' | 'detailsUrl'> {
  const suffix = label === undefined ? '' : ` / ${cutBytes(plainText(label), 95)}`;
  const name = `rollwave / ${shortName(id.rollout, 140)}${suffix}`;
  return { name, externalId: formatCheckId(id), detailsUrl: rolloutUrl(publicUrl, id.rollout) };
}

export function isOpen(run: RunView, { ended }: RunContext): boolean {
  return !ended && (run.phase === 'queued' || run.phase === 'pending' || run.phase === 'running');
}

export function canRetry(run: RunView): boolean {
  return run.kind !== 'rollback' && run.phase !== 'superseded' && run.status === 'Failed';
}

/** A count that moves inside a hold's reason is progress, not a new hold. */
export function holdPhase(holds: readonly HoldView[]): unknown {
  return holds.map(({ kind, reason, until }) => [kind, reason.replace(/\d+/g, ''), until]);
}
