import type { Agent } from 'node:http';
import { closeIdle, trackIdle } from './idle-connections.ts';

/** This is under the 5 s after which the least patient servers close a connection. */
const IDLE_MS = 4_000;
const HUNG_UP = ['ECONNRESET', 'EPIPE'];

/** Calls `request`, which makes one request through the pool's agents. That request must be safe to repeat. */
export type PooledSend = <T>(request: () => Promise<T>) => Promise<T>;

/**
 * Lambda purges the idle connections of a frozen function, and the function cannot tell until it uses one. So none is
 * used after a pause, and a request that still meets a dead one is sent again at once, on a new one.
 */
export function guardPool(...agents: Agent[]): PooledSend {
  const onReusedSocket = new WeakSet<Error>();
  for (const agent of agents.map(trackIdle)) {
    const reuse = agent.reuseSocket.bind(agent);
    agent.reuseSocket = (socket, request): void => {
      reuse(socket, request);
      request.once('error', (error) => {
        onReusedSocket.add(error);
        // The others have been idle for at least as long.
        closeIdle(agent);
      });
    };
  }

  return <T>(request: () => Promise<T>): Promise<T> => {
    for (const agent of agents) closeIdle(agent, IDLE_MS);
    return request().catch((error: NodeJS.ErrnoException) => {
      if (!onReusedSocket.has(error) || !HUNG_UP.includes(error.code ?? '')) throw error;
      return request();
    });
  };
}
