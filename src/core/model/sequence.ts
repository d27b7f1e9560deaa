import { contentHash } from '../base/json.ts';

/** Orders the writes to one cluster: the writer's lease epoch, then a counter. */
export type Sequence = readonly [epoch: number, counter: number];

export function compareSequences(a: Sequence, b: Sequence): number {
  return a[0] - b[0] || a[1] - b[1];
}

export function formatSequence(sequence: Sequence): string {
  return `${sequence[0]}.${sequence[1]}`;
}

export function parseSequence(text: string | undefined): Sequence | undefined {
  const match = /^(\d{1,15})\.(\d{1,15})$/.exec(text ?? '');
  return match ? [Number(match[1]), Number(match[2])] : undefined;
}

/** Sums up which cluster holds which write, so that the hub can be compared with a ledger without loading it. */
export function deliveryDigest(marks: readonly { cluster: string; sequence: Sequence }[]): string {
  const lines = new Set(marks.map(({ cluster, sequence }) => `${cluster} ${formatSequence(sequence)}`));
  return contentHash([...lines].sort().join());
}
