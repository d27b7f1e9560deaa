import { Hono } from 'hono';
import { z } from 'zod';
import type { Revision } from '../core/model/revision.ts';
import { type RolloutKey, rolloutKey } from '../core/model/spec.ts';
import type { RevisionRecord, RolloutView } from '../core/view/types.ts';
import { isRolloutName, noSuchRollout } from '../pipeline/commands/parse.ts';
import type { ResourceDiff } from '../report/revision-diff.ts';
import { refuse } from './failure.ts';
import { renderToFit } from './fit.ts';
import { checked } from './input.ts';
import type { ApiOptions } from './options.ts';
import { listRollouts, readView } from './read-rollouts.ts';

export interface DiffResponse {
  rollout: RolloutKey;
  from: RevisionRecord;
  to: RevisionRecord;
  resources: ResourceDiff[];
}

const EXPECTED = 'Expected a revision number, or at least 4 digits of a revision hash';
const reference = z.string(EXPECTED).regex(/^([0-9]{1,3}|[0-9a-f]{4,64})$/, EXPECTED);
const diffQuery = z.object({ from: reference, to: reference });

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

export async function viewOf({ store, clock }: ApiOptions, rollout: RolloutKey): Promise<RolloutView> {
  return (await readView(store, rollout, clock.now())) ?? refuse(404, noSuchRollout(rollout));
}

export async function diffOf({ store }: ApiOptions, view: RolloutView, query: unknown): Promise<DiffResponse> {
  const { rollout } = view;
  async function contentOf({ hash, number }: RevisionRecord): Promise<Revision> {
    return (
      (await store.getRevision(rollout, hash)) ?? refuse(404, `Revision ${number} of ${rollout} is no longer stored.`)
    );
  }
  const names = checked(diffQuery, query);
  const [from, to] = [findRevision(view, names.from), findRevision(view, names.to)];
  const [before, after] = await Promise.all([contentOf(from), contentOf(to)]);
  // A webhook's cold start should not pay for the YAML and diff libraries.
  const { diffRevisions } = await import('../report/revision-diff.ts');
  return { rollout, from, to, resources: diffRevisions(before, after) };
}

export function readRoutes(options: ApiOptions): Hono {
  return new Hono()
    .get('/', async (c) => c.json(await listRollouts(options.store)))
    .get('/:namespace/:name', async (c) => {
      const body = renderToFit(await viewOf(options, rolloutAt(c.req.param())), JSON.stringify);
      return c.body(body, 200, { 'Content-Type': 'application/json' });
    })
    .get('/:namespace/:name/diff', async (c) => {
      const view = await viewOf(options, rolloutAt(c.req.param()));
      return c.json(await diffOf(options, view, c.req.query()));
    });
}

/** Checks the name before it becomes a key of the table, which refuses long keys. */
export function rolloutAt(path: { namespace: string; name: string }): RolloutKey {
  const rollout = rolloutKey(path);
  if (isRolloutName(rollout)) return rollout;
  refuse(404, "A rollout's namespace and name are Kubernetes names, in lower case.");
}
