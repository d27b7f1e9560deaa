import { Hono } from 'hono';
import { z } from 'zod';
import type { Revision } from '../core/model/revision.ts';
import { type RolloutKey, rolloutKey } from '../core/model/spec.ts';
import type { RolloutStatus } from '../core/view/status.ts';
import type { RevisionRecord, RolloutView } from '../core/view/types.ts';
import { isRolloutName } from '../pipeline/commands/parse.ts';
import { overviewOf, type Reader, readFleet, readStatus } from '../pipeline/fleet/read.ts';
import type { ResourceDiff } from '../report/revision-diff.ts';
import { refuse } from './failure.ts';
import { renderToFit } from './fit.ts';
import { checked } from './input.ts';

export interface DiffResponse {
  rollout: RolloutKey;
  from: RevisionRecord;
  to: RevisionRecord;
  resources: ResourceDiff[];
}

const EXPECTED = 'Expected a revision number, or at least 4 digits of a revision hash';
const reference = z.string(EXPECTED).regex(/^([0-9]{1,3}|[0-9a-f]{4,64})$/, EXPECTED);
const diffQuery = z.object({ from: reference.optional(), to: reference });

/** A number wins over a hash that starts with the same digits. */
function findRevision({ rollout, history }: RolloutView, name: string): RevisionRecord {
  const numbered = history.filter(({ number }) => String(number) === name);
  const [found, another] =
    numbered.length > 0 || name.length < 4 ? numbered : history.filter(({ hash }) => hash.startsWith(name));
  if (another) refuse(400, `Several hashes start with ${name}. Give more digits.`);
  if (found) return found;
  const kept = history.map(({ number }) => number).join(', ') || 'none';
  refuse(404, `${rollout} has no revision ${name}. Its history holds: ${kept}.`);
}

function replacedBy({ rollout, history }: RolloutView, { number, replaces }: RevisionRecord): RevisionRecord {
  const why = replaces ? 'The revision that it replaced is no longer kept' : 'It replaced no stable revision';
  return (
    history.find(({ hash }) => hash === replaces) ??
    refuse(404, `${why}, so name one to compare revision ${number} of ${rollout} with.`)
  );
}

export async function statusOf(reader: Reader, rollout: RolloutKey): Promise<RolloutStatus> {
  const status = await readStatus(reader, rollout);
  return typeof status === 'string' ? refuse(404, status) : status;
}

export async function diffOf({ store }: Reader, view: RolloutView, query: unknown): Promise<DiffResponse> {
  const { rollout } = view;
  async function contentOf({ hash, number }: RevisionRecord): Promise<Revision> {
    return (
      (await store.getRevision(rollout, hash)) ?? refuse(404, `Revision ${number} of ${rollout} is no longer stored.`)
    );
  }
  const names = checked(diffQuery, query);
  const to = findRevision(view, names.to);
  const from = names.from ? findRevision(view, names.from) : replacedBy(view, to);
  const [before, after] = await Promise.all([contentOf(from), contentOf(to)]);
  // A webhook's cold start should not pay for the YAML and diff libraries.
  const { diffRevisions } = await import('../report/revision-diff.ts');
  return { rollout, from, to, resources: diffRevisions(before, after) };
}

export function readRoutes(reader: Reader): Hono {
  return new Hono()
    .get('/', async (c) => c.json(overviewOf(await readFleet(reader))))
    .get('/:namespace/:name', async (c) => {
      const body = renderToFit(await statusOf(reader, rolloutAt(c.req.param())), JSON.stringify);
      return c.body(body, 200, { 'Content-Type': 'application/json' });
    })
    .get('/:namespace/:name/diff', async (c) => {
      const view = await statusOf(reader, rolloutAt(c.req.param()));
      return c.json(await diffOf(reader, view, c.req.query()));
    });
}

/** Checks the name before it becomes a key of the table, which refuses long keys. */
export function rolloutAt(path: { namespace: string; name: string }): RolloutKey {
  const rollout = rolloutKey(path);
  if (isRolloutName(rollout)) return rollout;
  refuse(404, "A rollout's namespace and name are Kubernetes names, in lower case.");
}
