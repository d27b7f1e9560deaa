import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { isJsonObject } from '../../core/base/json.ts';
import { ApiFault } from './objects.ts';

const patchSchema = z.array(
  z.object({
    op: z.enum(['test', 'add', 'replace', 'remove']),
    path: z.string().startsWith('/'),
    value: z.unknown().optional(),
  }),
);

type Operation = z.infer<typeof patchSchema>[number];

/** As on the real server, it does not say which operation failed. */
const rejected = (): ApiFault =>
  new ApiFault(422, 'Invalid', 'the server rejected our request due to an error in our request');

function apply(node: unknown, [key = '', ...deeper]: string[], operation: Operation): unknown {
  if (!isJsonObject(node)) throw rejected();
  const { op, value } = operation;
  if (!Object.hasOwn(node, key) && (op !== 'add' || deeper.length > 0)) throw rejected();
  if (deeper.length > 0) return { ...node, [key]: apply(node[key], deeper, operation) };
  if (op === 'remove') return Object.fromEntries(Object.entries(node).filter(([name]) => name !== key));
  if (op !== 'test') return { ...node, [key]: value };
  if (isDeepStrictEqual(node[key], value)) return node;
  throw rejected();
}

/** JSON Patch on the members of objects. It copies only along the path, so that stored specs stay shared. */
export function applyJsonPatch(document: unknown, patch: unknown): unknown {
  const operations = patchSchema.safeParse(patch).data;
  if (!operations) throw new ApiFault(400, 'BadRequest', 'the body is not a JSON Patch');
  return operations.reduce((node, operation) => {
    const path = operation.path.split('/').slice(1);
    return apply(
      node,
      path.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~')),
      operation,
    );
  }, document);
}
