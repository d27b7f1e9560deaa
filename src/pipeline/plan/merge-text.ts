import { diffArrays } from 'diff';
import { diff3Merge } from 'node-diff3';

/** The search is quadratic in the edits, so a side that edited more lines counts as a conflict. */
const MOST_EDITED_LINES = 2_000;

/** Replaces each unchanged line by its index. node-diff3 has no limit of its own, and can take minutes on repeated lines. */
function indexed(ancestor: string[], side: string): (number | string)[] | undefined {
  let next = 0;
  const changes = diffArrays(ancestor, side.split('\n'), { maxEditLength: MOST_EDITED_LINES });
  return changes?.flatMap<number | string>(({ value, added, removed }) => {
    const lines = added ? value : value.map(() => next++);
    return removed ? [] : lines;
  });
}

/** Merges by lines. Returns undefined for a conflict, which as in Git includes edits of neighbouring lines. */
export function mergeText(ancestor: string, ours: string, theirs: string): string | undefined {
  const lines = ancestor.split('\n');
  const [one, other] = [indexed(lines, ours), indexed(lines, theirs)];
  const regions = one && other && diff3Merge(one, [...lines.keys()], other);
  if (!regions?.every(({ ok }) => ok)) return undefined;
  return regions.flatMap(({ ok = [] }) => ok.map((line) => (typeof line === 'number' ? lines[line] : line))).join('\n');
}
