import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { Client, credentials, Metadata } from '@grpc/grpc-js';
import { failureOf } from './grpc-failure.ts';
import { CALL_MS, withoutSecret } from './limits.ts';
import type { Method, PluginConnection, Request, Response } from './protocol.ts';
import type { PluginEntry } from './registry.ts';
import { SERVICE } from './service.ts';

function bytes(pem: string | undefined): Buffer | null {
  return pem ? Buffer.from(pem) : null;
}

function connect({ endpoint, caBundle, serverName, insecure, clientCertificate, clientKey }: PluginEntry): Client {
  const host = serverName ?? endpoint.replace(/:\d+$|[[\]]/g, '');
  const trust = insecure
    ? credentials.createInsecure()
    : credentials.createSsl(bytes(caBundle), bytes(clientKey), bytes(clientCertificate), {
        checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
      });
  return new Client(`dns:${endpoint}`, trust, {
    // The library always sends a server name, and Node objects if that name is an IP address.
    'grpc.ssl_target_name_override': isIP(host) ? 'unnamed.invalid' : host,
    'grpc.default_authority': serverName ?? endpoint,
    'grpc.enable_http_proxy': 0,
    'grpc.service_config_disable_resolution': 1,
    // Otherwise a new client would be handed the connection that was just given up on.
    'grpc.use_local_subchannel_pool': 1,
    'grpc.initial_reconnect_backoff_ms': 200,
  });
}

/** The strings at the top of a response are the ones that reach checks and logs. */
function withoutToken(response: object, token: string | undefined): object {
  const hide = (value: unknown): unknown => (typeof value === 'string' ? withoutSecret(value, token) : value);
  return Object.fromEntries(Object.entries(response).map(([field, value]) => [field, hide(value)]));
}

export function grpcConnection(entry: PluginEntry): PluginConnection {
  // The registry allows a connection without TLS only on loopback, so the token never crosses a network in clear text.
  const metadata = new Metadata();
  if (entry.bearerToken) metadata.set('authorization', `Bearer ${entry.bearerToken}`);
  let client: Client | undefined;
  return {
    call: <M extends Method>(method: M, request: Request<M>, signal: AbortSignal): Promise<Response<M>> =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        client ??= connect(entry);
        const { path, requestSerialize, responseDeserialize } = SERVICE[method];
        // gRPC reads the real clock. This deadline is only for the plugin to see, and the caller keeps its own.
        const options = { deadline: Date.now() + CALL_MS };
        const cancel = (): void => call.cancel();
        const call = client.makeUnaryRequest(
          path,
          requestSerialize,
          responseDeserialize,
          request,
          metadata,
          options,
          (error, response) => {
            signal.removeEventListener('abort', cancel);
            if (error) reject(failureOf(error, entry));
            else resolve(withoutToken(response as object, entry.bearerToken) as Response<M>);
          },
        );
        signal.addEventListener('abort', cancel);
      }),
    disconnect(): void {
      client?.close();
      client = undefined;
    },
  };
}
