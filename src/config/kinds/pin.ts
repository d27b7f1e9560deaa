import { z } from 'zod';
import { parseDateTime } from '../../core/base/date-time.ts';
import type { Pin } from '../../core/model/spec.ts';
import { hasTerms, labelSelector, objectName } from './fields.ts';
import { dateTime } from './window.ts';

const REVISION = 'Write the hash that "rollwave history" shows, in quotes, such as "3fa9c01".';

export const pinSchema = z
  .strictObject({
    clusters: z.array(objectName, "List the clusters' names, such as [store-017].").min(1).optional(),
    clusterSelector: labelSelector
      .refine(hasTerms, 'An empty selector would pin every cluster. Add a label, or pause the rollout instead.')
      .optional(),
    reason: z.string('Say why the clusters are pinned. It is shown wherever they are.').trim().min(1).max(200),
    until: dateTime.optional(),
    revision: z
      .string(REVISION)
      .regex(/^[0-9a-fA-F]{7,64}$/, REVISION)
      .optional(),
  })
  .refine(
    ({ clusters, clusterSelector }) => !clusters !== !clusterSelector,
    'Give either clusters or clusterSelector.',
  );

/** As with a window's `to`, a bare date lasts to the end of that day. */
export function toPin({ until, revision, ...rest }: z.output<typeof pinSchema>): Pin {
  return {
    ...rest,
    ...(until !== undefined && { until: parseDateTime(until, 'UTC', 'end') }),
    ...(revision !== undefined && { revision: revision.toLowerCase() }),
  };
}
