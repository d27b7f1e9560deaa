import type { JsonObject } from '../../base/json.ts';
import { partsOf } from '../../base/object-keys.ts';
import { isOrphaned } from '../defaults/orphaning.ts';
import { describeManifest } from '../manifest.ts';
import { describeField, isMark, type PolicyLeftover } from '../policies/leftovers.ts';
import { type Answer, answersOf, conditionOf } from './answers.ts';
import type { Facts, Memory } from './memory.ts';

function subjectOf(key: string, { leaving }: Facts): { described: string; argument: string } {
  const { group, kind, namespace: written, name } = partsOf(key);
  const namespace = leaving?.id.namespace ?? written;
  const argument = `${kind.toLowerCase()}${group && `.${group}`} ${name}${namespace && ` -n ${namespace}`}`;
  return { described: describeManifest({ kind, namespace, name }), argument };
}

const unfinalize = (argument: string): string =>
  `kubectl patch ${argument} --type merge -p '{"metadata":{"finalizers":null}}'`;

function removal(path: readonly string[], argument: string): string {
  if (isMark(path)) return `kubectl ${path[1] === 'labels' ? 'label' : 'annotate'} ${argument} ${path[2]}-`;
  const patch = JSON.stringify(path.reduceRight<unknown>((inner, name) => ({ [name]: inner }), null));
  return `kubectl patch ${argument} --type merge -p '${patch}'`;
}

/** Nothing records what a field held before a policy set it, so only a person can tell whether it is to go. */
function describePolicyLeftover({ how, fields = [] }: PolicyLeftover, described: string, argument: string): string[] {
  if (how === 'created')
    return [
      `${described} is left, as a policy of the failed release made it. Remove it with: kubectl delete ${argument}`,
    ];
  if (how === 'deleted')
    return [
      `${described} is missing, and a policy of the failed release may have deleted it. Restore it if it is needed.`,
    ];
  if (how === 'remade')
    return [
      `${described} may have been deleted by a policy of the failed release, and is then made again with only what its template says. Restore the rest if it is needed.`,
    ];
  const edit = described.includes('*') ? 'kubectl get and kubectl edit' : `kubectl edit ${argument}`;
  if (fields.length === 0)
    return [`${described} may be as a policy of the failed release changed it. Check it with: ${edit}`];
  return fields.map(({ path, value }) => {
    const left = `The ${describeField(path)} of ${described} is as a policy of the failed release wanted it.`;
    return value === undefined
      ? `${left} If it differed before, put that back with: ${edit}`
      : `${left} If it was not there before, remove it with: ${removal(path, argument)}`;
  });
}

/** Describes what is still left after a work's last write, each with the command that removes it. */
export function leftoversOf(memory: Memory | undefined): string[] {
  return Object.entries(memory?.objects ?? {}).flatMap(([key, facts]) => {
    const { described, argument } = subjectOf(key, facts);
    const { leaving, stale = [], passing, leftByPolicy } = facts;
    if (passing) return [];
    if (leftByPolicy) return describePolicyLeftover(leftByPolicy, described, argument);
    if (!leaving)
      return stale.map(
        ({ path }) => `The ${describeField(path)} is left on ${described}. Remove it with: ${removal(path, argument)}`,
      );
    return leaving.seen === 'terminating'
      ? `${described} is left, as a finalizer holds it. Remove it with: ${unfinalize(argument)}`
      : `${described} is left, as the agent may not delete it. Remove it with: kubectl delete ${argument}`;
  });
}

/** While a work's deletion is stuck, the agent goes on reporting which of its objects are there. */
export function stuckWorkFix(work: JsonObject): string {
  const { spec, objects } = answersOf(work);
  const isLeft = (held: Answer): boolean =>
    conditionOf(held, 'Available')?.status === 'True' && !isOrphaned(spec, held.id);
  const left = objects.find(isLeft);
  if (!left) return "Check the cluster's agent and the work's finalizers.";
  const { described, argument } = subjectOf(left.key, {});
  return `${described} is left. Remove it with: kubectl delete ${argument}, or if a finalizer holds it: ${unfinalize(argument)}`;
}
