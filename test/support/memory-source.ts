import { createHash } from 'node:crypto';
import type { ConfigSource, SourceFile } from '../../src/ports/config-source.ts';

/** A config repo of these files. `reads` lists the path of every read. */
export function memorySource(files: Record<string, string | Uint8Array>): ConfigSource & { reads: string[] } {
  const contents = new Map(Object.entries(files).map(([path, content]) => [path, Buffer.from(content)]));
  const listing = [...contents].map(
    ([path, bytes]): SourceFile => ({
      path,
      id: createHash('sha1').update(bytes).digest('hex'),
      size: bytes.length,
      type: 'file',
    }),
  );
  const reads: string[] = [];
  return {
    reads,
    list: async (path) =>
      listing.filter((file) => path === '' || file.path === path || file.path.startsWith(`${path}/`)),
    read: async ({ path }) => {
      const bytes = contents.get(path);
      if (!bytes) throw new Error(`There is no ${path}.`);
      reads.push(path);
      return bytes;
    },
  };
}
