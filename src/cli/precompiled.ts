import { createRequire } from 'node:module';
import { Script } from 'node:vm';
import type * as Program from './program.ts';

/** People run these after every edit, and loading their modules one by one would take longer than their work. */
export const PRECOMPILED_COMMANDS = ['validate', 'render'];

const require = createRequire(import.meta.url);
// To import this module would also load Node's streams and promises.
const { readFileSync } = require('node:fs') as typeof import('node:fs');

/** Loads what infra/bundle-cli.js wrote. Another version of Node ignores the cache, and compiles the source itself. */
export function offlineScript(): Script {
  const filename = require.resolve('#generated/offline-cli');
  return new Script(readFileSync(filename, 'latin1'), { filename, cachedData: readFileSync(`${filename}.cache`) });
}

export function precompiledProgram(): typeof Program {
  return offlineScript().runInThisContext()({}, require, import.meta.url, console);
}
