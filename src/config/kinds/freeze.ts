import { z } from 'zod';
import type { Located } from '../yaml/documents.ts';
import { check } from './check.ts';
import type { Declared } from './declaration.ts';
import { envelope, metadata } from './fields.ts';
import { placesOfList } from './places.ts';
import { denyWindowSchema, toWindow } from './window.ts';

export const freezeSchema = z.strictObject({
  ...envelope,
  metadata: metadata.partial().optional(),
  spec: z.strictObject({ windows: z.array(denyWindowSchema).default([]) }).prefault({}),
});

export function declareFreeze(document: Located): Declared {
  const { data, problems } = check(document, freezeSchema);
  const windows = data?.spec.windows.map(toWindow);
  return {
    type: 'freeze',
    problems,
    valid: windows && { windows, places: placesOfList(document, 'windows', windows) },
  };
}
