import type { JsonObject } from '../../base/json.ts';
import { reportOf } from '../health/policies.ts';
import { type TemplateChange, templateChange } from '../policies/pruning.ts';
import type { PolicyReport } from '../policies/report.ts';
import { isTemplate } from '../policies/template.ts';
import { type Answer, type Answers, isApplied } from './answers.ts';
import type { AnsweredWork } from './facts.ts';
import type { WorkChange } from './gather.ts';
import { isInterim } from './memory.ts';

/** What a write needs to know, beyond the cluster's works, to handle the objects that policies make. */
export interface PolicyContext {
  /** The cluster is leaving a release that never became stable. */
  fromUnproven: boolean;
  toStable: boolean;
  /** This work notes what that release's policies leave behind, for all of the cluster's works. */
  notesLeftovers: boolean;
  stableManifests: readonly JsonObject[];
  /** Tells whether another rollout delivers or enforces the object with this key. */
  isWantedElsewhere(key: string): boolean;
}

export type PolicyChange = WorkChange & { policies: PolicyContext };

/** A policy template as one of the cluster's works lists it on the hub. */
export interface HeldTemplate {
  work: AnsweredWork;
  answer: Answer;
}

export function heldTemplates({ own, others }: WorkChange): HeldTemplate[] {
  return [...(own ? [own] : []), ...others].flatMap((work) =>
    work.objects.filter(({ manifest }) => isTemplate(manifest)).map((answer) => ({ work, answer })),
  );
}

export function policyReportOf({ work }: Answers, { manifest, report }: Answer): PolicyReport | undefined {
  const current = report?.conditions?.filter(
    ({ observedGeneration }) => observedGeneration === work?.metadata.generation,
  );
  return reportOf(manifest, current ?? []);
}

export const isSettled = (work: AnsweredWork): boolean => work.answered && !isInterim(work) && !work.releasing;

export function changeOf(change: PolicyChange, { work, answer }: HeldTemplate): TemplateChange {
  const { among, orphans = new Set(), policies } = change;
  const copies = heldTemplates(change).filter((held) => held.answer.key === answer.key);
  const inDoubt = copies.length > 1 || !isSettled(work) || !isApplied(answer);
  return { ...templateChange(answer.manifest, among, orphans, policies), inDoubt };
}
