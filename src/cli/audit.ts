import { once } from 'node:events';
import type { AuditRecord } from '../core/audit/records.ts';
import type { AuditPage } from '../pipeline/fleet/read-audit.ts';
import { EXPORT_FORMATS, exportAudit } from '../report/audit-export.ts';
import { renderAudit } from '../report/terminal-fleet.ts';
import { type ConnectionOptions, connect } from './connect.ts';
import { hasColour } from './terminal.ts';

export interface AuditOptions extends ConnectionOptions {
  cluster?: string;
  only?: string;
  since?: string;
  until?: string;
  limit?: number;
  csv?: boolean;
  json?: boolean;
}

const RECORDS_SHOWN = 50;
const RECORDS_PER_PAGE = 1_000;

export async function audit(rollout: string | undefined, options: AuditOptions): Promise<void> {
  const connection = await connect(options);
  const { cluster, only, since, until } = options;
  const format = options.csv ? EXPORT_FORMATS.csv : options.json ? EXPORT_FORMATS.json : undefined;
  let wanted = options.limit ?? (format ? Number.POSITIVE_INFINITY : RECORDS_SHOWN);
  let cut = false;
  let found = 0;
  async function readPage(before: string | undefined): Promise<AuditPage> {
    const limit = String(Math.min(wanted, RECORDS_PER_PAGE));
    const page = await connection.audit({ rollout, cluster, only, since, until, before, limit });
    wanted -= page.records.length;
    found += page.records.length;
    cut = wanted === 0 && page.next !== null;
    return cut ? { ...page, next: null } : page;
  }
  if (format) {
    for await (const text of exportAudit(format, readPage))
      if (!process.stdout.write(text)) await once(process.stdout, 'drain');
  } else {
    const records: AuditRecord[] = [];
    for (let before: string | null | undefined; before !== null; ) {
      const page: AuditPage = await readPage(before);
      records.push(...page.records);
      before = page.next;
    }
    console.log(renderAudit(records, { colour: hasColour() }));
  }
  if (found === 0 && (rollout ?? cluster))
    console.error('Nothing was found. Check that each name is whole and spelled right.');
  if (cut) console.error('There may be older records. Raise --limit, or give --until.');
}
