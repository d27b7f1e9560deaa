import type { Analysis } from '../../../core/model/spec.ts';
import { OutageError, type Plugin, type Validator } from '../../../ports/extensions.ts';
import type { Ports } from '../../../ports/index.ts';
import { messageOf } from '../../../ports/system.ts';

export type ExtensionPorts = Pick<Ports, 'extensions' | 'clock' | 'log'>;

function unregistered(what: string, name: string): Error {
  return new Error(`No ${what} is registered as "${name}". Add it to the extensions, or remove it from the rollout.`);
}

export class ExtensionLookup {
  readonly #ports: ExtensionPorts;
  readonly #outages = new Map<string, OutageError>();

  constructor(ports: ExtensionPorts) {
    this.#ports = ports;
  }

  metricGate(analysis: Analysis): Validator {
    const gate = this.#ports.extensions?.metricGate(analysis);
    if (!gate) throw unregistered('Prometheus server', analysis.prometheus);
    return gate;
  }

  /** `rollback` is a rollback's run number. After one outage of the plugin, that rollback stops calling it. */
  async withPlugin<T>(name: string, rollback: number | undefined, use: (plugin: Plugin) => Promise<T>): Promise<T> {
    const plugin = this.#ports.extensions?.plugin(name);
    if (!plugin) throw unregistered('plugin', name);
    const key = `${rollback}/${name}`;
    const outage = this.#outages.get(key);
    if (outage) throw outage;
    try {
      return await use(plugin);
    } catch (error) {
      if (rollback !== undefined && error instanceof OutageError && !this.#outages.has(key)) {
        this.#outages.set(key, error);
        this.#ports.log.warn('The rollback goes on without its plugin', { plugin: name, error: messageOf(error) });
      }
      throw error;
    }
  }
}
