import { createRequire } from 'node:module';

/** Call this once the program is loaded, because V8 ignores code that was compiled under other flags. */
export function setV8Flags({ mayRunLong }: { mayRunLong: boolean }): void {
  const flags = [
    // Node 20 optimises so early that this takes up to a third of the CPU. Later versions do not have the flag.
    ...(process.versions.node.startsWith('20.') ? ['--interrupt-budget=1500000'] : []),
    // With memory to spare, V8 lets the heap grow fourfold between collections, and large works fill that with garbage.
    ...(mayRunLong ? ['--heap-growing-percent=50'] : []),
  ];
  // To import this module would also load Node's streams and promises.
  for (const flag of flags)
    (createRequire(import.meta.url)('node:v8') as typeof import('node:v8')).setFlagsFromString(flag);
}
