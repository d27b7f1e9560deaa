import { LIMITS } from '../../base/limits.ts';
import { clip } from '../../base/prose.ts';
import { type ClusterEntry, isFailure } from '../../model/cluster-entry.ts';
import type { Command } from '../../model/command.ts';
import type { Cursor } from '../../model/cursor.ts';
import type { Gate } from '../../model/hold.ts';
import { authorsOf, type Change } from '../../model/revision.ts';
import { isOpen, placementOfGroup, type Run } from '../../model/run.ts';
import { groupGateId, isApproved, isBehindGate, isGated, isListed, isStableGate } from '../../waves/gates.ts';
import { groupLabel } from '../../waves/run-waves.ts';
import { groupForSkip, isLastCanary } from '../../waves/skipping.ts';
import type { Draft } from '../draft.ts';
import { revisionName } from '../runs/history.ts';
import { queuePinRun, queueRun, releaseHeldBack, transition } from '../runs/lifecycle.ts';
import { stopEvent } from '../runs/rollback.ts';
import { WITHDRAWAL_GATE } from '../runs/withdrawal.ts';

interface Answer {
  accepted: boolean;
  message: string;
  approvers?: string[];
  /** An approval may be for another merge than that of its run. */
  change?: Change;
}
type Handler = (draft: Draft, run: Run, command: Command) => Answer;

const accept = (message: string): Answer => ({ accepted: true, message });
const refuse = (message: string): Answer => ({ accepted: false, message });

function refuseApprover(
  { spec }: Cursor,
  { actor }: Command,
  gate: Pick<Gate, 'change'> & Partial<Omit<Gate, 'kind'>> & { kind: string },
): Answer | undefined {
  const { change, authors = [], kind, inherited } = gate;
  // For a gate of the rollout's own, the spec in force may be newer than the gate.
  const { approvers = [], preventSelfApproval } = inherited ? { ...gate, ...inherited } : spec;
  if (approvers.length > 0 && !isListed(approvers, actor)) {
    return { ...refuse(`${actor.login} is not an approver. Ask one of: ${approvers.join(', ')}.`), approvers };
  }
  // The author of the last commit did not ask for a Rollwave upgrade, and so may approve it.
  if (kind === 'upgrade') return undefined;
  if (preventSelfApproval && change.undescribed)
    return refuse('GitHub has yet to say who wrote this change. Try later.');
  if (preventSelfApproval && [...authorsOf(change), ...authors].includes(actor.login.toLowerCase())) {
    return { ...refuse(`${actor.login} wrote this change, so someone else has to approve it.`), approvers };
  }
  return undefined;
}

/** People may approve a group by its name before its turn has come. */
function gatesNamed(run: Run, name: string): string[] {
  const ids = run.groups.flatMap((group) => {
    const placement = placementOfGroup(run, group);
    const label = groupLabel(group);
    const named = label === name || `${group.placement}/${label}` === name;
    return named && placement && !group.catchUp && isGated(placement, group) ? [groupGateId(run, group)] : [];
  });
  return [...new Set(ids)].filter((id) => !run.approvals.includes(id));
}

/** A command in a pull request's comment applies only to that pull request's change. */
function speaksFor({ actor, replyTo }: Command, change: Change): boolean {
  return actor.via !== 'comment' || change.pullRequest === replyTo;
}

const approve: Handler = (draft, run, command) => {
  const { cursor } = draft;
  const { argument } = command;
  const waiting = draft.gates.filter((gate) => gate.run === run.number && speaksFor(command, gate.change));
  const picked = waiting.filter(({ id, group }) => [undefined, id, group].includes(argument)).map(({ id }) => id);
  const early = picked.length === 0 && argument && isOpen(run) && speaksFor(command, run.change);
  const [id, ...more] = early ? gatesNamed(run, argument) : picked;
  const choices = waiting.map((gate) => `${gate.id} (${gate.reason})`).join(' ');
  if (id === undefined && waiting.length === 0) return refuse(`Nothing in run ${run.number} is waiting for approval.`);
  if (id === undefined || more.length > 0) return refuse(`Name one gate or group to approve. Waiting: ${choices}`);

  const gate = waiting.find((each) => each.id === id);
  const refusal = refuseApprover(cursor, command, gate ?? run);
  if (refusal) return refusal;
  const outlastsRun = gate?.kind === 'fleetChange' || gate?.kind === 'weakenedGate' || isStableGate(id);
  if (outlastsRun) cursor.approvals = [...cursor.approvals, id];
  else run.approvals = [...run.approvals, id];
  draft.gates = draft.gates.filter((each) => each !== gate);
  if (!gate) return accept(`Approved ${argument}; it starts when its turn comes.`);
  return { ...accept(`Approved: ${gate.reason}`), change: gate.change };
};

