import type { RunKind } from '../../model/run.ts';
import type { KindRules } from './kind-rules.ts';
import { rollback } from './rollback.ts';
import { rollout } from './rollout.ts';
import { withdrawal } from './withdrawal.ts';

export const KINDS: Record<RunKind, KindRules> = { rollout, rollback, withdrawal };
