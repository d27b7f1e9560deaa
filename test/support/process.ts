import { execFile, type SpawnOptionsWithoutStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const CLI = fileURLToPath(new URL('../../dist/src/cli/main.js', import.meta.url));

/** Runs the built command line to its end. */
export function rollwave(args: string[], env: Record<string, string> = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    execFile(process.execPath, [CLI, ...args], { env: { PATH: process.env.PATH, ...env } }, (error, stdout, stderr) =>
      resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
    );
  });
}

/** Starts `rollwave dev` on a free port, and resolves once it says where. */
export async function startDev(
  args: string[],
  nodeArgs: string[] = [],
  cli = CLI,
  where: SpawnOptionsWithoutStdio = {},
) {
  const child = spawn(process.execPath, [...nodeArgs, cli, 'dev', '--port', '0', ...args], {
    env: { PATH: process.env.PATH },
    ...where,
  });
  const ended = once(child, 'close');
  let output = '';
  const url = await new Promise<string>((resolve, reject) => {
    const hear = (chunk: Buffer) => {
      output += chunk;
      const address = /running at (http:\/\/[\d.:]+\d)/.exec(output)?.[1];
      if (address) resolve(address);
    };
    child.stdout.on('data', hear);
    child.stderr.on('data', hear);
    void ended.then(() => reject(new Error(`rollwave dev ended early:\n${output}`)));
  });
  return {
    url,
    pid: child.pid,
    output: () => output,
    ended,
    /** The rollout as `rollwave status --json` gives it, or an error's body before there is one. */
    view: async (rollout: string) => (await fetch(`${url}/api/rollouts/${rollout}`)).json(),
    async stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return (await ended)[0];
    },
  };
}
