import type { Agent } from 'node:http';
import type { Duplex } from 'node:stream';

const idleSince = new WeakMap<Duplex, number>();

/** From now on, `closeIdle` knows how long each of the agent's connections has been idle. */
export function trackIdle<T extends Agent>(agent: T): T {
  return agent.on('free', (socket: Duplex) => idleSince.set(socket, Date.now()));
}

/**
 * Closes the connections that have been idle for `limitMs`, or else all idle ones. Call it before a request: a timer would
 * not do, because Lambda can begin an invocation before the timers that fell due while the process was frozen.
 */
export function closeIdle({ freeSockets }: Agent, limitMs = Number.NEGATIVE_INFINITY): void {
  const cutoff = Date.now() - limitMs;
  for (const sockets of Object.values(freeSockets))
    for (const socket of sockets ?? []) if ((idleSince.get(socket) ?? 0) <= cutoff) socket.destroy();
}
