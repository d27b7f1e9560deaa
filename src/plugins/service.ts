import type { MethodDefinition } from '@grpc/grpc-js';
import protobuf from 'protobufjs/light.js';
import { descriptor } from '#generated/plugin-proto';
import type { HookRequest, Method } from './protocol.ts';

export const PACKAGE = 'io.openclustermanagement.sdkgo.plugin.proto.v1alpha1';

const service = protobuf.Root.fromJSON(descriptor).resolveAll().lookupService(`${PACKAGE}.RolloutPluginService`);

function codec(name: string): { encode(message: object): Buffer; decode(bytes: Buffer): object } {
  const type = service.lookupType(name);
  const results = new WeakMap<object, Uint8Array>();
  return {
    // Protobuf reads concatenated messages as one, so the field that grows with the fleet is encoded once and reused.
    encode({ rolloutResult, ...rest }: Partial<HookRequest>): Buffer {
      const head = type.encode(rest).finish();
      if (!rolloutResult) return Buffer.from(head);
      const tail = results.get(rolloutResult) ?? type.encode({ rolloutResult }).finish();
      results.set(rolloutResult, tail);
      return Buffer.concat([head, tail]);
    },
    decode: (bytes: Buffer): object => type.toObject(type.decode(bytes), { defaults: true }),
  };
}

function definitionOf({ name, requestType, responseType }: protobuf.Method): MethodDefinition<object, object> {
  const [request, response] = [codec(requestType), codec(responseType)];
  return {
    path: `/${PACKAGE}.${service.name}/${name}`,
    requestStream: false,
    responseStream: false,
    requestSerialize: request.encode,
    requestDeserialize: request.decode,
    responseSerialize: response.encode,
    responseDeserialize: response.decode,
  };
}

export const SERVICE = Object.fromEntries(
  service.methodsArray.map((method) => [method.name, definitionOf(method)]),
) as Record<Method, MethodDefinition<object, object>>;
