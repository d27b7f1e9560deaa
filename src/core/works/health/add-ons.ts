import { anyCondition, CONDITIONS, condition, equals, field, GENERATION, type KindHealth, UNSEEN } from './cel.ts';
import { AVAILABLE, PODS, UPDATED, WANTED } from './workloads.ts';

// Argo writes observedGeneration as a string. Its early versions wrote a hash there, which cannot be compared.
const ARGO_OBSERVED = `string(${field('s.observedGeneration', "'0'")})`;
const ARGO_BEHIND = `(${ARGO_OBSERVED}.matches('^[0-9]{1,9}$') && int(${ARGO_OBSERVED}) < ${GENERATION})`;
// Those early versions wrote no phase either, so their counts stand in for it.
const ARGO_DONE = `${anyCondition(condition('Available', 'status', 'True'))} &&
  !${anyCondition(equals('c.type', "'InvalidSpec'"))} &&
  ${UPDATED} == ${PODS} && ${UPDATED} >= ${WANTED} && ${AVAILABLE} >= ${WANTED}`;
const ARGO_PHASE = field('s.phase', "'Progressing'");
const ARGO_MESSAGE = `${ARGO_PHASE} + (has(s.message) ? ': ' + s.message : '')`;

export const argoRollout: KindHealth = {
  waiting: [
    { when: ARGO_BEHIND, message: UNSEEN },
    { when: `(has(s.phase) ? s.phase != 'Healthy' : !(${ARGO_DONE}))`, message: ARGO_MESSAGE },
  ],
  failed: [{ when: `!${ARGO_BEHIND} && ${ARGO_PHASE} == 'Degraded'`, message: ARGO_MESSAGE }],
  shared: [ARGO_OBSERVED, CONDITIONS, WANTED, UPDATED],
};
