import type { JsonObject } from '../../base/json.ts';
import { isOrphaned } from '../defaults/orphaning.ts';
import { describeManifest } from '../manifest.ts';
import { type Answer, answersOf, conditionOf } from './answers.ts';
import type { Facts, Memory } from './memory.ts';

/** The key is `group/kind/namespace/name`, and only a name may hold a slash. */
function subjectOf(key: string, { leaving }: Facts): { described: string; argument: string } {
  const [group = '', kind = '', written = '', ...rest] = key.split('/');
  const [namespace, name] = [leaving?.id.namespace ?? written, rest.join('/')];
  const argument = `${kind.toLowerCase()}${group && `.${group}`} ${name}${namespace && ` -n ${namespace}`}`;
  return { described: describeManifest({ kind, namespace, name }), argument };
}

const unfinalize = (argument: string): string =>
  `kubectl patch ${argument} --type merge -p '{"metadata":{"finalizers":null}}'`;

function staleKey(path: readonly string[], described: string, argument: string): string {
  const key = path.at(-1);
  if (path[0] === 'metadata') {
    const [noun, verb] = path[1] === 'labels' ? ['label', 'label'] : ['annotation', 'annotate'];
    return `The ${noun} ${key} is left on ${described}. Remove it with: kubectl ${verb} ${argument} ${key}-`;
  }
  const patch = JSON.stringify(path.reduceRight<unknown>((inner, name) => ({ [name]: inner }), null));
  return `The field ${path.join('.')} is left on ${described}. Remove it with: kubectl patch ${argument} --type merge -p '${patch}'`;
}

/** Describes what the agent could not remove by a work's last write, each with the command that removes it. */
export function leftoversOf(memory: Memory | undefined): string[] {
  return Object.entries(memory?.objects ?? {}).flatMap(([key, facts]) => {
    const { described, argument } = subjectOf(key, facts);
    const { leaving, stale = [], passing } = facts;
    if (passing) return [];
    if (!leaving) return stale.map(({ path }) => staleKey(path, described, argument));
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
