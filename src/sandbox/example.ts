import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { directorySource } from '../config/files/directory-source.ts';

export async function exampleFiles(name: string): Promise<Record<string, string>> {
  const home = dirname(createRequire(import.meta.url).resolve('rollwave/package.json'));
  const source = directorySource(join(home, 'examples', name));
  const files = await source.list('');
  const read = files.map(async (file) => [file.path, Buffer.from(await source.read(file)).toString()] as const);
  return Object.fromEntries(await Promise.all(read));
}
