import { isJsonObject, type Json, type JsonObject, stringifyJson } from '../../core/base/json.ts';
import type { PlacementDocument } from '../../core/model/desired.ts';
import { ServiceError } from '../../ports/system.ts';
import { type Call, type HubApi, isAbsent, succeeded } from '../kube/api.ts';
import { JSON_PATCH, type Metadata, WRITE_QUERY } from '../kube/objects.ts';
import { MARK } from './marks.ts';
import { PLACEMENTS } from './resources.ts';

const MAX_ROUNDS = 5;

const fields = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {});

function writeCall({ namespace, name, hash, object }: PlacementDocument, held: Metadata | undefined): Call {
  const authored = fields(object.metadata);
  const labels = { ...held?.labels, ...fields(authored.labels) };
  const annotations = { ...held?.annotations, ...fields(authored.annotations), [MARK.placementHash]: hash };
  const spec = object.spec ?? {};
  const call = { resource: PLACEMENTS, namespace, query: WRITE_QUERY };
  if (!held) {
    const { group, version, kind } = PLACEMENTS;
    const metadata = { namespace, name, labels, annotations };
    return {
      ...call,
      verb: 'create',
      body: stringifyJson({ apiVersion: `${group}/${version}`, kind, metadata, spec }),
    };
  }
  const patch = [
    // A stale version gives a 409. A failed `test` would give the same status as an invalid Placement.
    { op: 'replace', path: '/metadata/resourceVersion', value: held.resourceVersion },
    { op: 'add', path: '/metadata/labels', value: labels },
    { op: 'add', path: '/metadata/annotations', value: annotations },
    { op: 'add', path: '/spec', value: spec },
  ];
  return { ...call, verb: 'patch', name, contentType: JSON_PATCH, body: stringifyJson(patch) };
}

export async function applyPlacement(
  api: HubApi,
  placement: PlacementDocument,
  current: () => Promise<boolean>,
): Promise<void> {
  const { namespace, name, hash } = placement;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const held = (await api.get({ resource: PLACEMENTS, namespace, name }))?.metadata;
    if (held?.annotations?.[MARK.placementHash] === hash || !(await current())) return;
    const call = writeCall(placement, held);
    const response = await api.send(call);
    if (succeeded(response)) return;
    if (response.status !== 409 && !(held && isAbsent(response))) throw await api.fault(call, response);
  }
  throw new ServiceError(
    'hub',
    'retryable',
    `Placement ${namespace}/${name} keeps changing on the hub. Check what else writes to it.`,
  );
}
