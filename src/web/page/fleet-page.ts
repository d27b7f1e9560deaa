import { html } from 'hono/html';
import { byName, plural } from '../../core/base/prose.ts';
import type { Standing } from '../../core/fleet/standing.ts';
import type { RolloutKey } from '../../core/model/spec.ts';
import {
  type ClusterRow,
  FleetLookup,
  listClusters,
  rankOf,
  rolloutsMatching,
  worstFirst,
} from '../../core/view/clusters.ts';
import { clusterPath, rolloutPath } from '../../core/view/paths.ts';
import { fleetQuery } from '../../pipeline/fleet/queries.ts';
import { type FleetRead, promotionsIn } from '../../pipeline/fleet/read.ts';
import { statesText } from '../../report/wording.ts';
import { faultsOf } from '../input.ts';
import { type Content, facts, type Markup, notice, stateBadges } from './components.ts';
import { type Address, filterForm, fleetChips, searchBox, withFilter } from './filters.ts';
import type { Page } from './layout.ts';
import type { Site } from './links.ts';
import { ageFact, ageNotice } from './next-steps.ts';
import { promotionSection } from './promotions.ts';

/** Together these keep the page under 500 KB, with the longest names too. */
const ROWS = 50;
const COLUMNS = 24;
/** With more columns than this, their names stand upright. */
const LEVEL_HEADINGS = 5;

type Cells = Map<RolloutKey, Standing>;

/** Where not every rollout fits, those that are worst off on these clusters are shown. */
function columnsFor(rows: readonly Cells[]): { shown: RolloutKey[]; total: number } {
  const ranks = new Map<RolloutKey, number>();
  for (const cells of rows)
    for (const [rollout, { states }] of cells) {
      // An offline cluster is so in every rollout, which tells none of them apart.
      const rank = rankOf(states.filter((state) => state !== 'offline' && state !== 'healthy'));
      ranks.set(rollout, Math.min(rank, ranks.get(rollout) ?? rank));
    }
  const worst = [...ranks].sort(([a, first], [b, second]) => first - second || byName(a, b));
  return {
    shown: worst
      .slice(0, COLUMNS)
      .map(([rollout]) => rollout)
      .sort(byName),
    total: ranks.size,
  };
}

function matrix(fleet: FleetRead, rows: readonly ClusterRow[], rollouts: readonly RolloutKey[]): Markup {
  const lookup = new FleetLookup(fleet);
  const cells = rows.map(({ name }): Cells => new Map(lookup.standings(name, rollouts)));
  const { shown, total } = columnsFor(cells);
  const cellOf = (cluster: string, rollout: RolloutKey, standing: Standing | undefined): Markup => {
    if (!standing) return html`<td></td>`;
    const { states, running } = standing;
    const number = fleet.index.columns[rollout]?.revisions.find(({ hash }) => hash === running)?.number;
    // The row says that its cluster is offline, so a cell says first what is particular to it.
    const state = states.find((each) => each !== 'offline' && each !== 'waiting') ?? states[0];
    return html`<td><a href="${clusterPath(cluster)}#${rollout}" data-state="${state}" title="${statesText(states)}">${number}</a></td>`;
  };
  const body = rows.map(
    ({ name, states }, at) => html`<tr id="row:${name}" data-name="${name}">
    <th scope="row"><a href="${clusterPath(name)}">${name}</a> ${stateBadges(states.filter((state) => state !== 'healthy' && state !== 'waiting'))}</th>
    ${shown.map((rollout) => cellOf(name, rollout, cells[at]?.get(rollout)))}</tr>`,
  );
  const headings = shown.map((rollout) => html`<th scope="col"><a href="${rolloutPath(rollout)}">${rollout}</a></th>`);
  const cut =
    total > shown.length &&
    ` These are the ${shown.length} of ${total} rollouts that are worst off here. Filter by rollout to see others.`;
  return html`<div class="scroller"><table class="matrix" data-upright="${String(shown.length > LEVEL_HEADINGS)}">
    <thead><tr><th scope="col">Cluster</th>${headings}</tr></thead><tbody>${body}</tbody></table></div>
    <p class="quiet">Each cell has the number of the revision that the cluster runs.${cut}</p>`;
}

function pager(address: Address, page: number, total: number): Content {
  const pages = Math.ceil(total / ROWS);
  const to = (number: number, text: string): Content =>
    number >= 1 &&
    number <= pages &&
    html`<a class="button" href="${withFilter(address, { page: number > 1 ? number : undefined })}">${text}</a>`;
  const range = `${(page - 1) * ROWS + 1} to ${Math.min(total, page * ROWS)} of ${total}, the worst first`;
  return (
    pages > 1 &&
    html`<nav class="pager" aria-label="Pages">${to(page - 1, 'Previous')}<span class="quiet">${range}</span>${to(page + 1, 'Next')}</nav>`
  );
}

export function fleetPage(fleet: FleetRead, address: Address, site: Site): Page {
  // A filter that is still being typed gets a hint, and not an error page.
  const { data: query, error } = fleetQuery.safeParse(address.query);
  const { counts, clusters } = query ? listClusters(fleet, query) : { counts: { total: 0 }, clusters: [] };
  const page = Math.max(1, Math.min(query?.page ?? 1, Math.ceil(clusters.length / ROWS)));
  const rows = worstFirst(clusters, ({ name }) => name).slice((page - 1) * ROWS, page * ROWS);
  const fields = [
    searchBox(address, 'name', 'Cluster name'),
    searchBox(address, 'labels', 'Labels, as in region=eu'),
    searchBox(address, 'rollout', 'Rollout'),
  ];
  const none = error
    ? html`<div class="padded">${notice('held', 'Filter', html`<p>${faultsOf(error)}</p>`)}</div>`
    : html`<p id="no-match" class="quiet">No cluster matches.</p>`;
  const rollouts = rolloutsMatching(fleet.index, query?.rollout);
  const promotions = promotionsIn(fleet).filter((each) => each.rollouts.some((rollout) => rollouts.includes(rollout)));
  const main = html`<header id="heading"><h1>Clusters</h1>${facts(plural(counts.total, 'cluster'), plural(rollouts.length, 'rollout'), ageFact(fleet.age))}</header>
    <div id="notices" class="stack">${ageNotice(fleet.age, site)}</div>
    <section id="fleet" class="card"><div id="toolbar" class="toolbar">${filterForm(address, fields, 'state')}${fleetChips(address, counts)}</div>
    ${rows.length > 0 ? matrix(fleet, rows, rollouts) : none}${pager(address, page, clusters.length)}</section>
    ${promotionSection(promotions, site)}`;
  return { title: 'Clusters', main, live: true };
}
