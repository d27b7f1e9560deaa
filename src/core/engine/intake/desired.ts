import { contentHash } from '../../base/json.ts';
import { revisionOf } from '../../model/cluster-entry.ts';
import { type Cursor, isWithdrawing, type Requested } from '../../model/cursor.ts';
import type { Desired } from '../../model/desired.ts';
import type { Gate } from '../../model/hold.ts';
import type { Proof } from '../../model/proof.ts';
import { isOpen } from '../../model/run.ts';
import { newestProven } from '../../promotion/proof.ts';
import { isRegrouped, weakening, widerApproval } from '../../waves/gates.ts';
import type { Draft } from '../draft.ts';
import { noteSource } from '../runs/history.ts';
import { queueRun, transition } from '../runs/lifecycle.ts';
import { revisionsAskedFor, rollwaveUpgradeHold } from '../runs/rollwave-upgrade.ts';
import type { GitTaken } from '../stages.ts';
import { takeCommands } from './commands.ts';
import { takeLateLinks } from './late-links.ts';
import { awaitProofs, noteLateProof } from './promotion.ts';

export function requestOf({ revision, change, files, steps, rebuiltFrom }: Desired): Requested {
  return { revision, change, files, ...(steps && { steps }), ...(rebuiltFrom && { rebuiltFrom }) };
}

/** A spec that weakens a gate needs the previous approvers' consent, or anyone who can merge could remove the gate. */
function weakenedGate(cursor: Cursor, desired: Desired): Gate | undefined {
  const { run, spec, ledger } = cursor;
  // Once nothing of the rollout is left on any cluster, its gates guard nothing.
  const withdrawn = isWithdrawing(cursor) && run?.phase === 'completed';
  if (!run || (withdrawn && [...ledger.values()].every((entry) => revisionOf(entry) === null))) return undefined;
  const regrouped = isRegrouped(cursor, desired) ? 'changes the groups of a rollout that has gates' : undefined;
  // A group that is renamed together with its gate is not let go.
  const how = widerApproval(spec, desired.spec) ?? regrouped ?? weakening(spec, desired.spec);
  if (!how) return undefined;
  const { specChange: change, weakenedBy = {} } = desired;
  // An upgrade may fill other defaults into the spec, and the gate that people have been shown must stay the same.
  const shown = cursor.gates.find((gate) => gate.kind === 'weakenedGate' && gate.change.commit === change.commit);
  const id = shown?.id ?? `gates-${contentHash([desired.spec, change.commit]).slice(0, 8)}`;
  const reason = `Commit ${change.commit.slice(0, 7)} ${how}, so it waits for one of the previous approvers.`;
  const authors = Object.keys(weakenedBy).filter((login) => cursor.weakenedBy?.[login] !== weakenedBy[login]);
  return { id, kind: 'weakenedGate', reason, approvers: spec.approvers, authors, run: run.number, change };
}

/**
 * An edit of the strategy applies to the current run from now on. An upgrade's new defaults do not, because a deadline
 * that nobody asked for could roll the run back.
 */
function takeSpec(cursor: Cursor, { spec, grouping, weakenedBy, newDefaults }: Desired): void {
  Object.assign(cursor, { spec, grouping, weakenedBy });
  if (!cursor.run) return;
  cursor.run.placements = cursor.run.placements.map((old) => {
    const edited = spec.placements.find(({ name }) => name === old.name);
    const { strategy, typeLeftOut, analysis, groupSize } = old;
    return edited ? { ...edited, groupSize, ...(newDefaults && { strategy, typeLeftOut, analysis }) } : old;
  });
}

function takeRevision(draft: Draft, desired: Desired, proof: Proof | undefined): void {
  const { cursor } = draft;
  const { run, queued, requested } = cursor;
  if (requested && requested.revision === desired.revision) return;
  // A revision that no merge has asked for is no reason to cut a run or an adoption short.
  const unasked = requested && revisionsAskedFor(cursor, desired).includes(requested.revision);
  if (unasked && ((run && isOpen(run) && !rollwaveUpgradeHold(cursor, run)) || queued || cursor.adoption)) return;
  if (desired.replaced) noteSource(cursor, desired.replaced);
  cursor.requested = { ...requestOf(desired), ...(proof && { proof }) };
  const reason = `Superseded by commit ${desired.change.commit.slice(0, 7)}.`;
  if (queued) transition(draft, queued, { type: 'supersede', reason });
  const underWay = run && isOpen(run) && run.kind !== 'rollback' && run.revision === desired.revision;
  if (!underWay) queueRun(draft, cursor.requested);
}

/** Takes up what Git asks for. If that weakens a gate, none of it is taken, and the gate is returned. */
function takeDesired(draft: Draft): Gate | undefined {
  const { cursor } = draft;
  const { desired } = draft.input;
  if (!desired) return undefined;
  if (desired.spec !== cursor.spec || desired.grouping !== cursor.grouping) {
    const gate = weakenedGate(cursor, desired);
    if (gate && !cursor.approvals.includes(gate.id)) return gate;
    cursor.approvals = cursor.approvals.filter((id) => id !== gate?.id);
    takeSpec(cursor, desired);
  }
  noteLateProof(draft, desired);
  const proven = newestProven(cursor, desired, draft.input.upstream);
  if (!proven) return undefined;
  takeRevision(draft, proven.desired, proven.proof);
  if (cursor.requested?.revision === proven.desired.revision) cursor.lastCandidate = proven.lastCandidate;
  return undefined;
}

export function intake(draft: Draft): GitTaken {
  const { before, cursor } = draft;
  takeLateLinks(draft);
  // A new cursor has no run for a command to act on until it has taken what Git asks for.
  // A revision that would have been queued by now must be in the queue when an abort comes, to be held back with it.
  if (!cursor.requested || cursor.spec.onNewRevision === 'Queue') takeDesired(draft);
  takeCommands(draft);
  const weakenedGate = takeDesired(draft);
  const retargeted = JSON.stringify(cursor.spec.upgrade) !== JSON.stringify(before.spec.upgrade);
  cursor.upstreamMark = undefined;
  return { weakenedGate, retargeted, unproven: weakenedGate ? [] : awaitProofs(draft) };
}
