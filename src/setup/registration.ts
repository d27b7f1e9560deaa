import { randomBytes } from 'node:crypto';
import { Octokit } from '@octokit/rest';
import { z } from 'zod';
import { statusOf } from '../github/errors.ts';
import { messageOf } from '../ports/system.ts';
import type { SecretStore } from './secret-store.ts';

const TIMEOUT_MS = 15_000;

const createdApp = z.object({
  id: z.int().positive(),
  html_url: z.url({ protocol: /^https?$/ }),
  pem: z.string().min(1),
  client_id: z.string().min(1),
  client_secret: z.string().min(1),
  webhook_secret: z.string().nullable(),
});
export type CreatedApp = z.infer<typeof createdApp>;

/** GitHub shows an App's secrets once, so this proves that they can be stored before any App is made. */
export async function prepareStore(secrets: SecretStore, replace: boolean): Promise<void> {
  const unusable = (error: unknown): never => {
    throw new Error(`Cannot keep secrets in ${secrets.place}: ${messageOf(error)}. No App was created.`);
  };
  if (await secrets.has('GITHUB_TOKEN').catch(unusable)) {
    throw new Error(`There is a github-token in ${secrets.place}. Delete it first: Rollwave uses a token or an App.`);
  }
  if (!replace && (await secrets.has('GITHUB_APP_ID').catch(unusable))) {
    throw new Error(`An App is already stored in ${secrets.place}. Add --replace to create another in its place.`);
  }
  await secrets.put('SESSION_SECRET', randomBytes(32).toString('hex')).catch(unusable);
}

/** Octokit's errors quote the address, which holds the code, and the code is as good as the secrets. */
export async function redeemCode(code: string, baseUrl: string | undefined): Promise<CreatedApp> {
  const request = { signal: AbortSignal.timeout(TIMEOUT_MS) };
  const silent = (): void => {};
  const log = { debug: silent, info: silent, warn: silent, error: silent };
  const octokit = new Octokit({ baseUrl, userAgent: 'rollwave', log });
  const reply = await octokit
    .request('POST /app-manifests/{code}/conversions', { code, request })
    .catch((error: unknown) => {
      throw new Error(
        statusOf(error) === 404
          ? 'GitHub does not know this code: it is used, or over an hour old. Delete the App there, and start again.'
          : "GitHub did not hand over the App's secrets. Check the network and --github-url, then reload the page.",
      );
    });
  const { data } = createdApp.safeParse(reply.data);
  if (!data) throw new Error("GitHub's answer does not describe an App. Check --github-url.");
  return data;
}

/** The id goes last, because it is what marks the set as complete. */
export async function storeApp(secrets: SecretStore, app: CreatedApp): Promise<void> {
  try {
    await secrets.put('GITHUB_PRIVATE_KEY', app.pem);
    if (app.webhook_secret) await secrets.put('WEBHOOK_SECRET', app.webhook_secret);
    await secrets.put('GITHUB_CLIENT_SECRET', app.client_secret);
    await secrets.put('GITHUB_CLIENT_ID', app.client_id);
    await secrets.put('GITHUB_APP_ID', String(app.id));
  } catch (error) {
    throw new Error(
      `The App exists, but its secrets cannot be kept in ${secrets.place}: ${messageOf(error)}. ` +
        'They are still in memory: mend that, then reload the page.',
    );
  }
}
