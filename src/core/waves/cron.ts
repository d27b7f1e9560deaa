import { Cron } from 'croner';

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** The rarest plain schedule, 29 February, can be eight years apart. */
const LOOK_BACK_MS = 9 * 366 * DAY_MS;

/** Two consecutive starts of a schedule. Either is infinite when there is none on that side. */
export interface Starts {
  last: number;
  next: number;
}

const formats = new Map<string, Intl.DateTimeFormat>();

/** How far the zone's clocks are ahead of UTC at an instant. */
export function zoneOffset(timeZone: string, at: number): number {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE_MS;
}

/**
 * A cron expression in a time zone. Croner only matches clock readings here; which instant a reading means is decided
 * as in Vixie cron. A skipped time starts as much later as the clocks jumped. A repeated time starts once, the first
 * time round, unless the schedule runs every hour.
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

  /** `last <= at < next`. */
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
    // Bisection, because a schedule of every minute may have thousands of starts in reach. None lies in (ceiling, at].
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
    let reading = this.#nextReading(after + Math.min(...this.#offsetsNear(after)));
    while (reading !== undefined) {
      const [before, later] = this.#offsetsNear(reading);
      if (reading - Math.max(before, later) >= best) break;
      best = Math.min(best, ...this.#instants(reading, before, later).filter((instant) => instant > after));
      if (before === later && best < Infinity) break;
      reading = this.#nextReading(reading);
    }
    return best;
  }

  #nextReading(after: number): number | undefined {
    return this.#cron.nextRun(new Date(after))?.getTime();
  }

  #offsetsNear(at: number): [before: number, later: number] {
    return [zoneOffset(this.#timeZone, at - DAY_MS), zoneOffset(this.#timeZone, at + DAY_MS)];
  }

  #instants(reading: number, before: number, later: number): number[] {
    if (before === later) return [reading - before];
    const real = [before, later].filter((offset) => zoneOffset(this.#timeZone, reading - offset) === offset);
    if (real.length === 0) return [reading - before];
    return real.slice(0, this.#hourly ? 2 : 1).map((offset) => reading - offset);
  }
}
