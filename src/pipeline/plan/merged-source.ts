import { LIMITS } from '../../core/base/limits.ts';
import type { ConfigSource, SourceFile } from '../../ports/config-source.ts';
import { mergeText } from './merge-text.ts';

export interface Sides {
  /** The branch as it is now. */
  base: ConfigSource;
  /** The proposed change. */
  head: ConfigSource;
  /** Where the two parted. */
  ancestor: ConfigSource;
}

/** Both sets grow as files are listed. */
export interface MergedSource extends ConfigSource {
  /** The paths at which the merge differs from the base. */
  touched: ReadonlySet<string>;
  /** These are listed as the base has them. */
  conflicts: ReadonlySet<string>;
}

type Version = SourceFile | undefined;

const same = (a: Version, b: Version): boolean => a?.id === b?.id && a?.type === b?.type;
const isReadable = (file: Version): file is SourceFile => file?.type === 'file' && file.size <= LIMITS.fileBytes;

/**
 * The files as a merge would leave them. GitHub's own test merge is made late and may be of an older base, and a
 * branch's own files would show everything that others have merged since as reverted.
 */
export function mergedSource({ base, head, ancestor }: Sides): MergedSource {
  const touched = new Set<string>();
  const conflicts = new Set<string>();
  const readers = new Map<string, () => Promise<Uint8Array>>();
  // One character for each byte, so that every encoding comes back as it went in.
  const text = async (source: ConfigSource, file: SourceFile): Promise<string> =>
    Buffer.from(await source.read(file)).toString('latin1');

  async function merge(path: string, old: Version, ours: Version, theirs: Version): Promise<Version> {
    if (same(theirs, old) || same(theirs, ours)) return ours;
    touched.add(path);
    if (same(ours, old)) {
      if (theirs) readers.set(path, () => head.read(theirs));
      return theirs;
    }
    if (isReadable(old) && isReadable(ours) && isReadable(theirs)) {
      const merged = mergeText(await text(ancestor, old), await text(base, ours), await text(head, theirs));
      if (merged !== undefined) {
        readers.set(path, async () => Buffer.from(merged, 'latin1'));
        return { path, id: `${old.id}+${ours.id}+${theirs.id}`, size: merged.length, type: 'file' };
      }
    }
    conflicts.add(path);
    return ours;
  }

  return {
    touched,
    conflicts,
    async list(folder: string): Promise<SourceFile[]> {
      const byPath = async (source: ConfigSource): Promise<Map<string, SourceFile>> =>
        new Map((await source.list(folder)).map((file) => [file.path, file]));
      const [old, ours, theirs] = await Promise.all([byPath(ancestor), byPath(base), byPath(head)]);
      const files: SourceFile[] = [];
      for (const path of [...new Set([...ours.keys(), ...theirs.keys()])].sort()) {
        const file = await merge(path, old.get(path), ours.get(path), theirs.get(path));
        if (file) files.push(file);
      }
      return files;
    },
    read: (file) => readers.get(file.path)?.() ?? base.read(file),
  };
}
