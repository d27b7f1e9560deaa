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

const COMPLIANCE = field('s.compliant', "''");
const WAIT = 'rollwave.dev/wait-for-compliance';
const PATIENT = `(has(object.metadata.annotations) && '${WAIT}' in object.metadata.annotations && object.metadata.annotations['${WAIT}'] == 'true')`;

/** `generation` is the status field that names what was evaluated. While `settling` holds, NonCompliant is no failure. */
function policyTemplate(generation: string, settling: string): KindHealth {
  const evaluated = `${field(`s.${generation}`, '-1')} >= ${GENERATION}`;
  return {
    waiting: [
      { when: `!(${evaluated})`, message: "'The policy controller has not evaluated this change yet'" },
      { when: `${COMPLIANCE} != 'Compliant'`, message: "'It is not Compliant yet'" },
    ],
    failed: [
      { when: `${evaluated} && ${COMPLIANCE} == 'NonCompliant' && !(${settling})`, message: "'It is NonCompliant'" },
    ],
  };
}

// A ConfigurationPolicy is enforced as it is evaluated, well within the grace period. Installing an operator takes minutes.
export const configurationPolicy = policyTemplate('lastEvaluatedGeneration', PATIENT);
export const operatorPolicy = policyTemplate(
  'observedGeneration',
  `${PATIENT} || ${field('object.spec.remediationAction', "''")} in ['enforce', 'Enforce']`,
);
