import { X509Certificate } from 'node:crypto';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { isLoopback } from '../core/base/loopback.ts';
import type { Tuning } from '../ports/tuning.ts';

const HOST_AND_PORT = /^([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\]):[1-9]\d{0,4}$/i;

function isLocal(url: string): boolean {
  const parsed = URL.parse(url);
  return parsed !== null && isLoopback(parsed);
}

function pemOf(text: string): string {
  return text.includes('-----BEGIN') ? text : Buffer.from(text, 'base64').toString();
}

function holdsCertificate(pem: string): boolean {
  try {
    return new X509Certificate(pem).raw.length > 0;
  } catch {
    return false;
  }
}

function isServerUrl(text: string): boolean {
  const url = URL.parse(text);
  return !!url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search || url.hash);
}

const name = z.string().regex(/^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/, 'Use up to 63 of a-z, 0-9, "-" and ".".');
const caBundle = z.string().transform(pemOf).refine(holdsCertificate, 'Give PEM certificates, as text or in base64.');

const plugin = z
  .strictObject({
    name,
    endpoint: z
      .string()
      .refine(
        (text) => HOST_AND_PORT.test(text) && URL.canParse(`https://${text}`),
        'Give host:port, such as plugin.example.com:8443.',
      ),
    caBundle: caBundle.optional(),
    serverName: z.hostname('Give the host name that is in the certificate.').optional(),
    insecure: z.boolean().optional(),
  })
  .refine(({ insecure, endpoint }) => !insecure || isLocal(`https://${endpoint}`), {
    path: ['insecure'],
    error: 'Only a plugin on loopback may go without TLS. Remove this, and give a caBundle.',
  })
  .refine(({ insecure, caBundle, serverName }) => !insecure || !(caBundle || serverName), {
    path: ['insecure'],
    error: 'This turns TLS off, so caBundle and serverName would be ignored. Remove it, or them.',
  });

const prometheus = z
  .strictObject({
    name,
    url: z.string().refine(isServerUrl, 'Give an http or https URL without a user name, password or query.'),
    caBundle: caBundle.optional(),
    bearerToken: z
      .string()
      .trim()
      .regex(/^[!-~]+$/, 'Give the token alone: printable ASCII without spaces.')
      .optional(),
  })
  .refine(
    ({ url, caBundle, bearerToken }) =>
      URL.parse(url)?.protocol !== 'http:' || !(caBundle || (bearerToken && !isLocal(url))),
    {
      path: ['url'],
      error: 'Use https with a caBundle or a bearerToken.',
    },
  );

function named<Entry extends { name: string }>(entry: z.ZodType<Entry>): z.ZodType<Entry[]> {
  const uniqueNames = (entries: Entry[], context: z.RefinementCtx): void => {
    for (const [at, { name }] of entries.entries()) {
      if (entries.findIndex((other) => other.name === name) === at) continue;
      context.addIssue({ code: 'custom', path: [at, 'name'], message: 'An earlier entry has this name. Rename one.' });
    }
  };
  return z.array(entry).superRefine(uniqueNames).default([]);
}

const registry = z.strictObject({ plugins: named(plugin), prometheus: named(prometheus) });

export type PluginEntry = z.infer<typeof plugin>;
export type PrometheusEntry = z.infer<typeof prometheus>;
/** The operator lists here what rollouts may call. A config repo can only name an entry. */
export type Registry = z.infer<typeof registry>;

/** A missing space after a colon makes a token part of a key, so only keys that look like words are repeated. */
function unknownFields(keys: string[]): string {
  const shown = keys.map((key) => (/^[a-z_]{1,16}$/i.test(key) ? `"${key}"` : '(not shown)'));
  return `Unknown field ${shown.join(', ')}. Check the spelling, and that a space follows each colon.`;
}

/** The parser's own messages quote the text, which holds tokens. */
function readYaml(text: string): unknown {
  const document = parseDocument(text, { logLevel: 'silent' });
  const [error] = document.errors;
  if (error) throw new Error(`The extensions are not valid YAML or JSON: see line ${error.linePos?.[0].line ?? 1}.`);
  try {
    return document.toJS() ?? {};
  } catch {
    throw new Error('The extensions have an unusable YAML alias. Quote any value that starts with "*".');
  }
}

/** Reads YAML or JSON. No error repeats a value. */
export function parseExtensions(text: string): Registry {
  const parsed = registry.safeParse(readYaml(text));
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => {
    const problem = issue.code === 'unrecognized_keys' ? unknownFields(issue.keys) : issue.message;
    return `  ${z.core.toDotPath(issue.path) || 'top level'}: ${problem}`;
  });
  throw new Error(`The extensions are not usable:\n${problems.join('\n')}`);
}

export function registeredNames({ plugins, prometheus }: Registry): Tuning['registered'] {
  return { plugins: plugins.map(({ name }) => name), prometheus: prometheus.map(({ name }) => name) };
}
