import { type Connectors, createExtensions } from '../../src/plugins/extensions.ts';
import { handlersOf, type RolloutPlugin } from '../../src/plugins/hooks.ts';
import type { HookRequest } from '../../src/plugins/protocol.ts';
import { parseExtensions, registeredNames } from '../../src/plugins/registry.ts';
import { OutageError } from '../../src/ports/extensions.ts';
import { type Setting, Story } from '../support/story.ts';

const REGISTRY = parseExtensions(`
plugins: [{ name: smoke, endpoint: "127.0.0.1:1" }, { name: passes, endpoint: "127.0.0.1:1" }]
prometheus: [{ name: fleet, url: "http://127.0.0.1:1" }]
`);

export const never = () => new Promise<never>(() => {});

/** A story with the plugin `smoke` and the Prometheus `fleet` in memory, behind the real clients. The plugin `passes` only passes. */
export class ExtendedStory extends Story {
  plugin: Partial<RolloutPlugin> = { rollout: {}, abort: {} };
  /** The samples that a query gives. */
  metric: (query: string) => string[] | Promise<string[]> = () => ['0'];
  outage: 'refuses' | 'hangs' | undefined;
  registered = true;
  /** As `Method cluster`, or the query. */
  calls: string[] = [];

  constructor(setting: Setting) {
    super({ ...setting, tuning: { registered: registeredNames(REGISTRY) } });
  }

  /** Brings the fleet to `v1` without extensions, and then puts the setting's strategy in force. */
  static async onV1(setting: Setting) {
    const story = new ExtendedStory(setting);
    await story.release('v1', story.document({ type: 'All' }, {}));
    await story.wait('5s');
    await story.merge(story.document());
    await story.wait('2m');
    story.writes = [];
    story.calls = [];
    return story;
  }

  override portsFor(invocation: Parameters<Story['portsFor']>[0]) {
    const ports = super.portsFor(invocation);
    if (invocation.name !== 'advance' || !this.registered) return ports;
    const reach = async (call: string) => {
      if (invocation.killed) await never();
      this.calls.push(call.trim());
      if (this.outage === 'hangs') await never();
      if (this.outage) throw new OutageError('connection refused');
    };
    const connect: Connectors = {
      plugin: ({ name }) => ({
        call: async (method, request, signal) => {
          if (name === 'passes') return handlersOf({ name, version: '1', rollout: {} })[method](request, signal);
          await reach(`${method} ${(request as HookRequest).metadata?.clusterName ?? ''}`);
          return handlersOf({ name: 'smoke', version: '1', ...this.plugin })[method](request, signal);
        },
        disconnect() {},
      }),
      prometheus: () => ({
        query: async (query) => {
          await reach(query);
          const result = (await this.metric(query)).map((value) => ({ metric: {}, value: [0, value] }));
          return { status: 200, body: JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }) };
        },
        disconnect() {},
      }),
    };
    return { ...ports, extensions: createExtensions(REGISTRY, ports, connect) };
  }

  called(pattern: RegExp) {
    return this.calls.filter((call) => pattern.test(call));
  }

  /** All that a check says, without Markdown's escapes. */
  said(check: string) {
    return JSON.stringify(this.check(check)).replaceAll('\\', '');
  }
}
