import { z } from 'zod';
import { type Check, type CheckHandle, type Checks, isUnfinished } from '../ports/github.ts';
import type { Clock } from '../ports/system.ts';
import type { Api } from './api.ts';
import { cutToChars, GITHUB_LIMITS } from './limits.ts';

/** Neutral and skipped pass, as they do for a required check run. */
const STATES: Record<Check['state'], 'pending' | 'success' | 'failure' | 'error'> = {
  queued: 'pending',
  in_progress: 'pending',
  action_required: 'pending',
  success: 'success',
  neutral: 'success',
  skipped: 'success',
  failure: 'failure',
  cancelled: 'error',
};

/** GitHub refuses a status that holds a character of four bytes, as most emoji are. */
function plainLine(text: string, limit: number): string {
  const withoutEmoji = text.replace(/[\u{10000}-\u{10ffff}]/gu, '');
  return cutToChars(withoutEmoji.replace(/\s+/g, ' ').trim(), limit);
}

/** A plain token cannot write check runs, so it posts statuses. GitHub shows the newest status of each name. */
export function createCommitStatuses(api: Api, clock: Clock): Checks {
  return {
    async post(check: Check): Promise<CheckHandle> {
      const status = {
        sha: check.commit,
        context: plainLine(check.name, GITHUB_LIMITS.titleChars),
        state: STATES[check.state],
        description: plainLine(check.title, GITHUB_LIMITS.statusDescriptionChars),
        target_url: check.detailsUrl,
      };
      await api.call('POST /repos/{owner}/{repo}/statuses/{sha}', status, z.object({ id: z.number() }));
      // No check run has this id, so a later move to an App finds nothing to update and creates its own.
      return { id: 0, completed: !isUnfinished(check.state), createdAt: clock.now() };
    },
  };
}
