import type { Clock } from '../ports/system.ts';
import { Unavailable } from './connection.ts';

const INTERVAL_MS = 1_000;
const CLEAR_SCREEN = '\u001b[H\u001b[J';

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
    await clock.sleep(INTERVAL_MS);
  }
}