const pause: Handler = ({ cursor, now }, _run, { actor, argument }) => {
  if (cursor.paused) return accept(`Already paused by ${cursor.paused.by}.`);
  cursor.paused = { by: actor.login, at: now, ...(argument && { reason: argument }) };
  return accept(`Paused${argument ? ` (${argument})` : ''}. No cluster is started until someone resumes.`);
};

const resume: Handler = ({ cursor }) => {
  const answer = accept(cursor.paused ? 'Resumed.' : 'It was not paused.');
  cursor.paused = undefined;
  return answer;
};

function restoreOtherWaves(draft: Draft, run: Run): Answer {
  if (!run.onlyWave || stopEvent(draft.cursor, '', 'all').type === 'halt')
    return refuse('That run is already being rolled back, or has been.');
  transition(draft, run, { type: 'widen' });
  return accept(`Rolling the other waves back to ${revisionName(draft.cursor, run.revision)} too.`);
}

const abort: Handler = (draft, run, { actor, argument }) => {
  if (run.kind === 'rollback') return restoreOtherWaves(draft, run);
  if (run.phase === 'completed') {
    return refuse(
      `Run ${run.number} has finished. To go back, run "rollwave undo" in a checkout and merge the result.`,
    );
  }
  const { cursor } = draft;
  const cause = `Aborted by ${actor.login}${argument ? ` (${argument})` : ''}.`;
  if (run.phase === 'queued') {
    const outcome = `Run ${run.number} has left the queue, and wrote nothing.`;
    transition(draft, run, { type: 'halt', cause, outcome });
    if (!run.forPins) cursor.requested &&= { ...cursor.requested, abortedRun: run.number };
    return accept(outcome);
  }
  const event = stopEvent(cursor, cause, 'all');
  transition(draft, run, event);
  const held = cursor.queued?.heldBackBy ? ` Run ${cursor.queued.number} stays queued until a merge or a retry.` : '';
  return accept(event.outcome + held);
};

const retry: Handler = (draft, run) => {
  const { queued, requested, ledger } = draft.cursor;
  const otherRevision = ({ number, change }: Run): Answer =>
    accept(
      `Git now asks for commit ${change.commit.slice(0, 7)}, which was queued, so that goes out as run ${number}.`,
    );
  if (queued?.heldBackBy) {
    releaseHeldBack(queued);
    return otherRevision(queued);
  }
  if (queued) return refuse(`Run ${queued.number} is already waiting to start.`);
  if (requested?.abortedRun) return otherRevision(queueRun(draft, requested));
  if (run.kind !== 'rollback' && isOpen(run))
    return refuse(`Run ${run.number} has not ended, so there is nothing to retry.`);
  const flawed = [...ledger.values()].some((entry) => isFailure(entry) || entry.evidence?.leftovers);
  const succeeded = run.kind !== 'rollback' && run.phase === 'completed' && !flawed;
  if (succeeded || !requested) return refuse(`Run ${run.number} succeeded, so there is nothing to retry.`);
  const again = run.forPins ? queuePinRun(draft, run.change) : queueRun(draft, requested, { repeat: true });
  return accept(`Trying again as run ${again.number}.`);
};

/** Skipping a group's clusters would take the run past their gate, and they would get the revision later, as stable. */
function awaitsApproval({ spec }: Cursor, run: Run, entry: ClusterEntry): boolean {
  if (run.kind === 'withdrawal') return !run.approvals.includes(WITHDRAWAL_GATE);
  const group = groupForSkip(run, entry);
  if (group && isApproved(run, group)) return false;
  return isBehindGate(spec, group && !group.catchUp ? group : entry.place);
}

