export { decide } from './decide.ts';
export type { Attempt, Dependency, IndexFreshness, Input } from './input.ts';
export { pendingValidations } from './judge/verdicts.ts';
export { attentionNeeded, changesAwaited } from './next-look.ts';
export { STEADY_MS } from './observe/placements.ts';
export { mayBeStale, staleHold } from './observe/stale-table.ts';
export { selectedWaves } from './takeover/likely-stable.ts';
export { awaitsDecision, type FoundRevision, needsRecovery, recoverCursor } from './takeover/recovery.ts';
export { type PendingWrite, pendingWrites } from './writes.ts';
