import { createHash, createHmac } from 'node:crypto';
import type { Notifier } from '../ports/notifier.ts';
import { type Endpoint, jsonPoster } from './post-json.ts';

/** Signs as GitHub signs its webhooks, so that receivers can use the same libraries. */
export function webhookNotifier({ secret, ...endpoint }: Endpoint & { secret: string }): Notifier {
  if (secret === '') throw new Error('The notification webhook has no secret. Set one, so that it can be signed.');
  const post = jsonPoster('notification webhook', endpoint);
  return {
    name: 'webhook',
    send({ rollout, event: { id, at, type, message, run, change, durationMs }, url }) {
      // The delivery id includes the time, because event ids start again when a table is lost.
      const delivery = createHash('sha256').update(`${rollout} ${id} ${at}`).digest('hex').slice(0, 32);
      const body = JSON.stringify({
        delivery,
        type,
        at: new Date(at).toISOString(),
        rollout,
        run,
        message,
        change: change && { ...change, at: new Date(change.at).toISOString() },
        durationMs,
        url,
      });
      return post(body, {
        'x-rollwave-delivery': delivery,
        'x-rollwave-event': type,
        'x-rollwave-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
      });
    },
  };
}
