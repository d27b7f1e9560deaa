import { html } from 'hono/html';
import type { Gate, RolloutView, RunView } from '../../core/view/types.ts';
import { runSubject } from '../../report/wording.ts';
import type { Page } from './layout.ts';
import type { Links } from './links.ts';
import { PHASE_BADGES, rolloutBadge } from './looks.ts';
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
} from './parts.ts';
import { auditTrail, history } from './records.ts';
import { clusterFilter, durationOf, waveGrid } from './waves.ts';

function gateNotice({ rollout }: RolloutView, { id, reason, approvers, change }: Gate, links: Links): Markup {
  const checks = links('commit', change.commit, 'checks');
  const who = approvers.length > 0 ? approvers.join(', ') : 'anyone with write access';
  const how = checks ? link(checks, 'Approve on GitHub') : html`<code>rollwave approve ${rollout} ${id}</code>`;
  return notice('held', 'Needs approval', html`<p>${reason}</p>`, facts(how, `Open to ${who}`));
}

function noticesOf(view: RolloutView, links: Links): Content {
  const { paused, gates, run, queued, notes } = view;
  const told = new Set(gates.map(({ reason }) => reason));
  return [
    gates.map((gate) => gateNotice(view, gate, links)),
    paused && notice('held', 'Paused', facts(`By ${paused.by}`, timer(paused.at, 'ago'), paused.reason)),
    run?.holds.filter(({ kind, reason }) => !(paused && kind === 'pause') && !told.has(reason)).map(holdNotice),
    queued &&
      notice(
        'idle',
        'Queued',
        html`<p>${changeTitle(queued.change)}</p>`,
        facts(`Run ${queued.number}`, runSubject(queued), ...changeFacts(queued.change, links)),
      ),
    notes.map((note) => notice('idle', 'Note', html`<p>${note}</p>`)),
  ];
}

function runHeader(run: RunView, links: Links): Markup {
  const { change, endedAt } = run;
  const checks = links('commit', change.commit, 'checks');
  return html`<header class="run"><div class="heading"><div>
    <h2>${run.kind === 'rollback' && 'Undoing: '}${changeTitle(change)}</h2>
    ${facts(
      `Run ${run.number}`,
      runSubject(run),
      ...changeFacts(change, links),
      durationOf(run.createdAt, endedAt, true),
      endedAt !== undefined && html`ended ${timer(endedAt, 'ago')}`,
    )}</div>${checks && html`<a class="button" href="${checks}">Checks on GitHub</a>`}</div>
    <p>${run.message}</p>${run.counts.total > 0 && progressBar(run.counts)}</header>`;
}

function currentRun({ run, history }: RolloutView, links: Links): Markup {
  if (!run) return html`<p class="card door">Its first run has yet to start.</p>`;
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
  const standing = rolloutBadge({ run, paused: view.paused !== undefined, awaitingApproval: view.gates.length > 0 });
  const revisionNumber = view.history.find(({ hash }) => hash === stable)?.number;
  const settled = stable && `Stable: ${runSubject({ kind: 'rollout', revision: stable, revisionNumber })}`;
  const main = html`<header id="heading"><h1>${rollout} ${badge(standing)}</h1>
    ${facts(link('/', 'All rollouts'), view.kind, settled || 'No stable revision yet')}</header>
    <div id="notices" class="stack">${noticesOf(view, links)}</div>
    ${currentRun(view, links)}${undoneRun(view, links)}
    <div id="records" class="records">${history(view, links)}${auditTrail(view)}</div>`;
  return { title: `${rollout}: ${standing.label}`, main, live: true };
}
