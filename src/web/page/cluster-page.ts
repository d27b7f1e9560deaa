import { html } from 'hono/html';
import { plural } from '../../core/base/prose.ts';
import { describePin } from '../../core/pins/pins.ts';
import type { ClusterRow, ClusterStatus, RolloutOnCluster } from '../../core/view/clusters.ts';
import { rolloutPath, withQuery } from '../../core/view/paths.ts';
import type { ClusterAnswer } from '../../pipeline/fleet/read-clusters.ts';
import { shortHash, statesText } from '../../report/wording.ts';
import { badge, type Content, facts, link, type Markup, notice, stateBadges, timer } from './components.ts';
import type { Page } from './layout.ts';
import type { Site } from './links.ts';
import { ageFact, ageNotice, commandLine, stepNotice } from './next-steps.ts';

export function connectionOf({ online, since }: Pick<ClusterRow, 'online' | 'since'>): Markup {
  if (online === null) return html`No ManagedCluster on the hub`;
  return html`${online ? 'Online' : 'Offline'} ${since !== null && timer(since, 'for')}`;
}

function revisionOf(hash: string | null, { revisions }: RolloutOnCluster, { links }: Site, withChange = true): Content {
  if (hash === null) return 'nothing';
  const { number, change } = revisions[hash] ?? {};
  const commit =
    change &&
    html` <span class="quiet">${link(links('commit', change.commit), html`<code>${shortHash(change.commit)}</code>`)} ${change.title}</span>`;
  return html`revision ${number ?? shortHash(hash)}${withChange && commit}`;
}

function rolloutRow(cluster: ClusterStatus, each: RolloutOnCluster, site: Site): Markup {
  const { rollout, states, assigned, running, partly, health, reason, since, pin, hold, violations = [] } = each;
  const row = (term: string, content: Content): Content => content && html`<dt>${term}</dt><dd>${content}</dd>`;
  return html`<li id="${rollout}"><h3>${link(withQuery(rolloutPath(rollout), { q: cluster.name }), rollout)} ${stateBadges(states)}</h3>
    <div class="stack"><dl>${[
      row('Runs', revisionOf(running, each, site)),
      row('May have part of', partly && revisionOf(partly, each, site)),
      row('Assigned', revisionOf(assigned, each, site, assigned !== running && assigned !== partly)),
      row('Health', health !== 'none' && html`${health} ${since !== undefined && timer(since, 'for')}`),
      row('Reason', !violations.some(({ cause }) => reason?.includes(cause)) && reason),
      row('Pin', pin && describePin(pin)),
      violations.map(({ policy, cause }) => row('Violation', html`<b>${policy}</b>: ${cause}`)),
    ]}</dl>${hold && stepNotice(hold, site)}</div></li>`;
}

export function rolloutsOn(cluster: ClusterStatus, site: Site): Markup {
  if (cluster.rollouts.length === 0) return html`<p class="card panel">No rollout has reached this cluster.</p>`;
  return html`<ul class="card rows on-cluster">${cluster.rollouts.map((each) => rolloutRow(cluster, each, site))}</ul>`;
}

function adviceFor({ name, online, states }: ClusterStatus, site: Site): Content {
  if (online === false) {
    const advice = html`<p>The hub has lost contact with its agent. What it lacks is delivered when it returns.</p>`;
    return notice('held', 'Offline', advice, commandLine(`kubectl describe managedcluster ${name}`, site));
  }
  const advice = html`<p>The reasons are below. To see whether a change came just before, read what the cluster got.</p>`;
  return (
    states.includes('failing') &&
    notice('bad', 'Failing', advice, commandLine(`rollwave audit --cluster ${name}`, site))
  );
}

export function clusterPage(cluster: ClusterAnswer, site: Site): Page {
  const { name, states, labels, rollouts } = cluster;
  const labelLinks = Object.entries(labels)
    .sort()
    .map(
      ([key, value]) =>
        html`<a class="chip" href="${withQuery('/clusters', { labels: `${key}=${value}` })}">${key}=${value}</a>`,
    );
  const main = html`<header id="heading"><h1>${name} ${states.length > 0 ? stateBadges(states) : badge({ tone: 'idle', label: 'no rollouts' })}</h1>
    ${facts(connectionOf(cluster), plural(rollouts.length, 'rollout'), link(withQuery('/audit', { cluster: name }), 'What it got, and when'), ageFact(cluster))}</header>
    <nav id="labels" class="chips" aria-label="Labels">${labelLinks}</nav>
    <div id="notices" class="stack">${ageNotice(cluster, site)}${adviceFor(cluster, site)}</div>${rolloutsOn(cluster, site)}`;
  return { title: `${name}: ${statesText(states)}`, main, live: true };
}
