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

const TERM = /^(?:(!?)\s*([\w./-]+)|([\w./-]+)\s*(==?|!=)\s*([\w.-]*)|([\w./-]+)\s+(in|notin)\s*\(([\w\s.,-]*)\))$/;

/** Reads a selector as kubectl's `-l` takes it. It gives nothing if the text is not one. */
export function parseSelector(text: string): LabelSelector | undefined {
  const matchExpressions: NonNullable<LabelSelector['matchExpressions']> = [];
  for (const term of text.split(/,(?![^(]*\))/).map((each) => each.trim())) {
    if (term === '') continue;
    const [, not, alone, compared, sign, value = '', listed, word, list = ''] = TERM.exec(term) ?? [];
    if (alone) matchExpressions.push({ key: alone, operator: not ? 'DoesNotExist' : 'Exists' });
    else if (compared)
      matchExpressions.push({ key: compared, operator: sign === '!=' ? 'NotIn' : 'In', values: [value] });
    else if (listed) {
      const values = list.split(',').map((each) => each.trim());
      matchExpressions.push({ key: listed, operator: word === 'in' ? 'In' : 'NotIn', values });
    } else return undefined;
  }
  return { matchExpressions };
}
