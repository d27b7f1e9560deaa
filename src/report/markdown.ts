import { formatTime } from '../core/base/prose.ts';
import { CLUSTER_STATES } from '../core/model/cluster-entry.ts';
import type { AuditEvent } from '../core/model/event.ts';
import type { Gate } from '../core/model/hold.ts';
import type { ClusterView, HoldView, WaveView } from '../core/view/types.ts';
import { cutBytes, markdownCode, markdownText, plainText } from './text.ts';
import { failures, holdText, isFailing, STATE_WORDS } from './wording.ts';

/** GitHub refuses a summary over 65,535 bytes. */
export const SUMMARY_BYTES = 65_000;
const TITLE_BYTES = 250;
const LIST_ITEMS = 8;
const HEALTHY_ROWS = 100;
/** This leaves room for the line that says how many rows were left out. */
const REMAINDER_BYTES = 120;

/** Escapes and cuts text from outside. A cut through escaped text can only leave a harmless backslash. */
export function prose(text: string, maxBytes = 600): string {
  return cutBytes(markdownText(cutBytes(text, maxBytes)), maxBytes);
}

export function code(text: string): string {
  return markdownCode(cutBytes(plainText(text), 340));
}

export function titleText(text: string): string {
  return cutBytes(plainText(text), TITLE_BYTES);
}

export function paragraphs(blocks: readonly string[]): string {
  return blocks.filter((block) => block !== '').join('\n\n');
}

export function listSection<T>(
  heading: string,
  items: readonly T[],
  render: (item: T) => string,
  limit = LIST_ITEMS,
): string {
  if (items.length === 0) return '';
  const lines = items.slice(0, limit).map((item) => `- ${render(item)}`);
  if (items.length > limit) lines.push(`- and ${items.length - limit} more`);
  return `### ${heading}\n\n${lines.join('\n')}`;
}

export function tableRow(cells: readonly string[]): string {
  return `| ${cells.join(' | ')} |`;
}

export interface Table {
  heading: string;
  columns: string[];
  /** Rows are read only as far as there is room. */
  rows: Iterable<string[]>;
  /** This counts the rows that do not fit too. */
  total: number;
}

export function tableSection({ heading, columns, rows, total }: Table, maxBytes: number): string {
  if (total === 0) return '';
  let text = `### ${heading}\n\n${tableRow(columns)}\n${tableRow(columns.map(() => '---'))}`;
  let room = maxBytes - Buffer.byteLength(text) - REMAINDER_BYTES;
  let shown = 0;
  for (const cells of rows) {
    const line = `\n${tableRow(cells)}`;
    room -= Buffer.byteLength(line);
    if (room < 0) break;
    text += line;
    shown++;
  }
  return shown < total ? `${text}\n\n${total - shown} more not listed.` : text;
}

/** The caller limits the blocks before and after, and the table takes the room that they leave. */
export function aroundTable(before: string[], table: Table, after: string[], maxBytes = SUMMARY_BYTES): string {
  const room = maxBytes - Buffer.byteLength(paragraphs([...before, ...after]));
  return paragraphs([...before, tableSection(table, room), ...after]);
}

function clusterCells({ name, state, reason, until }: ClusterView): string[] {
  const timer = state === 'soaking' ? 'Soak ends' : 'Deadline';
  const detail = [reason && prose(reason, 1_200), until !== undefined && `${timer} ${formatTime(until)}`];
  const word = isFailing({ state }) ? `**${STATE_WORDS[state]}**` : STATE_WORDS[state];
  return [code(name), word, detail.filter(Boolean).join(' · ')];
}

export function failureTable(waves: readonly WaveView[]): Table {
  function* rows(): Iterable<string[]> {
    for (const wave of waves) {
      for (const cluster of wave.clusters) if (isFailing(cluster)) yield [...clusterCells(cluster), `${wave.number}`];
    }
  }
  const total = waves.reduce((sum, wave) => sum + failures(wave.counts), 0);
  return { heading: 'Failures', columns: ['Cluster', 'State', 'Reason', 'Wave'], rows: rows(), total };
}

/** Lists every failure that fits, and then a sample of the other clusters. */
export function clusterTable({ clusters, counts }: WaveView): Table {
  function* rows(): Iterable<string[]> {
    let others = 0;
    for (const state of CLUSTER_STATES) {
      for (const cluster of clusters) {
        if (cluster.state !== state) continue;
        if (!isFailing(cluster) && ++others > HEALTHY_ROWS) return;
        yield clusterCells(cluster);
      }
    }
  }
  return { heading: 'Clusters', columns: ['Cluster', 'State', 'Detail'], rows: rows(), total: counts.total };
}

export function holdSection(holds: readonly HoldView[]): string {
  return listSection('Held', holds, (hold) => prose(holdText({ ...hold, reason: cutBytes(hold.reason, 400) })));
}

export function gateSection(gates: readonly Gate[], rollout: string): string {
  return listSection('Waiting for approval', gates, ({ id, reason, approvers }) => {
    const who = approvers.length === 0 ? 'anyone with write access' : prose(approvers.join(', '), 400);
    return `${prose(reason)}\n  Approvers: ${who}. Comment ${commandText('approve', rollout, id)}.`;
  });
}

/** The command names the rollout, because one pull request can change several. */
export function commandText(action: string, rollout: string, argument?: string): string {
  return markdownCode(cutBytes(['/rollwave', action, rollout, argument].filter(Boolean).join(' '), 700));
}

export function answerText({ command, message }: AuditEvent): string {
  const outcome = command?.accepted ? 'accepted' : '**refused**';
  return `${code(command?.action ?? '')} from ${code(command?.actor.login ?? '')}, ${outcome}: ${prose(message)}`;
}

export function answerSection(answers: readonly AuditEvent[]): string {
  const latest = answers.slice(-5).reverse();
  return listSection('Latest commands', latest, (answer) => `${formatTime(answer.at)}: ${answerText(answer)}`);
}
