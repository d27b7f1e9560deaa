import { randomBytes } from 'node:crypto';
import { Hono } from 'hono';
import { html } from 'hono/html';
import { messageOf } from '../ports/system.ts';
import { listen } from '../web/listen.ts';
import { APP_PERMISSIONS, appManifest, registrationUrl } from './app-manifest.ts';
import { type CreatedApp, prepareStore, redeemCode, storeApp } from './registration.ts';
import type { SecretStore } from './secret-store.ts';

interface PageOptions {
  name: string;
  /** This is left out for an App that belongs to a person. */
  organisation?: string;
  publicUrl: string;
  githubUrl?: string;
  secrets: SecretStore;
  replace: boolean;
  port: number;
  onProblem(message: string): void;
}

interface SetupResult {
  appId: number;
  installUrl: string;
  hasWebhookSecret: boolean;
}

interface SetupPage {
  url: string;
  /** Resolves once the App's secrets are stored. */
  done: Promise<SetupResult>;
  close(): Promise<void>;
}

function formPage(action: string, manifest: string): ReturnType<typeof html> {
  const grants = Object.entries(APP_PERMISSIONS).map(
    ([key, { level, purpose }]) => html`<li>${key}: ${level}, to ${purpose}</li>`,
  );
  return html`<!doctype html><html lang="en"><title>Set up Rollwave</title>
    <h1>Create Rollwave's GitHub App</h1><p>It asks for these permissions:</p><ul>${grants}</ul>
    <form method="post" action="${action}">
      <input type="hidden" name="manifest" value="${manifest}"><button>Continue on GitHub</button>
    </form></html>`;
}

/** Runs GitHub's manifest flow. Every request needs `state`, so no other page or user can slip in their own App. */
export async function startSetup(options: PageOptions): Promise<SetupPage> {
  const { secrets, githubUrl } = options;
  await prepareStore(secrets, options.replace);
  const state = randomBytes(24).toString('hex');
  let created: Promise<CreatedApp> | undefined;
  let finish: (result: SetupResult) => void;
  const done = new Promise<SetupResult>((resolve) => {
    finish = resolve;
  });

  const app = new Hono()
    .use(async (c, next) => {
      c.header('cache-control', 'no-store');
      if (c.req.query('state') === state) return next();
      return c.text('Open the whole address that "rollwave setup" printed.', 403);
    })
    .get('/', (c) => {
      const manifest = JSON.stringify(appManifest(options.name, options.publicUrl, `${server.url}/created`));
      return c.html(formPage(`${registrationUrl(githubUrl, options.organisation)}?state=${state}`, manifest));
    })
    .get('/created', async (c) => {
      const code = c.req.query('code');
      if (!code) return c.text('GitHub sent no code. Start again from the address that was printed.', 400);
      // A code works once, so a reload after a failure to store must use what it gave.
      created ??= redeemCode(code, githubUrl).catch((error: unknown) => {
        created = undefined;
        throw error;
      });
      const made = await created;
      await storeApp(secrets, made);
      const installUrl = `${made.html_url}/installations/new`;
      // This waits until the answer has been sent, because the caller closes the server.
      setImmediate(() => finish({ appId: made.id, installUrl, hasWebhookSecret: !!made.webhook_secret }));
      return c.redirect(installUrl, 303);
    })
    .onError((error, c) => {
      options.onProblem(messageOf(error));
      return c.text(messageOf(error), 502);
    });
  const server = await listen(app, { host: '127.0.0.1', port: options.port });
  return { url: `${server.url}/?state=${state}`, done, close: server.close };
}
