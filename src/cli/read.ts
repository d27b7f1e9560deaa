import { printJson } from '../config/yaml/print.ts';
import type { RolloutLine, RolloutStatus } from '../core/view/status.ts';
import type { Clock } from '../ports/system.ts';
import { systemClock } from '../ports/system-clock.ts';
import { renderHistory, renderOverview, renderRollout } from '../report/terminal.ts';
import type { TerminalOptions } from '../report/terminal-fleet.ts';
import { plainText } from '../report/text.ts';
import type { DiffResponse } from '../web/read-routes.ts';
import { type ConnectionOptions, chooseRollout, connect } from './connect.ts';
import { apiConnection, type Connection, Unavailable } from './connection.ts';
import { CliFailure } from './failure.ts';
import { hasColour } from './terminal.ts';

export interface ReadOptions extends ConnectionOptions {
  json?: boolean;
  watch?: boolean;
}

/** Each rollout that is shown in detail costs a read of its whole ledger. */
const DETAILED_ROLLOUTS = 10;
const WATCH_INTERVAL_MS = 1_000;
const CLEAR_SCREEN = '\u001b[H\u001b[J';

export function styleOf({ pageUrl }: Connection, { url, table }: ConnectionOptions): TerminalOptions & { now: number } {
  // Most commands do not take --table, so only an address is passed on.
  const connection = url !== undefined && table === undefined ? `--url ${pageUrl}` : undefined;
  return { colour: hasColour(), now: systemClock.now(), pageUrl, connection };
}

const isWorthDetail = ({ run, nextStep }: RolloutLine): boolean => !!nextStep || (!!run && run.status !== 'Succeeded');

async function overview(connection: Connection, options: ReadOptions): Promise<string> {
  const list = await connection.list();
  const active = list.rollouts.filter(isWorthDetail);
  const views = await Promise.all(active.slice(0, DETAILED_ROLLOUTS).map(({ rollout }) => connection.view(rollout)));
  const more = active.length - views.length;
  return [
    renderOverview(list, styleOf(connection, options)),
    ...views.map((view) => renderRollout(view, styleOf(connection, options))),
    more > 0 ? `${more} more are open or need attention. Name one to see it in full.` : '',
  ]
    .filter(Boolean)
    .map((section) => section.trimEnd())
    .join('\n\n');
}

/** Prints what `read` gives, as JSON or through `render`, once or for as long as the user watches. */
export async function show<T>(
  options: ReadOptions,
  read: () => Promise<T>,
  render: () => Promise<string>,
): Promise<void> {
  const draw = async (): Promise<string> => (options.json ? printJson(await read(), options.watch ? 0 : 2) : render());
  if (!options.watch) return console.log(await draw());
  await watch(draw, { clock: systemClock, inPlace: process.stdout.isTTY === true && !options.json });
}

export async function status(name: string | undefined, options: ReadOptions): Promise<void> {
  const connection = await connect(options);
  if (name === undefined) return show(options, connection.list, () => overview(connection, options));
  const rollout = await chooseRollout(connection, name);
  const read = (): Promise<RolloutStatus> => connection.view(rollout);
  await show(options, read, async () => renderRollout(await read(), styleOf(connection, options)));
}

export async function history(name: string | undefined, options: ReadOptions): Promise<void> {
  const connection = await connect(options);
  const view = await connection.view(await chooseRollout(connection, name));
  const data = { rollout: view.rollout, stable: view.stable ?? null, history: view.history, events: view.events };
  console.log(options.json ? printJson(data) : renderHistory(view, styleOf(connection, options)));
}

function diffText({ rollout, from, to, resources }: DiffResponse): string {
  const lines = [
    `--- ${rollout} revision ${from.number} (${from.change.commit.slice(0, 7)} ${from.change.title})`,
    `+++ ${rollout} revision ${to.number} (${to.change.commit.slice(0, 7)} ${to.change.title})`,
    ...resources.flatMap(({ resource, change, patch }) => ['', `${resource}: ${change}`, ...patch.split('\n')]),
    ...(resources.length === 0 ? ['', 'No resource differs.'] : []),
  ];
  return lines.map(plainText).join('\n');
}

export async function diff(words: string[], options: ReadOptions): Promise<void> {
  const name = words[0]?.includes('/') || words.length > 2 ? words[0] : undefined;
  const revisions = words.slice(name === undefined ? 0 : 1);
  const [to, from] = revisions.toReversed();
  if (to === undefined || revisions.length > 2)
    throw new CliFailure('diff needs one or two revisions, as in "rollwave diff apps/storefront 3 4".', 2);
  const connection = apiConnection(options.url);
  const rollout = await chooseRollout(connection, name);
  const result = await connection.diff(rollout, from, to);
  console.log(options.json ? printJson(result) : diffText(result));
}

/** Prints what `draw` gives whenever that changes. It rides out a restart or an outage, but not a wrong address. */
export async function watch(
  draw: () => Promise<string>,
  { clock, inPlace }: { clock: Clock; inPlace: boolean },
): Promise<never> {
  let shown: string | undefined;
  for (;;) {
    try {
      const text = await draw();
      if (text !== shown) console.log(inPlace ? CLEAR_SCREEN + text : text);
      shown = text;
    } catch (error) {
      if (!(error instanceof Unavailable) || shown === undefined) throw error;
      if (error.message !== shown) console.error(`rollwave: ${error.message} Trying again.`);
      shown = error.message;
    }
    await clock.sleep(WATCH_INTERVAL_MS);
  }
}
