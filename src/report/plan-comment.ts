import type { RolloutKey } from '../core/model/spec.ts';
import type { Plan } from '../core/plan/plan.ts';
import { paragraphs, tableRow } from './markdown.ts';
import { unplannedText } from './plan-check.ts';
import { planMarkdown } from './plan-markdown.ts';
import { byteLength } from './text.ts';
import { shortHash } from './wording.ts';

export const PLAN_MARKER = 'plan';

/** Together within GitHub's 65,535 bytes, so that progress never has to cut the plan. */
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
    if (byteLength(`${table}\n${rows.get(key)}`) > PROGRESS_BYTES) break;
    table += `\n${rows.get(key)}`;
    shown++;
  }
  const more = shown < rows.size ? 'More rollouts do not fit here. ' : '';
  return (
    paragraphs([HEADING, table, `${more}The checks on the merged commit follow every wave.`]) + OPEN + plan + CLOSE
  );
}

/** In place of a plan, why there is none. Progress stays, because a merge can overtake its plan. */
export function withPlan(body: string | undefined, plan: Plan | string, commit: string): string {
  const text = typeof plan === 'string' ? unplannedText(plan) : planMarkdown(plan, PLAN_BYTES);
  return format({ ...parse(body ?? ''), plan: `## Rollwave: plan for ${shortHash(commit)}\n\n${text}` });
}

/** `cells` are Markdown, by rollout. The rows of other rollouts stay as they are. */
export function withProgress(body: string, cells: ReadonlyMap<RolloutKey, [state: string, detail: string]>): string {
  const { rows, plan } = parse(body);
  for (const [rollout, own] of cells) rows.set(rollout, tableRow([`\`${rollout}\``, ...own]));
  return format({ rows, plan });
}
