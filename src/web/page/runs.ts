import { html } from 'hono/html';
import { formatDuration } from '../../core/base/duration.ts';
import { rolloutPath } from '../../core/view/paths.ts';
import { doneIn } from '../../core/view/run.ts';
import type { RolloutStatus } from '../../core/view/status.ts';
import type { RunView, WaveView } from '../../core/view/types.ts';
import { isFailing, proofText, runSubject, tally } from '../../report/wording.ts';
import { PHASE_BADGES, waveBadge } from './badges.ts';
import {
  badge,
  type Content,
  changeFacts,
  changeTitle,
  facts,
  holdNotice,
  link,
  type Markup,
  progressBar,
  timer,
} from './components.ts';
import type { Links } from './links.ts';
import { reasonList, tileGrid, tileInRun } from './tiles.ts';

function durationOf(start: number | undefined, end: number | undefined, open: boolean): Content {
  if (start === undefined) return undefined;
  return end === undefined ? open && timer(start, 'for') : `took ${formatDuration(end - start)}`;
}

export function runHeader(run: RunView, links: Links): Markup {
  const { change, endedAt, proof } = run;
  const checks = links('commit', change.commit, 'checks');
  return html`<header class="run"><div class="heading"><div>
    <h2>${run.kind === 'rollback' && 'Undoing: '}${changeTitle(change)}</h2>
    ${facts(
      `Run ${run.number}`,
      runSubject(run),
      ...changeFacts(change, links),
      proof &&
        html`proven by ${link(links('commit', proof.commit, 'checks') ?? rolloutPath(proof.rollout), proofText(proof))}`,
      durationOf(run.createdAt, endedAt, true),
      endedAt !== undefined && html`ended ${timer(endedAt, 'ago')}`,
    )}</div>${checks && html`<a class="button" href="${checks}">Checks on GitHub</a>`}</div>
    <p>${run.message}</p>${run.counts.total > 0 && progressBar(run.counts, run.kind)}</header>`;
}

/** The holds that `told` lists are shown above the run, with their next steps. */
export function waveRow(run: RunView, wave: WaveView, body: Content, told: readonly string[] = []): Markup {
  const { number, name, counts } = wave;
  const holds = wave.holds.filter(({ reason }) => !told.includes(reason));
  return html`<li id="wave:${run.number}:${wave.id}" class="wave">
    <header><h3><span class="number">${number}</span>${name} ${badge(waveBadge(wave, run))}</h3>${progressBar(counts, run.kind)}
    ${facts(
      `${doneIn(counts)} of ${counts.total}`,
      wave.mandatory && 'mandatory',
      durationOf(wave.startedAt, wave.endedAt, wave.phase === 'running'),
    )}</header>
    <div class="stack">${holds.map(holdNotice)}${body}</div></li>`;
}

/** A record names only the clusters that failed. Whatever else it said of a cluster may have changed long since. */
export function endedRun(run: RunView, { history }: RolloutStatus, links: Links): Markup {
  const waves = run.waves.map((wave) => {
    const failed = wave.clusters.filter(isFailing).map((cluster) => tileInRun(cluster, history));
    const then = html`<p class="quiet">When it ended: ${tally(wave.counts)}.</p>`;
    return waveRow(run, wave, [then, tileGrid(`ended:${run.number}`, failed, false), reasonList(failed)]);
  });
  const wentWrong = run.status === 'Failed';
  const outcome = run.kind === 'rollback' ? { tone: 'held' as const, label: 'rollback' } : PHASE_BADGES[run.phase];
  return html`<details id="ended:${run.number}" class="card" ${(wentWrong || run.kind !== 'rollback') && 'open'}>
    <summary>History: ${wentWrong ? 'what went wrong in run' : 'run'} ${run.number}, as it ended ${badge(outcome)}</summary>
    ${runHeader(run, links)}<ol class="rows waves">${waves}</ol></details>`;
}
