import { type Plan, warningsOf } from '../core/plan/plan.ts';
import type { Check } from '../ports/github.ts';
import { ANNOTATIONS, annotation } from './config-check.ts';
import { prose, SUMMARY_BYTES, titleText } from './markdown.ts';
import { planMarkdown } from './plan-markdown.ts';
import { planHeadline } from './plan-wording.ts';
import { cutBytes, plainText } from './text.ts';

const NAME = 'rollwave / plan';

type Address = Pick<Check, 'commit' | 'externalId' | 'detailsUrl'>;

/** Only errors fail the check. If something went unchecked it is neutral, which allows a merge but is not green. */
export function planCheck(plan: Plan, on: Address): Check {
  const warnings = warningsOf(plan).flatMap(({ at, code, message }) =>
    at ? [{ ...at, level: 'warning' as const, message: cutBytes(plainText(`${code}: ${message}`), 2_000) }] : [],
  );
  return {
    ...on,
    name: NAME,
    state: plan.errors.length > 0 ? 'failure' : plan.unchecked.length > 0 ? 'neutral' : 'success',
    title: titleText(planHeadline(plan)),
    summary: planMarkdown(plan, SUMMARY_BYTES),
    annotations: [...plan.errors.map(annotation), ...warnings].slice(0, ANNOTATIONS),
  };
}

export function unplannedText(reason: string): string {
  return `**No plan could be made.** ${prose(reason)} Re-run the check to try again.`;
}

export function unplannedCheck(reason: string, on: Address): Check {
  return { ...on, name: NAME, state: 'failure', title: 'No plan could be made', summary: unplannedText(reason) };
}
