import { z } from 'zod';
import { KINDS } from './kinds/index.ts';

type Schema = z.core.JSONSchema.BaseSchema;

/** This is the newest draft that every common editor understands. */
const DRAFT = 'http://json-schema.org/draft-07/schema#';

export const KIND_NAMES = [...new Set(KINDS.map(({ kind }) => kind))];

export const schemaFile = (kind: string): string => `${kind.toLowerCase()}.json`;

/** Describes a kind's fields and types. Only `loadConfig` checks the rules that span fields or files. */
export function jsonSchema(kind: string): Schema {
  const versions = KINDS.filter((one) => one.kind === kind);
  if (!versions[0]) throw new RangeError(`There is no kind ${kind}.`);
  const schema = z.toJSONSchema(versions[0].schema, { io: 'input', target: 'draft-7' });
  const identity = { apiVersion: { enum: versions.map(({ apiVersion }) => apiVersion) }, kind: { const: kind } };
  return { title: kind, ...schema, properties: { ...schema.properties, ...identity } };
}

/** This schema suits a file that holds several kinds. It accepts the documents of other projects. */
export function anyKindSchema(schemaOf: (kind: string) => Schema = jsonSchema): Schema {
  const cases = KIND_NAMES.map((kind): Schema => {
    const { $schema: _, ...then } = schemaOf(kind);
    const { apiVersion = true } = jsonSchema(kind).properties ?? {};
    const properties = { apiVersion, kind: { const: kind } };
    return { if: { type: 'object', properties, required: ['apiVersion', 'kind'] }, then };
  });
  return { $schema: DRAFT, title: 'Rollwave config', allOf: cases };
}

export function schemaFiles(): Map<string, string> {
  const files = new Map(KIND_NAMES.map((kind) => [schemaFile(kind), jsonSchema(kind)]));
  files.set(
    'rollwave.json',
    anyKindSchema((kind) => ({ $ref: schemaFile(kind) })),
  );
  return new Map([...files].map(([name, schema]) => [name, `${JSON.stringify(schema, null, 2)}\n`]));
}
