import { createAppAuth } from '@octokit/auth-app';
import { z } from 'zod';
import { openGitHub } from '../app/open-github.ts';
import type { Settings } from '../app/settings.ts';
import { statusOf } from '../github/errors.ts';
import { createOctokit } from '../github/octokit.ts';
import type { AppCredentials } from '../github/options.ts';
import type { Ports } from '../ports/index.ts';
import { APP_EVENTS, APP_PERMISSIONS, IMPLIED_EVENTS } from '../setup/app-manifest.ts';
import { type Finding, failed, type Get, type Outcome, ok, runCheck, skipped } from './finding.ts';

type System = Pick<Ports, 'clock' | 'log'>;

const grants = z.object({ permissions: z.record(z.string(), z.string()), events: z.array(z.string()) });
const installation = grants.extend({
  suspended_at: z.string().nullish(),
  account: z.object({ type: z.string().optional() }).nullish(),
});
const hook = z.object({ url: z.string().optional(), secret: z.string().optional() });
const LEVELS = ['read', 'write', 'admin'];

function lacking({ permissions, events }: z.infer<typeof grants>, inapplicable?: string): string[] {
  const weak = Object.entries(APP_PERMISSIONS).filter(
    ([name, { level }]) => name !== inapplicable && LEVELS.indexOf(permissions[name] ?? '') < LEVELS.indexOf(level),
  );
  const missingEvents = APP_EVENTS.filter((event) => !events.includes(event) && !IMPLIED_EVENTS.includes(event));
  return [
    ...weak.map(([name, { level, purpose }]) => `${name}: ${level} (to ${purpose})`),
    ...missingEvents.map((event) => `the ${event} event`),
  ];
}

/** Reads as the App itself, not as an installation. */
function asApp(settings: Settings<'github'>, app: AppCredentials, system: System): Get {
  const octokit = createOctokit({ ...settings, ...settings.github, ...system });
  return async (path, schema) => {
    const { token } = await createAppAuth({ ...app })({ type: 'app' }).catch(() => {
      throw new Error("The App's private key cannot be read. It must be the whole .pem file.");
    });
    try {
      return schema.parse(
        (await octokit.request(`GET ${path}`, { headers: { authorization: `bearer ${token}` } })).data,
      );
    } catch (error) {
      if (statusOf(error) === 404) return undefined;
      throw error instanceof z.ZodError ? new Error(`The answer to GET ${path} is not GitHub's.`) : error;
    }
  };
}

async function checkApp(get: Get): Promise<Outcome> {
  const app = await get('/app', grants);
  if (!app) throw new Error('GitHub knows no App with this id.');
  const missing = lacking(app);
  if (missing.length === 0) return ok('It has every permission and event.');
  return failed(`It lacks ${missing.join(', ')}.`, 'Add them under "Permissions & events" in the App\'s settings.');
}

async function checkInstallation(get: Get, repository: string): Promise<Outcome> {
  const found = await get(`/repos/${repository}/installation`, installation);
  if (!found) return failed(`The App is not installed on ${repository}.`, 'Use "Install App" in its settings.');
  if (found.suspended_at) return failed('It is suspended.', "Unsuspend it in the owner's settings, under GitHub Apps.");
  // A person has no teams, and so cannot grant the reading of them.
  const missing = lacking(found, found.account?.type === 'User' ? 'members' : undefined);
  if (missing.length === 0) return ok(`The App is installed on ${repository}.`);
  return failed(
    `It lacks ${missing.join(', ')}.`,
    "Once the App asks for them, accept its request in the owner's settings, under GitHub Apps.",
  );
}

async function checkWebhook(get: Get, publicUrl: string | undefined): Promise<Outcome> {
  const { url, secret } = (await get('/app/hook/config', hook)) ?? {};
  const wanted = `${publicUrl ?? "Rollwave's address"}/webhook`;
  const fix = `In the App's settings, make the webhook active, with the URL ${wanted} and the stored secret.`;
  if (!url) return failed('The App has no webhook.', fix);
  if (publicUrl ? url !== wanted : !url.endsWith('/webhook')) return failed(`GitHub delivers to ${url}.`, fix);
  if (!secret) return failed('GitHub signs no delivery, because it has no secret.', fix);
  const [last] = (await get('/app/hook/deliveries?per_page=1', z.array(z.object({ status_code: z.number() })))) ?? [];
  if (!last || (last.status_code >= 200 && last.status_code < 300)) return ok(`GitHub delivers to ${url}.`);
  const remedy = last.status_code === 401 ? fix : "Check that GitHub can reach it, and read the api's log.";
  return failed(
    `The last delivery to ${url} got ${last.status_code || 'no answer'}.`,
    `${remedy} Then redeliver it, under "Advanced" in the App's settings.`,
  );
}

export function checkGitHub(settings: Settings<'github'>, system: System): Promise<Finding[]> {
  const { repository, branch, github, tuning } = settings;
  const fix = 'Check github-app-id, github-private-key and ROLLWAVE_GITHUB_URL.';
  const get = 'appId' in github.auth ? asApp(settings, github.auth, system) : undefined;
  const ofApp = (check: string, run: (get: Get) => Promise<Outcome>): Promise<Finding> =>
    runCheck(check, fix, async () => (get ? run(get) : skipped('A token is in use, so there is no App.')));
  return Promise.all([
    ofApp('app', checkApp),
    ofApp('installation', (read) => checkInstallation(read, repository)),
    ofApp('webhook', (read) => checkWebhook(read, tuning.publicUrl)),
    runCheck('branch', 'Check ROLLWAVE_REPOSITORY, and that the App or token may read it.', async () => {
      const head = await openGitHub(settings, system).repo.head();
      if (head) return ok(`${branch} is at ${head.slice(0, 7)}.`);
      return failed(`${repository} has no branch ${branch}.`, 'Push it, or set ROLLWAVE_BRANCH.');
    }),
  ]);
}
