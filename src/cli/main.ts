#!/usr/bin/env node
import { PRECOMPILED_COMMANDS, precompiledProgram } from './precompiled.ts';
import { setV8Flags } from './v8-flags.ts';

/** A shell gives this status to a program whose reader, such as `head`, has closed the pipe. */
const BROKEN_PIPE = 141;

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit(BROKEN_PIPE);
});

const args = process.argv.slice(2);
const precompiled = PRECOMPILED_COMMANDS.includes(args[0] ?? '');
const { runCli } = precompiled ? precompiledProgram() : await import('./program.ts');

// The SDK is pinned to a release that supports this Node, so its notice about later ones is noise.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
setV8Flags({ mayRunLong: !precompiled });
process.exitCode = await runCli(args);
