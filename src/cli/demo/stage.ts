import { stripVTControlCharacters, styleText } from 'node:util';
import { readStatus } from '../../pipeline/fleet/read.ts';
import { renderRollout } from '../../report/terminal.ts';
import { plainText } from '../../report/text.ts';
import type { CheckRunRecord } from '../../sandbox/github/records.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';

export const ROLLOUT = 'apps/storefront';
const FRAME_MS = 100;
/** A scene takes seconds. If it takes this long, something has gone wrong, and the demo fails rather than hangs. */
const SCENE_LIMIT_MS = 60_000;

const COLOURS: Record<string, Parameters<typeof styleText>[0]> = {
  success: 'green',
  failure: 'red',
  action_required: 'yellow',
  in_progress: 'cyan',
};

/** Prints a line for each change to a check on GitHub and, on a terminal, keeps the waves up to date beneath. */
export class Stage {
  readonly #sandbox: Sandbox;
  readonly #live = process.stdout.isTTY === true;
  readonly #colour = this.#live && !process.env.NO_COLOR;
  readonly #shownStates = new Map<number, string>();
  #panelRows = 0;
  #stopped = false;

  constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  say(text: string): void {
    if (this.#panelRows > 0) process.stdout.write(`\u001b[${this.#panelRows}A\u001b[J`);
    this.#panelRows = 0;
    console.log(text);
  }

  stop(): void {
    this.#stopped = true;
  }

  heading(text: string): void {
    this.say(`\n${this.#paint('bold', text)}`);
  }

  /** Shows Markdown as plain text, roughly as GitHub would show it. */
  quote(lead: string, markdown: string): void {
    const text = markdown.replace(/<[^>]+>|\*\*|^#+ |^```\w*$|^\|[-| ]+\|$|[`\\\u2060\u200b-\u200d]/gm, '');
    const lines = text.split('\n').filter((line) => line.trim() !== '');
    this.say([`  ${lead}`, ...lines.map((line) => `    ${this.#paint('dim', '│')} ${plainText(line)}`)].join('\n'));
  }

  async until<T>(what: string, find: () => T | undefined, { quietly = false } = {}): Promise<T> {
    const { clock } = this.#sandbox.ports;
    const limit = clock.now() + SCENE_LIMIT_MS;
    while (clock.now() < limit && !this.#stopped) {
      const found = find();
      const panel = this.#live ? await this.#status() : undefined;
      for (const check of this.#sandbox.github.checkRuns) this.#showCheck(check, quietly);
      if (panel) this.#draw(panel);
      if (found !== undefined) return found;
      await clock.sleep(FRAME_MS);
    }
    throw new Error(`The demo waited in vain for ${what}.\n${await this.#status()}`);
  }

  async #status(): Promise<string> {
    const { store, clock } = this.#sandbox.ports;
    const status = await readStatus({ store, clock }, ROLLOUT);
    return typeof status === 'string' ? '' : renderRollout(status, { now: clock.now(), colour: this.#colour });
  }

  #showCheck({ id, name, state, title }: CheckRunRecord, quietly: boolean): void {
    if (state === 'queued' || this.#shownStates.get(id) === state) return;
    this.#shownStates.set(id, state);
    if (quietly) return;
    const label = this.#paint(COLOURS[state] ?? 'dim', state.replace('_', ' ').padEnd(15));
    this.say(
      `  ${label}  ${plainText(name)}${state === 'in_progress' ? '' : `  ${this.#paint('dim', plainText(title))}`}`,
    );
  }

  #draw(panel: string): void {
    const { columns, rows } = process.stdout;
    // The panel is erased by moving the cursor up, so it must neither wrap nor scroll.
    const fits = (line: string): boolean => stripVTControlCharacters(line).length < (columns || 80);
    const lines = ['', ...panel.split('\n').slice(0, Math.max(1, (rows || 24) - 3))].map((line) =>
      fits(line) ? line : stripVTControlCharacters(line).slice(0, (columns || 80) - 1),
    );
    this.say(lines.join('\n'));
    this.#panelRows = lines.length;
  }

  #paint(style: Parameters<typeof styleText>[0], text: string): string {
    return this.#colour ? styleText(style, text) : text;
  }
}
