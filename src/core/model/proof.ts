import type { RolloutKey } from './spec.ts';

/** The run of another rollout that made a commit's revision stable there. Its checks are on `commit`. */
export interface Proof {
  rollout: RolloutKey;
  run: number;
  commit: string;
}
