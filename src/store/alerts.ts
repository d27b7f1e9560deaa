import * as z from 'zod/mini';
import type { AlertStore } from '../ports/store.ts';
import { type Context, Records } from './records.ts';

const NAME = 'clusters';

/** Losing the alerts costs at most a second notification, so malformed ones are started afresh. */
const alertsSchema = z.catch(z.array(z.object({ cluster: z.string(), rollout: z.string(), at: z.number() })), []);

export function alertStore(context: Context): AlertStore {
  const alerts = new Records(context, 'alerts', alertsSchema);
  return {
    async updateAlerts(change): Promise<boolean> {
      const stored = await alerts.update(NAME, (current) => {
        const value = change(current?.value ?? []);
        return value && { value };
      });
      return stored !== undefined;
    },
  };
}
