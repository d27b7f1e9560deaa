import type { LabelSelector } from '../model/spec.ts';

type Labels = Readonly<Record<string, string>>;

const labelOf = (labels: Labels, key: string): string | undefined =>
  Object.hasOwn(labels, key) ? labels[key] : undefined;

/** Kubernetes' rule: every term must hold, so an empty selector matches everything. */
export function matchesSelector({ matchLabels, matchExpressions = [] }: LabelSelector, labels: Labels): boolean {
  for (const key in matchLabels) if (labelOf(labels, key) !== matchLabels[key]) return false;
  for (const { key, operator, values = [] } of matchExpressions) {
    const value = labelOf(labels, key);
    const found =
      value !== undefined && (operator === 'Exists' || operator === 'DoesNotExist' || values.includes(value));
    if (found !== (operator === 'In' || operator === 'Exists')) return false;
  }
  return true;
}
