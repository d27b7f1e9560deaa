import { html } from 'hono/html';
import type { AuditEvent } from '../../core/model/event.ts';
import { rolloutPath, withQuery } from '../../core/view/paths.ts';
import type { RolloutStatus } from '../../core/view/status.ts';
import type { RolloutView } from '../../core/view/types.ts';
import { notesBeside, runSubject } from '../../report/wording.ts';
import { PHASE_BADGES, rolloutBadge } from './badges.ts';
import {
  badge,
  type Content,
  changeFacts,
  changeTitle,
  facts,
  link,
  type Markup,
  notice,
  timer,
} from './components.ts';
import type { Address } from './filters.ts';
import type { Page } from './layout.ts';
import type { Links, Site } from './links.ts';
import { liveClusters } from './live-clusters.ts';
import { ageFact, ageNotice, stepNotice } from './next-steps.ts';
import { policySection } from './policies.ts';
import { endedRun } from './runs.ts';

function noticesOf(status: RolloutStatus, site: Site): Content {
  const { queued } = status;
  return [
    ageNotice(status, site),
    status.nextSteps.map((step) => stepNotice(step, site)),
    queued &&
      notice(
        'idle',
        'Next',
        html`<p>${changeTitle(queued.change)}</p>`,
        facts(`Run ${queued.number}`, runSubject(queued), ...changeFacts(queued.change, site.links)),
      ),
    notesBeside(status).map((note) => notice('idle', 'Note', html`<p>${note}</p>`)),
  ];
}

export function rolloutPage(status: RolloutStatus, address: Address, site: Site): Page {
  const { rollout, run, stable, undone, asEnded = run?.status === 'Progressing' ? undefined : run } = status;
  const { links } = site;
  const state = rolloutBadge(run, status.nextSteps[0]);
  const revisionNumber = status.history.find(({ hash }) => hash === stable)?.number;
  const settled = stable && `Stable: ${runSubject({ kind: 'rollout', revision: stable, revisionNumber })}`;
  // Whoever filters asks about the present, so a cluster must not show a second time as it once was.
  const ended = address.query.q || address.query.state ? [] : [undone, asEnded].filter((each) => each !== undefined);
  const main = html`<header id="heading"><h1>${rollout} ${badge(state)}</h1>
    ${facts(status.kind, settled || 'No stable revision yet', ageFact(status))}</header>
    <div id="notices" class="stack">${noticesOf(status, site)}</div>
    ${liveClusters(status, address, links)}${ended.map((each) => endedRun(each, status, links))}${policySection(status)}
    <div id="records" class="records">${revisionHistory(status, links)}${latestEvents(status)}</div>`;
  return { title: `${rollout}: ${state.label}`, main, live: true };
}

const RECENT_EVENTS = 8;

function revisionHistory({ rollout, history: records, stable }: RolloutView, links: Links): Content {
  if (records.length === 0) return undefined;
  const rows = records.map(({ number, hash, change, outcome, replaces }) => {
    const earlier = records.find((each) => each.hash === replaces)?.number;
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

function latestEvents({ rollout, events }: RolloutView): Content {
  if (events.length === 0) return undefined;
  const rows = events.slice(-RECENT_EVENTS).toReversed().map(eventRow);
  return html`<section id="audit"><h2>Latest events</h2><ol class="card rows">${rows}
    <li>${link(withQuery('/audit', { rollout }), 'The whole audit trail')}</li></ol></section>`;
}
