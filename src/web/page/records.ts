import { html } from 'hono/html';
import { plural } from '../../core/base/prose.ts';
import type { AuditEvent } from '../../core/model/event.ts';
import type { RolloutView } from '../../core/view/types.ts';
import { type Links, rolloutPath } from './links.ts';
import { PHASE_BADGES } from './looks.ts';
import { badge, type Content, changeFacts, changeTitle, facts, link, type Markup, timer } from './parts.ts';

const RECENT_EVENTS = 8;

export function history({ rollout, history: records, stable }: RolloutView, links: Links): Content {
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

export function auditTrail({ events }: RolloutView): Content {
  if (events.length === 0) return undefined;
  const rows = events.toReversed().map(eventRow);
  const older = rows.slice(RECENT_EVENTS);
  const rest = html`<details id="older-events"><summary>${plural(older.length, 'earlier event')}</summary>
    <ol class="rows">${older}</ol></details>`;
  return html`<section id="audit"><h2>Audit trail</h2>
    <div class="card"><ol class="rows">${rows.slice(0, RECENT_EVENTS)}</ol>${older.length > 0 && rest}</div></section>`;
}
