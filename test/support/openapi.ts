import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Ajv, type ValidateFunction } from 'ajv';
import addFormats from 'ajv-formats';
import type { SeenRequest } from '../../src/sandbox/github/site.ts';

type Schema = Record<string, unknown>;

interface Parameter {
  name: string;
  in: string;
  required?: boolean;
  schema: Schema;
  'x-multi-segment'?: boolean;
}

interface Operation {
  parameters?: Parameter[];
  requestBody?: { required?: boolean; content: Record<string, { schema: Schema }> };
}

interface Spec {
  paths: Record<string, Record<string, Operation>>;
}

let spec: Spec | undefined;
const compiled = new Map<Operation, Record<'path' | 'query' | 'body', ValidateFunction>>();

/** The package's index would load every edition, some 400 MB. */
function loadSpec(): Spec {
  const file = createRequire(import.meta.url).resolve('@octokit/openapi/generated/api.github.com.json');
  spec ??= JSON.parse(readFileSync(file, 'utf8')) as Spec;
  return spec;
}

/** Inlines references, and closes objects: GitHub ignores a mistyped field, which is what makes one dangerous. */
function resolve<T>(node: T): T {
  if (Array.isArray(node)) return node.map(resolve) as T;
  if (typeof node !== 'object' || node === null) return node;
  const { $ref, ...fields } = node as Schema;
  if (typeof $ref === 'string') {
    const keys = $ref.split('/').slice(1);
    return resolve(keys.reduce<unknown>((at, key) => (at as Schema)[key], loadSpec()) as T);
  }
  const entries = Object.entries(fields).map(([key, value]) => [key, resolve(value)]);
  const closed = fields.type === 'object' && 'properties' in fields;
  return { ...(closed && { additionalProperties: false }), ...Object.fromEntries(entries) } as T;
}

function validatorsOf(operation: Operation) {
  const known = compiled.get(operation);
  if (known) return known;
  const compile = (schema: Schema, coerceTypes: boolean) =>
    addFormats
      .default(
        new Ajv({ strict: false, meta: false, validateSchema: false, coerceTypes, formats: { 'repo.nwo': true } }),
      )
      .compile(schema);
  const parametersIn = (place: string) => {
    const parameters = resolve(operation.parameters ?? []).filter((parameter) => parameter.in === place);
    const properties = Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]));
    const required = parameters.filter(({ required }) => required).map(({ name }) => name);
    return compile({ type: 'object', properties, required, additionalProperties: false }, true);
  };
  const body = resolve(operation.requestBody?.content['application/json']?.schema) ?? { not: {} };
  const validators = { path: parametersIn('path'), query: parametersIn('query'), body: compile(body, false) };
  compiled.set(operation, validators);
  return validators;
}

function matchPath(template: string, operation: Operation, path: string) {
  const [wanted, given] = [template.split('/'), path.split('/')];
  if (given.length < wanted.length || wanted.some((part, at) => !part.startsWith('{') && part !== given[at])) return;
  const last = wanted.at(-1);
  const takesRest = () => resolve(operation.parameters)?.some((p) => `{${p.name}}` === last && p['x-multi-segment']);
  if (given.length > wanted.length && !takesRest()) return;
  given.push(given.splice(wanted.length - 1).join('/'));
  const values = wanted.flatMap((part, at) =>
    part.startsWith('{') ? [[part.slice(1, -1), decodeURIComponent(given[at] ?? '')]] : [],
  );
  return { operation, values: Object.fromEntries(values), fixedParts: wanted.length - values.length };
}

/** What GitHub's published description finds wrong with a request. */
export function problemsWith({ method, url, body }: SeenRequest) {
  const { pathname, searchParams } = new URL(url, 'http://127.0.0.1');
  const [match] = Object.entries(loadSpec().paths)
    .flatMap(([template, methods]) => {
      const operation = methods[method.toLowerCase()];
      return (operation && matchPath(template, operation, pathname)) ?? [];
    })
    .sort((a, b) => b.fixedParts - a.fixedParts);
  if (!match) return [`${method} ${url}: no such operation`];
  const validators = validatorsOf(match.operation);
  const check = (part: keyof typeof validators, value: unknown) =>
    (validators[part](value) ? [] : (validators[part].errors ?? [])).map(
      ({ instancePath, message, params }) =>
        `${method} ${url}: ${part}${instancePath} ${message} ${JSON.stringify(params)}`,
    );
  const hasBody = body !== '' || match.operation.requestBody?.required;
  return [
    ...check('path', match.values),
    ...check('query', Object.fromEntries(searchParams)),
    ...(hasBody ? check('body', body === '' ? undefined : JSON.parse(body)) : []),
  ];
}

/**
 * Give `onRequest` to `startSandboxGitHub`, and expect `problems()` to be empty afterwards. Nothing is loaded or checked
 * before that call, so the requests under test are not slowed.
 */
export function createOpenApiChecker() {
  const unchecked: SeenRequest[] = [];
  return {
    onRequest: (request: SeenRequest) => void unchecked.push(request),
    /** Those of the requests since the last call. */
    problems: () => unchecked.splice(0).flatMap(problemsWith),
  };
}