const skip: Handler = (draft, run, command) => {
  const { actor, argument: cluster = '' } = command;
  const entry = draft.cursor.ledger.get(cluster);
  if (run.phase === 'queued') return refuse(`Run ${run.number} has not started. Skip the cluster once it has.`);
  if (!entry) return refuse(`"${cluster}" is not a cluster of this rollout. Give its name as the hub has it.`);
  if (isLastCanary(draft.cursor, run, entry)) {
    return refuse(`${cluster} is the last cluster of a mandatory group, so it cannot be skipped.`);
  }
  const refusal = awaitsApproval(draft.cursor, run, entry) && refuseApprover(draft.cursor, command, run);
  if (refusal) return refuse(`${cluster} is behind an approval. ${refusal.message}`);
  draft.update(cluster, entry, { skippedBy: actor.login });
  return accept(`${cluster} is neither started nor counted until the next revision.`);
};

const expedite: Handler = ({ cursor }, run, command) => {
  if (!command.argument) return refuse('Give the reason for expediting; it goes in the audit trail.');
  if (!isOpen(run) || run.kind === 'rollback') return refuse('That run has ended, so there is nothing to expedite.');
  if (run.heldBackBy)
    return refuse(`Run ${run.number} is held back since run ${run.heldBackBy} was stopped. Retry first.`);
  const refusal = refuseApprover(cursor, command, run);
  if (refusal) return refusal;
  run.expedited = true;
  return accept(`Run ${run.number} skips windows, the queue and soaks (${command.argument}).`);
};

const HANDLERS: Record<Command['action'], Handler> = { approve, pause, resume, abort, retry, skip, expedite };

function answer(draft: Draft, command: Command): Answer {
  const { run: current, queued, requested, spec } = draft.cursor;
  const { actor, action } = command;
  const approvers = [spec, ...(action === 'approve' ? draft.gates : [])].flatMap((each) => each.approvers);
  if (actor.via === 'table') {
    if (!['pause', 'resume', 'abort'].includes(action)) return refuse(`${action} has to come through GitHub.`);
  } else if (!actor.canWrite && !isListed(approvers, actor)) {
    return refuse(`${actor.login} needs write access to the config repo, or to be an approver.`);
  }
  const number = command.run ?? (actor.via === 'table' ? (current ?? queued)?.number : undefined);
  if (current && requested && number !== undefined && number === requested.abortedRun) {
    const retries = action === 'retry' && speaksFor(command, requested.change);
    return retries ? retry(draft, current, command) : refuse(`Run ${number} was aborted, and can only be retried.`);
  }
  // The checks of a run that was rolled back still carry buttons, and its rollback answers for it.
  const run = [current, queued].find((each) => number !== undefined && [each?.number, each?.undoes].includes(number));
  if (!run) return refuse(`That was meant for run ${number ?? '(none)'}, but the current run is ${current?.number}.`);
  // A pull request that waits at a weakened gate can reach the rollout while the run is of another change.
  if (!['approve', 'pause', 'resume'].includes(action) && !speaksFor(command, run.change)) {
    return refuse(
      `Run ${run.number} is of another change. Comment on that one's pull request, or use the command line.`,
    );
  }
  return HANDLERS[action](draft, run, command);
}

export function takeCommands(draft: Draft): void {
  const { cursor } = draft;
  for (const given of draft.input.commands) {
    if (cursor.handledCommands.includes(given.id)) continue;
    cursor.handledCommands = [...cursor.handledCommands, given.id].slice(-LIMITS.commandsRemembered);
    const command = { ...given, argument: given.argument ? clip(given.argument, LIMITS.reasonChars) : undefined };
    const { id, action, argument, actor, replyTo, run = cursor.run?.number } = command;
    const named = [cursor.run, cursor.queued].find((each) => each && [each.number, each.undoes].includes(run));
    const { message, change = named?.change, ...outcome } = answer(draft, command);
    const asked = { id, action, argument, actor, replyTo };
    draft.record({ type: 'command', message, run, change, command: { ...asked, ...outcome } });
    draft.decideAgain();
  }
}
