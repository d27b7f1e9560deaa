import { html } from 'hono/html';
import { AUDIT_KINDS } from '../../core/audit/query.ts';
import type { AuditRecord } from '../../core/audit/records.ts';
import { formatTime, plural } from '../../core/base/prose.ts';
import { clusterPath, rolloutPath, withQuery } from '../../core/view/paths.ts';
import type { AuditPage } from '../../pipeline/fleet/read-audit.ts';
import { capitalised } from '../../report/wording.ts';
import { type Content, changeFacts, facts, link, type Markup, notice } from './components.ts';
import { type Address, searchBox, withFilter } from './filters.ts';
import type { Page } from './layout.ts';
import type { Site } from './links.ts';

const CLUSTERS_NAMED = 5;

function clustersOf(clusters: readonly string[]): Markup {
  const named = clusters.slice(0, CLUSTERS_NAMED).map((name, at) => [at > 0 && ', ', link(clusterPath(name), name)]);
  return html` ${named}${clusters.length > named.length && ` and ${clusters.length - named.length} more`}`;
}

function rowOf({ at, rollout, run, change, command, message, clusters }: AuditRecord, { links }: Site): Markup {
  const asked =
    command &&
    html`<b>${command.actor.login}</b> sent ${command.action}${!command.accepted && ', which was refused'}. `;
  return html`<li><span class="quiet">${formatTime(at)}</span><div><p>${asked}${message}${clusters && clustersOf(clusters)}</p>
    ${facts(link(rolloutPath(rollout), rollout), run !== undefined && `run ${run}`, ...(change ? changeFacts(change, links) : []))}</div></li>`;
}

function formOf(address: Address): Markup {
  const { only, since, until } = address.query;
  const kinds = AUDIT_KINDS.map(
    (kind) => html`<option value="${kind}" ${kind === only && 'selected'}>${capitalised(kind)}</option>`,
  );
  return html`<form class="filters" role="search">${searchBox(address, 'rollout', 'Rollout, as in apps/web')}${searchBox(address, 'cluster', 'Cluster')}
    <select name="only" aria-label="Kind of record"><option value="">Everything</option>${kinds}</select>
    <label>From <input type="date" name="since" value="${since}"></label><label>To <input type="date" name="until" value="${until}"></label>
    <button class="button">Filter</button></form>`;
}

/** `found` is a sentence if the filter is wrong. */
export function auditPage(found: AuditPage | string, address: Address, site: Site): Page {
  const download = (format: string): Markup =>
    html`<a class="button" href="${withQuery('/audit/export', { ...address.query, before: undefined, format })}">Export ${format.toUpperCase()}</a>`;
  const listOf = ({ records, next }: AuditPage): Content => [
    records.length > 0
      ? html`<ol class="card rows trail">${records.map((record) => rowOf(record, site))}</ol>`
      : html`<p class="card panel">${next ? 'Nothing matches so far. Older records may.' : 'No record matches.'}</p>`,
    html`<nav class="pager" aria-label="Pages">${!!address.query.before && html`<a class="button" href="${withFilter(address, {})}">Newest</a>`}
      ${next !== null && html`<a class="button" href="${withFilter(address, { before: next })}">Older</a>`}</nav>`,
  ];
  const isRead = typeof found !== 'string';
  const main = html`<header class="heading"><div><h1>Audit trail</h1>
    ${facts('The last year, the newest first', isRead && `${plural(found.records.length, 'record')} on this page`, isRead && `As of ${formatTime(found.readAt)}`)}</div>
    <div class="chips">${isRead && [download('csv'), download('json')]}</div></header>
    ${formOf(address)}${isRead ? listOf(found) : notice('held', 'Filter', html`<p>${found}</p>`)}`;
  return { title: 'Audit trail', main };
}
