import type { Define } from '../shop.ts';
import { carryOverStories } from './carry-over.ts';
import { fieldStories } from './fields.ts';
import { handoverStories } from './handovers.ts';
import { healthStories } from './health.ts';
import { hookStories } from './hooks.ts';
import { jobStories } from './jobs.ts';
import { ownerStories } from './owners.ts';
import { plainUpdateStories } from './plain-updates.ts';
import { policyAuditStories } from './policy-audits.ts';
import { policyPruningStories } from './policy-pruning.ts';
import { policyRollbackStories } from './policy-rollbacks.ts';
import { removalStories } from './removals.ts';
import { sizeStories } from './sizes.ts';

/** One suite for the sandbox's agent and for OCM's own. Every verdict is read from the clusters' objects. */
export function agentStories(story: Define) {
  for (const stories of [
    fieldStories,
    removalStories,
    ownerStories,
    handoverStories,
    jobStories,
    hookStories,
    sizeStories,
    healthStories,
    plainUpdateStories,
    carryOverStories,
  ])
    stories(story);
}

/** These also need a policy controller, the sandbox's or OCM's own. */
export function policyStories(story: Define) {
  for (const stories of [policyPruningStories, policyRollbackStories, policyAuditStories]) stories(story);
}
