import type { Problem } from '../../core/model/desired.ts';
import type { Window } from '../../core/model/spec.ts';
import type { Declaration } from '../kinds/declaration.ts';
import type { Scans } from './scan.ts';

export function endlessFreeze({ file, line }: Problem): Window[] {
  const reason = `The freeze cannot be read, so nothing starts until ${file}:${line} is fixed.`;
  return [{ kind: 'Deny', timeZone: 'UTC', reason }];
}

/** A freeze that cannot be read may be in force, so it stops everything until it is fixed. */
export function freezeWindows(config: Scans, declarations: Declaration[]): Window[] | undefined {
  const freezes = declarations.filter((one) => one.type === 'freeze');
  const inFreezeFiles = [...config]
    .filter(([file]) => /(^|\/)freeze\.[^/]*$/i.test(file))
    .flatMap(
      ([, scan]) =>
        scan.problem ?? scan.declarations?.flatMap((one) => (one.type === 'unknown' ? one.problems : [])) ?? [],
    );
  const [problem] = [...freezes.flatMap(({ problems }) => problems), ...inFreezeFiles];
  if (problem) return endlessFreeze(problem);
  const unreadable =
    [...config.values()].some((scan) => scan.problem) || declarations.some(({ type }) => type === 'unknown');
  return freezes.length === 0 && unreadable ? undefined : freezes.flatMap(({ valid }) => valid ?? []);
}
