import { html } from 'hono/html';
import type { Age } from '../../core/view/clusters.ts';
import type { NextStep } from '../../core/view/next-steps.ts';
import { ageWarnings, capitalised, withConnection } from '../../report/wording.ts';
import { URGENCY_TONES } from './badges.ts';
import { type Content, facts, link, type Markup, notice, timer } from './components.ts';
import type { Site } from './links.ts';

export function commandLine(command: string, { origin }: Site): Markup {
  return html`<p class="command"><code>${withConnection(command, `--url ${origin}`)}</code><button data-copy>Copy</button></p>`;
}

export const stepLinks = ({ links }: NextStep): Markup[] => links.map(({ href, text }) => link(href, text));

export function stepNotice(step: NextStep, site: Site): Markup {
  const { urgency, label, reason, since, until, advice, commands } = step;
  const clock = until === undefined ? since !== undefined && timer(since, 'for') : timer(until, 'left');
  return notice(
    URGENCY_TONES[urgency],
    capitalised(label),
    html`<p>${reason} <span class="quiet">${clock}</span></p><p>${advice}</p>`,
    commands.map((command) => commandLine(command, site)),
    facts(...stepLinks(step)),
  );
}

export function ageFact({ observedAt }: Age): Markup {
  return observedAt === null ? html`Hub not seen yet` : html`Hub seen ${timer(observedAt, 'ago')}`;
}

export function ageNotice(age: Age, site: Site): Content {
  const warnings = ageWarnings(age).map((warning) => html`<p>${warning}</p>`);
  return (
    warnings.length > 0 &&
    notice(age.stale ? 'held' : 'idle', 'Out of date', warnings, age.stale && commandLine('rollwave doctor', site))
  );
}
