import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

const START_LIMIT_MS = 150_000;
/** A port is free until its server listens, which for servers that start together is too late to tell them apart. */
const given = new Set<number>();

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  if (ports.some((port) => given.has(port))) return freePorts(count);
  for (const port of ports) given.add(port);
  return ports;
}

/** Servers that are started and stopped together, with a scratch folder. Each writes `<name>.log` in `logFolder`. */
export class Processes {
  readonly folder = mkdtempSync(join(tmpdir(), 'rollwave-kube-'));
  readonly #logFolder: string;
  readonly #closers: (() => unknown)[] = [];
  #death: string | undefined;
  #stopped = false;

  constructor(logFolder?: string) {
    this.#logFolder = logFolder || this.folder;
    mkdirSync(this.#logFolder, { recursive: true });
  }

  save(name: string, text: string) {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: 0o600 });
    return path;
  }

  /** Returns the process's id. */
  launch(name: string, [program, ...words]: string[], flags: Record<string, unknown>) {
    if (this.#stopped) throw new Error(`${name} was not started, because the others have been stopped.`);
    const args = [...words, ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)];
    const logFile = join(this.#logFolder, `${name}.log`);
    const log = openSync(logFile, 'w');
    const child = spawn(program, args, { stdio: ['ignore', log, log], env: { ...process.env, TMPDIR: this.folder } });
    closeSync(log);
    const kill = () => child.kill('SIGKILL');
    process.setMaxListeners(process.getMaxListeners() + 1).once('exit', kill);
    const ended = once(child, 'close')
      .catch(String)
      .then((how) => {
        if (this.#stopped) return;
        this.#death ??= `${name} ended (${how}):\n${readFileSync(logFile, 'utf8').slice(-3000)}`;
        console.error(this.#death);
      });
    this.onStop(() => {
      process.off('exit', kill);
      kill();
      return ended;
    });
    return child.pid as number;
  }

  onStop(closer: () => unknown) {
    this.#closers.push(closer);
  }

  /** Repeats an attempt until it neither throws nor gives `false`. Gives up at once if a server ends. */
  async until(what: string, attempt: () => Promise<unknown>) {
    const deadline = Date.now() + START_LIMIT_MS;
    for (let cause: unknown; ; await delay(200)) {
      try {
        if ((await attempt()) !== false) return;
      } catch (error) {
        cause = error;
      }
      if (this.#death) throw new Error(this.#death);
      if (this.#stopped || Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`, { cause });
    }
  }

  async stop() {
    this.#stopped = true;
    for (const closer of this.#closers.splice(0).reverse()) await closer();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Adds `stop` to what `start` gives. If `start` fails, whatever it had launched is stopped. */
export async function withProcesses<T>(start: (processes: Processes) => Promise<T>, logFolder?: string) {
  const processes = new Processes(logFolder);
  try {
    return { ...(await start(processes)), stop: () => processes.stop() };
  } catch (error) {
    await processes.stop();
    throw error;
  }
}
