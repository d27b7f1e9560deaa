import { describeBytes } from '../../src/config/files/directory-source.ts';
import { type ConfigSource, isListedAt, type SourceFile } from '../../src/ports/config-source.ts';

/** As a file's content, these stand for a symbolic link and a submodule. */
export const linkTo = (target: string) => `\0symlink\0${target}`;
export const SUBMODULE = '\0submodule\0';

export function fileOf(path: string, content: string | Uint8Array): SourceFile & { bytes: Buffer } {
  const [, type = 'file', target] = (typeof content === 'string' && /^\0(symlink|submodule)\0(.*)/.exec(content)) || [];
  const bytes = Buffer.from(target ?? content);
  return { ...describeBytes(path, type as SourceFile['type'], bytes), bytes };
}

/** A config repo of these files. `reads` lists the path of every read. */
export function memorySource(files: Record<string, string | Uint8Array>): ConfigSource & { reads: string[] } {
  const contents = new Map(Object.entries(files).map(([path, content]) => [path, fileOf(path, content)]));
  const listing = [...contents.values()].map(({ bytes: _, ...file }) => file);
  const reads: string[] = [];
  return {
    reads,
    list: async (path) => listing.filter((file) => isListedAt(path, file)),
    read: async ({ path }) => {
      const file = contents.get(path);
      if (!file) throw new Error(`There is no ${path}.`);
      reads.push(path);
      return file.bytes;
    },
  };
}
