export type { ClusterGroup } from './core/model/observation.ts';
export type { Amount, MandatoryGroup, RolloutStrategy, StrategyConfig, StrategyType } from './core/model/spec.ts';
export { planWave, type WavePlan } from './core/waves/plan-wave.ts';
export type { ClusterStatus, PlannedGroup, WaveInput } from './core/waves/wave-input.ts';
