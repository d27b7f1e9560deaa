import { SettingsReader } from '../app/settings-reader.ts';
import { stageEnvironment } from '../app/stage.ts';
import { plainText } from '../report/text.ts';
import { secretsInFolder, secretsInSsm } from '../setup/secret-store.ts';
import { startSetup } from '../setup/setup-page.ts';
import { CliFailure } from './failure.ts';

/** GitHub allows no longer name for an App. */
const NAME_LENGTH = 34;

export interface SetupOptions {
  repository: string;
  url: string;
  githubUrl?: string;
  stage: string;
  secretsDir?: string;
  personal?: boolean;
  replace?: boolean;
  port: number;
}

export async function setup(options: SetupOptions): Promise<void> {
  const { stage, secretsDir, port, replace = false } = options;
  const read = new SettingsReader({
    ...stageEnvironment({ ROLLWAVE_SECRETS_PATH: process.env.ROLLWAVE_SECRETS_PATH }, stage),
    ROLLWAVE_REPOSITORY: options.repository,
    ROLLWAVE_PUBLIC_URL: options.url,
    ROLLWAVE_GITHUB_URL: options.githubUrl,
  });
  const [repository, publicUrl] = [read.required('REPOSITORY'), read.required('PUBLIC_URL')];
  const [githubUrl, path] = [read.optional('GITHUB_URL'), read.required('SECRETS_PATH')];
  if (read.problems.length > 0) throw new CliFailure(read.problems.join('\n'), 2);

  const [owner] = repository.split('/');
  const secrets = secretsDir ? await secretsInFolder(secretsDir) : secretsInSsm(path);
  const page = await startSetup({
    name: `rollwave-${stage}-${owner}`.slice(0, NAME_LENGTH),
    organisation: options.personal ? undefined : owner,
    publicUrl,
    githubUrl,
    secrets,
    replace,
    port,
    onProblem: (message) => console.error(`rollwave: ${plainText(message)}`),
  });
  console.log(`Open this in a browser, as someone who may create Apps for ${owner}:\n  ${page.url}`);
  const { appId, installUrl, hasWebhookSecret } = await page.done;
  await page.close();
  console.log(`Created App ${appId}. Its secrets are in ${secrets.place}.`);
  if (!hasWebhookSecret)
    console.log("GitHub gave it no webhook secret. Set one in the App's settings, and store it as webhook-secret.");
  console.log(`Install it on ${repository}, then run "rollwave doctor":\n  ${plainText(installUrl)}`);
}
