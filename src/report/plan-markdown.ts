import { formatDuration } from '../core/base/duration.ts';
import { plural } from '../core/base/prose.ts';
import type { Problem } from '../core/model/desired.ts';
import type { Plan, PlannedWave, RolloutPlan, Variant, Warning } from '../core/plan/plan.ts';
import { code, listSection, paragraphs, prose, tableSection } from './markdown.ts';
import { AGAINST_WORDS, INHERITED, ORPHANED, planHeadline, rolloutFacts, rolloutHeadline } from './plan-wording.ts';
import { cutBytes, markdownBlock } from './text.ts';

const LISTED = 20;
const PROBLEMS_LISTED = 15;
const CLUSTERS_NAMED = 10;
const TABLE_BYTES = 10_000;
const PATCH_BYTES = 6_000;
const CUT = 'The rest does not fit here. `rollwave plan` prints all of it.';
const VALIDATION_ONLY =
  'The author has no write access, so only the files were checked. `rollwave plan` gives a maintainer the rest.';

/** Keeps the first blocks that fit. No block is cut, since half a code fence would turn the rest into markup. */
function fitting(blocks: Iterable<string>, maxBytes: number): string {
  const kept: string[] = [];
  let room = maxBytes - Buffer.byteLength(CUT);
  for (const block of blocks) {
    room -= Buffer.byteLength(block) + 2;
    if (room < 0) return paragraphs([...kept, CUT]);
    kept.push(block);
  }
  return paragraphs(kept);
}

function clusterNames(clusters: readonly string[]): string {
  const more = clusters.length > CLUSTERS_NAMED ? ` and ${clusters.length - CLUSTERS_NAMED} more` : '';
  return clusters.slice(0, CLUSTERS_NAMED).map(code).join(', ') + more;
}

function problemSection(heading: string, problems: readonly Problem[]): string {
  const line = ({ file, line, cause, fix }: Problem): string =>
    `${code(`${file}:${line}`)}: ${prose(`${cause} ${fix}`, 800)}`;
  return listSection(heading, problems, line, PROBLEMS_LISTED);
}

function warningSection(warnings: readonly Warning[]): string {
  return listSection('Warnings', warnings, (warning) => `**${warning.code}**: ${prose(warning.message, 900)}`, LISTED);
}

function waveTable(waves: readonly PlannedWave[]): string {
  const rows = waves.map(({ name, mandatory, clusters, gates, leastMs }, at) => [
    `${at + 1}: ${prose(name, 150)}${mandatory ? ' (mandatory)' : ''}`,
    // A public plan has blanks for names.
    clusters[0] === '' ? `${clusters.length}` : `${clusters.length}: ${clusterNames(clusters)}`,
    prose(gates.join('; ')),
    formatDuration(leastMs),
  ]);
  const columns = ['Wave', 'Clusters', 'Gates', 'At least'];
  return tableSection({ heading: 'Waves', columns, rows, total: rows.length }, TABLE_BYTES);
}

function* variantBlocks({ clusters, resources }: Variant, alone: boolean): Iterable<string> {
  if (!alone) yield `**On ${plural(clusters.length, 'cluster')}:** ${clusterNames(clusters)}`;
  if (resources.length === 0) yield 'No resource differs.';
  for (const { resource, change, patch } of resources) {
    yield `${code(resource)} ${change}\n${markdownBlock(cutBytes(patch, PATCH_BYTES), 'diff')}`;
  }
}

function* rolloutBlocks(plan: RolloutPlan): Iterable<string> {
  yield `## ${code(plan.rollout)}: ${rolloutHeadline(plan)}`;
  yield rolloutFacts(plan)
    .slice(0, LISTED)
    .map((line) => `- ${prose(line)}`)
    .join('\n');
  yield listSection('Deleted from the clusters', plan.deleted, code, LISTED);
  yield listSection(ORPHANED, plan.orphaned, code, LISTED);
  yield warningSection(plan.warnings);
  yield listSection('Held, if it were merged now', plan.holds, (hold) => prose(hold));
  yield waveTable(plan.waves);
  if (plan.variants.length > 0) yield `### ${AGAINST_WORDS[plan.against]}`;
  for (const variant of plan.variants) yield* variantBlocks(variant, plan.variants.length === 1);
}

/** Each rollout gets an equal share of the bytes that the rollouts before it left. */
export function planMarkdown(plan: Plan, maxBytes: number): string {
  const undetailed = plan.changed.slice(plan.rollouts.length);
  let text = fitting(
    [
      `**${planHeadline(plan)}.**`,
      plan.depth === 'validation' ? VALIDATION_ONLY : '',
      problemSection('Errors', plan.errors),
      warningSection(plan.warnings),
      listSection('What could not be checked', plan.unchecked, (line) => prose(line, 900)),
      listSection(plan.rollouts.length > 0 ? 'Also changed' : 'Changed', undetailed, code, LISTED),
      problemSection(INHERITED, plan.inherited),
    ],
    maxBytes * 0.75,
  );
  for (const [at, rollout] of plan.rollouts.entries()) {
    const share = (maxBytes - Buffer.byteLength(text)) / (plan.rollouts.length - at) - 2;
    text = paragraphs([text, fitting(rolloutBlocks(rollout), share)]);
  }
  return text;
}
