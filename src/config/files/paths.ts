import { posix } from 'node:path';

/** Gives the path from the repo's root, or undefined if it leads out of the repo. */
export function resolvePath(folder: string, relative: string): string | undefined {
  const path = posix.join(folder, relative.replaceAll('\\', '/')).replace(/\/$/, '');
  if (path === '..' || path.startsWith('../') || path.includes('\0')) return undefined;
  return path === '.' ? '' : path;
}

export function pathAndParents(path: string): string[] {
  const names = path.split('/');
  return ['', ...names.map((_, index) => names.slice(0, index + 1).join('/'))];
}
