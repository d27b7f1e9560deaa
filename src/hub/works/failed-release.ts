import type { JsonObject } from '../../core/base/json.ts';
import type { Revision, WorkStep } from '../../core/model/revision.ts';
import { RIGHTS_STEP } from '../../core/works/defaults/agent-rights.ts';
import { movesTo } from '../../core/works/handover.ts';
import { enforces } from '../../core/works/policies/template.ts';
import { allManifests, manifestsOf } from '../../core/works/spec.ts';
import type { PolicyContext } from '../../core/works/transition/held-templates.ts';
import type { RevisionWrite, Write } from '../../ports/hub.ts';
import type { ReadWork } from './writer.ts';

type Works = ReadonlyMap<string, ReadWork>;

const specOf = ({ object }: ReadWork): JsonObject => object.spec as JsonObject;
const stepsOf = (revision: Revision | undefined): WorkStep[] =>
  revision?.content.target === 'works' ? revision.content.parts : [];

/** Names the steps that the cluster had before the failed release, itself or as objects in other works. */
export function stepsHad({ unproven }: Write, steps: readonly WorkStep[], works: Works): Set<string> {
  const movesFrom = movesTo(steps);
  const had = [...works].flatMap(([name, work]) => {
    const { isNew, revision } = work.record;
    return [
      ...(isNew && unproven?.has(revision) ? [] : [name]),
      ...movesFrom({ name, spec: specOf(work) }).map(({ to }) => to),
    ];
  });
  return new Set(had);
}

/** The failed release's own works may be deleted, so the first step that follows notes what its policies leave behind. */
export function policyContext(write: Write & Partial<RevisionWrite>, step: string, works: Works): PolicyContext {
  const { unproven, revision, stable, atOnce = false, isWantedElsewhere = () => false } = write;
  const failed = [...works.values()].filter(({ record }) => unproven?.has(record.revision));
  const first = stepsOf(revision).find(({ name }) => name !== RIGHTS_STEP);
  return {
    fromUnproven: atOnce || failed.length > 0,
    toStable: !!stable && stable.hash === revision?.hash,
    notesLeftovers: step === first?.name && failed.some((work) => manifestsOf(specOf(work)).some(enforces)),
    stableManifests: allManifests(stepsOf(stable)),
    isWantedElsewhere,
  };
}
