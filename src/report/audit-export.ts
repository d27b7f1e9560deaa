import { stringify } from 'csv-stringify/sync';
import type { AuditRecord } from '../core/audit/records.ts';
import { printableText } from './text.ts';

const COLUMNS = [
  'time',
  'rollout',
  'type',
  'cluster',
  'actor',
  'via',
  'action',
  'argument',
  'accepted',
  'run',
  'revision',
  'commit',
  'pullRequest',
  'author',
  'title',
  'message',
] as const;

export type AuditRow = Record<(typeof COLUMNS)[number], string | number | boolean | null>;

/** An export has a row for each cluster of a record. */
export function rowsOf({
  at,
  rollout,
  type,
  clusters,
  command,
  run,
  revision,
  change,
  message,
}: AuditRecord): AuditRow[] {
  return (clusters ?? [null]).map((cluster) => ({
    ...{ time: new Date(at).toISOString(), rollout, type, cluster },
    actor: command?.actor.login ?? null,
    via: command?.actor.via ?? null,
    action: command?.action ?? null,
    argument: command?.argument ?? null,
    accepted: command?.accepted ?? null,
    run: run ?? null,
    revision: revision ?? null,
    commit: change?.commit ?? null,
    pullRequest: change?.pullRequest ?? null,
    author: change?.author ?? null,
    title: change?.title ?? null,
    message,
  }));
}

/** A spreadsheet runs a cell that begins like a formula, and turns one such as `007`, `1e5` or `3-4` into a number or a date. */
const NOT_TEXT_IN_A_SPREADSHEET = /^\s*[=+\-@＝＋－＠']|^[\t\r\n]|^\s*\.?\d[\d\s.,:/%e+-]*$|^(true|false)$/i;

function csvCell(text: string, { column }: { column?: string | number }): string {
  const printable = printableText(text);
  return column !== 'time' && NOT_TEXT_IN_A_SPREADSHEET.test(printable) ? `'${printable}` : printable;
}

/** Writes an export piece by piece, so that it need not fit in memory. */
export interface ExportFormat {
  type: string;
  start: string;
  rows(rows: readonly AuditRow[], first: boolean): string;
  end: string;
}

export const EXPORT_FORMATS: Readonly<Record<'csv' | 'json', ExportFormat>> = {
  csv: {
    type: 'text/csv; charset=utf-8',
    // Without the byte order mark, Excel takes the file for another encoding.
    start: stringify([COLUMNS], { bom: true, record_delimiter: 'windows' }),
    rows: (rows) =>
      stringify([...rows], {
        columns: [...COLUMNS],
        record_delimiter: 'windows',
        quoted_string: true,
        cast: { string: csvCell, boolean: String },
      }),
    end: '',
  },
  json: {
    type: 'application/json',
    start: '[',
    rows: (rows, first) => rows.map((row, at) => `${first && at === 0 ? '' : ','}\n${JSON.stringify(row)}`).join(''),
    end: '\n]\n',
  },
};

/** Gives the text of an export, a page of the trail at a time. */
export async function* exportAudit(
  format: ExportFormat,
  readPage: (before: string | undefined) => Promise<{ records: AuditRecord[]; next: string | null }>,
): AsyncGenerator<string> {
  let page = await readPage(undefined);
  yield format.start;
  for (let first = true; ; page = await readPage(page.next)) {
    const rows = page.records.flatMap(rowsOf);
    yield format.rows(rows, first);
    first &&= rows.length === 0;
    if (page.next === null) break;
  }
  yield format.end;
}
