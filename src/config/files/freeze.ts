import type { FilePlace, Freeze } from '../../core/model/desired.ts';
import { contains } from '../../ports/config-source.ts';
import type { Declaration } from '../kinds/declaration.ts';
import type { FileRecord } from './record.ts';
import type { Scan, Scans } from './scan.ts';

export function endlessFreeze({ file, line }: FilePlace): Freeze {
  const reason = `The freeze cannot be read, so nothing starts until ${file}:${line} is fixed.`;
  return { windows: [{ kind: 'Deny', timeZone: 'UTC', reason }], places: [{ file, line }] };
}

function lineNotUnderstood({ problem, declarations, objects }: Scan): number | undefined {
  const unknown = declarations?.find(({ type }) => type === 'unknown');
  return (problem ?? unknown ?? (objects?.mayBeOurs ? objects : undefined))?.line;
}

/** A freeze that cannot be read may be in force, so it stops everything until it is fixed. */
export function freezeOf(config: Scans, declarations: Declaration[], past: FileRecord): Freeze | undefined {
  const freezes = declarations.filter((one) => one.type === 'freeze');
  const unclear = [...config].flatMap(([file, scan]) => {
    const line = lineNotUnderstood(scan);
    return line === undefined ? [] : { file, line };
  });
  const held = [...past.config].filter(([, { freeze }]) => freeze).map(([file]) => file);
  const inFreezeFiles = unclear.filter(
    ({ file }) => /(^|\/)freeze\.[^/]*$/i.test(file) || held.some((path) => contains(file, path)),
  );
  const [place] = [...freezes.flatMap(({ problems }) => problems), ...inFreezeFiles];
  if (place) return endlessFreeze(place);
  if (freezes.length === 0 && unclear.length > 0) return undefined;
  const valid = freezes.flatMap((one) => one.valid ?? []);
  return { windows: valid.flatMap(({ windows }) => windows), places: valid.flatMap(({ places }) => places) };
}
