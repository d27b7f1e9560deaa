import { z } from 'zod';
import { decodeJson, type JsonObject } from '../../base/json.ts';
import { ANNOTATION } from '../spec.ts';
import { type Answer, type Answers, conditionOf, isMissing, isUnknownKind } from './answers.ts';
import type { Leaving } from './memory.ts';

/** A condition rule is the only way to read an object on a cluster. This rule's message is a small JSON document. */
export const INSPECTED = 'Inspected';

/** An AppliedManifestWork is named after a hash of the hub's address and the work. */
const HUB_HASH_CHARS = 64;
const OWNERS =
  "(has(object.metadata.ownerReferences) ? object.metadata.ownerReferences.filter(o, o.kind == 'AppliedManifestWork') : [])";

function isPresent(path: readonly string[], value?: string): string {
  const at = (depth: number): string => ['object', ...path.slice(0, depth).map((key) => `['${key}']`)].join('');
  const equal = value === undefined ? [] : [`string(${at(path.length)}) == '${value}'`];
  return [...path.map((key, depth) => `'${key}' in ${at(depth)}`), ...equal].join(' && ');
}

/** The rule looks for the `sought` fields, whose keys and values hold nothing that needs escaping. */
export function probeRule(workName: string, sought: readonly { path: string[]; value?: string }[] = []): JsonObject {
  const isOurs = `size(o.name) == ${HUB_HASH_CHARS + 1 + workName.length} && o.name.endsWith('-${workName}')`;
  const fields = {
    replicas: `(${isPresent(['spec', 'replicas'])} && type(object.spec.replicas) == int ? string(object.spec.replicas) : 'null')`,
    owners: `string(size(${OWNERS}))`,
    ours: `string(${OWNERS}.exists(o, ${isOurs}))`,
    terminating: 'string(has(object.metadata.deletionTimestamp))',
    hash: `'"' + (${isPresent(['metadata', 'annotations', ANNOTATION.hash])} ? object.metadata.annotations['${ANNOTATION.hash}'] : '') + '"'`,
    present: ["'\"'", ...sought.map(({ path, value }) => `(${isPresent(path, value)} ? 'y' : 'n')`), "'\"'"].join(
      ' + ',
    ),
  };
  const members = Object.entries(fields).map(([name, value], index) => `'${index ? ',' : '{'}"${name}":' + ${value}`);
  return {
    condition: INSPECTED,
    type: 'CEL',
    celExpressions: ['true'],
    messageExpression: `${members.join(' + ')} + '}'`,
  };
}

const readingSchema = z.object({
  replicas: z.number().nullable(),
  owners: z.number(),
  ours: z.boolean(),
  terminating: z.boolean(),
  hash: z.string(),
  present: z.string(),
});

export interface Reading {
  /** This is undefined if the object exists but the rule's message cannot be read. */
  seen: Leaving['seen'];
  replicas?: number;
  hash?: string;
  /** This has one entry for each field that the rule looks for. */
  present?: boolean[];
}

/** The reading is undefined until the agent has run the probe. */
export function readingOf({ work }: Answers, answer: Answer): Reading | undefined {
  if (isUnknownKind(answer) || isMissing(answer)) return { seen: 'gone' };
  const available = conditionOf(answer, 'Available');
  if (available?.status === 'Unknown') return /forbidden/.test(available.message) ? { seen: 'unreadable' } : undefined;
  const inspected = conditionOf(answer, INSPECTED);
  if (!inspected || inspected.observedGeneration !== work?.metadata.generation) return undefined;
  const reading = decodeJson(inspected.message, readingSchema);
  if (!reading) return { seen: undefined };
  const ours = reading.ours && reading.owners === 1;
  return {
    seen: ours ? (reading.terminating ? 'terminating' : 'ours') : reading.owners > 0 ? 'others' : 'free',
    replicas: reading.replicas ?? undefined,
    hash: reading.hash,
    present: [...reading.present].map((mark) => mark === 'y'),
  };
}
