import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { Client, credentials, type ServiceError, status } from '@grpc/grpc-js';
import { OutageError } from '../ports/extensions.ts';
import { CALL_MS, outsideText } from './limits.ts';
import type { Method, PluginConnection, Request, Response } from './protocol.ts';
import type { PluginEntry } from './registry.ts';
import { SERVICE } from './service.ts';

function connect({ endpoint, caBundle, serverName, insecure }: PluginEntry): Client {
  const host = serverName ?? endpoint.replace(/:\d+$|[[\]]/g, '');
  const trust = insecure
    ? credentials.createInsecure()
    : credentials.createSsl(caBundle ? Buffer.from(caBundle) : null, null, null, {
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

function translate({ code, details }: ServiceError): Error {
  // The library adds the time and an empty note to a failed connection, which would make every reason look new.
  const cause = details.replace(
    /^No connection established\. Last error: | ?\(\d{4}-[\d:.TZ-]+\)|\.? Resolution note: $/g,
    '',
  );
  const message = `${status[code] ?? code}: ${outsideText(cause)}`;
  return code === status.UNAVAILABLE || code === status.DEADLINE_EXCEEDED
    ? new OutageError(message)
    : new Error(message);
}

export function grpcConnection(entry: PluginEntry): PluginConnection {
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
          options,
          (error, response) => {
            signal.removeEventListener('abort', cancel);
            if (error) reject(translate(error));
            else resolve(response as Response<M>);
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
