import { HTTPException } from 'hono/http-exception';
import { type RolloutKey, rolloutKey } from '../core/model/spec.ts';
import { isRolloutName } from '../pipeline/commands/parse.ts';

/** Checked before it becomes a key of the table, which refuses a long one. */
export function rolloutAt(path: { namespace: string; name: string }): RolloutKey {
  const rollout = rolloutKey(path);
  if (isRolloutName(rollout)) return rollout;
  throw new HTTPException(404, { message: "A rollout's namespace and name are Kubernetes names, in lower case." });
}
