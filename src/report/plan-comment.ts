import { plural } from '../core/base/prose.ts';
import type { RolloutKey } from '../core/model/spec.ts';
import type { Plan } from '../core/plan/plan.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import { paragraphs, prose, tableRow } from './markdown.ts';
import { unplannedText } from './plan-check.ts';
import { planMarkdown } from './plan-markdown.ts';
import { rolloutUrl, shortHash, tally } from './wording.ts';

export const PLAN_MARKER = 'plan';

/** Both limits together stay within GitHub's 65,535 bytes, so that progress never has to cut the plan. */
const PLAN_BYTES = 50_000;
const PROGRESS_BYTES = 14_000;

// Progress comes first and holds no raw text from users, so the first `OPEN` is always this one.
const HEADING = '## Rollwave: progress';
const OPEN = '\n\n<details><summary>The plan before the merge</summary>\n\n';
const CLOSE = '\n\n</details>';
const ROW = /^\| `([^`]+)` \|.*$/gm;

/** The comment is the only record of the plan, and of rollouts that have since gone on to another merge. */
interface Parts {
  rows: Map<RolloutKey, string>;
  plan: string;
}

function parse(body: string): Parts {
  const text = body.replaceAll('\r\n', '\n').trimEnd();
  const at = text.startsWith(HEADING) ? text.indexOf(OPEN) : -1;
  if (at < 0) return { rows: new Map(), plan: text };
  const rows = [...text.slice(0, at).matchAll(ROW)].map(([row, rollout = '']): [string, string] => [rollout, row]);
  return { rows: new Map(rows), plan: text.slice(at + OPEN.length, -CLOSE.length) };
}

function format({ rows, plan }: Parts): string {
  if (rows.size === 0) return plan;
  let table = `${tableRow(['Rollout', 'State', 'Detail'])}\n${tableRow(['---', '---', '---'])}`;
  let shown = 0;
  for (const key of [...rows.keys()].sort()) {
    if (Buffer.byteLength(`${table}\n${rows.get(key)}`) > PROGRESS_BYTES) break;
    table += `\n${rows.get(key)}`;
    shown++;
  }
  const more = shown < rows.size ? 'More rollouts do not fit here. ' : '';
  return (
    paragraphs([HEADING, table, `${more}The checks on the merged commit follow every wave.`]) + OPEN + plan + CLOSE
  );
}

/** A string for `plan` says why there is no plan. Progress stays, because a merge can overtake its plan. */
export function withPlan(body: string | undefined, plan: Plan | string, commit: string): string {
  const text = typeof plan === 'string' ? unplannedText(plan) : planMarkdown(plan, PLAN_BYTES);
  return format({ ...parse(body ?? ''), plan: `## Rollwave: plan for ${shortHash(commit)}\n\n${text}` });
}

/** `cells` are Markdown. The rows of other rollouts stay as they are. */
export function withProgress(body: string, cells: ReadonlyMap<RolloutKey, [state: string, detail: string]>): string {
  const { rows, plan } = parse(body);
  for (const [rollout, own] of cells) rows.set(rollout, tableRow([`\`${rollout}\``, ...own]));
  return format({ rows, plan });
}

export type Progress = Pick<RolloutSummary, 'rollout' | 'paused' | 'awaitingApproval'> & {
  run: NonNullable<RolloutSummary['run']>;
};

type State = Omit<Progress, 'rollout' | 'run'> & { run: Pick<Progress['run'], 'kind' | 'phase' | 'status'> };

export function progressState({ run: { kind, phase, status }, paused, awaitingApproval }: State): string {
  if (phase === 'superseded') return 'Superseded';
  if (phase === 'halted') return 'Halted';
  if (phase === 'rolledBack') return 'Rolling back';
  if (phase === 'queued') return 'Queued';
  if (phase === 'completed') {
    const done = { rollout: 'Rolled out', rollback: 'Rolled back', withdrawal: 'Withdrawn' }[kind];
    return status === 'Failed' ? `${done}, with failures` : done;
  }
  if (kind === 'rollback') return 'Rolling back';
  if (paused) return 'Paused';
  if (awaitingApproval) return 'Waiting for approval';
  if (phase === 'pending') return 'Waiting to start';
  return kind === 'rollout' ? 'Rolling out' : 'Withdrawing';
}

export function progressCells(
  progress: Progress,
  publicUrl: string | undefined,
  inPublicRepo: boolean,
): [state: string, detail: string] {
  const { rollout, run } = progress;
  const url = rolloutUrl(publicUrl, rollout);
  const state = progressState(progress);
  // A running message counts clusters, and would be out of date at once.
  const detail =
    run.phase === 'running'
      ? `${run.wavesPassed} of ${plural(run.waves, 'wave')} passed, for ${plural(run.counts.total, 'cluster')}.`
      : prose(inPublicRepo ? tally(run.counts) : run.message, 300);
  return [url ? `[${state}](${url})` : state, detail];
}
