import { z } from 'zod';
import { parseDuration } from '../../core/base/duration.ts';
import type { Analysis } from '../../core/model/spec.ts';
import { variableProblems } from '../../core/works/cluster-variables.ts';
import { duration, registeredName } from './fields.ts';

const query = z
  .string()
  .trim()
  .min(1)
  .max(4000)
  .superRefine((text, context) => {
    for (const message of variableProblems(text)) context.addIssue({ code: 'custom', input: text, message });
  });

const analysis = z
  .strictObject({
    name: z.string().min(1).max(63).optional(),
    prometheus: registeredName,
    query,
    min: z.number().optional(),
    max: z.number().optional(),
    initialDelay: duration().optional(),
  })
  .refine(
    ({ min, max }) => min !== undefined || max !== undefined,
    'Give min, max or both: without one, any value would pass.',
  )
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, 'Its min is above its max, so no value would pass.');

export const analyses = z.union(
  [analysis, z.array(analysis).min(1).max(10)],
  'Give prometheus, query, and min or max; or a list of those.',
);

export function toAnalyses(authored: z.output<typeof analyses>): Analysis[] {
  const list = [authored].flat();
  return list.map(({ initialDelay, ...one }, index) => ({
    ...one,
    ...(initialDelay && { initialDelayMs: parseDuration(initialDelay) }),
    name: one.name ?? (list.length > 1 ? `analysis-${index + 1}` : 'analysis'),
  }));
}
