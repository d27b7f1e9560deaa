export { attentionNeeded, changesAwaited } from './attention.ts';
export { decide } from './decide.ts';
export type { Dependency } from './dependencies.ts';
export { selectedWaves } from './likely-stable.ts';
export { awaitsDecision, type FoundRevision, needsRecovery, recoverCursor } from './recovery.ts';
export { type IndexFreshness, mayBeStale, staleHold } from './stale-table.ts';
export type { Attempt } from './step.ts';
export { pendingValidations } from './validation.ts';
export { type PendingWrite, pendingWrites } from './writes.ts';
