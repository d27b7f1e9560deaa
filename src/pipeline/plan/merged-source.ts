import { LIMITS } from '../../core/base/limits.ts';
import type { ConfigSource, SourceFile } from '../../ports/config-source.ts';
import { mergeText } from './merge-text.ts';

/** `base` is the branch, `head` is the proposed change, and `ancestor` is their merge base. */
export interface Sides {
  base: ConfigSource;
  head: ConfigSource;
  ancestor: ConfigSource;
}

export interface MergedSource extends ConfigSource {
  /** The merge differs from the base at these paths. */
  touched: ReadonlySet<string>;
  /** A file with a conflict is listed as the base has it. */
  conflicts: ReadonlySet<string>;
}

type Version = SourceFile | undefined;

const same = (a: Version, b: Version): boolean => a?.id === b?.id && a?.type === b?.type;
const isReadable = (file: Version): file is SourceFile => file?.type === 'file' && file.size <= LIMITS.fileBytes;

/**
 * Lists the files as a merge would leave them. GitHub's own test merge comes late and may have an older base, and the
 * pull request's own files would show all that others have merged since as reverted.
 */
export function mergedSource({ base, head, ancestor }: Sides): MergedSource {
  const touched = new Set<string>();
  const conflicts = new Set<string>();
  const readers = new Map<string, () => Promise<Uint8Array>>();
  // Latin-1 has one character for each byte, so every encoding survives the merge.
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
