import { readdir, readFile } from 'node:fs/promises';
import { basename, dirname } from 'node:path';

/** Skips missing files. A missing folder is an error, or a failed mount would look like unset secrets. */
export async function secretFiles(paths: string[]): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  for (const path of paths) {
    if ((await readdir(dirname(path))).includes(basename(path))) found.set(path, await readFile(path, 'utf8'));
  }
  return found;
}
