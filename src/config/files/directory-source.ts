import { createHash } from 'node:crypto';
import { lstat, readdir, readFile, readlink } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { LIMITS } from '../../core/base/limits.ts';
import type { ConfigSource, SourceFile } from '../../ports/config-source.ts';

/** The id is Git's, so that a file on disk can be compared with one in a commit. */
export function describeBytes(path: string, type: SourceFile['type'], bytes: Uint8Array): SourceFile {
  const id = createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
  return { path, size: bytes.length, type, id };
}

/** As in Git, a link's content is the path that it leads to. */
export async function readOnDisk(dir: string, path: string): Promise<Buffer> {
  const onDisk = join(dir, path);
  return (await lstat(onDisk)).isSymbolicLink() ? readlink(onDisk, 'buffer') : readFile(onDisk);
}

export async function describeOnDisk(dir: string, path: string, type: SourceFile['type']): Promise<SourceFile> {
  const { size, mtimeMs } = await lstat(join(dir, path));
  if (size > LIMITS.fileBytes) return { path, size, type, id: `${size}@${mtimeMs}` };
  return describeBytes(path, type, await readOnDisk(dir, path));
}

/** Reads every file of a folder. As in Git, links are not followed, and names are case-sensitive on every system. */
export function directorySource(dir: string): ConfigSource {
  /** Collects what is in `folder`, following only the names in `wanted` while there are any. */
  async function walk(folder: string, [wanted, ...below]: string[], found: SourceFile[]): Promise<void> {
    const entries = await readdir(join(dir, folder), { withFileTypes: true });
    if (folder !== '' && entries.some(({ name }) => name === '.git')) {
      found.push({ path: folder, id: '', size: 0, type: 'submodule' });
      return;
    }
    for (const entry of entries) {
      if (entry.name === '.git' || (wanted !== undefined && entry.name !== wanted)) continue;
      const path = posix.join(folder, entry.name);
      if (entry.isDirectory()) await walk(path, below, found);
      else if (entry.isSymbolicLink()) found.push(await describeOnDisk(dir, path, 'symlink'));
      else if (entry.isFile() && below.length === 0) found.push(await describeOnDisk(dir, path, 'file'));
    }
  }

  return {
    async list(path: string): Promise<SourceFile[]> {
      const found: SourceFile[] = [];
      await walk('', path.split('/').filter(Boolean), found);
      return found;
    },
    read: ({ path }: SourceFile): Promise<Uint8Array> => readOnDisk(dir, path),
  };
}
