import { html } from 'hono/html';
import { clip, formatTime, plural } from '../../core/base/prose.ts';
import { rolloutPath } from '../../core/view/paths.ts';
import type { RevisionRecord } from '../../core/view/types.ts';
import type { ResourceDiff } from '../../report/revision-diff.ts';
import type { DiffResponse } from '../read-routes.ts';
import type { Tone } from './badges.ts';
import { badge, changeTitle, facts, link, type Markup } from './components.ts';
import type { Page } from './layout.ts';
import type { Links } from './links.ts';

/** All patches together may be this long, and still fit a response once they are escaped and marked up. */
const PATCH_CHARS = 400_000;

const CHANGE_TONES: Record<ResourceDiff['change'], Tone> = { added: 'good', removed: 'bad', changed: 'busy' };
const LINE_TONES: Record<string, Tone> = { '+': 'good', '-': 'bad', '@': 'idle' };

function lineOf(line: string): Markup {
  const tone = LINE_TONES[line.charAt(0)];
  return tone ? html`<span data-tone="${tone}">${line}</span>` : html`<span>${line}</span>`;
}

function patchesOf(resources: ResourceDiff[]): Markup[] {
  let room = PATCH_CHARS;
  return resources.map(({ resource, change, patch }) => {
    const shown = patch.slice(0, room);
    room -= shown.length;
    const cut = shown !== patch && html`<p class="quiet">Cut for length. <code>rollwave diff</code> shows it all.</p>`;
    return html`<details class="card" open><summary>${resource} ${badge({ tone: CHANGE_TONES[change], label: change })}</summary>
      <pre class="patch">${shown.split('\n').map(lineOf)}</pre>${cut}</details>`;
  });
}

function picker(label: string, chosen: RevisionRecord, history: RevisionRecord[]): Markup {
  const options = history.map(
    ({ number, change }) =>
      html`<option value="${number}" ${number === chosen.number && 'selected'}>${number}: ${clip(changeTitle(change), 40)}</option>`,
  );
  return html`<label>${label} <select name="${label.toLowerCase()}">${options}</select></label>`;
}

export function diffPage(
  { rollout, from, to, resources }: DiffResponse,
  history: RevisionRecord[],
  links: Links,
): Page {
  const title = `Revision ${from.number} to ${to.number}`;
  const compare = links('compare', `${from.change.commit}..${to.change.commit}`);
  const main = html`<header><h1>${title}</h1>
    ${facts(
      link(rolloutPath(rollout), rollout),
      `${plural(resources.length, 'resource')} changed`,
      to.replaces === from.hash && 'against the stable revision that it replaced',
      html`merged ${formatTime(to.change.at)}`,
      compare && link(compare, 'Compare on GitHub'),
    )}</header>
    <form class="pickers">${picker('From', from, history)}${picker('To', to, history)}<button class="button">Compare</button></form>
    ${patchesOf(resources)}`;
  return { title: `${rollout}: ${title}`, main };
}
