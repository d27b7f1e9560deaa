import type { HubRequest, Transport } from '../../src/hub/kube/transport.ts';
import type { Store } from '../../src/ports/store.ts';

/** Each takes one safeguard away at a port, to show that the oracle notices. */
export const SABOTAGES = ['fence', 'saved-intent', 'generation-check'] as const;
export type Sabotage = (typeof SABOTAGES)[number];

/** Patches test nothing. */
function withoutFence(hub: Transport): Transport {
  const request = (sent: HubRequest) => {
    if (sent.method !== 'PATCH' || !sent.body) return hub.request(sent);
    const operations = (JSON.parse(sent.body) as { op: string }[]).filter(({ op }) => op !== 'test');
    return hub.request({ ...sent, body: JSON.stringify(operations) });
  };
  return { ...hub, request };
}

/** Whatever an agent has said of a work seems to be about its current generation. */
function withoutGenerationCheck(hub: Transport): Transport {
  const blur = (text: string) => {
    let generation = '';
    return text.replace(/"(generation|observedGeneration)":(\d+)/g, (_, field, value) => {
      if (field === 'generation') generation = value;
      return `"${field}":${generation}`;
    });
  };
  async function* blurAll(chunks: AsyncIterable<string>) {
    for await (const chunk of chunks) yield blur(chunk);
  }
  const request = async (sent: HubRequest) => {
    const { body, chunks, ...rest } = await hub.request(sent);
    return { ...rest, body: blur(body), chunks: chunks && blurAll(chunks) };
  };
  return { request, stream: request };
}

export function sabotagedHub(hub: Transport, sabotage: Sabotage | undefined) {
  if (sabotage === 'fence') return withoutFence(hub);
  return sabotage === 'generation-check' ? withoutGenerationCheck(hub) : hub;
}

/** The worker goes on to the hub without waiting for its save. */
export function sabotagedStore(store: Store, sabotage: Sabotage | undefined): Store {
  if (sabotage !== 'saved-intent') return store;
  const acquire: Store['acquire'] = async (...args) => {
    const lease = await store.acquire(...args);
    if (!lease) return undefined;
    const save = lease.save.bind(lease);
    let saving = Promise.resolve();
    lease.save = async (...state) => {
      saving = saving.then(() => save(...state)).catch(() => undefined);
    };
    return lease;
  };
  return { ...store, acquire };
}
