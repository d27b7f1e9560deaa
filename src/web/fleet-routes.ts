import { Hono } from 'hono';
import { z } from 'zod';
import { auditQuery, fleetQuery } from '../pipeline/fleet/queries.ts';
import { type Reader, readFleet } from '../pipeline/fleet/read.ts';
import { readAudit } from '../pipeline/fleet/read-audit.ts';
import { type ClusterAnswer, clusterList, clusterStatusIn } from '../pipeline/fleet/read-clusters.ts';
import { EXPORT_FORMATS, exportAudit } from '../report/audit-export.ts';
import { refuse } from './failure.ts';
import { BODY_BYTES } from './fit.ts';
import { checked } from './input.ts';

/** The function has 25 s. */
const EXPORT_MS = 15_000;
const exportQuery = z.object({ format: z.enum(['csv', 'json'], 'Expected csv or json') });

export async function clusterOf(reader: Reader, name: string): Promise<ClusterAnswer> {
  const found = clusterStatusIn(await readFleet(reader), name);
  return typeof found === 'string' ? refuse(404, found) : found;
}

/** Gives the whole export or none, because a file that is cut short looks like a whole one. */
export async function exportResponse(reader: Reader, given: unknown): Promise<Response> {
  const [query, { format }] = [checked(auditQuery, given), checked(exportQuery, given)];
  const until = reader.clock.now() + EXPORT_MS;
  const pieces: string[] = [];
  let bytes = 0;
  for await (const piece of exportAudit(EXPORT_FORMATS[format], (before) =>
    readAudit(reader, { ...query, limit: 1_000, before }),
  )) {
    pieces.push(piece);
    bytes += Buffer.byteLength(JSON.stringify(piece));
    if (bytes > BODY_BYTES || reader.clock.now() > until)
      refuse(
        413,
        `This export is too large for one answer. Choose a rollout or fewer days, or run "rollwave audit --${format}", which has no limit.`,
      );
  }
  const disposition = `attachment; filename="rollwave-audit.${format}"`;
  return new Response(pieces.join(''), {
    headers: {
      'Content-Type': EXPORT_FORMATS[format].type,
      'Content-Disposition': disposition,
      'Cache-Control': 'no-store',
    },
  });
}

export function fleetRoutes(reader: Reader): Hono {
  return new Hono()
    .get('/clusters', async (c) => {
      const query = checked(fleetQuery, c.req.query());
      return c.json(clusterList(await readFleet(reader), query));
    })
    .get('/clusters/:name', async (c) => c.json(await clusterOf(reader, c.req.param('name'))))
    .get('/audit', async (c) => c.json(await readAudit(reader, checked(auditQuery, c.req.query()))))
    .get('/audit/export', (c) => exportResponse(reader, c.req.query()));
}
