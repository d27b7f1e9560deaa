import pLimit from 'p-limit';
import type { LoadOptions } from '../../config/load.ts';
import { loadConfig } from '../../config/load.ts';
import { plural } from '../../core/base/prose.ts';
import type { Problem } from '../../core/model/desired.ts';
import { emptyPlan, type Plan, type RolloutPlan } from '../../core/plan/plan.ts';
import { planRollout } from '../../core/plan/plan-rollout.ts';
import { unpinnedClusters, wrongPins } from '../../core/plan/reach.ts';
import { changeOf, type RolloutChange, startsRun } from '../../core/plan/rollout-change.ts';
import { scopeOfMerge } from '../../core/plan/scope.ts';
import { type Rendering, renderingsOf } from '../../core/plan/variants.ts';
import { diffRevisions } from '../../report/revision-diff.ts';
import { stableReceivers } from '../stable-receivers.ts';
import { type Context, type Deployed, gatherChange } from './gather-change.ts';
import { HubQuestions, type PlanHub } from './hub-questions.ts';
import { mergedSource, type Sides } from './merged-source.ts';

/** Each rollout costs a list of its works on the hub, and no comment has room for more. */
const MAX_ROLLOUTS = 25;
const MAX_DRY_RUNS = 20;
const CONCURRENCY = 4;
const DRY_RUN = 'the dry run';

export interface PlanInput {
  sides: Sides;
  options: LoadOptions;
  now: number;
  /** Without access, the plan only validates. A string says why there is no hub. */
  access?: { hub: PlanHub | string; deployed: Deployed | undefined };
}

function conflictIn(file: string): Problem {
  const fix = 'Merge the base branch into this one, or rebase it.';
  return { file, line: 1, cause: 'This change conflicts with one on the base branch.', fix };
}

/** Makes a dry run of each rendering, and returns whether the hub accepted all. A refusal goes to `errors`. */
async function dryRunWorks(
  { hub }: Context,
  change: RolloutChange,
  groups: Rendering[],
  errors: Problem[],
): Promise<boolean> {
  const { rollout, after, at, to: revision } = change;
  if (!at || revision?.content.target !== 'works' || !startsRun(changeOf(change))) return false;
  for (const { clusters, to = revision } of groups.slice(0, MAX_DRY_RUNS)) {
    // Any namespace will do for a dry run, and a rollout's own must exist for its Placement.
    const [namespace = after.spec.namespace] = clusters;
    const answer = await hub.query(DRY_RUN, async (it) => ({
      cause: await it.dryRunWorks(after.spec, to, namespace),
    }));
    if (answer?.cause)
      errors.push({ ...at, rollout, cause: answer.cause, fix: 'Correct the rollout or its manifests.' });
    if (!answer || answer.cause) return false;
  }
  return true;
}

async function dryRunPlacements({ hub, scope }: Context, errors: Problem[]): Promise<void> {
  for (const placement of scope.placements) {
    const { file, line } = placement;
    const cause = await hub.query(DRY_RUN, (it) => it.dryRunPlacement(placement));
    if (cause) errors.push({ file, line, cause, fix: 'Correct the Placement or the hub.' });
  }
}

async function planInDetail(context: Context): Promise<Pick<Plan, 'errors' | 'rollouts' | 'unchecked'>> {
  const { scope, hub } = context;
  const errors = [...scope.errors];
  const rollouts = await pLimit(CONCURRENCY).map(
    scope.changed.slice(0, MAX_ROLLOUTS),
    async (key): Promise<RolloutPlan> => {
      const change = await gatherChange(context, key);
      errors.push(...wrongPins(change, scope.after.rollouts));
      const renderings = renderingsOf(change.from, change.to, unpinnedClusters(change));
      const dryRunPassed = await dryRunWorks(context, change, renderings.groups, errors);
      return { ...planRollout(change, renderings, diffRevisions), dryRunPassed };
    },
  );
  await dryRunPlacements(context, errors);
  const more = scope.changed.length - rollouts.length;
  const skipped = `Only validated: ${plural(more, 'more changed rollout')}. A plan goes into ${MAX_ROLLOUTS} at most.`;
  return { errors, rollouts, unchecked: [...scope.unchecked, ...hub.unchecked, ...(more > 0 ? [skipped] : [])] };
}

/** Says what merging `head` into `base` would do. It stores nothing, calls no plugin and does not change the hub. */
export async function makePlan({ sides, options, now, access }: PlanInput): Promise<Plan> {
  const plan = emptyPlan(access ? 'full' : 'validation');
  const source = mergedSource(sides);
  const base = await loadConfig(sides.base, { ...options, merged: true });
  const merged = await loadConfig(source, { ...options, memo: base.memo });
  if (source.conflicts.size > 0) return { ...plan, errors: [...source.conflicts].map(conflictIn) };

  const { index } = access?.deployed ?? {};
  const stored = { index, stableReceivers: await stableReceivers(index, async (key) => access?.deployed?.view(key)) };
  const scope = scopeOfMerge(stored, { base, merged, touched: source.touched, now });
  const { errors, inherited, changed, warnings, unchecked } = scope;
  const validated = { ...plan, errors, inherited, changed, warnings, unchecked };
  if (!access) return validated;
  const hub = new HubQuestions(access.hub);
  return { ...validated, ...(await planInDetail({ scope, base, merged, deployed: access.deployed, hub, now })) };
}
