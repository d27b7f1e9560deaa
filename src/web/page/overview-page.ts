import { html } from 'hono/html';
import { clip, plural } from '../../core/base/prose.ts';
import type { Problem } from '../../core/model/desired.ts';
import { clusterStatus, includesText, listClusters, worstFirst } from '../../core/view/clusters.ts';
import { clusterPath, rolloutPath, withQuery } from '../../core/view/paths.ts';
import { doneIn } from '../../core/view/run.ts';
import type { RolloutLine } from '../../core/view/status.ts';
import { type FleetRead, overviewOf } from '../../pipeline/fleet/read.ts';
import { besideRun, fleetTally, shortHash } from '../../report/wording.ts';
import { rolloutBadge, type Tone } from './badges.ts';
import { connectionOf, rolloutsOn } from './cluster-page.ts';
import {
  badge,
  type Content,
  changeTitle,
  facts,
  fleetBar,
  link,
  type Markup,
  notice,
  progressBar,
  stateBadges,
  timer,
} from './components.ts';
import { type Address, filterForm, fleetChips, searchBox } from './filters.ts';
import type { Page } from './layout.ts';
import type { Site } from './links.ts';
import { ageFact, ageNotice, commandLine, stepLinks } from './next-steps.ts';
import { promotionSection } from './promotions.ts';

const PROBLEMS_SHOWN = 50;
const MESSAGE_CHARS = 240;
const CLUSTERS_SHOWN = 10;
/** When hundreds of rollouts wait at once, the rest have their next step on their own pages. */
const STEPS_SHOWN = 40;

const GROUPS: { id: string; heading: string; tones: Tone[] }[] = [
  { id: 'attention', heading: 'Needs attention', tones: ['bad', 'held'] },
  { id: 'under-way', heading: 'Under way', tones: ['busy'] },
  { id: 'settled', heading: 'Settled', tones: ['good', 'idle'] },
];

function problemsOf(problems: Problem[], commit: string, site: Site): Markup {
  const { links } = site;
  const shown = problems.slice(0, PROBLEMS_SHOWN).map(({ file, line, cause, fix }) => {
    const blob = links('blob', commit, ...file.split('/'));
    const place = link(blob && `${blob}#L${line}`, html`<code>${file}:${line}</code>`);
    return html`<p>${place} ${cause} <span class="quiet">${fix}</span></p>`;
  });
  const more = problems.length - shown.length;
  const rest = more > 0 && html`<p>And ${more} more.</p>`;
  return notice('bad', plural(problems.length, 'config problem'), shown, rest, commandLine('rollwave validate', site));
}

/** An open run shows how far it is, and a rollback what it has restored. Any other shows how its clusters are now. */
function progressOf({ run, now }: RolloutLine): Content {
  if (!run) return undefined;
  const clusters = `${doneIn(run.counts)} of ${plural(run.counts.total, 'cluster')}`;
  if (run.kind === 'rollback')
    return [progressBar(run.counts, run.kind), facts(`${clusters} restored`, ...besideRun(now))];
  if (run.phase === 'completed') return now.total > 0 && [fleetBar(now), facts(fleetTally(now))];
  return [
    progressBar(run.counts, run.kind),
    facts(clusters, `${run.wavesPassed} of ${plural(run.waves, 'wave')}`, ...besideRun(now)),
  ];
}

function rowOf(line: RolloutLine, site: Site, withCommand: boolean): Markup {
  const { rollout, run, nextStep: step } = line;
  const ofRun = run && (run.status === 'Progressing' ? run.message : `Last run: ${run.message}`);
  const message = step && !ofRun?.includes(step.reason) ? step.reason : (ofRun ?? 'Its first run has yet to start.');
  const next = step &&
    withCommand && [
      html`<p class="quiet">${step.advice}</p>`,
      step.commands.slice(0, 1).map((command) => commandLine(command, site)),
    ];
  const ofChange = run
    ? [clip(changeTitle(run.change), MESSAGE_CHARS / 2), run.change.author, timer(run.change.at, 'ago')]
    : [];
  return html`<li id="rollout:${rollout}"><div><h3><a href="${rolloutPath(rollout)}">${rollout}</a> ${badge(rolloutBadge(run, step))}</h3>
<p>${next ? clip(message, 2 * MESSAGE_CHARS) : clip(message, MESSAGE_CHARS)}</p>${next}${facts(...(step && withCommand ? stepLinks(step) : []), ...ofChange)}</div><div>${progressOf(line)}</div></li>`;
}

