import { parseJson } from '../../../src/core/base/json.ts';
import { httpTransport, loadKubeconfig } from '../../../src/hub/kube/http-transport.ts';
import { pathOf } from '../../../src/hub/kube/objects.ts';
import type { HubRequest } from '../../../src/hub/kube/transport.ts';
import {
  apiVersionOf,
  encode,
  type Kind,
  type NewObject,
  RESOURCES,
  type StoredObject,
} from '../../../src/sandbox/hub/objects.ts';

/** Direct access to a hub's objects. The stand-in has these methods too, so set-up code serves both. */
export interface HubAdmin {
  get(
    kind: Kind,
    namespace: string | undefined,
    name: string,
  ): Promise<StoredObject | undefined> | StoredObject | undefined;
  create(draft: NewObject): unknown;
  edit(kind: Kind, namespace: string | undefined, name: string, change: (copy: StoredObject) => unknown): unknown;
  delete(kind: Kind, namespace: string | undefined, name: string): unknown;
}

const at = (kind: Kind, namespace?: string, name?: string) => pathOf({ resource: RESOURCES[kind], namespace, name });

export function kubeAdmin(kubeconfig: string) {
  const transport = httpTransport(loadKubeconfig({ text: kubeconfig }), { timeoutMs: 60_000 });

  async function call<T = StoredObject>(method: HubRequest['method'], path: string, body?: unknown) {
    const headers = { 'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json' };
    const response = await transport.request({ method, path, headers, body: body ? encode(body) : undefined });
    if (response.status >= 300) throw new Error(`${method} ${path}: ${response.status} ${response.body}`);
    return parseJson(response.body) as T;
  }

  const admin = {
    async get(kind, namespace, name) {
      const response = await transport.request({ method: 'GET', path: at(kind, namespace, name) });
      if (response.status !== 200 && response.status !== 404) throw new Error(response.body);
      return response.status === 200 ? (parseJson(response.body) as StoredObject) : undefined;
    },
    async create({ status, ...draft }) {
      const { namespace, name } = draft.metadata;
      await call('POST', at(draft.kind, namespace), { ...draft, apiVersion: apiVersionOf(RESOURCES[draft.kind]) });
      if (status) await call('PATCH', `${at(draft.kind, namespace, name)}/status`, { status });
    },
    async edit(kind, namespace, name, change) {
      const path = at(kind, namespace, name);
      const before = await call('GET', path);
      const copy = structuredClone(before);
      change(copy);
      const saved = await call('PUT', path, copy);
      if (encode(copy.status) !== encode(before.status))
        await call('PUT', `${path}/status`, { ...saved, status: copy.status });
    },
    delete: (kind, namespace, name) => call('DELETE', at(kind, namespace, name)),
  } satisfies HubAdmin;
  return { ...admin, call, transport, close: transport.close };
}
