import { html } from 'hono/html';
import { formatDuration } from '../../core/base/duration.ts';
import { plural, someNames } from '../../core/base/prose.ts';
import { CLUSTER_STATES } from '../../core/model/cluster-entry.ts';
import { doneIn } from '../../core/view/run.ts';
import type { ClusterView, RolloutView, RunView, WaveView } from '../../core/view/types.ts';
import { STATE_WORDS, shortHash } from '../../report/wording.ts';
import { waveBadge } from './badges.ts';
import { badge, type Content, facts, holdNotice, type Markup, progressBar, timer } from './components.ts';

/** With more clusters than this on show, each is a small square that bears only its state's mark. */
const NAMED_TILES = 150;
const REASONS_PER_WAVE = 5;

const byName = new Intl.Collator('en', { numeric: true }).compare;

type Tile = (cluster: ClusterView) => Markup;

function tileMaker(run: RunView, history: RolloutView['history']): Tile {
  const numbers = new Map(history.map(({ hash, number }) => [hash, number]));
  // A run that was cut short is shown as it ended, and its clocks stopped with it.
  const ticking = run.phase === 'running' || run.phase === 'completed';
  return ({ name, state, revision, reason, until }) => {
    const assigned = revision === null ? 'No revision' : `Revision ${numbers.get(revision) ?? shortHash(revision)}`;
    const title = `${name}: ${STATE_WORDS[state]}. ${assigned} assigned.${reason ? ` ${reason}` : ''}`;
    const left = ticking && until !== undefined && timer(until, 'left');
    return html`<li id="${run.number}:${name}" role="option" data-name="${name}" data-state="${state}" title="${title}"><b>${name}</b><small>${STATE_WORDS[state]} ${left}</small></li>`;
  };
}

/** A bad release fails everywhere in the same words, so each reason is told once. */
function reasonsOf({ clusters }: WaveView): Content {
  const groups = new Map<string, { first: ClusterView; names: string[] }>();
  for (const cluster of clusters.filter(({ reason }) => reason)) {
    const key = `${cluster.state} ${cluster.reason}`;
    const group = groups.get(key) ?? { first: cluster, names: [] };
    group.names.push(cluster.name);
    groups.set(key, group);
  }
  if (groups.size === 0) return undefined;
  const shown = [...groups.values()].slice(0, REASONS_PER_WAVE).map(({ first: { state, reason }, names }) => {
    return html`<li><span class="badge" data-state="${state}">${names.length} ${STATE_WORDS[state]}</span>
      <p>${reason} <span class="quiet">${someNames(names, 3)}</span></p></li>`;
  });
  const more = groups.size - shown.length;
  const rest =
    more > 0 && html`<li class="quiet">And ${plural(more, 'other reason')}. Select a cluster to see its own.</li>`;
  return html`<ul class="reasons">${shown}${rest}</ul>`;
}

export function durationOf(start: number | undefined, end: number | undefined, open: boolean): Content {
  if (start === undefined) return undefined;
  return end === undefined ? open && timer(start, 'for') : `took ${formatDuration(end - start)}`;
}

function waveOf(run: RunView, wave: WaveView, tile: Tile): Markup {
  const { number, name, counts, clusters } = wave;
  const id = `wave:${run.number}:${wave.id}`;
  const unlisted = counts.total - clusters.length;
  // Sort by name and not by state, so that a cluster keeps its place while its state changes.
  const tiles = clusters.toSorted((a, b) => byName(a.name, b.name)).map(tile);
  return html`<li id="${id}" class="wave" data-group>
    <header><h3><span class="number">${number}</span>${name} ${badge(waveBadge(wave))}</h3>${progressBar(counts)}
    ${facts(
      `${doneIn(counts)} of ${counts.total}`,
      wave.mandatory && 'mandatory',
      durationOf(wave.startedAt, wave.endedAt, wave.phase === 'running'),
    )}</header>
    <div class="stack">${wave.holds.filter(({ kind }) => kind !== 'approval').map(holdNotice)}
    <ul id="${id}:clusters" class="tiles" role="listbox" aria-label="Clusters of wave ${number}, ${name}">${tiles}</ul>
    ${unlisted > 0 && html`<p class="quiet">And ${unlisted} more, in no worse a state, that are not listed.</p>`}
    ${reasonsOf(wave)}</div></li>`;
}

export function waveGrid(run: RunView, history: RolloutView['history']): Markup {
  const tile = tileMaker(run, history);
  return html`<ol id="waves:${run.number}" class="rows waves" data-named-tiles="${NAMED_TILES}"
    data-dense="${String(run.counts.total > NAMED_TILES)}">${run.waves.map((wave) => waveOf(run, wave, tile))}</ol>`;
}

/** The legend's entries also filter. An entry whose count is 0 is shown only while it is chosen. */
export function clusterFilter({ counts }: RunView): Markup {
  const chips = CLUSTER_STATES.map(
    (state) => html`<button id="only:${state}" class="chip" data-state="${state}" data-count="${counts[state]}"
      aria-pressed="false"><b>${counts[state]}</b> ${STATE_WORDS[state]}</button>`,
  );
  return html`<div id="toolbar" class="toolbar"><div role="group" aria-label="Show only clusters that are">${chips}</div>
    <input id="filter" type="search" placeholder="Filter by name or reason" aria-label="Filter clusters" autocomplete="off"></div>`;
}
