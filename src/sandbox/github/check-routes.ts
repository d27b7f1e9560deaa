import { Hono } from 'hono';
import { z } from 'zod';
import { refuse } from '../../web/failure.ts';
import { actionSchema, type CheckRunRecord } from './records.ts';
import { checkRunShape } from './shapes.ts';
import { APP_ID, APP_LOGIN, bodyOf, type Env, found, knownCommit, longText, pageOf, type Site } from './site.ts';

const STALE_AFTER_MS = 14 * 24 * 3_600_000;
const STATUSES_PER_CONTEXT = 1000;

const annotation = z.object({
  path: z.string(),
  start_line: z.int().min(1),
  end_line: z.int().min(1),
  annotation_level: z.enum(['notice', 'warning', 'failure']),
  message: longText,
});
const updateBody = z.object({
  status: z.enum(['queued', 'in_progress', 'completed']).optional(),
  conclusion: z
    .enum(['success', 'failure', 'neutral', 'cancelled', 'skipped', 'timed_out', 'action_required'])
    .optional(),
  external_id: z.string().optional(),
  details_url: z.url().optional(),
  output: z
    .object({
      title: z.string(),
      summary: longText,
      text: longText.optional(),
      annotations: z.array(annotation).max(50).default([]),
    })
    .optional(),
  actions: z.array(actionSchema).max(3).optional(),
});
const createBody = updateBody.extend({
  name: z.string().min(1),
  head_sha: z.string(),
  external_id: z.string().default(''),
});

const threeByteText = z.string().regex(/^[^\u{10000}-\u{10ffff}]*$/u, "doesn't accept 4-byte Unicode");
const statusBody = z.object({
  state: z.enum(['pending', 'success', 'failure', 'error']),
  context: threeByteText.max(255).default('default'),
  description: threeByteText.max(140).default(''),
  target_url: z.url().optional(),
});

function apply(run: CheckRunRecord, update: z.infer<typeof updateBody>): CheckRunRecord {
  const { status, conclusion, output, actions } = update;
  if (status === 'completed' && !conclusion) refuse(422, 'A completed run needs a conclusion');
  // GitHub accepts a request to reopen a check run, and leaves the run completed.
  run.state = conclusion ?? (run.completed ? run.state : (status ?? run.state));
  run.completed ||= conclusion !== undefined;
  run.externalId = update.external_id ?? run.externalId;
  run.title = output?.title ?? run.title;
  run.summary = output?.summary ?? run.summary;
  run.detailsUrl = update.details_url ?? run.detailsUrl;
  run.buttons = actions ?? run.buttons;
  for (const { path, start_line, annotation_level, message } of output?.annotations ?? []) {
    run.annotations.push({ file: path, line: start_line, level: annotation_level, message });
  }
  return run;
}

export function checkRoutes(site: Site): Hono<Env> {
  const { checkRuns, statuses } = site.records;

  function aged(run: CheckRunRecord): CheckRunRecord {
    const stale = !run.completed && site.clock.now() - run.createdAt >= STALE_AFTER_MS;
    return stale ? Object.assign(run, { state: 'stale', completed: true }) : run;
  }

  return new Hono<Env>()
    .use('/check-runs/*', (c, next) =>
      c.var.login === APP_LOGIN ? next() : refuse(403, 'You must authenticate via a GitHub App.'),
    )
    .post('/check-runs', async (c) => {
      const body = await bodyOf(c, createBody);
      const commit = (await knownCommit(site, body.head_sha)).id;
      const identity = { id: checkRuns.length + 1, commit, name: body.name, externalId: body.external_id };
      const blank = { state: 'queued', completed: false, title: '', summary: '', buttons: [], annotations: [] };
      const run = apply({ ...identity, ...blank, createdAt: site.clock.now() }, body);
      checkRuns.push(run);
      return c.json(checkRunShape(run), 201);
    })
    .patch('/check-runs/:id', async (c) => {
      const run = aged(found(checkRuns[Number(c.req.param('id')) - 1]));
      return c.json(checkRunShape(apply(run, await bodyOf(c, updateBody))));
    })
    .get('/commits/:sha/check-runs', async (c) => {
      const { id } = await knownCommit(site, c.req.param('sha'));
      const { check_name: name, app_id: app = APP_ID, filter } = c.req.query();
      const all = checkRuns.filter(
        (run) => run.commit === id && run.name === (name ?? run.name) && Number(app) === APP_ID,
      );
      const runs = (filter === 'all' ? all : latestByName(all)).toReversed().map(aged);
      return c.json({ total_count: runs.length, check_runs: pageOf(c, runs).map(checkRunShape) });
    })
    .post('/statuses/:sha', async (c) => {
      const { target_url: targetUrl, ...status } = await bodyOf(c, statusBody);
      const commit = (await knownCommit(site, c.req.param('sha'))).id;
      const context = status.context.toLowerCase();
      const earlier = statuses.filter((other) => other.commit === commit && other.context.toLowerCase() === context);
      if (earlier.length >= STATUSES_PER_CONTEXT)
        refuse(422, 'This SHA and context has reached the maximum number of statuses.');
      statuses.push({ id: statuses.length + 1, commit, ...status, targetUrl });
      return c.json({ id: statuses.length, ...status }, 201);
    });
}

export function latestByName(runs: CheckRunRecord[]): CheckRunRecord[] {
  return [...new Map(runs.map((run) => [run.name, run])).values()];
}
