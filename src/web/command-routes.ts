import { randomUUID } from 'node:crypto';
import { Hono } from 'hono';
import { z } from 'zod';
import { contentHash } from '../core/base/json.ts';
import { LIMITS } from '../core/base/limits.ts';
import { ACTIONS, type Actor } from '../core/model/command.ts';
import type { RolloutSummary } from '../core/view/types.ts';
import { deliverCommand, mayCommand, mayNotCommand } from '../pipeline/commands/deliver.ts';
import { missingArgument, noSuchRollout } from '../pipeline/commands/parse.ts';
import type { SignedIn } from './authenticate.ts';
import { refuse } from './failure.ts';
import { checked, jsonFrom, limitBody } from './input.ts';
import type { ApiOptions } from './options.ts';
import { rolloutAt } from './read-routes.ts';

const BODY_BYTES = 16 * 1024;

const commandBody = z.strictObject({
  action: z.enum(ACTIONS),
  run: z.int().nonnegative(),
  argument: z.string().trim().max(LIMITS.reasonChars).optional(),
  id: z.string().min(1).max(100).optional(),
});

export function commandRoutes(options: ApiOptions): Hono<SignedIn> {
  const { store, people } = options;

  async function actorOf(login: string | undefined, summary: RolloutSummary): Promise<Actor> {
    if (login === undefined) return { login: 'local', via: 'cli', canWrite: true, teams: summary.approverTeams };
    const { canWrite, teams } = await people.access(login, summary.approverTeams);
    const actor: Actor = { login, via: 'cli', canWrite, teams };
    if (mayCommand(actor, canWrite ? undefined : (await store.readRollout(summary.rollout))?.cursor)) return actor;
    refuse(403, mayNotCommand(login));
  }

  return new Hono<SignedIn>().post('/:namespace/:name/commands', limitBody(BODY_BYTES), async (c) => {
    const rollout = rolloutAt(c.req.param());
    const { action, run, argument, id: given } = checked(commandBody, jsonFrom(await c.req.text()));
    const missing = missingArgument(action, argument);
    if (missing) refuse(400, `argument: ${action} needs ${missing}.`);
    const summary = await store.readSummary(rollout);
    if (!summary) {
      if (!(await store.readIndex()).index?.rollouts[rollout]) refuse(404, noSuchRollout(rollout));
      refuse(409, `${rollout} has no run yet. Try again in a moment.`);
    }
    const actor = await actorOf(c.get('login'), summary);
    // The id includes the sender, or anyone could use up another's id and have that command dropped as a duplicate.
    const id = `cli-${contentHash([actor.login, given ?? randomUUID()])}`;
    const replyTo = summary.commandable.find((candidate) => candidate.run === run)?.pullRequest;
    await deliverCommand(options, rollout, { id, action, run, argument: argument || undefined, actor, replyTo });
    return c.json({ id }, 202);
  });
}
