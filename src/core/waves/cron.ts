import { Cron } from 'croner';
import { instantsOf, offsetsNear } from '../base/time-zone.ts';

const MINUTE_MS = 60_000;
/** The rarest plain schedule, 29 February, can be eight years apart. */
const LOOK_BACK_MS = 9 * 366 * 24 * 60 * MINUTE_MS;

/** These are two consecutive starts of a schedule. Either is infinite when there is no start on that side. */
export interface Starts {
  last: number;
  next: number;
}

/**
 * Evaluates a cron expression in a time zone. Croner only matches clock readings, and this class turns them into
 * instants as Vixie cron does. A skipped time starts as much later as the clocks jumped. A repeated time starts
 * only the first time round, unless the schedule runs every hour.
 */
export class Schedule {
  readonly #cron: Cron;
  readonly #timeZone: string;
  readonly #hourly: boolean;
  #known: Starts = { last: 0, next: 0 };

  constructor(expression: string, timeZone: string) {
    this.#cron = new Cron(expression, { utcOffset: 0 });
    this.#timeZone = timeZone;
    const fields = expression.trim().split(/\s+/);
    this.#hourly = fields[0] === '@hourly' || fields[fields.length > 5 ? 2 : 1] === '*';
  }

  /** Finds the starts for which `last <= at < next`. */
  around(at: number): Starts {
    if (at < this.#known.last || at >= this.#known.next) this.#known = { last: this.#last(at), next: this.#next(at) };
    return this.#known;
  }

  #last(at: number): number {
    let reach = MINUTE_MS;
    let last = this.#next(at - reach);
    while (last > at) {
      if (reach > LOOK_BACK_MS) return -Infinity;
      reach *= 8;
      last = this.#next(at - reach);
    }
    // Bisect, because a schedule of every minute may have thousands of starts in reach. No start is in (ceiling, at].
    let ceiling = at;
    while (this.#next(last) <= at) {
      const middle = Math.floor((last + ceiling) / 2);
      const start = this.#next(middle);
      if (start <= at) last = start;
      else ceiling = middle;
    }
    return last;
  }

  #next(after: number): number {
    let best = Infinity;
    // Near a change of the clocks, a later reading can be an earlier instant.
    let reading = this.#nextReading(after + Math.min(...offsetsNear(this.#timeZone, after)));
    while (reading !== undefined) {
      const [before, later] = offsetsNear(this.#timeZone, reading);
      if (reading - Math.max(before, later) >= best) break;
      const instants = instantsOf(this.#timeZone, reading).slice(0, this.#hourly ? 2 : 1);
      best = Math.min(best, ...instants.filter((instant) => instant > after));
      if (before === later && best < Infinity) break;
      reading = this.#nextReading(reading);
    }
    return best;
  }

  #nextReading(after: number): number | undefined {
    return this.#cron.nextRun(new Date(after))?.getTime();
  }
}
