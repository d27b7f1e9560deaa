import type { Json, JsonObject } from '../../core/base/json.ts';
import type { Override } from '../../core/model/revision.ts';
import { isPatchTarget, variantsOf } from '../../core/works/cluster-render.ts';
import type { Fault } from '../kinds/fault.ts';
import { templateFieldFaults, templateSchemaOf } from '../kinds/policy-template.ts';
import type { Path } from '../yaml/to-json.ts';
import { patchesOf } from './per-cluster.ts';

function holds(value: Json | undefined, [key, ...rest]: Path): boolean {
  if (key === undefined) return value !== undefined;
  return typeof value === 'object' && value !== null && holds((value as JsonObject)[key], rest);
}

/**
 * Checks a policy template as it is written, and as each override and all of them together leave it. A fault that only
 * a patched template has is placed in the rollout's document, at the last patch that sets the field.
 */
export function templateFaults(
  manifest: JsonObject,
  overrides: Override[],
  substitute: boolean,
): { own: Fault[]; inPatches: Fault[] } {
  if (!templateSchemaOf(manifest)) return { own: [], inPatches: [] };
  const own = templateFieldFaults(manifest, substitute);
  const patches = patchesOf(overrides).filter(({ target }) => isPatchTarget(target, manifest));
  const reported = new Set(own.map(({ cause }) => cause));
  const inPatches: Fault[] = [];
  for (const applied of [...overrides.map((override) => [override]), overrides]) {
    const result = variantsOf(applied, manifest).at(-1);
    const candidates = patches.filter(({ override }) => applied.includes(override));
    for (const fault of result ? templateFieldFaults(result, substitute) : []) {
      const source = candidates.findLast(({ patch }) => holds(patch, fault.path)) ?? candidates.at(-1);
      if (!source || reported.has(fault.cause)) continue;
      reported.add(fault.cause);
      inPatches.push({ ...fault, path: [...source.at, 'patch', ...fault.path] });
    }
  }
  return { own, inPatches };
}
