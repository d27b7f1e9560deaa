import { createHash } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { LIMITS } from '../../core/base/limits.ts';
import type { ConfigSource, SourceFile } from '../../ports/config-source.ts';

/** Reads a checkout as Git would: links are not followed, and names are case-sensitive on every system. */
export function directorySource(dir: string): ConfigSource {
  async function describe(path: string): Promise<SourceFile> {
    const { size, mtimeMs } = await stat(join(dir, path));
    if (size > LIMITS.fileBytes) return { path, size, type: 'file', id: `${size}@${mtimeMs}` };
    const bytes = await readFile(join(dir, path));
    const id = createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
    return { path, size: bytes.length, type: 'file', id };
  }

  /** Collects what is in `folder`, following only the names in `wanted` while there are any. */
  async function walk(folder: string, [wanted, ...below]: string[], found: SourceFile[]): Promise<void> {
    const entries = await readdir(join(dir, folder), { withFileTypes: true });
    if (folder !== '' && entries.some(({ name }) => name === '.git')) {
      if (wanted === undefined) found.push({ path: folder, id: '', size: 0, type: 'submodule' });
      return;
    }
    for (const entry of entries) {
      if (entry.name === '.git' || (wanted !== undefined && entry.name !== wanted)) continue;
      const path = posix.join(folder, entry.name);
      if (entry.isDirectory()) await walk(path, below, found);
      else if (below.length > 0) continue;
      else if (entry.isSymbolicLink()) found.push({ path, id: '', size: 0, type: 'symlink' });
      else if (entry.isFile()) found.push(await describe(path));
    }
  }

  return {
    async list(path: string): Promise<SourceFile[]> {
      const found: SourceFile[] = [];
      await walk('', path.split('/').filter(Boolean), found);
      return found;
    },
    read: ({ path }: SourceFile): Promise<Uint8Array> => readFile(join(dir, path)),
  };
}
