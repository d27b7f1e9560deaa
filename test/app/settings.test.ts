import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { environmentProblems } from '../../infra/environment.ts';
import { fromSettings, readSettings, SETTINGS_MAX_AGE_MS } from '../../src/app/settings.ts';
import { FUNCTION_PARTS, VARIABLES } from '../../src/app/variables.ts';
import { VirtualClock } from '../support/virtual-clock.ts';

const PEM = '-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----';
const LAMBDA = {
  AWS_LAMBDA_FUNCTION_NAME: 'rollwave-prod-api',
  AWS_REGION: 'eu-west-1',
  ROLLWAVE_REPOSITORY: 'acme/fleet',
  ROLLWAVE_BRANCH: '',
  ROLLWAVE_TABLE: 'rollwave-prod',
  ROLLWAVE_SECRETS_PATH: '/rollwave/prod',
  ROLLWAVE_FUNCTION_PREFIX: 'rollwave-prod',
};

function source(env: Record<string, string>, parameters: Record<string, string> = {}) {
  const stored = Object.entries(parameters).map(([name, value]) => [`/rollwave/prod/${name}`, value] as const);
  return { env, getParameters: async (names: string[]) => new Map(stored.filter(([name]) => names.includes(name))) };
}

describe('readSettings', () => {
  it('joins the environment, SSM and the defaults', async () => {
    const env = {
      ...LAMBDA,
      ROLLWAVE_ROOT: './deploy/',
      ROLLWAVE_NAMESPACE: 'policies',
      ROLLWAVE_GRACE: '0',
      ROLLWAVE_PUBLIC_URL: 'https://rollwave.example.com/',
      ROLLWAVE_EKS_CLUSTER: 'hub',
      ROLLWAVE_EKS_ENDPOINT: 'https://hub.example.com',
    };
    const parameters = { 'github-token': 'token\n', 'eks-ca': btoa(PEM), 'slack-url': 'https://example.com/a/' };
    expect(await readSettings(source(env, parameters), FUNCTION_PARTS.advance)).toMatchObject({
      branch: 'main',
      tuning: {
        root: 'deploy',
        namespace: 'policies',
        graceMs: 0,
        publicUrl: 'https://rollwave.example.com',
        workManifestBytes: 512_000,
      },
      github: { auth: { token: 'token' } },
      hub: { eks: { cluster: 'hub', endpoint: 'https://hub.example.com', ca: PEM, region: 'eu-west-1' } },
      notifications: { slackUrl: 'https://example.com/a/' },
    });
  });

  it('names every problem at once, and shows no value', async () => {
    const env = { ...LAMBDA, ROLLWAVE_REPOSITORY: '', ROLLWAVE_GRACE: '30', ROLLWAVE_NOTIFY_SECRET: 'hunter2' };
    const parameters = { 'github-app-id': '7', 'github-private-key': 'hunter2', 'slack-url': 'hunter2' };
    const error = await readSettings(source(env, parameters), FUNCTION_PARTS.advance).catch((thrown) => thrown);
    expect(error.message).not.toContain('hunter2');
    expect(error.problems).toEqual([
      'ROLLWAVE_REPOSITORY is not set.',
      'ROLLWAVE_GRACE must be a duration such as 30s.',
      "ROLLWAVE_NOTIFY_SECRET must not be in a function's environment. Store it in SSM as /rollwave/prod/notify-secret.",
      "ROLLWAVE_GITHUB_PRIVATE_KEY (SSM parameter /rollwave/prod/github-private-key) must be the text of the App's .pem file.",
      'Set one of ROLLWAVE_EKS_CLUSTER, ROLLWAVE_KUBECONFIG (SSM parameter /rollwave/prod/kubeconfig), ROLLWAVE_KUBECONFIG_FILE.',
      expect.stringMatching(/^ROLLWAVE_SLACK_URL .* must be a URL/),
    ]);
  });

  it('takes secrets from the environment outside Lambda', async () => {
    const { ROLLWAVE_REPOSITORY, ROLLWAVE_TABLE } = LAMBDA;
    const secrets = { ROLLWAVE_WEBHOOK_SECRET: 'new', ROLLWAVE_PREVIOUS_WEBHOOK_SECRET: 'old' };
    const settings = await readSettings(source({ ROLLWAVE_REPOSITORY, ROLLWAVE_TABLE, ...secrets }), [
      'webhookSecrets',
    ]);
    expect(settings.webhookSecrets).toEqual(['new', 'old']);
  });

  it('scales the margin with the lease, and registers gates and extensions', async () => {
    const env = { ...LAMBDA, ROLLWAVE_LEASE: '6s', ROLLWAVE_FEATURE_GATES: 'ClusterUpgradeGroup=true' };
    const extensions = 'plugins: [{ name: smoke, endpoint: "plugin.example.com:443" }]';
    expect((await readSettings(source(env, { extensions }), ['extensions'])).tuning).toMatchObject({
      leaseMs: 6_000,
      leaseMarginMs: 2_000,
      featureGates: { ClusterUpgradeGroup: true },
      registered: { plugins: ['smoke'], prometheus: [] },
    });
    const wrong = source(
      { ...env, ROLLWAVE_LEASE: '1s', ROLLWAVE_FEATURE_GATES: 'ClusterUpgradeGrop=true' },
      { extensions: 'plugins: 1' },
    );
    await expect(readSettings(wrong, ['extensions'])).rejects.toThrow(
      /_LEASE must.*Did you mean "ClusterUpgradeGroup".*_EXTENSIONS/s,
    );
  });

  it('stops a deployment, but not a bare package, whose functions could not start', () => {
    expect(environmentProblems({}, { deploying: false })).toEqual([]);
    const env = { ROLLWAVE_GRACE: '30', ROLLWAVE_EKS_CLUSTER: 'hub', ROLLWAVE_SUBNET_IDS: 'subnet-1' };
    expect(environmentProblems(env, { deploying: true }).join()).toMatch(
      /_REPOSITORY.*_GRACE.*_EKS_ENDPOINT.*_SECURITY_GROUP_IDS/,
    );
  });

  it('has every variable in the manual', () => {
    const manual = readFileSync(new URL('../../docs/reference/settings.md', import.meta.url), 'utf8');
    expect(Object.keys(VARIABLES).filter((name) => !manual.includes(`\`ROLLWAVE_${name}\``))).toEqual([]);
  });
});

it('caches only valid settings, picks up a rotation, and outlasts an outage', async () => {
  const clock = new VirtualClock();
  const errors: string[] = [];
  const log = { info() {}, warn() {}, error: (message: string) => void errors.push(message) };
  let secret: string | undefined;
  const read = async () => secret ?? Promise.reject(new Error('unreadable'));
  const current = fromSettings({ clock, log }, read, (value) => ({ value }));
  const later = () => clock.advance(SETTINGS_MAX_AGE_MS).then(current);

  await expect(current()).rejects.toThrow('unreadable');
  secret = 'first';
  const first = await current();
  expect(await later()).toBe(first);
  secret = 'second';
  expect([await current(), await later()]).toEqual([{ value: 'first' }, { value: 'second' }]);
  secret = undefined;
  expect([await later(), errors.length]).toEqual([{ value: 'second' }, 1]);
});