function groupsOf(rollouts: readonly RolloutLine[], site: Site): Content[] {
  let steps = 0;
  return GROUPS.map(({ id, heading, tones }) => {
    const members = tones.flatMap((tone) =>
      rollouts.filter(({ run, nextStep }) => rolloutBadge(run, nextStep).tone === tone),
    );
    const rows = members.map((line) => rowOf(line, site, !!line.nextStep && ++steps <= STEPS_SHOWN));
    return (
      rows.length > 0 &&
      html`<section id="${id}"><h2>${heading} <span class="quiet">${rows.length}</span></h2>
      <ul class="card rows rollouts">${rows}</ul></section>`
    );
  });
}

/** A text that names one cluster shows every rollout on it. */
function clustersNamed(fleet: FleetRead, text: string, site: Site): Content {
  const { clusters } = listClusters(fleet, { name: text });
  const name =
    clusters.length === 1 ? clusters[0]?.name : clusters.find((each) => each.name === text.toLowerCase())?.name;
  const cluster = name === undefined ? undefined : clusterStatus(fleet, name, fleet.repo);
  const others = worstFirst(
    clusters.filter((each) => each.name !== name),
    (each) => each.name,
  );
  const rows = others.slice(0, CLUSTERS_SHOWN).map(
    (row) => html`<li><h3>${link(clusterPath(row.name), row.name)} ${stateBadges(row.states)}</h3>
    ${facts(connectionOf(row), plural(row.counts.total, 'rollout'))}</li>`,
  );
  const all =
    others.length > rows.length &&
    html`<li>${link(withQuery('/clusters', { name: text }), `All ${clusters.length} clusters`)}</li>`;
  const sections = [
    cluster &&
      html`<section id="cluster"><h2>${link(clusterPath(cluster.name), cluster.name)} ${stateBadges(cluster.states)}
      <span class="quiet">${connectionOf(cluster)}</span></h2>${rolloutsOn(cluster, site)}</section>`,
    rows.length > 0 &&
      html`<section id="clusters"><h2>Clusters <span class="quiet">${others.length}</span></h2><ul class="card rows">${rows}${all}</ul></section>`,
  ];
  return clusters.length > 0 && sections;
}

export function overviewPage(fleet: FleetRead, address: Address, site: Site): Page {
  const { links } = site;
  const overview = overviewOf(fleet);
  const { commit, problems, rollouts } = overview;
  const text = address.query.q?.trim() ?? '';
  const read =
    commit === null
      ? 'The config repo has not been read yet'
      : html`Config at ${link(links('commit', commit), html`<code>${shortHash(commit)}</code>`)}`;
  const matching = rollouts.filter(({ rollout }) => includesText(rollout, text));
  const promotions = overview.promotions.filter((each) => each.rollouts.some((rollout) => includesText(rollout, text)));
  const clusters = text !== '' && clustersNamed(fleet, text, site);
  const [attention, underWay, settled] = groupsOf(matching, site);
  const none = text
    ? html`<p id="no-match" class="quiet">No rollout or cluster matches.</p>`
    : html`<p class="card panel">No rollouts yet. Merge a <code>ManifestWorkRollout</code> and it appears here.</p>`;
  const main = html`<header id="heading" class="heading"><div><h1>Rollouts</h1>${facts(plural(rollouts.length, 'rollout'), read, ageFact(overview))}</div>
    ${filterForm(address, searchBox(address, 'q', 'Find a rollout or a cluster'))}</header>
    ${overview.clusters.total > 0 && html`<div id="fleet" class="glance">${link('/clusters', plural(overview.clusters.total, 'cluster'))}${fleetChips({ path: '/clusters', query: {} }, overview.clusters)}</div>`}
    <div id="notices" class="stack">${ageNotice(overview, site)}${problems.length > 0 && problemsOf(problems, commit ?? 'HEAD', site)}</div>
    <div id="items" class="stack">${clusters}${attention}${underWay}${promotionSection(promotions, site)}${settled}${matching.length === 0 && !clusters && none}</div>`;
  return { title: 'Rollouts', main, live: true };
}
