import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { FENCE, FILE_LINE, withAdded } from '../docs/pages.ts';
import { eventually } from '../support/eventually.ts';
import { folderOf } from '../support/folder-of.ts';
import { CLI, startDev } from '../support/process.ts';
import { installRenderers } from './servers/renderers.ts';

const READS = /^rollwave (status|clusters|audit)/;
const USUAL_URL = 'http://127.0.0.1:8787';

/** Matches output that has these whole lines in this order, however it is spaced. `…` stands for any text. */
function excerpt(shown: string) {
  const pattern = (line: string) =>
    line
      .trim()
      .replace(/[.*+?^${}()|[\]\\]/g, '\\$&')
      .replace(/ *… */g, '.*')
      .replace(/ +/g, ' +');
  const lines = shown.split('\n').filter(Boolean);
  return new RegExp(lines.map((line) => `^ *${pattern(line)} *$`).join('[^]*?'), 'm');
}

/** Someone with a clone of Rollwave and Helm, who does what the guide's code blocks say. Only the port is another. */
export async function guideReader() {
  const home = folderOf({ '.gitconfig': '[user]\nname = Reader\nemail = reader@example.com\n', 'clone/.keep': '' });
  let cwd = join(home, 'clone');
  symlinkSync(join(import.meta.dirname, '../../examples'), join(cwd, 'examples'));
  const PATH = [await installRenderers(), dirname(process.execPath), process.env.PATH].join(delimiter);
  const env: Record<string, string> = { HOME: home, PATH, CLI };
  /** The reader has written these files. Any other that the guide shows in full must be so already. */
  const own = new Set<string>();
  let last = { command: '', code: 0, output: '' };

  async function run(command: string) {
    const script = `rollwave() { node "$CLI" "$@"; }; exec 2>&1; ${command}\npwd > ~/cwd`;
    const shell = spawn('bash', ['--norc', '-ec', script.replaceAll(USUAL_URL, '"$ROLLWAVE_URL"')], { cwd, env });
    const [output, [code]] = await Promise.all([text(shell.stdout), once(shell, 'close')]);
    cwd = readFileSync(join(home, 'cwd'), 'utf8').trim();
    last = { command, code, output };
    return output;
  }

  async function type(command: string) {
    const [, devArgs] = /^rollwave dev (.*)/.exec(command) ?? [];
    if (!devArgs) return void (await run(command));
    const dev = await startDev(devArgs.split(' '), [], CLI, { cwd, env });
    onTestFinished(async () => void (await dev.stop()));
    env.ROLLWAVE_URL = dev.url;
  }

  function edit(example: string) {
    const [heading, adding, file] = FILE_LINE.exec(example) ?? /^# ()(fleet\.yaml)\n/.exec(example) ?? [];
    if (own.has(file) || !existsSync(join(cwd, file))) {
      own.add(file);
      return writeFileSync(join(cwd, file), example);
    }
    const now = readFileSync(join(cwd, file), 'utf8');
    if (adding) writeFileSync(join(cwd, file), withAdded(now, example));
    else expect(heading + now).toBe(example);
  }

  /** Does what a part of the guide says, and pauses after each command and each output that the guide shows. */
  async function follow(part: string, after: { command(): Promise<void>; output(): Promise<void> }) {
    const blocks = [...part.matchAll(FENCE)].map(([, , language, body]) => ({ language, body }));
    for (const [at, { language, body }] of blocks.entries()) {
      if (language === 'yaml') edit(body);
      else if (language === 'sh')
        for (const command of body.trim().split('\n')) {
          await type(command);
          // A reading command is repeated below, so it may come before Rollwave knows the rollout.
          if (!READS.test(command))
            expect(last.code, `${command}\n${last.output}`).toBe(blocks[at + 1]?.body.includes('Refused.') ? 1 : 0);
          await after.command();
        }
      else {
        const { command, output } = last;
        if (READS.test(command)) await eventually(() => run(command)).toMatch(excerpt(body));
        else expect(output).toMatch(excerpt(body));
        await after.output();
      }
    }
  }

  return { follow, isRunning: () => 'ROLLWAVE_URL' in env, path: (file: string) => join(cwd, file) };
}
