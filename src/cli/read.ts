import { printJson } from '../config/yaml/print.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import type { Clock } from '../ports/system.ts';
import { systemClock } from '../ports/system-clock.ts';
import { renderHistory, renderRollout, renderSummaries } from '../report/terminal.ts';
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

const style = (): { colour: boolean; now: number } => ({ colour: hasColour(), now: systemClock.now() });

function needsAttention({ run }: RolloutSummary): boolean {
  return run !== undefined && (run.status !== 'Succeeded' || run.kind === 'rollback');
}

async function overview(connection: Connection): Promise<string> {
  const { commit, problems, rollouts } = await connection.list();
  const active = rollouts.filter(needsAttention);
  const views = await Promise.all(active.slice(0, DETAILED_ROLLOUTS).map(({ rollout }) => connection.view(rollout)));
  const more = active.length - views.length;
  const empty = commit === null ? 'Rollwave has not read the branch yet.' : `No rollouts at ${commit.slice(0, 7)}.`;
  return [
    rollouts.length > 0 ? renderSummaries(rollouts, style()) : empty,
    problems.map(({ file, line, cause, fix }) => plainText(`${file}:${line}: ${cause} ${fix}`)).join('\n'),
    ...views.map((view) => renderRollout(view, style())),
    more > 0 ? `${more} more are open or failed. Name one to see its waves.` : '',
  ]
    .filter(Boolean)
    .map((section) => section.trimEnd())
    .join('\n\n');
}

export async function status(name: string | undefined, options: ReadOptions): Promise<void> {
  const connection = await connect(options);
  const rollout = name === undefined ? undefined : await chooseRollout(connection, name);
  async function draw(): Promise<string> {
    if (!options.json) return rollout ? renderRollout(await connection.view(rollout), style()) : overview(connection);
    const data = rollout ? await connection.view(rollout) : await connection.list();
    return printJson(data, options.watch ? 0 : 2);
  }
  if (!options.watch) return console.log(await draw());
  await watch(draw, { clock: systemClock, inPlace: process.stdout.isTTY === true && !options.json });
}

export async function history(name: string | undefined, options: ReadOptions): Promise<void> {
  const connection = await connect(options);
  const view = await connection.view(await chooseRollout(connection, name));
  const data = { rollout: view.rollout, stable: view.stable ?? null, history: view.history, events: view.events };
  console.log(options.json ? printJson(data) : renderHistory(view, style()));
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
  const [from, to] = words.slice(-2);
  if (from === undefined || to === undefined || words.length > 3 || from.includes('/')) {
    throw new CliFailure('diff needs two revisions, as in "rollwave diff apps/storefront 3 4".', 2);
  }
  const connection = apiConnection(options.url);
  const rollout = await chooseRollout(connection, words.length === 3 ? words[0] : undefined);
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
