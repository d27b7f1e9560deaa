import { html } from 'hono/html';
import { clip } from '../../core/base/prose.ts';
import { rolloutPath } from '../../core/view/paths.ts';
import type { Promotion, Stage } from '../../core/view/promotions.ts';
import { STAGE_WORDS } from '../../report/wording.ts';
import type { Tone } from './badges.ts';
import { badge, type Content, changeFacts, changeTitle, facts, link, type Markup, timer } from './components.ts';
import type { Site } from './links.ts';

/** A repo can have a hundred chains, and a page has room for only so many changes. */
const CHANGES_ON_PAGE = 40;
const TITLE_CHARS = 120;

const STAGE_TONES: Readonly<Record<Stage['state'], Tone>> = {
  waiting: 'idle',
  rollingOut: 'busy',
  passed: 'good',
  stopped: 'bad',
  superseded: 'idle',
};

function stageCell({ rollout, state, held, running, total }: Stage): Markup {
  return html`<li>${link(rolloutPath(rollout), rollout)} ${badge(held ? { tone: 'held', label: held } : { tone: STAGE_TONES[state], label: STAGE_WORDS[state] })}
    ${running > 0 && html`<span class="quiet">on ${running} of ${total}</span>`}</li>`;
}

/** The changes that have yet to pass everywhere come first, and each chain's newest before its older ones. */
export function promotionSection(promotions: readonly Promotion[], { links }: Site): Content {
  const all = promotions.flatMap(({ changes }) => {
    const through = changes.findIndex(({ stages }) => stages.at(-1)?.state === 'passed');
    return changes.slice(0, through < 0 ? undefined : through + 1);
  });
  if (all.length === 0) return undefined;
  const isThrough = ({ stages }: Promotion['changes'][number]): number => Number(stages.at(-1)?.state === 'passed');
  const shown =
    all.length > CHANGES_ON_PAGE ? all.toSorted((a, b) => isThrough(a) - isThrough(b)).slice(0, CHANGES_ON_PAGE) : all;
  const rows = shown.map(
    ({ change, stages }) => html`<li><div><h3>${clip(changeTitle(change), TITLE_CHARS)}</h3>
    ${facts(...changeFacts(change, links), timer(change.at, 'ago'))}</div><ol class="stages">${stages.map(stageCell)}</ol></li>`,
  );
  const more = all.length - shown.length;
  return html`<section id="promotions"><h2>From staging to production</h2><ul class="card rows promotions">${rows}
    ${more > 0 && html`<li class="quiet">And ${more} more. Filter by rollout to see them.</li>`}</ul></section>`;
}
