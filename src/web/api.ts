import { Hono } from 'hono';
import { compress } from 'hono/compress';
import { LIMITS } from '../core/base/limits.ts';
import { authenticate } from './authenticate.ts';
import { commandRoutes } from './command-routes.ts';
import { explainFailure } from './failure.ts';
import { fleetRoutes } from './fleet-routes.ts';
import { limitBody } from './input.ts';
import { type ApiOptions, readerOf } from './options.ts';
import { readRoutes } from './read-routes.ts';
import { receiveWebhook, WEBHOOK_PATH } from './webhook.ts';

const NOT_PAGES = /^\/(api|webhook|healthz|readyz)(\/|$)/;

/** Outside the status page, every error is `{ "error": "<a sentence>" }`. */
export function createApi(options: ApiOptions): Hono {
  const app = new Hono();
  app.get('/healthz', (c) => c.json({ ok: true }));
  app.get('/readyz', (c) => (options.ready?.() === false ? c.json({ ok: false }, 503) : c.json({ ok: true })));
  app.post(WEBHOOK_PATH, limitBody(LIMITS.webhookBytes), async (c) => {
    const bytes = Buffer.from(await c.req.arrayBuffer());
    const { status, body } = await receiveWebhook(options, bytes, (name) => c.req.header(name));
    return c.json(body, status);
  });
  const signedIn = authenticate(options);
  app.use('/api/*', compress(), signedIn);
  app.route('/api/rollouts', readRoutes(readerOf(options)));
  app.route('/api', fleetRoutes(readerOf(options)));
  app.route('/api/rollouts', commandRoutes(options));

  // A command or a JSON read should not wait for the page to load.
  let page: Pick<Hono, 'fetch'> | undefined;
  app.notFound(async (c) => {
    if (NOT_PAGES.test(c.req.path))
      return c.json(
        { error: 'There is nothing at this address. See /api/rollouts, /api/clusters and /api/audit.' },
        404,
      );
    page ??= (await import('./page/routes.ts')).pageRoutes(options, signedIn);
    return page.fetch(c.req.raw);
  });
  app.onError((error, c) => {
    const { status, message } = explainFailure(error, c.req, options.log);
    if (status === 401 && c.req.path.startsWith('/api/')) c.header('WWW-Authenticate', 'Bearer');
    return c.json({ error: message }, status);
  });
  return app;
}
