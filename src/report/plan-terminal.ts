import { formatDuration } from '../core/base/duration.ts';
import { plural, someNames } from '../core/base/prose.ts';
import type { Problem } from '../core/model/desired.ts';
import type { Plan, RolloutPlan, Variant, Warning } from '../core/plan/plan.ts';
import { AGAINST_WORDS, INHERITED, ORPHANED, planHeadline, rolloutFacts, rolloutHeadline } from './plan-wording.ts';
import { columns, headings, type Line, paint, stack, type Tone, toned } from './terminal-layout.ts';

const DIFF_TONES: Readonly<Record<string, Tone>> = { '+': 'green', '-': 'red', '@': 'cyan' };

function section(heading: string, tone: Tone, items: readonly string[]): Line[] {
  return items.length > 0 ? [[toned(tone, heading)], ...items.map((item) => [`  ${item}`])] : [];
}

const problemLines = ({ file, line, cause, fix }: Problem): string[] => [`${file}:${line}: ${cause}`, `  ${fix}`];
const warningLine = ({ code, message }: Warning): string => `${code}: ${message}`;

function waveLines({ waves }: RolloutPlan): Line[] {
  const rows = waves.map(({ name, clusters, gates, leastMs }, at) => [
    `${at + 1}: ${name}`,
    `${clusters.length}: ${someNames(clusters, 3)}`,
    formatDuration(leastMs),
    gates.join('; '),
  ]);
  return rows.length > 0 ? columns([headings('WAVE', 'CLUSTERS', 'AT LEAST', 'GATES'), ...rows], '  ') : [];
}

function variantLines({ clusters, resources }: Variant, heading: string): Line[] {
  const where = clusters.length > 0 ? `, on ${plural(clusters.length, 'cluster')}: ${someNames(clusters)}` : '';
  const patchLine = (line: string): Line => {
    const tone = DIFF_TONES[line.charAt(0)];
    return ['    ', tone ? toned(tone, line) : line];
  };
  const lines = resources.flatMap(({ resource, change, patch }) => [
    [`  ${resource} ${change}`],
    ...patch.split('\n').map(patchLine),
  ]);
  return [[toned('bold', heading), where], ...(lines.length > 0 ? lines : [['  No resource differs.']])];
}

function rolloutBlocks(plan: RolloutPlan): Line[][] {
  return [
    section(`${plan.rollout}: ${rolloutHeadline(plan)}`, 'bold', rolloutFacts(plan)),
    waveLines(plan),
    ...plan.variants.map((variant) => variantLines(variant, AGAINST_WORDS[plan.against])),
    section('Deleted from the clusters', 'red', plan.deleted),
    section(ORPHANED, 'bold', plan.orphaned),
    section('Held, if it were merged now', 'yellow', plan.holds),
    section('Warnings', 'yellow', plan.warnings.map(warningLine)),
  ];
}

/** What matters most comes last, where a terminal leaves it in view. */
export function renderPlan(plan: Plan, colour: boolean): string {
  const blocks = [
    ...plan.rollouts.flatMap(rolloutBlocks),
    section('Also changed', 'bold', plan.changed.slice(plan.rollouts.length)),
    section('Warnings for the repository', 'yellow', plan.warnings.map(warningLine)),
    section('What could not be checked', 'yellow', plan.unchecked),
    section(INHERITED, 'dim', plan.inherited.flatMap(problemLines)),
    section('Errors', 'red', plan.errors.flatMap(problemLines)),
    [[toned('bold', `${planHeadline(plan)}.`)]],
  ];
  return paint(stack(blocks), colour);
}
