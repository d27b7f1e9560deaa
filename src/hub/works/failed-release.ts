import type { JsonObject } from '../../core/base/json.ts';
import { RIGHTS_STEP } from '../../core/works/defaults/agent-rights.ts';
import { enforces } from '../../core/works/policies/template.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import type { RevisionWrite, Write } from '../../ports/hub.ts';
import type { ReadWork } from './writer.ts';

type Works = ReadonlyMap<string, ReadWork>;

const failedWorks = ({ unproven }: Write, works: Works): ReadWork[] =>
  [...works.values()].filter(({ record }) => unproven?.has(record.revision));

/** Tells whether the write takes the cluster off a release that never became stable. */
export const undoes = (write: Write, works: Works): boolean => failedWorks(write, works).length > 0;

/** The failed release's own works may be deleted, so the first step of stable notes what its policies leave behind. */
export function notesEnforced(write: RevisionWrite | undefined, step: string, works: Works): boolean {
  if (!write?.isStable || write.revision.content.target !== 'works') return false;
  const first = write.revision.content.parts.find(({ name }) => name !== RIGHTS_STEP);
  const hasEnforced = ({ object }: ReadWork): boolean => manifestsOf(object.spec as JsonObject).some(enforces);
  return step === first?.name && failedWorks(write, works).some(hasEnforced);
}
