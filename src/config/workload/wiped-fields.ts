import { contentHash, type JsonObject, textAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { WorksContent } from '../../core/model/revision.ts';
import { variantsOf } from '../../core/works/cluster-render.ts';
import { isDefinition } from '../../core/works/defaults/agent-rights.ts';
import { hasInjectedCa, mixesPlaceholders } from '../../core/works/defaults/filled-in.ts';
import { type Identified, identifyAll } from '../../core/works/manifest.ts';
import { APPLY, allManifests, manifestsOf, strategyOf } from '../../core/works/spec.ts';
import { problemAt } from '../kinds/check.ts';
import type { Fault } from '../kinds/fault.ts';
import type { Located } from '../yaml/documents.ts';

/** Finds the objects from which the agent would wipe, every few minutes, what a controller fills in. */
export function wipeProblems({ parts: steps, overrides = [] }: WorksContent, documents: Located[]): Problem[] {
  const among = allManifests(steps);
  const faultOf = (spec: JsonObject, { manifest, id }: Identified): Fault | undefined => {
    const strategy = strategyOf(spec, id);
    if (isDefinition(manifest) && !strategy && hasInjectedCa(manifest, among))
      return {
        path: ['spec', 'conversion'],
        cause: `A controller puts a CA into ${id.kind} ${id.name}. To keep it, the cluster's work agent must patch CRDs, which a default klusterlet may not.`,
        fix: 'Set "grantAgent: true" in the rollout\'s spec. If your agents have that right, give the CRD the updateStrategy ServerSideApply under manifestConfigs.',
      };
    // Overrides may fill the empty keys.
    const mixed = mixesPlaceholders(manifest) && variantsOf(overrides, manifest).every(mixesPlaceholders);
    if (!mixed || contentHash(strategy) !== contentHash(APPLY)) return undefined;
    return {
      path: ['type'],
      cause: `Secret ${id.name} leaves its certificate empty beside keys that have values, so the agent would wipe a certificate that a controller fills in.`,
      fix: 'Move those keys to another Secret, or give this one the updateStrategy CreateOnly under manifestConfigs.',
    };
  };
  return steps.flatMap(({ spec }) =>
    identifyAll(manifestsOf(spec)).flatMap((object) => {
      const fault = faultOf(spec, object);
      if (!fault) return [];
      const { kind, name } = object.id;
      return documents
        .filter(({ value }) => textAt(value, 'kind') === kind && textAt(value, 'metadata', 'name') === name)
        .map((document) => problemAt(document, fault));
    }),
  );
}
