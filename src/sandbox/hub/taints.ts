import { z } from 'zod';

export type Taint = { key: string; value?: string; effect: string; timeAdded?: string };

export const tolerationSchema = z
  .object({
    key: z.string().default(''),
    operator: z.string().default(''),
    value: z.string().default(''),
    effect: z.string().default(''),
    tolerationSeconds: z.number().optional(),
  })
  .refine(({ key, operator }) => key !== '' || operator === 'Exists', 'If the key is empty, operator must be Exists.')
  .refine(
    ({ value, operator }) => value === '' || operator !== 'Exists',
    'If the operator is Exists, the value should be empty.',
  );

type Toleration = z.infer<typeof tolerationSchema>;

function matches({ key, operator, value, effect }: Toleration, taint: Taint): boolean {
  return (
    (effect === '' || effect === taint.effect) &&
    (key === '' || key === taint.key) &&
    (operator === 'Exists' || value === (taint.value ?? ''))
  );
}

/** Gives the time until which a Placement puts up with a cluster's taints. `chosen` says that it has the cluster now. */
export function toleratedUntil(taints: readonly Taint[], tolerations: readonly Toleration[], chosen: boolean): number {
  const ends = taints.map((taint) => {
    if (taint.effect === 'PreferNoSelect' || (taint.effect === 'NoSelectIfNew' && chosen)) return Infinity;
    const added = Date.parse(taint.timeAdded ?? '') || 0;
    const matching = tolerations.filter((toleration) => matches(toleration, taint));
    return Math.max(...matching.map(({ tolerationSeconds = Infinity }) => added + tolerationSeconds * 1_000));
  });
  return Math.min(...ends);
}
