import { onTestFinished } from 'vitest';
import { createExtensions } from '../../src/plugins/extensions.ts';
import { parseExtensions } from '../../src/plugins/registry.ts';
import { systemClock } from '../../src/ports/system-clock.ts';

const log = { info() {}, warn() {}, error() {} };
/** The real clock, but for the waits between retries. */
const clock = {
  ...systemClock,
  sleep: (ms: number, signal?: AbortSignal) => systemClock.sleep(ms <= 1_000 ? 0 : ms, signal),
};

export const scope = { namespace: 'n', name: 'r', placement: 'p', rollback: false };
export const signal = new AbortController().signal;

export const about = (name: string, labels = {}) => ({
  ...scope,
  cluster: { name, labels, claims: {} },
  askedAt: Date.now() + 1,
});

export function open(registry: object, create = createExtensions) {
  const extensions = create(parseExtensions(JSON.stringify(registry)), { clock, log });
  onTestFinished(() => extensions.close());
  return extensions;
}

/** Asks a metric gate about a cluster, and gives `result: text`. */
export function gateOn(server: object) {
  const extensions = open({ prometheus: [{ name: 'fleet', ...server }] });
  return async (query: string, bounds: { min?: number; max?: number } = { max: 1 }, question = about('a')) => {
    const gate = extensions.metricGate({ name: 'm', prometheus: 'fleet', query, ...bounds });
    const answer = await gate
      ?.validate(question, signal)
      .catch((error) => ({ result: 'unknown', text: error.message }));
    return `${answer?.result}: ${answer?.text}`;
  };
}
