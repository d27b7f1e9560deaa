import { html } from 'hono/html';
import { byName } from '../../core/base/prose.ts';
import { CLUSTER_STATES } from '../../core/model/cluster-entry.ts';
import type { RolloutStatus } from '../../core/view/status.ts';
import type { RunView } from '../../core/view/types.ts';
import { FLEET_WORDS, STATE_WORDS, STATES_BESIDE_RUN } from '../../report/wording.ts';
import type { Content, Markup } from './components.ts';
import { type Address, filterForm, fleetChips, searchBox, stateChips } from './filters.ts';
import type { Links } from './links.ts';
import { runHeader, waveRow } from './runs.ts';
import { matchesFilter, NAMED_TILES, reasonList, type Tile, tileGrid, tileInRun, tileOfCluster } from './tiles.ts';

const unlisted = (count: number): Content =>
  count > 0 && html`<p class="quiet">And ${count} more, in no worse a state, that are not listed.</p>`;

/** However many clusters are well, those that are not keep their names. */
function gridOf(tiles: readonly Tile[]): Content {
  const isWell = ({ states: [state] }: Tile): boolean => state === 'healthy' || state === 'waiting';
  const [well, others] = [tiles.filter(isWell), tiles.filter((tile) => !isWell(tile))];
  return [
    tileGrid('cluster', others, others.length > NAMED_TILES),
    reasonList(others),
    tileGrid('cluster', well, tiles.length > NAMED_TILES),
    reasonList(well),
  ];
}

function toolbar(address: Address, chips: Markup): Markup {
  return html`<div id="toolbar" class="toolbar">${chips}${filterForm(address, searchBox(address, 'q', 'Filter by name or reason'), 'state')}</div>`;
}

const noMatch = ({ query }: Address, shown: number): Content =>
  shown === 0 && !!(query.q || query.state) && html`<p id="no-match" class="quiet">No cluster matches.</p>`;

function inOpenRun(status: RolloutStatus, run: RunView, address: Address, links: Links): Markup {
  const { now, history, nextSteps } = status;
  const outside = new Map(now.clusters.map((cluster) => [cluster.name, cluster]));
  const waves = run.waves.map((wave) => {
    const tiles = wave.clusters.map((cluster) => tileInRun(cluster, history, outside.get(cluster.name)));
    for (const { name } of wave.clusters) outside.delete(name);
    return { wave, tiles: tiles.filter((tile) => matchesFilter(tile, address)) };
  });
  const others = [...outside.values()]
    .map((each) => tileOfCluster(each, history))
    .filter((tile) => matchesFilter(tile, address));
  const shown = waves.reduce((total, { tiles }) => total + tiles.length, 0);
  const told = nextSteps.map(({ reason }) => reason);
  const rows = waves
    .filter(({ tiles }) => tiles.length > 0 || !(address.query.q || address.query.state))
    .map(({ wave, tiles }) => {
      const body = [
        // Sort by name and not by state, so that a cluster keeps its place while its state changes.
        tileGrid(
          'cluster',
          tiles.toSorted((a, b) => byName(a.name, b.name)),
          shown > NAMED_TILES,
        ),
        unlisted(wave.counts.total - wave.clusters.length),
        reasonList(tiles),
      ];
      return waveRow(run, wave, body, told);
    });
  const rest =
    others.length > 0 &&
    html`<li id="outside" class="wave"><header><h3>Not in this run</h3></header><div class="stack">${gridOf(others)}</div></li>`;
  const chips = [
    ...CLUSTER_STATES.map((state) => ({ state, word: STATE_WORDS[state], count: run.counts[state] })),
    ...STATES_BESIDE_RUN.filter((state) => state !== 'pinned').map((state) => ({
      state,
      word: `${FLEET_WORDS[state]} now`,
      count: now.counts[state] ?? 0,
    })),
  ];
  return html`<section id="clusters" class="card" aria-label="Current run" data-grid>${runHeader(run, links)}${toolbar(address, stateChips(address, chips))}
    <ol class="rows waves">${rows}${rest}</ol>${noMatch(address, shown + others.length)}</section>`;
}

/** Shows each cluster once, as it is now: in its wave while a run is open, and otherwise among the rest. */
export function liveClusters(status: RolloutStatus, address: Address, links: Links): Content {
  const { run, now, history } = status;
  if (!run) return html`<p class="card panel">Its first run has yet to start.</p>`;
  if (run.status === 'Progressing') return inOpenRun(status, run, address, links);
  if (now.counts.total === 0) return undefined;
  const tiles = now.clusters.map((each) => tileOfCluster(each, history)).filter((tile) => matchesFilter(tile, address));
  return html`<section id="clusters" class="card" data-grid><header class="run"><h2>Clusters now</h2></header>
    ${toolbar(address, fleetChips(address, now.counts))}
    <div class="stack padded">${gridOf(tiles)}${unlisted(now.counts.total - now.clusters.length)}${noMatch(address, tiles.length)}</div></section>`;
}
