import { z } from 'zod';
import { decodeJson } from '../../core/base/json.ts';
import { MARK } from './marks.ts';
import type { WorkRecord } from './record.ts';

/*
 * Two marks tell from the hub alone whether the table has a mutation to look up, or ought to have one. They hold names
 * and hashes, and never a value that a plugin chose.
 */

/** `MARK.mutation` has this value where its absence would not show that a spec is unmutated. */
export const UNMUTATED = 'none';

const keys = z.array(z.string()).optional();
/** `labels` and `annotations` list the keys that the plugin set on the work itself, so that they can be taken off again. */
const mutationSchema = z.object({ plugin: z.string(), id: z.string(), labels: keys, annotations: keys });
export type MutationMark = z.infer<typeof mutationSchema>;

/** Without a `plugin`, the cluster had this revision unmutated. */
const stableSchema = z.object({ revision: z.string(), plugin: z.string().optional() });
export type StableMark = z.infer<typeof stableSchema>;

export const parseMutationMark = (text: string | undefined): MutationMark | undefined =>
  text && text !== UNMUTATED ? decodeJson(text, mutationSchema) : undefined;

export const stableMark = (mark: StableMark): Record<string, string> => ({
  [MARK.stableMutation]: JSON.stringify(mark),
});

/** Gives what a work says about the cluster's stable works, unless it was written while another revision was stable. */
export function stableMarkOf({ stableMutation }: WorkRecord, stable: string): StableMark | undefined {
  const mark = stableMutation ? decodeJson(stableMutation, stableSchema) : undefined;
  return mark?.revision === stable ? mark : undefined;
}

/** The first release did not mark the works that it mutated, so only the content of such a work can tell. */
export const isUnmarked = ({ mutation, shape, phase, release }: WorkRecord): boolean =>
  !mutation && !shape && !phase && !release;

/** Tells whether the work's spec is the finished one for `specHash`, with whatever mutation it has. */
export const isFinished = ({ specHash, edited, phase, release }: WorkRecord): boolean =>
  !!specHash && !edited && !phase && !release;
