import { html } from 'hono/html';
import { clip, plural } from '../../core/base/prose.ts';
import type { Problem } from '../../core/model/desired.ts';
import { doneIn } from '../../core/view/run.ts';
import type { RolloutSummary } from '../../core/view/types.ts';
import { rolloutPath, shortHash } from '../../report/wording.ts';
import type { RolloutList } from '../read-rollouts.ts';
import { rolloutBadge, type Tone } from './badges.ts';
import {
  badge,
  type Content,
  changeTitle,
  facts,
  link,
  type Markup,
  notice,
  progressBar,
  timer,
} from './components.ts';
import type { Page } from './layout.ts';
import type { Links } from './links.ts';

const PROBLEMS_SHOWN = 50;
const MESSAGE_CHARS = 240;

const GROUPS: { id: string; heading: string; tones: Tone[] }[] = [
  { id: 'attention', heading: 'Needs attention', tones: ['bad', 'held'] },
  { id: 'under-way', heading: 'Under way', tones: ['busy'] },
  { id: 'settled', heading: 'Settled', tones: ['good', 'idle'] },
];

function problemsOf(problems: Problem[], commit: string, links: Links): Markup {
  const shown = problems.slice(0, PROBLEMS_SHOWN).map(({ file, line, cause, fix }) => {
    const blob = links('blob', commit, ...file.split('/'));
    const place = link(blob && `${blob}#L${line}`, html`<code>${file}:${line}</code>`);
    return html`<p>${place} ${cause} <span class="quiet">${fix}</span></p>`;
  });
  const more = problems.length - shown.length;
  const rest = more > 0 && html`<p>And ${more} more: <code>rollwave validate</code> lists them all.</p>`;
  return notice('bad', plural(problems.length, 'config problem'), shown, rest);
}

function rowOf(summary: RolloutSummary): Markup {
  const { rollout, run, pinned, notice: waiting } = summary;
  const progress =
    run &&
    html`${progressBar(run.counts)}${facts(
      `${doneIn(run.counts)} of ${plural(run.counts.total, 'cluster')}`,
      `${run.wavesPassed} of ${plural(run.waves, 'wave')}`,
      !!pinned && `${pinned} pinned`,
    )}`;
  return html`<li id="rollout:${rollout}" data-name="${rollout}">
    <div><h3><a href="${rolloutPath(rollout)}">${rollout}</a> ${badge(rolloutBadge(summary))}</h3>
    <p>${run ? clip(run.message, MESSAGE_CHARS) : 'Its first run has yet to start.'}</p>
    ${waiting && html`<p>${clip(waiting.reason, MESSAGE_CHARS)}</p>`}
    ${run && facts(changeTitle(run.change), run.change.author, timer(run.change.at, 'ago'))}</div>
    <div>${progress}</div></li>`;
}

function groupsOf(rollouts: RolloutSummary[]): Content {
  return GROUPS.map(({ id, heading, tones }) => {
    const members = tones.flatMap((tone) => rollouts.filter((each) => rolloutBadge(each).tone === tone));
    if (members.length === 0) return undefined;
    return html`<section id="${id}" data-group><h2>${heading} <span class="quiet">${members.length}</span></h2>
      <ul class="card rows rollouts">${members.map(rowOf)}</ul></section>`;
  });
}

export function overviewPage({ commit, problems, rollouts }: RolloutList, links: Links): Page {
  const read =
    commit === null
      ? 'The config repo has not been read yet'
      : html`Config at ${link(links('commit', commit), html`<code>${shortHash(commit)}</code>`)}`;
  const none = html`<p class="card panel">No rollouts yet. Merge a <code>ManifestWorkRollout</code> and it appears here.</p>`;
  const main = html`<header id="heading" class="heading"><div><h1>Rollouts</h1>${facts(plural(rollouts.length, 'rollout'), read)}</div>
    <input id="filter" type="search" placeholder="Filter rollouts" aria-label="Filter rollouts" autocomplete="off"></header>
    <div id="notices" class="stack">${problems.length > 0 && problemsOf(problems, commit ?? 'HEAD', links)}</div>
    <div id="items" class="stack">${rollouts.length > 0 ? groupsOf(rollouts) : none}</div>
    <p id="no-match" class="quiet" hidden>No rollout matches.</p>`;
  return { title: 'Rollouts', main, live: true };
}
