import { type JsonObject, objectsAt, valueAt } from '../../core/base/json.ts';
import type { Problem } from '../../core/model/desired.ts';
import type { Revision } from '../../core/model/revision.ts';
import { withPlainData } from '../../core/works/defaults/filled-in.ts';
import { identifyAll } from '../../core/works/manifest.ts';
import { manifestsOf } from '../../core/works/spec.ts';
import { problemsOf } from '../kinds/check.ts';
import type { Fault } from '../kinds/fault.ts';
import { type AuthoredRollout, checkRollout } from '../kinds/rollout.ts';
import { stepNeeds } from '../kinds/steps.ts';
import type { BuildOptions } from '../rollouts/load-rollout.ts';
import { type Located, unwrapLists, within } from '../yaml/documents.ts';
import type { Path } from '../yaml/to-json.ts';
import { overrideFaults, substitutionProblems } from './differences.ts';
import { checkManifests } from './manifests.ts';
import { checkOrphaningRules } from './orphaning-rules.ts';
import { oversize, toRevision } from './steps.ts';
import { wipeProblems } from './wiped.ts';

const INLINE = ['manifestWorkTemplate', 'workload', 'manifests'];

/** By content alone, so that moving a manifest to another file is no new revision. */
function byKey(manifests: JsonObject[]): JsonObject[] {
  return identifyAll(manifests)
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ manifest }) => manifest);
}

/** A step, or the whole of a rollout without steps. */
interface Source {
  name: string;
  at: Path;
  template: JsonObject;
  inline: Located[];
  fromFiles: Located[];
}

function sourcesOf(document: Located, { spec }: AuthoredRollout, fromFiles: Located[][]): Source[] {
  const raw = spec.steps ? objectsAt(document.value, 'spec', 'steps') : [valueAt(document.value, 'spec')];
  return (spec.steps ?? [{ ...spec, name: '' }]).map(({ name, manifestWorkTemplate }, step) => {
    const at = spec.steps ? ['spec', 'steps', step] : ['spec'];
    const listed = valueAt(raw[step], ...INLINE);
    const inline = (Array.isArray(listed) ? listed : []).flatMap((value, index) =>
      unwrapLists(within(document, [...at, ...INLINE, index], value)),
    );
    return { name, at, template: manifestWorkTemplate as JsonObject, inline, fromFiles: fromFiles[step] ?? [] };
  });
}

function sizeFaults({ name, at }: Source, manifests: JsonObject[], maxBytes: number): Fault[] {
  if (manifests.length === 0) {
    const owner = name ? 'its ' : 'spec.';
    const fix = `Name files or folders in ${owner}manifests, or fill in ${owner}manifestWorkTemplate.workload.manifests.`;
    return [{ path: at, cause: `The ${name ? `step "${name}"` : 'rollout'} has no manifests.`, fix }];
  }
  const cause = oversize(manifests.map(withPlainData), maxBytes);
  const fix = `Split them over ${name ? 'more steps' : 'spec.steps'}: each step is a work of its own.`;
  return cause ? [{ path: [...at, 'manifests'], cause, fix }] : [];
}

/** Freezes the workload of a rollout's document and, for each step, of the documents in the files that it names. */
export function buildRevision(
  document: Located,
  fromFiles: Located[][],
  { maxBytes, matchedBefore }: BuildOptions,
): Revision | Problem[] {
  const { data: rollout, problems: invalid } = checkRollout(document);
  if (!rollout) return invalid;
  const { substitute, overrides, targetNamespace, grantAgent } = rollout.spec;
  const sources = sourcesOf(document, rollout, fromFiles);
  const documents = sources.flatMap((source) => [...source.inline, ...source.fromFiles]);
  const unfillable = substitute ? substitutionProblems(document, overrides, documents) : [];
  if (unfillable.length > 0) return unfillable;
  const checked = checkManifests(documents, targetNamespace);
  if (checked.problems.length > 0) return checked.problems;

  const faults = overrideFaults(overrides, checked.manifests);
  const needs = stepNeeds(rollout.spec);
  const left = [...checked.manifests];
  const parts = sources.map(({ name, at, template, inline, fromFiles: files }) => {
    const manifests = [...left.splice(0, inline.length), ...byKey(left.splice(0, files.length))];
    const part = { name, spec: { ...template, workload: { manifests } }, dependsOn: needs.get(name) };
    const ruled = checkOrphaningRules(part, at, { among: checked.manifests, substitute, matchedBefore });
    faults.push(...ruled.faults);
    return ruled.part;
  });
  const roleName = grantAgent ? `rollwave:${rollout.metadata.namespace}.${rollout.metadata.name}` : undefined;
  const revision = toRevision({ parts, substitute, overrides, roleName });
  const built = revision.content.parts;
  // The defaults add to a manifest's size, so it is measured with them.
  for (const source of sources)
    faults.push(...sizeFaults(source, manifestsOf(built.find(({ name }) => name === source.name)?.spec), maxBytes));
  const problems = [...problemsOf(document, faults), ...wipeProblems(revision.content, documents)];
  return problems.length > 0 ? problems : revision;
}
