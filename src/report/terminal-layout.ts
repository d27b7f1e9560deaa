import type { ClusterState } from '../core/model/cluster-entry.ts';
import type { RunKind } from '../core/model/run.ts';
import { doneIn } from '../core/view/run.ts';
import type { Counts } from '../core/view/types.ts';
import { plainText } from './text.ts';
import { failures } from './wording.ts';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
const BAR_CELLS = 20;

export type Tone = keyof typeof CODES;
/** Text stays apart from its colour until the last step, so that all of it is made plain and can be measured. */
export type Span = string | { text: string; tone: Tone };
export type Line = Span[];

export function toned(tone: Tone, text: string): Span {
  return { text, tone };
}

function textOf(span: Span): string {
  return plainText(typeof span === 'string' ? span : span.text);
}

function widthOf(line: Line): number {
  return line.reduce((sum, span) => sum + [...textOf(span)].length, 0);
}

/** This is the only way from spans to text. It adds no final newline. */
export function paint(lines: readonly Line[], colour: boolean): string {
  const draw = (span: Span): string =>
    colour && typeof span !== 'string' && span.text !== ''
      ? `\u001b[${CODES[span.tone]}m${textOf(span)}\u001b[0m`
      : textOf(span);
  return lines.map((line) => line.map(draw).join('').trimEnd()).join('\n');
}

/** Pads each cell but the last to its column's width. */
export function columns(rows: readonly (Span | Line)[][], indent = ''): Line[] {
  const cells = rows.map((row) => row.map((cell) => [cell].flat()));
  const widths: number[] = [];
  for (const row of cells)
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  const gap = (cell: Line, at: number): string => ' '.repeat((widths[at] ?? 0) - widthOf(cell) + 2);
  return cells.map((row) => [
    indent,
    ...row.flatMap((cell, at) => (at < row.length - 1 ? [...cell, gap(cell, at)] : cell)),
  ]);
}

export function headings(...names: string[]): Span[] {
  return names.map((name) => toned('dim', name));
}

export function stack(blocks: readonly Line[][]): Line[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, at) => (at === 0 ? block : [[], ...block]));
}

export const STATE_TONES: Readonly<Record<ClusterState, Tone>> = {
  failed: 'red',
  timedOut: 'red',
  progressing: 'cyan',
  validating: 'cyan',
  soaking: 'cyan',
  deferred: 'yellow',
  waiting: 'dim',
  ignored: 'dim',
  skipped: 'dim',
  pinned: 'yellow',
  succeeded: 'green',
  unchanged: 'dim',
};

/** Each segment has its own character, to read without colour, and at least one cell, so that no failure hides. */
export function progressBar(counts: Counts, kind?: RunKind): Line {
  const parts = [
    // A rollback that has worked is still not good news.
    {
      tone: kind === 'rollback' ? 'yellow' : 'green',
      mark: '█',
      count: doneIn(counts) + counts.skipped + counts.ignored,
    },
    { tone: 'red', mark: '×', count: failures(counts) },
    { tone: 'cyan', mark: '▒', count: counts.progressing + counts.validating + counts.soaking },
    { tone: 'dim', mark: '·', count: counts.total === 0 ? 1 : counts.waiting + counts.deferred + counts.pinned },
  ] as const;
  const share = (count: number): number => Math.round((count / Math.max(1, counts.total)) * BAR_CELLS);
  const cells = parts.map(({ count }) => (count === 0 ? 0 : Math.max(1, share(count))));
  const excess = cells.reduce((sum, count) => sum + count) - BAR_CELLS;
  const widest = cells.indexOf(Math.max(...cells));
  return parts.map(({ tone, mark }, at) => toned(tone, mark.repeat((cells[at] ?? 0) - (at === widest ? excess : 0))));
}
