import type { ClusterFacts } from '../../core/model/observation.ts';
import type { Sequence } from '../../core/model/sequence.ts';
import { compareSequences } from '../../core/model/sequence.ts';
import type { HeldSteps } from '../../core/works/steps.ts';
import { StaleWriteError } from '../kube/api.ts';
import { isFinished } from './mutation-marks.ts';
import type { WorkRecord } from './record.ts';
import type { Stamp } from './requests.ts';
import type { RevisionWorks, SpecHashes } from './revision-works.ts';
import type { WorkWriter } from './writer.ts';

/** No labels hash to this, so a work that is marked with it counts as outdated. */
const OTHER_INPUTS = 'changed';

const isAtRest = (work: WorkRecord): boolean => isFinished(work) && !work.deleting && !work.ready;

export function holdsSpecs(held: HeldSteps<WorkRecord>, wanted: SpecHashes | undefined): boolean {
  if (!wanted || held.size === 0) return false;
  for (const [step, hash] of wanted.steps) if (hash && held.get(step)?.specHash !== hash) return false;
  for (const work of held.values())
    if (!isAtRest(work) || !wanted.steps.has(work.step) || work.hooksFor !== wanted.release) return false;
  return true;
}

/**
 * Gives a revision's name to the works that have its spec. No gate or window has let this write through, so it never
 * changes a spec. If the cluster's labels have changed since it was decided, the works are marked as outdated.
 */
export async function markWorks(
  writer: WorkWriter,
  stamp: Stamp & { carriedFrom: Sequence },
  held: HeldSteps<WorkRecord>,
  revision: RevisionWorks,
  facts: ClusterFacts | undefined,
): Promise<void> {
  const { cluster, sequence, carriedFrom } = stamp;
  const works = [...held.values()];
  if (works.some((work) => compareSequences(work.sequence, sequence) > 0)) throw new StaleWriteError();
  const own = works.filter((work) => isAtRest(work) && compareSequences(work.sequence, carriedFrom) >= 0);
  if (own.length === 0) throw new StaleWriteError();
  const current = revision.inputsFor(cluster, facts);
  const fits = holdsSpecs(held, revision.specHashesFor(cluster, facts));
  const inputs = fits || !revision.varies ? current : OTHER_INPUTS;
  for (const work of own) if (compareSequences(work.sequence, sequence) < 0) await writer.mark(stamp, work, inputs);
}
