import * as z from 'zod/mini';
import { parseFeatureGates } from '../config/feature-gates.ts';
import { NAMESPACE_NAME } from '../config/namespace-name.ts';
import { parseDuration } from '../core/base/duration.ts';
import { messageOf } from '../ports/system.ts';

function text(pattern: RegExp, expected: string): z.ZodMiniString<string> {
  return z.string().check(z.regex(pattern, expected));
}

function url(example: string, protocol = /^https?$/): z.ZodMiniType<string, string> {
  return z.url({ protocol, error: `a URL such as ${example}` });
}

function base(example: string, protocol?: RegExp): z.ZodMiniType<string, string> {
  const trimmed = z.transform((address: string) => address.replace(/\/+$/, ''));
  return z.pipe(url(example, protocol), trimmed);
}

/** `convert` refuses a value by returning undefined, or by throwing an error that names the fault and no secret. */
function converted<T>(convert: (value: string) => T | undefined, expected: string): z.ZodMiniType<T> {
  const transform = z.transform((value: string, { issues }): T | undefined => {
    let message = expected;
    try {
      const result = convert(value);
      if (result !== undefined) return result;
    } catch (error) {
      message += `. ${messageOf(error).replace(/\.$/, '')}`;
    }
    issues.push({ code: 'custom', message, input: undefined });
    return undefined;
  });
  return z.pipe(z.string(), transform) as z.ZodMiniType<T>;
}

function positive(expected: string): z.ZodMiniType<number> {
  return converted((value) => (/^[1-9]\d{0,14}$/.test(value) ? Number(value) : undefined), expected);
}

function lease(value: string): number | undefined {
  const ms = parseDuration(value) ?? 0;
  return ms >= 3_000 && ms <= 300_000 ? ms : undefined;
}

function folder(value: string): string | undefined {
  const parts = value.split('/').filter((part) => part !== '' && part !== '.');
  return parts.length === 0 || parts.includes('..') ? undefined : parts.join('/');
}

function certificates(value: string): string | undefined {
  const decoded = Buffer.from(value, 'base64').toString();
  return [value, decoded].find((pem) => pem.includes('-----BEGIN CERTIFICATE-----'));
}

/** The keys follow `ROLLWAVE_`. A schema's message completes "It must be", and never shows the value. */
export const VARIABLES = {
  REPOSITORY: text(/^[\w.-]+\/[\w.-]+$/, 'the config repo as owner/name'),
  BRANCH: text(/^(?!refs\/)[^\s~^:?*[\\]+$/, 'a branch name such as main, without refs/heads/'),
  ROOT: converted(folder, 'a folder inside the repo, such as rollouts'),
  NAMESPACE: text(NAMESPACE_NAME, 'the name of a namespace on the hub, such as policies'),
  TABLE: text(/^[\w.-]{3,255}$/, 'the name of a DynamoDB table'),
  SECRETS_PATH: text(/^(\/[\w.-]+)+$/, 'an SSM path such as /rollwave/prod, with no slash at the end'),
  SECRETS_DIR: z.string(),
  PUBLIC_URL: base('https://rollwave.example.com'),
  GRACE: converted(parseDuration, 'a duration such as 30s'),
  LEASE: converted(lease, 'a duration from 3s to 5m'),
  FEATURE_GATES: converted(parseFeatureGates, 'a list such as ClusterUpgradeGroup=true'),
  WORK_MANIFEST_BYTES: positive('a number of bytes, such as 512000'),
  FUNCTION_PREFIX: text(/^[\w-]{1,56}$/, "what the functions' names begin with, such as rollwave-prod"),

  GITHUB_URL: base('https://github.example.com/api/v3'),
  GITHUB_APP_ID: positive("the App's numeric id"),
  GITHUB_PRIVATE_KEY: text(/-----BEGIN (RSA )?PRIVATE KEY-----/, "the text of the App's .pem file"),
  GITHUB_TOKEN: text(/^\S+$/, 'a token, with no spaces'),
  WEBHOOK_SECRET: z.string(),
  PREVIOUS_WEBHOOK_SECRET: z.string(),
  GITHUB_CLIENT_ID: text(/^[\w.]+$/, "the App's client id"),
  GITHUB_CLIENT_SECRET: text(/^\S+$/, 'a client secret, with no spaces'),
  SESSION_SECRET: text(/^.{32,}$/, 'at least 32 random characters'),

  KUBECONFIG: text(/clusters"?\s*:/, 'the text of a kubeconfig; a path goes in ROLLWAVE_KUBECONFIG_FILE'),
  KUBECONFIG_FILE: z.string(),
  EKS_CLUSTER: text(/^[0-9A-Za-z][\w-]{0,99}$/, "the cluster's name, not its ARN"),
  EKS_ENDPOINT: base('https://ABC123.gr7.us-east-1.eks.amazonaws.com', /^https$/),
  EKS_CA: converted(certificates, "the cluster's certificate authority, as PEM or base64"),
  EKS_REGION: text(/^[a-z]+(-[a-z]+)+-\d+$/, 'an AWS region such as us-east-1'),

  EXTENSIONS: z.string(),
  SLACK_URL: url('https://hooks.slack.com/services/T0/B0/key'),
  NOTIFY_URL: url('https://example.com/rollwave'),
  NOTIFY_SECRET: z.string(),
};

export type Variable = keyof typeof VARIABLES;

/** SSM holds the secrets, and the settings that belong with them or are too large for Lambda. */
const STORED = {
  github: ['GITHUB_APP_ID', 'GITHUB_PRIVATE_KEY', 'GITHUB_TOKEN'],
  webhookSecrets: ['WEBHOOK_SECRET', 'PREVIOUS_WEBHOOK_SECRET'],
  signIn: ['GITHUB_CLIENT_ID', 'GITHUB_CLIENT_SECRET', 'SESSION_SECRET'],
  hub: ['KUBECONFIG', 'EKS_CA'],
  notifications: ['SLACK_URL', 'NOTIFY_URL', 'NOTIFY_SECRET'],
  extensions: ['EXTENSIONS'],
  functionPrefix: [],
} as const satisfies Record<string, readonly Variable[]>;

export type Part = keyof typeof STORED;

/** A function's role can read the parameters of only these parts of the settings. */
export const FUNCTION_PARTS = {
  api: ['github', 'webhookSecrets', 'signIn', 'functionPrefix'],
  revise: ['github', 'hub', 'extensions', 'functionPrefix'],
  advance: ['github', 'hub', 'notifications', 'extensions', 'functionPrefix'],
  tick: ['github', 'hub', 'functionPrefix'],
} as const satisfies Record<string, readonly Part[]>;

export const SERVER_PARTS = ['github', 'webhookSecrets', 'signIn', 'hub', 'notifications', 'extensions'] as const;

export function storedVariables(parts: readonly Part[]): Variable[] {
  return parts.flatMap((part) => STORED[part]);
}

export function parameterName(path: string, variable: Variable): string {
  return `${path}/${variable.toLowerCase().replaceAll('_', '-')}`;
}
