import { html } from 'hono/html';
import { plural } from '../../core/base/prose.ts';
import type { AuditEvent } from '../../core/model/event.ts';
import type { Gate } from '../../core/model/hold.ts';
import type { RolloutView, RunView } from '../../core/view/types.ts';
import { NOTICE_WORDS, proofText, rolloutPath, runSubject } from '../../report/wording.ts';
import { PHASE_BADGES, rolloutBadge } from './badges.ts';
import {
  badge,
  type Content,
  changeFacts,
  changeTitle,
  facts,
  holdNotice,
  link,
  type Markup,
  notice,
  progressBar,
  timer,
} from './components.ts';
import type { Page } from './layout.ts';
import type { Links } from './links.ts';
import { policySection } from './policies.ts';
import { clusterFilter, durationOf, waveGrid } from './waves.ts';

function gateNotice({ rollout }: RolloutView, { id, reason, approvers, change }: Gate, links: Links): Markup {
  const checks = links('commit', change.commit, 'checks');
  const who = approvers.length > 0 ? approvers.join(', ') : 'anyone with write access';
  const how = checks ? link(checks, 'Approve on GitHub') : html`<code>rollwave approve ${rollout} ${id}</code>`;
  return notice('held', 'Needs approval', html`<p>${reason}</p>`, facts(how, `Open to ${who}`));
}

function noticesOf(view: RolloutView, links: Links): Content {
  const { paused, gates, run, queued, notes } = view;
  const gateReasons = new Set([...gates, ...view.notices].map(({ reason }) => reason));
  return [
    gates.map((gate) => gateNotice(view, gate, links)),
    paused && notice('held', 'Paused', facts(`By ${paused.by}`, timer(paused.at, 'ago'), paused.reason)),
    run?.holds.filter(({ kind, reason }) => !(paused && kind === 'pause') && !gateReasons.has(reason)).map(holdNotice),
    queued &&
      notice(
        'idle',
        'Queued',
        html`<p>${changeTitle(queued.change)}</p>`,
        facts(`Run ${queued.number}`, runSubject(queued), ...changeFacts(queued.change, links)),
      ),
    view.notices.map(({ kind, reason }) => notice('held', NOTICE_WORDS[kind], html`<p>${reason}</p>`)),
    notes.map((note) => notice('idle', 'Note', html`<p>${note}</p>`)),
  ];
}

function runHeader(run: RunView, links: Links): Markup {
  const { change, endedAt, proof } = run;
  const checks = links('commit', change.commit, 'checks');
  return html`<header class="run"><div class="heading"><div>
    <h2>${run.kind === 'rollback' && 'Undoing: '}${changeTitle(change)}</h2>
    ${facts(
      `Run ${run.number}`,
      runSubject(run),
      ...changeFacts(change, links),
      proof &&
        html`proven by ${link(links('commit', proof.commit, 'checks') ?? rolloutPath(proof.rollout), proofText(proof))}`,
      durationOf(run.createdAt, endedAt, true),
      endedAt !== undefined && html`ended ${timer(endedAt, 'ago')}`,
    )}</div>${checks && html`<a class="button" href="${checks}">Checks on GitHub</a>`}</div>
    <p>${run.message}</p>${run.counts.total > 0 && progressBar(run.counts)}</header>`;
}

function currentRun({ run, history }: RolloutView, links: Links): Markup {
  if (!run) return html`<p class="card panel">Its first run has yet to start.</p>`;
  const grid = run.waves.length > 0 && waveGrid(run, history);
  return html`<section id="run" class="card" aria-label="Current run">${runHeader(run, links)}${clusterFilter(run)}${grid}
    <p id="no-match" class="quiet" hidden>No cluster matches.</p></section>`;
}

function undoneRun({ undone, history }: RolloutView, links: Links): Content {
  if (!undone) return undefined;
  return html`<details id="undone:${undone.number}" class="card" open>
    <summary>What went wrong in run ${undone.number} ${badge(PHASE_BADGES[undone.phase])}</summary>
    ${runHeader(undone, links)}${waveGrid(undone, history)}</details>`;
}

export function rolloutPage(view: RolloutView, links: Links): Page {
  const { rollout, run, stable } = view;
  const state = rolloutBadge({
    run,
    paused: view.paused !== undefined,
    awaitingApproval: view.gates.length > 0,
    notice: view.notices.at(-1),
  });
  const revisionNumber = view.history.find(({ hash }) => hash === stable)?.number;
  const settled = stable && `Stable: ${runSubject({ kind: 'rollout', revision: stable, revisionNumber })}`;
  const main = html`<header id="heading"><h1>${rollout} ${badge(state)}</h1>
    ${facts(link('/', 'All rollouts'), view.kind, settled || 'No stable revision yet')}</header>
    <div id="notices" class="stack">${noticesOf(view, links)}</div>
    ${currentRun(view, links)}${undoneRun(view, links)}${policySection(view)}
    <div id="records" class="records">${revisionHistory(view, links)}${auditTrail(view)}</div>`;
  return { title: `${rollout}: ${state.label}`, main, live: true };
}

const RECENT_EVENTS = 8;

function revisionHistory({ rollout, history: records, stable }: RolloutView, links: Links): Content {
  if (records.length === 0) return undefined;
  const rows = records.map(({ number, hash, change, outcome }, at) => {
    const earlier = records[at + 1]?.number;
    const diff = `${rolloutPath(rollout)}/diff?from=${earlier}&to=${number}`;
    return html`<li id="revision:${number}"><h3><span class="number">${number}</span>${changeTitle(change)}
      ${badge(hash === stable ? { tone: 'good', label: 'stable' } : PHASE_BADGES[outcome])}</h3>
      ${facts(
        ...changeFacts(change, links),
        timer(change.at, 'ago'),
        earlier !== undefined && link(diff, `Diff from revision ${earlier}`),
      )}</li>`;
  });
  return html`<section id="history"><h2>Revisions</h2><ol class="card rows">${rows}</ol></section>`;
}

function eventRow({ id, at, message, run, command }: AuditEvent): Markup {
  const asked = command && `${command.action} by ${command.actor.login}${command.accepted ? '' : ', refused'}`;
  return html`<li id="event:${id}"><p>${message}</p>${facts(timer(at, 'ago'), run !== undefined && `run ${run}`, asked)}</li>`;
}

function auditTrail({ events }: RolloutView): Content {
  if (events.length === 0) return undefined;
  const rows = events.toReversed().map(eventRow);
  const older = rows.slice(RECENT_EVENTS);
  const rest = html`<details id="older-events"><summary>${plural(older.length, 'earlier event')}</summary>
    <ol class="rows">${older}</ol></details>`;
  return html`<section id="audit"><h2>Audit trail</h2>
    <div class="card"><ol class="rows">${rows.slice(0, RECENT_EVENTS)}</ol>${older.length > 0 && rest}</div></section>`;
}
