import type { PlanSubject } from '../ports/request.ts';
import { digest } from './wording.ts';

/** Annotations can only be added to a check run, so each request gets a run of its own. */
export function formatPlanId(subject: PlanSubject, request: string): string {
  return `plan?of=${'pullRequest' in subject ? subject.pullRequest : 'queue'}&request=${digest(request)}`;
}

export function parsePlanId(externalId: string, commit: string): PlanSubject | undefined {
  const [, of] = /^plan\?of=(queue|\d{1,9})&/.exec(externalId) ?? [];
  if (of === undefined) return undefined;
  return of === 'queue' ? { commit } : { pullRequest: Number(of) };
}
