import { mentionsCluster } from '../../core/base/cluster-variables.ts';
import { type JsonObject, textAt } from '../../core/base/json.ts';
import type { WorkStep } from '../../core/model/revision.ts';
import { ORPHANING_RULES, orphaningRules } from '../../core/works/defaults/orphaning.ts';
import {
  describeIdentity,
  identifyAll,
  identityOf,
  isPluralGuessed,
  type ManifestId,
} from '../../core/works/manifest.ts';
import { manifestsOf, namesExactly, withValue } from '../../core/works/spec.ts';
import type { Fault } from '../kinds/fault.ts';
import { closest, quote } from '../suggest.ts';
import type { Path } from '../yaml/to-json.ts';

export const describeRule = (rule: JsonObject): string => describeIdentity(identityOf(rule));

/** Without its CRD, a kind's plural and scope are a guess, so the author may know better. */
function mayName(rule: JsonObject, id: ManifestId, among: readonly JsonObject[]): boolean {
  if (namesExactly(rule, id)) return true;
  const [singular, resource] = [id.kind.toLowerCase(), textAt(rule, 'resource')];
  const plausible =
    resource.replaceAll('-', '').startsWith(singular.slice(0, -2)) && (resource !== singular || singular.endsWith('s'));
  const asWritten = { ...id, resource, namespace: textAt(rule, 'namespace') && id.namespace };
  return isPluralGuessed(id, among) && plausible && namesExactly(rule, asWritten);
}

interface RuleCheck {
  among: readonly JsonObject[];
  substitute: boolean;
  matchedBefore(rule: string): boolean;
}

/** Drops the rules that match no manifest of the step. Such a rule is a fault, unless it matched before. */
export function checkOrphaningRules(
  step: WorkStep,
  at: Path,
  { among, substitute, matchedBefore }: RuleCheck,
): { step: WorkStep; faults: Fault[] } {
  const idsOf = (manifests: readonly JsonObject[]): ManifestId[] => identifyAll(manifests, among).map(({ id }) => id);
  const rules = orphaningRules(step.spec);
  const own = rules.length > 0 ? idsOf(manifestsOf(step.spec)) : [];
  const matching = rules.filter(
    (rule) => own.some((id) => mayName(rule, id, among)) || (substitute && mentionsCluster(describeRule(rule))),
  );
  if (matching.length === rules.length) return { step, faults: [] };
  const faults = rules.flatMap((rule, index): Fault[] => {
    const named = describeRule(rule);
    const elsewhere = idsOf(among).some((id) => mayName(rule, id, among));
    if (matching.includes(rule) || (matchedBefore(named) && !elsewhere)) return [];
    const near = closest(named, own.map(describeIdentity));
    const fix = elsewhere
      ? 'Move it to the step that has that manifest.'
      : `${near ? `Did you mean ${near}? ` : ''}Name one object by its group, plural resource, namespace and name, with no wildcard. If the object has left Git, remove the rule: what it orphaned stays.`;
    const cause = `The orphaning rule for ${quote(named)} matches no manifest${step.name && ' of this step'}, so it protects nothing.`;
    return [{ path: [...at, 'manifestWorkTemplate', ...ORPHANING_RULES, index], cause, fix }];
  });
  // With no rule left, a `Foreground` that the hub had filled in beside them would pass for the author's choice.
  const policy = textAt(step.spec, 'deleteOption', 'propagationPolicy') === 'Orphan' ? 'Orphan' : 'SelectivelyOrphan';
  const spec = withValue(
    withValue(step.spec, ORPHANING_RULES, matching),
    ['deleteOption', 'propagationPolicy'],
    policy,
  );
  return { step: { ...step, spec }, faults };
}
